// The training and evaluation loops. Compiled once for each instruction set.
#include "mlp/engine/cpu/in_place.hpp"
#include "mlp/engine/cpu/shallow_net.hpp"
#include "mlp/engine/cpu/single_row.hpp"
#include "mlp/engine/cpu/tiny_net.hpp"

namespace kernfit::mlp::cpu {
namespace KERNFIT_ISA {

// One thread's work in a range of steps.
template <class T>
class StepRunner {
 public:
  StepRunner(const NetView<T>& net, const DataPointers<T>& data, Rule rule, const RunSettings& run,
             const StepRange& range, const RangeState& state, const TeamMember& member)
      : net_(net),
        data_(data),
        rule_(rule),
        run_(run),
        range_(range),
        state_(state),
        member_(member),
        first_step_(range.first_step(run)),
        order_(run, range.epoch),
        dropout_(run, 0),
        optimizer_(update_constants<T>(run, range.rate)) {}

  u32 run_batches(const NetView<T>* copies) {
    for (u32 step = state_.next_step; step < range_.batches; ++step) {
      take_step(step, [&] { net_.sharing == Sharing::rows ? share_rows(step, copies) : share_weights(step); });
      if (member_.should_disband()) return step + 1;
    }
    return range_.batches;
  }

  void run_single_rows() {
    const SingleRow<T> row(net_);
    RowNumbers sources;
    for (u32 step = 0; step < range_.batches; ++step) {
      take_step(step, [&] {
        state_.parts[0].loss += row.forward(data_, next_sample(step, sources), dropout());
        with_updater(rule_, net_, optimizer_, [&](const auto updater) { row.backward(updater); });
      });
    }
  }

  [[gnu::flatten]] void run_tiny_net() {
    double loss = 0;
    TinyNet<T> net(net_);
    const RowBuffer<T> inputs = net_.layers[0].in;
    for (u32 first = 0; first < range_.batches; first += slice_rows) {
      const u32 count = lesser<u32>(slice_rows, range_.batches - first);
      fetch(first, 0, {0, count});
      // One more round than there are rows applies the last of their steps.
      for (u32 row = 0; row <= count; ++row) {
        const T* const previous = row == 0 ? nullptr : inputs.row(row - 1);
        with_updater(rule_, net_, optimizer_,
                     [&](const auto updater) { net.advance(updater, previous, inputs.row(row == count ? 0 : row)); });
        if (row == count) break;
        begin_step(first + row);
        loss += net.score(net_.labels.row(0)[row], net_.labels.row(1)[row]);
      }
    }
    state_.parts[0].loss = loss;
  }

 private:
  KERNFIT_INLINE void begin_step(u32 step) {
    if (run_.dropout > 0) dropout_ = {run_, first_step_ + step};
    optimizer_.begin_step(step_scale<T>(rule_, run_, range_, step));
  }

  // Each part is given as the member that would take it in a full team.
  template <class Work>
  KERNFIT_INLINE void for_my_parts(const Work& work) const {
    for (int part = member_.rank; part < state_.part_count; part += member_.size) {
      work(TeamMember{part, state_.part_count});
    }
  }

  template <class Work>
  KERNFIT_INLINE void take_step(u32 step, const Work& work) {
    begin_step(step);
    if (run_.reports_objective) begin_objective();
    work();
    if (run_.reports_objective) finish_objective(step);
  }

  void begin_objective() const {
    for_my_parts([&](const TeamMember& part) {
      StepPart& sums = state_.parts[part.rank];
      sums.loss_before_step = sums.loss;
      sums.squared_weights = squared_weights(net_, part);
    });
  }

  // Replaces the step's plain loss by its objective.
  void finish_objective(u32 step) const {
    for_my_parts([&](const TeamMember& part) {
      StepPart& sums = state_.parts[part.rank];
      sums.loss = sums.loss_before_step + step_objective(run_, range_.first_batch + step,
                                                         step_scale<T>(Rule::sgd, run_, range_, step),
                                                         static_cast<T>(sums.loss - sums.loss_before_step),
                                                         static_cast<T>(sums.squared_weights));
    });
  }

