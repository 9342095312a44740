// The search of many curves. A fixed sample of them, the pilots, is searched in depth first. Their answers give starts
// for the rest, the model's symmetries, and the cost that is usual.
#pragma once

#include "fit/many/branches.hpp"
#include "fit/many/pools.hpp"
#include "fit/many/usual_noise.hpp"
#include "fit/search/multi_start.hpp"
#include "fit/search/symmetry.hpp"
#include "fit/solve/engine.hpp"

namespace kernfit::fitting::many {

// `least`, or up to 512 if there are very many. They are spread over those that are wanted, and jittered so as not to
// follow a column of an image.
std::vector<std::size_t> pick_curves(const batch::Curves& curves, std::size_t least);

class CurveSearch {
 public:
  // A rough search is of groups. It has no pilots, and so needs no `learn`.
  enum class Depth { full, rough };
  // The plan must outlive it.
  CurveSearch(const batch::Plan& plan, int threads, Depth depth = Depth::full);
  CurveSearch(const CurveSearch&) = delete;

  const std::vector<Axis>& grid_axes() const { return pool_maker_.grid_axes(); }
  // Rough time for so many curves, in additions.
  double effort(std::size_t curves) const;

  // `learn` and `search` return false once this does.
  void stop_unless(std::function<bool()> may_go_on) { multi_.may_go_on = std::move(may_go_on); }
  // `hold` gives a batch that holds some of the curves.
  bool learn(const batch::Curves& curves, const std::function<batch::Batch&(const batch::Curves&)>& hold);
  template <class Real>
  bool search(batch::Batch& batch, const batch::Curves& curves, IndexRange chunk, batch::Starts<Real>& starts);

  // The pilots', the best fitted first.
  const std::vector<Values>& answers() const { return answers_; }
  // Two parameters of the first that could change places.
  std::optional<std::pair<int, int>> exchangeable() const {
    return symmetries_ && !answers_.empty() ? symmetries_->exchangeable(answers_[0]) : std::nullopt;
  }

 private:
  SearchEffort effort_for(std::size_t curves) const;
  u32 first_draw_of(std::size_t curve) const;
  bool search_targets(batch::Batch& batch, std::size_t first_group, const SearchEffort& effort);
  void take_answers(const batch::Findings& pilots);
  int steps_needed(batch::Batch& batch);
  int bare_stages(batch::Batch& batch);
  void look_for_branches(batch::Batch& batch);
  void take_one_branch(batch::Batch& batch, const Branches& branches, batch::Findings& findings);
  void make_canonical(batch::Batch& batch, batch::Findings& findings);

  const batch::Plan& plan_;
  int threads_;
  Structure structure_;
  PoolMaker pool_maker_;
  MultiStart multi_;

  // The size of a stack's numbers.
  double height_ = 1;
  batch::Pools pools_;
  SearchEffort effort_;
  std::vector<Values> answers_;
  std::optional<Symmetries> symmetries_;
  std::optional<Branches> branches_;
  UsualNoise noise_;

  std::vector<batch::Job> targets_;
  std::vector<batch::Job> moved_;
  batch::Findings canonical_;
  batch::Findings proposals_;
};

}  // namespace kernfit::fitting::many
