// Arrays from .npy files and from text.
#include "core/format.hpp"
#include "io/input_bytes.hpp"
#include "io/mapping.hpp"
#include "io/npy.hpp"
#include "kernfit/error.hpp"
#include "linalg/parse_array.hpp"
#include "linalg/text_matrix.hpp"
#include "linalg/views.hpp"

namespace kernfit {
namespace {

using Kind = io::NpyArray::Kind;

// Its bytes are in the file's own order.
ConstView view_of_npy(const io::NpyArray& stored, const std::string& source) {
  const auto size = static_cast<int>(stored.item_size);
  if (stored.kind == Kind::real && size == 2)
    throw InputError(source + " holds float16. Save array.astype('float32').");
  const DType type =
      stored.kind == Kind::real
          ? (size == 4 ? DType::float32 : DType::float64)
          : static_cast<DType>(std::countr_zero(stored.item_size) + (stored.kind == Kind::signed_integer ? 0 : 4));
  ConstView view{std::span(stored.data).data(), type, {stored.shape.begin(), stored.shape.end()}};
  for (std::size_t axis = 0; axis < stored.shape.size(); ++axis)
    view.strides.push_back(static_cast<std::int64_t>(stored.stride(axis)));
  return view;
}

ArrayFile from_npy(const io::NpyArray& stored, const std::string& source) {
  const auto size = static_cast<int>(stored.item_size);
  ArrayFile file{Array(view_of_npy(stored, source))};
  auto* const bytes = static_cast<char*>(file.array.view().data);
  for (std::size_t at = 0; stored.big_endian && at < stored.data.size(); at += size)
    std::reverse(bytes + at, bytes + at + size);
  if (stored.kind == Kind::boolean)
    file.notes.push_back(source + " holds booleans, which are taken as uint8 ones and zeros.");
  return file;
}

}  // namespace

ArrayFile read_array(const std::filesystem::path& path, std::optional<DType> text_type, const ReadOptions& options) {
  return linalg::parse_array(io::read_bytes(path), io::source_name(path), text_type, options);
}

ArrayFile linalg::parse_array(const std::string& bytes, const std::string& source, std::optional<DType> text_type,
                              const ReadOptions& options) {
  if (!io::is_npy(bytes)) return linalg::parse_text_matrix(bytes, source, text_type, options);
  ArrayFile file = from_npy(io::parse_npy(bytes, source), source);
  if (text_type && text_type != file.array.type()) {
    file.notes.push_back(formatted("{} stays {}: --dtype is only for text.", source, name_of(file.array.type())));
  }
  return file;
}

MappedArray::MappedArray(const std::filesystem::path& path) {
  if (const io::MappedFile file = io::map_file(path); io::is_npy(file.bytes)) {
    const io::NpyArray stored = io::parse_npy(file.bytes, io::source_name(path));
    view_ = view_of_npy(stored, io::source_name(path));
    memory_ = file.memory;
    if (!stored.big_endian) return;
  }
  const auto array = std::make_shared<Array>(read_array(path).array);
  view_ = array->view();
  memory_ = array;
}

}  // namespace kernfit
