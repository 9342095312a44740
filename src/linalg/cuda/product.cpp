// Which method a product gets on the GPU.
#include <algorithm>

#include "linalg/cuda/methods.hpp"
#include "linalg/exact_sum.hpp"

namespace kernfit::linalg {

void multiply_on_gpu(const Product& given, GpuQueue queue) {
  if (given.batches * given.rows * given.columns == 1) return dot_on_gpu(given, false, queue);
  const gpu::Session session(queue);
  if (const std::optional<BlasCall> call = as_blas_call(given)) return session.multiply(*call);
  // Neighbouring threads write neighbouring columns.
  const bool turns = given.rows > 1 && given.columns > 1 && std::abs(given.c.row) < std::abs(given.c.column);
  const Product product = turns ? given.transposed() : given;
  const gpu::TiledPlan plan = gpu::plan_tiled(product, session.gpu());
  if (!is_float(product.c.type) && product.depth > 0 &&
      gpu::estimate_by_digits(product, session.gpu()) < plan.seconds) {
    return multiply_by_digits(product, session);
  }
  multiply_tiled(product, plan, session);
}

void dot_on_gpu(const Product& product, bool exact, GpuQueue queue) {
  using namespace gpu;
  constexpr i64 least_per_block = 4096;
  const Session session(queue);
  const Matrix b = product.b.transposed();
  const auto is_dense = [](const Matrix& vector) {
    return vector.column == 1 && reinterpret_cast<std::uintptr_t>(vector.data) % 16 == 0;
  };
  const i64 blocks = std::clamp<i64>(divide_up(product.depth, least_per_block), 1, 8 * session.gpu().multiprocessors);
  // The count of finished blocks comes first.
  constexpr std::size_t zeroed_bytes = sizeof(exact::Limb) * (1 + exact::limb_count);
  const Workspace workspace = session.borrow(zeroed_bytes + sizeof(double) * blocks);
  session.stream().clear(workspace.get(), zeroed_bytes);
  const KernelKey key{exact ? KernelKey::Kind::exact_dot : KernelKey::Kind::dot,
                      Element::of(product.a),
                      Element::of(b),
                      Element::of(product.c),
                      {is_dense(product.a) && is_dense(b)}};
  session.run(key, blocks,
              DotArguments{strided(product.a), strided(b), product.depth, product.c.data,
                           reinterpret_cast<u32*>(workspace.get()), workspace.get() + sizeof(exact::Limb)});
}

}  // namespace kernfit::linalg
