#include "formula/syntax/binding.hpp"

#include <algorithm>
#include <numbers>

#include "core/format.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "kernfit/error.hpp"

namespace kernfit::formula {
namespace {

class Binder {
 public:
  Binder(const Syntax& syntax, const std::vector<std::string>& parameters, const Table& table)
      : syntax_(syntax), parameters_(parameters), table_(table) {}

  Binding run(Sides sides) {
    binding_.model = copy(syntax_.model, false);
    binding_.model_columns = binding_.columns.size();
    if (sides == Sides::both && syntax_.response != no_node) binding_.response = copy(syntax_.response, true);
    return std::move(binding_);
  }

 private:
  NodeId copy(NodeId root, bool is_response) {
    std::vector<NodeId> meanings(syntax_.graph.size(), no_node);
    for (const NodeId id : syntax_.graph.needed_by(root)) {
      const Node& node = syntax_.graph[id];
      if (node.op == Op::input) meanings[id] = meaning(syntax_.symbols[node.input], is_response);
    }
    return binding_.graph.copy(syntax_.graph, root, [&](NodeId id) { return meanings[id]; });
  }

  NodeId meaning(const Symbol& symbol, bool is_response) {
    const Column* column = column_for(syntax_, symbol, table_);
    const auto parameter = std::ranges::find(parameters_, symbol.name);
    if (parameter != parameters_.end() && !is_response) {
      if (column != nullptr && column->name == symbol.name) {
        binding_.notes.push_back(in_quotes(symbol.name) +
                                 " in the model is the parameter, not the column of that name.");
      }
      return binding_.graph.input(static_cast<int>(parameter - parameters_.begin()));
    }
    if (column != nullptr) return column_input(symbol, column);
    if (parameter != parameters_.end()) {
      throw OptionError(formatted("the response holds the parameter {}. Move it to the right of ~.{}",
                                  in_quotes(symbol.name), pointer_to(syntax_.text, symbol.span)));
    }
    if (is_pi(symbol)) return binding_.graph.constant(std::numbers::pi);
    reject(symbol, is_response);
  }

  NodeId column_input(const Symbol& symbol, const Column* column) {
    const auto position = std::ranges::find(binding_.columns, column) - binding_.columns.begin();
    if (position == std::ssize(binding_.columns)) {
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
    for (const Symbol& definition : syntax_.definitions) known.push_back(definition.name);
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
  Binding binding_;
};

}  // namespace

bool is_pi(const Symbol& symbol) { return symbol.name == "pi" || symbol.name == "\u03C0"; }

const Column* column_for(const Syntax& syntax, const Symbol& symbol, const Table& table) {
  const Column* column = table.find(symbol.name);
  if (column == nullptr || composed(column->name) == composed(symbol.name)) return column;
  const bool is_taken = std::ranges::count(syntax.symbols, column->name, &Symbol::name) > 0;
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
  std::vector<std::string> used;
  for (const NodeId id : syntax.graph.needed_by(syntax.model)) {
    if (syntax.graph[id].op == Op::input) used.push_back(syntax.symbols[syntax.graph[id].input].name);
  }
  for (const std::string& name : parameters) {
    const auto definition = std::ranges::find(syntax.definitions, name, &Symbol::name);
    if (definition != syntax.definitions.end()) {
      throw OptionError(formatted("{} is both a parameter and a definition. Drop one.{}", in_quotes(name),
                                  pointer_to(syntax.text, definition->span)));
    }
    if (must_be_used && std::ranges::count(used, name) == 0) {
      throw OptionError(formatted("the model does not use the parameter {}, so it cannot be fitted.", in_quotes(name)));
    }
  }
}

}  // namespace kernfit::formula
