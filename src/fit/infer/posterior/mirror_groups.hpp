// The sets of mirrors that are folded together, and the copies that each makes.
#pragma once

#include "fit/infer/posterior/mirror.hpp"

namespace kernfit::fitting::sampling {

// Mirrors that are applied in turn. The result comes before a point whose first mirror's key is less than the last
// one's `lesser`.
using Move = std::vector<const Mirror*>;
// Each copy is made by one move, or by none, from each of these choices in turn. An earlier choice counts for more in
// the order of the copies, and no later one moves what it is ordered by.
using Choices = std::vector<std::vector<Move>>;

bool move_the_same(const Mirror& first, const Mirror& second);
// A copy may be in range only if a frequency and its amplitude both turn round, so such signs are folded together.
std::vector<Choices> groups_of_signs(const std::vector<const Mirror*>& mirrors);
// For each set of exchangeable terms, the mirror of each term and the next.
std::vector<Move> neighbours_of_terms(const std::vector<const Mirror*>& mirrors);
// Each place in turn takes one of the later terms, and the others keep their order.
Choices orders_of(const Move& neighbours);

}  // namespace kernfit::fitting::sampling
