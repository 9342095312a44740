// Each rank works on its own boxes for a while, and then they meet: they pool their best points, rank 0 saves the
// checkpoint, and if one has run out they deal the rest again.
#include "fit/search/grid/job/sweep.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "fit/search/grid/job/checkpoint.hpp"
#include "fit/search/grid/job/cpu_trial.hpp"
#include "fit/search/grid/screen/sweeper.hpp"
#include "kernfit/error.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {
namespace {

constexpr double checkpoint_seconds = 2;

class SharedSweep {
 public:
  SharedSweep(const Problem& problem, const SweepRecord& start, const FitOptions& options, const cluster::Peers& peers)
      : problem_(problem), options_(options), peers_(peers), all_(agree_on(start)), own_(all_), grid_(all_.grid()) {
    own_.remaining = grid::deal(all_.remaining, peers.rank(), peers.size());
    if (peers.rank() > 0) own_.evaluated = 0;
    all_points_ = static_cast<double>(grid::points_in(all_.shard_boxes()));
    count_others_points();
    // A checkpoint that cannot be written should show now, and not after hours.
    save();
  }

  SweepResult run(std::vector<std::string>& notes) {
    TimeEstimate estimate;
    if (options_.compute.device == "auto") estimate = estimate_screening(problem_, grid_, options_);
    const double share = points_left() / static_cast<double>(grid_.size());
    estimate = estimate.times(share);
    // Only a trial shows how much bounds and early exits will save, and the best points are the same on any device.
    const bool has_trial = options_.compute.device == "auto" && options_.prune && peers_.size() == 1 && share > 0;
    if (has_trial) {
      trial_ = std::make_unique<CpuTrial>(estimate, points_left(), options_.compute);
      const SweepRecord start = own_;
      run_on({.threads = thread_count(options_.compute.threads)});
      // Only its best points are kept, since the GPU must be able to redo any part whose margin proves too narrow.
      if (trial_->has_lost()) own_ = start;
    }
    if (!has_trial || trial_->has_lost()) {
      if (has_trial) estimate = trial_->rest();
      trial_.reset();
      run_on_device(
          options_.compute, estimate, notes, [&](const Device& device) { run_on(device); }, peers_.local_rank());
    }
    result_.record = std::move(all_);
    result_.seconds = clock_.seconds() - result_.compile_seconds;
    return std::move(result_);
  }

 private:
  struct Report {
    SweepRecord record;
    bool wants_to_stop;
  };

  std::vector<Report> gather(const SweepRecord& record, bool wants_to_stop) const {
    if (peers_.size() == 1) return {{record, wants_to_stop}};
    std::vector<Report> reports;
    for (const std::string& message : peers_.all_gather((wants_to_stop ? "s" : "g") + encode_checkpoint(record))) try {
        reports.push_back(
            {decode_checkpoint(std::string_view(message).substr(1), record.job, record.shard), message[0] == 's'});
      } catch (const InputError& error) {
        throw InputError(
            formatted("rank {} has another job than rank {}: {}. All ranks need the same command and data, unless "
                      "KERNFIT_MPI=off sets them apart.",
                      reports.size(), peers_.rank(), error.what()));
      }
    return reports;
  }

  // Only rank 0 reads the checkpoint.
  SweepRecord agree_on(const SweepRecord& start) const { return std::move(gather(start, false)[0].record); }

  // It may be called again, after a trial or if a GPU fails. `own_` then holds the work as it stood at the last
  // meeting.
  void run_on(const Device& device) {
    result_.device = device.name();
    Leaders leaders(problem_, grid_, options_.top, device.threads);
    leaders.adopt(all_.best);
    std::optional<Sweeper> sweeper;
    const auto report = [&](double own_points) {
      const double fraction = std::min(1 - (others_points_ + own_points) / all_points_, std::nextafter(1.0, 0.0));
      FitProgress progress{fraction, clock_.seconds() - sweeper->compile_seconds()};
      if (!leaders.best().empty()) progress.cost = leaders.best().front().cost;
      return !options_.on_progress || options_.on_progress(progress);
    };
    sweeper.emplace(problem_, grid_, options_, device, leaders, report);
    sweeper->assign(own_.remaining);
    const SweepRecord before{
        .job = own_.job, .evaluated = own_.evaluated, .precision = own_.precision, .warnings = own_.warnings};

    // Margins are checked against the final best points, so ranks meet once more after the last has finished.
    for (int idle_meetings = 0; idle_meetings < std::min(peers_.size(), 2);) {
      const bool goes_on = sweeper->work(seconds_until_meeting()) &&
                           (peers_.size() == 1 || report(static_cast<double>(grid::points_in(sweeper->remaining()))));
      note_progress(*sweeper, leaders, before);
      const std::vector<Report> reports = gather(own_, !goes_on);
      all_ = reports[0].record;
      for (const Report& other : std::span(reports).subspan(1)) all_.add(other.record);
      const bool stops = std::ranges::any_of(reports, &Report::wants_to_stop);
      if (stops || all_.remaining.empty() || since_saved_.seconds() > checkpoint_seconds / 2) save();
      if (stops || (trial_ && trial_->gives_way(points_left()))) break;
      idle_meetings = all_.remaining.empty() ? idle_meetings + 1 : 0;
      if (std::ranges::any_of(reports, [](const Report& other) { return other.record.remaining.empty(); })) {
        own_.remaining = grid::deal(all_.remaining, peers_.rank(), peers_.size());
        sweeper->assign(own_.remaining);
      }
      count_others_points();
      leaders.adopt(all_.best);
    }
    result_.points_in_hand = static_cast<u64>(sweeper->screening().points_in_hand());
    result_.compile_seconds = sweeper->compile_seconds();
  }

