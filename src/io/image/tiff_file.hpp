// libtiff over bytes in memory, with its errors as exceptions.
#pragma once

#include <tiffio.h>

#include <memory>
#include <string>
#include <string_view>

namespace kernfit::io {

class TiffFile {
 public:
  // To read. The bytes must outlive it.
  TiffFile(std::string_view bytes, const std::string& source);
  // To write.
  explicit TiffFile(bool is_big);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() = default;

  TIFF* get() const { return tiff_.get(); }
  std::string_view bytes() const { return bytes_; }
  // Throws InputError, with the last cause that libtiff gave, unless `is_done`.
  void check(bool is_done) const;

  // A tag of the current page that holds one value. `T` must be the type that libtiff gives for it.
  template <class T>
  T tag(std::uint32_t number, T absent = {}) const {
    TIFFGetField(get(), number, &absent);
    return absent;
  }
  template <class... Values>
  void set(std::uint32_t number, Values... values) {
    check(TIFFSetField(get(), number, values...) == 1);
  }

 private:
  void open(const char* mode);

  std::string written_;
  std::string_view bytes_;
  std::uint64_t place_ = 0;
  std::string complaint_;
  std::string cause_ = "no cause is given";
  // Last, as closing it may still write.
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace kernfit::io
