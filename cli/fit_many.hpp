// kernfit fit --curves and --by
#pragma once

#include "formula_flags.hpp"
#include "kernfit/plot.hpp"

namespace kernfit::cli {

// What the single fit's flags have gathered.
struct FitRequest {
  const std::string& data_path;
  const FormulaFlags& flags;
  const std::string& output_path;
  const std::string& plot_path;
  PlotOptions plot;
  FitOptions options;
  ReadOptions reading;
  SigmaFlags sigmas;
};

struct ManyCurves {
  std::string curves_path;
  std::string by;
  std::string mask_path;
  std::size_t chunk = 0;

  void add_flags(Arguments& arguments);
  // Throws OptionError for a flag that needs another.
  bool is_wanted() const;
  int run(FitRequest request, Console& console) const;
};

// An interrupted run must not replace the file of a whole one: fit.json becomes fit.partial.json.
std::string output_name(const std::string& path, bool was_interrupted);

}  // namespace kernfit::cli
