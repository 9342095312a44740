// Integer products as products of planes of bytes, on the tensor cores.
//
// With a = Σ aᵢ 256^i and b = Σ bⱼ 256^j in signed digits, the product is Σ 256^(i+j) aᵢ bⱼ, and the levels i + j past
// a wrapped result's width drop out. All the pairs of one level are a single int8 product, with their depths laid end
// to end. The pairs grow as the square of the inputs' width, but the moduli of linalg/residues.hpp only in proportion.
#include <algorithm>

#include "linalg/cuda/methods.hpp"
#include "linalg/cuda/tensor_map.hpp"

namespace kernfit::linalg::gpu {
namespace {

using Kind = KernelKey::Kind;

// cuBLAS's own workspace, and the flags.
constexpr i64 other_bytes = 33 << 20;

// The part of a product that is worked on at a time.
struct Panel {
  i64 rows;
  i64 columns;
  i64 depth;

  // As `split` pads it.
  Panel padded() const {
    return {round_up<i64>(rows, split_lines), round_up<i64>(columns, split_lines), round_up<i64>(depth, split_steps)};
  }
  i64 bytes(const BytePlan& plan) const {
    return (rows * plan.a_planes + columns * plan.b_planes) * depth +
           rows * round_up<i64>(columns, remainder_run) * plan.part_bytes();
  }
};

Panel largest_panel(const Product& product, const BytePlan& plan) {
  const auto whole = static_cast<i64>(plan.workspace_bytes);
  const i64 room = whole > 2 * other_bytes ? whole - other_bytes : whole;
  std::array<i64, 3> cuts{1, 1, divide_up(product.depth, plan.deepest)};
  while (true) {
    const Panel panel =
        Panel{divide_up(product.rows, cuts[0]), divide_up(product.columns, cuts[1]), divide_up(product.depth, cuts[2])}
            .padded();
    if (panel.bytes(plan) <= room) return panel;
    // Cutting the depth costs another pass over c, so it waits until the depth is by far the longest side.
    const std::array sides{panel.rows, panel.columns, panel.depth / 4};
    i64& cut = cuts[std::ranges::max_element(sides) - sides.begin()];
    cut += 1 + cut / 8;
  }
}

class ByteMultiplier {
 public:
  ByteMultiplier(const Product& product, const BytePlan& plan, const Session& session)
      : all_(product),
        plan_(plan),
        session_(session),
        modulus_(product.modulus),
        basis_(residues::basis_of(plan.method.has_residues ? plan.parts : 0)),
        panel_(largest_panel(product, plan)),
        workspace_(session.borrow(panel_.bytes(plan) + 2 * sizeof(u32))),
        a_bytes_(reinterpret_cast<signed char*>(workspace_.get())),
        b_bytes_(a_bytes_ + panel_.rows * plan.a_planes * panel_.depth),
        parts_(b_bytes_ + panel_.columns * plan.b_planes * panel_.depth),
        used_digits_(reinterpret_cast<u32*>(workspace_.get() + panel_.bytes(plan))) {}

  void run(i64 batch, Check* check) const {
    const Product product = all_.only(batch);
    const auto sums_of = [&](bool is_b, i64 line, i64 step) {
      return check == nullptr ? StepSums() : check->sums_of(is_b, batch, line, step);
    };
    for (i64 step = 0; step < product.depth; step += panel_.depth) {
      const i64 depth = std::min(panel_.depth, product.depth - step);
      for (i64 row = 0; row < product.rows; row += panel_.rows) {
        const i64 rows = std::min(panel_.rows, product.rows - row);
        split(product.a.from(row, step), rows, depth, false, sums_of(false, row, step));
        for (i64 column = 0; column < product.columns; column += panel_.columns) {
          const i64 columns = std::min(panel_.columns, product.columns - column);
          if (row == 0 || columns < product.columns) {
            split(product.b.from(step, column).transposed(), columns, depth, true,
                  row == 0 ? sums_of(true, column, step) : StepSums());
          }
          const bool sums_result = check != nullptr && plan_.part_bytes() == 0 && depth == product.depth;
          multiply_panel(product.c.from(row, column), {rows, columns, depth}, step > 0,
                         sums_result ? check->result_sum(batch, row, column) : ResultSum());
        }
      }
    }
  }

