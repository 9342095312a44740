// Many curves, against the single fit and against the truth, on every back end.
#include <random>
#include <span>

#include "fit/curves.hpp"
#include "support/back_ends.hpp"

namespace kernfit::testing {
namespace {

using Numbers = std::vector<double>;
using Status = CurveStatus;

Numbers numbers_of(const ConstView& map) {
  const Array copy(map);
  if (map.type == DType::float64) return copy.values<double>();
  const std::vector<float> narrow = copy.values<float>();
  return {narrow.begin(), narrow.end()};
}

std::vector<Status> statuses_of(const FitMaps& maps) {
  std::vector<Status> statuses;
  std::ranges::transform(Array(maps.status).values<std::uint8_t>(), std::back_inserter(statuses),
                         [](auto code) { return Status{code}; });
  return statuses;
}

// Every number of one curve, in a form in which NaN equals NaN.
std::vector<std::uint64_t> bits_of(const Table& maps, std::size_t curve) {
  std::vector<std::uint64_t> bits;
  for (const Column& column : maps.columns) {
    if (!column.is_text && !column.name.starts_with("index"))
      bits.push_back(std::isnan(column.numbers[curve]) ? 0 : std::bit_cast<std::uint64_t>(column.numbers[curve]));
  }
  return bits;
}

void expect_same(const FitMaps& actual, const FitMaps& expected) {
  ASSERT_EQ(statuses_of(actual), statuses_of(expected));
  const Table first = maps_table(actual);
  const Table second = maps_table(expected);
  for (std::size_t curve = 0; curve < first.rows(); ++curve)
    ASSERT_EQ(bits_of(first, curve), bits_of(second, curve)) << curve;
}

// Noisy decays, a*exp(-k*x) + b, each with its own a and k.
struct Decays {
  Decays(std::int64_t count, std::int64_t length, bool are_counts = false) : shape{count, length} {
    std::mt19937 random(length);
    std::uniform_real_distribution<double> uniform(0.5, 1.5);
    for (std::int64_t sample = 0; sample < length; ++sample)
      table.columns[0].numbers.push_back(5.0 * static_cast<double>(sample) / static_cast<double>(length));
    for (std::int64_t curve = 0; curve < count; ++curve) {
      const double height = 200 * uniform(random);
      const double rate = rates.emplace_back(uniform(random));
      for (const double x : table.columns[0].numbers) {
        const double mean = height * std::exp(-rate * x) + 10;
        const double sigma = sigmas.emplace_back(2 * uniform(random));
        values.push_back(are_counts ? std::poisson_distribution<int>(mean)(random)
                                    : static_cast<float>(std::normal_distribution(mean, sigma)(random)));
      }
    }
  }

  Stack stack(bool with_sigmas = false) const {
    return {view_of(values.data(), shape), with_sigmas ? std::optional(view_of(sigmas.data(), shape)) : std::nullopt};
  }

  Table curve(std::int64_t number) const {
    const auto own = [&](const Numbers& all) {
      return Numbers(all.begin() + number * shape[1], all.begin() + (number + 1) * shape[1]);
    };
    return {{table.columns[0], Column::of_numbers("y", own(values)), Column::of_numbers("s", own(sigmas))}};
  }

  Shape shape;
  Table table{{Column::of_numbers("x", {})}};
  Numbers values;
  Numbers sigmas;
  Numbers rates;
};

const char* const decay_formula = "y ~ a*exp(-k*x) + b";
std::vector<Axis> decay_axes() { return axes_of({"k=0.05:20:log", "a=0:1000", "b=-50:50"}); }

class Many : public BackEndTest {
 protected:
  static FitMaps fit_stack(const Table& table, const Stack& stack, FitOptions options = {},
                           const std::vector<Axis>& axes = decay_axes(), const char* formula = decay_formula) {
    options.compute = compute();
    return StackFitter(table, Formula(formula), axes, options).fit(stack);
  }

