// kernfit grid

#include <unistd.h>

#include <memory>

#include "commands.hpp"
#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "formula_flags.hpp"
#include "interrupt.hpp"
#include "progress_bar.hpp"
#include "runtime/devices.hpp"

namespace kernfit::cli {
namespace {

constexpr std::uint64_t most_terminal_rows = 10000;
constexpr std::uint64_t most_json_rows = 1000000;

struct GridJob {
  FormulaFlags flags;
  std::string data_path;
  std::string output_path;
  GridRows request;
  bool has_range = false;
  ReadOptions reading;
  Compute compute;
  Console console;

  bool write(const Grid& grid, const GridExtent& extent, bool to_file) const {
    const bool to_terminal = !to_file && ::isatty(STDOUT_FILENO) != 0;
    if (to_terminal && extent.rows > most_terminal_rows) {
      throw InputError(
          formatted("{} rows are too many for a terminal. Pick some with --from and --count, or write them "
                    "with -o.",
                    with_commas(extent.rows)));
    }
    if (to_file) defer_interrupts();  // So that no temporary file is left behind.
    const Stopwatch clock;
    ProgressBar bar(!console.quiet && to_file);
    return write_grid(grid, request, to_file ? output_path : "-", [&](double fraction) {
      if (bar.is_due(clock.seconds())) bar.draw(fraction, clock.seconds(), "writing");
      return !was_interrupted();
    });
  }

  Json report(const Grid& grid, const GridExtent& extent, bool to_file) const {
    Json json{{"points", grid.size()}, {"rows", extent.all_rows},        {"from", request.from},
              {"count", extent.rows},  {"axes", axes_json(grid.axes())}, {"notes", console.all_notes}};
    if (to_file || !has_range) return json;
    if (extent.rows > most_json_rows) {
      throw OptionError(formatted("{} rows are too many for --json. Write them with -o.", with_commas(extent.rows)));
    }
    json["columns"] = columns_json(grid_table(grid, request));
    return json;
  }

  int run() {
    check_compute(compute);
    if (!lower_case(output_path).ends_with(".npy")) check_format(output_path, "CSV");
    if (console.json && output_path == "-")
      throw OptionError("standard output is taken by --json. Name a file in place of -.");
    const Grid grid(flags.axes);
    check_outputs({output_path}, {data_path, flags.model_path()});
    if (!flags.model.empty()) request.model = flags.formula();
    const Table data = data_path.empty() ? Table() : read_noisily(data_path, reading, console);
    if (!data_path.empty()) request.data = &data;

    const GridExtent extent = measure_grid(grid, request);
    console.notes(extent.notes);
    console.note(
        formatted("the grid has {} {}{}.", with_commas(grid.size()), grid.size() == 1 ? "point" : "points",
                  data_path.empty() ? "" : formatted(", and {} rows with the data", with_commas(extent.all_rows))));
    const bool to_file = !output_path.empty() && output_path != "-";
    if ((to_file || !console.json) && !write(grid, extent, to_file)) return interrupted_status;
    if (to_file)
      console.note(
          formatted("wrote {} of {} to {}.", count_of(extent.rows, "row"), joined(extent.columns, ", "), output_path));
    if (console.json) print_json(report(grid, extent, to_file));
    return 0;
  }
};

}  // namespace

Command grid_command() {
  return {"grid", "Size a parameter grid, and list any range of its rows", [](Arguments& arguments) {
            const auto job = std::make_shared<GridJob>();
            job->flags.add_to(arguments, "Adds this formula's value to each row; @FILE reads it [none]",
                              "name=lo:hi:count[:log], name=3 or name=1,2,5; the last runs fastest");
            arguments.text("--data", "DATA", "Its rows become the fastest axis, with a residual [none]",
                           job->data_path);
            arguments.option("--from", "I", "The first row, counting from 0 [0]", [job](const std::string& text) {
              job->request.from = parse_count("--from", text, UINT64_MAX);
              job->has_range = true;
            });
            arguments.option("--count", "N", "How many rows [all the rest]", [job](const std::string& text) {
              job->request.count = parse_count("--count", text, UINT64_MAX);
              job->has_range = true;
            });
            arguments.text("-o,--output", "FILE", "CSV, .tsv or .npy [standard output]", job->output_path);
            add_data_flags(arguments, job->reading, job->compute, job->console);
            arguments.example(
                "kernfit grid --param a=0:1:1000 --param b=1:100:50:log --model 'a*sqrt(b)' --from 40 --count 5");
            return [job] { return job->run(); };
          }};
}

}  // namespace kernfit::cli
