#include "mlp/engine/lbfgs_engine.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/threads.hpp"

namespace kernfit::mlp {
namespace {

double squared_weights(const Architecture& net, const Weights& weights) {
  double sum = 0;
  for_each_parameter(net, [&](std::size_t index, int layer, int input, int) {
    if (input < net.sizes[layer]) sum += weights[index] * weights[index];
  });
  return sum;
}

double penalty_factor(const Method& method, double squares) {
  return method.relative_l2 > 0 ? std::exp(method.relative_l2 * squares / method.run.rows) : 1;
}

}  // namespace

template <class Real>
LbfgsEngine::LbfgsEngine(std::vector<Job<Real>> jobs, const Device& device) : threads_(device.threads) {
  for (std::size_t net = 0; net < jobs.size(); ++net) {
    Method& method = jobs[net].method;
    if (!method.uses_lbfgs) continue;
    searches_.emplace(net, Search{method, {jobs[net].start, method.lbfgs}});
    const RunSettings& run = method.run;
    method = {method.net, Rule::momentum, {.rows = run.rows, .batch = run.batch, .l2 = run.l2, .shuffles = false}};
    method.nets_to_plan_for = searches_.at(net).method.nets_to_plan_for;
  }
  inner_ = device.gpu ? make_gpu_engine(jobs, *device.gpu) : make_cpu_engine(jobs, device.threads, chosen_isa());
  for (std::size_t net = 0; net < jobs.size(); ++net) {
    const int count = searches_.contains(net) ? 0 : moment_count(jobs[net].method.rule);
    if (count > 0 && !jobs[net].first_moments.empty())
      inner_->write(net, Field::first_moments, jobs[net].first_moments);
    if (count > 1 && !jobs[net].second_moments.empty())
      inner_->write(net, Field::second_moments, jobs[net].second_moments);
  }
}

template LbfgsEngine::LbfgsEngine(std::vector<Job<float>>, const Device&);
template LbfgsEngine::LbfgsEngine(std::vector<Job<double>>, const Device&);

const Lbfgs* LbfgsEngine::search_of(std::size_t net) const {
  const auto found = searches_.find(net);
  return found == searches_.end() ? nullptr : &found->second.lbfgs;
}

std::vector<double> LbfgsEngine::train(std::span<const StepRequest> requests) {
  if (searches_.empty()) return inner_->train(requests);
  std::map<std::size_t, double> losses;
  std::vector<StepRequest> pending(requests.begin(), requests.end());
  std::erase_if(pending, [&](const StepRequest& request) {
    return searches_.contains(request.net) && search_of(request.net)->is_settled();
  });
  while (!pending.empty()) {
    for (auto& [net, range] : pending) {
      if (!searches_.contains(net)) continue;
      inner_->write(net, Field::weights, search_of(net)->trial());
      range = {.batches = 1, .rate = 1};
    }
    const std::vector<double> sums = inner_->train(pending);
    for (std::size_t at = 0; at < pending.size(); ++at) losses[pending[at].net] = sums[at];
    pending = take_gradients(pending, sums);
  }
  std::vector<double> results(requests.size());
  std::ranges::transform(requests, results.begin(), [&](const StepRequest& request) {
    return searches_.contains(request.net) ? reported_loss(request.net) : losses[request.net];
  });
  return results;
}

Weights LbfgsEngine::read_gradient(std::size_t net, double loss) {
  Weights gradient = inner_->read(net, Field::first_moments);
  if (!std::ranges::all_of(gradient, [](double slope) { return std::isfinite(slope); }) || !std::isfinite(loss)) {
    // Even a momentum of 0 would carry it into the next gradient.
    inner_->write(net, Field::first_moments, Weights(gradient.size()));
  }
  for (double& slope : gradient) slope = -slope;
  return gradient;
}

std::vector<StepRequest> LbfgsEngine::take_gradients(const std::vector<StepRequest>& requests,
                                                     const std::vector<double>& losses) {
  struct Evaluated {
    StepRequest request;
    double loss;
    Weights gradient;
    bool has_ended = false;
  };
  std::vector<Evaluated> evaluated;
  for (std::size_t at = 0; at < requests.size(); ++at) {
    const std::size_t net = requests[at].net;
    if (searches_.contains(net)) evaluated.push_back({requests[at], losses[at], read_gradient(net, losses[at])});
  }
  parallel_for(threads_, evaluated.size(), [&](std::size_t at, int) {
    Evaluated& own = evaluated[at];
    auto& [method, lbfgs] = searches_.at(own.request.net);
    const double squares = squared_weights(method.net, lbfgs.trial());
    const double value = (own.loss + method.run.l2 / 2 * squares) / method.run.rows;
    const double factor = penalty_factor(method, squares);
    for_each_parameter(method.net, [&](std::size_t index, int layer, int input, int) {
      const double pull = input < method.net.sizes[layer] ? 2 * method.relative_l2 / method.run.rows : 0;
      own.gradient[index] = factor * (own.gradient[index] + value * pull * lbfgs.trial()[index]);
    });
    own.has_ended = lbfgs.take(value * factor, std::move(own.gradient));
  });
  std::vector<StepRequest> unfinished;
  for (const Evaluated& own : evaluated) {
    if (own.has_ended)
      inner_->write(own.request.net, Field::weights, search_of(own.request.net)->point());
    else
      unfinished.push_back(own.request);
  }
  return unfinished;
}

double LbfgsEngine::reported_loss(std::size_t net) const {
  const auto& [method, lbfgs] = searches_.at(net);
  const RunSettings& run = method.run;
  const double left_out = run.l2 - (run.reports_objective ? run.reported_l2 : 0);
  const double squares = squared_weights(method.net, lbfgs.point());
  return lbfgs.value() / penalty_factor(method, squares) * run.rows - left_out / 2 * squares;
}

}  // namespace kernfit::mlp
