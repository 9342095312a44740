// Each curve of a stack reaches its best minimum, or says that it may not have.
#include "core/format.hpp"
#include "fit/curves.hpp"
#include "support/back_ends.hpp"

namespace kernfit::testing {
namespace {

using Uniform = std::function<double(double, double)>;
using Rule = std::function<double(double)>;

// Curves of random truths under noise of 1.
struct RandomStack {
  RandomStack(std::int64_t count, Table columns, const std::function<Rule(const Uniform&)>& draw_rule)
      : table(std::move(columns)), shape{count, static_cast<std::int64_t>(table.rows())}, true_costs(count) {
    std::mt19937 random(5);
    for (double& cost : true_costs) {
      const Rule rule =
          draw_rule([&](double low, double high) { return std::uniform_real_distribution(low, high)(random); });
      for (const double x : table.columns[0].numbers) {
        const double noise = std::normal_distribution<double>()(random);
        values.push_back(static_cast<float>(rule(x) + noise));
        cost += noise * noise;
      }
    }
  }

  // No best fit costs more than the truth does.
  int count_missed(const Table& maps) const {
    int missed = 0;
    for (std::size_t curve = 0; curve < true_costs.size(); ++curve)
      missed += maps.column("cost").numbers[curve] <= true_costs[curve] + 0.1 ? 0 : 1;
    return missed;
  }

