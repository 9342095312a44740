#include "fit/report/saved.hpp"

#include <bit>

#include "core/format.hpp"
#include "core/random.hpp"
#include "fit/infer/scatter.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/report/curve_data.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {
namespace {

// A sum of hashes, so the order of the rows plays no part.
std::string checksum_of(const Dataset& data, const std::vector<double>& values, int threads) {
  std::vector<u64> sums(values.size() / rows_per_part + 1);
  in_parts(threads, values.size(), rows_per_part, [&](IndexRange own) {
    u64 sum = 0;
    for (std::size_t row = own.begin; row < own.end; ++row)
      sum += random_bits(0, std::bit_cast<u64>(values[row] * data.responses[data.response_of(row)].unit + 0.0));
    sums[own.begin / rows_per_part] = sum;
  });
  return formatted("{:016x}", std::accumulate(sums.begin(), sums.end(), u64{0}));
}

// The errors in x count too.
std::string sigma_checksum_of(const Dataset& data, const Problem& problem, int threads) {
  std::string checksum = checksum_of(data, data.sigma, threads);
  for (const Problem::Uncertain& input : problem.uncertain)
    checksum += checksum_of(data, problem.columns[input.sigma_column], threads);
  return checksum;
}

CurveData::Noise noise_of(const Dataset& data, const Problem& problem, const std::vector<double>& model,
                          const FitResult& result, double scatter, const FitOptions& options) {
  CurveData::Noise noise{sigma_texts(options)};
  if (problem.whitening || !std::isfinite(scatter)) return noise;
  const bool is_robust_fit = is_robust(problem.loss);
  for (std::size_t at = 0; at < data.responses.size(); ++at) {
    const Dataset::Response& response = data.responses[at];
    const bool is_exact = is_robust_fit || (result.sigma == SigmaUse::likelihood && !response.has_fitted_sigma);
    noise.scatters.push_back(response.estimates_sigma ? result.sigmas[at].second / (is_robust_fit ? scatter : 1)
                             : is_exact               ? 1
                                                      : scatter);
  }
  if (!is_robust_fit) return noise;
  std::vector<double> sizes =
      tabulate(problem.rows(), 1, [&](std::size_t row) { return std::abs(standard_residual(problem, model, row)); });
  std::ranges::sort(sizes);
  // A new residual is as likely to fall in any gap between these as in another.
  for (int percent = 0; percent <= 100; ++percent) {
    const double place = std::clamp(percent / 100.0 * static_cast<double>(sizes.size() + 1) - 1, 0.0,
                                    static_cast<double>(sizes.size() - 1));
    noise.percentiles.push_back(std::lerp(sizes[static_cast<std::size_t>(place)],
                                          sizes[static_cast<std::size_t>(std::ceil(place))],
                                          place - std::floor(place)));
  }
  return noise;
}

void add_columns(const Dataset& data, CurveData& curve) {
  const formula::Binding& binding = data.binding;
  std::vector<NodeId> sigmas;
  for (const formula::Response& response : binding.responses) {
    if (response.sigma != formula::no_node) sigmas.push_back(response.sigma);
  }
  for (const formula::UncertainInput& input : binding.uncertain) sigmas.push_back(input.sigma);
  const std::vector<int> in_sigmas = binding.graph.inputs_under(sigmas);
  for (std::size_t at = 0; at < binding.columns.size(); ++at) {
    if (at >= binding.model_columns && std::ranges::count(in_sigmas, static_cast<int>(data.parameters + at)) == 0)
      continue;
    const std::string& name = binding.column_names[at];
    (at < binding.model_columns ? curve.columns : curve.noise.columns).push_back(name);
    if (binding.columns[at]->is_date) curve.date_columns.push_back(name);
    if (binding.holds_text(at)) curve.text_columns.push_back(name);
  }
  for (const Index& index : data.indices) curve.labels[index.column] = index.labels;
  if (data.series) curve.series = data.series->name;
}

void add_histories(const Dataset& data, const simulation::Timeline& timeline, CurveData& curve) {
  for (std::size_t series = 0; series < std::min(timeline.series_count(), most_drawn_series); ++series) {
    const auto rows = std::span(timeline.rows).subspan(timeline.starts[series], timeline.of(0, series).size());
    Table& history = curve.histories[data.series ? data.series->labels[data.series->codes[rows[0]]] : ""];
    for (std::size_t at = 0; at < curve.columns.size(); ++at) {
      const Column& whole = *data.binding.columns[at];
      Column& own = history.columns.emplace_back(Column{
          .name = curve.columns[at], .is_text = data.binding.holds_text(at) && whole.is_text, .labels = whole.labels});
      for (const std::size_t row : rows)
        own.is_text ? own.codes.push_back(whole.codes[row]) : own.numbers.push_back(whole.numbers[row]);
    }
  }
}

}  // namespace

Curve make_curve(const Dataset& data, const Problem& problem, const std::vector<double>& model, const FitResult& result,
                 Uncertainty uncertainty, const FitOptions& options, const Conventions& conventions) {
  const int threads = thread_count(options.compute.threads);
  const bool is_scaled = result.sigma == SigmaUse::residuals || result.sigma == SigmaUse::relative;
  const std::size_t estimated = std::ranges::count(data.responses, true, &Dataset::Response::estimates_sigma);
  CurveData curve{.formula = result.curve.formula(),
                  .covariance = std::move(uncertainty.covariance),
                  .degrees_of_freedom = uncertainty.degrees_of_freedom,
                  .derived = result.derived,
                  .conventions = conventions,
                  .noise = noise_of(data, problem, model, result, uncertainty.scatter, options),
                  .measures = {.data_checksum = checksum_of(data, problem.response(), threads),
                               .sigma_checksum = sigma_checksum_of(data, problem, threads),
                               .loss = problem.loss,
                               .delta = has_delta(problem.loss) ? problem.huber_delta : 1,
                               .sigma = result.sigma,
                               .parameters = uncertainty.fitted,
                               .estimated_sigmas = std::max<std::size_t>(estimated, is_scaled ? 1 : 0),
                               .nll = result.nll,
                               .aicc = result.aicc,
                               .bic = result.bic},
                  .status = status_name(result.status),
                  .cost = result.cost,
                  .rows = result.rows};
  for (const FittedParameter& parameter : result.parameters) {
    curve.names.push_back(parameter.name);
    curve.values.push_back(parameter.value);
    curve.standard_errors.push_back(parameter.standard_error.value_or(NAN));
  }
  add_columns(data, curve);
  if (data.timeline && problem.is_integrated()) add_histories(data, *data.timeline, curve);
  return std::move(curve).into_curve();
}

}  // namespace kernfit::fitting
