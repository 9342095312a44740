#include "fit/random_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace kernfit::testing {
namespace {

struct Piece {
  std::string text;
  PlainModel value;
};

// In `text`, @ and # stand for the operands.
struct Rule {
  std::string text;
  double (*value)(double, double);
};

#define KERNFIT_RULE(text, value)                                                              \
  Rule {                                                                                       \
    text, []([[maybe_unused]] double a, [[maybe_unused]] double b) -> double { return value; } \
  }

const std::vector<Rule> joins{KERNFIT_RULE("(@ + #)", a + b),
                              KERNFIT_RULE("(@ - #)", a - b),
                              KERNFIT_RULE("(@ * #)", a* b),
                              KERNFIT_RULE("(@ * #)", a* b),
                              KERNFIT_RULE("(@ / (2 + sin(#)))", a / (2 + std::sin(b))),
                              KERNFIT_RULE("(0.3*@ - 1.7*#)", 0.3 * a - 1.7 * b)};
const std::vector<Rule> wild_joins{KERNFIT_RULE("(@ / #)", a / b),
                                   KERNFIT_RULE("(abs(@) ^ #)", std::pow(std::abs(a), b)),
                                   KERNFIT_RULE("atan2(@, #)", std::atan2(a, b)),
                                   KERNFIT_RULE("(@ < #)", a < b),
                                   KERNFIT_RULE("where(@ >= 1, #, 0.5)", a >= 1 ? b : 0.5),
                                   KERNFIT_RULE("max(@, #)", std::isnan(a) || std::isnan(b) ? NAN : std::max(a, b))};
const std::vector<Rule> bends{KERNFIT_RULE("(-@)", -a),
                              KERNFIT_RULE("(@^2)", a* a),
                              KERNFIT_RULE("cos(@)", std::cos(a)),
                              KERNFIT_RULE("exp(-abs(@))", std::exp(-std::abs(a))),
                              KERNFIT_RULE("tanh(@)", std::tanh(a)),
                              KERNFIT_RULE("erf(@)", std::erf(a)),
                              KERNFIT_RULE("arctan(@)", std::atan(a)),
                              KERNFIT_RULE("sqrt(abs(@) + 1)", std::sqrt(std::abs(a) + 1))};
const std::vector<Rule> wild_bends{
    KERNFIT_RULE("sqrt(@)", std::sqrt(a)),       KERNFIT_RULE("log(@)", std::log(a)),
    KERNFIT_RULE("exp(30*@)", std::exp(30 * a)), KERNFIT_RULE("tan(@)", std::tan(a)),
    KERNFIT_RULE("asin(@)", std::asin(a)),       KERNFIT_RULE("((@ + 1e6) - 1e6)", (a + 1e6) - 1e6)};

Piece combine(const Rule& rule, const Piece& first, const Piece& second) {
  std::string text;
  for (const char letter : rule.text)
    text += letter == '@' ? first.text : letter == '#' ? second.text : std::string(1, letter);
  return {text, [rule = rule.value, a = first.value, b = second.value](const auto& at) {
            return rule(a(at), b ? b(at) : 0);
          }};
}

// Joins every parameter, some of them twice, and the columns into one tree.
Piece draw_formula(std::mt19937& random, bool is_wild, int parameters) {
  std::vector<Piece> pieces;
  const auto add_leaf = [&](int input) {
    const std::string name = input < parameters ? "p" + std::to_string(input) : input == parameters ? "x" : "z";
    pieces.push_back({name, [input](const auto& at) { return at[input]; }});
  };
  for (int input = 0; input <= parameters; ++input) add_leaf(input);
  for (auto extra = random() % 4; extra > 0; --extra) add_leaf(static_cast<int>(random() % (parameters + 2)));
  const auto pick = [&](const std::vector<Rule>& tame, const std::vector<Rule>& wild) {
    const std::vector<Rule>& rules = is_wild && random() % 3 == 0 ? wild : tame;
    return rules[random() % rules.size()];
  };
  while (pieces.size() > 1) {
    std::swap(pieces.back(), pieces[random() % pieces.size()]);
    const Piece last = pieces.back();
    pieces.pop_back();
    Piece& other = pieces[random() % pieces.size()];
    other = combine(pick(joins, wild_joins), other, last);
    if (random() % 3 == 0) other = combine(pick(bends, wild_bends), other, {});
  }
  return pieces[0];
}

double plain_term(double model, double y, double sigma, const FitOptions& options) {
  const double residual = (model - y) / sigma;
  const double capped = std::min(std::abs(residual), options.huber_delta);
  switch (options.loss) {
    case FitLoss::absolute: return std::abs(residual);
    case FitLoss::huber: return capped * (2 * std::abs(residual) - capped);
    case FitLoss::poisson: return model < 0 ? NAN : 2 * std::abs(model - y - (y == 0 ? 0 : y * std::log(model / y)));
    default: return residual * residual;
  }
}

}  // namespace

