// A plan with its options: picking a device and a precision, and keeping the engines that it has made.
#pragma once

#include <map>
#include <variant>

#include "fit/many/engine.hpp"
#include "fit/many/maps.hpp"

namespace kernfit::fitting::many {

class Runner {
 public:
  Runner(Plan plan, FitOptions options, std::vector<std::string> notes);

  const Plan& plan() const { return plan_; }
  const FitOptions& options() const { return options_; }
  // `is_narrow` says that f32 holds all that the responses know.
  FitMaps run(Curves curves, const MapsPlace& place, bool is_narrow);

 private:
  bool wants_f32(bool is_narrow);
  TimeEstimate estimate(std::size_t curves, bool is_f32) const;
  template <class Real>
  Engine<Real>& engine_for(const Device& device, const Curves& curves, FitMaps& maps);
  template <class Real>
  void run_on(const Device& device, const Curves& curves, const MapsPlace& place, FitMaps& maps);

  Plan plan_;
  FitOptions options_;
  std::vector<std::string> notes_;
  MapsMemory memory_;
  std::optional<bool> suits_f32_;
  // By device, size of number, and source of sigmas.
  std::map<std::tuple<std::string, std::size_t, Sigmas>,
           std::variant<std::unique_ptr<Engine<float>>, std::unique_ptr<Engine<double>>>>
      engines_;
};

}  // namespace kernfit::fitting::many
