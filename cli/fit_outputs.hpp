// What `fit` and `merge` both print and write, and the flags for it.
#pragma once

#include "common.hpp"
#include "kernfit/plot.hpp"

namespace kernfit::cli {

struct FitOutputs {
  std::string fit_path;
  std::string residuals_path;
  std::string plot_path;
  std::string draws_path;
  PlotOptions plot;
  bool no_polish = false;
  bool profile = false;
  std::optional<double> confidence;

  void add_flags(Arguments& arguments, const std::string& fit_help, const std::string& plot_help);
  // Changes only what the flags asked for.
  void apply_to(FitOptions& options) const;
  void check_files(const std::vector<std::string>& inputs, const std::string& checkpoint, const Console& console) const;
  // Returns the exit status.
  int deliver(FitResult result, const FitOptions& options, Console& console) const;
};

}  // namespace kernfit::cli