  // To a small part of a standard error.
  static void expect_like_single(const FitMaps& maps, std::size_t curve, const FitResult& single) {
    const double tolerance = maps.cost.type == DType::float32 ? 0.03 : 1e-4;
    for (std::size_t at = 0; at < single.parameters.size(); ++at) {
      const FittedParameter& expected = single.parameters[at];
      const double error = expected.standard_error.value_or(0);
      EXPECT_EQ(maps.parameters[at].name, expected.name);
      EXPECT_NEAR(numbers_of(maps.parameters[at].value)[curve], expected.value, tolerance * error)
          << expected.name << curve;
      const double own_error = numbers_of(maps.parameters[at].standard_error)[curve];
      EXPECT_NEAR(std::isnan(own_error) ? 0 : own_error, error, tolerance * error) << expected.name << curve;
    }
    EXPECT_NEAR(numbers_of(maps.cost)[curve], single.cost, tolerance * single.cost / 30);
  }

  static FitResult fit_single(const Table& table, FitOptions options, const std::vector<Axis>& axes = decay_axes()) {
    options.precision = Precision::mixed;
    options.start = {{"k", 1}, {"a", 100}, {"b", 10}};
    return fit(table, Formula(decay_formula), axes, options);
  }
};

// A GPU gives a thread to each of the short curves, and a warp to each of the long ones.
TEST_P(Many, AgreesWithTheSingleFit) {
  for (const std::int64_t length : {12, 141}) {
    for (const Precision precision : {Precision::f32, Precision::f64}) {
      Decays decays(70, length);
      for (std::size_t at = 0; at < decays.values.size(); at += 17)
        (at % 2 == 0 ? decays.values : decays.sigmas)[at] = NAN;
      const FitMaps plain = fit_stack(decays.table, decays.stack(), {.precision = precision});
      const FitMaps weighted = fit_stack(decays.table, decays.stack(true), {.precision = precision});
      const Decays counts(70, length, true);
      const FitMaps poisson =
          fit_stack(counts.table, counts.stack(), {.loss = FitLoss::poisson, .precision = precision});
      for (std::int64_t curve = 0; curve < 70; curve += is_optimised ? 23 : 69) {
        expect_like_single(plain, curve, fit_single(decays.curve(curve), {}));
        expect_like_single(weighted, curve, fit_single(decays.curve(curve), {.sigma = "s"}));
        expect_like_single(poisson, curve, fit_single(counts.curve(curve), {.loss = FitLoss::poisson}));
      }
      EXPECT_EQ(statuses_of(plain), std::vector(70, Status::converged));
    }
  }
}

TEST_P(Many, TakesASigmaColumnPickedRowsBoundsAndHeldParameters) {
  const Decays decays(5, 20);
  const Table first = decays.curve(0);
  const FitOptions options{.sigma = "s", .relative_sigma = true, .where = "x > 0.3"};
  const std::vector<Axis> axes = axes_of({"k=0.05:20:log", "a=0:100", "b=10"});
  const FitMaps maps = fit_stack(first, decays.stack(), options, axes);
  expect_like_single(maps, 0, fit_single(first, options, axes));
  EXPECT_EQ(statuses_of(maps)[0], Status::at_bound);
  EXPECT_EQ(numbers_of(maps.parameters[1].value)[0], 100);
}

// The mean of n counts then has the error of any mean. The deviance would make it 40% smaller.
TEST_P(Many, ScalesTheErrorsOfSparseCountsByPearsonsChiSquare) {
  Table table = make_curve(201, 1, 201, [](double x) { return std::lround(x) % 20 == 0 ? 1 : 0; });
  Numbers& counts = table.columns[2].numbers;
  counts.back() = NAN;
  const double expected = std::sqrt(0.05 * 0.95 / 199);
  const FitOptions options{.relative_sigma = true, .loss = FitLoss::poisson};
  const FitResult single = fit_text(table, "y ~ a", {"a=0:1"}, options);
  EXPECT_NEAR(single.parameters[0].standard_error.value_or(0), expected, 1e-8);
  const FitMaps maps = fit_stack(table, {view_of(counts.data(), {1, 201})}, options, axes_of({"a=0:1"}), "y ~ a");
  EXPECT_NEAR(numbers_of(maps.parameters[0].standard_error)[0], expected, 1e-7);
}

TEST_P(Many, StandardErrorsCoverTheTruthTwoTimesInThree) {
  for (const FitLoss loss : {FitLoss::squares, FitLoss::poisson}) {
    const Decays decays(4000, 30, loss == FitLoss::poisson);
    const FitMaps maps =
        fit_stack(decays.table, decays.stack(loss == FitLoss::squares), {.loss = loss, .precision = Precision::f32});
    const Numbers values = numbers_of(maps.parameters[0].value);
    const Numbers errors = numbers_of(maps.parameters[0].standard_error);
    int covered = 0;
    for (std::size_t curve = 0; curve < 4000; ++curve)
      covered += std::abs(values[curve] - decays.rates[curve]) < errors[curve] ? 1 : 0;
    EXPECT_NEAR(covered / 4000.0, 0.683, 0.025);
  }
}

TEST_P(Many, EachCurveStartsFromItsOwnBestPoint) {
  const Table table = make_curve(60, 0, 1, [](double) { return 0; });
  Numbers values;
  const auto frequency = [](int curve) { return 4 + 1.7 * curve; };
  for (int curve = 0; curve < 40; ++curve) {
    for (const double x : table.columns[0].numbers)
      values.push_back(std::pow(1.3, curve - 20) * std::sin(frequency(curve) * x + 0.1 * curve));
  }
  const FitMaps maps = fit_stack(table, {view_of(values.data(), {40, 60})}, {},
                                 axes_of({"w=1:90", "c=-200:200", "s=-200:200"}), "y ~ c*cos(w*x) + s*sin(w*x)");
  ASSERT_EQ(maps.searched.size(), 1U);
  for (int curve = 0; curve < 40; ++curve)
    EXPECT_NEAR(numbers_of(maps.parameters[0].value)[curve], frequency(curve), 1e-9);
}

double peak(double x, double centre, double width) { return std::exp(-std::pow((x - centre) / width, 2) / 2); }
const char* const peak_formula = "y ~ a*exp(-(x - m)^2/(2*s^2)) + b";

TEST_P(Many, FindsASmallPeakOnALargeBaseline) {
  const Table table = make_curve(64, 0, 10, [](double) { return 0; });
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 10);
  std::vector<std::uint16_t> pixels;
  const auto centre = [](int curve) { return 2 + 0.3 * curve; };
  for (int curve = 0; curve < 20; ++curve) {
    for (const double x : table.columns[0].numbers)
      pixels.push_back(static_cast<std::uint16_t>(30000 + 100 * peak(x, centre(curve), 0.4) + noise(random)));
  }
  const FitMaps maps = fit_stack(table, {view_of(pixels.data(), {20, 64})}, {.precision = Precision::f32},
                                 axes_of({"m=0:10", "s=0.1:3", "a=-5000:5000", "b=0:65535"}), peak_formula);
  for (int curve = 0; curve < 20; ++curve) EXPECT_NEAR(numbers_of(maps.parameters[0].value)[curve], centre(curve), 0.1);
}

TEST_P(Many, TheSearchOfFewCountsDoesNearlyAsWellAsAStartAtTheTruth) {
  const Table table = make_curve(32, 0, 31, [](double) { return 0; });
  std::mt19937 random(1);
  std::vector<std::uint16_t> counts;
  for (int curve = 0; curve < 100; ++curve) {
    for (const double x : table.columns[0].numbers)
      counts.push_back(std::poisson_distribution<std::uint16_t>(3 * peak(x, 15, 1.5) + 0.5)(random));
  }
  const auto costs_with = [&](const FitOptions& options) {
    return numbers_of(fit_stack(table, {view_of(counts.data(), {100, 32})}, options,
                                axes_of({"m=0:31:94", "s=0.5:5:12", "a=0:500", "b=0:50"}), peak_formula)
                          .cost);
  };
  const Numbers searched = costs_with({.loss = FitLoss::poisson});
  const Numbers started =
      costs_with({.loss = FitLoss::poisson, .start = {{"m", 15}, {"s", 1.5}, {"a", 3}, {"b", 0.5}}});
  int misses = 0;
  for (std::size_t curve = 0; curve < 100; ++curve) misses += searched[curve] > started[curve] + 0.5 ? 1 : 0;
  EXPECT_LE(misses, 3);
}

TEST_P(Many, AutomaticPrecisionTurnsToF64ForJustTheCurvesThatNeedIt) {
  Decays decays(200, 20);
  const auto is_fine = [](std::size_t curve) { return curve % 7 == 3; };
  // Some are too small for their squares to be held, and others have noise near the rounding of their baseline.
  for (std::size_t at = 0; at < decays.values.size(); ++at) {
    if (is_fine(at / 20)) decays.values[at] = at / 20 % 2 == 0 ? decays.values[at] * 1e-24 : decays.values[at] + 1e6;
  }
  const std::vector<float> narrow(decays.values.begin(), decays.values.end());
  const Array stack(view_of(narrow.data(), decays.shape), is_on_gpu() ? 0 : on_host);
  const std::vector<Axis> axes = axes_of({"k=0.3:5:log", "a=0:1000", "b=0:2e6"});
  const auto fit_in = [&](Precision precision, const ConstView& curves) {
    return fit_stack(decays.table, {curves}, {.where = "x != 0.25", .precision = precision}, axes);
  };
  const FitMaps chosen = fit_in(Precision::mixed, stack);
  ASSERT_EQ(chosen.cost.type, DType::float32);
  expect_same(fit_in(Precision::mixed, view_of(narrow.data(), decays.shape)), chosen);
  const Table actual = maps_table(chosen);
  const Table in_f32 = maps_table(fit_in(Precision::f32, stack));
  Table in_f64 = maps_table(fit_in(Precision::f64, stack));
  for (Column& column : in_f64.columns) {
    for (double& number : column.numbers) number = static_cast<float>(number);
  }
  for (std::size_t curve = 0; curve < 200; ++curve)
    EXPECT_EQ(bits_of(actual, curve), bits_of(is_fine(curve) ? in_f64 : in_f32, curve)) << curve;
  EXPECT_EQ(statuses_of(chosen), std::vector(200, Status::converged));
}

TEST_P(Many, WithoutThePolishGivesTheGridsBestPoint) {
  const Decays decays(3, 12);
  const std::vector<Axis> axes = axes_of({"k=0.5:1.5:11", "a=100:300:9", "b=5,10,15"});
  const FitMaps maps = fit_stack(decays.table, decays.stack(), {.polish = false}, axes);
  for (int curve = 0; curve < 3; ++curve)
    expect_like_single(maps, curve, fit(decays.curve(curve), Formula(decay_formula), axes, {.polish = false}));
  EXPECT_EQ(statuses_of(maps)[2], Status::not_polished);
}

TEST_P(Many, ABadCurveAffectsOnlyItsOwnStatus) {
  const Decays sound(40, 12);
  Decays spoilt = sound;
  const auto curve = [&](std::size_t number) { return std::span(spoilt.values).subspan(12 * number, 12); };
  std::ranges::fill(curve(1), NAN);
  std::ranges::fill(curve(2).first(10), NAN);
  curve(3)[4] = INFINITY;
  spoilt.sigmas[12 * 4 + 1] = 0;
  std::ranges::fill(curve(5), 1e300);
  std::ranges::fill(curve(6), 0);
  std::vector<std::int16_t> mask(40, 3);
  mask[7] = 0;
  Stack stack = spoilt.stack(true);
  stack.mask = view_of(mask.data(), {40});

  const FitMaps maps = fit_stack(sound.table, stack);
  std::vector expected(40, Status::converged);
  std::ranges::copy(std::array{Status::too_few_samples, Status::too_few_samples, Status::bad_data, Status::bad_data,
                               Status::not_finite, Status::undetermined, Status::masked},
                    expected.begin() + 1);
  EXPECT_EQ(statuses_of(maps), expected);
  const Table actual = maps_table(maps);
  const Table unspoilt = maps_table(fit_stack(sound.table, sound.stack(true)));
  for (std::size_t number = 0; number < 40; ++number) {
    // Other curves give it starts, so its last digits may move.
    const double shift = actual.column("value_k").numbers[number] - unspoilt.column("value_k").numbers[number];
    EXPECT_EQ(std::abs(shift) < 1e-6, expected[number] == Status::converged) << number;
    EXPECT_EQ(std::isnan(actual.column("value_k").numbers[number]), expected[number] >= Status::too_few_samples);
  }
}

TEST_P(Many, ParametersThatCannotBeToldApartGetNoErrors) {
  const Decays decays(2, 12);
  const FitMaps maps =
      fit_stack(decays.table, decays.stack(), {.start = {{"a", 10}, {"c", 10}, {"k", 1}}}, {}, "y ~ a*c*exp(-k*x)");
  EXPECT_EQ(statuses_of(maps)[0], Status::undetermined);
  EXPECT_TRUE(std::isnan(numbers_of(maps.parameters[0].standard_error)[0]));
  EXPECT_TRUE(std::isnan(numbers_of(maps.parameters[1].standard_error)[0]));
  EXPECT_GT(numbers_of(maps.parameters[2].standard_error)[0], 0);
}

TEST_P(Many, ResultsDependOnNeitherChunksNorTypesNorStridesNorMemory) {
  const Decays decays(6 * 55, 13, true);
  const std::vector<std::uint16_t> pixels(decays.values.begin(), decays.values.end());
  const FitOptions options{.where = "x != 0", .precision = Precision::f32, .compute = compute()};
  StackFitter fitter(decays.table, Formula(decay_formula), decay_axes(), options);
  const FitMaps whole = fitter.fit({view_of(pixels.data(), {6, 55, 13})});
  EXPECT_EQ(whole.cost.shape, (Shape{6, 55}));
  for (const std::size_t chunk : {1, 37, 100})
    expect_same(fitter.fit({.curves = decays.stack().curves, .chunk = chunk}), whole);

  const Array planes(view_of(pixels.data(), {13, 55, 6}, {1, 13, 715}));
  expect_same(fitter.fit({{planes.view().data, DType::uint16, {6, 55, 13}, {1, 6, 330}}}), whole);
  if (!is_on_gpu()) return;
  const FitMaps resident = fitter.fit({.curves = Array(view_of(pixels.data(), {6, 55, 13}), 0), .chunk = 64});
  EXPECT_EQ(resident.cost.gpu, 0);
  expect_same(resident, whole);
  expect_same(
      fit_stack(decays.table, {Array(decays.stack().curves, 0), Array(view_of(decays.sigmas.data(), decays.shape), 0)}),
      fit_stack(decays.table, decays.stack(true)));
}

TEST_P(Many, AnInterruptionKeepsTheCurvesSoFar) {
  const Decays decays(640, 12);
  Stack stack = decays.stack();
  stack.chunk = 64;
  const FitMaps maps =
      fit_stack(decays.table, stack, {.on_progress = [](const FitProgress& now) { return now.fraction < 0.25; }});
  EXPECT_TRUE(maps.was_interrupted);
  EXPECT_EQ(statuses_of(maps)[191], Status::converged);
  EXPECT_EQ(statuses_of(maps)[639], Status::interrupted);
  EXPECT_TRUE(std::isnan(numbers_of(maps.cost)[639]));
}

TEST_P(Many, GroupsHaveTheirOwnRowsInAnyOrder) {
  for (const std::int64_t shortest : {5, 40}) {
    std::vector<Table> groups(11);
    std::vector<std::string> names;
    Table table = Decays(1, 0).curve(0);
    for (std::int64_t group = 0; group < 11; ++group) groups[group] = Decays(1, shortest + group * 7 % 11).curve(0);
    for (std::size_t row = 0; std::cmp_less(row, shortest + 11); ++row) {
      for (std::size_t group = 0; group < 11; ++group) {
        if (row >= groups[group].rows()) continue;
        names.push_back("well " + std::to_string(group));
        for (std::size_t column = 0; column < 3; ++column)
          table.columns[column].numbers.push_back(groups[group].columns[column].numbers[row]);
      }
    }
    names.emplace_back("empty");
    for (Column& column : table.columns) column.numbers.push_back(NAN);
    table.columns.push_back(Column::of_text("well", names));

    const FitMaps maps =
        fit_groups(table, "well", Formula(decay_formula), decay_axes(), {.sigma = "s", .compute = compute()});
    for (std::size_t group = 0; group < 11; ++group)
      expect_like_single(maps, group, fit_single(groups[group], {.sigma = "s"}));
    EXPECT_EQ(statuses_of(maps).at(11), Status::too_few_samples);
    EXPECT_EQ(maps_table(maps).columns[0].labels.at(11), "empty");
  }
}

KERNFIT_ON_EACH_BACK_END(Many);

TEST(ManyPrecision, IsF32OnlyWhereThatHoldsTheDataAndTheModel) {
  const Decays decays(2, 20);
  const std::vector<float> narrow(decays.values.begin(), decays.values.end());
  const auto type_for = [&](const char* formula, const ConstView& curves) {
    return StackFitter(decays.table, Formula(formula), {}, {.start = {{"a", 100}, {"k", 1}, {"b", 10}}})
        .fit({curves})
        .cost.type;
  };
  EXPECT_EQ(type_for(decay_formula, view_of(narrow.data(), decays.shape)), DType::float32);
  EXPECT_EQ(type_for(decay_formula, decays.stack().curves), DType::float64);
  EXPECT_EQ(type_for("y ~ a*exp(-(x + 1.7e9 - k*1.7e9)) + b", view_of(narrow.data(), decays.shape)), DType::float64);
  EXPECT_EQ(type_for("y ~ a*exp(-k*x) + b*exp(-1.1*x)", view_of(narrow.data(), decays.shape)), DType::float64);
}

TEST(ManyInput, GroupsThatLookAlikeGetANote) {
  for (const char* const twin : {"Well a", "well\u00A0a", "well a.", "well b"}) {
    Table table = Decays(1, 12).curve(0);
    std::vector<std::string> names(12, "well a");
    names[5] = twin;
    table.columns.push_back(Column::of_text("well", names));
    const FitMaps maps = fit_groups(table, "well", Formula(decay_formula), decay_axes());
    EXPECT_EQ(maps.cost.shape, Shape{2});
    EXPECT_EQ(has_note(maps.notes, "count as different"), std::string_view(twin) != "well b") << twin;
  }
}

TEST(ManyInput, MistakesAreRefusedWithTheirCause) {
  const Decays decays(4, 12);
  const auto fit_with = [&](const char* formula, const Stack& stack) {
    StackFitter(decays.table, Formula(formula), decay_axes()).fit(stack);
  };
  const ConstView curves = decays.stack().curves;
  const ConstView turned = view_of(decays.values.data(), {12, 4});
  EXPECT_TRUE(fails_with("numpy.moveaxis", [&] { fit_with(decay_formula, {turned}); }));
  EXPECT_TRUE(fails_with("the sigmas are 12×4", [&] { fit_with(decay_formula, {curves, turned}); }));
  EXPECT_TRUE(fails_with("the mask is 12×4", [&] { fit_with(decay_formula, {.curves = curves, .mask = turned}); }));
  EXPECT_TRUE(fails_with<OptionError>("a plain name", [&] { fit_with("log(y) ~ a*exp(-k*x) + b", {curves}); }));
  EXPECT_TRUE(fails_with<OptionError>("nothing else may use", [&] { fit_with("x ~ a*exp(-k*x) + b", {curves}); }));
}

}  // namespace
}  // namespace kernfit::testing
