// Which method a product gets on the GPU.
#include <algorithm>

#include "linalg/cuda/methods.hpp"
#include "linalg/exact_sum.hpp"

namespace kernfit::linalg {
namespace {

// What the shapes and types alone say of the methods.
struct Plans {
  gpu::TiledPlan tiled;
  gpu::BytePlan bytes{.seconds = INFINITY};
  // Whether small values would save enough to be worth a look at the inputs.
  bool measures = false;
};

// Planning is a tenth of a small product's time, so a run of like calls plans once.
Plans plans_for(const Product& product, const GpuInfo& card) {
  // Most of it is the wait for the answer.
  constexpr double measuring_seconds = 35e-6;
  const std::tuple question(card.index, product.batches, product.rows, product.depth, product.columns, product.a.type,
                            product.b.type, product.c.type, product.modulus);
  thread_local std::remove_const_t<decltype(question)> last_question;
  thread_local Plans plans;
  if (question == last_question) return plans;
  plans = {gpu::plan_tiled(product, card)};
  if (!is_float(product.c.type) && product.depth > 0) {
    plans.bytes = gpu::plan_bytes(product, gpu::widest_ranges(product), card);
    const double saving =
        std::min(plans.tiled.seconds, plans.bytes.seconds) - gpu::plan_bytes(product, {}, card).seconds;
    // Fused digits are measured on the way.
    plans.measures = plans.bytes.part_bytes() > 0 && saving > measuring_seconds;
  }
  last_question = question;
  return plans;
}

// A shallow product that fits can usually be seen to from its inputs, far sooner than it can be checked.
bool is_seen_to_fit(const Product& product, const gpu::Session& session) {
  constexpr i64 least_elements = 1 << 20;
  constexpr i64 deepest = 512;
  if (product.batches * product.rows * product.columns < least_elements || product.depth > deepest) return false;
  Product wide = product;
  wide.c.type = DType::int64;
  const auto fits = [&](const gpu::Ranges& ranges) { return surely_fits(wide, ranges, product.c.type); };
  // The first asks whether any values could.
  return product.depth > 0 && fits({}) && fits(gpu::measure_ranges(wide, session));
}

i64 blocks_for_dot(i64 length, const gpu::KernelKey& key, const gpu::Session& session) {
  constexpr i64 least_per_block = 4096;
  const i64 wanted = std::max<i64>(divide_up(length, least_per_block), 1);
  const int multiprocessors = session.gpu().multiprocessors;
  // Many waves, so a part-filled last one costs little. The count sets the sum's bits, so strides must not sway it.
  if (key.kind != gpu::KernelKey::Kind::exact_dot) return std::min<i64>(wanted, 24 * multiprocessors);
  if (wanted <= multiprocessors) return wanted;
  // An exact sum's block is slow to end, so there is one wave, unless a block's limbs could then overflow.
  constexpr i64 most_per_block = 1 << 26;
  return std::min(wanted, std::max(session.blocks_in_a_wave(key), divide_up(length, most_per_block)));
}

}  // namespace

bool multiply_on_gpu(const Product& given, GpuQueue queue, std::optional<u64> seed) {
  if (given.batches * given.rows * given.columns == 1) {
    dot_on_gpu(given, false, queue);
    return seed && has_wrapped_on_gpu(given, *seed, queue);
  }
  const gpu::Session session(queue);
  if (const std::optional<BlasCall> call = as_blas_call(given)) return session.multiply(*call), false;
  // Neighbouring threads write neighbouring columns.
  const bool turns = given.rows > 1 && given.columns > 1 && std::abs(given.c.row) < std::abs(given.c.column);
  const Product product = turns ? given.transposed() : given;
  Plans plans = plans_for(product, session.gpu());
  bool fits = false;
  if (plans.measures) {
    const gpu::Ranges ranges = gpu::measure_ranges(product, session);
    plans.bytes = gpu::plan_bytes(product, ranges, session.gpu());
    fits = surely_fits(product, ranges, product.c.type);
  }
  if (plans.tiled.seconds <= plans.bytes.seconds) {
    multiply_tiled(product, plans.tiled, session);
    if (!seed || fits || (!plans.measures && is_seen_to_fit(product, session))) return false;
    return gpu::Check(product, *seed, session, false).has_wrapped();
  }
  std::optional<gpu::Check> check;
  if (seed && !fits) check.emplace(product, *seed, session, true);
  multiply_bytes(product, plans.bytes, session, check ? &*check : nullptr);
  return check && check->has_wrapped();
}

void dot_on_gpu(const Product& product, bool exact, GpuQueue queue) {
  using namespace gpu;
  const Session session(queue);
  const Matrix b = product.b.transposed();
  const auto is_dense = [](const Matrix& vector) {
    return vector.column == 1 && reinterpret_cast<std::uintptr_t>(vector.data) % 16 == 0;
  };
  using Kind = KernelKey::Kind;
  const KernelKey key{.kind = exact                  ? Kind::exact_dot
                              : product.modulus == 0 ? Kind::dot
                                                     : Kind::modular_dot,
                      .a = Element::of(product.a),
                      .b = Element::of(b),
                      .c = Element::of(product.c),
                      .is_along = {is_dense(product.a) && is_dense(b)},
                      .ring = narrowest_ring_of(product)};
  const i64 blocks = blocks_for_dot(product.depth, key, session);
  // The count of finished blocks comes first.
  constexpr std::size_t zeroed_bytes = sizeof(exact::Limb) * (1 + exact::limb_count);
  const Workspace workspace = session.borrow(zeroed_bytes + sizeof(double) * blocks);
  session.stream().clear(workspace.get(), zeroed_bytes);
  session.run(key, blocks,
              DotArguments{strided(product.a), strided(b), product.depth, product.c.data,
                           reinterpret_cast<u32*>(workspace.get()), workspace.get() + sizeof(exact::Limb),
                           Modulus(product.modulus)});
}

bool has_wrapped_on_gpu(const Product& product, u64 seed, GpuQueue queue) {
  const gpu::Session session(queue);
  return gpu::Check(product, seed, session, false).has_wrapped();
}

}  // namespace kernfit::linalg
