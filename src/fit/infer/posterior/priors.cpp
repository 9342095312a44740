#include "fit/infer/posterior/priors.hpp"

#include <algorithm>
#include <numbers>

#include "core/require.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/problem/problem.hpp"
#include "formula/syntax/binding.hpp"
#include "formula/syntax/parser.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {

// The formulas are in x, and in a, b and c for the arguments.
struct Family {
  const char* name;
  // As Stan has them. Those from `first_positive` on must be above 0, and so must the degrees of freedom.
  const char* arguments;
  std::size_t first_positive;
  double low;
  double high;
  const char* cost;
  const char* curvature;
  const char* typical;
};

namespace {

constexpr std::array families{
    Family{"normal", "mean, sd", 1, -INFINITY, INFINITY, "((x - a)/b)^2", "1/b^2", "a"},
    Family{"lognormal", "mean, sd", 1, 0, INFINITY, "((log(x) - a)/b)^2 + 2*log(x)", "1/(b*x)^2", "exp(a)"},
    Family{"cauchy", "centre, scale", 1, -INFINITY, INFINITY, "2*log1p(((x - a)/b)^2)", "2/(b^2 + (x - a)^2)", "a"},
    Family{"student_t", "freedom, centre, scale", 2, -INFINITY, INFINITY, "(a + 1)*log1p(((x - b)/c)^2/a)",
           "(a + 1)/(a*c^2 + (x - b)^2)", "b"},
    Family{"exponential", "rate", 0, 0, INFINITY, "2*a*x", "a/x", "1/a"},
    Family{"gamma", "shape, rate", 0, 0, INFINITY, "2*(b*x - (a - 1)*log(x))", "b/x", "a/b"},
    Family{"beta", "alpha, beta", 0, 0, 1, "2*((1 - a)*log(x) + (1 - b)*log1p(-x))", "(a + b)/(x*(1 - x))",
           "a/(a + b)"},
};

// `of_symbol` gives the node that stands for a name.
template <class OfSymbol>
NodeId expression(const std::string& text, formula::Graph& graph, const OfSymbol& of_symbol) {
  const formula::Syntax syntax = formula::parse(text, formula::Dialect::formula);
  return graph.copy(syntax.graph, syntax.responses[0].model, [&](NodeId id) {
    return syntax.graph[id].op == Op::input ? of_symbol(syntax.symbols[syntax.graph[id].input]) : formula::no_node;
  });
}

double number_of(const std::string& text) {
  require<OptionError>(!trim(text).empty() && text.find('~') == std::string::npos, "{} is not a number.",
                       in_quotes(text));
  formula::Graph graph;
  const NodeId root = expression(text, graph, [&](const formula::Symbol& symbol) {
    require<OptionError>(formula::is_pi(symbol), "its arguments are numbers, and may hold no name such as {}.",
                         in_quotes(symbol.name));
    return graph.constant(std::numbers::pi);
  });
  require<OptionError>(graph[root].op == Op::constant && std::isfinite(graph[root].value), "{} is not a finite number.",
                       in_quotes(trim(text)));
  return graph[root].value;
}

std::vector<double> numbers_of(std::string_view list) {
  std::vector<double> numbers;
  std::string own;
  for (int depth = 0; const char letter : std::string(list) + ',') {
    depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
    if (letter != ',' || depth != 0)
      own += letter;
    else
      numbers.push_back(number_of(std::exchange(own, {})));
  }
  require<OptionError>(own.empty(), "its brackets do not match.");
  return numbers;
}

}  // namespace

Distribution::Distribution(std::string_view text) {
  const std::size_t open = text.find('(');
  const std::string name = lower_case(trim(text.substr(0, open)));
  std::vector<std::string> names;
  for (const Family& family : families) {
    if (names.emplace_back(family.name) == name) family_ = &family;
  }
  require<OptionError>(family_ != nullptr, "there is no distribution {}.{} There are {}.{}", in_quotes(name),
                       suggestion(name, names), joined(names, ", "),
                       name == "uniform" ? " A prior is already flat over the range of --param." : "");
  const std::vector<std::string> wanted = split(family_->arguments, ',');
  if (open != std::string_view::npos && text.ends_with(')'))
    arguments_ = numbers_of(text.substr(open + 1, text.size() - open - 2));
  require<OptionError>(arguments_.size() == wanted.size(), "write it as {}({}).", name, family_->arguments);
  for (std::size_t at = 0; at < wanted.size(); ++at) {
    require<OptionError>(arguments_[at] > 0 || (at < family_->first_positive && wanted[at] != "freedom"),
                         "the {} of {}({}) must be above 0.", trim(wanted[at]), name, family_->arguments);
  }
}

