#include "kernfit/formula.hpp"

#include <algorithm>

#include "core/require.hpp"
#include "core/unicode.hpp"
#include "formula/run/evaluator.hpp"
#include "formula/syntax/binding.hpp"
#include "io/encoding.hpp"
#include "io/input_bytes.hpp"
#include "kernfit/error.hpp"

namespace kernfit {

Formula::Formula(std::string_view text)
    : syntax_(std::make_shared<formula::Syntax>(formula::parse(valid_utf8(text), formula::Dialect::formula))) {
  require<OptionError>(syntax_->text == text, "the formula is not UTF-8.");
}

Formula Formula::read(const std::filesystem::path& path) {
  return Formula(io::decode_text(io::read_bytes(path, formula::most_formula_bytes), "UTF-8", io::source_name(path)));
}

const std::string& Formula::text() const { return syntax_->text; }

std::vector<std::string> Formula::index_columns() const {
  std::vector<std::string> names;
  for (const formula::Symbol& symbol : syntax_->symbols) {
    if (!symbol.index.empty() && std::ranges::count(names, symbol.index) == 0) names.push_back(symbol.index);
  }
  return names;
}

double Formula::evaluate(const std::map<std::string, double>& values) const {
  std::vector<std::string> names;
  std::vector<double> numbers;
  for (const auto& [name, value] : values) {
    names.push_back(name);
    numbers.push_back(value);
  }
  formula::check_is_one_curve(*syntax_, "evaluate");
  formula::check_is_pointwise(*syntax_, "evaluate");
  formula::check_parameters(*syntax_, names, false);
  const formula::Binding binding = formula::bind_names(*syntax_, names, {}, formula::Sides::model);
  formula::Evaluator evaluator(binding.graph, binding.model(), names.size());
  evaluator.set_parameters(numbers);
  return evaluator.on_all_rows({}, 1)[0];
}

}  // namespace kernfit