  double seconds_until_meeting() const {
    if (peers_.size() > 1) return cluster::seconds_until_meeting(clock_.seconds());
    if (trial_ && trial_->is_open()) return trial_->seconds_until_look();
    return options_.checkpoint.empty() ? INFINITY : checkpoint_seconds;
  }

  void note_progress(const Sweeper& sweeper, const Leaders& leaders, const SweepRecord& before) {
    own_.remaining = sweeper.remaining();
    own_.evaluated = sweeper.evaluated();
    own_.best.clear();
    for (const GridPoint& point : leaders.best()) own_.best.push_back({point.index, point.cost});
    own_.precision = sweeper.screening().precision();
    own_.warnings = sweeper.screening().warnings();
    own_.add(before);
  }

  double points_left() const { return static_cast<double>(grid::points_in(own_.remaining)); }

  void count_others_points() {
    others_points_ = static_cast<double>(grid::points_in(all_.remaining) - grid::points_in(own_.remaining));
  }

  void save() {
    if (peers_.rank() == 0 && !options_.checkpoint.empty()) save_checkpoint(options_.checkpoint, all_);
    since_saved_ = {};
  }

  const Stopwatch clock_;
  const Problem& problem_;
  const FitOptions& options_;
  const cluster::Peers& peers_;
  // As of the last meeting: the whole job, and this rank's part.
  SweepRecord all_;
  SweepRecord own_;
  Grid grid_;
  double all_points_ = 0;
  double others_points_ = 0;
  Stopwatch since_saved_;
  std::unique_ptr<CpuTrial> trial_;
  SweepResult result_;
};

}  // namespace

SweepResult sweep(const Problem& problem, const SweepJob& job, Shard shard,
                  const std::function<std::vector<u64>()>& choose_counts, const FitOptions& options,
                  const cluster::Peers& peers, std::vector<std::string>& notes) {
  std::optional<SweepRecord> start = peers.rank() == 0 ? load_checkpoint(options.checkpoint, job, shard) : std::nullopt;
  if (start && !start->warnings.empty() && options.precision != Precision::f32) {
    throw InputError(
        formatted("{} cannot be resumed: it was swept with --precision f32, which may have missed a point. Name "
                  "another --checkpoint.",
                  options.checkpoint.string()));
  }
  if (start) {
    const auto left = static_cast<double>(grid::points_in(start->remaining));
    const double percent = 100 * left / static_cast<double>(grid::points_in(start->shard_boxes()));
    notes.push_back(formatted("resumed from {}, with {} of the points left.", options.checkpoint.string(),
                              left == 0 ? "none" : formatted("{:.3g}%", percent)));
  } else {
    start = {job, choose_counts(), shard};
    start->remaining = start->shard_boxes();
  }
  return SharedSweep(problem, *start, options, peers).run(notes);
}

GridSearch summarise_sweep(const Problem& problem, const SweepResult& swept, int threads) {
  const SweepRecord& record = swept.record;
  const Grid grid = record.grid();
  Leaders leaders(problem, grid, record.job.top, threads);
  leaders.adopt(record.best);
  const u64 points = grid::points_in(record.shard_boxes());
  const u64 settled = points - std::min(points, grid::points_in(record.remaining));
  return {.axes = grid.axes(),
          .points = points,
          .evaluated = record.evaluated + swept.points_in_hand,
          .ruled_out = settled - std::min(settled, record.evaluated),
          .best = leaders.best(),
          .precision = record.precision.value_or(Precision::f64)};
}

}  // namespace kernfit::fitting
