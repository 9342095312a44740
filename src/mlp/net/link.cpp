#include "mlp/net/link.hpp"

#include <algorithm>
#include <numeric>

#include "mlp/net/scalar_math.hpp"

namespace kernfit::mlp {

template <class Logit, class Real>
void link_rows(const Architecture& net, std::span<const Logit> logits, Real* outputs) {
  if (net.objective != Objective::softmax) {
    std::ranges::transform(logits, outputs, [&](double logit) {
      return net.objective == Objective::poisson    ? std::exp(logit)
             : net.objective == Objective::logistic ? sigmoid(logit)
                                                    : activate(net.output_activation, logit).value;
    });
    return;
  }
  std::vector<double> shares(net.outputs());
  for (std::size_t first = 0; first < logits.size(); first += shares.size()) {
    const auto row = logits.subspan(first, shares.size());
    const double highest = std::ranges::max(row);
    std::ranges::transform(row, shares.begin(), [&](double logit) { return std::exp(logit - highest); });
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    std::ranges::transform(shares, outputs + first, [&](double share) { return share / total; });
  }
}

template void link_rows(const Architecture&, std::span<const float>, float*);
template void link_rows(const Architecture&, std::span<const double>, float*);
template void link_rows(const Architecture&, std::span<const double>, double*);

}  // namespace kernfit::mlp
