#include "fit/infer/posterior/verdict.hpp"

#include "core/format.hpp"
#include "fit/infer/posterior/maths/adaptation.hpp"
#include "fit/infer/posterior/maths/diagnostics.hpp"

namespace kernfit {

std::string_view name_of(PosteriorStatus status) {
  constexpr std::array names{"converged", "not_mixed", "improper", "interrupted"};
  return names.at(static_cast<std::size_t>(status));
}

namespace fitting::sampling {

using Cause = Verdict::Cause;

PosteriorStatus Verdict::status() const {
  return cause == Cause::none                  ? PosteriorStatus::converged
         : cause == Cause::interrupted         ? PosteriorStatus::interrupted
         : cause >= Cause::unbounded_elsewhere ? PosteriorStatus::improper
                                               : PosteriorStatus::not_mixed;
}

template <class Real>
Verdict first_verdict(const Sizes& sizes, const Real* head) {
  if (const Real runaway = head[Head{sizes}.runaway()]; runaway >= 0)
    return {Cause::unbounded, static_cast<int>(runaway)};
  if (head[Head{sizes}.underflows()] > 0) return {Cause::underflow};
  return {std::isfinite(head[Head{sizes}.cost()]) ? Cause::disagreement : Cause::no_start};
}

template <class Real>
Verdict judge(const Sizes& sizes, const Real* head, const Statistics<Real>* statistics, double ess, bool is_late) {
  // From the broad component, which must find the modes that have none of their own.
  constexpr Real least_leaps = 100;
  Verdict verdict{Cause::none};
  Real most_escapes = 0;
  double worst = 1;
  for (int at = 0; at < sizes.reported(); ++at) {
    const Statistics<Real>& own = statistics[at];
    if (own.escapes > most_escapes) verdict = {Cause::unbounded, at};
    most_escapes = std::max(most_escapes, own.escapes);
    // A derived value may be a constant, or have no value at some draws.
    if (at >= sizes.free && !(own.sd > 0)) continue;
    // Above 1 it falls short. Without effective draws, only a rough R-hat was worked out.
    const double excess = std::isnan(own.rhat) ? INFINITY : (own.rhat - 1) / (most_rhat - 1);
    const double lack =
        std::isnan(own.ess) ? std::max(excess, 1.0) : std::max({excess, ess / own.ess, ess / own.tail_ess});
    if (lack >= worst && most_escapes == 0) verdict = {Cause::disagreement, at};
    worst = std::max(worst, lack);
  }
  const Real flat = head[Head{sizes}.flat()];
  if (verdict.cause == Cause::disagreement && is_late && flat >= 0) return {Cause::unbounded, static_cast<int>(flat)};
  if (verdict.cause != Cause::unbounded && head[Head{sizes}.left_out()] > most_left_out &&
      statistics[0].leaps < least_leaps)
    verdict.cause = Cause::many_modes;
  return verdict;
}

template Verdict first_verdict(const Sizes&, const float*);
template Verdict first_verdict(const Sizes&, const double*);
template Verdict judge(const Sizes&, const float*, const Statistics<float>*, double, bool);
template Verdict judge(const Sizes&, const double*, const Statistics<double>*, double, bool);

std::string explain(Verdict verdict, const Target& target, const PosteriorValue& value, double wanted_ess) {
  const Cause cause = verdict.cause;
  const std::string& name = value.name;
  if (cause == Cause::unbounded) {
    return formatted(
        "the posterior is improper: {0} has no bound, and the data does not hold it. Give {0} a range with finite "
        "ends, or a --prior.",
        name);
  }
  if (cause == Cause::unbounded_elsewhere) {
    return formatted(
        "the posterior is improper: {0} has no bound, and the data does not hold it in every curve and at every {1}. "
        "Give {0} a range with finite ends, or a --prior.",
        target.name_of(verdict.escaped), name);
  }
  if (cause == Cause::no_start)
    return "the posterior is 0 around the best fit, so the chains had nowhere to start. Check the priors.";
  if (cause == Cause::underflow)
    return "a count lies where the model is too near 0 to give its likelihood, so the posterior has no summary. Add a "
           "background to the model.";
  if (cause == Cause::many_modes || cause == Cause::combined_modes)
    return "the posterior has too many separate modes for the chains to weigh them, so it has no summary. Narrow the "
           "ranges.";
  if (cause == Cause::many_copies)
    return "the terms can change places or signs in too many ways for the chains to weigh them, so the posterior has "
           "no summary. Give the terms the same priors and ranges, or ones that choose one order and sign.";
  if (cause == Cause::shared_modes) {
    return formatted(
        "the posterior has separate modes in {0}, which the chains could not weigh well enough, so it has no "
        "summary. Choose one with a range for {0}.",
        name);
  }
  const std::string figures =
      std::isfinite(value.rhat) && std::isfinite(value.ess)
          ? formatted(
                "has an R-hat of {:.3f} and {:.0f} effective draws, where under {} and {:.0f} are "
                "needed, in its tails too",
                value.rhat, value.ess, most_rhat, wanted_ess)
          : "never moved, as where the fit is exact";
  return formatted(
      "the chains did not mix, so the posterior has no summary: {} {}. Narrower ranges or priors may help.", name,
      figures);
}

std::optional<std::string> explain_distance(const PosteriorValue& value, double fitted) {
  constexpr double widths = 5;
  if (!(std::abs(fitted - value.q50) > widths * (value.q95 - value.q05))) return std::nullopt;
  return formatted(
      "the posterior of {} lies at {:.4g}, far from its fit at {:.4g}. The ranges have more room there, which can "
      "outweigh the data: narrow those that are far too wide, and give one to each amplitude.",
      value.name, value.q50, fitted);
}

}  // namespace fitting::sampling
}  // namespace kernfit
