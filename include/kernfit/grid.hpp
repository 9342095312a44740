// Parameter axes and their Cartesian product.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernfit/formula.hpp"
#include "kernfit/table.hpp"

namespace kernfit {

/// The values that a parameter may take: a range, or a list.
struct Axis {
  std::string name;
  /// The first value and the last. Either may be the greater. For a fit, either may be infinite.
  double low = 0;
  double high = 0;
  /// With 0, `fit` chooses.
  std::uint64_t count = 0;
  /// Geometric spacing. Both ends must have the same sign.
  bool log = false;
  /// If it is not empty, the parameter takes these values only, and the range is ignored.
  std::vector<double> values;

  /// Reads `name=lo:hi[:count][:log]`, `name=3` or `name=1,2,5`. Throws OptionError.
  static Axis parse(std::string_view text);
  /// For a fit: says that the name is a parameter, and no more.
  static Axis unbounded(std::string name);

  std::uint64_t size() const { return values.empty() ? count : values.size(); }
  /// Where the ends are short decimals, a value is the double nearest to the exact one: 0.3, not 0.30000000000000004.
  double at(std::uint64_t position) const;
};

/// The last axis runs fastest.
class Grid {
 public:
  /// Throws OptionError if an axis has no count, or there would be more than 2^63 points.
  explicit Grid(std::vector<Axis> axes);

  const std::vector<Axis>& axes() const { return axes_; }
  std::uint64_t size() const { return size_; }
  /// A value for each axis.
  std::vector<double> point(std::uint64_t index) const;

 private:
  std::vector<Axis> axes_;
  std::uint64_t size_ = 1;
};

/// Which rows of a grid to give, and what to add to them.
struct GridRows {
  std::uint64_t from = 0;
  /// Unset, or past the end, means all the rest.
  std::optional<std::uint64_t> count;
  /// Adds a column `model`.
  std::optional<Formula> model;
  /// Its rows become the fastest axis. Adds the columns that the model reads, and `residual` (response minus model) if
  /// the formula has a response. The table must outlive the call.
  const Table* data = nullptr;
};

struct GridExtent {
  std::vector<std::string> columns;
  /// The grid's points times the data's rows.
  std::uint64_t all_rows = 0;
  /// Those that were asked for and exist.
  std::uint64_t rows = 0;
  std::vector<std::string> notes;
};

/// Checks a request and sizes it, at once for any grid.
GridExtent measure_grid(const Grid& grid, const GridRows& rows);

/// The rows in memory.
Table grid_table(const Grid& grid, const GridRows& rows);

/// Streams the rows in constant memory: to a float64 array if `path` ends in .npy, and otherwise to CSV (with tabs for
/// .tsv). "-" is standard output. Throws InputError, before writing, if they will not fit on the disk. `on_progress`
/// gets the fraction done; if it returns false, so does this, and no file is left.
bool write_grid(const Grid& grid, const GridRows& rows, const std::filesystem::path& path,
                const std::function<bool(double)>& on_progress = {});

}  // namespace kernfit
