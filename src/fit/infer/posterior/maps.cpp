#include "fit/infer/posterior/maps.hpp"

#include "core/require.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "fit/infer/posterior/effort.hpp"
#include "fit/infer/posterior/sampler.hpp"
#include "fit/infer/posterior/starts.hpp"
#include "fit/many/curve_search.hpp"
#include "grid/axis.hpp"
#include "linalg/views.hpp"

namespace kernfit::fitting::sampling {
namespace {

template <class T>
void upload(int gpu, T* to, const std::vector<T>& from) {
  if (gpu == on_host)
    std::ranges::copy(from, to);
  else if (!from.empty())
    linalg::copy_with_gpu(gpu, to, from.data(), from.size() * sizeof(T));
}

bool has_values(CurveStatus status) { return status < CurveStatus::not_polished || status == CurveStatus::uncertain; }

// The fits of some curves, on the host.
template <class Real>
struct Fits {
  Fits(const FitMaps& maps, IndexRange own)
      : range(own), costs(part<Real>(maps.cost)), statuses(part<CurveStatus>(maps.status)) {
    for (const FitMaps::Parameter& parameter : maps.parameters) {
      values.push_back(part<Real>(parameter.value));
      errors.push_back(part<Real>(parameter.standard_error));
    }
  }

  void read(std::size_t at, CurveFit& fit) const {
    for (std::size_t axis = 0; axis < values.size(); ++axis) {
      fit.values[axis] = values[axis][at];
      fit.errors[axis] = errors[axis][at];
    }
  }

  template <class T>
  std::vector<T> part(const ConstView& map) const {
    return many::download(map.gpu, static_cast<const T*>(map.data), range.begin, range.end);
  }

  IndexRange range;
  std::vector<std::vector<Real>> values;
  std::vector<std::vector<Real>> errors;
  std::vector<Real> costs;
  std::vector<CurveStatus> statuses;
};

template <class Real>
class MapSampler {
 public:
  MapSampler(const ManyFits& fits, FitMaps& maps, std::vector<std::string>& notes)
      : fits_(fits),
        options_(fits.options.posterior.value_or(PosteriorOptions())),
        maps_(maps),
        notes_(notes),
        count_(fits.curves.count),
        answers_(few_answers()),
        pool_(values_of(answers_)),
        setting_(fits.assembly, fits.groups, shared(),
                 {single_noise(fits.curves.sigmas != nullptr || fits.assembly.problem.has_sigma, fits.options)}, {},
                 fits.options, pool_) {
    setting_.problem.tolerance = simulation::polish_tolerance;
    setting_.shared_rivals = fits.shared_rivals;
    require<OptionError>(!setting_.own_parameters().empty(),
                         "every parameter is shared, so give --posterior to a single fit of all the rows.");
    const Values answer = pool_.empty() ? Values(setting_.axes.size()) : pool_[0];
    const CopyRanking ranking(setting_, setting_.own_parameters(), setting_.shared);
    for (const CurveFit& own : answers_)
      std::ranges::move(ranking.starts(own, CopyRanking::few), std::back_inserter(pool_));
    if (!pool_.empty()) pool_.push_back(setting_.at_priors(answer));
    // The added sigma stays as each curve has it.
    for (Values& start : pool_) start.resize(setting_.axes.size(), NAN);
    std::ranges::move(spread_starts(setting_, answer, false), std::back_inserter(pool_));
  }

  void run() {
    Target target(setting_, Target::Of::own_parameters, pool_);
    const Effort effort = effort_for_many(target, options_.ess.value_or(usual_ess_of_many), count_);
    target.prepare(effort);
    find_columns(target);
    results_ = allocate_posterior_maps<Real>(maps_, names_, fits_.place);
    const int threads = thread_count(fits_.options.compute.threads);
    const Compute compute = fits_.place.gpu == on_host ? fits_.options.compute : Compute{maps_.device, threads};
    run_on_device(compute, estimate_sampling(target, effort, count_, sizeof(Real) == 4, threads), notes_,
                  [&](const Device& device) { run_on(device, target, effort); });
    for (const auto& [cause, blamed] : blamed_) note(cause, blamed);
    if (underflows_ == 0) return;
    notes_.push_back(formatted(
        "warning: the posterior of {} has no summary, as a count lies where the model is too near 0 to give its "
        "likelihood. Add a background to the model{}.",
        count_of(underflows_, "curve"), sizeof(Real) == 4 ? ", or give --precision f64" : ""));
  }

 private:
  using Tally = std::map<std::string, std::size_t>;
  struct Column {
    bool is_shared;
    int reported;
  };

  std::vector<int> shared() const {
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(fits_.assembly.axes); ++axis) {
      if (std::ranges::count(maps_.shared, fits_.assembly.axes[axis].name, &FittedParameter::name) > 0)
        axes.push_back(axis);
    }
    return axes;
  }

