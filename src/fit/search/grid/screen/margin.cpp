#include "fit/search/grid/screen/margin.hpp"

#include <algorithm>
#include <limits>

#include "core/random.hpp"

namespace kernfit::fitting {

double Margin::widen(double cost) const {
  const double size = ((is_on_root ? std::sqrt(cost) : cost) + absolute) * (1 + relative);
  return std::isnan(size) ? INFINITY : is_on_root ? size * size : size;
}

MarginGauge::MarginGauge(const Plan& plan, const Probes& probes, std::size_t rows, Precision precision)
    : plan_(plan),
      sample_(probes.sample),
      row_ratio_(static_cast<double>(rows) / static_cast<double>(sample_.rows())),
      is_f32_(precision == Precision::f32),
      tables_(plan.expression.graph, plan.table_nodes(), sample_.parameters),
      truth_(sample_.graph, sample_.screened, sample_.parameters),
      values_(plan.program.size() * sample_.rows()) {
  for (std::size_t row = 0; row < sample_.rows() && plan.squares; ++row) {
    data_size_ = std::hypot(data_size_, std::sqrt(row_ratio_) * sample_.response()[row] / sample_.sigma()[row]);
  }
  // A point this many times worse than the best is lost whatever its error, as near a pole.
  constexpr double hopeless = 100;
  double best_size = INFINITY;
  for (const GridPoint& point : probes.points) {
    const auto [size, error] = read(point);
    best_size = std::min(best_size, size);
    if (size > hopeless * (data_size_ + best_size)) break;
    if (data_size_ + size > 0) error_ratio_ = std::max(error_ratio_, error / (data_size_ + size));
  }
}

void MarginGauge::measure_at(std::span<const GridPoint> leaders) {
  constexpr std::size_t most_readings = 10;
  const std::size_t readings = std::min(leaders.size(), most_readings);
  leaders_error_ = 0;
  for (std::size_t reading = 0; reading < readings; ++reading) {
    leaders_error_ = std::max(leaders_error_, read(leaders[reading * leaders.size() / readings]).error);
  }
}

void MarginGauge::disturb(const Instruction& instruction, const double* operand, std::span<double> values) {
  using Single = std::numeric_limits<float>;
  const Op op = instruction.node.op;
  const bool is_exact = arity(op) > 0 && facts_of(op).error.kind == formula::Rounding::none;
  const bool is_the_scorers = !is_f32_ && (arity(op) == 0 || (instruction.is_exact && !is_transcendental(op)));
  if (is_exact || is_the_scorers) return;
  const double unit = is_f32_ ? Single::epsilon() : std::numeric_limits<double>::epsilon();
  for (std::size_t row = 0; row < values.size(); ++row) {
    double& value = values[row];
    if (!std::isfinite(value)) continue;
    // An input is rounded just as the screen rounds it, which is the same on every row.
    if (arity(op) > 0) {
      const double noise = (scramble(static_cast<u32>(++draws_)) >> 8) * 0x1p-23 - 1;
      value += (noise + std::copysign(0.5, noise)) * unit * error_of(op, operand[row], value);
    }
    if (!is_f32_) continue;
    const double size = std::abs(value);
    value = size < Single::min() ? 0 : size > Single::max() ? value * INFINITY : static_cast<float>(value);
  }
}

MarginGauge::Reading MarginGauge::read(const GridPoint& point) {
  const std::size_t rows = sample_.rows();
  for (formula::Evaluator* evaluator : {&tables_, &truth_}) {
    evaluator->set_parameters(point.values);
    evaluator->run(sample_.columns, 0, rows);
  }
  double* values = values_.data();
  for (const Instruction& instruction : plan_.program) {
    const formula::Node& node = instruction.node;
    std::array<const double*, 3> operands{};
    for (int slot = 0; slot < arity(node.op); ++slot) operands[slot] = &values_[node.slots[slot] * rows];
    if (node.op == Op::constant) std::fill_n(values, rows, node.value);
    if (node.op == Op::input) std::copy_n(tables_.result(node.input), rows, values);
    if (arity(node.op) > 0) formula::apply_to_all(node.op, operands, values, rows);
    disturb(instruction, operands[node.op == Op::fma ? 2 : 0], {values, rows});
    values += rows;
  }
  const auto term = [&](double value) { return row_ratio_ * (plan_.squares ? value * value : std::abs(value)); };
  double size = 0;
  double error = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    size += term(truth_.result()[row]);
    error += term((values - rows)[row] - truth_.result()[row]);
  }
  if (std::isnan(error)) error = INFINITY;
  return plan_.squares ? Reading{std::sqrt(size), std::sqrt(error)} : Reading{size, error};
}

Margin MarginGauge::margin(double safety) const {
  constexpr double double_unit = std::numeric_limits<double>::epsilon();
  const double unit = is_f32_ ? std::numeric_limits<float>::epsilon() : double_unit;
  // Across rows, a screen adds at most this many terms in its own precision before it moves the sum to f64.
  constexpr double longest_run = 64;
  const double rows = row_ratio_ * static_cast<double>(sample_.rows());
  const double summing = (unit * (plan_.across_rows ? longest_run : rows + 1) + double_unit * rows) / 4;
  // Smaller terms may be flushed to zero.
  const double lost = rows * (is_f32_ ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min());
  const double floor = plan_.squares ? std::sqrt(lost) : lost;
  const double spread_error = std::isinf(error_ratio_) ? INFINITY : error_ratio_ * data_size_;
  return {safety * std::max({leaders_error_, spread_error, floor}), safety * (error_ratio_ + summing), plan_.squares};
}

}  // namespace kernfit::fitting
