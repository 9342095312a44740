#include "fit/many/runner.hpp"

#include "core/require.hpp"
#include "core/stopwatch.hpp"
#include "fit/many/precision.hpp"
#include "fit/many/refit.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit/report/overflow.hpp"

namespace kernfit::fitting::many {
namespace {

batch::Plan plan_for(Problem problem, const std::vector<Axis>& axes, std::vector<u64> groups,
                     const FitOptions& options) {
  constexpr int most_free = 32;
  Space space(problem, axes);
  require<OptionError>(std::ssize(space.free) <= most_free && std::ssize(axes) <= batch::most_parameters,
                       "many curves can be fitted with at most {} free parameters, and {} in all.", most_free,
                       batch::most_parameters);
  return {std::move(problem), std::move(space), std::move(groups),
          options.start.empty() ? Values() : start_values(axes, options), options.polish};
}

}  // namespace

Runner::Runner(Problem problem, const std::vector<Axis>& axes, std::vector<u64> groups, FitOptions options,
               std::vector<std::string> notes, std::vector<std::string> offset_hints)
    : options_(std::move(options)),
      plan_(plan_for(std::move(problem), axes, std::move(groups), options_)),
      notes_(std::move(notes)),
      offset_hints_(std::move(offset_hints)),
      memory_(thread_count(options_.compute.threads)) {
  if (options_.start.empty()) search_.emplace(plan_, thread_count(options_.compute.threads));
}

bool Runner::may_take_f32(bool is_narrow) {
  if (options_.precision != Precision::mixed) return options_.precision == Precision::f32;
  if (is_narrow && !plan_suits_f32_) {
    // A start only hints at the answers, so it must be further from trouble than they need be.
    const auto start_suits = [&] {
      return f32_suits_points(plan_.problem(), plan_.space(), {start_values(plan_.space().axes, options_)}, 300);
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
  const double work = (count * plan_.descent_effort() + (search_ ? search_->effort(curves) : 0)) * (is_f32 ? 1 : 3);
  return {work / core_rate / thread_count(options_.compute.threads),
          work / gpu_rate + count * plan_.mean_samples() / transfer_rate, is_f32 ? 0 : work / 3};
}

FitMaps Runner::run(batch::Curves curves, const MapsPlace& place, bool is_narrow) {
  const bool has_sigma = curves.sigmas != nullptr || !options_.sigma.empty();
  curves.knows_scale = !options_.relative_sigma && (has_sigma || options_.loss == FitLoss::poisson);
  const bool tries_f32 = may_take_f32(is_narrow);
  FitMaps maps{.searched = search_ ? search_->grid_axes() : std::vector<Axis>(), .notes = notes_};
  const auto job = [&](const Device& device) {
    const Stopwatch clock;
    maps.device = device.name();
    maps.seconds.compile = 0;
    if (!tries_f32 || !run_on<float>(device, curves, place, maps)) run_on<double>(device, curves, place, maps);
    maps.seconds.fit = clock.seconds() - maps.seconds.compile;
    const auto is_strained = [&](const Values& answer) { return is_near_overflow(plan_.space(), answer); };
    if (search_ && std::ranges::any_of(search_->answers(), is_strained))
      maps.notes.insert(maps.notes.end(), offset_hints_.begin(), offset_hints_.end());
  };
  if (place.gpu == on_host) {
    run_on_device(options_.compute, estimate(curves.count, tries_f32), maps.notes, job);
    return maps;
  }
  const std::string name = formatted("cuda:{}", place.gpu);
  if (const std::string& asked = options_.compute.device; asked != "auto" && asked != "cuda" && asked != name) {
    throw OptionError(formatted("the stack is on {}, so it cannot be fitted on {}.", name, asked));
  }
  job(choose_device({name, options_.compute.threads}, {}));
  return maps;
}

template <class Real>
batch::Engine<Real>& Runner::engine_for(const Device& device, const batch::Curves& curves, FitMaps& maps) {
  using enum batch::Sigmas;
  const Stopwatch starting;
  const batch::Sigmas sigmas = curves.sigmas != nullptr ? stack : options_.sigma.empty() ? none : column;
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
  const bool has_learnt = !search_ || search_->learn(curves, hold, may_go_on);
  if (has_learnt && search_ && curves.may_defer && options_.polish &&
      !f32_suits_points(plan_.problem(), plan_.space(), search_->answers(), 3000))
    return false;

  const batch::Results<Real> results = allocate_maps<Real>(maps, plan_, place, memory_);
  if (has_learnt) {
    done = engine.run(curves, search_of<Real>(curves), results,
                      [&](std::size_t so_far) { return done = so_far, may_go_on(); });
  }
  maps.was_interrupted = done < curves.count;
  if (maps.was_interrupted) mark_interrupted(results, plan_, done, place.gpu);
  if constexpr (std::is_same_v<Real, float>) {
    const auto fit_in_f64 = [&](const batch::Curves& few, const batch::Results<double>& to) {
      return engine_for<double>(device, few, maps).run(few, search_of<double>(few), to, [&](std::size_t) {
        // A polish is short, and its curves have no status to show without it.
        return few.found != nullptr || may_go_on();
      });
    };
    if (curves.may_defer && search_)
      refit(batch::Verdict::unfinished, engine, curves, results, plan_.form(), fit_in_f64);
    if (curves.may_defer && !maps.was_interrupted)
      maps.was_interrupted = !refit(batch::Verdict::deferred, engine, curves, results, plan_.form(), fit_in_f64);
  }
  return true;
}

}  // namespace kernfit::fitting::many
