// Arrays of numbers, in host or GPU memory.
#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kernfit/table.hpp"

namespace kernfit {

enum class DType { int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64 };

/// As NumPy spells it.
std::string_view name_of(DType type);

template <class T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
constexpr DType dtype_of =
    std::is_floating_point_v<T> ? (sizeof(T) == 4 ? DType::float32 : DType::float64)
                                : static_cast<DType>(std::countr_zero(sizeof(T)) + (std::is_signed_v<T> ? 0 : 4));

using Shape = std::vector<std::int64_t>;

/// Stands for host memory where a GPU's number is asked for.
constexpr int on_host = -1;

/// Memory that someone else owns. `Void` is `void` or `const void`.
template <class Void>
struct BasicView {
  /// The element whose indices are all 0. It need not be aligned.
  Void* data = nullptr;
  DType type = DType::float64;
  Shape shape;
  /// In elements; they may be zero or negative. Empty means dense, with the last index fastest.
  Shape strides;
  /// The N of "cuda:N".
  int gpu = on_host;

  operator BasicView<const void>() const
    requires(!std::is_const_v<Void>)
  {
    return {data, type, shape, strides, gpu};
  }
};
using View = BasicView<void>;
using ConstView = BasicView<const void>;

template <class T>
auto view_of(T* data, Shape shape, Shape strides = {}, int gpu = on_host) {
  using Result = std::conditional_t<std::is_const_v<T>, ConstView, View>;
  return Result{data, dtype_of<std::remove_const_t<T>>, std::move(shape), std::move(strides), gpu};
}

/// Dense memory of its own. It can be moved but not copied, and passes wherever a view does.
class Array {
 public:
  /// Filled with zeros.
  Array(DType type, Shape shape, int gpu = on_host);
  /// A copy, from any memory to any. It waits for all work on the GPUs that it touches.
  explicit Array(const ConstView& source, int gpu = on_host);

  const View& view() { return view_; }
  ConstView view() const { return view_; }
  operator const View&() { return view_; }
  operator ConstView() const { return view_; }

  DType type() const { return view_.type; }
  const Shape& shape() const { return view_.shape; }

  /// The elements, the last index fastest. Throws OptionError unless `T` is their type.
  template <class T>
  std::vector<T> values() const {
    std::vector<T> all(size());
    copy_out(all.data(), dtype_of<T>);
    return all;
  }

 private:
  std::size_t size() const;
  void copy_out(void* to, DType type) const;

  View view_;
  std::unique_ptr<void, std::function<void(void*)>> memory_;
};

struct ArrayFile {
  Array array;
  /// What the reader passed over or assumed.
  std::vector<std::string> notes;
};

/// Reads a .npy file, or delimited text or a workbook as a matrix. `text_type` is the type for their cells; unset, it
/// is int64 (or uint64, if it must be) where every cell is written as a whole number, and else float64. A cell that
/// does not fit it is an error.
ArrayFile read_array(const std::filesystem::path& path, std::optional<DType> text_type = {},
                     const ReadOptions& options = {});

/// What `read_array` gives, but left in the file if that is a plain .npy, so that it may be larger than memory.
/// As with any mapped file, reading it after it has been cut short raises SIGBUS. `read_array` is safe from that.
class MappedArray {
 public:
  explicit MappedArray(const std::filesystem::path& path);
  const ConstView& view() const { return view_; }

 private:
  ConstView view_;
  std::shared_ptr<void> memory_;
};

/// Writes .npy if `path` ends so, and otherwise CSV without a header (with tabs for .tsv), in which an empty line parts
/// the matrices of a batch. The file appears whole or not at all. "-" is standard output.
void write_array(const ConstView& array, const std::filesystem::path& path);

}  // namespace kernfit