NodeId Distribution::build(const char* text, formula::Graph& graph, NodeId value) const {
  return expression(text, graph, [&](const formula::Symbol& symbol) {
    return symbol.name == "x" ? value : graph.constant(arguments_[symbol.name[0] - 'a']);
  });
}

NodeId Distribution::cost(formula::Graph& graph, NodeId value) const { return build(family_->cost, graph, value); }

double Distribution::cost(double value) const {
  formula::Graph graph;
  const NodeId root = cost(graph, graph.constant(value));
  return graph[root].value;
}

NodeId Distribution::curvature(formula::Graph& graph, NodeId value) const {
  return build(family_->curvature, graph, value);
}

double Distribution::typical_value() const {
  formula::Graph graph;
  const NodeId root = build(family_->typical, graph, formula::no_node);
  return graph[root].value;
}

void Distribution::narrow(Axis& axis) const {
  if (grid::is_discrete(axis)) return;
  const double low = std::max(grid::least(axis), family_->low);
  const double high = std::min(grid::most(axis), family_->high);
  require<OptionError>(low < high, "the {} prior of {} is 0 all over its range.", family_->name, in_quotes(axis.name));
  if (low > grid::least(axis) || high < grid::most(axis)) std::tie(axis.low, axis.high) = std::pair(low, high);
}

Priors::Priors(const FitOptions& options) {
  for (const std::string& list : options.posterior ? options.posterior->priors : std::vector<std::string>()) {
    for (const std::string& text : split(list, ';')) {
      const std::size_t tilde = text.find('~');
      std::string name = composed(trim(text.substr(0, tilde)));
      std::erase(name, '`');
      if (name.empty() && tilde == std::string::npos && !all_.empty()) continue;
      require<OptionError>(tilde != std::string::npos && !name.empty(),
                           "--prior takes a parameter and a distribution, as in 'a ~ normal(1, 0.5)', not {}.",
                           in_quotes(text));
      require<OptionError>(std::ranges::count(names(), name) == 0, "--prior is given twice for {}.", in_quotes(name));
      try {
        all_.emplace_back(name, Distribution(trim(std::string_view(text).substr(tilde + 1))));
      } catch (const OptionError& error) {
        throw OptionError(formatted("--prior {}: {}", in_quotes(trim(text)), error.what()));
      }
    }
  }
}

const Distribution* Priors::of(const std::string& name) const {
  for (const std::string& spelling : {composed(name), composed(without_label(name))}) {
    const auto found = std::ranges::find(all_, spelling, &std::pair<std::string, Distribution>::first);
    if (found != all_.end()) return &found->second;
  }
  return nullptr;
}

void Priors::narrow(std::vector<Axis>& axes) const {
  for (Axis& axis : axes) {
    if (const Distribution* own = of(axis.name)) own->narrow(axis);
  }
}

std::vector<std::string> Priors::names() const {
  std::vector<std::string> names(all_.size());
  std::ranges::transform(all_, names.begin(), &std::pair<std::string, Distribution>::first);
  return names;
}

void Priors::check_names(const std::vector<std::string>& known) const {
  for (const std::string& name : names()) {
    const auto is_it = [&](const std::string& other) {
      return composed(other) == name || composed(without_label(other)) == name;
    };
    require<OptionError>(std::ranges::any_of(known, is_it), "--prior names {}, which is not sampled.{} It can name {}.",
                         in_quotes(name), suggestion(name, known), joined(known, ", "));
  }
}

void check_posterior_options(const FitOptions& options) {
  constexpr int most_ess = 1'000'000;
  if (!options.posterior) return;
  static_cast<void>(Priors(options));
  const int ess = options.posterior->ess.value_or(1);
  require<OptionError>(ess >= 1 && ess <= most_ess, "--ess must be from 1 to {}, not {}.", most_ess, ess);
  require<OptionError>(options.polish, "--posterior needs the polish. Drop --no-polish.");
  require<OptionError>(options.loss != FitLoss::huber,
                       "--posterior needs a likelihood, and Huber's loss is none. Give --loss cauchy or absolute.");
  require<OptionError>(!options.relative_sigma || !is_for_counts(options.loss),
                       "--posterior needs a likelihood, and counts under --relative-sigma have none. Drop that flag.");
}

}  // namespace kernfit::fitting::sampling
