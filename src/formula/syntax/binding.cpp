#include "formula/syntax/binding.hpp"

#include <algorithm>
#include <numbers>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "formula/syntax/states.hpp"
#include "formula/syntax/texts.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"

namespace kernfit::formula {
namespace {

class Binder {
 public:
  Binder(const Syntax& syntax, const std::vector<std::string>& parameters, const Table& table)
      : syntax_(syntax), parameters_(parameters), table_(table) {}

  Binding run(Sides sides) {
    std::vector<NodeId> roots = syntax_.fitted();
    if (sides == Sides::both) std::ranges::copy(syntax_.all(&Response::measured), std::back_inserter(roots));
    const auto column_of = [&](const Symbol& symbol) {
      return is_parameter(symbol) ? nullptr : column_for(syntax_, symbol, table_);
    };
    texts_ = find_text_meanings(syntax_, roots, table_, column_of, false, binding_.notes);

    binding_.responses = syntax_.responses;
    for (Response& response : binding_.responses) response.model = copy(response.model, false);
    if (!syntax_.signals.empty()) add_signals(roots);
    binding_.model_columns = binding_.columns.size();
    for (Response& response : binding_.responses)
      response.measured = sides == Sides::both ? copy(response.measured, true) : no_node;
    binding_.formula_columns = binding_.columns.size();
    for (Response& response : binding_.responses) response.sigma = copy(response.sigma, false);
    for (const auto& [input, sigma] : syntax_.uncertain) {
      const NodeId column = meaning(input, false);
      binding_.uncertain.push_back({binding_.graph[column].input, copy(sigma, false)});
    }
    for (const Definition& definition : syntax_.definitions) add_derived(definition);
    return std::move(binding_);
  }

 private:
  bool is_parameter(const Symbol& symbol) const {
    return !symbol.is_text && !symbol.is_column && symbol.signal < 0 &&
           std::ranges::count(parameters_, symbol.name) > 0;
  }

  bool is_column(NodeId node) const {
    const Node& own = binding_.graph[node];
    return own.op == Op::input && own.input >= std::ssize(parameters_) && !is_signal(own.input);
  }

  void add_signals(const std::vector<NodeId>& roots) {
    Signals signals = syntax_.signals;
    std::vector<bool> is_needed(signals.list.size());
    for (const int input : syntax_.graph.inputs_under(roots)) {
      if (syntax_.symbols[input].signal >= 0) is_needed[syntax_.symbols[input].signal] = true;
    }
    if (std::ranges::count(is_needed, true) == 0) return;
    for (std::size_t at = 0; at < is_needed.size(); ++at) {
      if (!is_needed[at]) signals.list[at].parts.clear();
    }
    std::erase_if(signals.doses, [&](const Dose& dose) { return !is_needed[dose.state]; });
    if (signals.parts_of(Signal::Kind::state, 0).empty()) signals.time = no_node;
    signals.for_each_node([&](NodeId& node) { node = copy(node, false); });
    check_columns(signals);
    for (const Definition& definition : syntax_.definitions) note_if_meant_as_first_value(definition);
    binding_.signals = std::move(signals);
  }

  void note_if_meant_as_first_value(const Definition& definition) {
    const std::string stem =
        definition.name.substr(0, definition.name.size() - (definition.name.ends_with("_0") ? 2 : 1));
    const int state = definition.name.ends_with('0') ? state_named(syntax_, stem) : -1;
    if (state < 0 || !syntax_.graph.is_constant(syntax_.signals.list[state].parts[1], 0) ||
        syntax_.graph.is_constant(definition.value.re, 0))
      return;
    binding_.notes.push_back(
        formatted("{0} starts at 0. To start it at {1}, write {0}(0) = {1}.", stem, definition.name));
  }

  void check_columns(const Signals& signals) const {
    const auto check = [&](bool holds, const char* problem, Span span) {
      if (!holds) throw InputError(problem + columns_text(table_) + pointer_to(syntax_.text, span));
    };
    if (signals.time != no_node) {
      check(is_column(signals.time), "what follows /d must be the column of time.",
            syntax_.symbols[syntax_.graph[syntax_.signals.time].input].span);
    }
    for (const Signal& signal : signals.list) {
      if (signal.kind != Signal::Kind::lookup || signal.parts.empty()) continue;
      check(is_column(signal.parts[1]) && is_column(signal.parts[2]),
            "the last two arguments of interp must be columns.", signal.span);
    }
    for (const Dose& dose : signals.doses) {
      const auto is_own_column = [&](NodeId id) { return is_column(id) && id != signals.time; };
      check(std::ranges::any_of(binding_.graph.needed_by(dose.amount), is_own_column),
            "a dose must use a column other than time, whose filled cells say when it is given.", dose.span);
    }
  }

