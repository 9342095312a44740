#include "fit/infer/posterior/cpu/scalar.hpp"

#include "fit/infer/posterior/maths/likelihood.hpp"
#include "fit/infer/posterior/maths/mode.hpp"
#include "fit/model/model.hpp"

namespace kernfit::fitting::sampling::cpu {
namespace {

// A curve as maths/likelihood.hpp needs it. A Model's sigma allows for the errors in x, and so moves with the
// parameters: that counts in the likelihood, but not in its slopes.
class ModelCurve {
 public:
  ModelCurve(const Target& target, u64 curve)
      : target_(target),
        problem_(*target.setting().correlated),
        rows_{target.setting().groups[curve], target.setting().groups[curve + 1]},
        scale_(std::ranges::max(target.setting().sigmas)),
        plain_(problem_),
        with_slopes_(problem_, unknowns()) {}

  static double total(double part) { return part; }

  template <int Tape, class Visit>
  void for_each_sample(const double* slots, const Visit& visit) {
    const std::vector<int>& order = target_.plan().order();
    const std::size_t count = Tape == 0 ? 0 : target_.sizes().free + target_.sizes().shared;
    target_.plan().to_axes(slots, values_);
    const double scale = scale_ < 0 ? 1 : values_[scale_];
    results_.assign(3 * (1 + count), 0);
    results_[1 + count] = 1 / scale;
    for (std::size_t j = 0; j < count; ++j) results_[3 + 2 * count + j] = order[j] == scale_ ? -1 / scale : 0;
    const std::span fitted = std::span(values_).first(problem_.parameters);
    (Tape == 0 ? plain_ : with_slopes_).for_each_block(fitted, rows_, [&](const Model::Block& block) {
      for (std::size_t row = 0; row < block.count; ++row) {
        results_[0] = block.values[row];
        for (std::size_t j = 0, unknown = 0; j < count; ++j)
          results_[1 + j] = order[j] == scale_ ? 0 : block.slopes(unknown++)[row];
        results_[2 + 2 * count] = -std::log(scale * block.sigmas[row]);
        visit(results_, problem_.response()[block.first + row], 1 / block.sigmas[row], true);
      }
    });
  }

 private:
  std::vector<int> unknowns() const {
    const std::vector<int>& order = target_.plan().order();
    std::vector<int> moving(order.begin(), order.begin() + target_.sizes().free + target_.sizes().shared);
    std::erase(moving, scale_);
    return moving;
  }

  const Target& target_;
  const Problem& problem_;
  IndexRange rows_;
  // The axis that multiplies the sigmas, or -1.
  int scale_;
  Model plain_;
  Model with_slopes_;
  Values values_;
  std::vector<double> results_;
};

}  // namespace

LikelihoodOf correlated_likelihood(const Target& target) {
  return [&target](u64 number) {
    const auto curve = std::make_shared<ModelCurve>(target, number);
    const double delta = target.plan().problem().huber_delta;
    Sizes sizes = target.sizes();
    sizes.has_scale = true;
    return Likelihood{
        [=](const double* values) { return sum_costs(*curve, sizes, delta, values); },
        [=](const double* values, Likelihood::Equations& normal) { sum_normal(*curve, sizes, delta, values, normal); }};
  };
}

void ScalarSource::evaluate(const formula::Tape& tape, const double* values, std::size_t every, double* out) {
  tape.evaluate(values, memory_);
  for (std::size_t at = 0; at < tape.results.size(); at += every) *out++ = memory_[tape.results[at]];
}

Chain<ScalarSource> chain_of(ScalarSource& source, const Workspace<double>& work, const Jobs<double>& jobs,
                             const Steps& steps) {
  const double* const mixture = jobs.records[0] + work.record.mixture;
  return {source, work, jobs, steps, mixture + mixture_components, static_cast<int>(mixture[mixture_count])};
}

template <class Work>
void ScalarBackend::for_each_job(u32 each, const Work& work) const {
  parallel_for(threads_, std::size_t{work_.active_count} * each, [&](std::size_t item, int) {
    const Jobs<double> jobs(work_, target_.sizes(), static_cast<u32>(item), each);
    ScalarSource source(target_, likelihood_(work_.first_curve + jobs.curves[0]));
    work(source, jobs);
  });
}

void ScalarBackend::find_modes(ModeCall call) {
  for_each_job(call.each(work_.record), [&](ScalarSource& source, const Jobs<double>& jobs) {
    ModeFinder(source, work_, jobs).run(call.is_first);
  });
}

void ScalarBackend::advance(const Steps& steps, std::span<const double> shared, std::span<double> changes) {
  for_each_job(work_.record.chains, [&](ScalarSource& source, const Jobs<double>& jobs) {
    chain_of(source, work_, jobs, steps).run({steps, shared.data(), changes.data()});
  });
}

}  // namespace kernfit::fitting::sampling::cpu
