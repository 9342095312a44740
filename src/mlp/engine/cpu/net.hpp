// One net on the CPU, with the threads that share its work.
#pragma once

#include <deque>

#include "mlp/engine/cpu/workspace.hpp"
#include "mlp/engine/engine.hpp"

namespace kernfit::mlp::cpu {

// A net's input rules, laid out for vectors.
template <class T>
class InputRules {
 public:
  explicit InputRules(const Rules<T>& rules);

  // For every row, without labels.
  DataPointers<T> view(const Samples<T>& samples) const;

 private:
  std::vector<int> columns_;
  InputRule<AlignedArray<T>> fields_;
};

template <class T>
class PredictingNet {
 public:
  PredictingNet(const Architecture& shape, const TrainedNet& net, int threads, Isa isa);

  std::vector<double> logits(const Samples<T>& samples) const;

 private:
  Architecture shape_;
  int threads_;
  Kernels<T> kernels_;
  InputRules<T> rules_;
  Workspace<T> workspace_;
};

template <class T>
class LearningNet {
 public:
  // `training_threads` of the `threads` share a step.
  LearningNet(const Job<T>& job, int threads, int training_threads, Isa isa);

  const Method& method() const { return method_; }
  int training_threads() const { return training_threads_; }

  double train(const StepRange& range);
  double measure(Part part) const;
  std::vector<double> logits(Part part) const;
  void keep_weights();
  void restore_weights();
  Weights read(Field field) const { return copies_[0].read(field); }
  void write(Field field, const Weights& values) {
    for (Workspace<T>& copy : copies_) copy.write(field, values);
  }
  // Returns false if the method would have had another layout.
  bool rebind(const Method& method, const DataView<T>& data);

 private:
  DataPointers<T> view_of(Part part) const;

  Method method_;
  const DataView<T>* data_;
  int threads_;
  int training_threads_;
  int last_team_size_ = 1;
  Kernels<T> kernels_;
  InputRules<T> rules_;
  // The first is the one that counts. A deque, as the views point into them.
  std::deque<Workspace<T>> copies_;
  std::vector<NetView<T>> views_;
  std::vector<T> kept_;
};

}  // namespace kernfit::mlp::cpu
