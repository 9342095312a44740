#include "linalg/cuda/check.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "linalg/checksum.hpp"

namespace kernfit::linalg::gpu {

using Limbs = std::array<u64, checksum::Total::limb_count>;

Check::Check(const Product& product, u64 seed, const Session& session, bool uses_digits)
    : product_(product), seed_(seed), session_(session) {
  // Their sums then take 1 MiB. A deeper product is slow enough to hide a second reading.
  constexpr i64 most_steps = 1 << 15;
  const i64 steps = product.batches * product.depth;
  // The digit method works in 32 bits for such a result, and its sums hold terms of no wider inputs.
  const int width = size_of(product.c.type);
  const bool is_gathered =
      uses_digits && steps <= most_steps && width <= 4 && size_of(product.a.type) <= 4 && size_of(product.b.type) <= 4;
  const std::size_t bytes = sizeof(Limbs) + (is_gathered ? 4 * steps * sizeof(Index) : 0);
  workspace_ = session.borrow(bytes);
  session.stream().clear(workspace_.get(), bytes);
  if (is_gathered) sums_ = reinterpret_cast<Index*>(workspace_.get() + sizeof(Limbs));
}

StepSums Check::sums_of(bool is_b, i64 batch, i64 line, i64 step) const {
  if (sums_ == nullptr) return {};
  const i64 place = ((is_b ? product_.batches : 0) + batch) * product_.depth + step;
  return {sums_ + 2 * place, seed_ + line + (is_b ? checksum::column_offset : batch * product_.rows)};
}

bool Check::has_wrapped() const {
  constexpr i64 least_per_lane = 8;
  // A strip is then 16 steps wide, which fills a line of the cache for int32.
  constexpr i64 most_lanes = 64;
  const Product& product = product_;
  const KernelKey key{KernelKey::Kind::check, Element::of(product.a), Element::of(product.b), Element::of(product.c)};
  const auto lanes = static_cast<int>(
      std::bit_floor<u64>(std::clamp<i64>(std::max(product.rows, product.columns) / least_per_lane, 1, most_lanes)));
  const auto strips_of = [&](i64 length) {
    return divide_up<i64>(product.batches * divide_up<i64>(length, check_steps), block_threads / lanes);
  };
  const i64 input_strips = sums_ == nullptr ? strips_of(product.depth) : 0;
  const i64 blocks = std::min<i64>(input_strips + strips_of(product.rows), 16 * session_.gpu().multiprocessors);
  session_.run(key, blocks,
               CheckArguments{strided(product.a), strided(product.b.transposed()), strided(product.c.transposed()),
                              product.rows, product.columns, product.depth, product.batches, seed_, lanes, input_strips,
                              strips_of(product.rows), sums_, reinterpret_cast<u64*>(workspace_.get())});
  Limbs limbs{};
  session_.stream().copy(limbs.data(), workspace_.get(), sizeof limbs);
  session_.stream().wait();
  return !checksum::is_zero(limbs.data());
}

}  // namespace kernfit::linalg::gpu
