// A plan with its options: picking a device and a precision, and keeping the engines that it has made.
#pragma once

#include <map>
#include <variant>

#include "fit/many/curve_search.hpp"
#include "fit/many/maps.hpp"
#include "fit/many/shared_search.hpp"

namespace kernfit::fitting::many {

struct Workload {
  batch::Curves curves;
  MapsPlace place;
  // Whether f32 holds all that the responses know.
  bool is_narrow = false;
};

class Runner {
 public:
  // `groups` is as for a plan. The hints join the notes if an answer is near overflow. Throws OptionError for too many
  // parameters.
  Runner(Assembly assembly, std::vector<u64> groups, const Sharing& sharing, FitOptions options,
         std::vector<std::string> offset_hints);

  // These two add to the maps' notes. The second does nothing unless the options ask for it.
  FitMaps fit(const Workload& work);
  void add_posterior(const Workload& work, FitMaps& maps) const;
  // Both in turn.
  FitMaps run(const Workload& work) {
    FitMaps maps = fit(work);
    add_posterior(work, maps);
    return maps;
  }

 private:
  batch::Curves curves_of(const Workload& work) const;
  bool may_take_f32(bool is_narrow);
  TimeEstimate estimate(std::size_t curves, bool is_f32) const;
  template <class Real>
  batch::Engine<Real>& engine_for(const Device& device, const batch::Curves& curves, FitMaps& maps);
  template <class Real>
  batch::ChunkSearch<Real> search_of(const batch::Curves& curves);
  // Returns false, with nothing fitted, if the pilots or the shared parameters show that f32 will not do.
  template <class Real>
  bool run_on(const Device& device, batch::Curves curves, const MapsPlace& place, FitMaps& maps);
  void report_shared(const Values& values, FitStatus status, const std::vector<double>& pooled, FitMaps& maps) const;

  FitOptions options_;
  // In this the shared parameters are free, and in the plan's they are held.
  Space space_;
  std::vector<std::string> derived_names_;
  batch::Plan plan_;
  std::vector<SharedRival> shared_rivals_;
  std::vector<std::string> offset_hints_;
  MapsMemory memory_;
  // Null after `FitOptions::start`.
  std::unique_ptr<CurveSearch> search_;
  std::optional<bool> plan_suits_f32_;
  // By device, size of number, and source of sigmas.
  std::map<std::tuple<std::string, std::size_t, batch::Sigmas>,
           std::variant<std::unique_ptr<batch::Engine<float>>, std::unique_ptr<batch::Engine<double>>>>
      engines_;
};

// Throws OptionError if the kernels cannot take so many.
void check_parameter_count(const std::vector<Axis>& axes, const std::vector<int>& shared);

}  // namespace kernfit::fitting::many
