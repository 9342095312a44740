// Integer products on the tensor cores.
//
// With a = Σ aᵢ 256^i and b = Σ bⱼ 256^j in signed bytes, the product is Σ 256^(i+j) aᵢ bⱼ, and the levels i + j past
// the result's width drop out. All the pairs of one level are a single int8 product, with their depths laid end to end.
#include <algorithm>
#include <bit>

#include "linalg/cuda/methods.hpp"
#include "linalg/cuda/tensor_map.hpp"

namespace kernfit::linalg::gpu {
namespace {

// A product of two signed bytes is at most 2^14, so this many of them fit an int32 sum.
constexpr i64 most_terms_per_sum = (1 << 17) - 1;
// cuBLAS's own workspace, and the flags.
constexpr i64 other_bytes = 33 << 20;

struct Counts {
  int a;
  int b;
  int levels;
  // Those that go to memory.
  int stored_levels;

  Counts(const Product& product, bool is_fused)
      : a(digit_count(product.a.type, product.c.type)),
        b(digit_count(product.b.type, product.c.type)),
        levels(std::min(a + b - 1, size_of(product.c.type))),
        stored_levels(is_fused ? 0 : levels) {}

  int pairs() const {
    int count = 0;
    for (int digit = 0; digit < a; ++digit) count += std::clamp(levels - digit, 0, b);
    return count;
  }
};

// The part of a product that is worked on at a time. Each side is padded as `split` pads it.
struct Panel {
  i64 rows;
  i64 columns;
  i64 depth;

  i64 bytes(Counts counts) const {
    return (rows * counts.a + columns * counts.b) * depth + 4 * rows * columns * counts.stored_levels;
  }
};

Panel largest_panel(const Product& product, Counts counts, i64 room) {
  const i64 deepest = most_terms_per_sum / std::min(counts.a, counts.b) / split_steps * split_steps;
  std::array<i64, 3> cuts{1, 1, divide_up(product.depth, deepest)};
  while (true) {
    const Panel panel{round_up<i64>(divide_up(product.rows, cuts[0]), split_lines),
                      round_up<i64>(divide_up(product.columns, cuts[1]), split_lines),
                      round_up<i64>(divide_up(product.depth, cuts[2]), split_steps)};
    if (panel.bytes(counts) <= room) return panel;
    // Cutting the depth costs another pass over c, so it waits until the depth is by far the longest side.
    const std::array sides{panel.rows, panel.columns, panel.depth / 4};
    i64& cut = cuts[std::ranges::max_element(sides) - sides.begin()];
    cut += 1 + cut / 8;
  }
}

// That is not zero throughout. The lowest always counts.
int highest_digit(u32 used) { return static_cast<int>(std::bit_width(used | 1U)) - 1; }

class DigitMultiplier {
 public:
  DigitMultiplier(const Product& product, const Session& session, bool is_fused, i64 room)
      : session_(session),
        counts_(product, is_fused),
        panel_(largest_panel(product, counts_, room)),
        workspace_(session.borrow(panel_.bytes(counts_) + sizeof(used_))),
        a_digits_(reinterpret_cast<signed char*>(workspace_.get())),
        b_digits_(a_digits_ + panel_.rows * counts_.a * panel_.depth),
        levels_(reinterpret_cast<int*>(b_digits_ + panel_.columns * counts_.b * panel_.depth)),
        flags_(reinterpret_cast<u32*>(workspace_.get() + panel_.bytes(counts_))) {}

  void run(const Product& all, i64 batch, const Check* check) {
    const Product product = all.only(batch);
    const auto sums_of = [&](bool is_b, i64 line, i64 step) {
      return check == nullptr ? StepSums() : check->sums_of(is_b, batch, line, step);
    };
    for (i64 step = 0; step < product.depth; step += panel_.depth) {
      const i64 depth = std::min(panel_.depth, product.depth - step);
      for (i64 row = 0; row < product.rows; row += panel_.rows) {
        const i64 rows = std::min(panel_.rows, product.rows - row);
        split(product.a.from(row, step), rows, depth, product.c.type, false, sums_of(false, row, step));
        for (i64 column = 0; column < product.columns; column += panel_.columns) {
          const i64 columns = std::min(panel_.columns, product.columns - column);
          if (row == 0 || columns < product.columns) {
            split(product.b.from(step, column).transposed(), columns, depth, product.c.type, true,
                  row == 0 ? sums_of(true, column, step) : StepSums());
          }
          multiply_panel(product.c.from(row, column), {rows, columns, depth}, step > 0);
        }
      }
    }
  }

 private:
  void split(const Matrix& lines, i64 count, i64 depth, DType result, bool is_b, StepSums sums) const {
    u32* const flag = flags_ + (is_b ? 1 : 0);
    session_.stream().clear(flag, sizeof(u32));
    const KernelKey key{.kind = is_b ? KernelKey::Kind::split_b : KernelKey::Kind::split_a,
                        .a = Element::of(lines),
                        .c = {result},
                        .is_along = {is_along_depth(lines, count)}};
    session_.run(key, divide_up<i64>(count, split_lines) * divide_up<i64>(depth, split_steps),
                 SplitArguments{strided(lines), count, depth, is_b ? b_digits_ : a_digits_, flag, sums});
  }

  void multiply_panel(const Matrix& c, Panel size, bool adds) {
    const Panel padded{round_up<i64>(size.rows, split_lines), round_up<i64>(size.columns, split_lines),
                       round_up<i64>(size.depth, split_steps)};
    counts_.stored_levels == 0 ? multiply_fused(c, size, padded, adds) : multiply_by_levels(c, size, padded, adds);
  }

