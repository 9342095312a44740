// The sums over a curve's samples, for a vector of curves at a time.
#pragma once

#include "fit/solve/cpu/signals.hpp"
#include "fit/solve/maths/normal.hpp"
#include "fit/solve/maths/scatter.hpp"

namespace kernfit::fitting::batch::cpu::KERNFIT_ISA {

// A curve in each lane. Its samples are laid out as the task's columns are, but with weights in place of sigmas, and a
// weight of 0 for a sample that it lacks.
template <class Real>
class Pack {
  using Interpreter = formula::Interpreter<Vectors<Real>>;

 public:
  using Value = simd::Vector<Real>;
  using L = Lanes<Value>;
  static constexpr int capacity = most_parameters;
  static constexpr int derived_capacity = most_derived;
  using Equations = Normal<Value, capacity>;
  using Drawers = OneThread;

  static std::size_t scratch_size(const Program& program) {
    std::size_t simulated = 0;
    for (int tape = 0; program.codes != nullptr && tape < Program::tape_count - 1; ++tape)
      simulated = greater(simulated, Signals<Real>::memory_for(program.codes[tape]));
    return simd::lanes<Real> *
           (program.columns * program.longest_curve + vectors_before(program, Program::tape_count) + simulated);
  }

  Pack(const Program& program, const Task<Real>& task, Real* scratch)
      : program_(program),
        task_(task),
        pitch_(program.longest_curve),
        columns_(reinterpret_cast<Value*>(scratch)),
        tiles_(columns_ + program.columns * pitch_),
        exports_(tiles_ + vectors_before(program, Program::tape_count)),
        shapes_(interpreter(0)),
        slopes_(interpreter(1)),
        all_slopes_(interpreter(2)),
        derived_(interpreter(3)) {
    if (task.starts != nullptr) return;
    for (std::size_t at = 0; at < program.columns * pitch_; ++at) columns_[at] = Value(task.columns[at]);
  }

  // `curves` has one of the chunk's for each lane.
  void load(const Chunk<Real>& chunk, const u32* curves) {
    samples_ = task_.starts == nullptr ? task_.rows : 0;
    for (int lane = 0; task_.starts != nullptr && lane < simd::lanes<Real>; ++lane) {
      const u64* const ends = task_.starts + chunk.first + curves[lane];
      samples_ = greater<std::size_t>(samples_, ends[1] - ends[0]);
    }
    for (int lane = 0; lane < simd::lanes<Real>; ++lane)
      task_.starts == nullptr ? load_curve(chunk, curves[lane], lane) : load_group(chunk.first + curves[lane], lane);
    for (std::size_t sample = 0; sample < samples_; ++sample) {
      const Value sigma = chunk.sigmas != nullptr || task_.starts != nullptr
                              ? weights()[sample]
                              : Value(task_.columns[sigma_column * task_.rows + sample]);
      weights()[sample] =
          L::select(xsimd::isnan(sigma) || xsimd::isnan(responses()[sample]), L::of(0), L::of(1) / sigma);
    }
  }

  Form form() const { return program_.form; }

  Census<Value> census() const {
    Census<Value> census{L::of(0), L::of(0), L::of(0), L::of(0), L::of(0)};
    for (std::size_t sample = 0; sample < samples_; ++sample)
      census.add(program_.form.loss, responses()[sample], weights()[sample]);
    return census;
  }

  void sum_shapes(const Value* values, Equations& normal) {
    sum(shapes_, values, program_.form.solved(), program_.form.solved() > 0, normal);
  }
  void sum_slopes(const Value* values, Equations& normal) { sum(slopes_, values, program_.form.free, false, normal); }
  void sum_all_slopes(const Value* values, bool as_squares, Equations& normal) {
    sum(all_slopes_, values, program_.form.free + program_.form.shared, as_squares, normal);
  }

  template <class Visit>
  KERNFIT_INLINE void for_each_derived(const Value* values, const Visit& visit) {
    const int width = 1 + program_.form.free + program_.form.shared;
    derived_.set_parameters(values);
    for (int number = 0; number < program_.form.derived; ++number) {
      Value results[capacity + 1];
      for (int at = 0; at < width; ++at)
        results[at] = derived_.result(number * width + at, [](int) -> const Value* { return nullptr; })[0];
      visit(number, results[0], results + 1);
    }
  }