RandomFit::RandomFit(unsigned seed, bool is_wild, int parameters, std::size_t rows, double points) {
  std::mt19937 random(seed);
  const auto uniform = [&](double low, double high) {
    return low + (high - low) * (static_cast<double>(random()) / 0x1p32);
  };
  constexpr std::array losses{FitLoss::absolute, FitLoss::huber, FitLoss::poisson};
  options = {.loss = random() % 3 == 0 ? losses.at(random() % 3) : FitLoss::squares,
             .huber_delta = 0.1,
             .top = static_cast<int>(1 + random() % 20),
             .polish = false};
  const bool counts = options.loss == FitLoss::poisson;
  if (!counts && random() % 3 == 0) options.sigma = "s";
  Piece formula = draw_formula(random, is_wild, parameters);
  if (counts) formula = combine(KERNFIT_RULE("3 + 2*@", 3 + 2 * a), formula, {});
  text = "y ~ " + formula.text;
  model = formula.value;

  std::vector<double> truth;
  for (int left = parameters; left > 0; --left) {
    const double count = std::max(2.0, std::round(std::pow(points, left == 1 ? 1 : uniform(0.6, 1.4) / left)));
    points /= count;
    // Round ends make the grid meet the data's round values, and each other.
    Axis axis{"p" + std::to_string(parameters - left), -std::round(uniform(0, 2)), std::round(uniform(1, 3)),
              static_cast<std::uint64_t>(count)};
    if (random() % 5 == 0) axis = {axis.name, 0.01, 3, axis.count, true};
    if (random() % 12 == 0 && left > 1) axis.values = {0.7};
    truth.push_back(axis.at(random() % axis.size()));
    axes.push_back(axis);
  }
  table.columns = {Column::of_numbers("x", {}), Column::of_numbers("z", {}), Column::of_numbers("y", {}),
                   Column::of_numbers("s", {})};
  const double noise = std::array{0.0, 1e-4, 0.1}.at(random() % 3);
  for (std::size_t row = 0; row < rows; ++row) {
    std::vector<double> at = truth;
    at.push_back(table.columns[0].numbers.emplace_back(std::round(uniform(1, 30)) / 10));
    at.push_back(table.columns[1].numbers.emplace_back(uniform(-1, 1)));
    const double exact = model(at);
    const double y = (std::abs(exact) < 1e6 ? exact : 1) + noise * uniform(-1, 1);
    table.columns[2].numbers.push_back(counts ? std::max(std::round(y), 0.0) : y);
    table.columns[3].numbers.push_back(uniform(0.5, 2));
  }
}

std::vector<double> plain_costs(const PlainModel& model, const std::vector<Axis>& axes, const Table& table,
                                const FitOptions& options) {
  const Grid grid(axes);
  std::vector<double> costs(grid.size());
  for (std::uint64_t index = 0; index < grid.size(); ++index) {
    std::vector<double> at = grid.point(index);
    at.resize(axes.size() + 2);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      at[axes.size()] = table.columns[0].numbers[row];
      at[axes.size() + 1] = table.columns[1].numbers[row];
      const double sigma = options.sigma.empty() ? 1 : table.columns[3].numbers[row];
      costs[index] += plain_term(model(at), table.columns[2].numbers[row], sigma, options);
    }
  }
  return costs;
}

std::vector<std::uint64_t> lowest(const std::vector<double>& costs, int count) {
  std::vector<std::uint64_t> indices(costs.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::erase_if(indices, [&](std::uint64_t index) { return !std::isfinite(costs[index]); });
  std::ranges::stable_sort(indices, {}, [&](std::uint64_t index) { return costs[index]; });
  indices.resize(std::min<std::size_t>(indices.size(), count));
  return indices;
}

}  // namespace kernfit::testing
