// The training options that are set from text: by a flag, or by an axis of a search.
#pragma once

#include "kernfit/train.hpp"

namespace kernfit::mlp {

struct NamedOption {
  // `sizes` and `phrase` may hold commas.
  enum class Form { number, whole, word, sizes, phrase };

  // Its flag, without the dashes.
  std::string name;
  Form form;
  // What it takes, for --help.
  std::string kind;
  // Throws OptionError.
  std::function<void(TrainOptions&, const std::string&)> set;
};

// Throws OptionError.
const NamedOption& named_option(std::string_view name);

}  // namespace kernfit::mlp
