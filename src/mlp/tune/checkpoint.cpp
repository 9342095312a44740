#include "mlp/tune/checkpoint.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/atomic_file.hpp"
#include "core/checksum.hpp"
#include "core/require.hpp"
#include "io/input_bytes.hpp"
#include "io/json_depth.hpp"
#include "kernfit/error.hpp"
#include "mlp/model/score.hpp"
#include "mlp/options/names.hpp"

namespace kernfit::mlp {
namespace {

using nlohmann::json;

constexpr const char* checkpoint_format_name = "kernfit-tune";
constexpr int checkpoint_format_version = 1;

std::string as_text(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

json describe(const Settings& settings) {
  const Preparation& preparation = settings.preparation;
  return {{"recipe", name_in(recipe_names, preparation.style ? Recipe::tuned : Recipe::plain)},
          {"validation", preparation.validates_on_fold ? json("fold") : json(preparation.validation)},
          {"scale", name_in(scale_names, preparation.scale)},
          {"target_scale", name_in(scale_names, preparation.target_scale)},
          {"bins", preparation.bins},
          {"output_activation", name_in(activation_names, preparation.output_activation)},
          {"balance_classes", preparation.balance_classes},
          {"class_weights", preparation.class_weights},
          {"hidden", settings.hidden},
          {"activation", name_in(activation_names, settings.activation)},
          {"loss", settings.loss ? name_in(loss_names, *settings.loss) : "auto"},
          {"optimizer", name_in(optimizer_names, settings.optimizer)},
          {"rate", settings.rate},
          {"momentum", settings.momentum},
          {"nesterov", settings.nesterov},
          {"schedule", name_in(schedule_names, settings.schedule)},
          {"batch", settings.batch},
          {"epochs", settings.epochs},
          {"patience", settings.patience},
          {"tolerance", settings.tolerance},
          {"l2", settings.l2},
          {"dropout", settings.dropout},
          {"precision", name_in(precision_names, settings.precision)},
          {"seed", settings.seed}};
}

// Of the columns in their roles. The file's name, its other columns and the way it is written play no part.
std::string checksum_of(const Problem& problem) {
  Checksum sum;
  const auto add = [&](const auto& items) {
    sum.add({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(items[0])});
  };
  const LabelledTable& data = problem.data();
  for (std::size_t feature = 0; feature < problem.encoding().columns().size(); ++feature) {
    const Column& column = data.features.column(feature);
    sum.add(problem.encoding().features[feature].is_categorical() ? "c" : "n");
    add(column.numbers);
    add(column.codes);
  }
  sum.add(problem.encoding().task() == Task::regression ? "r" : "c");
  for (const std::vector<double>& values : data.targets.values) add(values);
  for (const std::string& label : problem.encoding().classes) sum.add(label + "\n");
  add(problem.given_weights());
  add(problem.groups());
  return sum.text();
}

}  // namespace

Checkpoint::Checkpoint(std::filesystem::path path, const Problem& problem, int folds, u64 seed, Metric metric)
    : path_(std::move(path)),
      problem_(problem),
      data_checksum_(path_.empty() ? "" : checksum_of(problem)),
      folds_(folds),
      seed_(seed),
      metric_(metric) {
  std::error_code absent;
  if (std::filesystem::file_size(path_, absent) > 0 && !absent) load();
  save();
}

// All that bears on a net's score.
std::string Checkpoint::key_of(const Settings& settings) const {
  json key = describe(settings);
  if (const std::optional<InputStyle>& style = settings.preparation.style) {
    key["inputs"] = {style->number_size, style->tail_size,  style->category_size, style->steps, style->step_size,
                     style->step_width,  style->gate_power, style->least_gate,    style->reach};
  }
  if (problem_.has_sorted_rows()) key["folds"] = "by cells";
  if (!problem_.time_name().empty()) key["time"] = problem_.time_name();
  return as_text(key);
}

void Checkpoint::load() {
  const std::string text = io::read_bytes(path_);
  const json file = io::is_too_deep(text) ? json() : json::parse(text, nullptr, false);
  const auto refusal = [&](std::string_view cause) {
    return InputError(formatted("{} cannot be resumed: {}. Name another --checkpoint.", io::source_name(path_), cause));
  };
  try {
    require<InputError>(file.is_object() && file.value("format", json()) == checkpoint_format_name,
                        "it is damaged, or not a checkpoint of kernfit tune");
    require<InputError>(file.at("format_version") == checkpoint_format_version, "a newer kernfit wrote it");
    require<InputError>(file.at("data") == data_checksum_, "it is for other data, or for other columns of it");
    require<InputError>(file.at("folds") == folds_ && file.at("seed") == seed_, "it is for --folds {} and --seed {}",
                        as_text(file.at("folds")), as_text(file.at("seed")));
    read_results(file.at("results"));
    for (const auto& [key, marks] : results_) {
      require<InputError>(marks.scores.empty() || std::cmp_equal(marks.scores.size(), folds_), "it is damaged");
      news_.push_back(key);
    }
  } catch (const json::exception&) {
    throw refusal("it is damaged");
  } catch (const InputError& error) {
    throw refusal(error.what());
  }
}

void Checkpoint::read_results(const json& results) {
  for (const json& result : results) {
    Marks& marks = results_[as_text(result.at("settings"))] = {.best_epoch = result.at("best_epoch").get<int>()};
    for (const json& score : result.at("scores")) marks.scores.push_back(score.is_null() ? NAN : score.get<double>());
    const json metrics = result.value("metrics", json::object());
    for (std::size_t metric = 0; metric < metric_names.size(); ++metric) {
      const auto found = metrics.find(metric_names.at(metric));
      if (found != metrics.end())
        marks.metrics[static_cast<Metric>(metric)] = found->is_null() ? NAN : found->get<double>();
    }
    is_saved_ = false;
  }
}

std::string Checkpoint::text_of(const std::string& key) const {
  const Marks& marks = results_.at(key);
  json metrics = json::object();
  for (const auto& [metric, value] : marks.metrics) metrics[name_in(metric_names, metric)] = value;
  return formatted(R"({{"scores": {}, "metrics": {}, "best_epoch": {}, "settings": {}}})", as_text(marks.scores),
                   as_text(metrics), marks.best_epoch, key);
}

std::string Checkpoint::signature(const std::vector<Settings>& settings) const {
  Checksum sum;
  for (const Settings& own : settings) sum.add(key_of(own));
  return formatted("{} {} {} {} {}", checksum_of(problem_), folds_, seed_, name_in(metric_names, metric_), sum.text());
}

std::string Checkpoint::take_news() {
  std::vector<std::string> news = std::exchange(news_, {});
  for (std::string& key : news) key = text_of(key);
  return "[" + joined(news, ",") + "]";
}

void Checkpoint::add_news(const std::string& news) { read_results(json::parse(news)); }

const Marks* Checkpoint::find(const Settings& settings) const {
  const auto found = results_.find(key_of(settings));
  if (found == results_.end()) return nullptr;
  const Marks& marks = found->second;
  const bool has_metric = metric_ == score_metric(problem_.encoding().task()) || marks.metrics.contains(metric_);
  return has_metric || marks.scores.empty() ? &marks : nullptr;
}

void Checkpoint::add(const Settings& settings, Marks marks) {
  results_[news_.emplace_back(key_of(settings))] = std::move(marks);
  is_saved_ = false;
}

void Checkpoint::save_if_due() {
  // A long file is written less often.
  if (!is_saved_ && since_saved_.seconds() > 1 + 1e-3 * static_cast<double>(results_.size())) save();
}

void Checkpoint::save() {
  if (path_.empty()) return;
  std::string text =
      formatted(R"({{"format": "{}", "format_version": {}, "data": "{}", "folds": {}, "seed": {}, "results": [)",
                checkpoint_format_name, checkpoint_format_version, data_checksum_, folds_, seed_);
  const char* separator = "\n";
  for (const auto& [settings, marks] : results_) {
    text += separator + text_of(settings);
    separator = ",\n";
  }
  write_file(path_, text + "]}\n");
  since_saved_ = {};
  is_saved_ = true;
}

}  // namespace kernfit::mlp