  Table table;
  Shape shape;
  std::vector<double> true_costs;
  std::vector<float> values;
};

Table samples(std::uint64_t count, double first, double last) {
  return {{make_curve(count, first, last, std::identity()).columns[0]}};
}

const char* const peaks_formula = "y ~ b + a1*exp(-(x-c1)^2/(2*w1^2)) + a2*exp(-(x-c2)^2/(2*w2^2))";

RandomStack two_peaks(std::int64_t count) {
  return {count, samples(41, 0, 40), [](const Uniform& uniform) -> Rule {
            const std::array own{uniform(20, 50), uniform(4, 16),  uniform(1, 4),
                                 uniform(20, 50), uniform(24, 36), uniform(1, 4)};
            return [own](double x) {
              return 3 + own[0] * std::exp(-std::pow((x - own[1]) / own[2], 2) / 2) +
                     own[3] * std::exp(-std::pow((x - own[4]) / own[5], 2) / 2);
            };
          }};
}

class CurveSearch : public BackEndTest {
 protected:
  static Table search(const RandomStack& stack, const std::string& formula, const std::vector<std::string>& axes = {},
                      int threads = 0, std::size_t chunk = 0) {
    StackFitter fitter(stack.table, Formula(formula), axes_of(axes), {.compute = {compute().device, threads}});
    return maps_table(fitter.fit({.curves = view_of(stack.values.data(), stack.shape), .chunk = chunk}));
  }
  static std::string status_of(const Table& maps, std::size_t curve) {
    const Column& status = maps.column("status");
    return status.labels.at(status.codes.at(curve));
  }
};

TEST_P(CurveSearch, FindsBothPeaksWithoutRangesAndPutsThemInOrder) {
  const RandomStack stack = two_peaks(101);
  const Table maps = search(stack, peaks_formula);
  EXPECT_EQ(stack.count_missed(maps), 0);
  EXPECT_LT(std::ranges::max(maps.column("value_c1").numbers), 20);
  EXPECT_GT(std::ranges::min(maps.column("value_c2").numbers), 20);
  EXPECT_GT(std::ranges::min(maps.column("value_w1").numbers), 0);
}

TEST_P(CurveSearch, FindsTheNullOfAnInversionRecoveryInWideRanges) {
  const RandomStack stack(333, samples(9, 350, 1700), [](const Uniform& uniform) -> Rule {
    return [a = uniform(40, 60), time = uniform(600, 2000)](double x) {
      return std::abs(a - 1.9 * a * std::exp(-x / time));
    };
  });
  EXPECT_EQ(stack.count_missed(search(stack, "y ~ abs(a - b*exp(-x/T1))", {"a=0:1e4", "b=0:2e4", "T1=100:5000:log"})),
            0);
}

TEST_P(CurveSearch, FindsEachLongCurvesOwnFrequency) {
  const RandomStack stack(is_optimised ? 21 : 3, samples(3001, 0, 1), [](const Uniform& uniform) -> Rule {
    return [w = uniform(100, 9000), p = uniform(-3, 3)](double x) { return 2 * std::sin(w * x + p); };
  });
  EXPECT_EQ(stack.count_missed(search(stack, "y ~ a*sin(w*x + p)", {}, 0, 8)), 0);
}

TEST_P(CurveSearch, PutsBothEdgesOfADipBetweenTheRightSamples) {
  const RandomStack stack(37, samples(151, 0, 10), [](const Uniform& uniform) -> Rule {
    return [m = uniform(2, 8), w = uniform(0.3, 1.5)](double x) { return std::abs(x - m) < w ? 10 : 20; };
  });
  EXPECT_EQ(stack.count_missed(search(stack, "y ~ c - a*(abs(x - m) < w)")), 0);
}

TEST_P(CurveSearch, PolishesInF64TheCurvesWhoseErrorsAreTooFineForF32) {
  int drawn = 0;
  const RandomStack stack(65, samples(33, 0, 8), [&](const Uniform& uniform) -> Rule {
    const bool is_slow = drawn++ % 32 == 7;
    return [a = is_slow ? 3e4 : 100, k = is_slow ? 0.01 : uniform(0.5, 1)](double x) { return a * std::exp(-k * x); };
  });
  const auto fit_in = [&](Precision precision) {
    StackFitter fitter(stack.table, Formula("y ~ a*exp(-k*x) + c"), {}, {.precision = precision, .compute = compute()});
    const FitMaps maps = fitter.fit({view_of(stack.values.data(), stack.shape)});
    EXPECT_EQ(maps.cost.type, precision == Precision::f64 ? DType::float64 : DType::float32);
    return maps_table(maps);
  };
  const Table narrow = fit_in(Precision::f32);
  const Table chosen = fit_in(Precision::mixed);
  const Table wide = fit_in(Precision::f64);
  for (const std::size_t curve : {7, 39}) {
    EXPECT_NE(status_of(narrow, curve), "converged");
    EXPECT_EQ(status_of(chosen, curve), "converged");
    for (const char* name : {"value_k", "stderr_k", "stderr_c"})
      EXPECT_NEAR(chosen.column(name).numbers[curve] / wide.column(name).numbers[curve], 1, 1e-4) << name;
  }
}

TEST_P(CurveSearch, DoesNotSettleWhereALifetimeHasRunToInfinity) {
  KERNFIT_NEEDS_OPTIMISED_BUILD();
  RandomStack stack(4000, samples(60, 0, 1), [](const Uniform& uniform) -> Rule {
    return [tau = uniform(1, 2), w = uniform(12, 14), p = uniform(-3, 3)](double x) {
      return 30 * std::exp(-x / tau) * std::cos(w * x + p) + 100;
    };
  });
  // With noise of all sizes, no cost stands out.
  for (std::size_t at = 0; at < stack.values.size(); ++at) stack.values[at] *= static_cast<float>(1 << at / 60 % 8);
  for (std::size_t at = 0; at < stack.true_costs.size(); ++at) stack.true_costs[at] *= 1 << 2 * (at % 8);
  EXPECT_EQ(stack.count_missed(search(stack, "y ~ a*exp(-x/tau)*cos(w*x + p) + c")), 0);
}

TEST_P(CurveSearch, AllCurvesTakeOneOfTwoBranchesThatTie) {
  const RandomStack stack(is_optimised ? 41 : 5, samples(31, -6, 6), [](const Uniform& uniform) -> Rule {
    return [q = uniform(1.3, 2), c = uniform(-2, 2)](double x) {
      return 50 * std::pow(q + x - c, 2) / (1 + std::pow(x - c, 2)) + 20;
    };
  });
  const Table maps = search(stack, "y ~ a*(q + (x - c)/d)^2/(1 + ((x - c)/d)^2) + e");
  EXPECT_EQ(stack.count_missed(maps), 0);
  for (const double height : maps.column("value_a").numbers) EXPECT_NEAR(height, 50, 5);
}

TEST_P(CurveSearch, NoiseThatDiffersWidelyMakesNoCurveUncertain) {
  RandomStack stack(101, samples(21, 0, 8), [](const Uniform& uniform) -> Rule {
    return [k = uniform(0.5, 1)](double x) { return 30 * std::exp(-k * x); };
  });
  for (std::size_t at = 0; at < stack.values.size(); ++at)
    stack.values[at] = 500 + stack.values[at] * std::pow(10, std::floor(static_cast<double>(at) / 21) / 25 - 3);
  const Table maps = search(stack, "y ~ a*exp(-k*x) + c");
  for (std::size_t curve = 0; curve < maps.rows(); ++curve) EXPECT_EQ(status_of(maps, curve), "converged") << curve;
}

TEST_P(CurveSearch, DependsOnNeitherThreadsNorChunks) {
  const RandomStack stack = two_peaks(37);
  const Table whole = search(stack, peaks_formula);
  const Table in_pieces = search(stack, peaks_formula, {}, 1, 11);
  for (const char* name : {"value_c1", "value_w2", "cost"})
    EXPECT_EQ(in_pieces.column(name).numbers, whole.column(name).numbers) << name;
}

TEST_P(CurveSearch, ACurveThatTheModelCannotFitIsUncertain) {
  RandomStack stack(45, samples(33, 0, 8), [](const Uniform& uniform) -> Rule {
    return [a = uniform(90, 110), k = uniform(0.5, 1)](double x) { return a * std::exp(-k * x); };
  });
  for (int sample = 10; sample < 14; ++sample) stack.values[7 * 33 + sample] += 60;
  const Table maps = search(stack, "y ~ a*exp(-k*x)");
  for (std::size_t curve = 0; curve < maps.rows(); ++curve)
    EXPECT_EQ(status_of(maps, curve), curve == 7 ? "uncertain" : "converged") << curve;
  EXPECT_GT(maps.column("value_a").numbers[7], 50);
}

TEST_P(CurveSearch, TakesFortyParametersAndNoMore) {
  constexpr int terms = 39;
  const RandomStack stack(3, samples(97, 0, 3), [](const Uniform& uniform) -> Rule {
    return [k = uniform(0.5, 1)](double x) { return 100 * std::exp(-k * x) * (std::cos(x) + std::cos(20 * x)); };
  });
  std::string sum = "a0";
  for (int term = 1; term < terms; ++term) sum += formatted(" + a{0}*cos({0}*x)", term);
  EXPECT_EQ(stack.count_missed(search(stack, "y ~ exp(-k*x)*(" + sum + ")")), 0);
  EXPECT_TRUE(fails_with<OptionError>("at most 40", [&] { search(stack, "y ~ c + exp(-k*x)*(" + sum + ")"); }));
}

KERNFIT_ON_EACH_BACK_END(CurveSearch);

}  // namespace
}  // namespace kernfit::testing