  // Other curves' answers lead each to its rival minima.
  std::vector<CurveFit> few_answers() const {
    constexpr std::size_t most = 7;
    const std::vector<std::size_t> picks = many::pick_curves(fits_.curves, 64);
    std::vector<CurveFit> answers;
    for (std::size_t turn = 0; turn < picks.size() && answers.size() < most; ++turn) {
      const std::size_t curve = picks[Shuffle(picks.size(), 0)(turn)];
      const Fits<Real> fit(maps_, {curve, curve + 1});
      if (has_values(fit.statuses[0])) fit.read(0, answers.emplace_back(fit.values.size()));
    }
    return answers;
  }

  static std::vector<Values> values_of(const std::vector<CurveFit>& fits) {
    std::vector<Values> values(fits.size());
    std::ranges::transform(fits, values.begin(), &CurveFit::values);
    return values;
  }

  void find_columns(const Target& target) {
    for (int axis = 0, own = 0, shared = 0; axis < std::ssize(setting_.axes); ++axis) {
      if (grid::is_discrete(setting_.axes[axis])) continue;
      const bool is_shared = std::ranges::count(setting_.shared, axis) > 0;
      columns_.push_back({is_shared, is_shared ? shared++ : own++});
      names_.push_back(setting_.axes[axis].name);
    }
    for (int reported = target.sizes().free; reported < target.sizes().reported(); ++reported) {
      columns_.push_back({false, reported});
      names_.push_back(target.name_of(reported));
    }
  }

  double freedom_of(std::size_t curve, const Target& target) const {
    const std::vector<u64>& groups = setting_.groups;
    const double samples =
        static_cast<double>(groups.empty() ? setting_.problem.rows() : groups[curve + 1] - groups[curve]);
    return samples - target.sizes().free;
  }

  double pooled_sigma(const Fits<Real>& fits, const Target& target) const {
    double cost = 0;
    double freedom = 0;
    for (std::size_t at = 0; at < fits.costs.size() && !setting_.shared.empty(); ++at) {
      if (!has_values(fits.statuses[at])) continue;
      cost += fits.costs[at];
      freedom += freedom_of(at, target);
    }
    return likely_sigma(fits_.options, cost, freedom);
  }

  void run_on(const Device& device, const Target& target, const Effort& effort) {
    using enum batch::Sigmas;
    const bool is_shared = !setting_.shared.empty();
    const std::size_t at_once = curves_at_once(target, sizeof(Real), is_shared ? count_ : 1, device);
    const std::size_t chunk = fits_.curves.chunk > 0 && !is_shared ? std::min(fits_.curves.chunk, at_once) : at_once;
    const Stopwatch starting;
    Sampler<Real> sampler(target, effort, options_.seed,
                          fits_.curves.sigmas != nullptr ? stack
                          : setting_.problem.has_sigma   ? column
                                                         : none,
                          device);
    if (device.gpu) maps_.seconds.compile += starting.seconds();
    if (device.gpu) maps_.device = device.name();
    const Stopwatch clock;
    for (; done_ < count_; done_ = std::min(count_, done_ + chunk)) {
      Fits<Real> fits(maps_, {done_, std::min(count_, done_ + chunk)});
      const double pooled = pooled_sigma(fits, target);
      const auto fit_of = [&](std::size_t curve, CurveFit& fit) {
        const std::size_t at = curve - done_;
        fits.read(at, fit);
        if (setting_.sigmas[0] >= 0)
          fit.values.back() =
              is_shared ? pooled : likely_sigma(fits_.options, fits.costs[at], freedom_of(curve, target));
        return has_values(fits.statuses[at]) && !maps_.was_interrupted;
      };
      const auto on_progress = [&](double part) {
        const double fraction = chunk >= count_ ? part : static_cast<double>(done_) / static_cast<double>(count_);
        const auto& report = fits_.options.on_progress;
        return !report || report({.fraction = fraction, .seconds = clock.seconds(), .is_sampling = true});
      };
      if (!sampler.run(fits_.curves, fits.range, fit_of, on_progress)) maps_.was_interrupted = true;
      store(sampler, target, fits);
    }
    if (!sampler.shared().verdicts.empty()) report_shared(sampler.shared(), target, effort.ess);
    maps_.seconds.posterior = clock.seconds();
  }

