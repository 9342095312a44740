#include "fit/model/model.hpp"

#include <algorithm>

#include "formula/derivative.hpp"
#include "formula/difference.hpp"
#include "formula/stable.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {

formula::Evaluator with_slopes(formula::Graph graph, const std::vector<NodeId>& values, std::size_t parameters,
                               const std::vector<int>& unknowns, const simulation::Program* program,
                               std::size_t first_export) {
  std::vector<NodeId> roots;
  for (const NodeId value : values) {
    const NodeId stable = formula::stabilise(graph, value);
    if (program == nullptr) roots.push_back(stable);
    std::ranges::copy(program == nullptr
                          ? differentiate(graph, stable, unknowns)
                          : program->with_slopes(graph, stable, unknowns, unknowns, static_cast<int>(first_export)),
                      std::back_inserter(roots));
  }
  return {graph, roots, parameters};
}

Model::Model(const Problem& problem, std::vector<int> unknowns)
    : problem_(problem),
      unknowns_(std::move(unknowns)),
      simulation_(problem.dynamics ? std::make_optional<simulation::Simulation>(*problem.dynamics, unknowns_)
                                   : std::nullopt),
      chunk_(simulation_ ? problem.columns.size() + simulation_->program().layout.exports.count : 0),
      plain_(evaluator_of(problem.graph, problem.fits_sigmas() ? std::vector{problem.model, problem.spread}
                                                               : std::vector{problem.model})) {
  if (!problem.uncertain.empty()) nearest_.emplace(problem);
}

formula::Evaluator Model::evaluator_of(const formula::Graph& graph, const std::vector<NodeId>& values) const {
  return with_slopes(graph, values, problem_.parameters, unknowns_, simulation_ ? &simulation_->program() : nullptr,
                     problem_.parameters + problem_.columns.size());
}

void Model::set_plain_parameters(std::span<const double> parameters) {
  plain_.set_parameters(parameters);
  if (simulation_)
    simulation_->start(parameters, problem_.tolerance, problem_.step_share * simulation::steps_at(problem_.tolerance));
}

void Model::run_plain(std::size_t first, std::size_t count) {
  if (!simulation_) return plain_.run(problem_.columns, first, count);
  const std::size_t own = problem_.columns.size();
  for (std::size_t at = 0; at < own; ++at)
    chunk_[at].assign(&problem_.columns[at][first], &problem_.columns[at][first] + count);
  simulation_->fill(chunk_[own - 1], std::span(chunk_).subspan(own));
  plain_.run(chunk_, 0, count);
}

const double* Model::Block::slopes(std::size_t unknown) const {
  return model_->whitened_.empty() ? model_->plain_.result(unknown + 1) : &model_->whitened_[unknown + 1][first];
}

const double* Model::Block::logarithms(Count which, std::size_t result) {
  const Problem& problem = model_->problem_;
  std::optional<formula::Evaluator>& evaluator = model_->logarithms_;
  if (!evaluator) {
    formula::Graph graph = problem.graph;
    std::vector roots{formula::precise_log(graph, problem.model)};
    if (problem.loss == FitLoss::binomial) roots.push_back(formula::precise_log(graph, problem.failures));
    evaluator = model_->evaluator_of(graph, roots);
  }
  if (!std::exchange(has_logarithms_, true)) {
    evaluator->set_parameters(parameters_);
    problem.dynamics ? evaluator->run(model_->chunk_, 0, count) : evaluator->run(problem.columns, first, count);
  }
  return evaluator->result(result + (which == Count::failures ? model_->unknowns_.size() + 1 : 0));
}

void Model::set_parameters(std::span<const double> parameters) {
  set_plain_parameters(parameters);
  if (nearest_) nearest_->set_parameters(parameters);
  if (problem_.whitening) whiten();
}

void Model::whiten() {
  const std::size_t rows = problem_.rows();
  whitened_.assign(unknowns_.size() + 1, std::vector<double>(rows));
  const auto origin = [&](std::size_t result, std::size_t row) { return result == 0 ? problem_.response()[row] : 0; };
  for (std::size_t first = 0; first < rows; first += most_block_rows) {
    const std::size_t count = std::min(most_block_rows, rows - first);
    run_plain(first, count);
    for (std::size_t result = 0; result < whitened_.size(); ++result) {
      for (std::size_t row = first; row < first + count; ++row)
        whitened_[result][row] = (plain_.result(result)[row - first] - origin(result, row)) / problem_.sigma()[row];
    }
  }
  for (std::size_t result = 0; result < whitened_.size(); ++result) {
    problem_.whitening->apply(whitened_[result]);
    for (std::size_t row = 0; row < rows; ++row)
      whitened_[result][row] = origin(result, row) + whitened_[result][row] * problem_.sigma()[row];
  }
}

Model::Block Model::evaluate(std::size_t first, std::size_t count) {
  Block block;
  block.first = first;
  block.count = count;
  block.model_ = this;
  block.sigmas = &problem_.sigma()[first];
  if (problem_.whitening) {
    block.values = &whitened_[0][first];
  } else if (nearest_) {
    NearestPoints& nearest = *nearest_;
    nearest.find(first, count);
    plain_.run(nearest.columns(), 0, count);
    block.values = nearest.values();
    block.sigmas = nearest.sigmas();
  } else {
    run_plain(first, count);
    block.values = plain_.result();
  }
  if (!problem_.fits_sigmas()) return block;
  sigmas_.resize(count);
  for (std::size_t row = 0; row < count; ++row) {
    const double spread = plain_.result(unknowns_.size() + 1)[row];
    sigmas_[row] = spread < 0 ? block.sigmas[row] : std::max(spread, problem_.least_sigma);
  }
  block.sigmas = sigmas_.data();
  return block;
}

std::vector<double> Model::restraint(std::span<const double> parameters) {
  const Problem::Restraint& restraint = problem_.restraint;
  if (!restraint_) restraint_ = with_slopes(problem_.graph, {restraint.value}, problem_.parameters, unknowns_);
  formula::Evaluator& evaluator = *restraint_;
  evaluator.set_parameters(parameters);
  evaluator.run(problem_.columns, 0, 1);
  std::vector<double> row(unknowns_.size() + 1);
  for (std::size_t at = 0; at < row.size(); ++at)
    row[at] = (*evaluator.result(at) - (at == 0 ? restraint.target : 0)) * restraint.weight;
  return row;
}

std::vector<double> Model::curve(std::span<const double> values, int threads) const {
  std::vector<double> curve = long_vector(problem_.rows(), threads);
  Model own = *this;
  for_each_part(own, problem_, values, threads, [&](Model& model, const Part& part) {
    model.set_plain_parameters(part.parameters);
    for (std::size_t first = part.rows.begin; first < part.rows.end; first += most_block_rows) {
      const std::size_t count = std::min(most_block_rows, part.rows.end - first);
      model.run_plain(first, count);
      std::copy_n(model.plain_.result(), count, &curve[first]);
    }
  });
  return curve;
}

std::vector<double> Model::sigmas(std::span<const double> values, int threads) const {
  std::vector<double> sigmas(problem_.rows());
  Model own = *this;
  for_each_part(own, problem_, values, threads, [&](Model& model, const Part& part) {
    model.for_each_block(part.parameters, part.rows,
                         [&](const Block& block) { std::copy_n(block.sigmas, block.count, &sigmas[block.first]); });
  });
  return sigmas;
}

}  // namespace kernfit::fitting
