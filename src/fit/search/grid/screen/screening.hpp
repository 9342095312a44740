// The exhaustive sweep of a box. The devices only screen: whatever comes within a margin of the k-th best is scored on
// the host, and that alone ranks it.
#pragma once

#include <functional>

#include "core/stopwatch.hpp"
#include "fit/search/grid/screen/leaders.hpp"
#include "fit/search/grid/screen/margin.hpp"
#include "fit/search/grid/screen/pace.hpp"
#include "fit/search/grid/screen/screen.hpp"

namespace kernfit::fitting {

class Screening {
 public:
  // `ordered` has its rows in the order of `probes`. `on_progress` is called a few times a second, and may throw.
  Screening(const Problem& ordered, const Grid& grid, const Probes& probes, const FitOptions& options,
            const Device& device, Leaders& leaders, std::function<void()> on_progress);

  const Pace& pace() const { return pace_; }

  // Takes one block. Returns false if it found that f32 cannot be trusted: then the piece is not done, and `retract` is
  // due.
  bool screen(const grid::Box& piece);
  // Whether the piece in hand has taken longer than this, is not yet half done, and could be cut.
  bool is_overdue(double seconds) const;
  // For when `on_progress` has thrown and the sweep goes on. The piece's work is lost, but its pace is learnt.
  void give_up_piece();
  // Whether the margins, as measured at the present leaders, show that no better point was turned away.
  bool is_sound();
  // Gives back the boxes screened so far, to be done again with more care. After a few whole passes it gives up on
  // screens.
  std::vector<grid::Box> retract(bool ends_pass);

  u64 points_done() const { return points_done_; }
  // Of a piece that is not done.
  double points_in_hand() const { return points_in_hand_; }
  // Unset if no screen has run.
  std::optional<Precision> precision() const;
  double compile_seconds() const { return compile_seconds_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  // One precision's screen, made when it is first needed.
  struct Tier {
    Precision precision;
    std::unique_ptr<Screen> screen;
    std::unique_ptr<MarginGauge> gauge;
    const Block* loaded = nullptr;
    // The threshold at which the gauge last measured.
    double measured_at = NAN;
    // It has turned away nothing that cost less than this.
    double lowest_limit = INFINITY;
  };

  enum class Outcome { done, too_many_hits, distrusted };

  double busy_seconds() const { return clock_.seconds() - compile_seconds_; }
  bool screen_block(const Block& block);
  void scout(const Tier& tier, const Block& block, Scatter order);
  Outcome screen_stretch(Tier& tier, const Block& block, Stretch stretch, double points, bool is_last_chance);
  bool score(Tier& tier, const Block& block, std::span<const Hit> hits);
  void score_box(const grid::Box& box);
  bool margin_holds(Tier& tier);
  MarginGauge& gauge(Tier& tier);
  Tier& ready(Tier& tier, const Block& block);

  const Problem& ordered_;
  const Grid& grid_;
  const Probes& probes_;
  const FitOptions& options_;
  const Device& device_;
  Leaders& leaders_;
  std::function<void()> on_progress_;
  u32 most_hits_;
  Plan plan_;
  Pace pace_;
  bool allows_f32_;
  int passes_ = 0;

  Tier single_{Precision::f32};
  Tier double_{Precision::f64};
  Workload workload_;
  std::vector<Hit> hits_;
  // The length of the next stretch.
  double turns_ = 1;
  // In each turn of the latest block.
  double item_points_ = 0;

  Stopwatch clock_;
  grid::Box piece_;
  double piece_start_ = 0;
  std::vector<grid::Box> screened_;
  u64 points_done_ = 0;
  double points_in_hand_ = 0;
  double compile_seconds_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace kernfit::fitting
