#include "fit/many/curve_source.hpp"

#include <algorithm>

#include "fit/many/curve_search.hpp"

namespace kernfit::fitting::many {
namespace {

// One curve's samples, on the host.
std::vector<double> read_one(const batch::StackReader& stack, std::size_t curve) {
  std::vector<double> samples(stack.kept().size());
  const ConstView& view = stack.view();
  if (view.gpu == on_host) return stack.read(curve, 1, samples.data()), samples;
  const auto* const first = static_cast<const char*>(view.data) + curve * view.shape.back() * size_of(view.type);
  const Array copy(ConstView{first, view.type, {view.shape.back()}, {}, view.gpu});
  batch::StackReader(copy.view(), stack.kept()).read(0, 1, samples.data());
  return samples;
}

}  // namespace

CurveSource::CurveSource(const Problem& problem, const std::vector<u64>& groups, const batch::Curves& curves)
    : problem_(problem), groups_(groups), curves_(curves), count_(curves.count) {
  if (curves.marks != nullptr) count_ -= std::count(curves.marks, curves.marks + curves.count, batch::Mark::masked);
}

std::vector<std::size_t> CurveSource::pick(std::size_t least) const {
  if (groups_.empty()) return pick_curves(curves_, least);
  std::vector<std::size_t> picks(std::min(least, count_));
  for (std::size_t at = 0; at < picks.size(); ++at) picks[at] = at * count_ / picks.size();
  return picks;
}

CurveSource::Gathered CurveSource::gather(const std::vector<std::size_t>& picks) const {
  if (groups_.empty()) return gather_from_stack(picks);
  std::vector<std::size_t> rows;
  std::vector<u64> groups{0};
  for (const std::size_t curve : picks) {
    for (std::size_t row = groups_[curve]; row < groups_[curve + 1]; ++row) rows.push_back(row);
    groups.push_back(rows.size());
  }
  return {problem_.with_rows(rows), std::move(groups)};
}

CurveSource::Gathered CurveSource::gather_from_stack(const std::vector<std::size_t>& picks) const {
  std::vector<std::size_t> rows;
  std::vector<u64> groups{0};
  std::array<std::vector<double>, 2> columns;
  for (const std::size_t curve : picks) {
    const std::vector<double> responses = read_one(*curves_.responses, curve);
    const std::vector<double> sigmas = curves_.sigmas == nullptr ? problem_.sigma() : read_one(*curves_.sigmas, curve);
    for (std::size_t row = 0; row < responses.size(); ++row) {
      if (!std::isfinite(responses[row]) || !std::isfinite(sigmas[row]) || sigmas[row] <= 0) continue;
      rows.push_back(row);
      columns[0].push_back(responses[row]);
      columns[1].push_back(sigmas[row]);
    }
    groups.push_back(rows.size());
  }
  Problem problem = problem_.with_rows(rows);
  std::ranges::move(columns, problem.columns.begin());
  return {std::move(problem), std::move(groups)};
}

}  // namespace kernfit::fitting::many
