// The sums over a curve's samples, for a vector of curves at a time. Compiled once for each instruction set.
#include "fit/many/cpu/interpreter.hpp"
#include "fit/many/maths/curve_fit.hpp"

namespace kernfit::fitting::many {

template <class T, class Arch>
struct Lanes<xsimd::batch<T, Arch>> {
  using Real = T;
  using Value = xsimd::batch<T, Arch>;
  using Mask = xsimd::batch_bool<T, Arch>;

  KERNFIT_INLINE static Value of(double constant) { return Value(static_cast<T>(constant)); }
  KERNFIT_INLINE static Value select(Mask test, Value yes, Value no) { return xsimd::select(test, yes, no); }
  KERNFIT_INLINE static bool any(Mask test) { return xsimd::any(test); }
  KERNFIT_INLINE static Value abs(Value x) { return xsimd::abs(x); }
  KERNFIT_INLINE static Value sqrt(Value x) { return xsimd::sqrt(x); }
  KERNFIT_INLINE static Value log(Value x) { return cpu::KERNFIT_ISA::apply_alone<formula::Op::log, T>(x, x, x); }
};

namespace cpu {
namespace KERNFIT_ISA {
namespace {

// A curve in each lane. Its samples are laid out as the task's columns are, but with weights in place of sigmas, and a
// weight of 0 for a sample that it lacks.
template <class Real>
class Pack {
 public:
  using Value = Vector<Real>;
  using L = Lanes<Value>;
  using Equations = Normal<Value, most_free>;
  static constexpr int capacity = most_free;

  Pack(const Program& program, const Task<Real>& task, Real* scratch, std::size_t pitch)
      : program_(program),
        task_(task),
        pitch_(pitch),
        columns_(reinterpret_cast<Value*>(scratch)),
        tiles_(columns_ + program.columns * pitch),
        shapes_(program.shapes, program.form.parameters, columns_, pitch, tile(most_free + 4)),
        slopes_(program.slopes, program.form.parameters, columns_, pitch, tile(most_free + 4 + program.shapes.count)) {
    if (task.starts != nullptr) return;
    for (std::size_t at = 0; at < program.columns * pitch; ++at) columns_[at] = Value(task.columns[at]);
  }

  // Lanes past the batch's end repeat its last curve.
  void load(const Batch<Real>& batch, u32 first) {
    const auto curve_in = [&](int lane) { return lesser<u64>(first + lane, batch.count - 1); };
    samples_ = task_.starts == nullptr ? task_.rows : 0;
    for (int lane = 0; task_.starts != nullptr && lane < lanes<Real>; ++lane) {
      const u64* const ends = task_.starts + batch.first + curve_in(lane);
      samples_ = greater<std::size_t>(samples_, ends[1] - ends[0]);
    }
    for (int lane = 0; lane < lanes<Real>; ++lane) {
      task_.starts == nullptr ? load_curve(batch, curve_in(lane), lane)
                              : load_group(batch.first + curve_in(lane), lane);
    }
    for (std::size_t sample = 0; sample < samples_; ++sample) {
      const Value sigma = batch.sigmas != nullptr || task_.starts != nullptr
                              ? weights()[sample]
                              : Value(task_.columns[sigma_column * task_.rows + sample]);
      weights()[sample] =
          L::select(xsimd::isnan(sigma) || xsimd::isnan(responses()[sample]), L::of(0), L::of(1) / sigma);
    }
  }

  Form form() const { return program_.form; }

  Census<Value> census() const {
    Census<Value> census{L::of(0), L::of(0), L::of(0), L::of(0)};
    for (std::size_t sample = 0; sample < samples_; ++sample)
      census.add(program_.form, responses()[sample], weights()[sample]);
    return census;
  }

