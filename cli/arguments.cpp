#include "arguments.hpp"

#include <CLI/CLI.hpp>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace kernfit::cli {
namespace {

std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  const bool is_top = &command == &app;
  const std::string help = formatted(" See kernfit {}--help.", is_top ? "" : command.get_name() + " ");
  const std::vector<std::string> extras = app.remaining(true);
  if (extras.empty()) return (is_top ? "name a command." : std::string(error.what()) + ".") + help;

  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());
  for (const CLI::App* other : command.get_subcommands({})) known.push_back(other->get_name());
  const std::string& extra = extras.front();
  const char* kind = extra.starts_with('-') ? "an option" : is_top ? "a command" : "expected";
  return formatted("{} is not {} here.{}{}", in_quotes(extra), kind, suggestion(split(extra, '=')[0], known), help);
}

}  // namespace

void Arguments::example(const std::string& text) { app_.footer("Example:\n  " + text); }

void Arguments::positional(const std::string& name, const std::string& help, std::string& value) {
  app_.add_option(name, value, help)->required()->type_name("");
}

void Arguments::positional(const std::string& name, const std::string& help, std::vector<std::string>& values) {
  app_.add_option(name, values, help)->required()->type_name("");
}

void Arguments::flag(const std::string& flag, const std::string& help, bool& value) {
  app_.add_flag(flag, value, help)->group(group_);
}

void Arguments::toggle(const std::string& name, const std::string& yes_help, const std::string& no_help,
                       std::optional<bool>& value) {
  // The count is negative for --name=no.
  app_.add_flag_function("--" + name, [&value](std::int64_t count) { value = count > 0; }, yes_help)->group(group_);
  app_.add_flag_function("--no-" + name, [&value](std::int64_t count) { value = count <= 0; }, no_help)->group(group_);
}

void Arguments::option(const std::string& flag, const std::string& kind, const std::string& help, const Setter& set) {
  const auto set_each = [set](const CLI::results_t& values) {
    for (const std::string& value : values) set(value);
    return true;
  };
  app_.add_option(flag, set_each, help)
      ->type_name(kind)
      ->group(group_)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void Arguments::text(const std::string& flag, const std::string& kind, const std::string& help, std::string& value) {
  option(flag, kind, help, [flag, &value](const std::string& text) {
    if (text.empty()) throw OptionError(split(flag, ',').back() + " was given an empty value.");
    value = text;
  });
}

void Arguments::list(const std::string& flag, const std::string& help, std::vector<std::string>& values) {
  option(flag, "COLS", help, [&values](const std::string& text) { values.push_back(text); });
}

int run_command(const std::vector<Command>& commands, int argc, const char* const* argv) {
  CLI::App app("Fits small models to data at the hardware's limit.", "kernfit");
  app.set_version_flag("--version", "kernfit " KERNFIT_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Example:\n  kernfit train houses.csv --target price\n\nkernfit COMMAND --help lists a command's options.");
  std::map<std::string, std::function<int()>> runners;
  for (const Command& command : commands) {
    Arguments arguments(*app.add_subcommand(command.name, command.summary));
    runners[command.name] = command.define(arguments);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    write_file("-", text.str());
    return 0;
  } catch (const CLI::ParseError& error) {
    throw OptionError(explain(app, error));
  }
  return runners.at(app.get_subcommands().front()->get_name())();
}

}  // namespace kernfit::cli
