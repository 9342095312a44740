#include "linalg/cpu/openblas.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "runtime/python_packages.hpp"
#include "runtime/shared_library.hpp"
#include "runtime/threads.hpp"

namespace kernfit::linalg::cpu {
namespace {

// The CBLAS standard fixes these numbers and prototypes, so building needs no header of it.
enum Layout : int { column_major = 102 };
enum Transpose : int { plain = 111, transposed = 112 };

template <class Real>
struct Routines {
  using Gemm = void(Layout, Transpose, Transpose, int rows, int columns, int depth, Real alpha, const Real* a, int lda,
                    const Real* b, int ldb, Real beta, Real* c, int ldc);
  using Gemv = void(Layout, Transpose, int rows, int columns, Real alpha, const Real* a, int lda, const Real* x,
                    int x_step, Real beta, Real* y, int y_step);

  Routines(const SharedLibrary& library, const std::string& prefix)
      : gemm(library.find<Gemm>((prefix + (sizeof(Real) == 4 ? "cblas_sgemm" : "cblas_dgemm")).c_str())),
        gemv(library.find<Gemv>((prefix + (sizeof(Real) == 4 ? "cblas_sgemv" : "cblas_dgemv")).c_str())) {}

  void multiply(const BlasCall& call, i64 batch) const {
    const auto order_of = [](bool is_transposed) { return is_transposed ? transposed : plain; };
    const Product one = call.product.only(batch);
    const auto [rows, depth, columns] =
        std::array{static_cast<int>(one.rows), static_cast<int>(one.depth), static_cast<int>(one.columns)};
    const auto* a = reinterpret_cast<const Real*>(one.a.data);
    const auto* b = reinterpret_cast<const Real*>(one.b.data);
    auto* c = reinterpret_cast<Real*>(one.c.data);
    if (columns > 1) {
      gemm(column_major, order_of(call.a.is_transposed), order_of(call.b.is_transposed), rows, columns, depth, 1, a,
           call.a.leading, b, call.b.leading, 0, c, call.c.leading);
      return;
    }
    // Some versions multiply what is there by the zero, which would keep a NaN.
    std::fill_n(c, rows, 0);
    gemv(column_major, order_of(call.a.is_transposed), call.a.is_transposed ? depth : rows,
         call.a.is_transposed ? rows : depth, 1, a, call.a.leading, b, call.b.is_transposed ? call.b.leading : 1, 0, c,
         1);
  }

  Gemm* gemm;
  Gemv* gemv;
};

class OpenBlas {
  // pip cannot install the system's, but SciPy's wheel has one, with a prefix to its names.
  SharedLibrary library_{find_in_python_packages("scipy.libs", "libscipy_openblas-").value_or("libopenblas.so.0"),
                         {},
                         "OpenBLAS, which multiplies floats on the CPU,",
                         "Install libopenblas0."};
  std::string prefix_ = library_.has("scipy_cblas_sgemm") ? "scipy_" : "";

 public:
  Routines<float> single{library_, prefix_};
  Routines<double> wide{library_, prefix_};
  int (*get_threads)() = library_.find<int()>((prefix_ + "openblas_get_num_threads").c_str());
  void (*set_threads)(int) = library_.find<void(int)>((prefix_ + "openblas_set_num_threads").c_str());
  // Its thread count is one setting for the whole process.
  std::mutex turn;
};

}  // namespace

void multiply_with_openblas(const BlasCall& call, int threads) {
  static OpenBlas blas;
  const i64 batches = call.product.batches;
  const bool shares_batches = batches >= 4 * threads;
  const std::scoped_lock lock(blas.turn);
  const int threads_before = blas.get_threads();
  blas.set_threads(shares_batches ? 1 : threads);
  run_team(shares_batches ? threads : 1, [&](const TeamMember& member) {
    const auto [first, end] = member.share(batches);
    for (auto batch = static_cast<i64>(first); batch < static_cast<i64>(end); ++batch) {
      call.product.c.type == DType::float32 ? blas.single.multiply(call, batch) : blas.wide.multiply(call, batch);
    }
  });
  blas.set_threads(threads_before);
}

}  // namespace kernfit::linalg::cpu
