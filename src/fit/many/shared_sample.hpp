// The groups on which shared parameters are searched for.
#pragma once

#include "fit/problem/problem.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting::many {

// For each group that is chosen, its rows.
using GroupRows = std::vector<std::vector<std::size_t>>;

// So many curves are looked at, and the first sample is drawn from them.
constexpr std::size_t curves_for_sample = 256;

// As many of a group's rows as a search needs.
std::vector<std::size_t> thinned(IndexRange group);

// `groups` is as for a plan, and `all_rows` counts the samples of the whole job. Most of an image may be background, so
// every other group is from the quarter that has the most signal.
GroupRows choose_sample(const Problem& problem, const std::vector<u64>& groups, std::size_t all_rows);

// Whole groups, evenly spread, and at most `count` of them. The first has the most signal.
GroupRows spread_sample(const Problem& problem, const std::vector<u64>& groups, std::size_t count);

std::vector<std::size_t> joined_rows(const GroupRows& groups);

}  // namespace kernfit::fitting::many
