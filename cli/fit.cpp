// kernfit fit

#include <climits>
#include <memory>

#include "commands.hpp"
#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit_many.hpp"
#include "fit_outputs.hpp"
#include "fit_report.hpp"
#include "formula_flags.hpp"
#include "interrupt.hpp"
#include "posterior_flags.hpp"
#include "progress_bar.hpp"
#include "ranks.hpp"

namespace kernfit::cli {
namespace {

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

Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  if (parts.size() != 2)
    throw OptionError("--shard takes a part and the number of parts, as in 3/8, not " + in_quotes(text) + ".");
  return {static_cast<int>(parse_count("--shard", parts[0], INT_MAX)),
          static_cast<int>(parse_count("--shard", parts[1], INT_MAX))};
}

struct FitJob {
  std::string data_path;
  FormulaFlags flags;
  FitOutputs outputs;
  std::string checkpoint_path;
  std::optional<Shard> shard;
  bool no_prune = false;
  SigmaFlags sigmas;
  std::vector<std::string> shared;
  std::optional<double> huber_delta;
  ManyCurves many;
  PosteriorFlags posterior;
  FitOptions options;
  ReadOptions reading;
  Console console;

  // `work` is `fit` or a call like it.
  template <class Work>
  auto read_and(const Work& work) {
    if (reports(options.cluster)) outputs.check_files({data_path, flags.model_path()}, checkpoint_path, console);
    const Formula formula = flags.formula();
    check_options(formula, flags.axes, options);
    reading.verbatim_columns = formula.index_columns();
    if (!options.series.empty()) reading.verbatim_columns.push_back(options.series);
    const Table table = read_noisily(data_path, reading, console);
    sigmas.apply_to(options, table);
    ProgressBar bar(!console.quiet);
    FitOptions watched = options;
    watched.on_progress = [&](const FitProgress& progress) {
      defer_interrupts();  // There is now a best point to show.
      if (progress.fraction == 1) bar.wipe();
      if (progress.is_sampling) {
        if (bar.is_due(progress.seconds))
          bar.draw(progress.fraction, progress.seconds, "sampling, in rounds until the chains agree");
      } else if (progress.fraction > 0 && progress.fraction < 1 && bar.is_due(progress.seconds)) {
        bar.draw(progress.fraction, progress.seconds,
                 formatted("{:.1f}% swept  best cost {:.6g}", 100 * progress.fraction, progress.cost.value_or(NAN)));
      }
      return !was_interrupted();
    };
    return work(table, formula, flags.axes, watched);
  }

  int run_shard(Shard part) {
    if (!outputs.residuals_path.empty() || !outputs.plot_path.empty()) {
      throw OptionError("a shard has no fit to show yet. Give --residuals and --plot to kernfit merge.");
    }
    std::string& path = outputs.fit_path;
    if (path.empty()) path = formatted("shard-{}-of-{}.json", part.number, part.count);
    ShardResult result =
        read_and([&](const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                     const FitOptions& watched) { return fit_shard(table, formula, axes, part, path, watched); });
    if (!reports(options.cluster)) return 0;
    console.notes(result.notes);
    result.notes = console.all_notes;
    if (console.json) print_json(shard_json(result, part, path));
    if (!console.json && path != "-") print(shard_summary(result, part, path));
    return result.was_interrupted ? interrupted_status : 0;
  }

  int run_whole() {
    const Stopwatch clock;
    FitResult result = read_and(fit);
    result.seconds.total = clock.seconds();
    return reports(options.cluster) ? outputs.deliver(std::move(result), options, console) : 0;
  }