  void multiply_fused(const Matrix& c, Panel size, Panel padded, bool adds) const {
    const auto down = static_cast<int>(divide_up<i64>(size.rows, 2 * box_lines));
    const auto across = static_cast<int>(divide_up<i64>(size.columns, 2 * box_lines));
    session_.run({.kind = KernelKey::Kind::fused_digits, .c = Element::of(c)}, 2 * down * across,
                 FusedArguments{map_lines(a_digits_, padded.rows, counts_.a * padded.depth),
                                map_lines(b_digits_, padded.columns, counts_.b * padded.depth), flags_, counts_.b,
                                static_cast<int>(padded.depth), down, across, adds, strided(c),
                                static_cast<int>(size.rows), static_cast<int>(size.columns)});
  }

  void multiply_by_levels(const Matrix& c, Panel size, Panel padded, bool adds) {
    // A small product is over before the host could learn which digits to skip.
    constexpr i64 worth_asking = 20'000'000'000;
    const bool asks = counts_.levels > 1 && size.rows * size.columns * size.depth * counts_.pairs() >= worth_asking;
    std::optional<cuda::Event> has_split;
    if (asks) has_split.emplace(session_.stream());
    // The lowest level is needed anyway, and keeps the GPU busy while the host waits.
    multiply_level(padded, 0, 0, 0);
    if (has_split) session_.read_after(*has_split, used_.data(), flags_, sizeof(used_));
    const int last_a = asks ? highest_digit(used_[0]) : counts_.a - 1;
    const int last_b = asks ? highest_digit(used_[1]) : counts_.b - 1;
    const int levels = std::min(last_a + last_b + 1, counts_.levels);
    for (int level = 1; level < levels; ++level)
      multiply_level(padded, level, std::max(level - last_b, 0), std::min(level, last_a));
    session_.run({.kind = KernelKey::Kind::join_digits, .c = Element::of(c)},
                 divide_up<i64>(size.rows * padded.columns / 4, block_threads),
                 JoinArguments{levels_, padded.columns, padded.rows * padded.columns, levels, 8, adds, strided(c),
                               size.rows, size.columns});
  }

  // Of a's digits `first` to `last`, each with b's digit of the same level. cuBLAS stores by columns, so b goes first.
  void multiply_level(Panel padded, int level, int first, int last) const {
    const auto depth = static_cast<int>(padded.depth);
    session_.multiply(ByteProduct{b_digits_ + (counts_.b - 1 - (level - first)) * depth, a_digits_ + first * depth,
                                  levels_ + level * padded.rows * padded.columns, static_cast<int>(padded.columns),
                                  static_cast<int>(padded.rows), (last - first + 1) * depth, counts_.b * depth,
                                  counts_.a * depth});
  }

  const Session& session_;
  Counts counts_;
  Panel panel_;
  std::array<u32, 2> used_{};
  Workspace workspace_;
  signed char* a_digits_;
  signed char* b_digits_;
  int* levels_;
  u32* flags_;
};

}  // namespace

bool can_fuse_digits(const Product& product, const GpuInfo& gpu) {
  return gpu.compute_capability == 90 && size_of(product.c.type) <= 4;
}

DigitPlan plan_digits(const Product& product, bool is_fused, const GpuInfo& gpu) {
  // For each cycle of a multiprocessor: int8 multiplications, and bytes to and from memory.
  const double byte_rate = gpu.compute_capability >= 90 ? 2900 : gpu.compute_capability >= 80 ? 1600 : 700;
  constexpr double memory_rate = 13;
  constexpr double launch_seconds = 7e-6;
  const Counts counts(product, is_fused);
  const auto padded = [&](i64 size) {
    return static_cast<double>(round_up<i64>(size, is_fused ? 2 * box_lines : box_lines));
  };
  const auto [rows, columns] = std::array{padded(product.rows), padded(product.columns)};
  const auto depth = static_cast<double>(round_up<i64>(product.depth, split_steps));
  // A multiprocessor takes a tile of c at a time, so a small c leaves some idle.
  const double wave = (is_fused ? 2.0 * box_lines * box_lines : 64.0 * 64) * gpu.multiprocessors;
  const double area = std::ceil(rows * columns / wave) * wave;
  // The fused kernel writes a narrow result an element at a time.
  const int writing = is_fused && size_of(product.c.type) < 4 ? 16 : size_of(product.c.type);
  const double bytes =
      depth * (rows * (size_of(product.a.type) + counts.a) + columns * (size_of(product.b.type) + counts.b)) +
      rows * columns * (8 * counts.stored_levels + writing);
  const double cycles = (area * depth * counts.pairs() / byte_rate + bytes / memory_rate) / gpu.multiprocessors;
  const double passes = std::ceil(depth * std::min(counts.a, counts.b) / most_terms_per_sum);
  const double seconds = cycles / (1e6 * gpu.clock_mhz) + passes * (3 + counts.stored_levels) * launch_seconds;
  return {.is_fused = is_fused, .seconds = static_cast<double>(product.batches) * seconds};
}

DigitPlan plan_digits(const Product& product, const GpuInfo& gpu) {
  return std::ranges::min(plan_digits(product, can_fuse_digits(product, gpu), gpu), plan_digits(product, false, gpu),
                          {}, &DigitPlan::seconds);
}

void multiply_by_digits(const Product& product, const DigitPlan& plan, const Session& session, const Check* check) {
  const auto room = static_cast<i64>(plan.workspace_bytes);
  DigitMultiplier multiplier(product, session, plan.is_fused, room > 2 * other_bytes ? room - other_bytes : room);
  for (i64 batch = 0; batch < product.batches; ++batch) multiplier.run(product, batch, check);
}

}  // namespace kernfit::linalg::gpu
