// The flags of fit that ask for a posterior.
#pragma once

#include "common.hpp"

namespace kernfit::cli {

class PosteriorFlags {
 public:
  // --draws goes to `draws_path`.
  void add_to(Arguments& arguments, std::string& draws_path);
  // Throws OptionError for a flag that needs --posterior, and lacks it.
  void apply_to(FitOptions& options) const;

 private:
  bool is_wanted_ = false;
  // The last of the others that was given.
  std::string given_;
  PosteriorOptions options_;
};

}  // namespace kernfit::cli
