// Training on the GPU. Nets that can share a kernel form a launch group. For each group a round is two launches,
// `load` and `train`, and every group is started before any is waited for.
#include "mlp/engine/cuda/engine.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "core/stopwatch.hpp"
#include "mlp/engine/cuda/launch_group.hpp"
#include "mlp/engine/cuda/resident_data.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp {
namespace gpu {
namespace {

bool can_share_kernels(const Method& a, const Method& b) {
  return a.net == b.net && a.rule == b.rule && a.run.batch == b.run.batch && a.allows_half == b.allows_half &&
         a.run.reports_objective == b.run.reports_objective;
}

// A launch group before it is on the GPU.
template <class Real>
struct Roster {
  // It has dropout if any of the jobs has.
  Method method;
  std::vector<const Job<Real>*> jobs;
  Plan plan;
  Cubins cubins;
};

// Each distinct program once, on all the cores.
template <class Real>
void compile_all(std::vector<Roster<Real>>& rosters, const GpuInfo& gpu) {
  std::vector<std::pair<cuda::Program, std::vector<std::string*>>> programs;
  const auto add = [&](const cuda::Program& program, std::string& cubin) {
    const auto same = std::ranges::find(programs, program.source, [](const auto& known) { return known.first.source; });
    (same != programs.end() ? *same : programs.emplace_back(program, 0)).second.push_back(&cubin);
  };
  for (Roster<Real>& roster : rosters) {
    add(support_program(roster.method.net, roster.plan), roster.cubins.support);
    add(training_program(roster.method, roster.plan), roster.cubins.training);
  }
  parallel_for(available_cores(), programs.size(), [&](std::size_t index, int) {
    const std::string cubin = compile_for(gpu, programs[index].first);
    for (std::string* use : programs[index].second) *use = cubin;
  });
}

template <class Real>
class CudaEngine final : public Engine {
  using Request = typename ResidentNets<Real>::Request;

 public:
  CudaEngine(const std::vector<Job<Real>>& jobs, const GpuInfo& gpu, const std::function<Plan(const Method&)>& choose)
      : scope_(gpu.index) {
    std::vector<Roster<Real>> rosters = enrol(jobs);
    for (Roster<Real>& roster : rosters) roster.plan = choose(roster.method);
    const Stopwatch clock;
    compile_all(rosters, gpu);
    compile_seconds_ = clock.seconds();
    for (const Roster<Real>& roster : rosters)
      groups_.emplace_back(roster.jobs, roster.plan, roster.cubins, jobs.size());
    for (const Place& place : places_) {
      groups_[place.group].set_training_rows(place.net, place.sources[Part::training]);
    }
    resident_data_.wait();
  }

  std::string plan(std::size_t net) const override { return group_of(net).plan().description(); }
  bool uses_half(std::size_t net) const override { return group_of(net).plan().operand_bytes == 2; }
  double compile_seconds() const override { return compile_seconds_; }
  u32 max_steps(std::size_t net) const override { return group_of(net).max_steps(); }

  std::vector<double> train(std::span<const StepRequest> requests) override {
    std::vector<std::size_t> nets(requests.size());
    std::ranges::transform(requests, nets.begin(), &StepRequest::net);
    const auto shares =
        deal<StepRequest>(nets, [&](const Place& at, std::size_t i) { return StepRequest{at.net, requests[i].range}; });
    for (const auto& [group, share] : shares) groups_[group].start_training(share.items);
    return collect<double>(shares, [&](auto& group, const auto& items) { return group.await_training(items.size()); });
  }

  std::vector<double> measure(Nets nets, Part part) override {
    const auto shares = row_requests(nets, part);
    for (const auto& [group, share] : shares) groups_[group].nets().start_losses(share.items);
    return collect<double>(shares,
                           [](auto& group, const auto& items) { return group.nets().await_losses(items.size()); });
  }

  std::vector<std::vector<double>> logits(Nets nets, Part part) override {
    return collect<std::vector<double>>(row_requests(nets, part),
                                        [](auto& group, const auto& items) { return group.nets().logits(items); });
  }

  void keep_weights(Nets nets) override {
    for (const auto& [group, share] : own_numbers(nets)) groups_[group].keep_weights(share.items);
  }

