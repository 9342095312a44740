// kernfit fit

#include <filesystem>
#include <memory>

#include "commands.hpp"
#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "fit_many.hpp"
#include "fit_report.hpp"
#include "formula_flags.hpp"
#include "interrupt.hpp"
#include "progress_bar.hpp"

namespace kernfit::cli {
namespace {

namespace fs = std::filesystem;

void add_starts(const std::string& text, std::map<std::string, double>& starts) {
  for (const std::string& part : split(text, ',')) {
    if (part.find('=') == std::string::npos || part.find(':') != std::string::npos) {
      throw OptionError("--start takes name=value pairs, as in a=1,b=2.5, not " + in_quotes(text) + ".");
    }
    const Axis start = Axis::parse(part);
    if (!starts.emplace(start.name, start.values[0]).second)
      throw OptionError("--start names " + in_quotes(start.name) + " twice.");
  }
}

struct FitJob {
  std::string data_path;
  FormulaFlags flags;
  std::string fit_path;
  std::string residuals_path;
  std::string plot_path;
  bool no_polish = false;
  bool no_prune = false;
  std::optional<double> huber_delta;
  std::optional<double> confidence;
  ManyCurves many;
  FitOptions options;
  ReadOptions reading;
  Console console;

  void check_files() const {
    const int to_output = int{fit_path == "-"} + int{residuals_path == "-"} + int{plot_path == "-"} + int{console.json};
    if (to_output > 1) throw OptionError("only one thing can go to standard output. Name a file in place of -.");
    const std::string ending = lower_case(fs::path(fit_path).extension().string());
    if (ending == ".csv" || ending == ".tsv" || ending == ".svg") {
      throw OptionError("-o saves the fit as JSON. For a table use --residuals, and for a picture --plot.");
    }
    if (ending != ".json") check_format(fit_path, "JSON");
    check_format(residuals_path, "CSV");
    check_format(plot_path, "SVG");
    check_outputs({fit_path, residuals_path, plot_path}, {data_path, flags.model_path()});
  }

  FitResult read_and_fit() {
    const Formula formula = flags.formula();
    check_options(formula, flags.axes, options);
    const Table table = read_noisily(data_path, reading, console);
    ProgressBar bar(!console.quiet);
    FitOptions watched = options;
    watched.on_progress = [&](const FitProgress& progress) {
      defer_interrupts();  // There is now a best point to show.
      if (progress.fraction == 1) bar.wipe();
      if (progress.fraction > 0 && progress.fraction < 1 && bar.is_due(progress.seconds)) {
        bar.draw(progress.fraction, progress.seconds,
                 formatted("{:.1f}% swept  best cost {:.6g}", 100 * progress.fraction, progress.cost.value_or(NAN)));
      }
      return !was_interrupted();
    };
    return fit(table, formula, flags.axes, watched);
  }

  void write_files(const FitResult& result) const {
    const bool is_partial = result.status == FitStatus::interrupted;
    if (!fit_path.empty()) result.curve.save(output_name(fit_path, is_partial));
    if (!residuals_path.empty()) {
      write_table(result.residuals, output_name(residuals_path, is_partial),
                  residuals_path.ends_with(".tsv") ? '\t' : ',');
    }
    if (!plot_path.empty()) write_fit_plot(result, output_name(plot_path, is_partial));
    for (const std::string& path : {fit_path, residuals_path, plot_path}) {
      if (!path.empty() && path != "-") console.note("wrote " + output_name(path, is_partial));
    }
  }

