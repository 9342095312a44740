#include "mlp/options/named_options.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/option_values.hpp"
#include "core/text.hpp"
#include "kernfit/error.hpp"
#include "mlp/options/names.hpp"

namespace kernfit::mlp {
namespace {

using Form = NamedOption::Form;

std::vector<int> parse_hidden(const std::string& text) {
  std::vector<int> sizes;
  if (text == "none") return sizes;
  for (const std::string& size : split(text, ',')) sizes.push_back(parse_int("each size in --hidden", size));
  return sizes;
}

void parse_class_weights(const std::string& text, TrainOptions& options) {
  if (text == "none") return;
  if (text == "balanced") {
    options.balance_classes = true;
    return;
  }
  // A label may hold commas or equals signs, so an entry ends only at "=NUMBER".
  std::string entry;
  for (const std::string& piece : split(text, ',')) {
    entry += piece;
    const std::size_t equals = entry.rfind('=');
    const auto weight = equals == std::string::npos ? std::nullopt : text_number(trim(entry.substr(equals + 1)));
    if (weight) options.class_weights[std::string(trim(entry.substr(0, equals)))] = *weight;
    entry += ',';
    if (weight) entry.clear();
  }
  if (!entry.empty()) throw OptionError("--class-weight takes balanced or LABEL=X,..., not " + in_quotes(text) + ".");
}

NamedOption number(const std::string& name, std::optional<double> TrainOptions::* field) {
  return {name, Form::number, "X",
          [=](TrainOptions& options, const std::string& text) { options.*field = parse_number("--" + name, text); }};
}

NamedOption whole(const std::string& name, std::optional<int> TrainOptions::* field) {
  return {name, Form::whole, "N",
          [=](TrainOptions& options, const std::string& text) { options.*field = parse_int("--" + name, text); }};
}

// With `unset`, that word leaves the choice to the recipe.
template <class Enum, class Names>
NamedOption choice(const std::string& name, std::optional<Enum> TrainOptions::* field, const Names& names,
                   const char* unset = nullptr) {
  std::vector<std::string> words(names.begin(), names.end());
  if (unset != nullptr) words.emplace_back(unset);
  return {name, Form::word, joined(words, "|"), [=](TrainOptions& options, const std::string& text) {
            const std::size_t chosen = parse_choice("--" + name, text, words);
            options.*field = chosen < names.size() ? std::optional(static_cast<Enum>(chosen)) : std::nullopt;
          }};
}

std::vector<NamedOption> list_options() {
  using Text = const std::string&;
  return {
      choice("recipe", &TrainOptions::recipe, recipe_names),
      choice("activation", &TrainOptions::activation, activation_names),
      choice("output-activation", &TrainOptions::output_activation, activation_names),
      choice("loss", &TrainOptions::loss, loss_names),
      choice("optimizer", &TrainOptions::optimizer, optimizer_names),
      choice("schedule", &TrainOptions::schedule, schedule_names),
      choice("scale", &TrainOptions::scale, scale_names),
      choice("precision", &TrainOptions::precision, precision_names, "auto"),
      number("rate", &TrainOptions::rate),
      number("momentum", &TrainOptions::momentum),
      number("tolerance", &TrainOptions::tolerance),
      number("validation", &TrainOptions::validation),
      number("l2", &TrainOptions::l2),
      number("dropout", &TrainOptions::dropout),
      whole("batch", &TrainOptions::batch),
      whole("epochs", &TrainOptions::epochs),
      whole("patience", &TrainOptions::patience),
      whole("bins", &TrainOptions::bins),
      {"hidden", Form::sizes, "N,N,...", [](TrainOptions& options, Text text) { options.hidden = parse_hidden(text); }},
      {"seed", Form::whole, "N",
       [](TrainOptions& options, Text text) { options.seed = parse_count("--seed", text, UINT64_MAX); }},
      {"nesterov", Form::word, "no|yes",
       [](TrainOptions& options, Text text) { options.nesterov = parse_choice("nesterov", text, {"no", "yes"}) == 1; }},
      {"class-weight", Form::phrase, "balanced|LABEL=X,...",
       [](TrainOptions& options, Text text) { parse_class_weights(text, options); }}};
}

}  // namespace

const NamedOption& named_option(std::string_view name) {
  static const std::vector<NamedOption> all = list_options();
  std::string spelled = lower_case(name.substr(name.starts_with("--") ? 2 : 0));
  std::ranges::replace(spelled, '_', '-');
  const auto found = std::ranges::find(all, spelled, &NamedOption::name);
  if (found != all.end()) return *found;
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &NamedOption::name);
  std::ranges::sort(names);
  throw OptionError(formatted("{} is not an option that can be tuned.{} Those are {}.", in_quotes(name),
                              suggestion(spelled, names), joined(names, ", ")));
}

}  // namespace kernfit::mlp
