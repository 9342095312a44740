// Between the caller's nets and arrays and the engine's.
#pragma once

#include "kernfit/net.hpp"
#include "mlp/engine/data_view.hpp"
#include "mlp/net/architecture.hpp"
#include "runtime/devices.hpp"

namespace kernfit::mlp::arrays {

// Throws OptionError unless the net makes sense.
Architecture architecture_of(const Net& net, bool with_weights = true);
// They pass each input on as it is.
Rules<double> plain_rules(int inputs);
// These throw InputError unless there is a column for each input.
std::size_t checked_rows(const Shape& inputs, const Architecture& net);
std::size_t rows_of(const NetData& data, const Architecture& net);
std::size_t rows_of(const ConstView& inputs, const Architecture& net);
// "auto" and "cuda" follow inputs that are on a GPU.
Compute compute_for(const ConstView& inputs, Compute compute);

// Throws InputError unless they `are_finite` in that type.
void check_finite(bool are_finite, const char* name, DType type);
// On the host, the last index fastest. Throws InputError, which uses `name`, unless all are finite as a Real.
template <class Real>
std::vector<Real> finite_values(const ConstView& array, const char* name);

// Rows of inputs that an engine on the device can read: in place if they can be, and otherwise a copy on the host.
template <class Real>
class Inputs {
 public:
  // Throws InputError unless all are finite.
  Inputs(const ConstView& inputs, const Device& device);
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;
  ~Inputs() = default;

  const typename Samples<Real>::Borrowed& borrowed() const { return borrowed_; }

 private:
  std::vector<Real> copy_;
  typename Samples<Real>::Borrowed borrowed_;
};

}  // namespace kernfit::mlp::arrays
