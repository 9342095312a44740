// Saved fits and their predictions.
#include "fit/curves.hpp"

namespace kernfit::testing {
namespace {

const Table new_rows{{Column::of_text("note", {"a", "b", "c"}), Column::of_numbers("x", {3, NAN, 10})}};

Curve line(const std::string& response, const std::function<double(double)>& undo) {
  Table table = make_curve(5, 1, 5, [](double) { return 0; });
  table.columns[2].numbers = {undo(1), undo(3), undo(2), undo(5), undo(4)};
  return fit_text(table, response + " ~ a + b*x", {"a=-9:9", "b=-9:9"}).curve;
}

// Student's t for 3 degrees of freedom, times the line's standard error at the middle x.
const double half_band = 3.182446305 * std::sqrt(1.2 / 5);

TEST(Curve, PredictsWithABandAfterSavingAndLoading) {
  const Scratch scratch;
  const Curve curve = line("y", std::identity());
  curve.save(scratch.path("fit.json"));
  const Table predicted = Curve::load(scratch.path("fit.json")).predict(new_rows, {.keep = "note"});
  EXPECT_NEAR(predicted.column("y").numbers[0], 3, 1e-12);
  EXPECT_NEAR(predicted.column("lower").numbers[0], 3 - half_band, 1e-8);
  EXPECT_NEAR(predicted.column("upper").numbers[2], 8.6 + 3.182446305 * std::sqrt(1.2 * (0.2 + 4.9)), 1e-8);
  EXPECT_EQ(predicted.column("upper").numbers[2], curve.predict(new_rows).column("upper").numbers[2]);
  EXPECT_TRUE(predicted.columns[0].is_missing(1));
  EXPECT_EQ(predicted.columns.at(3).name, "note");
  EXPECT_TRUE(fails_with("\"x\"", [&] { curve.predict({{Column::of_numbers("t", {1})}}); }));
}

TEST(Curve, UndoesATransformedResponse) {
  const Table logs = line("log(y)", [](double value) { return std::exp(value); }).predict(new_rows);
  EXPECT_NEAR(logs.column("y").numbers[0], std::exp(3), 1e-9);
  const Table inverses = line("2/(y - 1)", [](double value) { return 2 / value + 1; }).predict(new_rows);
  EXPECT_NEAR(inverses.column("lower").numbers[0], 2 / (3 + half_band) + 1, 1e-8);
  const Table ratios = line("y/z", std::identity()).predict(new_rows);
  EXPECT_EQ(ratios.columns[0].name, "y/z");
  EXPECT_TRUE(has_note(ratios.notes, "cannot be undone"));
}

TEST(Curve, HasNoBandWhereTheDataDoesNotDetermineIt) {
  const Scratch scratch;
  const Table table = make_curve(9, 1, 5, [](double x) { return 2 * x; }, 0.1);
  fit_text(table, "y ~ a*b*x + c*(x > 8)", {"a=1:9", "b=0:9", "c=0:9"}).curve.save(scratch.path("fit.json"));
  const Table predicted = Curve::load(scratch.path("fit.json")).predict(new_rows);
  EXPECT_NEAR(predicted.column("lower").numbers[0],
              fit_text(table, "y ~ a*x", {"a=0:9"}).curve.predict(new_rows).column("lower").numbers[0], 1e-9);
  EXPECT_TRUE(predicted.column("lower").is_missing(2));
  EXPECT_TRUE(has_note(predicted.notes, "no band for 1 row"));
}

TEST(Curve, RefusesADamagedOrNewerFile) {
  const Scratch scratch;
  line("y", std::identity()).save(scratch.path("fit.json"));
  const std::string whole = contents(scratch.path("fit.json"));
  const auto fails = [&](const char* part, const std::string& old_text, const std::string& new_text) {
    const std::string text = std::string(whole).replace(whole.find(old_text), old_text.size(), new_text);
    return fails_with(part, [&] { Curve::load(scratch.write("changed.json", text)); });
  };
  EXPECT_TRUE(fails("cut short", whole.substr(100), ""));
  EXPECT_TRUE(fails("newer kernfit", "\"format_version\": 2", "\"format_version\": 3"));
  EXPECT_TRUE(fails("neither a column nor a parameter", "b*x", "b*t"));
  EXPECT_TRUE(fails("\"value\" is missing", "\"value\"", "\"worth\""));
  EXPECT_TRUE(fails("line 2", ": ", ":, "));
  EXPECT_TRUE(fails("covariance", "\"covariance_factor\": [", "\"covariance_factor\": [1,"));
}

}  // namespace
}  // namespace kernfit::testing
