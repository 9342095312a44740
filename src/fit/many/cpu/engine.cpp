// Many curves on the CPU: threads take batches of them as they come free.
#include "fit/many/engine.hpp"

#include <algorithm>

#include "core/aligned_array.hpp"
#include "fit/many/cpu/kernels.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting::many {
namespace cpu {
namespace {

struct OwnedCode {
  OwnedCode(const Listing& listing, int parameters) : results(listing.results) {
    for (const formula::Node& node : listing.nodes) {
      const bool varies =
          node.op == Op::input
              ? node.input >= parameters
              : std::ranges::any_of(node.operands(), [&](int at) { return instructions[at].varies_by_sample; });
      instructions.push_back({node.op, {node.slots[0], node.slots[1], node.slots[2]}, node.value, node.input, varies});
    }
  }

  Code view() const { return {instructions.data(), static_cast<int>(instructions.size()), results.data()}; }

  std::vector<Instruction> instructions;
  std::vector<int> results;
};

std::size_t longest_curve(const Plan& plan) {
  const std::vector<u64>& starts = plan.starts();
  std::size_t longest = starts.empty() ? plan.problem().rows() : 0;
  for (std::size_t end = 1; end < starts.size(); ++end)
    longest = std::max<std::size_t>(longest, starts[end] - starts[end - 1]);
  return longest;
}

template <class Real>
class CpuEngine final : public Engine<Real> {
 public:
  CpuEngine(const Plan& plan, int threads)
      : threads_(threads),
        effort_(plan.effort()),
        longest_(longest_curve(plan)),
        tables_(plan.tables<Real>(threads)),
        shapes_(plan.listing(plan.form().linear), plan.form().parameters),
        slopes_(plan.listing(plan.form().free), plan.form().parameters),
        program_{plan.form(), static_cast<int>(plan.problem().columns.size()), shapes_.view(), slopes_.view()},
        kernels_(dispatch_isa(chosen_isa(), []<Isa chosen>() { return kernels_for<Real, chosen>(); })),
        workers_(threads) {
    tables_.task.columns = tables_.columns.data();
    tables_.task.points = tables_.points.data();
    if (!plan.starts().empty()) tables_.task.starts = plan.starts().data();
    if (!tables_.shapes.empty()) tables_.task.shapes = tables_.shapes.data();
  }

  std::size_t run(const Curves& curves, const Results<Real>& results,
                  const std::function<bool(std::size_t)>& may_go_on) override {
    // A batch takes about a millisecond. It is whole vectors, so a curve has the same neighbours whatever the chunk.
    constexpr double batch_effort = 5e6;
    constexpr std::size_t batches_per_look = 48;
    const auto whole_vectors = [&](std::size_t count) { return round_up<std::size_t>(count, kernels_.lanes); };
    const std::size_t batch = whole_vectors(1 + static_cast<std::size_t>(batch_effort / effort_));
    const std::size_t chunk =
        curves.chunk > 0 ? whole_vectors(std::min(curves.chunk, curves.count)) : batch * batches_per_look * threads_;
    tables_.task.knows_scale = curves.knows_scale;
    tables_.task.may_defer = curves.may_defer;
    std::size_t done = 0;
    while (done < curves.count && may_go_on(done)) {
      const std::size_t end = std::min(curves.count, done + chunk);
      parallel_for(threads_, divide_up(end - done, batch), [&](std::size_t index, int rank) {
        const std::size_t first = done + index * batch;
        fit(curves, first, std::min(batch, end - first), results, workers_[rank]);
      });
      done = end;
    }
    return done;
  }

 private:
  struct Worker {
    AlignedArray<Real> scratch;
    std::vector<Real> responses;
    std::vector<Real> sigmas;
  };

  void fit(const Curves& curves, std::size_t first, std::size_t count, const Results<Real>& results,
           Worker& worker) const {
    const auto fetch = [&](const StackReader* stack, std::vector<Real>& room) -> const Real* {
      if (stack == nullptr) return nullptr;
      if (const Real* in_place = stack->in_place<Real>(first)) return in_place;
      room.resize(count * longest_);
      stack->read(first, count, room.data());
      return room.data();
    };
    worker.scratch.resize(scratch_vectors(program_, longest_) * kernels_.lanes);
    const Batch<Real> batch{first,
                            static_cast<u32>(count),
                            fetch(curves.responses, worker.responses),
                            fetch(curves.sigmas, worker.sigmas),
                            curves.mask == nullptr ? nullptr : curves.mask + first,
                            results.from(first)};
    const FlushSubnormals flush;
    kernels_.fit(program_, tables_.task, batch, worker.scratch.data(), longest_);
  }

  int threads_;
  double effort_;
  std::size_t longest_;
  Plan::Tables<Real> tables_;
  OwnedCode shapes_;
  OwnedCode slopes_;
  Program program_;
  Kernels<Real> kernels_;
  std::vector<Worker> workers_;
};

}  // namespace
}  // namespace cpu

template <class Real>
std::unique_ptr<Engine<Real>> make_cpu_engine(const Plan& plan, int threads) {
  return std::make_unique<cpu::CpuEngine<Real>>(plan, threads);
}

template std::unique_ptr<Engine<float>> make_cpu_engine(const Plan&, int);
template std::unique_ptr<Engine<double>> make_cpu_engine(const Plan&, int);

}  // namespace kernfit::fitting::many
