// Taking a stack's curves, of any type and strides, a run at a time.
#pragma once

#include <vector>

#include "kernfit/array.hpp"

namespace kernfit::fitting::batch {

class StackReader {
 public:
  // `kept` lists the samples to take from each curve. It must outlive the reader.
  StackReader(ConstView view, const std::vector<std::size_t>& kept);

  const ConstView& view() const { return view_; }
  const std::vector<std::size_t>& kept() const { return kept_; }
  // Where the curves from `first` on lie, if they are already what `read` would make of them. Otherwise null.
  template <class Real>
  const Real* in_place(std::size_t first) const;
  // For a view on the host.
  template <class Real>
  void read(std::size_t first, std::size_t count, Real* to) const;

 private:
  ConstView view_;
  const std::vector<std::size_t>& kept_;
  Shape strides_;
  bool is_plain_;
};

}  // namespace kernfit::fitting::batch
