#include "runtime/threads.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <future>
#include <thread>

#include "runtime/waiting.hpp"
#include "support/child.hpp"

namespace kernfit::testing {
namespace {

TEST(Threads, ATeamCoversItsItemsOnceAndWaits) {
  std::vector<int> visits(1001);
  std::atomic<int> complete_views = 0;
  std::atomic<int> size = 0;
  run_team(3, [&](const TeamMember& member) {
    const IndexRange mine = member.share(visits.size(), 16);
    for (std::size_t item = mine.begin; item < mine.end; ++item) ++visits[item];
    member.wait_for_all();
    if (visits == std::vector(1001, 1)) ++complete_views;
    size = member.size;
  });
  EXPECT_EQ(complete_views, size);
}

TEST(Threads, ItemsRunAtOnceAndWorkWithinThemRunsAlone) {
  std::promise<void> second_has_begun;
  std::vector<int> inner_sizes(2);
  parallel_for(2, 2, [&](std::size_t item, int) {
    item == 0 ? second_has_begun.get_future().wait() : second_has_begun.set_value();
    run_team(2, [&](const TeamMember& member) { inner_sizes[item] = member.size; });
  });
  EXPECT_EQ(inner_sizes, (std::vector{1, 1}));
}

TEST(Threads, CallersShareThePoolAndEachItemRunsOnce) {
  const auto count_visits = [] {
    std::vector<int> visits(5);
    for (int turn = 0; turn < 500; ++turn)
      parallel_for(3, visits.size(), [&](std::size_t item, int) { ++visits[item]; });
    return visits;
  };
  auto other = std::async(std::launch::async, count_visits);
  EXPECT_EQ(count_visits(), std::vector(5, 500));
  EXPECT_EQ(other.get(), std::vector(5, 500));
}

TEST(Threads, ATeamWhoseMemberIsNotRunningDisbandsAtOneStep) {
  constexpr int most_steps = 1000;
  std::vector<int> steps;
  // An earlier test may have left teams limited to one thread for a moment.
  while (steps.size() < 2) {
    run_team(3, [&](const TeamMember& member) {
      if (member.rank == 0) steps.assign(member.size, 0);
      member.wait_for_all();
      while (member.size > 1 && ++steps[member.rank] < most_steps && !member.should_disband()) {
        if (member.rank == 1) std::this_thread::sleep_for(std::chrono::milliseconds(3));
        member.wait_for_all();
      }
    });
  }
  EXPECT_LT(steps[0], most_steps);
  EXPECT_EQ(steps, std::vector(steps.size(), steps[0]));
}

TEST(Threads, AForkedChildWorksAlone) {
  parallel_for(2, 2, [](std::size_t, int) {});
  EXPECT_TRUE(passed(in_child([] {
    ::alarm(20);
    int size = 0;
    run_team(2, [&](const TeamMember& member) { size = member.size; });
    return size == 1;
  })));
}

TEST(Threads, OmpNumThreadsSetsOnlyTheDefault) {
  EXPECT_TRUE(passed(in_child([] {
    ::setenv("OMP_NUM_THREADS", "1,4", 1);
    return thread_count(0) == 1 && thread_count(2) == std::min(2, available_cores());
  })));
}

// Stalls a team for half of each 6 ms, as when a member shares its core. Returns the time when it is first limited.
double stall_until_limited(Backoff& backoff, int threads, double now) {
  for (int slice = 0; slice < 3 && backoff.most_threads(now) >= threads; ++slice)
    backoff.record_stall(3e-3, threads, now += 6e-3);
  return now;
}

TEST(Backoff, ForgivesLoneStalls) {
  Backoff backoff;
  for (int second = 1; second < 100; ++second) {
    backoff.record_stall(0.02, 16, second);
    ASSERT_GE(backoff.most_threads(second), 16);
  }
}

TEST(Backoff, ShrinksATeamThatKeepsStallingAndTriesAgainLessOften) {
  Backoff backoff;
  double now = stall_until_limited(backoff, 16, 0);
  EXPECT_EQ(backoff.most_threads(now), 12);
  now = stall_until_limited(backoff, 2, now);
  EXPECT_EQ(backoff.most_threads(now + 0.04), 1);
  EXPECT_GE(backoff.most_threads(now + 0.06), 16);
  now = stall_until_limited(backoff, 2, now + 0.06);
  EXPECT_EQ(backoff.most_threads(now + 0.06), 1);
  EXPECT_GE(backoff.most_threads(now + 1), 16);
}

}  // namespace
}  // namespace kernfit::testing
