// A formula with fitted values: all that is needed to predict from a raw table.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "kernfit/column_list.hpp"
#include "kernfit/formula.hpp"
#include "kernfit/table.hpp"

namespace kernfit {

namespace fitting {
struct CurveData;
}

struct CurveOptions {
  /// The level of the band.
  double confidence = 0.95;
  /// Columns of the input to copy after the predictions, from `Table::verbatim` if they are there.
  ColumnList keep;
  /// In place of the band: the interval that holds a new measurement with this chance.
  std::optional<double> interval;
};

/// Immutable: copies are cheap, and threads may share one.
class Curve {
 public:
  /// Throws InputError for a damaged or newer file.
  static Curve load(const std::filesystem::path& path);
  /// As JSON. The file appears whole or not at all.
  void save(const std::filesystem::path& path) const;
  /// What the file would hold.
  std::string to_bytes() const;
  static Curve from_bytes(const std::string& bytes);

  const Formula& formula() const;
  /// `options`, completed for a file to predict on: every row is kept that can be answered, and a doubtful date or
  /// number is read as in the fitted file.
  ReadOptions read_options(ReadOptions options = {}) const;

  /// A row for each input row: the prediction, then `lower` and `upper`, the confidence band of the curve itself.
  /// Several responses each have NAME, `lower_NAME` and `upper_NAME`. A response such as log(y) is undone. Columns are
  /// matched by name.
  Table predict(const Table& table, const CurveOptions& options = {}) const;

 private:
  friend struct fitting::CurveData;
  explicit Curve(std::shared_ptr<const fitting::CurveData> data) : data_(std::move(data)) {}

  std::shared_ptr<const fitting::CurveData> data_;
};

}  // namespace kernfit
