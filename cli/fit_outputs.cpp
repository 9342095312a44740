#include "fit_outputs.hpp"

#include <filesystem>

#include "core/text.hpp"
#include "fit_many.hpp"
#include "fit_report.hpp"
#include "interrupt.hpp"

namespace kernfit::cli {

void FitOutputs::add_flags(Arguments& arguments, const std::string& fit_help, const std::string& plot_help) {
  arguments.group("Results");
  arguments.flag("--no-polish", "Stop at the best grid point", no_polish);
  arguments.flag("--profile", "Add profile-likelihood intervals", profile);
  arguments.number("--confidence", "The level of those intervals [0.95]", confidence);
  arguments.text("-o,--output", "FILE", fit_help, fit_path);
  arguments.text("--residuals", "FILE", "The data, the model and their difference, as CSV [none]", residuals_path);
  arguments.text("--plot", "FILE", plot_help, plot_path);
  arguments.toggle("log-x", "Plot on a logarithmic x axis [if the data calls for it]", "Plot on a linear x axis",
                   plot.log_x);
  arguments.toggle("log-y", "The same for y, or for the values of maps", "Plot on a linear y axis", plot.log_y);
  arguments.toggle("panels", "Plot each group and response in its own panel [by their number]", "Overlay them",
                   plot.panels);
}

void FitOutputs::apply_to(FitOptions& options) const {
  options.polish &= !no_polish;
  options.profile |= profile;
  if (confidence && !options.profile) throw OptionError("--confidence needs --profile.");
  options.confidence = confidence.value_or(options.confidence);
  if (plot_path.empty() && (plot.log_x || plot.log_y || plot.panels))
    throw OptionError("--log-x, --log-y and --panels shape the figure, so they need --plot FILE.");
}

void FitOutputs::check_files(const std::vector<std::string>& inputs, const std::string& checkpoint,
                             const Console& console) const {
  const int to_output = int{fit_path == "-"} + int{residuals_path == "-"} + int{plot_path == "-"} +
                        int{draws_path == "-"} + int{console.json};
  if (to_output > 1) throw OptionError("only one thing can go to standard output. Name a file in place of -.");
  const std::string ending = lower_case(std::filesystem::path(fit_path).extension().string());
  if (ending == ".csv" || ending == ".tsv" || ending == ".svg") {
    throw OptionError("-o saves the fit as JSON. For a table use --residuals, and for a picture --plot.");
  }
  if (ending != ".json") check_format(fit_path, "JSON");
  check_format(residuals_path, "CSV");
  check_format(plot_path, "SVG");
  if (!lower_case(draws_path).ends_with(".npz")) check_format(draws_path, "CSV");
  check_outputs({fit_path, residuals_path, plot_path, draws_path, checkpoint}, inputs);
}

int FitOutputs::deliver(FitResult result, const FitOptions& options, Console& console) const {
  console.notes(result.notes);
  result.notes = console.all_notes;
  // The report comes first, so that a full disk cannot take the result of a long sweep with it.
  if (console.json) {
    print_json(fit_json(result, options));
  } else if (fit_path != "-" && residuals_path != "-" && plot_path != "-" && draws_path != "-") {
    print(fit_summary(result, options));
  }
  // Only the JSON can stand in for a warning.
  const Console loud{.quiet = console.quiet && console.json};
  for (const std::string& warning : result.warnings) loud.note("warning: " + warning);

  const bool is_partial = result.status == FitStatus::interrupted;
  if (!fit_path.empty()) result.curve.save(output_name(fit_path, is_partial));
  if (!residuals_path.empty()) {
    write_table(result.residuals, output_name(residuals_path, is_partial),
                residuals_path.ends_with(".tsv") ? '\t' : ',');
  }
  if (!plot_path.empty()) write_fit_plot(result, output_name(plot_path, is_partial), plot);
  const bool has_draws = result.posterior && result.posterior->draws > 0;
  if (!draws_path.empty() && has_draws) write_draws(*result.posterior, draws_path);
  if (!draws_path.empty() && !has_draws)
    console.note("the chains made no draws, so " + draws_path + " was not written.");
  for (const std::string& path : {fit_path, residuals_path, plot_path, has_draws ? draws_path : ""}) {
    if (!path.empty() && path != "-") console.note("wrote " + output_name(path, is_partial));
  }
  return is_partial ? interrupted_status : 0;
}

}  // namespace kernfit::cli