  NodeId copy(NodeId root, bool is_response) {
    if (root == no_node) return root;
    std::vector<NodeId> meanings(syntax_.graph.size(), no_node);
    for (const NodeId id : syntax_.graph.needed_by(root)) {
      if (syntax_.graph[id].op == Op::input) meanings[id] = meaning(syntax_.graph[id].input, is_response);
    }
    return binding_.graph.copy(syntax_.graph, root, [&](NodeId id) { return meanings[id]; });
  }

  void add_derived(const Definition& definition) {
    const auto [re, im] = definition.value;
    const std::vector<int> inputs = syntax_.graph.inputs_under(im == no_node ? std::vector{re} : std::vector{re, im});
    const Symbol* stranger = nullptr;
    bool has_parameter = false;
    for (const int input : inputs) {
      const Symbol& symbol = syntax_.symbols[input];
      has_parameter |= is_parameter(symbol);
      if (is_parameter(symbol)) continue;
      if (symbol.is_text || symbol.signal >= 0 || column_for(syntax_, symbol, table_) != nullptr) return;
      if (!is_pi(symbol)) stranger = &symbol;
    }
    if (stranger != nullptr) {
      binding_.notes.push_back(formatted("{} is not reported: it uses {}, which is no parameter of the model.{}",
                                         in_quotes(definition.name), in_quotes(stranger->name),
                                         suggestion(stranger->name, parameters_)));
    } else if (has_parameter && im == no_node) {
      binding_.derived.push_back({definition.name, copy(re, false)});
    } else if (has_parameter) {
      binding_.derived.push_back({"re(" + definition.name + ")", copy(re, false)});
      binding_.derived.push_back({"im(" + definition.name + ")", copy(im, false)});
    }
  }

  NodeId meaning(int input, bool is_response) {
    const Symbol& symbol = syntax_.symbols[input];
    if (symbol.signal >= 0) return binding_.graph.input(first_signal + symbol.signal);
    if (symbol.is_text) return binding_.graph.constant(texts_.constants.at(input));
    const Column* column = column_for(syntax_, symbol, table_);
    const auto parameter = std::ranges::find(parameters_, symbol.name);
    if (is_parameter(symbol) && !is_response) {
      const std::string note = in_quotes(symbol.name) + " in the model is the parameter, not the column of that name.";
      const bool hides_column = column != nullptr && column->name == symbol.name && symbol.index.empty();
      if (hides_column && std::ranges::count(binding_.notes, note) == 0) binding_.notes.push_back(note);
      return binding_.graph.input(static_cast<int>(parameter - parameters_.begin()));
    }
    if (column != nullptr && symbol.index.empty()) return column_input(input, column);
    if (parameter != parameters_.end()) {
      throw OptionError(formatted("the response holds the parameter {}. Move it to the right of ~.{}",
                                  in_quotes(symbol.name), pointer_to(syntax_.text, symbol.span)));
    }
    if (is_pi(symbol)) return binding_.graph.constant(std::numbers::pi);
    reject(symbol, is_response);
  }

  NodeId column_input(int input, const Column* column) {
    const Symbol& symbol = syntax_.symbols[input];
    const auto has_name = [&](const Column* other) { return other->name == column->name; };
    const auto position = std::ranges::find_if(binding_.columns, has_name) - binding_.columns.begin();
    if (position == std::ssize(binding_.columns)) {
      if (texts_.codes.contains(input)) {
        Column coded = *column;
        coded.numbers = std::move(texts_.codes.at(input));
        column = binding_.texts.emplace_back(std::make_shared<Column>(std::move(coded))).get();
      } else {
        io::numeric_column(table_, *column, symbol.is_column ? "given by an option" : "in the formula");
      }
      binding_.columns.push_back(column);
      binding_.column_names.push_back(symbol.name);
      if (composed(column->name) != composed(symbol.name) || is_pi(symbol)) {
        binding_.notes.push_back(
            formatted("{} is taken as the column {}.", in_quotes(symbol.name), in_quotes(column->name)));
      }
    }
    return binding_.graph.input(static_cast<int>(parameters_.size() + position));
  }

