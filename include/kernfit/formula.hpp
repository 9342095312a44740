// A model written as text. docs/formulas.md gives the language.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit {

namespace formula {
struct Syntax;
}

/// Definitions, and one `response ~ model` or more. Which names are parameters and which are columns is settled where
/// it is used. Immutable: copies are cheap, and threads may share one.
class Formula {
 public:
  /// Throws OptionError, pointing at the character at fault.
  explicit Formula(std::string_view text);
  static Formula read(const std::filesystem::path& path);

  const std::string& text() const;
  /// The run of each a[run]. With these as `ReadOptions::verbatim_columns`, the labels are as the file has them.
  std::vector<std::string> index_columns() const;
  /// The model's value, given one for each of its names.
  double evaluate(const std::map<std::string, double>& values) const;

 private:
  friend struct formula::Syntax;
  std::shared_ptr<const formula::Syntax> syntax_;
};

}  // namespace kernfit
