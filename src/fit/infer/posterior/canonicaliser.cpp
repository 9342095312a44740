#include "fit/infer/posterior/canonicaliser.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_set>

namespace kernfit::fitting::sampling {
namespace {

std::vector<int> moved_by(const Move& mirrors, std::vector<int> parameters) {
  std::erase_if(parameters, [&](int at) {
    return std::ranges::none_of(mirrors, [&](const Mirror* mirror) { return mirror->image_of(at); });
  });
  return parameters;
}

// The parameter whose value it takes unchanged, or -1.
int partner_of(int parameter, const Mirror& mirror) {
  const Mirror::Image* const image = mirror.image_of(parameter);
  const bool is_swapped = image != nullptr && image->is_plain() && image->terms[0].factor == 1 && image->shift == 0;
  return is_swapped && image->terms[0].source != parameter ? image->terms[0].source : -1;
}

std::vector<std::vector<int>> rows_of(const Move& neighbours) {
  std::vector<std::vector<int>> rows{{neighbours[0]->lesser}};
  for (const Mirror* mirror : neighbours) rows[0].push_back(mirror->key);
  for (const Mirror::Image& image : neighbours[0]->images) {
    std::vector row{image.parameter};
    for (const Mirror* mirror : neighbours) row.push_back(partner_of(row.back(), *mirror));
    if (row.back() >= 0) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

// Each place in turn takes the least term that leaves the others an order in range.
class Canonicaliser::OrderSearch {
 public:
  OrderSearch(const Folding& folding, const Group& group, const Values& values)
      : folding_(folding), group_(group), values_(values), rising_(group.rows[0].size()), allowed_(rising_.size()) {
    std::iota(rising_.begin(), rising_.end(), 0);
    std::ranges::stable_sort(rising_, {}, [&](int term) { return values[group.rows[0][term]]; });
    for (const int place : rising_) {
      for (const int term : rising_) {
        const auto fits = [&](const std::vector<int>& row) {
          return folding.is_in_range(folding.wrapped(values[row[term]], row[place]), row[place]) ||
                 std::ranges::count(group.moved, row[place]) == 0;
        };
        allowed_[place] |= u64{std::ranges::all_of(group.rows, fits)} << term;
      }
    }
  }

  // Returns whether the terms that are not yet placed have an order. If so, `move` leads to it.
  bool complete(u64 placed) {
    const auto place = static_cast<std::size_t>(std::popcount(placed));
    if (place == rising_.size()) {
      ++whole_orders_;
      return folding_.is_in_range(folding_.applied(move, values_), group_.moved);
    }
    const auto later = std::span(allowed_).subspan(place);
    const u64 wanted = std::accumulate(later.begin(), later.end(), u64{0}, std::bit_or()) & ~placed;
    if (std::cmp_less(std::popcount(wanted), later.size()) || failed_.contains(placed)) return false;
    const std::size_t before = move.size();
    const int orders_before = whole_orders_;
    for (const int term : rising_) {
      const u64 bit = u64{1} << term;
      if ((allowed_[place] & ~placed & bit) == 0) continue;
      if (const int passed = std::popcount(~placed & (bit - 1)); passed > 0)
        std::ranges::copy(group_.choices[place][passed - 1], std::back_inserter(move));
      if (complete(placed | bit)) return true;
      move.resize(before);
    }
    // A value that is in no row depends on the order of the terms already placed.
    if (whole_orders_ == orders_before) failed_.insert(placed);
    return false;
  }

  Move move;

 private:
  const Folding& folding_;
  const Group& group_;
  const Values& values_;
  std::vector<int> rising_;
  // For each place, a bit for each term that is in its ranges.
  std::vector<u64> allowed_;
  std::unordered_set<u64> failed_;
  int whole_orders_ = 0;
};

Canonicaliser::Canonicaliser(const Folding& folding, const std::vector<int>& free, const std::vector<int>& shared)
    : folding_(folding), mirrors_(folding.mirrors_of(free, shared)) {
  // The fit knows best whether half a cycle on is in range.
  std::erase_if(mirrors_, [](const Mirror* mirror) { return mirror->images.back().is_half_on; });
  moved_ = moved_by(mirrors_, free);
  for (Choices& signs : groups_of_signs(mirrors_)) {
    const std::vector<int> moved = moved_by({signs.front()[0][0], signs.back()[0][0]}, free);
    groups_.push_back({std::move(signs), moved, {}});
  }
  for (const Move& neighbours : neighbours_of_terms(mirrors_))
    groups_.push_back({orders_of(neighbours), moved_by(neighbours, free), rows_of(neighbours)});
}

Move Canonicaliser::first_signs(const Group& group, const Values& values) const {
  Move best;
  u32 least = ~0U;
  for (u32 turned = 0; turned < 1U << group.choices.size(); ++turned) {
    Move move;
    for (std::size_t at = 0; at < group.choices.size(); ++at) {
      if ((turned >> at & 1) != 0) move.push_back(group.choices[at][0][0]);
    }
    const Values image = folding_.applied(move, values);
    u32 negatives = 0;
    for (const std::vector<Move>& choice : group.choices) negatives = 2 * negatives + u32{image[choice[0][0]->key] < 0};
    if (negatives < least && folding_.is_in_range(image, group.moved))
      std::tie(best, least) = std::pair(move, negatives);
  }
  return best;
}

std::optional<Move> Canonicaliser::move_of(Values values) const {
  const auto is_in_order = [&](const Mirror* own) {
    return values[own->key] >= (own->lesser < 0 ? 0 : values[own->lesser]);
  };
  Move whole;
  if (std::ranges::all_of(mirrors_, is_in_order) && folding_.is_in_range(values, moved_)) return whole;
  for (const Group& group : groups_) {
    Move own;
    if (group.rows.empty()) {
      own = first_signs(group, values);
    } else {
      OrderSearch search(folding_, group, values);
      if (!search.complete(0)) return std::nullopt;
      own = std::move(search.move);
    }
    values = folding_.applied(own, std::move(values));
    whole.insert(whole.end(), own.begin(), own.end());
  }
  return whole;
}

void Canonicaliser::operator()(Values& values) const {
  if (mirrors_.empty()) return;
  if (const std::optional<Move> move = move_of(values); move && !move->empty())
    values = folding_.applied(*move, values);
}

}  // namespace kernfit::fitting::sampling
