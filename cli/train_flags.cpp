#include "train_flags.hpp"

#include "core/text.hpp"

namespace kernfit::cli {
namespace {

std::vector<int> parse_hidden(const std::string& text) {
  std::vector<int> sizes;
  if (text == "none") return sizes;
  for (const std::string& size : split(text, ',')) sizes.push_back(parse_int("each size in --hidden", size));
  return sizes;
}

void parse_class_weights(const std::string& text, TrainOptions& options) {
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

void add_column_flags(Arguments& arguments, TrainOptions& options) {
  arguments.group("Columns");
  arguments.list("--target", "What to predict: a column, or several numeric ones [required]", options.target);
  arguments.list("--features", "What to learn from [all the rest]", options.features);
  arguments.list("--drop", "What not to learn from [none]", options.drop);
  arguments.list("--categorical", "Numbers to treat as categories [none]", options.categorical);
  arguments.text("--weight", "COL", "A column of row weights [none]", options.weight);
  arguments.option("--class-weight", "balanced|LABEL=X,...", "Weights for the classes [1 each]",
                   [&](const std::string& text) { parse_class_weights(text, options); });
  arguments.choice(
      "--task", "[auto: classification for text, or for two values]", options.task,
      {{"auto", std::nullopt}, {"regression", Task::regression}, {"classification", Task::classification}});
  arguments.choice(
      "--scale", "How to scale numeric features and targets [standard]", options.scale,
      {{"standard", Scale::standard}, {"minmax", Scale::minmax}, {"robust", Scale::robust}, {"none", Scale::none}});
}

void add_net_flags(Arguments& arguments, TrainOptions& options) {
  const Choices<std::optional<Activation>> activations{
      {"relu", Activation::relu}, {"tanh", Activation::tanh}, {"sigmoid", Activation::sigmoid},
      {"gelu", Activation::gelu}, {"silu", Activation::silu}, {"identity", Activation::identity}};
  arguments.group("The net");
  arguments.choice("--recipe", "Where the defaults come from [plain]", options.recipe, {{"plain", Recipe::plain}});
  arguments.option("--hidden", "N,N,...", "The hidden layers' sizes, or none for a linear model [100]",
                   [&](const std::string& text) { options.hidden = parse_hidden(text); });
  arguments.choice("--activation", "Of the hidden layers [relu]", options.activation, activations);
  arguments.choice("--output-activation", "For regression [identity]", options.output_activation, activations);
  arguments.choice("--loss", "[squared, or cross-entropy for classes]", options.loss,
                   {{"squared", Loss::squared},
                    {"absolute", Loss::absolute},
                    {"huber", Loss::huber},
                    {"poisson", Loss::poisson},
                    {"cross-entropy", Loss::cross_entropy}});
}

void add_learning_flags(Arguments& arguments, TrainOptions& options) {
  arguments.group("Learning");
  arguments.choice("--optimizer", "[adam]", options.optimizer,
                   {{"adam", Optimizer::adam}, {"adamw", Optimizer::adamw}, {"sgd", Optimizer::sgd}});
  arguments.number("--rate", "The learning rate [0.001]", options.rate);
  arguments.number("--momentum", "SGD's momentum [0], or Adam's first decay rate [0.9]", options.momentum);
  arguments.flag("--nesterov", "Use Nesterov's form of SGD's momentum", options.nesterov);
  arguments.choice("--schedule", "How the rate falls [constant]", options.schedule,
                   {{"constant", Schedule::constant},
                    {"cosine", Schedule::cosine},
                    {"linear", Schedule::linear},
                    {"inverse-sqrt", Schedule::inverse_sqrt},
                    {"plateau", Schedule::plateau}});
  arguments.integer("--batch", "Rows in a step [200]", options.batch);
  arguments.integer("--epochs", "The most passes over the rows [200]", options.epochs);
  arguments.integer("--patience", "Stop after this many epochs without gain; 0 never stops early [10]",
                    options.patience);
  arguments.number("--tolerance", "The least fall in the loss that is a gain [0.0001]", options.tolerance);
  arguments.number("--validation", "The fraction of rows to hold out and watch [0: watch the training loss]",
                   options.validation);
  arguments.number("--l2", "The L2 penalty [0.0001], or AdamW's weight decay [0.01]", options.l2);
  arguments.number("--dropout", "The fraction of hidden units to drop in each step [0]", options.dropout);
  arguments.choice(
      "--precision", "[auto: mixed on a GPU where that is safe, else f32]", options.precision,
      {{"auto", std::nullopt}, {"mixed", Precision::mixed}, {"f32", Precision::f32}, {"f64", Precision::f64}});
  arguments.option("--seed", "N", "For the starting weights, the shuffling and dropout [0]",
                   [&](const std::string& text) { options.seed = parse_count("--seed", text, UINT64_MAX); });
}

}  // namespace

void add_training_flags(Arguments& arguments, TrainOptions& options) {
  add_column_flags(arguments, options);
  add_net_flags(arguments, options);
  add_learning_flags(arguments, options);
}

}  // namespace kernfit::cli
