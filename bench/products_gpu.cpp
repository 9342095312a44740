// Times products of GPU arrays, and the textbook kernels, and prints a line of JSON for each. bench/products.py runs
// it.
//
//   bench_products_gpu bench/textbook_kernels.cuh
#include "io/input_bytes.hpp"
#include "linalg/cuda/methods.hpp"
#include "linalg/shapes.hpp"
#include "textbook_kernels.cuh"
#include "timing.hpp"

namespace {

using namespace kernfit;
using namespace kernfit::bench;

class Bench {
 public:
  explicit Bench(const char* textbook_path)
      : textbook_(cuda::compile_for(session_.gpu(), {io::read_bytes(textbook_path)})) {}

  // It wraps unless there is a modulus.
  void square(const std::string& name, DType type, std::int64_t side, int bits,
              std::optional<std::uint64_t> modulus = {}) const {
    const Array a = random_array(type, {side, side}, 0, bits);
    const Array b = random_array(type, {side, side}, 0, bits);
    Array c(type, {side, side}, 0);
    time(name, 1, [&] { matmul(a, b, c, {.stream = stream_.handle(), .wrap = !modulus, .modulus = modulus}); });
    compare_with_register_tiles(name, a, b, c, modulus.value_or(0));
    if (type == DType::uint32 && bits == 32) textbook(name, 1, a, b, c);
  }

  // With the check and without. The values are too large for their types to settle it, and the product fits.
  void checked(const std::string& name, DType type, std::int64_t rows, std::int64_t depth, std::int64_t columns) const {
    const Array a = random_array(type, {rows, depth}, 0, 10);
    const Array b = random_array(type, {depth, columns}, 0, 10);
    Array c(type, {rows, columns}, 0);
    const auto multiply = [&](bool wrap) {
      matmul(a, b, c, {.stream = stream_.handle(), .wrap = wrap});
      stream_.wait();
    };
    // They take turns, since the card's clock drifts by about as much as they differ.
    const std::vector<double> times = median_seconds(41, {[&] { multiply(false); }, [&] { multiply(true); }});
    print_result(("checked " + name).c_str(), times[0]);
    print_result((name + " by wrapping").c_str(), times[1]);
  }

  void thin(DType type, std::int64_t rows, std::int64_t depth, std::int64_t columns) const {
    const std::string name = formatted("{} {}x{}x{}", name_of(type), rows, depth, columns);
    const Array a = random_array(type, {rows, depth}, 0);
    const Array b = random_array(type, {depth, columns}, 0);
    Array c(type, {rows, columns}, 0);
    time(name, 1, [&] { matmul(a, b, c, {.stream = stream_.handle(), .wrap = true}); });
    compare_with_register_tiles(name, a, b, c, 0);
  }

  void small() const {
    constexpr int calls = 10'000;
    const Array a = random_array(DType::int32, {calls, 100, 200}, 0);
    const Array b = random_array(DType::int32, {calls, 200, 100}, 0);
    Array c(DType::int32, {calls, 100, 100}, 0);
    const auto last = [&](ConstView batch) {
      batch.shape.erase(batch.shape.begin());
      batch.data = static_cast<const int*>(batch.data) + (calls - 1) * batch.shape[0] * batch.shape[1];
      return batch;
    };
    const ConstView one_a = last(a);
    const ConstView one_b = last(b);
    Array one_c(DType::int32, {100, 100}, 0);
    time("small as one batch", 1, [&] { matmul(a, b, c, {.stream = stream_.handle(), .wrap = true}); });
    time("small", calls, [&] { matmul(one_a, one_b, one_c, {.stream = stream_.handle(), .wrap = true}); });
    require_equal(last(c), one_c);
    const cuda::Kernel nothing = textbook_.kernel("nothing", {.starts_early = session_.gpu().compute_capability >= 90});
    time("small by an empty kernel", calls, [&] { stream_.run(nothing, TextbookProduct()); });
    textbook("small", calls, one_a, one_b, one_c);
  }

