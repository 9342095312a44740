// The one interface to a sweep's back ends.
#pragma once

#include <memory>
#include <vector>

#include "fit/search/grid/screen/block.hpp"

namespace kernfit::fitting {

// An item, a back end's unit of work, has at most this many points. So one item cannot overflow a list this long.
constexpr u32 most_item_points = 1 << 17;

struct Stretch {
  Scatter order;
  u32 first_turn = 0;
  u32 turns = 0;
  // A point passes if its cost is finite and at most this.
  double limit = 0;
  // Whether to leave a point as soon as it is over the limit.
  bool prunes = true;
  // The most hits to take.
  u32 room = 0;
  // Asks only for a few good points from all over the stretch, to set a first limit.
  bool scouts = false;
};

struct Workload {
  // The same in both precisions.
  u32 items = 0;
  // How many it takes to keep the device busy.
  u32 width = 1;
  // How many are worth scouting. With thousands of threads, a list fills from one corner of the grid.
  u32 scouted = 0;
};

// Works out approximate costs, and reports the points that may be among the best.
class Screen {
 public:
  virtual ~Screen() = default;

  // The block must live until the next is loaded.
  virtual Workload load(const Block& block) = 0;
  // Fills `hits`, in any order. Returns false if there was no room for all, and then it has only some.
  virtual bool run(const Stretch& stretch, std::vector<Hit>& hits) = 0;
};

// `precision` is f32 or f64. The plan must outlive the screen.
std::unique_ptr<Screen> make_cpu_screen(const Plan& plan, Precision precision, int threads);
// `most_hits` is the largest `Stretch::room` that it will be given.
std::unique_ptr<Screen> make_gpu_screen(const Plan& plan, Precision precision, const GpuInfo& gpu, u32 most_hits);

// The least finite `Real` that is at least `limit`, or else the largest.
template <class Real>
Real limit_as(double limit) {
  constexpr Real largest = std::numeric_limits<Real>::max();
  return limit < largest ? std::nextafter(static_cast<Real>(limit), largest) : largest;
}

}  // namespace kernfit::fitting
