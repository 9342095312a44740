#include "mlp/tune/space.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "grid/axis.hpp"
#include "kernfit/error.hpp"
#include "mlp/options/named_options.hpp"
#include "mlp/options/settings.hpp"

namespace kernfit {
namespace {

using Form = mlp::NamedOption::Form;

constexpr std::uint64_t most_settings = 100'000;
constexpr std::uint64_t usual_count = 5;

std::vector<std::string> range_values(std::string_view text, Form form) {
  if (std::ranges::count(text, '=') > 1)
    throw OptionError(formatted("the axis {} has a second \"=\".", in_quotes(text)));
  Axis axis = Axis::parse(text);
  if (axis.count == 0) axis.count = usual_count;
  if (axis.count > most_settings || !std::isfinite(axis.low) || !std::isfinite(axis.high)) {
    throw OptionError(
        formatted("the axis {} needs finite ends and at most {} points.", in_quotes(text), most_settings));
  }
  std::vector<std::string> values;
  for (const double value : grid::values_from(axis, 0, axis.count)) {
    values.push_back(form == Form::number ? number_text(value) : formatted("{:.0f}", value));
  }
  return values;
}

std::vector<std::uint64_t> draw_indices(std::uint64_t size, std::size_t trials, u64 seed) {
  const std::uint64_t count = trials == 0 ? size : std::min<std::uint64_t>(trials, size);
  if (count > most_settings) {
    throw OptionError(formatted("that is {} settings, and at most {} can be tried. Sample them, as with --trials 200.",
                                count, most_settings));
  }
  // Floyd's way: each subset is as likely as any other, and no draw is wasted.
  std::set<std::uint64_t> drawn;
  for (std::uint64_t end = size - count; end < size; ++end) {
    if (!drawn.insert(random_bits(mlp::random_key(seed, mlp::Draw::trials), end) % (end + 1)).second) drawn.insert(end);
  }
  return {drawn.begin(), drawn.end()};
}

}  // namespace

TuneAxis TuneAxis::parse(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    throw OptionError(formatted(
        "the axis {} needs a name and values, as in rate=1e-4:1e-1:8:log or 'hidden=64|128,128'.", in_quotes(text)));
  }
  const mlp::NamedOption& option = mlp::named_option(trim(text.substr(0, equals)));
  std::string list(text.substr(equals + 1));
  const bool takes_numbers = option.form != Form::word && option.form != Form::phrase;
  if (takes_numbers && list.find(':') != std::string::npos) return {option.name, range_values(text, option.form)};
  if (option.form != Form::sizes && option.form != Form::phrase) std::ranges::replace(list, ',', '|');
  TuneAxis axis{option.name, split(list, '|')};
  for (std::string& value : axis.values) value = std::string(trim(value));
  return axis;
}

namespace mlp {

Space::Space(const TuneOptions& options) : shared_(options.training) {
  constexpr int most_folds = 1000;
  if (options.folds < 2 || options.folds > most_folds) {
    throw OptionError(formatted("--folds must be from 2 to {}, not {}.", most_folds, options.folds));
  }
  std::vector<Axis> positions;
  for (const TuneAxis& given : options.axes) {
    TuneAxis& axis = axes_.emplace_back(TuneAxis{named_option(given.name).name});
    std::set<std::string> seen;
    std::ranges::copy_if(given.values, std::back_inserter(axis.values),
                         [&](const auto& value) { return seen.insert(value).second; });
    if (axis.values.empty()) throw OptionError(formatted("the axis {} has no values.", in_quotes(axis.name)));
    positions.push_back({axis.name, 0, static_cast<double>(axis.values.size() - 1), axis.values.size()});
  }
  indices_ = draw_indices(Grid(std::move(positions)).size(), options.trials, shared_.seed);
  for (const std::uint64_t index : indices_) check(index);
}

void Space::check(std::uint64_t index) {
  try {
    const TrainOptions setting = options(index);
    resolve_settings(setting, {});
    const std::optional<Task> task = task_from_options(setting);
    if (task && task_ && task != task_) throw OptionError("some settings are for regression, and some for classes.");
    if (task) task_ = task;
  } catch (const OptionError& error) {
    if (axes_.empty() || shared_.target.empty()) throw;
    std::vector<std::string> pairs = values(index);
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) pairs[axis] = axes_[axis].name + "=" + pairs[axis];
    throw OptionError(formatted("with {}: {}", in_quotes(joined(pairs, " ")), error.what()));
  }
}

std::vector<std::string> Space::values(std::uint64_t index) const {
  std::vector<std::string> values(axes_.size());
  for (std::size_t axis = axes_.size(); axis-- > 0; index /= axes_[axis].values.size()) {
    values[axis] = axes_[axis].values[index % axes_[axis].values.size()];
  }
  return values;
}

TrainOptions Space::options(std::uint64_t index) const {
  TrainOptions setting = shared_;
  const std::vector<std::string> chosen = values(index);
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) named_option(axes_[axis].name).set(setting, chosen[axis]);
  return setting;
}

}  // namespace mlp
}  // namespace kernfit
