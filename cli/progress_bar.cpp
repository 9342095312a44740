#include "progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "core/format.hpp"

namespace kernfit::cli {
namespace {

constexpr const char* wipe_line = "\r\x1b[K";

std::size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string duration_text(double seconds) {
  if (seconds < 100) return formatted("{:.0f} s", std::ceil(seconds));
  return seconds < 6000 ? formatted("{:.0f} min", seconds / 60) : formatted("{:.1f} h", seconds / 3600);
}

}  // namespace

ProgressBar::ProgressBar(bool wanted) : enabled_(wanted && ::isatty(STDERR_FILENO) != 0) {}

void ProgressBar::wipe() {
  if (drawn_) std::fputs(wipe_line, stderr);
  drawn_ = false;
}

bool ProgressBar::is_due(double seconds) const { return enabled_ && std::abs(seconds - last_seconds_) >= 0.1; }

void ProgressBar::draw(double fraction, double seconds, const std::string& detail) {
  constexpr std::size_t bar_width = 14;
  const std::string line =
      formatted("[{:<{}}] {} left at most  {}", std::string(std::lround(fraction * bar_width), '#'), bar_width,
                duration_text(seconds * (1 - fraction) / fraction), detail);
  // A line that wrapped could not be redrawn.
  std::fprintf(stderr, "%s%s", wipe_line, line.substr(0, terminal_width() - 1).c_str());
  drawn_ = true;
  last_seconds_ = seconds;
}

}  // namespace kernfit::cli
