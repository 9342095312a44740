// How columns are chosen, encoded and matched, and how bad ones are refused.
#include <cmath>

#include "mlp/tables.hpp"

namespace kernfit::testing {
namespace {

using Names = std::vector<std::string>;

// y depends on a town, and on whether `a` is missing.
Table towns() {
  Table table = make_table(300, [](double, double b) { return b; });
  Names town;
  Names id;
  for (std::size_t row = 0; row < 300; ++row) {
    town.emplace_back(row % 3 == 0 ? "Oslo" : row % 3 == 1 ? "7" : "");
    id.push_back("house" + std::to_string(row));
    if (row % 7 == 0) table.columns[0].numbers[row] = NAN;
    table.columns[2].numbers[row] += 2.0 * static_cast<double>(row % 3) + (row % 7 == 0 ? 3 : 0);
  }
  table.columns.push_back(Column::of_text("town", town));
  table.columns.push_back(Column::of_text("id", id));
  return table;
}

TrainResult quick(const Table& table, TrainOptions options = {.target = "y"}) {
  options.recipe = Recipe::plain;
  options.hidden = options.hidden.value_or(std::vector<int>());
  options.rate = options.rate.value_or(0.05);
  options.batch = 30;
  options.epochs = 30;
  return train(table, options);
}

Table one_row(const Column& town) { return {{town, Column::of_numbers("b", {0}), Column::of_numbers("a", {0})}}; }

TEST(Columns, CategoriesAndGapsAreLearnedAndIdsLeftOut) {
  const TrainResult result = quick(towns());
  EXPECT_GT(result.score, 0.999);
  EXPECT_EQ(result.model.features(), (Names{"a", "b", "town"}));
  EXPECT_EQ(result.model.layer_sizes(), (std::vector{6, 1}));
  EXPECT_TRUE(has_note(result.notes, "\"id\" is left out"));
}

TEST(Columns, CanBePickedByName) {
  EXPECT_EQ(quick(towns(), {.target = "y", .features = {"town", "b"}}).model.features(), (Names{"town", "b"}));
  EXPECT_EQ(quick(towns(), {.target = "Y", .drop = "a,town"}).model.features(), Names{"b"});
  const TrainResult many = quick(towns(), {.target = "y", .categorical = "b"});
  EXPECT_EQ(many.model.read_options().text_columns, (Names{"b", "town"}));
  EXPECT_TRUE(has_note(many.notes, "300 categories; the 256 commonest"));
  Table table = towns();
  table.columns[0].is_row_index = true;
  table.columns[1].name = "b, in metres";
  EXPECT_EQ(quick(table, {.target = "y", .drop = "b, in metres"}).model.features(), Names{"town"});
}

TEST(Columns, PredictionMatchesByNameAndToleratesNewCategories) {
  const Model model = quick(towns()).model;
  EXPECT_NEAR(predictions(model, one_row(Column::of_text("town", {"OSLO"})))[0], 0, 0.1);
  EXPECT_NEAR(predictions(model, one_row(Column::of_numbers("town", {7})))[0], 2, 0.1);
  EXPECT_NEAR(predictions(model, one_row(Column::of_numbers("town", {NAN})))[0], 4, 0.1);
  const Table unseen = model.predict(one_row(Column::of_text("town", {"Bergen"}))).table;
  EXPECT_EQ(unseen.rows(), 1U);
  EXPECT_TRUE(has_note(unseen.notes, "never saw, such as \"Bergen\""));
  EXPECT_TRUE(fails_with("no column \"town\", which the model needs. Did you mean \"towns\"?",
                         [&] { model.predict(one_row(Column::of_text("towns", {"Oslo"}))); }));
}

TEST(Columns, PredictionRefusesWhatItCannotUse) {
  const Model model = quick(towns()).model;
  const auto with_b = [&](const Column& b) {
    Table table = one_row(Column::of_text("town", {"Oslo"}));
    table.columns[1] = b;
    model.predict(table);
  };
  EXPECT_TRUE(
      fails_with("row 1, column \"b\": \"12..5\" is not a number", [&] { with_b(Column::of_text("b", {"12..5"})); }));
  EXPECT_TRUE(fails_with("infinite", [&] { with_b(Column::of_numbers("b", {INFINITY})); }));
  EXPECT_TRUE(fails_with("too large", [&] { with_b(Column::of_numbers("b", {1e200})); }));
  EXPECT_TRUE(fails_with<OptionError>("--proba", [&] { model.predict(towns(), {.probabilities = true}); }));
}

TEST(Columns, KeptColumnsFollowThePrediction) {
  const Table table = towns();
  const Table predicted = quick(table).model.predict(table, {.keep = "id,y"}).table;
  ASSERT_EQ(predicted.columns.size(), 3U);
  EXPECT_EQ(predicted.columns[0].name, "y_predicted");
  EXPECT_EQ(predicted.column("id").labels, table.column("id").labels);
  EXPECT_EQ(predicted.column("y").numbers, table.column("y").numbers);
}

TEST(Columns, RowsWithoutATargetAreDroppedAndCounted) {
  Table table = towns();
  table.columns[2].numbers[5] = table.columns[2].numbers[299] = NAN;
  const TrainResult result = quick(table);
  EXPECT_EQ(result.rows, 298U);
  EXPECT_EQ(result.dropped_rows, 2U);
  EXPECT_TRUE(has_note(result.notes, "dropped 2 rows"));
}

TEST(Columns, ATestClassThatTrainingNeverSawCountsAsWrong) {
  const Table test{
      {Column::of_numbers("a", {1, 1}), Column::of_numbers("b", {1, 1}), Column::of_text("y", {"high", "new"})}};
  EXPECT_EQ(quick(make_labelled(300), {.target = "y", .test = &test}).test_score, 0.5);
}

TEST(Columns, ClassesThatLookAlikeGetANote) {
  Table table = make_labelled(100);
  table.columns[2].labels = {"yes", "no", "Yes"};
  EXPECT_TRUE(has_note(quick(table).notes, "both \"Yes\" and \"yes\""));
}

TEST(Columns, BadDataIsRefusedWithItsCause) {
  Table table = towns();
  table.columns.push_back(Column::of_text("same", Names(300, "x")));
  const std::vector<std::pair<TrainOptions, std::string>> cases{
      {{.target = "twon"}, "Did you mean \"town\"?"},
      {{.target = "town", .task = Task::regression}, "\"Oslo\" is not a number"},
      {{.target = "y,town"}, "classification takes one target"},
      {{.target = "same"}, "nothing to tell apart"},
      {{.target = "b", .loss = Loss::poisson}, "is negative"},
      {{.target = "y", .weight = "a"}, "row 1, column \"a\": an empty cell is not a usable weight"},
      {{.target = "y", .drop = "a,b,town,same"}, "no column to learn from"},
      {{.target = "town", .class_weights = {{"Olso", 2}}}, "Did you mean \"Oslo\"?"}};
  for (const auto& entry : cases) EXPECT_TRUE(fails_with(entry.second, [&] { quick(table, entry.first); }));
}

TEST(Columns, BadOptionsAreRefusedByName) {
  const std::vector<std::pair<TrainOptions, std::string>> cases{
      {{}, "--target"},
      {{.target = "y", .features = "y"}, "cannot also be in --features"},
      {{.target = "y", .hidden = std::vector{4, 0}}, "--hidden"},
      {{.target = "y", .hidden = std::vector{2'000'000'000, 2'000'000'000}}, "the most allowed"},
      {{.target = "y", .hidden = std::vector(128, 2)}, "at most 127 layers"},
      {{.target = "y", .rate = NAN}, "--rate must be above 0"},
      {{.target = "y", .dropout = 1}, "--dropout"},
      {{.target = "y", .nesterov = true}, "--nesterov"},
      {{.target = "y", .task = Task::classification, .loss = Loss::huber}, "--loss is for regression"}};
  for (const auto& entry : cases)
    EXPECT_TRUE(fails_with<OptionError>(entry.second, [&] { quick(towns(), entry.first); }));
}

}  // namespace
}  // namespace kernfit::testing
