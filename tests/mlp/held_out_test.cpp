// Which rows are held out, and that nothing about them reaches the nets that hold them out.
#include <set>

#include "mlp/data/folds.hpp"
#include "mlp/data/splits.hpp"
#include "mlp/model/model_data.hpp"
#include "mlp/tables.hpp"

namespace kernfit::testing {
namespace {

using mlp::Part;
using mlp::RowList;

std::vector<mlp::ByPart<RowList>> splits_of(const Table& table, const TrainOptions& options) {
  std::vector<std::string> notes;
  const mlp::Problem problem(table, options, {.is_tuned = options.recipe != Recipe::plain}, notes);
  const mlp::Settings settings = mlp::resolve_settings(options, problem.size());
  std::vector<mlp::ByPart<RowList>> splits;
  for (const mlp::RowSplit& split :
       mlp::split_rows(problem, settings.preparation, {settings.folds, settings.nets, settings.seed, 1}))
    splits.push_back(split.rows);
  return splits;
}

mlp::ModelData contents_of(const Model& model) {
  const Scratch scratch;
  return mlp::decode_model(contents(model.save_as_new(scratch.path("model"))));
}

// The first net's inputs without their padding, as their columns and their slopes in the table's own units.
std::vector<std::pair<int, float>> used_inputs(const Model& model) {
  std::vector<std::pair<int, float>> inputs;
  const mlp::ModelData& data = mlp::ModelData::of(model);
  for (const auto& [column, rule] : data.members[0].transform.inputs) {
    const double size = rule.limit < 0 ? rule.limit : rule.gain / data.encoding.features[column].numbers.storage.spread;
    if (rule.gain != 0 || rule.limit < 0) inputs.emplace_back(column, static_cast<float>(size));
  }
  return inputs;
}

// Without the first layer's biases, which make up for inputs that are clipped to the whole table's range afterwards.
mlp::Weights trained_weights(const mlp::Member& member) {
  mlp::Weights weights = member.weights;
  const auto end = weights.begin() + static_cast<std::ptrdiff_t>(member.net.offset(1));
  weights.erase(end - member.net.sizes[1], end);
  return weights;
}

Table with_groups(Table table, std::size_t rows_per_group) {
  std::vector<double> groups(table.rows());
  for (std::size_t row = 0; row < groups.size(); ++row)
    groups[row] = static_cast<double>(row % (groups.size() / rows_per_group));
  table.columns.push_back(Column::of_numbers("g", groups));
  return table;
}

TEST(Folds, HoldEachRowOutOnceAndShareEachClassEvenly) {
  const Table table = make_labelled(203);
  std::multiset<u32> held;
  for (const auto& split : splits_of(table, {.target = "y", .folds = 5})) {
    EXPECT_EQ(split[Part::training].size() + split[Part::scored].size(), 203U);
    held.insert(split[Part::scored].begin(), split[Part::scored].end());
    for (const u32 row : split[Part::scored]) EXPECT_EQ(std::ranges::count(split[Part::training], row), 0);
    for (int label = 0; label < 3; ++label) {
      const auto& codes = table.columns[2].codes;
      const auto own = std::ranges::count_if(split[Part::scored], [&](u32 row) { return codes[row] == label; });
      EXPECT_LT(std::abs(5 * own - std::ranges::count(codes, label)), 5);
    }
  }
  EXPECT_EQ(held.size(), 203U);
  EXPECT_EQ(std::set(held.begin(), held.end()).size(), 203U);
}

TEST(Folds, KeepGroupsWhole) {
  const Table table = with_groups(make_labelled(300), 10);
  for (const auto& split : splits_of(table, {.target = "y", .group = "g", .folds = 5, .validation = 0.25})) {
    std::map<double, std::set<Part>> parts;
    for (const Part part : {Part::training, Part::validation, Part::scored}) {
      for (const u32 row : split[part]) parts[table.column("g").numbers[row]].insert(part);
      EXPECT_NEAR(split[part].size(), part == Part::training ? 180 : 60, 20);
    }
    EXPECT_EQ(parts.size(), 30U);
    for (const auto& [group, own] : parts) EXPECT_EQ(own.size(), 1U) << group;
  }
}

TEST(Folds, GroupsThatLookAlikeGetANote) {
  Table table = make_table(60, curved);
  std::vector<std::string> sites(60, "north");
  std::fill_n(sites.begin(), 30, "south");
  sites[59] = "North";
  table.columns.push_back(Column::of_text("site", sites));
  EXPECT_TRUE(has_note(train(table, {.target = "y", .group = "site", .epochs = 1}).notes, R"("north" and "North")"));
}

TEST(Folds, TooFewRowsOrGroupsAreRefusedUnlessTheRecipeChose) {
  const Table table = with_groups(make_table(60, curved), 20);
  EXPECT_EQ(splits_of(table, {.target = "y", .group = "g"}).size(), 3U);
  EXPECT_TRUE(fails_with("only 3 groups, too few for 4 folds",
                         [&] { splits_of(table, {.target = "y", .group = "g", .folds = 4}); }));
  EXPECT_TRUE(fails_with("only 60 usable rows", [&] { splits_of(table, {.target = "y", .folds = 61}); }));
  Table gap = table;
  gap.columns[3].numbers[7] = NAN;
  EXPECT_TRUE(
      fails_with("row 8, column \"g\": the cell is empty", [&] { splits_of(gap, {.target = "y", .group = "g"}); }));
}

// Each of the first `distinct` rows comes three times.
Table three_times(Table table) {
  const std::size_t distinct = table.rows();
  for (Column& column : table.columns) {
    for (std::size_t row = 0; row < 2 * distinct; ++row) column.numbers.push_back(column.numbers[row]);
  }
  return table;
}

TEST(Folds, KeepRowsWithEqualFeaturesTogether) {
  Table table = three_times(make_table(50, curved));
  for (std::size_t row = 0; row < 150; ++row) table.columns[2].numbers[row] += 1e-3 * static_cast<double>(row);
  for (const auto& split : splits_of(table, {.target = "y", .folds = 5})) {
    EXPECT_EQ(split[Part::scored].size(), 30U);
    for (const u32 row : split[Part::scored]) EXPECT_EQ(std::ranges::count(split[Part::scored], (row + 50) % 150), 1);
  }
}

TEST(Folds, SpreadRowsThatAreEqualByChance) {
  Table table = make_table(400, curved);
  for (int column = 0; column < 2; ++column) {
    for (double& value : table.columns[column].numbers) value = std::floor(value);
  }
  for (const auto& split : splits_of(table, {.target = "y", .folds = 5})) EXPECT_EQ(split[Part::scored].size(), 80U);
}

TEST(Folds, InTimeAreScoredByNetsThatKnowOnlyThePast) {
  const Table table = make_table(203, curved);
  const auto time_of = [&](u32 row) { return table.columns[1].numbers[row]; };
  const auto splits = splits_of(table, {.target = "y", .time = "b"});
  ASSERT_EQ(splits.size(), 4U + 8U);
  for (const auto& split : std::span(splits).first(4)) {
    const double first = time_of(std::ranges::min(split[Part::scored], {}, time_of));
    for (const Part part : {Part::training, Part::validation})
      EXPECT_LT(time_of(std::ranges::max(split[part], {}, time_of)), first);
  }
}

class HeldOut : public OnEachDevice {};

TEST_P(HeldOut, RowsChangeNothingInTheNetThatHoldsThemOut) {
  Table table = make_table(400, curved);
  std::vector<std::string> towns(400);
  for (std::size_t row = 0; row < 400; ++row) towns[row] = row % 3 == 0 ? "Oslo" : "Rome";
  table.columns.push_back(Column::of_text("town", towns));
  for (std::size_t row = 0; row < 400; row += 9) table.columns[1].numbers[row] = NAN;

  for (const Recipe recipe : {Recipe::plain, Recipe::tuned}) {
    // With a validation of 0 and one candidate, the fold chooses nothing. The first column stays, to keep the folds.
    TrainOptions options{.target = "y",
                         .recipe = recipe,
                         .effort = recipe == Recipe::tuned ? 0.05 : 1,
                         .folds = 4,
                         .epochs = 5,
                         .validation = 0};
    Table changed = table;
    const RowList held = splits_of(table, options)[0][Part::scored];
    for (const u32 row : held) {
      for (int column = 1; column < 3; ++column)
        changed.columns[column].numbers[row] = 7 + 3 * table.columns[column].numbers[row];
      changed.columns[3].codes[row] = 0;
    }
    EXPECT_EQ(used_inputs(train_here(table, options).model), used_inputs(train_here(changed, options).model));
    // The number of steps in the other folds would decide how far this net is padded.
    options.bins = 8;
    const mlp::ModelData before = contents_of(train_here(table, options).model);
    const mlp::ModelData after = contents_of(train_here(changed, options).model);
    EXPECT_TRUE(trained_weights(before.members[0]) == trained_weights(after.members[0]));
    EXPECT_EQ(before.members[0].transform.targets[0].offset, after.members[0].transform.targets[0].offset);
    EXPECT_FALSE(trained_weights(before.members[1]) == trained_weights(after.members[1]));
  }
}

TEST_P(HeldOut, NoiseThatIsLearnedByHeartScoresNothing) {
  std::mt19937 random(5);
  const Table table = make_table(200, [&](double, double) { return std::normal_distribution<double>()(random); });
  const TrainOptions options{.target = "y",
                             .recipe = Recipe::tuned,
                             .effort = 0.05,
                             .folds = 4,
                             .hidden = std::vector{64},
                             .epochs = 200,
                             .validation = 0,
                             .l2 = 0,
                             .dropout = 0,
                             .bins = 32};
  const TrainResult result = train_here(table, options);
  EXPECT_LT(result.train_loss, 0.1);
  EXPECT_EQ(result.score_on, Rows::out_of_fold);
  EXPECT_EQ(result.score_rows, 200U);
  EXPECT_FALSE(result.is_optimistic);
  EXPECT_LT(result.score, 0);

  TuneOptions search{.training = options, .train_winner = false};
  search.training.compute.device = GetParam();
  EXPECT_LT(tune(table, search).trials[0].score, 0);
}

TEST_P(HeldOut, GroupsKeepRowsThatAreAlikeFromScoringForEachOther) {
  std::mt19937 random(5);
  Table table = make_table(40, [&](double, double) { return std::normal_distribution<double>()(random); });
  for (Column& column : table.columns) {
    for (std::size_t row = 40; row < 240; ++row) column.numbers.push_back(column.numbers[row - 40] + 1e-6);
  }
  table = with_groups(table, 6);
  TrainOptions options{
      .drop = "g", .recipe = Recipe::tuned, .effort = 0.05, .folds = 4, .hidden = std::vector{64}, .epochs = 100};
  EXPECT_GT(train_here(table, options).score, 0.9);
  options.group = "g";
  EXPECT_LT(train_here(table, options).score, 0.3);
}

TEST_P(HeldOut, RepeatedRowsInAnyOrderGiveTheSameModelAndScore) {
  const Table once = make_table(60, curved);
  Table repeated = three_times(once);
  for (Column& column : repeated.columns) std::ranges::reverse(column.numbers);
  const TrainOptions options{.recipe = Recipe::tuned, .epochs = 5};
  const TrainResult expected = train_here(once, options);
  const TrainResult result = train_here(repeated, options);
  EXPECT_NEAR(result.score, expected.score, 1e-9);
  EXPECT_EQ(result.rows, 180U);
  EXPECT_EQ(result.score_rows, 180U);
  for (std::size_t row = 0; row < 180; ++row)
    EXPECT_NEAR(result.out_of_fold[179 - row], expected.out_of_fold[row % 60], 1e-9);
}

TEST_P(HeldOut, TestRowsChangeNeitherTheSearchNorTheModel) {
  const Table table = make_table(150, curved);
  const Table wild = make_table(30, [](double a, double) { return 1e6 * a; }, 2);
  TuneOptions options{.training = {.target = "y", .hidden = std::vector{8}, .epochs = 5, .compute = {GetParam()}},
                      .axes = {TuneAxis::parse("rate=0.001,0.03")},
                      .folds = 3};
  const TuneResult blind = tune(table, options);
  options.training.test = &wild;
  const TuneResult tested = tune(table, options);
  for (std::size_t rank = 0; rank < 2; ++rank) EXPECT_EQ(tested.trials[rank].scores, blind.trials[rank].scores);
  EXPECT_EQ(predictions(winner_of(tested).model, table), predictions(winner_of(blind).model, table));
  EXPECT_LT(winner_of(tested).test_score, 0.01);
}

KERNFIT_ON_EACH_DEVICE(HeldOut);

}  // namespace
}  // namespace kernfit::testing
