// The search: its axes, its ranking, halving and the checkpoint.
#include <set>

#include "mlp/tables.hpp"

namespace kernfit::testing {
namespace {

using Status = Trial::Status;
using Texts = std::vector<std::string>;

TEST(TuneAxis, ReadsRangesListsAndLayers) {
  EXPECT_EQ(TuneAxis::parse("rate=1e-3:1e-1:3:log").values, (Texts{"0.001", "0.01", "0.1"}));
  EXPECT_EQ(TuneAxis::parse("batch=10:100:3:log").values, (Texts{"10", "32", "100"}));
  EXPECT_EQ(TuneAxis::parse("dropout=0:0.4").values, (Texts{"0", "0.1", "0.2", "0.3", "0.4"}));
  EXPECT_EQ(TuneAxis::parse("hidden=64|128,128|none").values, (Texts{"64", "128,128", "none"}));
  EXPECT_EQ(TuneAxis::parse("hidden=128,128").values, Texts{"128,128"});
  EXPECT_EQ(TuneAxis::parse("class-weight=none|a=1,b=2").values, (Texts{"none", "a=1,b=2"}));
  const TuneAxis spelled = TuneAxis::parse("--Output_Activation = relu, tanh");
  EXPECT_EQ(spelled.name, "output-activation");
  EXPECT_EQ(spelled.values, (Texts{"relu", "tanh"}));
}

TEST(TuneAxis, MistakesAreNamedBeforeAnyTraining) {
  const std::vector<std::pair<Texts, std::string>> cases{
      {{"rat=1,2"}, "Did you mean \"rate\"?"},
      {{"rate"}, "needs a name and values"},
      {{"rate=0.1,fast"}, "\"fast\""},
      {{"dropout=0:1:3"}, "with \"dropout=1\": --dropout must be"},
      {{"rate=0.1", "rate=0.2"}, "given twice"},
      {{"loss=huber,cross-entropy"}, "some settings are for regression"},
      {{"rate=0.1:1:1000", "l2=0:1:1000"}, "--trials"}};
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails_with<OptionError>(entry.second, [&] {
      TuneOptions options{.training = {.target = "y"}};
      for (const std::string& axis : entry.first) options.axes.push_back(TuneAxis::parse(axis));
      check_options(options);
    }));
  }
}

class Tune : public DeviceTest {
 protected:
  static TuneOptions quick(const Texts& axes) {
    TuneOptions options{.training = {.target = "y",
                                     .recipe = Recipe::plain,
                                     .hidden = std::vector{16},
                                     .rate = 0.02,
                                     .batch = 32,
                                     .epochs = 27,
                                     .patience = 0,
                                     .compute = {GetParam()}},
                        .folds = 3,
                        .train_winner = false};
    for (const std::string& axis : axes) options.axes.push_back(TuneAxis::parse(axis));
    return options;
  }

  static void expect_same(const std::vector<Trial>& actual, const std::vector<Trial>& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t rank = 0; rank < actual.size(); ++rank) {
      EXPECT_EQ(actual[rank].index, expected[rank].index);
      EXPECT_EQ(actual[rank].scores, expected[rank].scores);
    }
  }

  const Table table = make_table(192, curved);
  const Scratch scratch;
};

TEST_P(Tune, RanksTheSettingsAndTrainsTheWinner) {
  TuneOptions options = quick({"hidden=none|16", "rate=1e-6,0.02,1e9"});
  options.train_winner = true;
  const TuneResult result = tune(table, options);
  ASSERT_EQ(result.trials.size(), 6U);
  EXPECT_EQ(result.trials[0].values, (Texts{"16", "0.02"}));
  EXPECT_EQ(result.trials[0].index, 4U);
  EXPECT_GT(result.trials[0].score, 0.97);
  EXPECT_EQ(result.trials[1].values, (Texts{"none", "0.02"}));
  EXPECT_EQ(result.trials[3].status, Status::finished);
  EXPECT_EQ(result.trials[4].status, Status::diverged);
  EXPECT_EQ(result.nets, 18U);
  EXPECT_TRUE(result.is_optimistic);
  EXPECT_EQ(predictions(winner_of(result).model, table), predictions(train(table, options.training).model, table));
}

