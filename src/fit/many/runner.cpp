#include "fit/many/runner.hpp"

#include "core/require.hpp"
#include "core/stopwatch.hpp"
#include "fit/infer/posterior/maps.hpp"
#include "fit/many/precision.hpp"
#include "fit/many/refit.hpp"
#include "fit/many/shared_descent.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/report/overflow.hpp"
#include "fit/report/warnings.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::many {
namespace {

batch::Plan plan_for(Assembly& assembly, std::vector<u64> groups, const Sharing& sharing, bool polishes) {
  check_parameter_count(assembly.axes, sharing.moving);
  Space space(assembly.problem, sharing.held);
  return {std::move(assembly.problem), std::move(space), std::move(groups), assembly.start, polishes, sharing.moving};
}

}  // namespace

void check_parameter_count(const std::vector<Axis>& axes, const std::vector<int>& shared) {
  constexpr int most_free = 40;
  int free = 0;
  for (int at = 0; at < std::ssize(axes); ++at)
    free += grid::is_discrete(axes[at]) || std::ranges::count(shared, at) > 0 ? 0 : 1;
  require<OptionError>(free <= most_free && std::ssize(axes) <= batch::most_parameters,
                       "many curves can be fitted with at most {} free parameters, and {} in all.", most_free,
                       batch::most_parameters);
}

Runner::Runner(Assembly assembly, std::vector<u64> groups, const Sharing& sharing, FitOptions options,
               std::vector<std::string> offset_hints)
    : options_(std::move(options)),
      space_(assembly.problem, assembly.axes),
      derived_names_(assembly.derived_names),
      plan_(plan_for(assembly, std::move(groups), sharing, options_.polish)),
      shared_rivals_(sharing.rivals),
      offset_hints_(std::move(offset_hints)),
      memory_(thread_count(options_.compute.threads)) {
  if (plan_.start().empty()) search_ = std::make_unique<CurveSearch>(plan_, thread_count(options_.compute.threads));
}

bool Runner::may_take_f32(bool is_narrow) {
  // A simulation is in f64 whatever reads it, and an integration takes nearly all the time. f32 must name each point.
  if (const auto& dynamics = plan_.problem().dynamics;
      dynamics && (dynamics->has_states() || dynamics->points > 1 << 24))
    return false;
  if (options_.precision != Precision::mixed) return options_.precision == Precision::f32;
  // Under this loss, the steps of shared parameters gain too little for f32 to see.
  if (plan_.form().shared > 0 && options_.loss == FitLoss::absolute) return false;
  if (is_narrow && !plan_suits_f32_) {
    // A start only hints at the answers, so it must be further from trouble than they need be.
    const auto start_suits = [&] {
      Values start;
      plan_.to_axes(plan_.start().data(), start);
      return f32_suits_points(plan_.problem(), plan_.space(), {start}, 300);
    };
    plan_suits_f32_ = f32_holds_columns(plan_.problem()) && (search_ || start_suits());
  }
  return is_narrow && plan_suits_f32_.value_or(false);
}

TimeEstimate Runner::estimate(std::size_t curves, bool is_f32) const {
  // Additions a second, in f32, and numbers a second through the bus.
  constexpr double core_rate = 2e10;
  constexpr double gpu_rate = 5e12;
  constexpr double transfer_rate = 2e9;
  const auto count = static_cast<double>(curves);
  const double passes = plan_.form().shared > 0 ? 6 : 1;
  const double work =
      (passes * count * plan_.descent_effort() + (search_ ? search_->effort(curves) : 0)) * (is_f32 ? 1 : 3);
  // However few the curves, a GPU's threads go through each simulation in order, in launches that wait on one another.
  // That takes about as long as a core needs for so many curves.
  constexpr double curves_of_latency = 150;
  const double latency = plan_.problem().dynamics ? curves_of_latency * work / count / core_rate : 0;
  return {work / core_rate / thread_count(options_.compute.threads),
          work / gpu_rate + count * plan_.mean_samples() / transfer_rate + latency,
          is_f32 && !plan_.problem().dynamics ? 0 : work / 3};
}

