#include "fit/search/scales.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "fit/solve/least_squares.hpp"

namespace kernfit::fitting {
namespace {

// The logarithm of a node's size, as a sum over parameters and columns.
struct LogSize {
  // By input, and whether that is shifted.
  std::map<std::pair<int, bool>, double> powers;
  double constant = 0;

  LogSize plus(const LogSize& other, double times) const {
    LogSize sum = *this;
    for (const auto& [key, power] : other.powers) sum.powers[key] += times * power;
    std::erase_if(sum.powers, [](const auto& entry) { return entry.second == 0; });
    sum.constant += times * other.constant;
    return sum;
  }
};

struct Equation {
  LogSize size;
  Balance::Kind kind;
  double weight;
};

class SizeFinder {
 public:
  SizeFinder(const Problem& problem, const Space& space, const Structure& structure)
      : rates(problem.parameters),
        graph_(problem.graph),
        space_(space),
        structure_(structure),
        uses_(graph_.size()),
        is_in_angle_(graph_.size()),
        sizes_(graph_.size()) {
    for (const NodeId angle : structure.angles) {
      for (const NodeId id : graph_.needed_by(angle)) is_in_angle_[id] = true;
    }
    const std::vector<NodeId> roots = problem.dynamics ? problem.sizing : std::vector{problem.model};
    for (const NodeId id : graph_.needed_by(roots)) {
      for (const NodeId operand : graph_[id].operands()) ++uses_[operand];
    }
    for (const NodeId id : graph_.needed_by(roots)) sizes_[id] = size_of(id);
    balance(sizes_[roots[0]], 1, Balance::Kind::response);
    for (const NodeId ratio : std::span(roots).subspan(1)) balance(sizes_[ratio]);
  }

  std::vector<Equation> equations;
  Values rates;

 private:
  // A zero has none.
  using Size = std::optional<LogSize>;

  // A state's size is as unknown as a parameter's.
  bool is_parameter(int input) const { return input < std::ssize(rates) || formula::is_signal(input); }
  int count_of(const Size& size, bool parameters) const {
    const auto counts = [&](const auto& entry) { return is_parameter(entry.first.first) == parameters; };
    return size ? static_cast<int>(std::ranges::count_if(size->powers, counts)) : 0;
  }
  void balance(const Size& size, double weight = 1, Balance::Kind kind = Balance::Kind::plain) {
    if (size && count_of(size, true) > 0) equations.push_back({*size, kind, weight});
  }
  // Harmonics share the equation of the lowest, as the mean of several draws would be none of the spectrum's.
  void balance_angle(const Size& size) {
    const auto harmonic = std::ranges::find_if(equations, [&](const Equation& other) {
      return size && other.kind == Balance::Kind::angle && other.size.powers == size->powers;
    });
    if (harmonic == equations.end()) return balance(size, 3, Balance::Kind::angle);
    if (size) harmonic->size.constant = std::min(harmonic->size.constant, size->constant);
  }
  static Size of_number(double value) {
    return std::isnormal(value) ? Size(LogSize{.constant = std::log(std::abs(value))}) : std::nullopt;
  }

  Size size_of(NodeId id) {
    const formula::Node& node = graph_[id];
    if (node.op == Op::constant) return of_number(node.value);
    if (node.op == Op::input) {
      const bool is_fixed = node.input < std::ssize(rates) && space_.low[node.input] == space_.high[node.input];
      return is_fixed ? of_number(space_.low[node.input]) : LogSize{{{{node.input, false}, 1}}};
    }
    const Size& a = sizes_[node.slots[0]];
    const Size& b = sizes_[node.slots[arity(node.op) > 1 ? 1 : 0]];
    if (is_comparison(node.op)) return meet(id, node.slots[0], node.slots[1]), LogSize{};
    if (is_periodic(node.op)) return balance_angle(a), LogSize{};
    switch (node.op) {
      case Op::negate:
      case Op::abs: return a;
      case Op::sqrt: return a ? Size(LogSize{}.plus(*a, 0.5)) : a;
      case Op::multiply:
      case Op::divide: return a && b ? Size(a->plus(*b, node.op == Op::multiply ? 1 : -1)) : std::nullopt;
      case Op::add:
      case Op::subtract:
      case Op::min:
      case Op::max:
      case Op::hypot: return meet(id, node.slots[0], node.slots[1]);
      case Op::voigt: return profile(node);
      case Op::atan2: return meet(id, node.slots[0], node.slots[1]), LogSize{};
      case Op::where: return meet(id, node.slots[1], node.slots[2]);
      case Op::exp: return exponential(node.slots[0], 1);
      case Op::power: return raised(node.slots[0], node.slots[1]);
      // A logarithm is moderate whatever its argument.
      default: return balance(a, facts_of(node.op).domain.low == 0 ? 0.1 : 1), LogSize{};
    }
  }

