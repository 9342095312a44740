#include "train_flags.hpp"

#include "core/option_values.hpp"
#include "core/text.hpp"
#include "mlp/options/named_options.hpp"
#include "mlp/options/names.hpp"

namespace kernfit::cli {
namespace {

class TrainingFlags {
 public:
  TrainingFlags(Arguments& arguments, TrainOptions& options) : arguments_(arguments), options_(options) {}

  void add_columns() {
    arguments_.group("Columns");
    arguments_.list("--target", "What to predict: a column, or several numeric ones [required]", options_.target);
    arguments_.list("--features", "What to learn from [all the rest]", options_.features);
    arguments_.list("--drop", "What not to learn from [none]", options_.drop);
    arguments_.list("--categorical", "Numbers to treat as categories [none]", options_.categorical);
    arguments_.text("--weight", "COL", "A column of row weights [none]", options_.weight);
    arguments_.text("--group", "COL", "Rows with one value here are held out together [none]", options_.group);
    arguments_.text("--time", "COL",
                    "Hold rows out in blocks of this, and score forwards [the first date, if tuned; none]",
                    options_.time);
    add("class-weight", "Weights for the classes [1 each]");
    arguments_.choice(
        "--task", "[auto: classification for text, or for two values]", options_.task,
        {{"auto", std::nullopt}, {"regression", Task::regression}, {"classification", Task::classification}});
    arguments_.option(
        "--metric", joined(mlp::metric_names, "|"), "What blends, tunes and ranks columns [log_loss for classes; r2]",
        [&options = options_](const std::string& text) {
          options.metric =
              static_cast<Metric>(parse_choice("--metric", text, {mlp::metric_names.begin(), mlp::metric_names.end()}));
        });
    arguments_.flag("--importance", "Report how much the held-out score rests on each column", options_.importance);
  }

  void add_nets() {
    arguments_.group("The nets [the tuned recipe's default; the plain recipe's]");
    add("recipe", "Where the defaults come from [tuned]");
    arguments_.number("--effort", "Scales the tuned recipe's work, from 0.01 to 100 [1]", options_.effort);
    arguments_.integer("--nets", "So many nets, all of the best candidate [8 of each in the blend; 1]", options_.nets);
    add("scale", "How to scale numeric features and targets [by the candidate; standard]");
    add("bins", "Extra inputs for each numeric feature, between its quantiles [placed by the target; 0]");
    add("hidden", "The hidden layers' sizes, or none for a linear model [by the candidate; 100]");
    add("activation", "Of the hidden layers [by the candidate; relu]");
    add("output-activation", "For regression [identity]");
    add("loss", "[squared, or cross-entropy for classes]");
  }

  void add_learning() {
    arguments_.group("Learning [the tuned recipe's default; the plain recipe's]");
    add("optimizer", "[by the candidate; adam]");
    add("rate", "The learning rate [by the candidate; 0.001]");
    add("momentum", "SGD's momentum [0], or Adam's first decay rate [0.9]");
    arguments_.flag("--nesterov", "Use Nesterov's form of SGD's momentum", options_.nesterov);
    add("schedule", "How the rate changes [one-cycle; constant]");
    add("batch", "Rows in a step [16 to 2048, by the rows; 200]");
    add("epochs", "The most passes over the rows [300 to 3, by the rows; 200]");
    add("patience", "Stop after this many epochs without gain; 0 never stops early [0; 10]");
    add("tolerance", "The least fall in the loss that is a gain [0.0001]");
    add("validation", "The fraction of rows to hold out for validation [each net's fold; 0: use the training loss]");
    add("l2", "AdamW's weight decay [by the candidate; 0.01], or else the L2 penalty [0.0001]");
    add("dropout", "The fraction of hidden units to drop in each step [by the candidate; 0]");
    add("precision", "[auto: mixed on a GPU where that is safe, else f32]");
    add("seed", "For the folds, the starting weights, the shuffling and dropout [0]");
  }

 private:
  void add(const std::string& name, const std::string& help) {
    const mlp::NamedOption& option = mlp::named_option(name);
    arguments_.option("--" + name, option.kind, help,
                      [&option, &options = options_](const std::string& text) { option.set(options, text); });
  }

  Arguments& arguments_;
  TrainOptions& options_;
};

}  // namespace

void add_training_flags(Arguments& arguments, TrainOptions& options) {
  TrainingFlags flags(arguments, options);
  flags.add_columns();
  flags.add_nets();
  flags.add_learning();
}

}  // namespace kernfit::cli
