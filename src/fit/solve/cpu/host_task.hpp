// A plan's data as the CPU's kernels take it, and the way there for its curves.
#pragma once

#include "fit/solve/cpu/kernels.hpp"
#include "fit/solve/engine.hpp"

namespace kernfit::fitting::batch::cpu {

template <class Real>
class HostTask {
 public:
  // Room for curves that cannot be read where they lie.
  struct Samples {
    std::vector<Real> responses;
    std::vector<Real> sigmas;
  };

  // The plan must outlive it.
  explicit HostTask(const Plan& plan)
      : task(plan.task<Real>()),
        program{plan.form(),
                static_cast<int>(plan.problem().columns.size()),
                {plan.shapes().view(), plan.slopes().view(), plan.all_slopes().view(), plan.derived().view()},
                plan.longest_curve(),
                nullptr},
        columns_(plan.columns<Real>()) {
    task.columns = columns_.data();
    if (!plan.groups().empty()) task.starts = plan.groups().data();
    if (plan.programs().empty()) return;
    simulated_slots_ = plan.simulated_slots();
    for (const simulation::Program* own : plan.programs())
      codes_.emplace_back(own->code()).sources = simulated_slots_.data();
    program.codes = codes_.data();
  }
  HostTask(const HostTask&) = delete;

  Chunk<Real> fetch(const Curves& curves, IndexRange range, Samples& room) const {
    const auto bring = [&](const StackReader* stack, std::vector<Real>& numbers) -> const Real* {
      if (stack == nullptr) return nullptr;
      if (const Real* in_place = stack->in_place<Real>(range.begin); in_place != nullptr && curves.picks == nullptr)
        return in_place;
      numbers.resize((range.end - range.begin) * program.longest_curve);
      read_curves(curves, *stack, range, numbers.data());
      return numbers.data();
    };
    return {range.begin, static_cast<u32>(range.end - range.begin), bring(curves.responses, room.responses),
            bring(curves.sigmas, room.sigmas)};
  }

  Task<Real> task;
  Program program;

 private:
  std::vector<Real> columns_;
  std::vector<int> simulated_slots_;
  std::vector<simulation::Code> codes_;
};

}  // namespace kernfit::fitting::batch::cpu
