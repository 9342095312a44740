#include "formula/run/evaluator.hpp"

#include <algorithm>

#include "formula/run/interpreter.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::formula {
namespace {

struct Numbers {
  using Value = double;
  static constexpr std::size_t tile_rows = Evaluator::chunk_rows;

  static double of(double number) { return number; }

  template <Op Operation>
  static void apply(Tile<double> a, Tile<double> b, Tile<double> c, double* __restrict results, std::size_t count) {
    const auto loop = [&](Tile<double> x, Tile<double> y) {
      for (std::size_t at = 0; at < count; ++at) results[at] = scalar_value<Operation>(x[at], y[at], c[at]);
    };
    // With steps that it can see, the compiler vectorises.
    if constexpr (!is_transcendental(Operation)) {
      if (a.step == 1 && b.step == 1) return loop({a.first, 1}, {b.first, 1});
      if (a.step == 1) return loop({a.first, 1}, {b.first, 0});
      if (b.step == 1) return loop({a.first, 0}, {b.first, 1});
    }
    loop(a, b);
  }
};

}  // namespace

void apply_to_all(Op op, const std::array<const double*, 3>& operands, double* results, std::size_t count) {
  static constexpr auto loops = for_each_op([]<Op Operation> { return &Numbers::apply<Operation>; });
  const auto tile = [&](int slot) { return Tile<double>{operands[slot < arity(op) ? slot : 0], 1}; };
  loops[static_cast<int>(op)](tile(0), tile(1), tile(2), results, count);
}

Evaluator::Evaluator(const Graph& graph, std::span<const NodeId> roots, std::size_t parameter_count)
    : tape_(graph, roots, parameter_count),
      memory_(Interpreter<Numbers>::memory_for(tape_.view())),
      spread_(roots.size() * chunk_rows),
      results_(roots.size()) {
  set_parameters(std::vector<double>(parameter_count));
}

void Evaluator::set_parameters(std::span<const double> values) {
  Interpreter<Numbers>(tape_.view(), memory_.data()).set_parameters(values.data());
}

void Evaluator::run(const Columns& columns, std::size_t first_row, std::size_t count) {
  const auto column = [&](int number) { return columns[number].data() + first_row; };
  Interpreter<Numbers> interpreter(tape_.view(), memory_.data());
  interpreter.run(column, count);
  for (std::size_t root = 0; root < results_.size(); ++root) {
    const Tile<double> tile = interpreter.result(static_cast<int>(root), column);
    results_[root] = tile.step == 1 ? tile.first : &spread_[root * chunk_rows];
    if (tile.step == 0) std::fill_n(&spread_[root * chunk_rows], count, tile[0]);
  }
}

std::vector<double> Evaluator::on_all_rows(const Columns& columns, std::size_t rows, int threads) const {
  std::vector<double> results = long_vector(rows, threads);
  in_parts(threads, rows, rows_per_part, [&](IndexRange part) {
    Evaluator own = *this;
    for (std::size_t first = part.begin; first < part.end; first += chunk_rows) {
      const std::size_t count = std::min(chunk_rows, part.end - first);
      own.run(columns, first, count);
      std::copy_n(own.result(), count, &results[first]);
    }
  });
  return results;
}

}  // namespace kernfit::formula
