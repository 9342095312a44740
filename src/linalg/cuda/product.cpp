// Which method a product gets on the GPU.
#include <algorithm>
#include <bit>

#include "linalg/checksum.hpp"
#include "linalg/cuda/methods.hpp"
#include "linalg/exact_sum.hpp"

namespace kernfit::linalg {
namespace {

// Unset for the digit method. Choosing is a tenth of a small product's time, so a run of like calls chooses once.
std::optional<gpu::TiledPlan> choose_method(const Product& product, const GpuInfo& card) {
  const std::tuple question(card.index, product.batches, product.rows, product.depth, product.columns, product.a.type,
                            product.b.type, product.c.type);
  thread_local std::remove_const_t<decltype(question)> last_question;
  thread_local std::optional<gpu::TiledPlan> answer;
  if (question == last_question) return answer;
  const gpu::TiledPlan plan = gpu::plan_tiled(product, card);
  const bool suits_digits =
      !is_float(product.c.type) && product.depth > 0 && gpu::plan_digits(product, card).seconds < plan.seconds;
  last_question = question;
  return answer = suits_digits ? std::nullopt : std::optional(plan);
}

i64 blocks_for_dot(i64 length, const gpu::KernelKey& key, const gpu::Session& session) {
  constexpr i64 least_per_block = 4096;
  const i64 wanted = std::max<i64>(divide_up(length, least_per_block), 1);
  const int multiprocessors = session.gpu().multiprocessors;
  // Many waves, so a part-filled last one costs little. The count sets the sum's bits, so strides must not sway it.
  if (key.kind == gpu::KernelKey::Kind::dot) return std::min<i64>(wanted, 24 * multiprocessors);
  if (wanted <= multiprocessors) return wanted;
  // An exact sum's block is slow to end, so there is one wave, unless a block's limbs could then overflow.
  constexpr i64 most_per_block = 1 << 26;
  return std::min(wanted, std::max(session.blocks_in_a_wave(key), divide_up(length, most_per_block)));
}

}  // namespace

void multiply_on_gpu(const Product& given, GpuQueue queue) {
  if (given.batches * given.rows * given.columns == 1) return dot_on_gpu(given, false, queue);
  const gpu::Session session(queue);
  if (const std::optional<BlasCall> call = as_blas_call(given)) return session.multiply(*call);
  // Neighbouring threads write neighbouring columns.
  const bool turns = given.rows > 1 && given.columns > 1 && std::abs(given.c.row) < std::abs(given.c.column);
  const Product product = turns ? given.transposed() : given;
  const std::optional<gpu::TiledPlan> plan = choose_method(product, session.gpu());
  plan ? multiply_tiled(product, *plan, session)
       : multiply_by_digits(product, gpu::plan_digits(product, session.gpu()), session);
}

void dot_on_gpu(const Product& product, bool exact, GpuQueue queue) {
  using namespace gpu;
  const Session session(queue);
  const Matrix b = product.b.transposed();
  const auto is_dense = [](const Matrix& vector) {
    return vector.column == 1 && reinterpret_cast<std::uintptr_t>(vector.data) % 16 == 0;
  };
  const KernelKey key{exact ? KernelKey::Kind::exact_dot : KernelKey::Kind::dot,
                      Element::of(product.a),
                      Element::of(b),
                      Element::of(product.c),
                      {is_dense(product.a) && is_dense(b)}};
  const i64 blocks = blocks_for_dot(product.depth, key, session);
  // The count of finished blocks comes first.
  constexpr std::size_t zeroed_bytes = sizeof(exact::Limb) * (1 + exact::limb_count);
  const Workspace workspace = session.borrow(zeroed_bytes + sizeof(double) * blocks);
  session.stream().clear(workspace.get(), zeroed_bytes);
  session.run(key, blocks,
              DotArguments{strided(product.a), strided(b), product.depth, product.c.data,
                           reinterpret_cast<u32*>(workspace.get()), workspace.get() + sizeof(exact::Limb)});
}

bool has_wrapped_on_gpu(const Product& product, u64 seed, GpuQueue queue) {
  using namespace gpu;
  constexpr i64 least_per_lane = 8;
  // A strip is then 16 steps wide, which fills a line of the cache for int32.
  constexpr i64 most_lanes = 64;
  const Session session(queue);
  const KernelKey key{KernelKey::Kind::check, Element::of(product.a), Element::of(product.b), Element::of(product.c)};
  const auto lanes = static_cast<int>(
      std::bit_floor<u64>(std::clamp<i64>(std::max(product.rows, product.columns) / least_per_lane, 1, most_lanes)));
  const auto strips_of = [&](i64 length) {
    return divide_up<i64>(product.batches * divide_up<i64>(length, check_steps), block_threads / lanes);
  };
  const i64 blocks = std::min<i64>(strips_of(product.depth) + strips_of(product.rows), 16 * session.gpu().multiprocessors);
  std::array<u64, checksum::Total::limb_count> limbs{};
  const Workspace workspace = session.borrow(sizeof limbs);
  session.stream().clear(workspace.get(), sizeof limbs);
  session.run(key, blocks,
              CheckArguments{strided(product.a), strided(product.b.transposed()), strided(product.c.transposed()),
                             product.rows, product.columns, product.depth, product.batches, seed, lanes, strips_of(product.depth), strips_of(product.rows),
                             reinterpret_cast<u64*>(workspace.get())});
  session.stream().copy(limbs.data(), workspace.get(), sizeof limbs);
  session.stream().wait();
  return !checksum::is_zero(limbs.data());
}

}  // namespace kernfit::linalg
