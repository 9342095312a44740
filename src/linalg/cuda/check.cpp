#include "linalg/cuda/check.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "linalg/checksum.hpp"

namespace kernfit::linalg::gpu {

using Limbs = std::array<u64, checksum::Total::limb_count>;

constexpr i64 least_per_lane = 8;
// A strip is then 16 steps wide, which fills a line of the cache for int32.
constexpr i64 most_lanes = 64;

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

ResultSum Check::result_sum(i64 batch, i64 row, i64 column) {
  if (sums_ == nullptr) return {};
  has_result_ = true;
  return {reinterpret_cast<u64*>(workspace_.get()), sums_of(false, batch, row, 0).first_weight,
          sums_of(true, batch, column, 0).first_weight};
}

void Check::add(const Product& part, u64 seed) const {
  const auto lanes_for = [](i64 lines) {
    return static_cast<int>(std::bit_floor<u64>(std::clamp<i64>(lines / least_per_lane, 1, most_lanes)));
  };
  const auto strips_of = [&](i64 length, int lanes) {
    return divide_up<i64>(part.batches * divide_up<i64>(length, check_steps), block_threads / lanes);
  };
  const int input_lanes = lanes_for(std::max(part.rows, part.columns));
  const int result_lanes = lanes_for(part.columns);
  const i64 input_strips = sums_ == nullptr ? strips_of(part.depth, input_lanes) : 0;
  const i64 result_strips = has_result_ ? 0 : strips_of(part.rows, result_lanes);
  const i64 blocks = std::max(input_strips + result_strips, divide_up<i64>(part.batches * part.depth, block_threads));
  session_.run({KernelKey::Kind::check, Element::of(part.a), Element::of(part.b), Element::of(part.c)},
               std::min<i64>(blocks, 16 * session_.gpu().multiprocessors),
               CheckArguments{strided(part.a), strided(part.b.transposed()), strided(part.c.transposed()), part.rows,
                              part.columns, part.depth, part.batches, seed, input_lanes, result_lanes, input_strips,
                              result_strips, sums_, reinterpret_cast<u64*>(workspace_.get())});
}

bool Check::has_wrapped() const {
  // A block reads some steps of every row. A tall, shallow product would keep few blocks busy, so its rows are cut into
  // a batch of bands, each tall enough that reading b again for it costs little.
  const Product tall = product_.rows >= product_.columns ? product_ : product_.transposed();
  const i64 band = std::max(2 * most_lanes * least_per_lane, 4 * tall.columns);
  const i64 bands = tall.rows / band;
  const bool has_few_blocks = tall.batches * tall.depth < 32 * session_.gpu().multiprocessors;
  if (sums_ == nullptr && has_few_blocks && bands > 2 * tall.batches) {
    for (i64 batch = 0; batch < tall.batches; ++batch) {
      Product banded = tall.only(batch);
      const Product rest = banded.block(bands * band, 0, tall.rows - bands * band, tall.columns);
      std::tie(banded.rows, banded.batches) = std::pair(band, bands);
      std::tie(banded.a.batch, banded.b.batch, banded.c.batch) = std::tuple(band * tall.a.row, 0, band * tall.c.row);
      add(banded, seed_ + batch * tall.rows);
      if (rest.rows > 0) add(rest, seed_ + batch * tall.rows + bands * band);
    }
  } else {
    add(product_, seed_);
  }
  Limbs limbs{};
  session_.stream().copy(limbs.data(), workspace_.get(), sizeof limbs);
  session_.stream().wait();
  return !checksum::is_zero(limbs.data());
}

}  // namespace kernfit::linalg::gpu