  [[gnu::noinline]] void match(u32 point, Equations& normal) {
    const int linear = program_.form.linear;
    if (task_.shapes == nullptr) return sum_shapes(point, nullptr, normal);
    const std::size_t width = shape_width(linear);
    clear(normal, linear);
    for (std::size_t first = 0; first < samples_; first += tile_samples) {
      const Real* const shapes = task_.shapes + (point * samples_ + first) * width;
      add_tile(first, linear, linear > 0, normal, [&](int part) { return Broadcast{shapes + part, width}; });
    }
  }

  [[gnu::noinline]] Value cost_at(u32 point, const Value* factors) {
    Equations normal;
    if (task_.shapes == nullptr) {
      sum_shapes(point, factors, normal);
      return normal.cost;
    }
    const int linear = program_.form.linear;
    const std::size_t width = shape_width(linear);
    Value* const model = tile(3);
    clear(normal, 0);
    for (std::size_t first = 0; first < samples_; first += tile_samples) {
      const Real* const shapes = task_.shapes + (point * samples_ + first) * width;
      const std::size_t count = lesser<std::size_t>(tile_samples, samples_ - first);
      for (std::size_t i = 0; i < count; ++i) model[i] = Value(shapes[i * width]) + factors[0] * shapes[i * width + 1];
      for (int j = 1; j < linear; ++j) {
        for (std::size_t i = 0; i < count; ++i) model[i] += factors[j] * shapes[i * width + 1 + j];
      }
      add_tile(first, 0, false, normal, [&](int) { return model; });
    }
    return normal.cost;
  }

  [[gnu::noinline]] void linearize(const Value* values, Equations& normal) {
    sum_listing(slopes_, values, program_.form.free, false, normal);
  }

 private:
  struct Broadcast {
    const Real* first;
    std::size_t step;

    KERNFIT_INLINE Value operator[](std::size_t sample) const { return Value(first[sample * step]); }
  };

  Value* tile(int number) const { return tiles_ + static_cast<std::size_t>(number) * tile_samples; }
  Value* responses() const { return columns_ + response_column * pitch_; }
  Value* weights() const { return columns_ + sigma_column * pitch_; }

  void load_curve(const Batch<Real>& batch, u64 curve, int lane) {
    for (std::size_t sample = 0; sample < samples_; ++sample) {
      responses()[sample].data[lane] = batch.responses[curve * samples_ + sample];
      if (batch.sigmas != nullptr) weights()[sample].data[lane] = batch.sigmas[curve * samples_ + sample];
    }
  }

  // A short group is padded with missing samples at a harmless place: its own first, or any if it has none.
  void load_group(u64 group, int lane) {
    const u64 start = lesser(task_.starts[group], task_.rows - 1);
    const u64 length = task_.starts[group + 1] - task_.starts[group];
    for (int column = 0; column < program_.columns; ++column) {
      for (std::size_t sample = 0; sample < samples_; ++sample) {
        const Real value = task_.columns[column * task_.rows + start + (sample < length ? sample : 0)];
        columns_[column * pitch_ + sample].data[lane] = column == response_column && sample >= length ? NAN : value;
      }
    }
  }

  static void clear(Equations& normal, int unknowns) {
    normal.with_each(normal, unknowns, [](Value& entry, const Value&) { entry = L::of(0); });
  }

  // For groups, which have no table of shapes. With `factors` for the linear parameters, only the cost is summed.
  void sum_shapes(u32 point, const Value* factors, Equations& normal) {
    const Form form = program_.form;
    Value values[most_parameters];
    for (int j = 0; j < form.parameters; ++j)
      values[j] = factors != nullptr && j < form.linear ? factors[j] : Value(task_.points[point * form.parameters + j]);
    const int unknowns = factors == nullptr ? form.linear : 0;
    sum_listing(shapes_, values, unknowns, unknowns > 0, normal);
  }

  void sum_listing(Interpreter<Real>& listing, const Value* values, int unknowns, bool is_solved, Equations& normal) {
    listing.set_parameters(values);
    clear(normal, unknowns);
    for (std::size_t first = 0; first < samples_; first += tile_samples) {
      listing.run(first, static_cast<int>(lesser<std::size_t>(tile_samples, samples_ - first)));
      add_tile(first, unknowns, is_solved, normal, [&](int part) { return listing.result(part); });
    }
  }