 private:
  void split(const Matrix& lines, i64 count, i64 depth, bool is_b, StepSums sums) const {
    // The fused kernel skips the digits that are zero throughout, so the host need not wait to learn of them.
    u32* const used = plan_.part_bytes() == 0 ? used_digits_ + (is_b ? 1 : 0) : nullptr;
    if (used != nullptr) session_.stream().clear(used, sizeof(u32));
    const Kind kind = plan_.method.has_residues ? Kind::split_residues : is_b ? Kind::split_b : Kind::split_a;
    session_.run(input_key(kind, all_, lines, count),
                 divide_up<i64>(count, split_lines) * divide_up<i64>(depth, split_steps),
                 SplitArguments{strided(lines), count, depth, modulus_, is_b ? b_bytes_ : a_bytes_,
                                is_b ? plan_.b_planes : plan_.a_planes, used, sums, basis_});
  }

  void multiply_panel(const Matrix& c, Panel size, bool adds, ResultSum sum) const {
    const auto [has_residues, is_fused] = plan_.method;
    const Panel padded = size.padded();
    const i64 pitch = is_fused ? round_up<i64>(size.columns, remainder_run) : padded.columns;
    const i64 part_size = padded.rows * pitch;
    if (is_fused && !has_residues) return multiply_fused(c, size, adds, sum);
    if (is_fused) multiply_fused({reinterpret_cast<char*>(parts_), DType::uint8, pitch, 1, part_size}, size, false, {});
    if (!is_fused && has_residues) multiply_by_cublas(padded, 0, 0, 1, 0, plan_.parts);
    for (int level = 0; !has_residues && level < plan_.parts; ++level) {
      const int first = std::max(level + 1 - plan_.b_planes, 0);
      const int pairs = std::min(level + 1, plan_.a_planes) - first;
      multiply_by_cublas(padded, first, plan_.b_planes - 1 - (level - first), pairs, level, 1);
    }
    const Kind kind = !has_residues ? Kind::join_digits : is_fused ? Kind::join_remainders : Kind::join_residues;
    session_.run({.kind = kind, .c = Element::of(c), .ring = ring_of(all_)},
                 divide_up<i64>(size.rows * pitch / 4, block_threads),
                 JoinArguments{parts_, pitch, part_size, plan_.parts, adds, strided(c), size.rows, size.columns,
                               modulus_, 256, basis_, residues::weights_of(basis_.count, all_.modulus)});
  }

  void multiply_fused(const Matrix& c, Panel size, bool adds, ResultSum sum) const {
    const Panel padded = size.padded();
    const auto down = static_cast<int>(divide_up<i64>(size.rows, 2 * box_lines));
    const auto across = static_cast<int>(divide_up<i64>(size.columns, 2 * box_lines));
    const bool has_residues = plan_.method.has_residues;
    const int pairs =
        has_residues ? std::min(down * across * plan_.parts, session_.gpu().multiprocessors / 2) : down * across;
    session_.run({.kind = has_residues ? Kind::fused_residues : Kind::fused_digits, .c = Element::of(c)}, 2 * pairs,
                 FusedArguments{map_lines(a_bytes_, padded.rows, plan_.a_planes * padded.depth),
                                map_lines(b_bytes_, padded.columns, plan_.b_planes * padded.depth),
                                static_cast<int>(padded.depth), down, across, strided(c), static_cast<int>(size.rows),
                                static_cast<int>(size.columns), used_digits_, plan_.b_planes, adds, sum, basis_});
  }

  // Each of `count` parts sums the products of so many planes. cuBLAS stores by columns, so b goes first.
  void multiply_by_cublas(Panel padded, int a_plane, int b_plane, int planes, int first_part, int count) const {
    const auto depth = static_cast<int>(padded.depth);
    session_.multiply(ByteProduct{b_bytes_ + b_plane * depth, a_bytes_ + a_plane * depth,
                                  reinterpret_cast<int*>(parts_) + first_part * padded.rows * padded.columns,
                                  static_cast<int>(padded.columns), static_cast<int>(padded.rows), planes * depth,
                                  plan_.b_planes * depth, plan_.a_planes * depth, count});
  }

  const Product& all_;
  const BytePlan& plan_;
  const Session& session_;
  Modulus modulus_;
  residues::Basis basis_;
  Panel panel_;
  Workspace workspace_;
  signed char* a_bytes_;
  signed char* b_bytes_;
  signed char* parts_;
  u32* used_digits_;
};

}  // namespace

void multiply_bytes(const Product& product, const BytePlan& plan, const Session& session, Check* check) {
  const ByteMultiplier multiplier(product, plan, session);
  for (i64 batch = 0; batch < product.batches; ++batch) multiplier.run(batch, check);
}

}  // namespace kernfit::linalg::gpu