  void store(const Sampler<Real>& sampler, const Target& target, Fits<Real>& fits) {
    const std::size_t count = fits.statuses.size();
    const std::vector<Verdict>& shared = sampler.shared().verdicts;
    std::vector<PosteriorStatus> statuses(count, PosteriorStatus::interrupted);
    for (std::size_t at = 0; at < count; ++at) {
      if (!has_values(fits.statuses[at])) continue;
      const Verdict own = sampler.own().verdicts[at];
      // No curve's draws are right unless the shared ones are.
      const bool shares_trouble = !shared.empty() && shared[0].cause != Verdict::Cause::none;
      statuses[at] = (shares_trouble ? shared[0] : own).status();
      if (own.cause == Verdict::Cause::underflow)
        ++underflows_;
      else if (!shares_trouble && own.cause > Verdict::Cause::interrupted)
        ++blamed_[statuses[at]][target.name_of(own.culprit)];
    }
    parallel_for(
        fits_.place.gpu == on_host ? thread_count(fits_.options.compute.threads) : 1, columns_.size(),
        [&](std::size_t number, int) {
          const auto [is_shared, reported] = columns_[number];
          std::vector numbers(maps_per_value, std::vector<Real>(count, NAN));
          for (std::size_t at = 0; at < count; ++at) {
            if (statuses[at] == PosteriorStatus::interrupted) continue;
            const auto own =
                numbers_of(is_shared ? value_of("", sampler.shared().statistics[reported], statuses[at])
                                     : value_of("", sampler.own().statistics[at * target.sizes().reported() + reported],
                                                statuses[at]));
            for (std::size_t kind = 0; kind < maps_per_value; ++kind)
              numbers[kind][at] = static_cast<Real>(own.at(kind));
          }
          for (std::size_t kind = 0; kind < maps_per_value; ++kind)
            upload(fits_.place.gpu, results_ + (number * maps_per_value + kind) * count_ + done_, numbers[kind]);
        });
    for (std::size_t at = 0; at < count; ++at) fits.statuses[at] = status_after(fits.statuses[at], statuses[at]);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the maps are not yet the caller's.
    upload(fits_.place.gpu, static_cast<CurveStatus*>(const_cast<void*>(maps_.status.data)) + done_, fits.statuses);
  }

  void report_shared(const Findings<double>& found, const Target& target, double ess) {
    const Verdict verdict = found.verdicts[0];
    for (std::size_t at = 0; at < setting_.shared.size(); ++at)
      maps_.shared_posterior.push_back(
          value_of(setting_.axes[setting_.shared[at]].name, found.statistics[at], verdict.status()));
    for (const FittedParameter& fitted : maps_.shared) {
      const auto value = std::ranges::find(maps_.shared_posterior, fitted.name, &PosteriorValue::name);
      if (value == maps_.shared_posterior.end() || !setting_.priors.names().empty()) continue;
      if (const auto warning = explain_distance(*value, fitted.value)) notes_.push_back("warning: " + *warning);
    }
    if (verdict.cause > Verdict::Cause::interrupted)
      notes_.push_back("warning: " + explain(verdict, target, maps_.shared_posterior[verdict.culprit], ess));
  }

  void note(PosteriorStatus status, const Tally& blamed) const {
    std::size_t curves = 0;
    for (const auto& entry : blamed) curves += entry.second;
    const std::string& name = std::ranges::max_element(blamed, {}, &Tally::value_type::second)->first;
    notes_.push_back(status == PosteriorStatus::improper
                         ? formatted("warning: the posterior of {} is improper, and has no summary. Most often the "
                                     "data does not hold {}, which has no "
                                     "bound. Give it a range with finite ends, or a --prior.",
                                     count_of(curves, "curve"), name)
                         : formatted("warning: the chains of {} did not mix, most often in {}, and have no summary.",
                                     count_of(curves, "curve"), name));
  }

  const ManyFits& fits_;
  PosteriorOptions options_;
  FitMaps& maps_;
  std::vector<std::string>& notes_;
  std::size_t count_;
  std::vector<CurveFit> answers_;
  std::vector<Values> pool_;
  Setting setting_;
  std::vector<Column> columns_;
  std::vector<std::string> names_;
  Real* results_ = nullptr;
  // If a GPU fails, the CPU goes on from here.
  std::size_t done_ = 0;
  std::map<PosteriorStatus, Tally> blamed_;
  std::size_t underflows_ = 0;
};

}  // namespace

CurveStatus status_after(CurveStatus fitted, PosteriorStatus status) {
  if (!has_values(fitted) || status == PosteriorStatus::converged) return fitted;
  return status == PosteriorStatus::improper    ? CurveStatus::improper
         : status == PosteriorStatus::not_mixed ? CurveStatus::not_mixed
                                                : CurveStatus::interrupted;
}

template <class Real>
Real* allocate_posterior_maps(FitMaps& maps, const std::vector<std::string>& names, const many::MapsPlace& place) {
  const std::size_t count = linalg::element_count(place.shape);
  const std::shared_ptr<void> memory =
      many::MapsMemory(1).take(names.size() * maps_per_value * count * sizeof(Real), place);
  maps.memory = std::make_shared<std::array<std::shared_ptr<void>, 2>>(std::array{maps.memory, memory});
  auto* next = static_cast<Real*>(memory.get());
  const auto take = [&] { return view_of(std::exchange(next, next + count), place.shape, {}, place.gpu); };
  for (const std::string& name : names)
    maps.posterior.push_back({name, take(), take(), take(), take(), take(), take(), take()});
  return static_cast<Real*>(memory.get());
}

template double* allocate_posterior_maps(FitMaps&, const std::vector<std::string>&, const many::MapsPlace&);

void add_posterior_maps(const ManyFits& fits, FitMaps& maps, std::vector<std::string>& notes) {
  if (maps.cost.type == DType::float32) return MapSampler<float>(fits, maps, notes).run();
  MapSampler<double>(fits, maps, notes).run();
}

}  // namespace kernfit::fitting::sampling
