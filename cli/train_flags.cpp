#include "train_flags.hpp"

#include "mlp/options/named_options.hpp"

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
    add("class-weight", "Weights for the classes [1 each]");
    arguments_.choice(
        "--task", "[auto: classification for text, or for two values]", options_.task,
        {{"auto", std::nullopt}, {"regression", Task::regression}, {"classification", Task::classification}});
    arguments_.flag("--importance", "Report how much the held-out score rests on each column", options_.importance);
  }

  void add_nets() {
    arguments_.group("The nets [the tuned recipe's default; the plain recipe's]");
    add("recipe", "Where the defaults come from [tuned]");
    arguments_.integer("--nets", "The size of the ensemble [8, fewer from 100,000 rows; 1]", options_.nets);
    add("scale", "How to scale numeric features and targets [robust features, standard targets; standard]");
    add("bins", "Extra inputs for each numeric feature, between its quantiles [16, fewer for wide tables; 0]");
    add("hidden", "The hidden layers' sizes, or none for a linear model [128,128, wider from 100,000 rows; 100]");
    add("activation", "Of the hidden layers [relu]");
    add("output-activation", "For regression [identity]");
    add("loss", "[squared, or cross-entropy for classes]");
  }

  void add_learning() {
    arguments_.group("Learning [the tuned recipe's default; the plain recipe's]");
    add("optimizer", "[adamw; adam]");
    add("rate", "The learning rate [0.006; 0.001]");
    add("momentum", "SGD's momentum [0], or Adam's first decay rate [0.9]");
    arguments_.flag("--nesterov", "Use Nesterov's form of SGD's momentum", options_.nesterov);
    add("schedule", "How the rate changes [one-cycle; constant]");
    add("batch", "Rows in a step [16 to 2048, by the rows; 200]");
    add("epochs", "The most passes over the rows [300 to 3, by the rows; 200]");
    add("patience", "Stop after this many epochs without gain; 0 never stops early [0; 10]");
    add("tolerance", "The least fall in the loss that is a gain [0.0001]");
    add("validation", "The fraction of rows to hold out for validation [each net's fold; 0: use the training loss]");
    add("l2", "AdamW's weight decay [0.05; 0.01], or else the L2 penalty [0.0001]");
    add("dropout", "The fraction of hidden units to drop in each step [0.1; 0]");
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