  [[gnu::noinline]] Value sum_of(Statistic which, const Value* values, Value level) {
    start(slopes_, values);
    Value sum = L::of(0);
    for (std::size_t first = 0; first < samples_; first += tile_samples) {
      const auto count = static_cast<int>(lesser<std::size_t>(tile_samples, samples_ - first));
      const auto column = columns_at(first, count);
      slopes_.run(column, count);
      const formula::Tile<Value> model = slopes_.result(0, column);
      for (int i = 0; i < count; ++i) {
        const Value weight = weights()[first + i];
        const Value term = statistic_term(which, program_.form.loss, level, model[i], responses()[first + i], weight);
        sum += L::select(weight > L::of(0), term, L::of(0));
      }
    }
    return sum;
  }

  // Calls `visit(results, response, weight, is_present)`. `Tape` is 0 for the shapes, and 2 for all the slopes.
  template <int Tape, class Visit>
  KERNFIT_INLINE void for_each_sample(const Value* values, const Visit& visit) {
    Interpreter& tape = Tape == 0 ? shapes_ : all_slopes_;
    const int wanted = program_.tapes[Tape].result_count;
    formula::Tile<Value> tiles[most_outputs * (Tape == 0 ? 1 : capacity + 1)];
    start(tape, values);
    for (std::size_t first = 0; first < samples_; first += tile_samples) {
      const auto count = static_cast<int>(lesser<std::size_t>(tile_samples, samples_ - first));
      const auto column = columns_at(first, count);
      tape.run(column, count);
      for (int at = 0; at < wanted; ++at) tiles[at] = tape.result(at, column);
      for (int i = 0; i < count; ++i)
        visit(Results{tiles, i}, responses()[first + i], tile_weights_[i], tile_weights_[i] > L::of(0));
    }
  }
  KERNFIT_INLINE static Value total(Value part) { return part; }

  Corner<Value> corner{L::of(0), false};
  typename L::Mask is_skipped = never<Value>();
  simulation::Thrift thrift{};
  Value steps = L::of(0);

 private:
  struct Results {
    const formula::Tile<Value>* tiles;
    int sample;

    KERNFIT_INLINE Value operator[](int number) const { return tiles[number][sample]; }
  };

  // First come tiles for the pulls, the curvatures, a weighted slope and each slope, and then each tape's memory.
  static std::size_t vectors_before(const Program& program, int tape) {
    std::size_t vectors = (program.form.free + program.form.shared + 4UL) * tile_samples;
    for (int before = 0; before < tape; ++before) vectors += Interpreter::memory_for(program.tapes[before]);
    return vectors;
  }
  Interpreter interpreter(int tape) const { return {program_.tapes[tape], tiles_ + vectors_before(program_, tape)}; }
  Value* tile(int number) const { return tiles_ + static_cast<std::size_t>(number) * tile_samples; }
  Value* responses() const { return columns_ + response_column * pitch_; }
  Value* weights() const { return columns_ + sigma_column * pitch_; }

  KERNFIT_INLINE void start(Interpreter& tape, const Value* values) {
    tape.set_parameters(values);
    if (program_.codes == nullptr) return;
    const int which = &tape == &shapes_ ? 0 : &tape == &slopes_ ? 1 : 2;
    signals_.start(program_.codes[which], task_.conditions, values, is_skipped, thrift, exports_);
  }

  // Goes on to the next tile of samples. Returns a function from a column's number to its values.
  KERNFIT_INLINE auto columns_at(std::size_t first, int count) {
    tile_weights_ = weights() + first;
    if (program_.codes != nullptr)
      tile_weights_ = signals_.fill(columns_ + (program_.columns - 1) * pitch_ + first, tile_weights_, count, steps);
    return [own = columns_ + first, pitch = pitch_, known = program_.columns,
            exports = exports_](int number) -> const Value* {
      return number < known ? own + number * pitch
                            : exports + static_cast<std::ptrdiff_t>(number - known) * tile_samples;
    };
  }

  void load_curve(const Chunk<Real>& chunk, u64 curve, int lane) {
    for (std::size_t sample = 0; sample < samples_; ++sample) {
      responses()[sample].data[lane] = chunk.responses[curve * samples_ + sample];
      if (chunk.sigmas != nullptr) weights()[sample].data[lane] = chunk.sigmas[curve * samples_ + sample];
    }
  }

