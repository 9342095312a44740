#include "fit/problem/parameters.hpp"

#include <algorithm>
#include <cctype>

#include "core/require.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "fit/infer/posterior/priors.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/problem/sigmas.hpp"
#include "formula/syntax/binding.hpp"
#include "formula/syntax/states.hpp"

namespace kernfit::fitting {
namespace {

using formula::Symbol;
using formula::Syntax;

// Short names are all a letter apart, and numbered ones a digit apart, so neither counts.
bool is_slip_for(const std::string& typed, const std::string& meant) {
  const std::string name = case_folded(typed);
  const std::string other = case_folded(meant);
  if (name == other) return true;
  const auto is_digit = [](unsigned char letter) { return std::isdigit(letter) != 0; };
  // As "time" for "time (s)".
  if (name.size() > 1 && other.starts_with(name) &&
      std::string_view(" _([/").find(other[name.size()]) != std::string_view::npos)
    return true;
  std::string name_stem = name;
  std::string other_stem = other;
  std::erase_if(name_stem, is_digit);
  std::erase_if(other_stem, is_digit);
  const std::size_t shorter = std::min(name.size(), other.size());
  if (shorter < 3 || std::max(name.size(), other.size()) > 200 || name_stem == other_stem) return false;
  return edit_distance(name, other) <= (shorter < 7 ? 1U : 2U);
}

class ParameterFinder {
 public:
  ParameterFinder(const Table& table, const Syntax& syntax, const std::vector<Axis>& declared,
                  const std::string& group_column, const std::string& series_column)
      : table_(table),
        series_(series_column.empty() ? nullptr : table.find(series_column)),
        syntax_(syntax),
        declared_(names_of(declared)),
        set_aside_(group_column.empty() ? nullptr : table.find(group_column)),
        models_(syntax.with_parts(syntax.all(&formula::Response::model))) {}

  std::vector<Axis> run() const {
    const std::vector<Symbol> in_response = syntax_.symbols_under(syntax_.all(&formula::Response::measured));
    std::vector<Symbol> unknown;
    bool reads_column = false;
    for (const Symbol& symbol : syntax_.symbols_under(models_)) {
      reads_column |= !symbol.index.empty();
      if (std::ranges::count(declared_, symbol.name) > 0) continue;
      reads_column |= column_for(symbol) != nullptr;
      if (column_for(symbol) == nullptr && !formula::is_pi(symbol) &&
          std::ranges::count(in_response, symbol.name, &Symbol::name) == 0)
        unknown.push_back(symbol);
    }
    const std::vector<std::string> unused = unused_names();
    std::vector<Axis> found;
    for (const Symbol& symbol : unknown) {
      check_is_no_state_or_time(symbol);
      if (symbol.index.empty()) check_spelling(symbol, unused);
      found.push_back(Axis::unbounded(symbol.name));
    }
    // A constant needs one parameter at most, so one of these is meant for a column.
    if (!reads_column && !found.empty() && found.size() + declared_.size() > 1) {
      throw InputError(formatted("the model reads no column of {}: it has none called {}.{}", table_.source,
                                 joined(quoted(names_of(found)), " or "), formula::columns_text(table_)));
    }
    return found;
  }

 private:
  static std::vector<std::string> quoted(std::vector<std::string> names) {
    for (std::string& name : names) name = in_quotes(name);
    return names;
  }

  // The column of the groups is the model's only if it is spelled exactly so.
  const Column* column_for(const Symbol& symbol) const {
    const Column* column =
        symbol.is_text || !symbol.index.empty() ? nullptr : formula::column_for(syntax_, symbol, table_);
    return column == set_aside_ && column != nullptr && column->name != symbol.name ? nullptr : column;
  }