  Size meet(NodeId id, NodeId first, NodeId second) {
    const Size& a = sizes_[first];
    const Size& b = sizes_[second];
    if (!a || !b) return a ? a : b;
    // A phase says nothing of how far an angle turns.
    for (const auto& [turning, phase] : {std::pair(a, b), std::pair(b, a)}) {
      if (is_in_angle_[id] && count_of(turning, false) > 0 && count_of(turning, true) > 0 &&
          count_of(phase, false) == 0)
        return turning;
    }
    balance(a->plus(*b, -1));
    const auto anchor = std::ranges::find(structure_.anchors, id, &Anchor::sum);
    if (anchor == structure_.anchors.end() || anchor->is_singular) return count_of(b, true) < count_of(a, true) ? b : a;
    const LogSize& of_column = count_of(a, false) > 0 ? *a : *b;
    LogSize shifted{.constant = of_column.constant};
    for (const auto& [key, power] : of_column.powers) shifted.powers[{key.first, !is_parameter(key.first)}] += power;
    return shifted;
  }

  // Both widths are like the distance from the centre, and the height is 1 over that.
  Size profile(const formula::Node& node) {
    const Size& distance = sizes_[node.slots[0]];
    if (!distance) return LogSize{};
    for (const NodeId width : node.operands().subspan(1)) {
      if (const Size& size = sizes_[width]) balance(size->plus(*distance, -1));
    }
    return LogSize{}.plus(*distance, -1);
  }

  Size exponential(NodeId exponent, double rate) {
    NodeId inner = exponent;
    if (graph_[inner].op == Op::negate && uses_[inner] == 1) {
      inner = graph_[inner].slots[0];
      rate = -rate;
    }
    const formula::Node& node = graph_[inner];
    if (node.op != Op::input || formula::is_signal(node.input) || uses_[inner] > 1 ||
        count_of(sizes_[inner], true) == 0)
      return balance(sizes_[exponent]), LogSize{};
    rates[node.input] = rate;
    return sizes_[inner];
  }

  Size raised(NodeId base, NodeId exponent) {
    const Size& size = sizes_[base];
    if (graph_[base].op == Op::constant && graph_[base].value > 1)
      return exponential(exponent, std::log(graph_[base].value));
    if (graph_[exponent].op == Op::constant) return size ? Size(LogSize{}.plus(*size, graph_[exponent].value)) : size;
    balance(sizes_[exponent]);
    // As in (x/c)^n, or k^x.
    if (count_of(size, false) + count_of(sizes_[exponent], false) > 0) balance(size, 0.3);
    return count_of(sizes_[exponent], false) > 0 ? LogSize{} : size;
  }

  const formula::Graph& graph_;
  const Space& space_;
  const Structure& structure_;
  std::vector<int> uses_;
  std::vector<bool> is_in_angle_;
  std::vector<Size> sizes_;
};

}  // namespace

Scales::Scales(const Problem& problem, const Space& space, const Structure& structure) {
  const SizeFinder finder(problem, space, structure);
  rates = finder.rates;
  const auto parameters = static_cast<int>(problem.parameters);
  // The states' sizes are solved for after the parameters'.
  std::vector<int> states = problem.graph.inputs_under(problem.sizing);
  std::erase_if(states, [](int input) { return !formula::is_signal(input); });
  const int count = parameters + static_cast<int>(states.size());
  LeastSquares system(count, 1);
  const auto add_row = [&](const Values& row) {
    for (int at = 0; at < count; ++at) *system.chunk_column(at) = row[at];
    *system.chunk_column(count) = 0;
    system.add_chunk(1);
  };
  std::vector<Values> rows;
  for (const auto& [size, kind, weight] : finder.equations) {
    Balance& balance = balances.emplace_back(Balance{kind, size.constant});
    Values& row = rows.emplace_back(count);
    for (const auto& [key, power] : size.powers) {
      if (key.first < parameters) {
        row[key.first] += weight * power;
      } else if (formula::is_signal(key.first)) {
        row[parameters + (std::ranges::find(states, key.first) - states.begin())] += weight * power;
      } else {
        balance.columns.push_back({key.first - parameters, key.second, power});
      }
    }
    add_row(row);
  }
  // What the equations leave open is about 1. A linear parameter is the first to give way, as it is solved for anyhow.
  for (int at = 0; at < count; ++at) {
    Values row(count);
    row[at] = space.is_linear(at) ? 1e-6 : 1e-3;
    add_row(row);
  }
  const std::vector<Values> factor = system.covariance().factor;
  for (std::size_t equation = 0; equation < rows.size(); ++equation) {
    Values along(factor[0].size());
    for (int at = 0; at < count; ++at) {
      for (std::size_t part = 0; part < along.size(); ++part) along[part] += factor[at][part] * rows[equation][at];
    }
    for (const Values& own : std::span(factor).first(parameters)) {
      const double share = std::inner_product(own.begin(), own.end(), along.begin(), 0.0);
      balances[equation].shares.push_back(share * finder.equations[equation].weight);
    }
  }
}

std::vector<int> Scales::angle_columns() const {
  std::vector<int> columns;
  for (const Balance& balance : balances) {
    if (balance.kind != Balance::Kind::angle || balance.columns.empty()) continue;
    if (std::ranges::count(columns, balance.columns[0].number) == 0) columns.push_back(balance.columns[0].number);
  }
  return columns;
}

}  // namespace kernfit::fitting
