#include "fit/infer/posterior/mirror_groups.hpp"

#include <algorithm>
#include <set>

namespace kernfit::fitting::sampling {

bool move_the_same(const Mirror& first, const Mirror& second) {
  return std::ranges::any_of(first.images, [&](const auto& image) { return second.image_of(image.parameter); });
}

std::vector<Choices> groups_of_signs(const std::vector<const Mirror*>& mirrors) {
  std::vector<Choices> groups;
  for (const Mirror* mirror : mirrors) {
    if (mirror->lesser >= 0) continue;
    const auto is_partner = [&](const Choices& group) {
      return group.size() == 1 && move_the_same(*group[0][0][0], *mirror) &&
             !(mirror->image_of(group[0][0][0]->key) && group[0][0][0]->image_of(mirror->key));
    };
    const auto partner = std::ranges::find_if(groups, is_partner);
    if (partner == groups.end())
      groups.push_back({{{mirror}}});
    else
      partner->insert(mirror->image_of((*partner)[0][0][0]->key) ? partner->begin() : partner->end(), {{mirror}});
  }
  return groups;
}

std::vector<Move> neighbours_of_terms(const std::vector<const Mirror*>& mirrors) {
  std::vector<Move> sets;
  std::set<int> placed;
  for (const Mirror* mirror : mirrors) {
    if (mirror->lesser < 0 || placed.contains(mirror->key)) continue;
    const auto set = std::ranges::find(sets, mirror->lesser, [](const Move& own) { return own.back()->key; });
    if (set == sets.end() && placed.contains(mirror->lesser)) continue;
    (set == sets.end() ? sets.emplace_back() : *set).push_back(mirror);
    placed.insert({mirror->lesser, mirror->key});
  }
  return sets;
}

Choices orders_of(const Move& neighbours) {
  Choices group(neighbours.size());
  for (auto place = neighbours.begin(); place != neighbours.end(); ++place) {
    for (auto term = place; term != neighbours.end(); ++term)
      group[place - neighbours.begin()].emplace_back(std::reverse_iterator(term + 1), std::reverse_iterator(place));
  }
  return group;
}

}  // namespace kernfit::fitting::sampling
