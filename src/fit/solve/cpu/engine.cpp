// The batch on the CPU: threads take a few vectors of jobs or curves as they come free.
#include "fit/solve/engine.hpp"

#include <algorithm>

#include "core/aligned_array.hpp"
#include "fit/solve/cpu/host_task.hpp"

namespace kernfit::fitting::batch {
namespace cpu {
namespace {

template <class Real>
class CpuEngine final : public Engine<Real>, Batch {
 public:
  CpuEngine(const Plan& plan, int threads)
      : plan_(plan),
        threads_(threads),
        start_(plan.start().begin(), plan.start().end()),
        data_(plan),
        kernels_(dispatch_isa(chosen_isa(), []<Isa chosen>() { return kernels_for<Real, chosen>(); })),
        workers_(threads) {}

  Batch& hold(const Curves& curves) override {
    chunk_ = data_.fetch(curves, {0, curves.count}, held_);
    return *this;
  }

  std::size_t run(const Curves& curves, const ChunkSearch<Real>& search, const Results<Real>& results,
                  const std::function<bool(std::size_t)>& may_go_on) override {
    const std::size_t piece = piece_for(plan_.descent_effort());
    // About a twentieth of a second. A search is some tens of descents.
    const std::size_t usual = threads_ * (search ? std::max<std::size_t>(4 * piece, 512) : 48 * piece);
    const std::size_t chunk = curves.chunk > 0 ? curves.chunk : usual;
    const std::vector<Real> pooled(curves.pooled.begin(), curves.pooled.end());
    std::size_t done = 0;
    while (done < curves.count && may_go_on(done)) {
      const IndexRange range{done, done + std::min(curves.count - done, chunk)};
      if (search) chunk_ = data_.fetch(curves, range, held_);
      if (search && !search(*this, range, starts_)) break;
      const u32 pitch = search ? plan_.form().parameters : 0;
      const Mark* const marks = search ? starts_.marks.data() : curves.marks == nullptr ? nullptr : curves.marks + done;
      in_pieces(range.end - done, piece, [&](IndexRange own, Worker& worker) {
        const FinishCall<Real> call{(search ? starts_.values.data() : start_.data()) + own.begin * pitch,
                                    pitch,
                                    marks == nullptr ? nullptr : marks + own.begin,
                                    plan_.polishes(),
                                    curves.knows_scale,
                                    curves.may_defer,
                                    curves.pass,
                                    {pooled.data()},
                                    results.from(done + own.begin)};
        kernels_.finish(data_.program, data_.task,
                        data_.fetch(curves, {done + own.begin, done + own.end}, worker.samples), call,
                        worker.scratch.data());
      });
      done = range.end;
    }
    return done;
  }

  void scatter(const Results<double>& from, std::span<const std::size_t> places, const Results<Real>& to,
               int) override {
    scatter_on_host(from, places, to, plan_.form().columns());
  }

 private:
  using Samples = typename HostTask<Real>::Samples;
  struct Worker {
    AlignedArray<Real> scratch;
    Samples samples;
  };

  std::vector<double> responses(u32 first, u32 count) override {
    return {chunk_.responses + first * data_.task.rows, chunk_.responses + (first + count) * data_.task.rows};
  }

  void set_pools(const Pools& pools) override {
    points_.assign(pools.points.begin(), pools.points.end());
    call_ = {.pools = points_.data(), .pool_size = pools.size, .is_in_order = pools.is_in_order};
    search_task_ = with_pools(data_.task, plan_, pools);
  }

  void search(std::span<const Round> rounds, std::span<const Job> jobs, bool resumes, Findings& findings) override {
    findings.resize(jobs.size());
    in_pieces(jobs.size(), piece_for(plan_.effort_of(rounds)), [&](IndexRange own, Worker& worker) {
      SearchCall<Real> call = call_;
      call.rounds = rounds.data();
      call.round_count = static_cast<int>(rounds.size());
      call.resumes = resumes;
      call.jobs = &jobs[own.begin];
      call.job_count = static_cast<u32>(own.end - own.begin);
      call.findings = &findings[own.begin].cost;
      kernels_.search(data_.program, search_task_, chunk_, call, worker.scratch.data());
    });
  }

  // Whole vectors that take under a millisecond.
  std::size_t piece_for(double effort) const {
    return round_up<std::size_t>(1 + static_cast<std::size_t>(3e6 / (effort + 100)), kernels_.lanes);
  }

  template <class Work>
  void in_pieces(std::size_t count, std::size_t piece, const Work& work) {
    parallel_for(threads_, divide_up(count, piece), [&](std::size_t index, int rank) {
      workers_[rank].scratch.resize(kernels_.scratch_size(data_.program));
      const FlushSubnormals flush;
      work(IndexRange{index * piece, std::min(count, (index + 1) * piece)}, workers_[rank]);
    });
  }

  const Plan& plan_;
  int threads_;
  std::vector<Real> start_;
  HostTask<Real> data_;
  Kernels<Real> kernels_;
  std::vector<Worker> workers_;

  // Of a search.
  Samples held_;
  Chunk<Real> chunk_{};
  std::vector<Real> points_;
  Task<Real> search_task_{};
  SearchCall<Real> call_{};
  Starts<Real> starts_;
};

}  // namespace
}  // namespace cpu

template <class Real>
std::unique_ptr<Engine<Real>> make_cpu_engine(const Plan& plan, int threads) {
  return std::make_unique<cpu::CpuEngine<Real>>(plan, threads);
}

template std::unique_ptr<Engine<float>> make_cpu_engine(const Plan&, int);
template std::unique_ptr<Engine<double>> make_cpu_engine(const Plan&, int);

}  // namespace kernfit::fitting::batch
