#include "fit_many.hpp"

#include <filesystem>

#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "interrupt.hpp"
#include "mapped_inputs.hpp"
#include "maps_report.hpp"
#include "plot/maps_plot.hpp"
#include "progress_bar.hpp"

namespace kernfit::cli {
namespace {

namespace fs = std::filesystem;

bool ends_in(const std::string& path, std::string_view ending) { return lower_case(path).ends_with(ending); }

class ManyJob {
 public:
  ManyJob(const ManyCurves& many, FitRequest request, Console& console)
      : many_(many), request_(std::move(request)), console_(console), output_(request_.output_path) {
    std::erase_if(request_.sigmas.texts, [&](const std::string& text) {
      const bool is_stack = !many.curves_path.empty() && (ends_in(text, ".npy") || ends_in(text, ".npy.gz"));
      if (is_stack) sigma_path_ = text;
      return is_stack;
    });
    if (!many.by.empty() && output_.empty() && !console.json && request_.plot_path != "-") output_ = "-";
    check_files();
  }

  int run() {
    const Stopwatch clock;
    const Formula formula = request_.flags.formula();
    FitMaps maps = read_and_fit(formula);
    console_.notes(maps.notes);
    maps.notes = console_.all_notes;
    write_files(maps, formula);
    maps.seconds.total = clock.seconds();
    if (console_.json) {
      print_json(maps_json(maps, output_.empty() && maps.groups));
    } else if (output_ == "-" || request_.plot_path == "-") {
      console_.note(maps_tally(maps));
      for (const FittedParameter& own : maps.shared) console_.note("shared: " + shared_text(own));
    } else {
      print(maps_summary(maps));
    }
    return maps.was_interrupted ? interrupted_status : 0;
  }

 private:
  bool is_table() const {
    return !many_.by.empty() || output_ == "-" || ends_in(output_, ".csv") || ends_in(output_, ".tsv");
  }

  void check_files() const {
    const std::string& plot = request_.plot_path;
    if (int{output_ == "-"} + int{plot == "-"} + int{console_.json} > 1) {
      throw OptionError("only one thing can go to standard output. Name a file in place of -.");
    }
    if (many_.by.empty()) plot::check_maps_options(request_.plot);
    if (!ends_in(output_, ".npz") || is_table()) check_format(output_, is_table() ? "CSV" : "an .npz archive");
    check_format(plot, "SVG");
    check_outputs({output_, plot},
                  {request_.data_path, request_.flags.model_path(), many_.curves_path, many_.mask_path, sigma_path_});
  }

  FitMaps read_and_fit(const Formula& formula) {
    request_.reading.verbatim_columns = formula.index_columns();
    if (!request_.options.series.empty()) request_.reading.verbatim_columns.push_back(request_.options.series);
    if (!many_.by.empty()) request_.reading.verbatim_columns.push_back(many_.by);
    const Table& table = table_ = read_noisily(request_.data_path, request_.reading, console_);
    ProgressBar bar(!console_.quiet);
    request_.sigmas.apply_to(request_.options, table);
    FitOptions options = request_.options;
    options.on_progress = [&](const FitProgress& progress) {
      defer_interrupts();  // There may now be fits worth saving.
      if (bar.is_due(progress.seconds))
        bar.draw(progress.fraction, progress.seconds, progress.is_sampling ? "sampling" : "fitting");
      return !was_interrupted();
    };
    if (!many_.by.empty()) return fit_groups(table, many_.by, formula, request_.flags.axes, options);

    StackFitter fitter(table, formula, request_.flags.axes, options);
    MappedInputs files;
    const auto open = [&](const std::string& path) {
      return path.empty() ? std::nullopt : std::optional(files.open(path));
    };
    const Stack stack{files.open(many_.curves_path), open(sigma_path_), open(many_.mask_path), many_.chunk,
                      spill_folder()};
    FitMaps maps = fitter.fit(stack);
    files.check_unchanged();
    return maps;
  }

  fs::path spill_folder() const {
    const bool is_file = !output_.empty() && output_ != "-" && !output_.starts_with("/dev/");
    return is_file ? fs::absolute(output_).parent_path() : fs::path();
  }

  void write_files(const FitMaps& maps, const Formula& formula) {
    const std::string output = output_name(output_, maps.was_interrupted);
    const std::string plot = output_name(request_.plot_path, maps.was_interrupted);
    if (output.empty() && !maps.groups) console_.note("the maps are not saved. Add -o maps.npz to keep them.");
    if (!output.empty())
      is_table() ? write_table(maps_table(maps), output, ends_in(output, ".tsv") ? '\t' : ',')
                 : write_maps(maps, output);
    if (!plot.empty())
      maps.groups ? write_groups_plot(maps, table_, formula, request_.flags.axes, request_.options, plot, request_.plot)
                  : write_maps_plot(maps, plot, request_.plot);
    for (const std::string& path : {output, plot}) {
      if (!path.empty() && path != "-") console_.note("wrote " + path);
    }
  }

  const ManyCurves& many_;
  FitRequest request_;
  Console& console_;
  std::string output_;
  std::string sigma_path_;
  Table table_;
};

}  // namespace

void ManyCurves::add_flags(Arguments& arguments) {
  arguments.group("Many curves");
  arguments.text("--curves", "FILE", "A .npy stack whose last dimension is a curve, over DATA's rows [none]",
                 curves_path);
  arguments.text("--by", "COL", "Fit each group of rows by itself, and write a CSV row for each [none]", by);
  arguments.text("--mask", "FILE", "Fit only the stack's curves where this array is not 0 [all]", mask_path);
  arguments.option("--chunk", "N", "The stack's curves that pass through at a time; the results are the same [auto]",
                   [this](const std::string& text) { chunk = parse_count("--chunk", text, SIZE_MAX); });
}

bool ManyCurves::is_wanted() const {
  if (!curves_path.empty() && !by.empty()) throw OptionError("give --curves or --by, not both.");
  if (curves_path.empty() && (!mask_path.empty() || chunk > 0)) throw OptionError("--mask and --chunk need --curves.");
  return !curves_path.empty() || !by.empty();
}

int ManyCurves::run(FitRequest request, Console& console) const {
  return ManyJob(*this, std::move(request), console).run();
}

std::string output_name(const std::string& path, bool was_interrupted) {
  if (!was_interrupted || path.empty() || path == "-" || path.starts_with("/dev/")) return path;
  return fs::path(path).replace_extension(".partial" + fs::path(path).extension().string()).string();
}

}  // namespace kernfit::cli
