#include "linalg/operands.hpp"

#include <algorithm>
#include <numeric>

#include "core/dtype.hpp"

namespace kernfit::testing {
namespace {

// By rows, each as its remainder, or as the low 64 bits of a whole number.
std::vector<std::uint64_t> matrix_of(const View& view, std::int64_t batch, std::uint64_t modulus) {
  const std::size_t row = view.shape.size() - 2;
  const std::int64_t start = row == 1 && view.shape[0] > 1 ? batch * view.strides[0] : 0;
  std::vector<std::uint64_t> values;
  with_type(view.type, [&]<class T> {
    for (std::int64_t i = 0; i < view.shape[row]; ++i) {
      for (std::int64_t j = 0; j < view.shape[row + 1]; ++j) {
        const T element = read_element<T>(view.data, start + i * view.strides[row] + j * view.strides[row + 1]);
        const auto value = static_cast<__int128>(+element);
        values.push_back(static_cast<std::uint64_t>(modulus == 0 ? value : (value % modulus + modulus) % modulus));
      }
    }
  });
  return values;
}

}  // namespace

Operand::Operand(DType type, const Shape& shape, Layout layout, std::mt19937_64& random, int bits)
    : view_{nullptr, type, shape, shape} {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (layout == Layout::transposed) std::swap(order[0], order[1]);
  if (layout == Layout::tangled) std::ranges::shuffle(order, random);
  std::int64_t count = 1;
  for (const std::size_t axis : order) {
    if (layout == Layout::tangled) count = count * static_cast<std::int64_t>(1 + random() % 2) + (count > 1 ? 1 : 0);
    const bool is_reversed = layout == Layout::tangled && random() % 2 == 0;
    view_.strides[axis] = is_reversed ? -count : count;
    if (is_reversed) offset_ += count * std::max<std::int64_t>(shape[axis] - 1, 0) * size_of(type);
    count *= std::max<std::int64_t>(shape[axis], 1);
  }
  if (layout == Layout::repeated) view_.strides[random() % shape.size()] = 0;
  const std::int64_t skew = layout == Layout::tangled ? static_cast<std::int64_t>(random() % 2) : 0;
  offset_ += skew;
  bytes_.resize((count + 1) * size_of(type));
  with_type(type, [&]<class T> {
    for (std::int64_t at = 0; at < count; ++at) {
      const std::int64_t value = static_cast<std::int64_t>(random()) >> (64 - (is_float(type) ? 4 : bits));
      write_element(&bytes_[skew], at, static_cast<T>(is_unsigned(type) && bits < 64 ? std::abs(value) : value));
    }
  });
}

View Operand::on(int gpu) {
  View view = view_;
  view.gpu = gpu;
  void* data = bytes_.data();
  if (gpu != on_host) data = copy_.emplace(view_of(bytes_.data(), {std::ssize(bytes_)}), gpu).view().data;
  view.data = static_cast<std::uint8_t*>(data) + offset_;
  return view;
}

void Operand::fetch() {
  if (copy_) bytes_ = copy_->values<std::uint8_t>();
}

void plain_product(const View& a, const View& b, const View& c, std::uint64_t modulus) {
  const std::size_t row = c.shape.size() - 2;
  const std::int64_t depth = a.shape.back();
  const std::int64_t columns = c.shape.back();
  for (std::int64_t batch = 0; batch < (row == 1 ? c.shape[0] : 1); ++batch) {
    const std::vector<std::uint64_t> left = matrix_of(a, batch, modulus);
    const std::vector<std::uint64_t> right = matrix_of(b, batch, modulus);
    for (std::int64_t i = 0; i < c.shape[row]; ++i) {
      std::vector<std::uint64_t> sums(columns);
      for (std::int64_t k = 0; k < depth; ++k) {
        for (std::int64_t j = 0; j < columns; ++j) {
          const auto sum = sums[j] + static_cast<unsigned __int128>(left[i * depth + k]) * right[k * columns + j];
          sums[j] = static_cast<std::uint64_t>(modulus == 0 ? sum : sum % modulus);
        }
      }
      with_type(c.type, [&]<class T> {
        for (std::int64_t j = 0; j < columns; ++j) {
          write_element(c.data, batch * c.strides[0] + i * c.strides[row] + j * c.strides[row + 1],
                        static_cast<T>(static_cast<std::int64_t>(sums[j])));
        }
      });
    }
  }
}

::testing::AssertionResult matches_plain_loop(
    Operand& a, Operand& b, Operand& c, int gpu,
    const std::function<void(const View&, const View&, const View&)>& multiply, std::uint64_t modulus) {
  std::vector<std::uint8_t> expected = c.bytes();
  View plain = c.on(on_host);
  plain.data = &expected[static_cast<const std::uint8_t*>(plain.data) - c.bytes().data()];
  plain_product(a.on(on_host), b.on(on_host), plain, modulus);
  multiply(a.on(gpu), b.on(gpu), c.on(gpu));
  c.fetch();
  // A float's last byte may differ by the sign of a zero.
  const auto agrees = [&](std::uint8_t ours, std::uint8_t theirs) {
    return ours == theirs || (is_float(plain.type) && ours == 0x80 && theirs == 0);
  };
  const auto wrong = std::ranges::mismatch(c.bytes(), expected, agrees).in1;
  if (wrong == c.bytes().end()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "byte " << wrong - c.bytes().begin() << " differs in a "
                                       << ::testing::PrintToString(plain.shape) << " " << name_of(plain.type)
                                       << " product of depth " << a.on(on_host).shape.back() << ", modulo " << modulus;
}

}  // namespace kernfit::testing
