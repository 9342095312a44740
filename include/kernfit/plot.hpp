// Figures of fits, with a say in how they look. docs/plots.md describes them.
#pragma once

#include "kernfit/fit_many.hpp"

namespace kernfit {

/// Whatever is left unset is chosen from the data.
struct PlotOptions {
  std::optional<bool> log_x;
  /// Of the response. For maps, it is of the values' axis or colours.
  std::optional<bool> log_y;
  /// Whether each group and each response has a panel of its own, or they are overlaid.
  std::optional<bool> panels;
};

void write_fit_plot(const FitResult& result, const std::filesystem::path& path, const PlotOptions& options);

/// Throws OptionError if asked for a logarithmic x axis, or to overlay the maps.
void write_maps_plot(const FitMaps& maps, const std::filesystem::path& path, const PlotOptions& options);

/// The data and the curve of each group, then the parameters by group. `table`, `formula`, `axes` and `fit_options` are
/// what `fit_groups` was given.
void write_groups_plot(const FitMaps& maps, const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                       const FitOptions& fit_options, const std::filesystem::path& path,
                       const PlotOptions& options = {});

}  // namespace kernfit
