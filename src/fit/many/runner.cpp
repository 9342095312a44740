#include "fit/many/runner.hpp"

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "fit/many/refit.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting::many {

Runner::Runner(Plan plan, FitOptions options, std::vector<std::string> notes)
    : plan_(std::move(plan)),
      options_(std::move(options)),
      notes_(std::move(notes)),
      memory_(thread_count(options_.compute.threads)) {}

bool Runner::wants_f32(bool is_narrow) {
  if (options_.precision != Precision::mixed) return options_.precision == Precision::f32;
  if (is_narrow && !suits_f32_) suits_f32_ = plan_.suits_f32();
  return is_narrow && suits_f32_.value_or(false);
}

TimeEstimate Runner::estimate(std::size_t curves, bool is_f32) const {
  // Additions a second, in f32, and numbers a second through the bus.
  constexpr double core_rate = 2e10;
  constexpr double gpu_rate = 5e12;
  constexpr double transfer_rate = 2e9;
  const auto count = static_cast<double>(curves);
  const double work = count * plan_.effort() * (is_f32 ? 1 : 3);
  return {work / core_rate / thread_count(options_.compute.threads),
          work / gpu_rate + count * plan_.samples() / transfer_rate};
}

FitMaps Runner::run(Curves curves, const MapsPlace& place, bool is_narrow) {
  const bool has_sigma = curves.sigmas != nullptr || !options_.sigma.empty();
  curves.knows_scale = !options_.relative_sigma && (has_sigma || plan_.form().is_poisson);
  const bool is_f32 = wants_f32(is_narrow);
  curves.may_defer = is_f32 && options_.precision == Precision::mixed;
  FitMaps maps{.searched = plan_.searched(), .notes = notes_};
  const auto job = [&](const Device& device) {
    is_f32 ? run_on<float>(device, curves, place, maps) : run_on<double>(device, curves, place, maps);
  };
  if (place.gpu == on_host) {
    run_on_device(options_.compute, estimate(curves.count, is_f32), maps.notes, job);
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
Engine<Real>& Runner::engine_for(const Device& device, const Curves& curves, FitMaps& maps) {
  const Stopwatch starting;
  const Sigmas sigmas = curves.sigmas != nullptr ? Sigmas::stack
                        : options_.sigma.empty() ? Sigmas::none
                                                 : Sigmas::column;
  const std::tuple key(device.name(), sizeof(Real), sigmas);
  if (!engines_.contains(key)) {
    engines_.emplace(key, device.gpu ? make_gpu_engine<Real>(plan_, sigmas, *device.gpu, device.threads)
                                     : make_cpu_engine<Real>(plan_, device.threads));
  }
  maps.seconds.compile += starting.seconds();
  return *std::get<std::unique_ptr<Engine<Real>>>(engines_.at(key));
}

template <class Real>
void Runner::run_on(const Device& device, const Curves& curves, const MapsPlace& place, FitMaps& maps) {
  const Stopwatch clock;
  maps.device = device.name();
  maps.seconds.compile = 0;
  const auto may_go_on = [&](std::size_t so_far) {
    return !options_.on_progress ||
           options_.on_progress({static_cast<double>(so_far) / static_cast<double>(curves.count), clock.seconds()});
  };
  Engine<Real>& engine = engine_for<Real>(device, curves, maps);
  const Results<Real> results = allocate_maps<Real>(maps, plan_, place, memory_);
  const std::size_t done = engine.run(curves, results, may_go_on);
  maps.was_interrupted = done < curves.count;
  if (maps.was_interrupted) mark_interrupted(results, plan_, done, place.gpu);
  if constexpr (std::is_same_v<Real, float>) {
    if (curves.may_defer && !maps.was_interrupted) {
      maps.was_interrupted =
          !refit_deferred(curves, results, plan_.form(), [&](const Curves& few, const Results<double>& to) {
            return engine_for<double>(device, few, maps).run(few, to, [&](std::size_t) { return may_go_on(done); });
          });
    }
  }
  maps.seconds.fit = clock.seconds() - maps.seconds.compile;
}

}  // namespace kernfit::fitting::many
