// The two kernels that CUDA courses teach, as baselines. Each block is 256 threads, taken as 16 × 16.
#pragma once

struct TextbookProduct {
  const unsigned* a;
  const unsigned* b;
  unsigned* c;
  int rows;
  int depth;
  int columns;
};

#ifdef __CUDACC__

constexpr int side = 16;

struct Place {
  int x = static_cast<int>(threadIdx.x) % side;
  int y = static_cast<int>(threadIdx.x) / side;
  int row;
  int column;

  __device__ explicit Place(const TextbookProduct& product) {
    const int across = (product.columns + side - 1) / side;
    row = static_cast<int>(blockIdx.x) / across * side + y;
    column = static_cast<int>(blockIdx.x) % across * side + x;
  }
};

extern "C" __global__ void one_thread_an_element(TextbookProduct product) {
  const Place own(product);
  if (own.row >= product.rows || own.column >= product.columns) return;
  unsigned sum = 0;
  for (int step = 0; step < product.depth; ++step) {
    sum += product.a[own.row * product.depth + step] * product.b[step * product.columns + own.column];
  }
  product.c[own.row * product.columns + own.column] = sum;
}

extern "C" __global__ void shared_tiles(TextbookProduct product) {
  __shared__ unsigned a[side][side];
  __shared__ unsigned b[side][side];
  const Place own(product);
  const bool has_row = own.row < product.rows;
  const bool has_column = own.column < product.columns;
  unsigned sum = 0;
  for (int first = 0; first < product.depth; first += side) {
    a[own.y][own.x] = has_row && first + own.x < product.depth ? product.a[own.row * product.depth + first + own.x] : 0;
    b[own.y][own.x] =
        has_column && first + own.y < product.depth ? product.b[(first + own.y) * product.columns + own.column] : 0;
    __syncthreads();
    for (int step = 0; step < side; ++step) sum += a[own.y][step] * b[step][own.x];
    __syncthreads();
  }
  if (has_row && has_column) product.c[own.row * product.columns + own.column] = sum;
}

// The floor under any call.
extern "C" __global__ void nothing(TextbookProduct) {}

#endif
