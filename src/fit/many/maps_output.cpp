// Maps as a table, and as a file.
#include "core/format.hpp"
#include "fit/many/maps.hpp"
#include "fit/solve/maths/task.hpp"
#include "io/columns.hpp"
#include "io/image/image_files.hpp"
#include "linalg/views.hpp"

namespace kernfit {

using namespace fitting::many;

std::string_view name_of(CurveStatus status) {
  constexpr std::array names{"converged",    "at_bound",        "undetermined", "stalled",    "iteration_limit",
                             "not_polished", "too_few_samples", "bad_data",     "not_finite", "masked",
                             "interrupted",  "uncertain",       "not_mixed",    "improper"};
  static_assert(names.size() == static_cast<std::size_t>(fitting::batch::Verdict::improper) + 1);
  return names.at(static_cast<std::size_t>(status));
}

Table maps_table(const FitMaps& maps) {
  const Shape& shape = maps.cost.shape;
  const std::size_t count = linalg::element_count(shape);
  Table table{.source = "the fits"};
  const auto add = [&](const std::string& name, const auto& entry) {
    std::vector<double> values(count);
    for (std::size_t curve = 0; curve < count; ++curve) values[curve] = static_cast<double>(entry(curve));
    table.columns.push_back(Column::of_numbers(name, std::move(values)));
  };
  std::size_t stride = count;
  for (std::size_t axis = 0; axis < shape.size() && !maps.groups; ++axis) {
    stride /= std::max<std::size_t>(shape[axis], 1);
    add(formatted("index_{}", axis), [&](std::size_t curve) { return curve / stride % shape[axis]; });
  }
  std::vector<Array> copies;
  for (const auto& named : named_maps(maps, copies))
    add(named.first, [&](std::size_t curve) { return entry_of(named.second, curve); });

  Column& status = *std::ranges::find(table.columns, "status", &Column::name);
  std::vector<std::string> names(count);
  std::ranges::transform(status.numbers, names.begin(),
                         [](double code) { return name_of(static_cast<CurveStatus>(code)); });
  status = Column::of_text(status.name, names);
  if (maps.groups) {
    Column groups = *maps.groups;
    groups.name = io::unused_name(groups.name, table);
    table.columns.insert(table.columns.begin(), std::move(groups));
  }
  return table;
}

void write_maps(const FitMaps& maps, const std::filesystem::path& path) { write_map_files(maps, path); }

std::vector<std::filesystem::path> fitting::many::write_map_files(const FitMaps& maps,
                                                                  const std::filesystem::path& path) {
  std::vector<Array> copies;
  return io::write_arrays(named_maps(maps, copies), maps.geometry.get(), path);
}

}  // namespace kernfit
