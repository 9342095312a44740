#include "fit/search/grid/screen/sweeper.hpp"

#include <algorithm>

namespace kernfit::fitting {
namespace {

constexpr double report_seconds = 0.05;
// A long sweep stops this often, to see whether a lower threshold has made bounds worth while.
constexpr double pieces_in_a_job = 8;
constexpr double shortest_piece_seconds = 2;

struct Interrupted {};
struct Overdue {};

void append(std::vector<grid::Box>& boxes, const std::vector<grid::Box>& more) {
  boxes.insert(boxes.end(), more.begin(), more.end());
}

}  // namespace

Sweeper::Sweeper(const Problem& problem, const Grid& grid, const FitOptions& options, const Device& device,
                 Leaders& leaders, OnProgress on_progress)
    : grid_(grid),
      options_(options),
      leaders_(leaders),
      on_progress_(std::move(on_progress)),
      probes_(problem, grid),
      ordered_(problem.with_rows(probes_.row_order)),
      screening_(ordered_, grid, probes_, options, device, leaders, [this] { watch_piece(); }),
      bounding_(ordered_, grid, device, screening_.pace(), leaders, [this] {
        if (since_report_.seconds() > report_seconds) report();
      }) {
  std::vector<u64> seeds(std::min<std::size_t>(probes_.points.size(), leaders.top()));
  std::ranges::transform(std::span(probes_.points).first(seeds.size()), seeds.begin(), &GridPoint::index);
  leaders_.offer(seeds);
}

void Sweeper::assign(std::vector<grid::Box> boxes) {
  end_search();
  waiting_ = std::move(boxes);
  job_points_ = std::max(job_points_, grid::points_in(waiting_));
}

bool Sweeper::work(double seconds) {
  const Stopwatch clock;
  longest_piece_seconds_ = seconds + 0.5;
  bool was_stopped = false;
  do {
    try {
      while ((search_ || !waiting_.empty()) && clock.seconds() < 0.9 * seconds) take_step(seconds - clock.seconds());
    } catch (const Interrupted&) {
      was_stopped = true;
    }
    if (!screening_.is_sound()) redo(screening_.retract(!search_ && waiting_.empty()));
  } while (!was_stopped && !waiting_.empty() && clock.seconds() < 0.9 * seconds);
  return !was_stopped;
}

std::vector<grid::Box> Sweeper::remaining() const {
  std::vector<grid::Box> boxes = waiting_;
  if (search_) append(boxes, search_->remaining());
  append(boxes, survivors_);
  return boxes;
}

void Sweeper::take_step(double seconds) {
  // A guess at the pace may be far too low, and then a piece would outlast the caller's time many times over.
  if (!screening_.pace().is_measured()) seconds /= 8;
  if (search_) return search(seconds);
  if (std::optional<Pruning> search = options_.prune ? bounding_.try_box(waiting_.back(), job_points_) : std::nullopt) {
    search_ = std::make_unique<Pruning>(std::move(*search));
    search_points_ = waiting_.back().points();
    waiting_.pop_back();
    return;
  }
  const double job_seconds = screening_.pace().seconds_for(grid::whole(grid_)) * static_cast<double>(job_points_) /
                             static_cast<double>(grid_.size());
  // Within a block the order is scattered, which finds a low threshold early. So blocks are cut no more than need be.
  const double wanted = bounding_.wants_timing() ? job_seconds / pieces_in_a_job / 4
                                                 : std::max(job_seconds / pieces_in_a_job, shortest_piece_seconds);
  screen_piece(waiting_, std::min(seconds, wanted));
}

void Sweeper::search(double seconds) {
  const Stopwatch clock;
  const double compiled_before = compile_seconds();
  if (survivors_.empty()) {
    advance_search();
  } else {
    screen_piece(survivors_, seconds);
  }
  bounding_.charge(clock.seconds() - (compile_seconds() - compiled_before));
  if (!search_) return;
  const bool is_losing = bounding_.has_lost_too_much(0) && bounding_.has_lost_too_much(points_settled_by_search());
  if (is_losing || (search_->is_done() && survivors_.empty())) end_search();
  if (since_report_.seconds() > report_seconds) report();
}

void Sweeper::advance_search() {
  if (!search_->has_leaves()) return search_->step(bounding_.limit());
  if (!search_->leaves_are_points()) return survivors_.push_back(search_->box_of_leaf(search_->take_leaves(1)[0]));
  const auto batch = static_cast<u32>(std::clamp(1e8 / ordered_.effort(), 32.0, 65536.0));
  scored_ += leaders_.offer(search_->take_leaves(batch)).size();
}

u64 Sweeper::points_settled_by_search() const {
  return search_points_ - grid::points_in(search_->remaining()) - grid::points_in(survivors_);
}

void Sweeper::end_search() {
  if (!search_) return;
  bounding_.credit(points_settled_by_search());
  waiting_ = remaining();
  survivors_.clear();
  search_.reset();
}

void Sweeper::screen_piece(std::vector<grid::Box>& boxes, double seconds) {
  screening_.pace().cut_piece(boxes, seconds);
  try {
    if (!screening_.screen(boxes.back())) return redo(screening_.retract(true));
    boxes.pop_back();
  } catch (const Overdue&) {
    screening_.give_up_piece();
  }
}

// The pace can be misjudged by far, and nothing is saved or shared in the middle of a piece.
void Sweeper::watch_piece() {
  report();
  if (screening_.is_overdue(longest_piece_seconds_)) throw Overdue();
}

void Sweeper::redo(std::vector<grid::Box> boxes) {
  end_search();
  std::ranges::reverse(boxes);
  append(waiting_, boxes);
}

void Sweeper::report() {
  since_report_ = {};
  if (!on_progress_(static_cast<double>(grid::points_in(remaining())) - screening_.points_in_hand()))
    throw Interrupted();
}

}  // namespace kernfit::fitting
