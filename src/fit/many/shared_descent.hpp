// Parameters that all the curves share. Each pass fits every curve with those held, and pools the curves' Schur
// complements for the next step. So a stack streams through as it does without them.
#pragma once

#include "fit/solve/engine.hpp"
#include "fit/solve/least_squares.hpp"

namespace kernfit::fitting::many {

// As `search`, or if that is empty, from the plan's start, but with these values of the shared parameters. All the
// arguments but `search` must outlive the result.
template <class Real>
batch::ChunkSearch<Real> holding(const batch::Plan& plan, const Values& shared, const batch::Curves& curves,
                                 batch::ChunkSearch<Real> search);

template <class Real>
class SharedDescent {
 public:
  // In `space` the shared parameters are free. All the arguments but `may_go_on` must outlive it.
  SharedDescent(const batch::Plan& plan, const Space& space, batch::Engine<Real>& engine, const batch::Curves& curves,
                const batch::Results<Real>& results, std::function<bool(std::size_t)> may_go_on, int threads);

  // Searches the curves and descends, and does so again if that has moved them far. The results then hold every curve's
  // values.
  FitStatus run(const batch::ChunkSearch<Real>& search, int most_passes);
  // The numbers of `Pooled`, for the last pass. Empty if it was interrupted.
  std::vector<double> measure();
  // Goes on from the results.
  batch::ChunkSearch<Real> resumed();

  // In the kernels' order.
  const Values& values() const { return values_; }
  double cost() const { return now_.cost; }
  // Whether `measure` found a count whose mean is too near 0 for this precision.
  bool has_faint_counts() const { return has_faint_counts_; }
  // The rise in cost at one standard error.
  double unit_rise() const { return now_.cost / std::max(now_.freedom, 1.0); }

 private:
  struct Sums {
    double cost = INFINITY;
    double curves = 0;
    double freedom = 0;
    double scatter = 0;
    double curved = 0;
    double near_zero = 0;
    Values slopes;
    Values matrix;
    // The matrix's diagonal before the curves' own parameters were eliminated.
    Values whole;
  };

  Sums pass(batch::Pass kind, const batch::ChunkSearch<Real>& starts);
  FitStatus descend(int most_passes);
  double robust_variance(Sums sums);
  LeastSquares system_of(const Sums& sums) const;
  int axis_of(int shared) const { return plan_.order()[plan_.form().free + shared]; }

  const batch::Plan& plan_;
  const Space& space_;
  batch::Engine<Real>& engine_;
  const batch::Curves& curves_;
  const batch::Results<Real>& results_;
  std::function<bool(std::size_t)> may_go_on_;
  int threads_;
  Values values_;
  Sums now_;
  // See Pooled.
  double level_ = 0;
  bool was_interrupted_ = false;
  bool has_faint_counts_ = false;
};

}  // namespace kernfit::fitting::many
