#include "formula_flags.hpp"

namespace kernfit::cli {

void FormulaFlags::add_to(Arguments& arguments, const std::string& model_help, const std::string& axis_help) {
  arguments.text("--model", "FORMULA", model_help, model);
  arguments.option("--param", "AXIS", axis_help, [this](const std::string& text) {
    const bool is_bare = text.find_first_of("=:,") == std::string::npos;
    axes.push_back(Axis::parse(is_bare ? text + "=-inf:inf" : text));
  });
}

}  // namespace kernfit::cli
