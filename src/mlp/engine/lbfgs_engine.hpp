// L-BFGS on any back end. One step of plain momentum at rate 1 leaves the gradient in a net's first moments, so the
// back ends need no kernel for it.
#pragma once

#include <map>

#include "mlp/engine/engine.hpp"
#include "mlp/engine/lbfgs.hpp"
#include "runtime/devices.hpp"

namespace kernfit::mlp {

// Nets that do not use L-BFGS pass straight through.
class LbfgsEngine final : public Engine {
 public:
  template <class Real>
  LbfgsEngine(std::vector<Job<Real>> jobs, const Device& device);

  // Null for a net with another optimiser.
  const Lbfgs* search_of(std::size_t net) const;

  std::vector<double> train(std::span<const StepRequest> requests) override;

  std::string plan(std::size_t net) const override { return inner_->plan(net); }
  bool uses_half(std::size_t net) const override { return inner_->uses_half(net); }
  double compile_seconds() const override { return inner_->compile_seconds(); }
  u32 max_steps(std::size_t net) const override { return inner_->max_steps(net); }
  std::vector<double> measure(Nets nets, Part part) override { return inner_->measure(nets, part); }
  std::vector<std::vector<double>> logits(Nets nets, Part part) override { return inner_->logits(nets, part); }
  void keep_weights(Nets nets) override { inner_->keep_weights(nets); }
  void restore_weights(Nets nets) override { inner_->restore_weights(nets); }
  Weights read(std::size_t net, Field field) const override { return inner_->read(net, field); }
  void write(std::size_t net, Field field, const Weights& values) override { inner_->write(net, field, values); }
  bool rebind(std::size_t net, const Method& method, AnyDataView data) override {
    return !method.uses_lbfgs && !searches_.contains(net) && inner_->rebind(net, method, data);
  }

 private:
  struct Search {
    Method method;
    Lbfgs lbfgs;
  };

  Weights read_gradient(std::size_t net, double loss);
  // Returns the requests whose iterations have not ended.
  std::vector<StepRequest> take_gradients(const std::vector<StepRequest>& requests, const std::vector<double>& losses);
  double reported_loss(std::size_t net) const;

  int threads_;
  std::map<std::size_t, Search> searches_;
  std::unique_ptr<Engine> inner_;
};

}  // namespace kernfit::mlp