  void long_dot() const {
    const Array a = random_array(DType::float32, {1 << 28});
    const Array b = random_array(DType::float32, {1 << 28});
    const Array left(a.view(), 0);
    const Array right(b.view(), 0);
    Array result(DType::float32, {}, 0);
    const double truth = std::get<double>(dot(a, b, {true, {"cpu"}}));
    for (const bool exact : {false, true}) {
      time(exact ? "exact dot" : "dot", 20,
           [&] { dot(left, right, result, {.exact = exact, .stream = stream_.handle()}); });
      if (std::abs(result.values<float>()[0] - truth) > (exact ? 0 : 0.1)) throw Error("a dot product is wrong.");
    }
  }

 private:
  void time(const std::string& name, int calls, const std::function<void()>& call) const {
    const auto run = [&] {
      for (int done = 0; done < calls; ++done) call();
      stream_.wait();
    };
    print_result(name.c_str(), median_seconds(9, {run})[0]);
  }

  void compare_with_register_tiles(const std::string& name, const ConstView& a, const ConstView& b,
                                   const ConstView& expected, std::uint64_t modulus) const {
    using namespace linalg::gpu;
    Array c(expected.type, expected.shape, 0);
    linalg::for_each_product(a, b, c, modulus, [&](const linalg::Product& product) {
      TiledPlan best{.seconds = INFINITY};
      for (const Tile& tile : tiles_for(product, session_.gpu())) {
        if (tile.method == Tile::Method::registers)
          best = std::ranges::min(best, plan_tiled(product, tile, session_.gpu()), {}, &TiledPlan::seconds);
      }
      time(name + " in register tiles", 1, [&] { multiply_tiled(product, best, session_); });
    });
    require_equal(c, expected);
  }

  void textbook(const std::string& name, int calls, const ConstView& a, const ConstView& b,
                const ConstView& expected) const {
    Array c(expected.type, expected.shape, 0);
    const TextbookProduct product{static_cast<const unsigned*>(a.data),  static_cast<const unsigned*>(b.data),
                                  static_cast<unsigned*>(c.view().data), static_cast<int>(a.shape[0]),
                                  static_cast<int>(a.shape[1]),          static_cast<int>(b.shape[1])};
    for (const char* function : {"one_thread_an_element", "shared_tiles"}) {
      const cuda::Kernel kernel =
          textbook_.kernel(function, {divide_up(product.rows, 16) * divide_up(product.columns, 16), 256});
      time(name + " by " + function, calls, [&] { stream_.run(kernel, product); });
      require_equal(c, expected);
    }
  }

  cuda::Stream stream_;
  linalg::gpu::Session session_{{0, stream_.handle()}};
  cuda::Module textbook_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw OptionError("usage: bench_products_gpu bench/textbook_kernels.cuh");
  const Bench bench(argv[1]);
  bench.square("uint32 1024", DType::uint32, 1024, 32);
  bench.square("uint32 4096", DType::uint32, 4096, 32);
  bench.square("uint32 8192 below 8", DType::uint32, 8192, 3);
  bench.square("uint64 4096", DType::uint64, 4096, 64);
  bench.square("uint64 4096 below 8", DType::uint64, 4096, 3);
  bench.square("uint64 4096 modulo 2^61-1", DType::uint64, 4096, 61, (1ULL << 61) - 1);
  bench.square("uint32 4096 modulo 2^31-1", DType::uint32, 4096, 31, (1ULL << 31) - 1);
  bench.checked("int32 4096", DType::int32, 4096, 4096, 4096);
  bench.checked("int32 100000x64x64", DType::int32, 100'000, 64, 64);
  bench.thin(DType::int32, 100'000, 64, 64);
  bench.thin(DType::int32, 100'000, 50, 70);
  bench.thin(DType::int32, 100'000, 128, 128);
  bench.thin(DType::int32, 1'000'000, 16, 16);
  bench.thin(DType::int32, 64, 64, 100'000);
  bench.thin(DType::int64, 100'000, 64, 64);
  bench.small();
  bench.long_dot();
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_products_gpu: %s\n", error.what());
  return 1;
}
