// The flags that `fit` and `grid` share.
#pragma once

#include "common.hpp"

namespace kernfit::cli {

struct FormulaFlags {
  // The formula, or @ and its file.
  std::string model;
  std::vector<Axis> axes;

  void add_to(Arguments& arguments, const std::string& model_help, const std::string& axis_help);
  // Empty unless the formula comes from a file.
  std::string model_path() const { return model.starts_with('@') ? model.substr(1) : ""; }
  Formula formula() const { return model.starts_with('@') ? Formula::read(model_path()) : Formula(model); }
};

// Each --sigma.
struct SigmaFlags {
  std::vector<std::string> texts;

  // It takes the table to tell NAME=X from a column of that very name.
  void apply_to(FitOptions& options, const Table& table) const;
};

}  // namespace kernfit::cli
