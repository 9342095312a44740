// A thin face on CLI11. It keeps that heavy header in one file, and reads numbers strictly (CLI11 takes 010 as octal).
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/option_values.hpp"
#include "kernfit/error.hpp"

namespace CLI {
class App;
}

namespace kernfit::cli {

template <class Value>
using Choices = std::vector<std::pair<std::string, Value>>;

// Declares one command's arguments. The variables must live until the command has run.
class Arguments {
 public:
  using Setter = std::function<void(const std::string&)>;

  explicit Arguments(CLI::App& app) : app_(app) {}

  // The heading in --help of the options that follow.
  void group(std::string heading) { group_ = std::move(heading); }
  void example(const std::string& text);

  void positional(const std::string& name, const std::string& help, std::string& value);
  void positional(const std::string& name, const std::string& help, std::vector<std::string>& values);
  void flag(const std::string& flag, const std::string& help, bool& value);
  // --name and --no-name. Without either, the value stays unset.
  void toggle(const std::string& name, const std::string& yes_help, const std::string& no_help,
              std::optional<bool>& value);
  // `set` is called for each time the option is given.
  void option(const std::string& flag, const std::string& kind, const std::string& help, const Setter& set);

  void text(const std::string& flag, const std::string& kind, const std::string& help, std::string& value);
  void list(const std::string& flag, const std::string& help, std::vector<std::string>& values);

  template <class Target>
  void number(const std::string& flag, const std::string& help, Target& value) {
    option(flag, "X", help, [flag, &value](const std::string& text) { value = parse_number(flag, text); });
  }

  template <class Target>
  void integer(const std::string& flag, const std::string& help, Target& value) {
    option(flag, "N", help, [flag, &value](const std::string& text) { value = parse_int(flag, text); });
  }

  template <class Value>
  void choice(const std::string& flag, const std::string& help, Value& value, const Choices<Value>& choices) {
    std::vector<std::string> names;
    std::string kind;
    for (const auto& entry : choices) kind += (kind.empty() ? "" : "|") + names.emplace_back(entry.first);
    option(flag, kind, help,
           [=, &value](const std::string& text) { value = choices[parse_choice(flag, text, names)].second; });
  }

 private:
  CLI::App& app_;
  std::string group_ = "Options";
};

struct Command {
  std::string name;
  std::string summary;
  // Declares the arguments, and returns what runs the command and gives its exit status.
  std::function<std::function<int()>(Arguments&)> define;
};

// Parses the command line and runs the command. Throws OptionError for bad usage.
int run_command(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace kernfit::cli