  int run() {
    const Stopwatch clock;
    if (flags.model.empty()) throw OptionError("fit needs a formula, as in --model 'y ~ a*exp(-b*x)'.");
    if (huber_delta && options.loss != FitLoss::huber) throw OptionError("--huber-delta needs --loss huber.");
    if (confidence && !options.profile) throw OptionError("--confidence needs --profile.");
    options.huber_delta = huber_delta.value_or(options.huber_delta);
    options.confidence = confidence.value_or(options.confidence);
    options.polish = !no_polish;
    options.prune = !no_prune;
    if (many.is_wanted()) {
      if (!residuals_path.empty()) throw OptionError("--residuals is for a single curve.");
      return many.run({data_path, flags, fit_path, plot_path, options, reading}, console);
    }
    options.cost_curves = !plot_path.empty();
    check_files();
    FitResult result = read_and_fit();
    console.notes(result.notes);
    result.notes = console.all_notes;
    result.seconds.total = clock.seconds();
    // The report comes first, so that a full disk cannot take the result of a long sweep with it.
    if (console.json) {
      print_json(fit_json(result, options));
    } else if (fit_path != "-" && residuals_path != "-" && plot_path != "-") {
      print(fit_summary(result, options));
    }
    // Only the JSON can stand in for a warning.
    const Console loud{.quiet = console.quiet && console.json};
    for (const std::string& warning : result.warnings) loud.note("warning: " + warning);
    write_files(result);
    return result.status == FitStatus::interrupted ? interrupted_status : 0;
  }
};

void add_fitting_flags(Arguments& arguments, FitJob& job) {
  FitOptions& options = job.options;
  arguments.group("Rows and cost");
  arguments.text("--where", "TEST", "Fit only the rows that pass, as in 'x > 2' [all]", options.where);
  arguments.text("--sigma", "COL",
                 "Each row's standard deviation, or with --curves a .npy of them [from the residuals]", options.sigma);
  arguments.flag("--relative-sigma", "Take only the ratios of the sigmas as known", options.relative_sigma);
  arguments.choice("--loss", "What a residual costs [squares]", options.loss,
                   {{"squares", FitLoss::squares},
                    {"absolute", FitLoss::absolute},
                    {"huber", FitLoss::huber},
                    {"poisson", FitLoss::poisson}});
  arguments.number("--huber-delta", "The residual, in sigmas if there are any, past which huber is linear [1]",
                   job.huber_delta);
  arguments.group("Search");
  arguments.integer("--top", "How many of the best grid points to report [10]", options.top);
  arguments.flag("--no-polish", "Stop at the best grid point", job.no_polish);
  arguments.flag("--no-prune", "Work out every point on every row; the result is the same", job.no_prune);
  arguments.option("--start", "a=1,b=2", "Polish from here, with no search; a range is then optional",
                   [&](const std::string& text) { add_starts(text, options.start); });
  arguments.choice("--precision", "Of one curve's screen, or all the work for many [auto: f32 where it is safe]",
                   options.precision, {{"auto", Precision::mixed}, {"f32", Precision::f32}, {"f64", Precision::f64}});
  arguments.group("Results");
  arguments.flag("--profile", "Add profile-likelihood intervals", options.profile);
  arguments.number("--confidence", "The level of those intervals [0.95]", job.confidence);
  arguments.text("-o,--output", "FILE", "The fit as JSON, for predict; many curves' as .npz or CSV [none]",
                 job.fit_path);
  arguments.text("--residuals", "FILE", "The data, the model and their difference, as CSV [none]", job.residuals_path);
  arguments.text("--plot", "FILE",
                 "Data, fit, residuals and the cost along each parameter, or an image's maps, as SVG [none]",
                 job.plot_path);
}

}  // namespace

Command fit_command() {
  return {"fit", "Fit a formula to a table, with no starting guess", [](Arguments& arguments) {
            const auto job = std::make_shared<FitJob>();
            arguments.positional("DATA", "Delimited text or .npy, perhaps gzipped; - is standard input",
                                 job->data_path);
            job->flags.add_to(arguments, "response ~ model, after any definitions; @FILE reads it",
                              "name=lo:hi[:count][:log], name=3 or name=1,2,5; once for each parameter");
            add_fitting_flags(arguments, *job);
            job->many.add_flags(arguments);
            add_table_flags(arguments, job->reading);
            add_common_flags(arguments, job->options.compute, job->console);
            arguments.example(
                "kernfit fit decay.csv --model 'y ~ a*exp(-b*x)' --param a=0:10 --param b=1e-3:10:log --plot fit.svg");
            return [job] { return job->run(); };
          }};
}

}  // namespace kernfit::cli
