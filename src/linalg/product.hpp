// The products that the back ends take, after shapes and broadcasting have been dealt with.
#pragma once
#include <optional>

#include "core/dtype.hpp"
#include "core/portable.hpp"

namespace kernfit::linalg {

using i64 = std::int64_t;

// Strides are in elements.
struct Matrix {
  char* data = nullptr;
  DType type = DType::float64;
  i64 row = 0;
  i64 column = 0;
  i64 batch = 0;

  Matrix transposed() const { return {data, type, column, row, batch}; }
  Matrix from(i64 first_row, i64 first_column, i64 first_batch = 0) const {
    return {data + (first_row * row + first_column * column + first_batch * batch) * size_of(type), type, row, column,
            batch};
  }
  bool is_aligned() const { return reinterpret_cast<std::uintptr_t>(data) % size_of(type) == 0; }
};

// c = a b, for each batch. Only `depth` may be 0. A dot product has one row and one column.
struct Product {
  Matrix a;
  Matrix b;
  Matrix c;
  i64 rows = 1;
  i64 depth = 0;
  i64 columns = 1;
  i64 batches = 1;
  // Unless it is 0, c gets the true product's remainders by it. Otherwise integers wrap.
  u64 modulus = 0;

  Product transposed() const {
    return {b.transposed(), a.transposed(), c.transposed(), columns, depth, rows, batches, modulus};
  }
  Product only(i64 batch) const {
    return {a.from(0, 0, batch), b.from(0, 0, batch), c.from(0, 0, batch), rows, depth, columns, 1, modulus};
  }
  // The part of c that begins at this row and column.
  Product block(i64 row, i64 column, i64 height, i64 width) const {
    return {a.from(row, 0), b.from(0, column), c.from(row, column), height, depth, width, batches, modulus};
  }
  // Whether there is a modulus, and it and both inputs fit 32 bits.
  bool has_narrow_residues() const {
    return modulus != 0 && modulus >> 32 == 0 && size_of(a.type) <= 4 && size_of(b.type) <= 4;
  }
  double multiplications() const { return static_cast<double>(batches * rows * columns) * static_cast<double>(depth); }
};

struct GpuQueue {
  int gpu = 0;
  // A cudaStream_t.
  void* stream = nullptr;
};

// The one interface to the back ends. A build without CUDA swaps in GPU functions that throw.
void multiply_on_cpu(const Product& product, int threads);
void dot_on_cpu(const Product& product, bool exact, int threads);
void dot_on_gpu(const Product& product, bool exact, GpuQueue queue);
// Whether an integer `c` differs from the true product, by weights drawn from `seed`. On a GPU it waits for the queue.
bool has_wrapped_on_cpu(const Product& product, u64 seed, int threads);
bool has_wrapped_on_gpu(const Product& product, u64 seed, GpuQueue queue);
// With a seed it returns `has_wrapped_on_gpu`, which is quicker during the product than after it.
bool multiply_on_gpu(const Product& product, GpuQueue queue, std::optional<u64> seed);

using GpuMemory = std::unique_ptr<void, std::function<void(void*)>>;
// Filled with zeros.
GpuMemory allocate_on_gpu(int gpu, std::size_t bytes);
// To or from the host, after all the GPU's other work.
void copy_with_gpu(int gpu, void* to, const void* from, std::size_t bytes);
// Throws OptionError unless that GPU can reach `address`.
void check_on_gpu(int gpu, const void* address, const char* name);

}  // namespace kernfit::linalg
