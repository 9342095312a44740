// A model's whole curve, and its slopes, from the values of its parameters. The polish and the reports see no more of
// it.
#pragma once

#include <optional>

#include "fit/model/orthogonal.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {

// An evaluator whose results are each of `values` in turn, followed by its slope in each of `unknowns`. No intermediate
// value overflows where a stable form avoids that. With a program, its exports are the columns from the input
// `first_export` on.
formula::Evaluator with_slopes(formula::Graph graph, const std::vector<NodeId>& values, std::size_t parameters,
                               const std::vector<int>& unknowns, const simulation::Program* program = nullptr,
                               std::size_t first_export = 0);

// Its parameters and unknowns are the graph's slots. Each thread needs its own copy. The problem must outlive it.
class Model {
 public:
  static constexpr std::size_t most_block_rows = formula::Evaluator::chunk_rows;
  // Only the binomial loss has the second.
  enum class Count { response, failures };

  // Some neighbouring rows of the curve. It is valid during one visit. Whatever the errors, each row's residual is
  // (value - response)/sigma, and they are independent.
  class Block {
   public:
    std::size_t first = 0;
    std::size_t count = 0;
    const double* values = nullptr;
    const double* sigmas = nullptr;

    const double* slopes(std::size_t unknown) const;
    // Only if the sigmas are fitted.
    const double* sigma_slopes(std::size_t unknown) const {
      return model_->plain_.result(model_->unknowns_.size() + unknown + 2);
    }
    // The logarithm of a count's mean, which holds where the mean itself underflows or is lost in a difference.
    const double* log_means(Count which) { return logarithms(which, 0); }
    const double* log_slopes(Count which, std::size_t unknown) { return logarithms(which, unknown + 1); }

   private:
    friend class Model;
    const double* logarithms(Count which, std::size_t result);

    Model* model_ = nullptr;
    std::span<const double> parameters_;
    bool has_logarithms_ = false;
  };

  explicit Model(const Problem& problem, std::vector<int> unknowns = {});

  // Calls `visit(block)` for all of `rows`, in order.
  template <class Visit>
  void for_each_block(std::span<const double> parameters, IndexRange rows, const Visit& visit) {
    set_parameters(parameters);
    for (std::size_t first = rows.begin; first < rows.end; first += most_block_rows) {
      Block block = evaluate(first, std::min(most_block_rows, rows.end - first));
      block.parameters_ = parameters;
      visit(block);
    }
  }

  // The residual of the problem's restraint, then its slopes.
  std::vector<double> restraint(std::span<const double> parameters);

  // These take all the values, and not one block's. The curve is the formula's own, at the columns as measured.
  std::vector<double> curve(std::span<const double> values, int threads = 1) const;
  std::vector<double> sigmas(std::span<const double> values, int threads = 1) const;

 private:
  formula::Evaluator evaluator_of(const formula::Graph& graph, const std::vector<NodeId>& values) const;
  void set_plain_parameters(std::span<const double> parameters);
  void set_parameters(std::span<const double> parameters);
  void run_plain(std::size_t first, std::size_t count);
  void whiten();
  Block evaluate(std::size_t first, std::size_t count);

  const Problem& problem_;
  std::vector<int> unknowns_;
  std::optional<simulation::Simulation> simulation_;
  // With that: the problem's columns on the last rows, then its exports.
  formula::Columns chunk_;
  formula::Evaluator plain_;
  std::optional<formula::Evaluator> logarithms_;
  std::optional<formula::Evaluator> restraint_;
  std::optional<NearestPoints> nearest_;
  // With correlated errors: the values and each slope, on all the rows.
  formula::Columns whitened_;
  std::vector<double> sigmas_;
};

// The rows come in parts that threads can share: the blocks, or else runs of a fixed length.
inline std::size_t part_count(const Problem& problem) {
  return problem.blocks.empty() ? divide_up(problem.rows(), rows_per_part) : problem.blocks.size();
}

struct Part {
  std::size_t number = 0;
  IndexRange rows;
  // For each slot.
  std::span<const double> parameters;
  // Of the thread.
  int rank = 0;
};

// Calls `work(model, part)` for each part, with a model that no other thread is using.
template <class Work>
void for_each_part(Model& model, const Problem& problem, std::span<const double> values, int threads,
                   const Work& work) {
  const Blocks& blocks = problem.blocks;
  if (blocks.empty() && problem.rows() <= rows_per_part) return work(model, Part{0, {0, problem.rows()}, values});
  // A few rows are not worth waking a thread for.
  const int helpers = problem.rows() < 4000 ? 0 : threads - 1;
  std::vector<Model> copies(helpers, model);
  parallel_for(1 + helpers, part_count(problem), [&](std::size_t part, int rank) {
    const IndexRange rows = blocks.empty()
                                ? IndexRange{part * rows_per_part, std::min(problem.rows(), (part + 1) * rows_per_part)}
                                : IndexRange{blocks.starts()[part], blocks.starts()[part + 1]};
    work(rank == 0 ? model : copies[rank - 1], Part{part, rows, blocks.values_in(part, values), rank});
  });
}

}  // namespace kernfit::fitting