  // A short group is padded with missing samples at a harmless place: its own last, or any if it has none.
  void load_group(u64 group, int lane) {
    const u64 start = lesser(task_.starts[group], task_.rows - 1);
    const u64 length = task_.starts[group + 1] - task_.starts[group];
    for (int column = 0; column < program_.columns; ++column) {
      for (std::size_t sample = 0; sample < samples_; ++sample) {
        const Real value =
            task_.columns[column * task_.rows + start + lesser<u64>(sample, greater<u64>(length, 1) - 1)];
        columns_[column * pitch_ + sample].data[lane] = column == response_column && sample >= length ? NAN : value;
      }
    }
  }

  [[gnu::noinline]] void sum(Interpreter& tape, const Value* values, int unknowns, bool is_solved, Equations& normal) {
    start(tape, values);
    normal.with_each(normal, unknowns, [](Value& sum, const Value&) { sum = L::of(0); });
    for (std::size_t first = 0; first < samples_; first += tile_samples) {
      const auto count = static_cast<int>(lesser<std::size_t>(tile_samples, samples_ - first));
      const auto column = columns_at(first, count);
      tape.run(column, count);
      normal.cost += find_terms(tape.result(0, column), first, count, is_solved);
      for (int j = 0; j < unknowns; ++j) add_slope(j, tape.result(1 + j, column), count, normal);
    }
  }

  // Fills the tiles of pulls and curvatures, and returns the cost.
  KERNFIT_INLINE Value find_terms(formula::Tile<Value> model, std::size_t first, int count, bool is_solved) {
    const Value* const weight = tile_weights_;
    const Value* const response = responses() + first;
    Value* const pulls = tile(0);
    Value* const curvatures = tile(1);
    const Value zero = L::of(0);
    const Loss loss = program_.form.loss;
    const Corner<Value> own_corner = corner;
    Value cost = zero;
    for (int i = 0; i < count; ++i) {
      const Term<Value> term = term_of(loss, is_solved, own_corner, model[i], response[i], weight[i]);
      cost += L::select(weight[i] > zero, term.cost, zero);
      pulls[i] = L::select(weight[i] > zero, term.pull, zero);
      curvatures[i] = L::select(weight[i] > zero, term.curvature, zero);
    }
    return cost;
  }

  // Adds row `j` of the normal equations.
  KERNFIT_INLINE void add_slope(int j, formula::Tile<Value> given, int count, Equations& normal) {
    const Value* const weight = tile_weights_;
    const Value* const pulls = tile(0);
    const Value* const curvatures = tile(1);
    Value* const weighted = tile(2);
    Value* const slopes = tile(3 + j);
    const Value zero = L::of(0);
    Value pull = zero;
    Value square = zero;
    for (int i = 0; i < count; ++i) {
      const Value slope = slopes[i] = L::select(weight[i] > zero, given[i], zero);
      const Value scaled = weighted[i] = slope * curvatures[i];
      pull += slope * pulls[i];
      square += slope * scaled;
    }
    normal.slope[j] += pull;
    normal.matrix[entry(j, j)] += square;
    int k = 0;
    for (; k + 4 <= j; k += 4) add_products<4>(weighted, tile(3 + k), count, normal.matrix + entry(j, k));
    for (; k + 2 <= j; k += 2) add_products<2>(weighted, tile(3 + k), count, normal.matrix + entry(j, k));
    if (k < j) add_products<1>(weighted, tile(3 + k), count, normal.matrix + entry(j, k));
  }

  // Several sums at once share their loads, and hide the wait for each addition.
  template <int Width>
  KERNFIT_INLINE static void add_products(const Value* left, const Value* tiles, int count, Value* totals) {
    Value sums[Width];
    for (Value& sum : sums) sum = L::of(0);
    for (int i = 0; i < count; ++i) {
      for (int k = 0; k < Width; ++k) sums[k] += left[i] * tiles[k * tile_samples + i];
    }
    for (int k = 0; k < Width; ++k) totals[k] += sums[k];
  }

  const Program& program_;
  const Task<Real>& task_;
  std::size_t pitch_;
  Value* columns_;
  Value* tiles_;
  Value* exports_;
  Signals<Real> signals_;
  Interpreter shapes_;
  Interpreter slopes_;
  Interpreter all_slopes_;
  Interpreter derived_;
  std::size_t samples_ = 0;
  const Value* tile_weights_ = nullptr;
};

}  // namespace kernfit::fitting::batch::cpu::KERNFIT_ISA
