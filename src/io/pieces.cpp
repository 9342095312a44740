#include "io/pieces.hpp"

#include <unistd.h>

#include <algorithm>

#include "io/encoding.hpp"
#include "io/limits.hpp"

namespace kernfit::io {
namespace {

constexpr std::size_t least_file_bytes = 2 << 20;
// A piece and its numbers stay in a core's cache.
constexpr std::size_t usual_piece_bytes = 256 << 10;
// Work is done for each column of each piece, so a wide table needs longer ones.
constexpr std::size_t least_piece_lines = 32;
constexpr std::size_t head_lines = 1000;

}  // namespace

std::optional<Pieces> Pieces::open(const std::filesystem::path& path) {
  Pieces own;
  std::error_code not_regular;
  own.size_ = std::filesystem::file_size(path, not_regular);
  if (!not_regular && path != "-" && own.size_ >= least_file_bytes) own.file_.reset(std::fopen(path.c_str(), "re"));
  for (std::size_t bytes = 2 * usual_piece_bytes; own.file_ && bytes <= std::min(own.size_ / 2, most_line_bytes);
       bytes *= 2) {
    own.read_at(0, bytes, own.head_);
    own.head_.resize(own.head_.rfind('\n') + 1);
    // Of long lines, the layout is found from a few.
    if (count_line_ends(own.head_) >= (bytes < least_file_bytes / 2 ? head_lines : least_piece_lines)) return own;
  }
  return std::nullopt;
}

void Pieces::cut_after(std::size_t lines) {
  std::size_t first = head_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  for (std::size_t line = 0; line < lines; ++line) first = head_.find('\n', first) + 1;
  // The layout must have been found from rows that are all in the head.
  if (first > head_.size() / 4) throw NeedsWholeText();
  const std::size_t line_bytes = head_.size() / count_line_ends(head_);
  const std::size_t bytes = std::max(usual_piece_bytes, least_piece_lines * line_bytes);
  bounds_ = {first};
  while (bounds_.back() < size_) {
    bounds_.push_back(bounds_.back() + 2 * bytes < size_ ? line_end_from(bounds_.back() + bytes) : size_);
  }
}

void Pieces::read(std::size_t piece, std::string& text) const {
  read_at(bounds_[piece], bounds_[piece + 1] - bounds_[piece], text);
  if (text.ends_with('\x1A') || text.find('\0') != std::string::npos) throw NeedsWholeText();
  unify_line_ends(text);
}

void Pieces::read_at(std::size_t first, std::size_t bytes, std::string& text) const {
  text.resize(bytes);
  if (::pread(::fileno(file_.get()), text.data(), bytes, static_cast<off_t>(first)) != std::ssize(text))
    throw NeedsWholeText();
}

std::size_t Pieces::line_end_from(std::size_t place) const {
  std::string text;
  for (std::size_t bytes = 1024; bytes <= most_line_bytes / 4; bytes *= 4) {
    read_at(place, std::min(bytes, size_ - place), text);
    if (const std::size_t end = text.find('\n'); end != std::string::npos) return place + end + 1;
  }
  throw NeedsWholeText();
}

}  // namespace kernfit::io
