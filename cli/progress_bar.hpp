#pragma once

#include <string>

namespace kernfit::cli {

// One line on standard error, redrawn in place and wiped at the end. It draws only on a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  void wipe();

  // Whether it is time to draw again, `seconds` into the work.
  bool is_due(double seconds) const;
  // The time left is an upper bound, for work that may end early.
  void draw(double fraction, double seconds, const std::string& detail);

 private:
  bool enabled_;
  bool drawn_ = false;
  double last_seconds_ = 0;
};

}  // namespace kernfit::cli
