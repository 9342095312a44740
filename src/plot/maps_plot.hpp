// The maps of many curves: along a line, as images, or by a volume's middle slices.
#pragma once

#include "kernfit/plot.hpp"
#include "plot/figure.hpp"

namespace kernfit::plot {

struct MapSet {
  // Dense and on the host, under their names in a file. One is "status".
  std::vector<std::pair<std::string, ConstView>> maps;
  // The parameters that have one value for all the curves.
  std::vector<std::string> shared;
  std::optional<Column> groups;
  // If it is not empty, just the map or the parameter of this name is drawn.
  std::string only;
  // A pixel's size along each axis, as in `Geometry`.
  std::vector<double> spacing;
};

// `copies` owns any maps that had to move to the host.
MapSet map_set(const FitMaps& maps, std::vector<Array>& copies);

// Throws OptionError for an option that means nothing for maps.
void check_maps_options(const PlotOptions& options);

std::vector<Block> map_blocks(const MapSet& set, std::optional<bool> is_log);
Figure maps_figure(const MapSet& set, const PlotOptions& options);

}  // namespace kernfit::plot
