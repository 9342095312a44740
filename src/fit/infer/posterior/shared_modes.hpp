// Where the modes of shared parameters may lie, and which of those places the chains have been to.
//
// The places are the fit's rival minima and mirror images, the points of a scan along each parameter, and
// combinations of the scans' minima. A point's mass is by Laplace's approximation in every curve, which is rough: it
// only says where to sample.
#pragma once

#include "fit/infer/posterior/copy_ranking.hpp"
#include "fit/infer/posterior/shared_profile.hpp"

namespace kernfit::fitting::sampling {

// For each shared parameter, all its draws.
using SharedDraws = std::vector<std::vector<double>>;

// The least and the greatest of some draws.
struct Box {
  explicit Box(const SharedDraws& draws);
  bool holds(const double* values) const;

  std::vector<std::pair<double, double>> ends;
};

class SharedModes {
 public:
  // All of the values here are those of the shared parameters alone.
  using Allows = std::function<bool(const Values&)>;
  struct Start {
    Values values;
    // The one that sets it apart from the fit.
    int parting;
    // As a `RoughMass` has it.
    int escaped = -1;
    // Of a mirror image. It takes the curves' own parameters there too.
    Move move = {};
  };

  // The fit `of_one_curve` has every axis. The scans start with so many `points` in all, or more if they need them.
  SharedModes(const Setting& setting, const Values& of_one_curve, std::size_t points, const RoughMassAt& mass_at);

  // Adds the best mirror images as places, given the `draws` of the run from the fit.
  void add_images(const std::vector<CopyRanking::Copy>& copies, const SharedDraws& draws, const Allows& allows,
                  const RoughMassAt& mass_at);
  // Several frequencies or places may each have modes, and then every combination of those is one. A term may pass
  // another on its way there, so `mass_at` must allow any order.
  void add_combinations(const Canonicaliser& canonicaliser, const Allows& allows, const RoughMassAt& mass_at);
  // After a run from the fit, or from the last start. It may have had no draws.
  void add_run(SharedDraws draws);
  // Unset once the runs have been to nearly all of the mass.
  std::optional<Start> next_start();

 private:
  struct Point {
    double value;
    double cost;
    double doubt;
    // Whether the curves have run off there, and fit far worse.
    bool is_excluded;
    Start start;
    double mass = 0;
    // A minimum adds what its slopes would gain by the benefit of the doubt.
    double most_mass = 0;
    bool is_seen = false;
  };
  using Scan = std::vector<Point>;

  std::vector<CopyRanking::Copy> hopeful_among(const std::vector<CopyRanking::Copy>& copies,
                                               const RoughMassAt& mass_at) const;
  Scan scan(int parameter, const SharedProfile& profile) const;
  static std::vector<const Point*> other_minima(const Scan& scan, double fitted, double error);
  static std::vector<double> places_near_minima(const Scan& scan, double fitted_cost);
  static void drop_excluded_minima(Scan& scan);
  static void weigh(Scan& scan, bool is_logarithmic);
  void pass_over_slopes(const Start& start);

  const Setting& setting_;
  Values of_one_curve_;
  Values fitted_;
  // That each scan starts with, unless it needs more.
  std::size_t points_;
  // For each shared parameter, in rising order.
  std::vector<Scan> scans_;
  std::vector<Start> rivals_;
  std::optional<Start> last_;
};

}  // namespace kernfit::fitting::sampling
