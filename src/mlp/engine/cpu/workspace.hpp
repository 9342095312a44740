// A net laid out for the CPU kernels, with every buffer they need. Nothing is allocated after construction.
#pragma once

#include <span>
#include <vector>

#include "core/aligned_array.hpp"
#include "mlp/engine/cpu/kernels.hpp"
#include "mlp/engine/engine.hpp"

namespace kernfit::mlp::cpu {

struct WorkShape {
  // This many threads can each take `slice_rows` rows through the net at once.
  int slices = 1;
  bool for_training = false;
  Sharing sharing = Sharing::rows;
};

template <class T>
class Workspace {
 public:
  Workspace(const Architecture& net, const Weights& weights, const Kernels<T>& kernels, const WorkShape& shape);

  const NetView<T>& view() const { return view_; }
  std::span<T> weights() { return {view_.weights, weight_count_}; }
  // All that training changes, from another copy of the same net.
  void copy_state(const Workspace& source);
  Weights read(Field field) const;
  void write(Field field, const Weights& values);

 private:
  T* start_of(Field field) const;
  T* allocate(std::size_t count);
  RowBuffer<T> allocate_rows(std::size_t rows, std::size_t columns);
  void lay_out_layers(int panel_columns, std::size_t rows, const WorkShape& shape);
  template <class Visit>
  void for_each_run(const Visit& visit) const;

  Architecture net_;
  int lanes_;
  std::size_t weight_count_ = 0;
  std::vector<AlignedArray<T>> storage_;
  std::vector<Layer<T>> layers_;
  NetView<T> view_;
};

}  // namespace kernfit::mlp::cpu