batch::Curves Runner::curves_of(const Workload& work) const {
  batch::Curves curves = work.curves;
  const bool has_sigma = curves.sigmas != nullptr || plan_.problem().has_sigma;
  curves.knows_scale =
      !options_.relative_sigma && !is_robust(options_.loss) && (has_sigma || is_for_counts(options_.loss));
  return curves;
}

FitMaps Runner::fit(const Workload& work) {
  const batch::Curves curves = curves_of(work);
  const MapsPlace& place = work.place;
  const bool tries_f32 = may_take_f32(work.is_narrow);
  FitMaps maps{.searched = search_ ? search_->grid_axes() : std::vector<Axis>()};
  std::vector<std::string>& notes = maps.notes;
  const auto job = [&](const Device& device) {
    const Stopwatch clock;
    maps.device = device.name();
    maps.seconds.compile = 0;
    if (!tries_f32 || !run_on<float>(device, curves, place, maps)) run_on<double>(device, curves, place, maps);
    maps.seconds.fit = clock.seconds() - maps.seconds.compile;
    const auto is_strained = [&](const Values& answer) { return is_near_overflow(plan_.space(), answer); };
    if (search_ && std::ranges::any_of(search_->answers(), is_strained))
      notes.insert(notes.end(), offset_hints_.begin(), offset_hints_.end());
    if (const auto pair = search_ && plan_.form().is_integrated ? search_->exchangeable() : std::nullopt)
      notes.push_back("warning: " + exchange_warning(plan_.space(), *pair));
  };
  if (place.gpu == on_host) {
    run_on_device(options_.compute, estimate(curves.count, tries_f32), notes, job);
  } else {
    const std::string name = formatted("cuda:{}", place.gpu);
    const std::string& asked = options_.compute.device;
    require<OptionError>(asked == "auto" || asked == "cuda" || asked == name,
                         "the stack is on {}, so it cannot be fitted on {}.", name, asked);
    job(choose_device({name, options_.compute.threads}, {}));
  }
  return maps;
}

void Runner::add_posterior(const Workload& work, FitMaps& maps) const {
  if (!options_.posterior || maps.was_interrupted) return;
  const Assembly fitted{plan_.problem(), space_.axes, {}, derived_names_};
  sampling::add_posterior_maps({fitted, plan_.groups(), curves_of(work), work.place, options_, shared_rivals_}, maps,
                               maps.notes);
}

template <class Real>
batch::Engine<Real>& Runner::engine_for(const Device& device, const batch::Curves& curves, FitMaps& maps) {
  using enum batch::Sigmas;
  const Stopwatch starting;
  const batch::Sigmas sigmas = curves.sigmas != nullptr ? stack : plan_.problem().has_sigma ? column : none;
  const std::tuple key(device.name(), sizeof(Real), sigmas);
  if (!engines_.contains(key)) engines_.emplace(key, batch::make_engine<Real>(plan_, sigmas, device));
  maps.seconds.compile += starting.seconds();
  return *std::get<std::unique_ptr<batch::Engine<Real>>>(engines_.at(key));
}

template <class Real>
batch::ChunkSearch<Real> Runner::search_of(const batch::Curves& curves) {
  if (!search_) return {};
  return [&search = *search_, &curves](batch::Batch& held, IndexRange chunk, batch::Starts<Real>& starts) {
    return search.search(held, curves, chunk, starts);
  };
}

