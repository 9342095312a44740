#include "fit/many/shared_fit.hpp"

#include "fit/many/misfits.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::many {
namespace {

class SharedFitter {
 public:
  SharedFitter(const Assembly& assembly, const std::vector<u64>& groups, std::vector<int> shared, const Workload& work,
               const FitOptions& options, const std::vector<std::string>& offset_hints, Team& team)
      : assembly_(assembly),
        groups_(groups),
        open_(std::move(shared)),
        work_(work),
        options_(options),
        offset_hints_(offset_hints),
        team_(team),
        source_(assembly.problem, groups, work.curves) {
    std::erase_if(open_, [&](int at) { return grid::least(axes()[at]) == grid::most(axes()[at]); });
  }

  SharedFit run() && {
    const Shortcut by_misfits = [&](const Sharing& doubted) {
      const FitMaps maps = fit_held(doubted.held);
      return was_interrupted_ ? std::nullopt : sharing_for_misfits(Gain::sure, source_, maps, axes(), open_, team_);
    };
    best_.sharing =
        open_.empty() ? Sharing{axes()} : find_sharing(source_, axes(), open_, assembly_.start, by_misfits, team_);
    runner_ = runner_for(best_.sharing);
    best_.maps = fit_with(*runner_);
    if (!open_.empty() && assembly_.start.empty()) {
      constexpr int most_restarts = 3;
      for (int restarts = 0; restarts < most_restarts && !was_interrupted_ && restart();) ++restarts;
      check_rival();
    }
    best_.maps.was_interrupted = was_interrupted_ || team_.has_stopped();
    best_.maps.seconds = seconds_;
    runner_->add_posterior(work_, best_.maps);
    report_lists();
    return std::move(best_);
  }

 private:
  const std::vector<Axis>& axes() const { return assembly_.axes; }

  std::unique_ptr<Runner> runner_for(const Sharing& sharing) const {
    return std::make_unique<Runner>(assembly_, groups_, sharing, options_, offset_hints_);
  }

  FitMaps fit_with(Runner& runner) {
    FitMaps maps = runner.fit(work_);
    seconds_.compile += maps.seconds.compile;
    seconds_.fit += maps.seconds.fit;
    was_interrupted_ = was_interrupted_ || maps.was_interrupted;
    return maps;
  }

  FitMaps fit_held(std::vector<Axis> held) { return fit_with(*runner_for({std::move(held)})); }

  // Returns whether that has lowered the cost.
  bool restart() {
    std::optional<Sharing> sharing = sharing_for_misfits(Gain::possible, source_, best_.maps, axes(), open_, team_);
    if (!sharing || team_.has_stopped()) return false;
    std::unique_ptr<Runner> runner = runner_for(*sharing);
    FitMaps maps = fit_with(*runner);
    if (was_interrupted_ || !fits_better(maps, best_.maps)) return false;
    best_ = {std::move(*sharing), std::move(maps)};
    runner_ = std::move(runner);
    return true;
  }

  // A rival of the sample's may be none among all the curves.
  void check_rival() {
    std::vector<SharedRival>& rivals = best_.sharing.rivals;
    if (rivals.empty() || !rivals[0].is_about_as_good || was_interrupted_ || team_.has_stopped()) return;
    std::vector<Axis> held = best_.sharing.held;
    for (const int at : open_) held[at].values = {rivals[0].values.at(held[at].name)};
    const FitMaps maps = fit_held(std::move(held));
    rivals[0].is_about_as_good = was_interrupted_ || !fits_far_better(source_, best_.maps, maps);
  }

  // The passes hold these at the values that the search chose.
  void report_lists() {
    std::vector<FittedParameter>& reported = best_.maps.shared;
    for (std::ptrdiff_t at = 0; at < std::ssize(open_) && at <= std::ssize(reported); ++at) {
      const Axis& held = best_.sharing.held[open_[at]];
      if (grid::is_discrete(axes()[open_[at]]))
        reported.insert(reported.begin() + at, {.name = held.name, .value = held.values[0], .held = true});
    }
  }

  const Assembly& assembly_;
  const std::vector<u64>& groups_;
  // The shared parameters that can take more than one value.
  std::vector<int> open_;
  const Workload& work_;
  const FitOptions& options_;
  const std::vector<std::string>& offset_hints_;
  Team& team_;
  CurveSource source_;
  SharedFit best_;
  std::unique_ptr<Runner> runner_;
  // Of all the fits so far.
  FitMaps::Seconds seconds_;
  bool was_interrupted_ = false;
};

}  // namespace

SharedFit fit_shared(Assembly assembly, const std::vector<u64>& groups, const std::vector<int>& shared,
                     const Workload& work, const FitOptions& options, const std::vector<std::string>& offset_hints,
                     Team& team) {
  if (!shared.empty()) return SharedFitter(assembly, groups, shared, work, options, offset_hints, team).run();
  // With one fit to run, the rows need no copy.
  Sharing sharing{assembly.axes};
  return {sharing, Runner(std::move(assembly), groups, sharing, options, offset_hints).run(work)};
}

}  // namespace kernfit::fitting::many