  // For batches of one row, whose numbers are drawn many at a time into `sources`.
  KERNFIT_INLINE u32 next_sample(u32 step, RowNumbers& sources) const {
    if (step % slice_rows == 0) {
      draw_rows(data_, order_, range_.first_batch + step, lesser<u32>(slice_rows, range_.batches - step), sources);
    }
    return sources[step % slice_rows];
  }

  const Dropout<T>* dropout() const { return run_.dropout > 0 ? &dropout_ : nullptr; }

  std::size_t rows_in(u32 step) const { return run_.rows_in_batch(range_.first_batch + step); }

  // Brings the step's rows from `batch_row` on into `slice` of the buffers.
  void fetch(u32 step, std::size_t batch_row, Slice slice) const {
    RowNumbers sources;
    draw_rows(data_, order_, std::size_t{range_.first_batch + step} * run_.batch + batch_row, slice.rows, sources);
    gather(net_, data_, slice, sources);
  }

  PassMode<T> mode_at(std::size_t batch_row) const {
    return {.training = true, .dropout = dropout(), .batch_row = batch_row};
  }

  void run_passes(Slice slice, const PassMode<T>& mode, const TeamMember& part) {
    forward(net_, slice, mode);
    state_.parts[part.rank].loss += score(net_, slice);
    backward(net_, slice, mode);
  }

  // A part's rows of a batch, in even slices: a few rows left over would make a slow one of their own.
  struct RowShare {
    std::size_t begin;
    std::size_t end;
    std::size_t length;
    int busy_parts;

    Slice slice_at(std::size_t row) const { return {0, lesser(end - row, length)}; }
  };

  RowShare row_share(u32 step, int part) const {
    const std::size_t rows = rows_in(step);
    const std::size_t share = divide_up<std::size_t>(rows, state_.part_count);
    const std::size_t begin = lesser(rows, part * share);
    return {begin, lesser(rows, begin + share),
            round_up<std::size_t>(divide_up(share, divide_up(share, slice_rows)), tile_rows),
            static_cast<int>(divide_up(rows, share))};
  }

  void share_rows(u32 step, const NetView<T>* copies) {
    const int shown_row = 1 + static_cast<int>(step % 2);
    int busy_parts = 0;
    bool is_fetched = step > state_.next_step;
    for_my_parts([&](const TeamMember& part) {
      const RowShare mine = row_share(step, part.rank);
      const RowBuffer<T> shown = copies[part.rank].gradients;
      busy_parts = mine.busy_parts;
      prefetch_gradient<true>(shown, shown_row);
      for (std::size_t row = mine.begin; row < mine.end; row += mine.length) {
        const Slice slice = mine.slice_at(row);
        if (!is_fetched) fetch(step, row, slice);
        is_fetched = false;
        T* const carried = net_.gradients.data;
        const T* const start = row == mine.begin ? nullptr : carried;
        const bool is_last = row + slice.rows == mine.end;
        if (state_.is_shallow) {
          const ShallowNet<T> shallow(net_);
          state_.parts[part.rank].loss += shallow.add_slice(slice, start, carried);
          if (is_last) shallow.finish(carried, shown.row(shown_row));
        } else {
          run_passes(slice, mode_at(row), part);
          store_gradient<T>(net_, slice, {}, start, is_last ? shown.row(shown_row) : carried);
        }
      }
    });
    member_.arrive();
    // The next step's first rows are fetched while the news travels.
    if (step + 1 < range_.batches) {
      const RowShare next = row_share(step + 1, member_.rank);
      fetch(step + 1, next.begin, next.slice_at(next.begin));
    }
    member_.await_others();
    apply_merged_gradients<T>({net_, rule_, optimizer_}, copies, busy_parts, shown_row);
  }

