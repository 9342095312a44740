// Where starts come from: the data's own scales and places, and any range that is of a like size.
#pragma once

#include "fit/search/scales.hpp"
#include "fit/search/spectrum.hpp"

namespace kernfit::fitting {

// What a sample of the rows cannot show.
struct DataFacts {
  // The size of the response.
  double height = 1;
  // Of a whole curve.
  std::size_t rows = 0;
  // For each column, or none.
  std::vector<Spectrum> spectra;
};

// Each thread needs its own. All that it is given must outlive it.
class Prior {
 public:
  Prior(const Problem& sample, const Space& space, const Structure& structure, const Scales& scales, DataFacts facts);

  // Within the bounds. It is a function of the number alone.
  const Values& draw(u64 number);
  // From now on, every angle is drawn from these.
  void use_only(std::vector<Spectrum> spectra);
  // How far a parameter's draws lie apart if it is a location, and otherwise 0.
  double reach_of(int parameter) const { return reaches_[parameter]; }

 private:
  struct ColumnSizes {
    // Logarithms, of the magnitudes that are not 0, and of the span.
    std::vector<double> magnitudes;
    double span = 0;
    // How many different values it has in a whole curve.
    double levels = 1;
    std::size_t lowest_row = 0;
    std::size_t highest_row = 0;
  };

  double uniform();
  double normal();
  std::size_t below(std::size_t count);
  ColumnSizes measure(const std::vector<double>& column) const;
  double draw_size(int column, bool is_shifted);
  double draw_turn(int column);
  void solve_balances();
  double draw_from_range(int parameter);
  double draw_from_size(int parameter);
  void place(std::size_t anchor);
  double brought_within(int parameter, double value);
  void judge_ranges();

  const Problem& sample_;
  const Space& space_;
  const Structure& structure_;
  const Scales& scales_;
  DataFacts facts_;
  double spectrum_share_ = 0.3;
  std::vector<ColumnSizes> columns_;
  std::vector<formula::Evaluator> anchors_;
  // For each parameter: how often it is drawn from its range, whether an angle sets its size, and its reach.
  Values range_shares_;
  std::vector<bool> turns_angle_;
  Values reaches_;

  u64 key_ = 0;
  u64 counter_ = 0;
  // Rates are mostly written to be positive, and with many of them, chance would never make them all so.
  bool is_positive_ = false;
  Values log_sizes_;
  Values values_;
};

}  // namespace kernfit::fitting
