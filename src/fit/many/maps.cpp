#include "fit/many/maps.hpp"

#include "io/mapping.hpp"
#include "linalg/product.hpp"
#include "linalg/views.hpp"
#include "runtime/cgroup.hpp"

namespace kernfit::fitting::many {
namespace {

std::shared_ptr<void> allocate(std::size_t bytes, const MapsPlace& place, int threads) {
  const std::size_t least_spilled_bytes = std::min(std::size_t{1} << 30, available_memory() / 4);
  if (place.gpu != on_host) return linalg::allocate_on_gpu(place.gpu, bytes + 1);
  return bytes > least_spilled_bytes && !place.spill_folder.empty() ? io::map_scratch_file(place.spill_folder, bytes)
                                                                    : io::map_memory(bytes, threads);
}

template <class T>
void fill(T* to, std::size_t count, T value, int gpu) {
  if (gpu == on_host) {
    std::fill_n(to, count, value);
  } else {
    linalg::copy_with_gpu(gpu, to, std::vector(count, value).data(), count * sizeof(T));
  }
}

}  // namespace

std::shared_ptr<void> MapsMemory::take(std::size_t bytes, const MapsPlace& place) {
  if (last_.use_count() != 1 || bytes != bytes_ || place.gpu != gpu_) {
    last_.reset();
    last_ = allocate(bytes, place, threads_);
    bytes_ = bytes;
    gpu_ = place.gpu;
  }
  return last_;
}

template <class Real>
batch::Results<Real> allocate_maps(FitMaps& maps, const MapsLayout& layout, const MapsPlace& place,
                                   MapsMemory& memory) {
  const std::size_t count = linalg::element_count(place.shape);
  const batch::Form& form = layout.form;
  const int columns = form.columns();
  maps.memory = memory.take(batch::Results<Real>::bytes(columns, count), place);
  const auto results = batch::Results<Real>::in(maps.memory.get(), columns, count);
  const auto column = [&](int number) { return view_of(results.numbers + number * count, place.shape, {}, place.gpu); };
  const auto map_of = [&](const std::string& name, int value) {
    return FitMaps::Parameter{name, column(value), column(form.error_column(value))};
  };
  maps.parameters.resize(form.parameters);
  for (int slot = 0; slot < form.parameters; ++slot)
    maps.parameters[layout.order[slot]] = map_of(layout.axes[layout.order[slot]].name, slot);
  maps.derived.resize(form.derived);
  for (int at = 0; at < form.derived; ++at) maps.derived[at] = map_of(layout.derived_names[at], form.parameters + at);
  maps.cost = column(form.cost_column());
  maps.iterations = view_of(results.iterations, place.shape, {}, place.gpu);
  maps.status = {results.verdicts, DType::uint8, place.shape, {}, place.gpu};
  return results;
}

template <class Real>
void mark_interrupted(const batch::Results<Real>& results, const batch::Form& form, std::size_t first, int gpu) {
  const batch::Results<Real> rest = results.from(first);
  for (int column = 0; column < form.columns(); ++column) {
    fill<Real>(rest.numbers + column * rest.pitch, rest.pitch - first, NAN, gpu);
  }
  fill(rest.iterations, rest.pitch - first, 0, gpu);
  fill(rest.verdicts, rest.pitch - first, batch::Verdict::interrupted, gpu);
}

template batch::Results<float> allocate_maps(FitMaps&, const MapsLayout&, const MapsPlace&, MapsMemory&);
template batch::Results<double> allocate_maps(FitMaps&, const MapsLayout&, const MapsPlace&, MapsMemory&);
template void mark_interrupted(const batch::Results<float>&, const batch::Form&, std::size_t, int);
template void mark_interrupted(const batch::Results<double>&, const batch::Form&, std::size_t, int);

std::vector<std::pair<std::string, ConstView>> named_maps(const FitMaps& maps) {
  std::vector<std::pair<std::string, ConstView>> named;
  const auto add = [&](const FitMaps::Parameter& parameter) {
    named.emplace_back("value_" + parameter.name, parameter.value);
    named.emplace_back("stderr_" + parameter.name, parameter.standard_error);
  };
  std::ranges::for_each(maps.parameters, add);
  named.insert(named.end(), {{"cost", maps.cost}, {"status", maps.status}, {"iterations", maps.iterations}});
  std::ranges::for_each(maps.derived, add);
  for (const auto& [name, mean, sd, q05, q50, q95, ess, rhat] : maps.posterior) {
    named.insert(named.end(), {{"mean_" + name, mean},
                               {"sd_" + name, sd},
                               {"q05_" + name, q05},
                               {"q50_" + name, q50},
                               {"q95_" + name, q95},
                               {"ess_" + name, ess},
                               {"rhat_" + name, rhat}});
  }
  return named;
}

std::vector<std::pair<std::string, ConstView>> named_maps(const FitMaps& maps, std::vector<Array>& copies) {
  std::vector<std::pair<std::string, ConstView>> named = named_maps(maps);
  for (auto& [name, map] : named) {
    if (map.gpu != on_host) map = copies.emplace_back(map).view();
  }
  return named;
}

bool could_name_a_map(std::string_view name) {
  constexpr std::array prefixes{"value_", "stderr_", "mean_", "sd_", "q05_", "q50_", "q95_", "ess_", "rhat_"};
  return name == "cost" || name == "status" || name == "iterations" ||
         std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

double entry_of(const ConstView& map, std::size_t index) {
  return with_type(map.type, [&]<class T>() {
    return static_cast<double>(read_element<T>(map.data, static_cast<std::int64_t>(index)));
  });
}

}  // namespace kernfit::fitting::many
