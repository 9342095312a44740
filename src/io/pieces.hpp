// A large text file, read a few whole lines at a time, so that threads can share it and it is never all in memory.
#pragma once

#include <cstdio>
#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kernfit::io {

// The file has something that only shows its meaning in the whole text.
struct NeedsWholeText : std::exception {};

class Pieces {
 public:
  // Nothing unless it is a regular file of a size at which this pays.
  static std::optional<Pieces> open(const std::filesystem::path& path);

  // The first lines, enough to show the layout, as the file has them.
  const std::string& head() const { return head_; }
  // Cuts up what follows the first `lines` lines.
  void cut_after(std::size_t lines);

  std::size_t count() const { return bounds_.size() - 1; }
  // Puts the piece in `text`, not yet known to be UTF-8. Threads may call at once.
  void read(std::size_t piece, std::string& text) const;

 private:
  void read_at(std::size_t first, std::size_t bytes, std::string& text) const;
  std::size_t line_end_from(std::size_t place) const;

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::size_t size_ = 0;
  std::string head_;
  std::vector<std::size_t> bounds_;
};

}  // namespace kernfit::io