  [[noreturn]] void reject(const Symbol& symbol, bool is_response) const {
    std::vector<std::string> known = parameters_;
    for (const Definition& definition : syntax_.definitions) known.push_back(definition.name);
    for (const Column& column : table_.columns) known.push_back(column.name);
    known.emplace_back("pi");
    // Any one letter is a slip away from any other.
    if (symbol.name.size() == 1) {
      std::erase_if(known,
                    [&](const std::string& name) { return !case_folded(name).starts_with(case_folded(symbol.name)); });
    }
    std::string advice = symbol.name == "e" ? " For e^x, write exp(x)." : suggestion(symbol.name, known);
    if (advice.empty()) advice = (is_response ? "" : " A parameter needs a --param.") + columns_text(table_);
    throw InputError(formatted("the formula uses {}, which is neither a column nor a parameter.{}{}",
                               in_quotes(symbol.name), advice, pointer_to(syntax_.text, symbol.span)));
  }

  const Syntax& syntax_;
  const std::vector<std::string>& parameters_;
  const Table& table_;
  TextMeanings texts_;
  Binding binding_;
};

}  // namespace

bool Binding::holds_text(std::size_t column) const {
  return std::ranges::any_of(texts, [&](const auto& text) { return text.get() == columns[column]; });
}

std::vector<int> Binding::inputs_on_row(std::vector<NodeId> roots) const {
  // A call comes after those in its arguments.
  for (int at = static_cast<int>(signals.list.size()) - 1; at >= 0; --at) {
    const Signal& signal = signals.list[at];
    if (std::ranges::count(graph.inputs_under(roots), first_signal + at) == 0) continue;
    if (signal.kind == Signal::Kind::lookup) roots.push_back(signal.parts[0]);
  }
  // Every row has its place in the order of time, whatever its own model reads.
  if (signals.time != no_node) roots.push_back(signals.time);
  std::vector<int> inputs = graph.inputs_under(roots);
  std::erase_if(inputs, is_signal);
  return inputs;
}

bool is_pi(const Symbol& symbol) { return symbol.name == "pi" || symbol.name == "\u03C0"; }

const Column* column_for(const Syntax& syntax, const Symbol& symbol, const Table& table) {
  const Column* column = symbol.signal < 0 ? table.find(symbol.name) : nullptr;
  if (column == nullptr || composed(column->name) == composed(symbol.name)) return column;
  const bool is_taken = std::ranges::any_of(syntax.symbols, [&](const Symbol& other) {
    return !other.is_text && (other.name == column->name || other.index == column->name);
  });
  return is_taken || is_pi(symbol) ? nullptr : column;
}

std::string columns_text(const Table& table) {
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> listed;
  for (const Column& column : table.columns) {
    if (listed.size() <= most_listed) listed.push_back(listed.size() < most_listed ? in_quotes(column.name) : "...");
  }
  return listed.empty() ? "" : " The columns are " + joined(listed, ", ") + ".";
}

Binding bind_names(const Syntax& syntax, const std::vector<std::string>& parameters, const Table& table, Sides sides) {
  return Binder(syntax, parameters, table).run(sides);
}

void check_parameters(const Syntax& syntax, const std::vector<std::string>& parameters, bool must_be_used) {
  const std::vector<Symbol> used = syntax.symbols_under(syntax.fitted());
  for (const std::string& name : parameters) {
    const auto definition = std::ranges::find(syntax.definitions, name, &Definition::name);
    if (definition != syntax.definitions.end()) {
      throw OptionError(formatted("{} is both a parameter and a definition. Drop one.{}", in_quotes(name),
                                  pointer_to(syntax.text, definition->span)));
    }
    if (const int state = state_named(syntax, name); state >= 0) {
      throw OptionError(
          formatted("{0} is both a parameter and a state. To fit its first value, write {1}(0) = {1}0.{2}",
                    in_quotes(name), name, pointer_to(syntax.text, syntax.signals.list[state].span)));
    }
    if (must_be_used && std::ranges::count(used, name, &Symbol::name) == 0) {
      throw OptionError(formatted("the model does not use the parameter {}, so it cannot be fitted.", in_quotes(name)));
    }
  }
}

void check_is_pointwise(const Syntax& syntax, std::string_view user) {
  if (syntax.signals.empty()) return;
  throw OptionError(formatted("{} takes no differential equation, conv or interp.{}", user,
                              pointer_to(syntax.text, syntax.signals.list[0].span)));
}

void check_is_one_curve(const Syntax& syntax, std::string_view user) {
  if (syntax.responses.size() > 1) throw OptionError(formatted("{} takes a formula with one response.", user));
  for (const Symbol& symbol : syntax.symbols_under(syntax.fitted())) {
    if (!symbol.index.empty())
      throw OptionError(formatted("{} takes no index.{}", user, pointer_to(syntax.text, symbol.span)));
  }
}

}  // namespace kernfit::formula
