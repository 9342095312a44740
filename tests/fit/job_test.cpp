// A sweep that is cut up, by ranks, shards or interruptions, gives what one unbroken sweep does.
#include <set>

#include "fit/curves.hpp"
#include "fit/random_fit.hpp"
#include "grid/box.hpp"
#include "support/ranks.hpp"

namespace kernfit::testing {
namespace {

TEST(Dealing, GivesEachPointToOneHandAndEachHandAFairPart) {
  const Grid grid(axes_of({"a=0:1:23", "b=1", "c=0:1:101", "d=0:1:7"}));
  for (const std::size_t hands : {1, 2, 5, 31}) {
    std::multiset<u64> points;
    for (std::size_t hand = 0; hand < hands; ++hand) {
      const std::vector<grid::Box> boxes = grid::deal({grid::whole(grid)}, hand, hands);
      EXPECT_NEAR(static_cast<double>(grid::points_in(boxes) * hands) / static_cast<double>(grid.size()), 1, 0.07);
      for (const grid::Box& box : boxes) {
        for (u64 at = 0; at < box.points(); ++at) points.insert(grid::index_within(grid, box, at));
      }
    }
    EXPECT_EQ(points.size(), grid.size());
    EXPECT_EQ(std::set(points.begin(), points.end()).size(), grid.size());
  }
}

// Shards of different releases may be merged.
TEST(Dealing, NeverChanges) {
  const Grid grid(axes_of({"a=0:1:23", "b=0:1:101", "c=0:1:7"}));
  u64 sum = 0;
  for (const grid::Box& box : grid::deal({grid::whole(grid)}, 1, 5)) sum += grid::index_at(grid, box.firsts);
  EXPECT_EQ(sum, 162182U);
}

class SharedFit : public DeviceTest {
 protected:
  static RandomFit draw(unsigned seed) {
    RandomFit trial(300 + seed, false, 1 + static_cast<int>(seed % 4), 9, seed == 0 ? 2 : 2e4);
    trial.options.compute = {GetParam(), 1};
    trial.options.polish = seed % 2 == 1;
    return trial;
  }

  static FitResult run(const RandomFit& trial, Cluster* cluster = nullptr) {
    FitOptions options = trial.options;
    options.cluster = cluster;
    return fit(trial.table, Formula(trial.text), trial.axes, options);
  }

  static void expect_same(const FitResult& result, const FitResult& expected) {
    EXPECT_EQ(ranking(result.grid), ranking(expected.grid));
    EXPECT_EQ(result.grid.evaluated + result.grid.ruled_out, expected.grid.points);
    EXPECT_TRUE(std::ranges::equal(result.parameters, expected.parameters, {}, &FittedParameter::value,
                                   &FittedParameter::value));
    EXPECT_EQ(result.status, expected.status);
  }

  const Scratch scratch;
};

TEST_P(SharedFit, IsTheSameOnEveryRank) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    const RandomFit trial = draw(seed);
    const FitResult alone = run(trial);
    EXPECT_EQ(on_ranks(3, [&](Cluster& cluster) { expect_same(run(trial, &cluster), alone); }),
              std::vector<std::string>(3));
  }
}

TEST_P(SharedFit, IsTheSameFromShards) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    const RandomFit trial = draw(seed);
    std::vector<std::filesystem::path> paths;
    for (const int number : {3, 0, 1, 4, 2}) {
      paths.push_back(scratch.path(std::to_string(number)));
      fit_shard(trial.table, Formula(trial.text), trial.axes, {number, 5}, paths.back(), trial.options);
    }
    const Shards shards(paths);
    // Devices agree only to rounding, and a shard does not record its own.
    FitOptions options = shards.options();
    options.compute = trial.options.compute;
    expect_same(shards.merge(options), run(trial));
    ++options.top;
    EXPECT_TRUE(fails_with<OptionError>("they are for --top", [&] { shards.merge(options); }));
  }
}

TEST_P(SharedFit, IsTheSameAfterStopsOnAnyNumberOfRanks) {
  KERNFIT_NEEDS_OPTIMISED_BUILD();
  const Table table = make_curve(12, 0, 4, [](double x) { return 3 * std::exp(-0.7 * x) + 0.25; }, 0.01);
  const auto sweep = [&](FitOptions options) {
    options.polish = false;
    options.compute = {GetParam(), 1};
    // Only a*c matters, so the bounds have a long valley to follow.
    return fit_text(table, "y ~ a*c*exp(-b*x) + 0.25", {"a=0:10:10001", "b=0:10:10001", "c=0:5:10001"}, options);
  };
  const FitResult unbroken = sweep({});
  for (const int ranks : {1, 3, 1, 2}) {
    on_ranks(ranks, [&](Cluster& cluster) {
      const auto stop = [&](const FitProgress&) { return cluster.rank() != ranks - 1; };
      const FitResult result = sweep({.checkpoint = scratch.path("c"), .cluster = &cluster, .on_progress = stop});
      EXPECT_LE(result.grid.evaluated + result.grid.ruled_out, result.grid.points);
    });
  }
  const FitResult resumed = sweep({.checkpoint = scratch.path("c")});
  EXPECT_TRUE(has_note(resumed.notes, "resumed from"));
  expect_same(resumed, unbroken);
}

KERNFIT_ON_EACH_DEVICE(SharedFit);

TEST(Ranks, AllHearOfOneThatFailsOrHasOtherData) {
  const auto fit_line = [](Cluster& cluster, const std::string& formula, double slope) {
    const Table table = make_curve(5, 0, 1, [&](double x) { return slope * x; });
    fit_text(table, formula, {"a=0:1:100"}, {.compute = {"cpu", 1}, .cluster = &cluster});
  };
  const auto misspelt = [&](Cluster& cluster) { fit_line(cluster, cluster.rank() == 1 ? "y ~ a*w" : "y ~ a*x", 1); };
  for (const std::string& error : on_ranks(3, misspelt)) EXPECT_TRUE(has_note({error}, "\"w\"")) << error;
  for (const std::string& error : on_ranks(3, [&](Cluster& cluster) { fit_line(cluster, "y ~ a*x", cluster.rank()); }))
    EXPECT_TRUE(has_note({error}, "other data")) << error;
}

}  // namespace
}  // namespace kernfit::testing
