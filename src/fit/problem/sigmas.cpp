#include "fit/problem/sigmas.hpp"

#include <algorithm>

#include "core/require.hpp"
#include "core/text.hpp"
#include "formula/syntax/binding.hpp"

namespace kernfit::fitting {
namespace {

class SigmaReader {
 public:
  SigmaReader(const Formula& formula, const Table& table, const std::vector<std::string>& declared)
      : syntax_(formula::Syntax::of(formula)), table_(table), declared_(declared) {}

  formula::Syntax run(const SigmaTexts& texts) {
    for (const auto& [name, text] : texts.named) {
      if (formula::Response* response = response_named(name)) {
        require<OptionError>(response->sigma == formula::no_node, "--sigma is given twice for {}.", in_quotes(name));
        response->sigma = read(text, response->model);
      } else {
        formula::check_is_pointwise(
            syntax_, "--sigma names " + in_quotes(name) + ", which is no response, and a fit with errors in a column");
        syntax_.uncertain.push_back({input_named(name), read(text, formula::no_node)});
      }
    }
    for (formula::Response& response : syntax_.responses) {
      if (response.sigma == formula::no_node && !texts.others.empty())
        response.sigma = read(texts.others, response.model);
      require<OptionError>(response.sigma != formula::no_node || syntax_.uncertain.empty(),
                           "errors in a column are weighed against those of the response, so {} needs a --sigma too.",
                           in_quotes(response.name));
    }
    return std::move(syntax_);
  }

 private:
  // As it is written, or else by its one column.
  formula::Response* response_named(const std::string& name) {
    const auto written = std::ranges::find(syntax_.responses, name, &formula::Response::name);
    if (written != syntax_.responses.end()) return &*written;
    for (formula::Response& response : syntax_.responses) {
      const std::vector<formula::Symbol> symbols = syntax_.symbols_under({response.measured});
      if (symbols.size() == 1 && is_called(symbols[0], name)) return &response;
    }
    return nullptr;
  }

  bool is_called(const formula::Symbol& symbol, const std::string& name) const {
    const Column* column = formula::column_for(syntax_, symbol, table_);
    return symbol.name == name || (column != nullptr && column == table_.find(name));
  }

  int input_named(const std::string& name) const {
    std::vector<std::string> known;
    for (const int input : syntax_.graph.inputs_under(syntax_.all(&formula::Response::model))) {
      const formula::Symbol& symbol = syntax_.symbols[input];
      const Column* column = symbol.is_text ? nullptr : formula::column_for(syntax_, symbol, table_);
      if (column == nullptr || column->is_text || std::ranges::count(declared_, symbol.name) > 0) continue;
      if (is_called(symbol, name)) return input;
      known.push_back(symbol.name);
    }
    for (const formula::Response& response : syntax_.responses) known.push_back(response.name);
    throw InputError(formatted("--sigma names {}, which is neither a response nor a column that the model reads.{}",
                               in_quotes(name), suggestion(name, known)));
  }

  formula::NodeId read(const std::string& text, formula::NodeId model) {
    if (const Column* column = table_.find(text)) {
      syntax_.symbols.push_back({.name = column->name, .is_column = true});
      return syntax_.graph.input(static_cast<int>(syntax_.symbols.size()) - 1);
    }
    const std::size_t known = syntax_.symbols.size();
    formula::NodeId node = formula::no_node;
    try {
      node = formula::parse_more(syntax_, text, model);
    } catch (const OptionError& error) {
      throw InputError(formatted("{} has no column {}.{} Nor is that an expression: {}", table_.source, in_quotes(text),
                                 suggestion(text, column_names()), error.what()));
    }
    for (const formula::Symbol& symbol : std::span(syntax_.symbols).subspan(known)) check_is_known(symbol);
    return node;
  }

  void check_is_known(const formula::Symbol& symbol) const {
    if (symbol.is_text || symbol.signal >= 0 || formula::is_pi(symbol) ||
        std::ranges::count(declared_, symbol.name) > 0)
      return;
    if (symbol.index.empty() && formula::column_for(syntax_, symbol, table_) != nullptr) return;
    throw InputError(formatted("{} has no column {}.{} If it is a sigma to be fitted, name it with --param.{}",
                               table_.source, in_quotes(symbol.name), suggestion(symbol.name, column_names()),
                               pointer_to(syntax_.text, symbol.span)));
  }

  std::vector<std::string> column_names() const {
    std::vector<std::string> names(table_.columns.size());
    std::ranges::transform(table_.columns, names.begin(), &Column::name);
    return names;
  }

  formula::Syntax syntax_;
  const Table& table_;
  const std::vector<std::string>& declared_;
};

}  // namespace

SigmaTexts sigma_texts(const FitOptions& options) {
  // The brackets keep it from naming a column.
  if (options.loss == FitLoss::binomial) return {options.trials.empty() ? "(1)" : options.trials};
  return {options.sigma, options.sigmas};
}

formula::Syntax with_sigmas(const Formula& formula, const SigmaTexts& texts, const Table& table,
                            const std::vector<std::string>& declared) {
  return SigmaReader(formula, table, declared).run(texts);
}

}  // namespace kernfit::fitting
