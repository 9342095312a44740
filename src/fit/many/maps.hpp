// The memory of a fit's maps.
#pragma once

#include "fit/solve/plan.hpp"
#include "kernfit/fit_many.hpp"
#include "linalg/product.hpp"

namespace kernfit::fitting::many {

struct MapsPlace {
  Shape shape;
  int gpu = on_host;
  std::filesystem::path spill_folder;
};

// Hands the last maps' memory out again once nobody holds it. Fresh memory takes as long to get as a simple fit to run.
class MapsMemory {
 public:
  explicit MapsMemory(int threads) : threads_(threads) {}

  std::shared_ptr<void> take(std::size_t bytes, const MapsPlace& place);

 private:
  int threads_;
  std::shared_ptr<void> last_;
  std::size_t bytes_ = 0;
  int gpu_ = on_host;
};

// What the columns of the results stand for.
struct MapsLayout {
  const batch::Form& form;
  // As in `Plan`.
  const std::vector<int>& order;
  const std::vector<Axis>& axes;
  const std::vector<std::string>& derived_names;
};

// Gives `maps` its arrays, and returns them as the kernels see them.
template <class Real>
batch::Results<Real> allocate_maps(FitMaps& maps, const MapsLayout& layout, const MapsPlace& place, MapsMemory& memory);

// For the curves from `first` on, which no kernel has reached.
template <class Real>
void mark_interrupted(const batch::Results<Real>& results, const batch::Form& form, std::size_t first, int gpu);

// The entries of some curves, on the host.
template <class T>
std::vector<T> download(int gpu, const T* map, std::size_t first, std::size_t end) {
  if (gpu == on_host) return {map + first, map + end};
  std::vector<T> part(end - first);
  linalg::copy_with_gpu(gpu, part.data(), map + first, part.size() * sizeof(T));
  return part;
}

// Each array under its name in a file, in the order of a table's columns.
std::vector<std::pair<std::string, ConstView>> named_maps(const FitMaps& maps);
// The same on the host. `copies` owns any that had to move.
std::vector<std::pair<std::string, ConstView>> named_maps(const FitMaps& maps, std::vector<Array>& copies);
// `write_maps`, which also says what files it wrote.
std::vector<std::filesystem::path> write_map_files(const FitMaps& maps, const std::filesystem::path& path);
// Whether `named_maps` gives this name for some formula.
bool could_name_a_map(std::string_view name);
// Entry `index` of a dense map on the host.
double entry_of(const ConstView& map, std::size_t index);

}  // namespace kernfit::fitting::many