  void restore_weights(Nets nets) override {
    for (const auto& [group, share] : own_numbers(nets)) groups_[group].restore_weights(share.items);
  }

  Weights read(std::size_t net, Field field) const override { return group_of(net).read(places_[net].net, field); }
  void write(std::size_t net, Field field, const Weights& values) override {
    groups_[places_[net].group].write(places_[net].net, field, values);
  }

 private:
  struct Place {
    std::size_t group;
    std::size_t net;
    ByPart<RowSource<Real>> sources;
  };

  // One group's part of a call, and where each item stood in the call.
  template <class Item>
  struct Share {
    std::vector<Item> items;
    std::vector<std::size_t> positions;
  };
  template <class Item>
  using Shares = std::map<std::size_t, Share<Item>>;

  std::vector<Roster<Real>> enrol(const std::vector<Job<Real>>& jobs) {
    std::vector<Roster<Real>> rosters;
    for (const Job<Real>& job : jobs) {
      auto roster =
          std::ranges::find_if(rosters, [&](const auto& r) { return can_share_kernels(r.method, job.method); });
      if (roster == rosters.end()) roster = rosters.insert(roster, {job.method});
      roster->method.run.dropout = std::max(roster->method.run.dropout, job.method.run.dropout);
      places_.push_back(
          {static_cast<std::size_t>(roster - rosters.begin()), roster->jobs.size(), resident_data_.add(*job.data)});
      roster->jobs.push_back(&job);
    }
    return rosters;
  }

  const LaunchGroup<Real>& group_of(std::size_t net) const { return groups_[places_[net].group]; }

  template <class Item, class Make>
  Shares<Item> deal(Nets nets, const Make& make) const {
    Shares<Item> shares;
    for (std::size_t position = 0; position < nets.size(); ++position) {
      const Place& place = places_[nets[position]];
      Share<Item>& share = shares[place.group];
      share.items.push_back(make(place, position));
      share.positions.push_back(position);
    }
    return shares;
  }

  Shares<Request> row_requests(Nets nets, Part part) const {
    return deal<Request>(nets, [&](const Place& at, std::size_t) { return Request{at.net, at.sources[part]}; });
  }

  Shares<std::size_t> own_numbers(Nets nets) const {
    return deal<std::size_t>(nets, [](const Place& at, std::size_t) { return at.net; });
  }

  template <class Result, class Item, class Fetch>
  std::vector<Result> collect(const Shares<Item>& shares, const Fetch& fetch) {
    std::vector<Result> results;
    for (const auto& [group, share] : shares) {
      std::vector<Result> own = fetch(groups_[group], share.items);
      results.resize(std::max(results.size(), share.positions.back() + 1));
      for (std::size_t index = 0; index < own.size(); ++index) results[share.positions[index]] = std::move(own[index]);
    }
    return results;
  }

  cuda::DeviceScope scope_;
  ResidentData<Real> resident_data_;
  std::deque<LaunchGroup<Real>> groups_;
  std::vector<Place> places_;
  double compile_seconds_ = 0;
};

}  // namespace

template <class Real>
std::unique_ptr<Engine> make_engine(const std::vector<Job<Real>>& jobs, const GpuInfo& gpu,
                                    const std::function<Plan(const Method&)>& choose) {
  return std::make_unique<CudaEngine<Real>>(jobs, gpu, choose);
}

template std::unique_ptr<Engine> make_engine(const std::vector<Job<float>>&, const GpuInfo&,
                                             const std::function<Plan(const Method&)>&);
template std::unique_ptr<Engine> make_engine(const std::vector<Job<double>>&, const GpuInfo&,
                                             const std::function<Plan(const Method&)>&);

}  // namespace gpu

template <class Real>
std::unique_ptr<Engine> make_gpu_engine(const std::vector<Job<Real>>& jobs, const GpuInfo& gpu) {
  return gpu::make_engine(jobs, gpu, [&](const Method& method) {
    return gpu::possible_plans(method, gpu, sizeof(Real), std::max(jobs.size(), method.nets_to_plan_for)).front();
  });
}

template std::unique_ptr<Engine> make_gpu_engine(const std::vector<Job<float>>&, const GpuInfo&);
template std::unique_ptr<Engine> make_gpu_engine(const std::vector<Job<double>>&, const GpuInfo&);

}  // namespace kernfit::mlp
