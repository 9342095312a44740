// Fitting a formula with no starting guess. docs/fitting.md gives the method and the statistics.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernfit/cluster.hpp"
#include "kernfit/curve.hpp"
#include "kernfit/device.hpp"
#include "kernfit/grid.hpp"
#include "kernfit/posterior.hpp"

namespace kernfit {

/// What a row adds to the cost, for a residual r in units of its sigma and δ = `huber_delta`: r², |r|, r² up to δ and
/// linear beyond, the Poisson deviance, the binomial deviance, or δ² log(1 + r²/δ²).
enum class FitLoss { squares, absolute, huber, poisson, binomial, cauchy };

struct FitProgress {
  /// The part of the grid that is evaluated or ruled out, from 0 to 1. It stays at 1 during the polish.
  double fraction = 0;
  /// Since the sweep began.
  double seconds = 0;
  /// The lowest seen in the sweep, to the screen's precision.
  std::optional<double> cost;
  /// Then the fit is done, and the other members are of the posterior's present round, or of its curves.
  bool is_sampling = false;
};

struct FitOptions {
  /// The response's standard deviation: a column, a number, or an expression, which may hold parameters and `model`.
  std::string sigma;
  /// Takes only the ratios of the sigmas as known, and their scale from the residuals.
  bool relative_sigma = false;
  /// A condition that picks rows, such as "x > 2".
  std::string where;
  FitLoss loss = FitLoss::squares;
  double huber_delta = 1;

  /// How many of the best grid points to return.
  int top = 10;
  /// Lets the sweep pass over boxes, and leave a point, once they cannot be among them. The result is the same.
  bool prune = true;
  bool polish = true;
  /// If it is not empty there is no search, and a parameter named here needs no axis.
  std::map<std::string, double> start;

  /// Asks for profile-likelihood intervals, at the level `confidence`.
  bool profile = false;
  double confidence = 0.95;
  /// Asks for `FittedParameter::cost_curve`, which `write_fit_plot` draws.
  bool cost_curves = false;

  /// Of the sweep's screen. `mixed` takes f32 only where it is safe. Costs and the polish are always in f64.
  Precision precision = Precision::mixed;
  Compute compute;
  /// The sweep is saved in this file every few seconds, and goes on from what it holds.
  std::filesystem::path checkpoint;
  /// The ranks that share the sweep. Only rank 0 reads and writes files.
  Cluster* cluster = nullptr;
  /// Called on the calling thread, a few times a second. Return false to stop with the best so far.
  std::function<bool(const FitProgress&)> on_progress;