TEST_P(Tune, ScoresASettingAsTrainDoesOnTheSameFolds) {
  TuneOptions options = quick({});
  options.training.precision = Precision::f64;
  options.training.folds = 3;
  options.training.group = "g";
  Table grouped = table;
  std::vector<double> groups(table.rows());
  for (std::size_t row = 0; row < groups.size(); ++row) groups[row] = row < 5 ? 0 : row < 40 ? 1 : 2;
  grouped.columns.push_back(Column::of_numbers("g", groups));
  const TuneResult result = tune(grouped, options);
  EXPECT_NEAR(result.trials[0].score, train(grouped, options.training).score, 1e-9);
  EXPECT_FALSE(result.is_optimistic);
}

TEST_P(Tune, TakesAxesOverOptionsOfEveryKind) {
  const TuneResult result =
      tune(table, quick({"recipe=plain,tuned", "precision=f32,f64", "scale=minmax,robust", "validation=0,0.2"}));
  std::set<double> scores;
  for (const Trial& trial : result.trials) scores.insert(trial.score);
  EXPECT_EQ(scores.size(), 16U);
  EXPECT_GT(*scores.begin(), 0.8);
}

TEST_P(Tune, SamplesAHugeGrid) {
  TuneOptions options = quick({"rate=1e-3:0.1:10000:log", "l2=0:1:10000", "momentum=0:0.9:10000"});
  options.trials = 7;
  std::set<std::uint64_t> indices;
  for (const Trial& trial : tune(table, options).trials) indices.insert(trial.index);
  EXPECT_EQ(indices.size(), 7U);
  EXPECT_GT(*indices.rbegin(), 1ULL << 32);
}

TEST_P(Tune, HalvingFindsTheSameWinnerForLess) {
  TuneOptions options = quick({"rate=1e-6:0.03:72:log"});
  const TuneResult halved = tune(table, options);
  options.halving = false;
  const TuneResult whole = tune(table, options);
  EXPECT_EQ(std::ranges::count(halved.trials, Status::finished, &Trial::status), 8);
  EXPECT_EQ(std::ranges::count(halved.trials, 9, &Trial::epochs), 16);
  EXPECT_EQ(std::ranges::count(halved.trials, 3, &Trial::epochs), 48);
  EXPECT_EQ(3 * halved.steps, whole.steps);
  EXPECT_NEAR(halved.trials[0].score, whole.trials[0].score, GetParam() == "cpu" ? 0 : 2e-3);
}

TEST_P(Tune, EveryDivergenceIsAnError) {
  EXPECT_TRUE(fails_with<DivergenceError>("Try a lower rate", [&] { tune(table, quick({"rate=1e8,1e9"})); }));
}

TEST_P(Tune, AnInterruptedSearchResumesToTheSameResult) {
  TuneOptions options = quick({"rate=1e-3:0.03:12:log", "epochs=9,27"});
  const TuneResult whole = tune(table, options);
  options.checkpoint = scratch.path("search.json");
  for (const double stop_at : {0.4, 0.9}) {
    options.on_progress = [&](const TuneProgress& now) { return now.fraction < stop_at; };
    EXPECT_TRUE(tune(table, options).was_interrupted);
  }
  options.on_progress = {};
  const TuneResult resumed = tune(table, options);
  expect_same(resumed.trials, whole.trials);
  EXPECT_GT(resumed.nets, 0U);
  EXPECT_LE(resumed.nets, 24U);
  EXPECT_EQ(tune(table, options).nets, 0U);
}

TEST_P(Tune, ACheckpointServesAWiderGridAndRefusesOtherData) {
  TuneOptions options = quick({"rate=0.01"});
  options.checkpoint = scratch.path("search.json");
  tune(table, options);
  options.axes = {TuneAxis::parse("rate=0.01,0.02")};
  EXPECT_EQ(tune(table, options).nets, 3U);
  options.training.l2 = 1;
  EXPECT_EQ(tune(table, options).nets, 6U);

  const std::string saved = contents(options.checkpoint);
  EXPECT_TRUE(fails_with("other data", [&] { tune(make_table(192, curved, 2), options); }));
  options.folds = 4;
  EXPECT_TRUE(fails_with("it is for --folds 3", [&] { tune(table, options); }));
  EXPECT_EQ(contents(options.checkpoint), saved);
  for (const std::string& other : {saved.substr(0, saved.size() / 2), std::string("my notes")}) {
    options.checkpoint = scratch.write("other", other);
    EXPECT_TRUE(fails_with("cannot be resumed", [&] { tune(table, options); }));
    EXPECT_EQ(contents(options.checkpoint), other);
  }
}

KERNFIT_ON_EACH_DEVICE(Tune);

}  // namespace
}  // namespace kernfit::testing
