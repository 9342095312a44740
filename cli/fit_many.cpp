#include "fit_many.hpp"

#include <filesystem>

#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "fit/many/maps.hpp"
#include "interrupt.hpp"
#include "io/image/image_files.hpp"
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
      const bool is_stack = !many.curves_path.empty() && io::names_a_stack(text);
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
    if (!is_table() && !io::image_ending(output_).empty()) {
      check_images();
    } else if (!ends_in(output_, ".npz") || is_table()) {
      check_format(output_, is_table() ? "CSV" : "an .npz archive");
    }
    check_format(plot, "SVG");
    check_outputs({output_, plot},
                  {request_.data_path, request_.flags.model_path(), many_.curves_path, many_.mask_path, sigma_path_});
  }

  // The maps' names are known only after the fit, which is too late to refuse one.
  void check_images() const {
    io::check_image_format(output_);
    const std::string ending = io::image_ending(output_);
    const std::string stem = output_.substr(0, output_.size() - ending.size()) + '_';
    for (const std::string& input : {many_.curves_path, many_.mask_path, sigma_path_}) {
      std::error_code error;
      const std::string name = fs::canonical(input, error).filename();
      const std::string start = fs::path(stem).filename();
      if (error || !name.starts_with(start) || !name.ends_with(ending)) continue;
      const std::string map = name.substr(start.size(), name.size() - start.size() - ending.size());
      if (fitting::many::could_name_a_map(map) && fs::equivalent(input, stem + name.substr(start.size()), error))
        throw OptionError("-o " + output_ + " could write a map over " + input + ". Choose another output.");
    }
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
    const ReadOptions reading{.sheet = request_.reading.sheet};
    std::vector<Image> images{read_stack(files.watch(many_.curves_path), reading)};
    const auto beside = [&](const std::string& path, const auto& read) -> std::optional<ConstView> {
      if (path.empty()) return std::nullopt;
      return images.emplace_back(read(files.watch(path), images[0], reading)).view;
    };
    const Stack stack{images[0].view,
                      beside(sigma_path_, read_sigmas),
                      beside(many_.mask_path, read_mask),
                      many_.chunk,
                      spill_folder(),
                      images[0].geometry};
    for (const Image& image : images) console_.notes(image.notes);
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
    std::vector<fs::path> written{output};
    if (!output.empty() && is_table()) write_table(maps_table(maps), output, ends_in(output, ".tsv") ? '\t' : ',');
    if (!output.empty() && !is_table()) written = fitting::many::write_map_files(maps, output);
    if (!plot.empty())
      maps.groups ? write_groups_plot(maps, table_, formula, request_.flags.axes, request_.options, plot, request_.plot)
                  : write_maps_plot(maps, plot, request_.plot);
    written.emplace_back(plot);
    for (const std::string path : written) {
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
  arguments.text(
      "--curves", "FILE",
      "A .npy or NIfTI stack whose last dimension is a curve over DATA's rows, or a TIFF with a page for each [none]",
      curves_path);
  arguments.text("--by", "COL", "Fit each group of rows by itself, and write a CSV row for each [none]", by);
  arguments.text("--mask", "FILE", "Fit only the stack's curves where this array or image is not 0 [all]", mask_path);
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
  const std::string of_image = io::image_ending(path);
  const std::string ending = of_image.empty() ? fs::path(path).extension().string() : of_image;
  return path.substr(0, path.size() - ending.size()) + ".partial" + ending;
}

}  // namespace kernfit::cli