  void share_weights(u32 step) {
    const std::size_t rows = rows_in(step);
    const std::size_t pass_rows = slice_rows * state_.part_count;
    // The first layer's weights need never leave the core that updates them, as no delta passes back through them.
    const bool has_first_sums = net_.layer_count > 1 && is_shared_by_columns(net_.layers[0], {0, state_.part_count});
    for (std::size_t done = 0; done < rows; done += pass_rows) {
      const Slice pass{0, lesser(pass_rows, rows - done)};
      const auto slice_of = [&](const TeamMember& part) {
        const IndexRange mine = part.share(pass.rows, lanes<T>);
        return Slice{mine.begin, mine.end - mine.begin};
      };
      const auto mode_of = [&](const TeamMember& part) {
        PassMode<T> mode = mode_at(done + slice_of(part).first);
        mode.has_first_sums = has_first_sums;
        return mode;
      };
      for_my_parts([&](const TeamMember& part) {
        if (const Slice slice = slice_of(part); slice.rows > 0) fetch(step, done + slice.first, slice);
      });
      if (has_first_sums) {
        member_.wait_for_all();
        for_my_parts(
            [&](const TeamMember& part) { sum_hidden_inputs(net_, net_.layers[0], pass, mode_of(part), part); });
        member_.wait_for_all();
      }
      for_my_parts([&](const TeamMember& part) {
        if (const Slice slice = slice_of(part); slice.rows > 0) run_passes(slice, mode_of(part), part);
      });
      member_.wait_for_all();
      const T* const start = done == 0 ? nullptr : net_.gradients.data;
      for_my_parts([&](const TeamMember& part) {
        if (done + pass.rows == rows) {
          apply_gradient<T>({net_, rule_, optimizer_}, pass, part, start);
        } else {
          store_gradient(net_, pass, part, start, net_.gradients.data);
        }
      });
      member_.wait_for_all();
    }
  }

  const NetView<T>& net_;
  const DataPointers<T>& data_;
  Rule rule_;
  const RunSettings& run_;
  const StepRange& range_;
  RangeState state_;
  TeamMember member_;
  u64 first_step_;
  RowOrder order_;
  Dropout<T> dropout_;
  Updater<Vector<T>> optimizer_;
};

template <class T>
u32 train(const NetView<T>* nets, const DataPointers<T>& data, Rule rule, const RunSettings& run,
          const StepRange& range, const RangeState& state, const TeamMember& member) {
  const NetView<T>& net = nets[nets[0].sharing == Sharing::rows ? member.rank : 0];
  StepRunner<T> runner(net, data, rule, run, range, state, member);
  if (net.sharing != Sharing::single_row) return runner.run_batches(nets);
  is_tiny_net(net, run) ? runner.run_tiny_net() : runner.run_single_rows();
  return range.batches;
}

template <class T>
double evaluate(const NetView<T>& net, const DataPointers<T>& data, IndexRange rows, int slice_index, T* logits) {
  const std::size_t outputs = net.layers[net.layer_count - 1].outputs;
  double loss = 0;
  for (std::size_t first = rows.begin; first < rows.end; first += slice_rows) {
    const Slice slice{slice_index * slice_rows, lesser(slice_rows, rows.end - first)};
    RowNumbers sources;
    for (std::size_t i = 0; i < slice.rows; ++i) sources[i] = first + i;
    find_rows(data, slice.rows, sources);
    gather(net, data, slice, sources);
    forward(net, slice, {});
    if (data.labels != nullptr) loss += score(net, slice);
    if (logits == nullptr) continue;
    for (std::size_t i = 0; i < slice.rows; ++i) {
      for (std::size_t j = 0; j < outputs; ++j) logits[(first + i) * outputs + j] = net.logits.row(j)[slice.first + i];
    }
  }
  return loss;
}

}  // namespace KERNFIT_ISA

template <class T, Isa>
Kernels<T> kernels_for() {
  return {KERNFIT_ISA::lanes<T>,    KERNFIT_ISA::panel_columns<T>,  KERNFIT_ISA::train<T>,
          KERNFIT_ISA::evaluate<T>, KERNFIT_ISA::apply_in_place<T>, KERNFIT_ISA::sum_in_f64<T>};
}

template Kernels<float> kernels_for<float, Isa::KERNFIT_ISA>();
template Kernels<double> kernels_for<double, Isa::KERNFIT_ISA>();

}  // namespace kernfit::mlp::cpu