  int run(Cluster* cluster) {
    if (flags.model.empty()) throw OptionError("fit needs a formula, as in --model 'y ~ a*exp(-b*x)'.");
    if (huber_delta && !fitting::has_delta(options.loss))
      throw OptionError("--huber-delta needs --loss huber or cauchy.");
    // Until there is a table, this only says whether there is a sigma.
    options.sigma = sigmas.texts.empty() ? "" : sigmas.texts.back();
    for (const std::string& list : shared) {
      for (const std::string& name : split(list, ',')) options.share.emplace_back(trim(name));
    }
    outputs.apply_to(options);
    posterior.apply_to(options);
    if (shard && options.posterior) throw OptionError("--posterior needs the whole fit. Drop --shard.");
    options.huber_delta = huber_delta.value_or(options.huber_delta);
    options.prune = !no_prune;
    options.checkpoint = checkpoint_path;
    options.cluster = cluster;
    if (many.is_wanted()) {
      if (!outputs.residuals_path.empty()) throw OptionError("--residuals is for a single curve.");
      if (!outputs.draws_path.empty())
        throw OptionError("--draws is for a single fit. Many curves keep only their summaries.");
      if (shard) throw OptionError("--shard is for a single curve.");
      return many.run({data_path, flags, outputs.fit_path, outputs.plot_path, outputs.plot, options, reading, sigmas},
                      console);
    }
    options.cost_curves = !outputs.plot_path.empty() && reports(cluster);
    const int status = shard ? run_shard(*shard) : run_whole();
    if (status == interrupted_status && !checkpoint_path.empty()) console.note("the same command goes on from here.");
    return status;
  }
};

void add_fitting_flags(Arguments& arguments, FitJob& job) {
  FitOptions& options = job.options;
  arguments.group("Rows and cost");
  arguments.text("--where", "TEST", "Fit only the rows that pass, as in 'x > 2' [all]", options.where);
  arguments.text("--series", "COL", "Each label has its own time course, with the same parameters [one for all rows]",
                 options.series);
  arguments.option(
      "--sigma", "[NAME=]X",
      "A column, number or expression: the standard deviation of each response, or of the response or column NAME. "
      "With --curves, also a stack [from the residuals]",
      [&](const std::string& text) { job.sigmas.texts.push_back(text); });
  arguments.flag("--relative-sigma", "Take only the ratios of the sigmas as known", options.relative_sigma);
  arguments.choice("--loss", "What a residual costs [squares]", options.loss,
                   {{"squares", FitLoss::squares},
                    {"absolute", FitLoss::absolute},
                    {"huber", FitLoss::huber},
                    {"poisson", FitLoss::poisson},
                    {"binomial", FitLoss::binomial},
                    {"cauchy", FitLoss::cauchy}});
  arguments.text("--trials", "COL", "Under binomial, what the successes are out of; or a number [1]", options.trials);
  arguments.number("--huber-delta",
                   "The residual, in sigmas if there are any, past which huber or cauchy gives way [1]",
                   job.huber_delta);
  arguments.group("Search");
  arguments.integer("--top", "How many of the best grid points to report [10]", options.top);
  arguments.flag("--no-prune", "Work out every point on every row, with no bounds; the result is the same",
                 job.no_prune);
  arguments.option("--start", "a=1,b=2", "Polish from here, with no search",
                   [&](const std::string& text) { add_starts(text, options.start); });
  arguments.choice("--precision", "Of one curve's screen, or all the work for many [auto: f32 where it is safe]",
                   options.precision, {{"auto", Precision::mixed}, {"f32", Precision::f32}, {"f64", Precision::f64}});
  arguments.text("--checkpoint", "FILE", "Save the sweep here every few seconds, and resume from it [none]",
                 job.checkpoint_path);
  arguments.option("--shard", "I/N", "Sweep only part I of N, for kernfit merge [-o, or shard-I-of-N.json]",
                   [&](const std::string& text) { job.shard = parse_shard(text); });
  job.outputs.add_flags(
      arguments,
      "The fit as JSON, for predict; many curves' as .npz, CSV, or a .nii, .nii.gz or .tif for each map [none]",
      "The data, fit and residuals of a curve or of groups, or a stack's maps, as SVG [none]");
}

}  // namespace

Command fit_command() {
  return {"fit", "Fit a formula to a table, with no starting guess and no ranges", [](Arguments& arguments) {
            const auto job = std::make_shared<FitJob>();
            arguments.positional("DATA", "Delimited text, .xlsx or .npy, perhaps gzipped; - is standard input",
                                 job->data_path);
            job->flags.add_to(arguments, "response ~ model, after any definitions; @FILE reads it",
                              "A bound: name=lo:hi[:count][:log], name=0:inf, name=3, name=1,2,5, or just name [none]");
            add_fitting_flags(arguments, *job);
            job->posterior.add_to(arguments, job->outputs.draws_path);
            job->many.add_flags(arguments);
            arguments.option("--share", "a,b", "These parameters have one value for all the curves [none]",
                             [job](const std::string& text) { job->shared.push_back(text); });
            add_data_flags(arguments, job->reading, job->options.compute, job->console);
            arguments.example("kernfit fit decay.csv --model 'y ~ a*exp(-b*x)' --plot fit.svg");
            return [job] {
              return run_on_ranks(job->data_path, job->console, [&](Cluster* cluster) { return job->run(cluster); });
            };
          }};
}

}  // namespace kernfit::cli
