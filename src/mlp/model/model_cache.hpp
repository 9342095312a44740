// What a model works out for its first prediction and keeps, so that a call for one row costs microseconds. Threads
// may share it.
#pragma once

#include <mutex>

#include "mlp/model/precise_nets.hpp"

namespace kernfit::mlp {

class ModelCache {
 public:
  // With more rows than this, laying the nets out again is a small part of the work, and threads pay.
  static constexpr std::size_t most_rows = 256;
  // So few go through f64, as they may be an optimiser's, which takes differences between nearly equal rows.
  static constexpr std::size_t most_precise_rows = 32;

  explicit ModelCache(const ModelData& model) : model_(model) {}

  const CategoryIndexes& categories() {
    std::call_once(has_categories_, [&] { categories_ = index_categories(model_.encoding); });
    return categories_;
  }

  const PreciseNets& precise() {
    std::call_once(has_precise_, [&] { precise_ = std::make_unique<PreciseNets>(model_); });
    return *precise_;
  }

  // By all the nets, on one thread of the CPU.
  template <class Real>
  Predictions predict(const Samples<Real>& samples, bool with_spreads) {
    // An ensemble has buffers, so each caller needs one to itself.
    auto& idle = std::get<Idle<Real>>(idle_);
    std::unique_ptr<Ensemble<Real>> ensemble;
    if (const std::scoped_lock lock(mutex_); !idle.empty()) {
      ensemble = std::move(idle.back());
      idle.pop_back();
    }
    if (!ensemble) ensemble = std::make_unique<Ensemble<Real>>(all_members(model_), Device());
    Predictions predictions = ensemble->predictions(samples, with_spreads);
    const std::scoped_lock lock(mutex_);
    idle.push_back(std::move(ensemble));
    return predictions;
  }

 private:
  template <class Real>
  using Idle = std::vector<std::unique_ptr<Ensemble<Real>>>;

  const ModelData& model_;
  std::once_flag has_categories_;
  CategoryIndexes categories_;
  std::once_flag has_precise_;
  std::unique_ptr<PreciseNets> precise_;
  std::mutex mutex_;
  std::tuple<Idle<float>, Idle<double>> idle_;
};

}  // namespace kernfit::mlp