  /// As `sigma`, but each for one response, or for a column that the model reads, which is then fitted orthogonally.
  std::map<std::string, std::string> sigmas;
  /// In place of sigmas: the responses' covariance matrix, by rows, with a row for each of the table's.
  std::vector<double> covariance;
  /// Under `binomial`, what the successes are out of: a column, a number or an expression. The default is 1.
  std::string trials;
  /// For many curves: the parameters that have one value for them all.
  std::vector<std::string> share;
  /// The column whose labels separate time courses. Each has its own states, convolutions and lookups.
  std::string series;
  /// Asks for the posterior too.
  std::optional<PosteriorOptions> posterior;
};

enum class FitStatus {
  /// The slope of the cost is zero, to rounding, in every direction that the bounds leave open.
  converged,
  /// No step lowered the cost, yet its slope is not zero: a kink, or the edge of the model's domain.
  stalled,
  iteration_limit,
  /// The best grid point, or the start, as it is.
  not_polished,
  /// The best so far.
  interrupted,
};

/// Where the scale of the errors comes from. With `likelihood`, sigmas were fitted with the model.
enum class SigmaUse { residuals, absolute, relative, poisson, binomial, likelihood };

struct FittedParameter {
  std::string name;
  double value = 0;
  /// Unset if the parameter was not polished, or the data cannot determine it.
  std::optional<double> standard_error;
  bool at_bound = false;
  /// True if its axis is a list or one value, so that the polish did not move it.
  bool held = false;
  /// An end of the profile-likelihood interval is unset if it was not asked for, or lies beyond the axis.
  std::optional<double> lower;
  std::optional<double> upper;
  /// Values along the axis, each with the least cost found there when the other parameters may move.
  std::vector<std::pair<double, double>> cost_curve;
};

/// `values` is in the order of `FitResult::parameters`.
struct Minimum {
  double cost = 0;
  std::vector<double> values;
};

struct GridPoint {
  std::uint64_t index = 0;
  double cost = 0;
  std::vector<double> values;
};

struct GridSearch {
  /// As searched, with their counts. There are none if no grid was swept.
  std::vector<Axis> axes;
  std::uint64_t points = 0;
  /// The points that were visited, and those that bounds proved too costly without a visit. They add up to `points`
  /// unless the sweep was interrupted. The split depends on timing.
  std::uint64_t evaluated = 0;
  std::uint64_t ruled_out = 0;
  /// By cost, then by index. A point whose cost is not finite is never among them.
  std::vector<GridPoint> best;
  /// f32, f64, or `mixed` if the screen used both.
  Precision precision = Precision::f64;
};

struct FitResult {
  Curve curve;
  FitStatus status = FitStatus::converged;
  double cost = 0;
  /// In the order of the axes, then those named only in `FitOptions::start`, then the rest as the formula has them.
  /// An a[run] is a[A], a[B] and so on, as the labels first appear.
  std::vector<FittedParameter> parameters;
  /// NaN where either parameter has no standard error. Empty with over 300 parameters.
  std::vector<std::vector<double>> correlations;

  /// The rows fitted, once for each response that they have, and those left out for a missing value.
  std::size_t rows = 0;
  std::size_t dropped_rows = 0;
  std::size_t degrees_of_freedom = 0;
  /// Each of these is NaN where it is not defined.
  double reduced_chi_square = 0;
  double r2 = 0;
  double aic = 0;
  SigmaUse sigma = SigmaUse::residuals;

  /// Distinct minima that fit about as well, the best first.
  std::vector<Minimum> rivals;
  GridSearch grid;
  /// For each row fitted: the model's columns, the response, `model`, `residual` (response minus model), and any sigma.
  /// With several responses, `response` names each row's, and `measured` is its value.
  Table residuals;

  /// Reasons to doubt the values or their errors.
  std::vector<std::string> warnings;
  /// What was left out or assumed.
  std::vector<std::string> notes;
  /// Where the sweep or the search ran: "cpu" or "cuda:N".
  std::string device;
  struct Seconds {
    double total = 0;
    /// Starting the GPU, and compiling and loading its kernels.
    double compile = 0;
    double sweep = 0;
    /// The search and the polish.
    double polish = 0;
    double posterior = 0;
  } seconds;
  /// The search's independent starts, and how many of them ended at the best minimum. 0 if there was no search.
  int starts = 0;
  int starts_at_best = 0;

  /// The definitions that hold only parameters.
  std::vector<FittedParameter> derived;
  /// The negative log-likelihood, with its constants. Like `aic`, these are NaN where they are not defined.
  double nll = 0;
  double aicc = 0;
  double bic = 0;
  /// By response, the root mean square of the sigmas that the errors rest on. Empty for counts.
  std::vector<std::pair<std::string, double>> sigmas;
  /// If it was asked for, and the fit was not interrupted.
  std::optional<Posterior> posterior;
};

/// Throws OptionError or DeviceError for what no table could make right. `fit` makes the same check.
void check_options(const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options);

/// A name of the model that is no column and has no axis is a parameter without bounds. The result does not depend on
/// the threads, the ranks or `prune`, and on the device only by rounding. Throws InputError if a name looks mistyped,
/// or the model has no finite cost anywhere.
FitResult fit(const Table& table, const Formula& formula, const std::vector<Axis>& axes = {},
              const FitOptions& options = {});

/// The data, the fit, the residuals, and any cost curves and corner plot, as an SVG figure.
void write_fit_plot(const FitResult& result, const std::filesystem::path& path);

}  // namespace kernfit
