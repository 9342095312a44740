#include "formula_flags.hpp"

#include "core/text.hpp"

namespace kernfit::cli {

void FormulaFlags::add_to(Arguments& arguments, const std::string& model_help, const std::string& axis_help) {
  arguments.text("--model", "FORMULA", model_help, model);
  arguments.option("--param", "AXIS", axis_help, [this](const std::string& text) {
    const bool is_bare = text.find_first_of("=:,") == std::string::npos;
    axes.push_back(Axis::parse(is_bare ? text + "=-inf:inf" : text));
  });
}

void SigmaFlags::apply_to(FitOptions& options, const Table& table) const {
  options.sigma.clear();
  for (const std::string& text : texts) {
    const std::size_t sign = text.find('=');
    const bool compares =
        sign != std::string::npos && (text[sign + 1] == '=' || text.substr(0, sign).find_last_of("<>!") + 1 == sign);
    if (sign == std::string::npos || compares || table.find(text) != nullptr) {
      options.sigma = text;
      continue;
    }
    std::string name(trim(text.substr(0, sign)));
    std::erase(name, '`');
    if (!options.sigmas.emplace(name, trim(text.substr(sign + 1))).second)
      throw OptionError("--sigma is given twice for " + in_quotes(name) + ".");
  }
}

}  // namespace kernfit::cli