template <class Real>
bool Runner::run_on(const Device& device, batch::Curves curves, const MapsPlace& place, FitMaps& maps) {
  const Stopwatch clock;
  std::size_t done = 0;
  const auto may_go_on = [&] {
    return !options_.on_progress ||
           options_.on_progress({static_cast<double>(done) / static_cast<double>(curves.count), clock.seconds()});
  };
  curves.may_defer = std::is_same_v<Real, float> && options_.precision == Precision::mixed;
  batch::Engine<Real>& engine = engine_for<Real>(device, curves, maps);
  const auto hold = [&](const batch::Curves& some) -> batch::Batch& { return engine.hold(some); };
  if (search_) search_->stop_unless(may_go_on);
  const bool has_learnt = !search_ || search_->learn(curves, hold);
  if (has_learnt && search_ && curves.may_defer && options_.polish &&
      !f32_suits_points(plan_.problem(), plan_.space(), search_->answers(), 3000))
    return false;

  const batch::Form& form = plan_.form();
  const batch::Results<Real> results =
      allocate_maps<Real>(maps, {form, plan_.order(), space_.axes, derived_names_}, place, memory_);
  const auto is_wanted = [&](std::size_t so_far) { return done = so_far, may_go_on(); };
  SharedDescent<Real> shared(plan_, space_, engine, curves, results, is_wanted, device.threads);
  std::vector<double> pooled;
  if (has_learnt && form.shared > 0) {
    const FitStatus status = shared.run(search_of<Real>(curves), 100);
    curves.pooled = pooled = shared.measure();
    const auto is_missing = [](double variance) { return std::isnan(variance); };
    if (curves.may_defer && !pooled.empty() &&
        (shared.has_faint_counts() || std::ranges::any_of(std::span(pooled).subspan(1, form.shared), is_missing)))
      return false;
    report_shared(shared.values(), status, pooled, maps);
    if (shared.has_faint_counts())
      maps.notes.emplace_back(
          "warning: some counts lie where the model is 0, or too small to work out, so the shared values pass them "
          "over. Their curves are uncertain.");
    done = pooled.empty() ? 0 : engine.run(curves, shared.resumed(), results, is_wanted);
  } else if (has_learnt) {
    done = engine.run(curves, search_of<Real>(curves), results, is_wanted);
  }
  maps.was_interrupted = done < curves.count;
  if (maps.was_interrupted) mark_interrupted(results, form, done, place.gpu);
  if constexpr (std::is_same_v<Real, float>) {
    const auto fit_in_f64 = [&](const batch::Curves& few, const batch::Results<double>& to) {
      const batch::ChunkSearch<double> search = search_of<double>(few);
      return engine_for<double>(device, few, maps)
          .run(few, form.shared > 0 ? holding(plan_, shared.values(), few, search) : search, to, [&](std::size_t) {
            // A polish is short, and its curves have no status to show without it.
            return few.found != nullptr || may_go_on();
          });
    };
    if (curves.may_defer && (search_ || form.shared > 0))
      refit(batch::Verdict::unfinished, engine, curves, results, form, fit_in_f64);
    if (curves.may_defer && !maps.was_interrupted)
      maps.was_interrupted = !refit(batch::Verdict::deferred, engine, curves, results, form, fit_in_f64);
  }
  return true;
}

void Runner::report_shared(const Values& values, FitStatus status, const std::vector<double>& pooled,
                           FitMaps& maps) const {
  maps.shared.clear();
  maps.shared_status = status;
  for (int axis = 0; axis < std::ssize(space_.axes); ++axis) {
    const std::ptrdiff_t at = std::ranges::find(plan_.order(), axis) - plan_.order().begin() - plan_.form().free;
    if (at < 0 || at >= plan_.form().shared) continue;
    FittedParameter& own = maps.shared.emplace_back(FittedParameter{space_.axes[axis].name, values[at]});
    own.at_bound = own.value == space_.low[axis] || own.value == space_.high[axis];
    if (!pooled.empty() && std::isfinite(pooled[0] * pooled[1 + at]))
      own.standard_error = std::sqrt(pooled[0] * pooled[1 + at]);
  }
}

}  // namespace kernfit::fitting::many