  // `source(0)` gives the model at each sample of the tile, and the others its slopes.
  template <class Source>
  KERNFIT_INLINE void add_tile(std::size_t first, int unknowns, bool is_solved, Equations& normal,
                               const Source& source) {
    const auto count = static_cast<int>(lesser<std::size_t>(tile_samples, samples_ - first));
    const Value* const weight = weights() + first;
    const Value* const response = responses() + first;
    Value* const pulls = tile(0);
    Value* const curvatures = tile(1);
    Value* const weighted = tile(2);
    const Value zero = L::of(0);
    const Form form = program_.form;
    const auto model = source(0);
    Value cost = zero;
    for (int i = 0; i < count; ++i) {
      const Term<Value> term = term_of(form, is_solved, model[i], response[i], weight[i]);
      cost += L::select(weight[i] > zero, term.cost, zero);
      pulls[i] = L::select(weight[i] > zero, term.pull, zero);
      curvatures[i] = L::select(weight[i] > zero, term.curvature, zero);
    }
    normal.cost += cost;
    for (int j = 0; j < unknowns; ++j) {
      const auto given = source(1 + j);
      Value* const slopes = tile(3 + j);
      Value pull = zero;
      Value square = zero;
      for (int i = 0; i < count; ++i) {
        const Value slope = slopes[i] = L::select(weight[i] > zero, given[i], zero);
        weighted[i] = slope * curvatures[i];
        pull += slope * pulls[i];
        square += slope * weighted[i];
      }
      normal.slope[j] += pull;
      normal.matrix[j][j] += square;
      for (int k = 0; k < j; ++k) normal.matrix[j][k] += dot(weighted, tile(3 + k), count);
    }
  }

  // Even and odd samples are summed apart, which halves the wait for each addition.
  KERNFIT_INLINE static Value dot(const Value* a, const Value* b, int count) {
    Value even = L::of(0);
    Value odd = even;
    for (int i = 0; i + 1 < count; i += 2) {
      even += a[i] * b[i];
      odd += a[i + 1] * b[i + 1];
    }
    if (count % 2 == 1) even += a[count - 1] * b[count - 1];
    return even + odd;
  }

  const Program& program_;
  const Task<Real>& task_;
  std::size_t pitch_;
  Value* columns_;
  Value* tiles_;
  Interpreter<Real> shapes_;
  Interpreter<Real> slopes_;
  std::size_t samples_ = 0;
};

template <class Real>
void fit_batch(const Program& program, const Task<Real>& task, const Batch<Real>& batch, Real* scratch,
               std::size_t longest_curve) {
  Pack<Real> pack(program, task, scratch, longest_curve);
  for (u32 first = 0; first < batch.count; first += lanes<Real>) {
    const auto count = static_cast<int>(lesser<u32>(lanes<Real>, batch.count - first));
    Vector<Real> wanted(Real{0});
    for (int lane = 0; lane < count; ++lane) wanted.data[lane] = batch.mask == nullptr ? 1 : batch.mask[first + lane];
    pack.load(batch, first);
    const CurveFit fit(pack, task, wanted > Vector<Real>(Real{0}));
    for (int lane = 0; lane < count; ++lane) {
      fit.store(batch.results.from(first + lane), [&](Vector<Real> value) { return value.data[lane]; });
    }
  }
}

}  // namespace
}  // namespace KERNFIT_ISA

template <class Real, Isa Set>
Kernels<Real> kernels_for() {
  return {KERNFIT_ISA::lanes<Real>, KERNFIT_ISA::fit_batch<Real>};
}

template Kernels<float> kernels_for<float, Isa::KERNFIT_ISA>();
template Kernels<double> kernels_for<double, Isa::KERNFIT_ISA>();

}  // namespace cpu
}  // namespace kernfit::fitting::many
