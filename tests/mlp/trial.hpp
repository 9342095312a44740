// Seeded random training problems, and the comparison of an engine with the reference.
#pragma once

#include <functional>

#include "mlp/reference.hpp"

namespace kernfit::mlp::testing {

// Shapes are drawn between the two of each pair.
struct ShapeRange {
  std::pair<int, int> hidden_layers;
  std::pair<int, int> inputs;
  std::pair<int, int> width;
  std::pair<int, int> outputs;
  std::pair<int, int> batch;
};

// The trials numbered below this cover every activation, loss and optimiser, with and without dropout.
constexpr int trials_for_coverage = 12;

// It points into itself.
template <class Real>
struct Data {
  Data() = default;
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;
  ~Data() = default;

  void link();

  Samples<Real> samples;
  RowList training;
  RowList scored;
  DataView<Real> view;
};

struct Trial {
  Trial(int number, const ShapeRange& range);

  std::string description() const;
  template <class Real>
  Job<Real> job() const {
    return {method, start, &std::get<Data<Real>>(data).view};
  }

  Method method;
  Weights start;
  // The same numbers in both.
  std::tuple<Data<double>, Data<float>> data;
  reference::Examples examples;
};

template <class Real>
using EngineMaker = std::function<std::unique_ptr<Engine>(const std::vector<Job<Real>>&)>;

// Trains for two epochs in uneven ranges, and compares the losses and the weights' movement with the reference's.
// `operand_bytes` sets the tolerance. Returns the weights.
template <class Real>
Weights expect_like_reference(const Trial& trial, const EngineMaker<Real>& make, int operand_bytes = sizeof(Real));

// Trains the net among variants of it and a net of another shape, some of which stop early or diverge. Each must get
// the bits that it gets alone.
void expect_same_among_others(const Trial& trial, const EngineMaker<float>& make);

template <class Real>
using PredictorMaker = std::function<std::unique_ptr<Predictor<Real>>(const std::vector<TrainedNet>&)>;

template <class Real>
void expect_logits_like_reference(const Trial& trial, const PredictorMaker<Real>& make);

}  // namespace kernfit::mlp::testing
