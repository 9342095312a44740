// A model's whole curve, and its slopes, from the values of its parameters. The polish and the reports see no more of
// it.
#pragma once

#include <optional>

#include "fit/problem/problem.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {

// An evaluator whose results are `model`, then its slope in each of `unknowns`. No intermediate value overflows where a
// stable form avoids that.
formula::Evaluator with_slopes(formula::Graph graph, NodeId model, std::size_t parameters,
                               const std::vector<int>& unknowns);

// Each thread needs its own copy. The problem must outlive it.
class Model {
 public:
  static constexpr std::size_t most_block_rows = formula::Evaluator::chunk_rows;

  // Some neighbouring rows of the curve. It is valid during one visit.
  class Block {
   public:
    std::size_t first = 0;
    std::size_t count = 0;

    const double* values() const { return model_->plain_.result(); }
    const double* slopes(std::size_t unknown) const { return model_->plain_.result(unknown + 1); }
    // The same for the logarithm of the model, which a count needs where the model itself underflows.
    const double* log_values() { return logarithms().result(); }
    const double* log_slopes(std::size_t unknown) { return logarithms().result(unknown + 1); }

   private:
    friend class Model;
    const formula::Evaluator& logarithms();

    Model* model_ = nullptr;
    std::span<const double> parameters_;
    bool has_logarithms_ = false;
  };

  explicit Model(const Problem& problem, std::vector<int> unknowns = {});

  // Calls `visit(block)` for all of `rows`, in order.
  template <class Visit>
  void for_each_block(std::span<const double> parameters, IndexRange rows, const Visit& visit) {
    plain_.set_parameters(parameters);
    for (std::size_t first = rows.begin; first < rows.end; first += most_block_rows) {
      Block block;
      block.first = first;
      block.count = std::min(most_block_rows, rows.end - first);
      block.model_ = this;
      block.parameters_ = parameters;
      plain_.run(problem_.columns, first, block.count);
      visit(block);
    }
  }

  std::vector<double> curve(std::span<const double> parameters, int threads = 1) const;

 private:
  const Problem& problem_;
  std::vector<int> unknowns_;
  formula::Evaluator plain_;
  std::optional<formula::Evaluator> logarithms_;
};

inline std::size_t part_count(std::size_t rows) { return (rows + rows_per_part - 1) / rows_per_part; }

// Calls `work(model, part, rows)` for each part, with a model that no other thread is using.
template <class Work>
void for_each_part(Model& model, std::size_t rows, int threads, const Work& work) {
  if (rows <= rows_per_part) return work(model, std::size_t{0}, IndexRange{0, rows});
  std::vector<Model> copies(threads, model);
  parallel_for(threads, part_count(rows), [&](std::size_t part, int rank) {
    work(copies[rank], part, IndexRange{part * rows_per_part, std::min(rows, (part + 1) * rows_per_part)});
  });
}

}  // namespace kernfit::fitting