  std::vector<std::string> unused_names() const {
    std::vector<std::string> names = declared_;
    std::erase_if(
        names, [&](const std::string& name) { return std::ranges::count(syntax_.symbols, name, &Symbol::name) > 0; });
    std::vector<const Column*> used(syntax_.symbols.size());
    std::ranges::transform(syntax_.symbols, used.begin(), [&](const Symbol& symbol) {
      return symbol.index.empty() ? column_for(symbol) : table_.find(symbol.index);
    });
    for (const Column& column : table_.columns) {
      if (std::ranges::count(used, &column) == 0 && &column != set_aside_ && &column != series_)
        names.push_back(column.name);
    }
    std::vector<formula::NodeId> roots = syntax_.fitted();
    std::ranges::copy(syntax_.all(&formula::Response::measured), std::back_inserter(roots));
    const std::vector<formula::NodeId> needed = syntax_.graph.needed_by(roots);
    const std::vector<int> fitted = syntax_.graph.inputs_under(models_);
    for (const auto& [name, span, value] : syntax_.definitions) {
      // One that is made of the model's own parameters is there to be reported.
      const std::vector<int> inputs = syntax_.graph.inputs_under(value.re);
      const bool is_derived = !inputs.empty() && std::ranges::all_of(inputs, [&](int input) {
        const Symbol& symbol = syntax_.symbols[input];
        if (symbol.signal >= 0) return false;
        return formula::is_pi(symbol) || (std::ranges::count(fitted, input) > 0 && column_for(symbol) == nullptr);
      });
      if (!is_derived && !std::ranges::binary_search(needed, value.is_real() ? value.re : value.im))
        names.push_back(name);
    }
    return names;
  }

  void check_is_no_state_or_time(const Symbol& symbol) const {
    require<InputError>(formula::state_named(syntax_, symbol.name) < 0,
                        "{0} is a state, and no column. For its first value, write {1}(0).{2}", in_quotes(symbol.name),
                        symbol.name, pointer_to(syntax_.text, symbol.span));
    const formula::NodeId time = syntax_.signals.time;
    require<InputError>(time == formula::no_node || syntax_.symbols[syntax_.graph[time].input].name != symbol.name,
                        "what follows /d must be the column of time, and {} has no column {}.{}{}", table_.source,
                        in_quotes(symbol.name), formula::columns_text(table_), pointer_to(syntax_.text, symbol.span));
  }

  bool is_base_of_power(const Symbol& symbol) const {
    return std::ranges::any_of(syntax_.graph.needed_by(models_), [&](formula::NodeId id) {
      if (syntax_.graph[id].op != formula::Op::power) return false;
      const formula::Node& base = syntax_.graph[syntax_.graph[id].slots[0]];
      return base.op == formula::Op::input && syntax_.symbols[base.input].name == symbol.name;
    });
  }

  void check_spelling(const Symbol& symbol, const std::vector<std::string>& unused) const {
    const auto meant =
        std::ranges::find_if(unused, [&](const std::string& name) { return is_slip_for(symbol.name, name); });
    const std::string advice = meant != unused.end()              ? "Did you mean " + in_quotes(*meant) + "?"
                               : case_folded(symbol.name) == "pi" ? "Did you mean \"pi\"?"
                               : symbol.name == "np.pi" || symbol.name == "math.pi" ? "Did you mean \"pi\"?"
                               : symbol.name == "e" && is_base_of_power(symbol)     ? "For e^x, write exp(x)."
                                                                                    : "";
    require<InputError>(advice.empty(),
                        "the formula uses {}, which is neither a column nor a parameter. {}{}\nIf it is to be fitted, "
                        "name it with --param.",
                        in_quotes(symbol.name), advice, pointer_to(syntax_.text, symbol.span));
  }

  const Table& table_;
  // May be null.
  const Column* series_;
  const Syntax& syntax_;
  std::vector<std::string> declared_;
  // May be null.
  const Column* set_aside_;
  std::vector<formula::NodeId> models_;
};

}  // namespace

std::vector<Axis> find_parameters(const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                                  const FitOptions& options, const std::string& group_column) {
  std::vector<Axis> all = declared_axes(formula, axes, options);
  const Syntax syntax = with_sigmas(formula, sigma_texts(options), table, names_of(all));
  const std::vector<Axis> found = ParameterFinder(table, syntax, all, group_column, options.series).run();
  all.insert(all.end(), found.begin(), found.end());
  require<OptionError>(
      !all.empty(),
      "there is nothing to fit: every name in the model is a column. To fit one all the same, name it with --param.");
  sampling::Priors(options).narrow(all);
  check_axes_with(all, options);
  return all;
}

}  // namespace kernfit::fitting
