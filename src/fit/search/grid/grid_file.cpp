// A grid's rows as a file.
#include <cmath>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "fit/search/grid/grid_rows.hpp"
#include "io/csv_writer.hpp"
#include "io/npy.hpp"
#include "kernfit/error.hpp"

namespace kernfit {
namespace {

using fitting::RowMaker;

// Remembers each column's last number, since all but the fastest axis repeat theirs.
class TextRows {
 public:
  TextRows(std::size_t columns, char delimiter) : last_(columns, {0, "0"}), delimiter_(delimiter) {}

  void append(const formula::Columns& columns, std::size_t count, std::string& bytes) {
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t at = 0; at < columns.size(); ++at) {
        const double value = columns[at][row];
        if (value != last_[at].first) last_[at] = {value, std::isnan(value) ? "NaN" : number_text(value)};
        bytes += last_[at].second;
        bytes += at + 1 < columns.size() ? delimiter_ : '\n';
      }
    }
  }

 private:
  std::vector<std::pair<double, std::string>> last_;
  char delimiter_;
};

void append_binary(const formula::Columns& columns, std::size_t count, std::string& bytes) {
  for (std::size_t row = 0; row < count; ++row) {
    for (const std::vector<double>& column : columns)
      bytes.append(reinterpret_cast<const char*>(&column[row]), sizeof(double));
  }
}

// From single rows spread over the range, since the first rows of a grid are its roundest.
double bytes_per_text_row(const Grid& grid, GridRows request, std::uint64_t rows) {
  constexpr std::uint64_t samples = 37;
  const std::uint64_t first = request.from;
  request.count = 1;
  std::string bytes;
  for (std::uint64_t sample = 0; sample < samples; ++sample) {
    request.from = first + random_bits(0, sample) % rows;
    RowMaker maker(grid, request);
    TextRows(maker.extent().columns.size(), ',').append(maker.columns(), maker.next(), bytes);
  }
  return static_cast<double>(bytes.size()) / samples;
}

}  // namespace

bool write_grid(const Grid& grid, const GridRows& rows, const std::filesystem::path& path,
                const std::function<bool(double)>& on_progress) {
  constexpr std::size_t flush_bytes = 1 << 20;
  constexpr std::uint64_t rows_that_always_fit = 1000;
  RowMaker maker(grid, rows);
  const GridExtent& extent = maker.extent();
  const std::string ending = lower_case(path.extension().string());
  const bool is_binary = ending == ".npy";
  const char delimiter = ending == ".tsv" ? '\t' : ',';

  AtomicFile file(path);
  if (const std::optional<double> room = file.free_bytes(); room && extent.rows > rows_that_always_fit) {
    const double size =
        static_cast<double>(extent.rows) * (is_binary ? static_cast<double>(sizeof(double) * extent.columns.size())
                                                      : bytes_per_text_row(grid, rows, extent.rows));
    if (size > *room) {
      throw InputError(
          formatted("{} rows would take about {:.1f} GB, and the disk has {:.1f} GB free. Ask for a range with "
                    "--from and --count.",
                    extent.rows, size / 1e9, *room / 1e9));
    }
  }
  std::string bytes = is_binary ? io::npy_header(DType::float64, {extent.rows, extent.columns.size()})
                                : io::header_line(extent.columns, delimiter);
  TextRows text(extent.columns.size(), delimiter);
  std::uint64_t done = 0;
  while (const std::size_t count = maker.next()) {
    is_binary ? append_binary(maker.columns(), count, bytes) : text.append(maker.columns(), count, bytes);
    done += count;
    if (bytes.size() < flush_bytes) continue;
    file.write(bytes);
    bytes.clear();
    if (on_progress && !on_progress(static_cast<double>(done) / static_cast<double>(extent.rows))) return false;
  }
  file.write(bytes);
  file.commit();
  return true;
}

}  // namespace kernfit
