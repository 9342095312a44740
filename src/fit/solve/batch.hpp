// The batch: many searches at once, on curves that a device holds. Single fits, groups and stacks all go through it.
#pragma once

#include <span>
#include <vector>

#include "fit/model/simulation/simulation.hpp"
#include "fit/solve/maths/task.hpp"

namespace kernfit::fitting::batch {

// A list of them, each with its values.
class Findings {
 public:
  explicit Findings(int parameters) : pitch_(Finding::doubles(parameters)) {}

  std::size_t size() const { return size_; }
  // The memory is kept, as fresh memory takes as long to get as a simple search to run.
  void resize(std::size_t count) {
    size_ = count;
    if (count * pitch_ > numbers_.size()) numbers_.resize(count * pitch_);
  }
  Finding& operator[](std::size_t at) { return *reinterpret_cast<Finding*>(&numbers_[at * pitch_]); }
  const Finding& operator[](std::size_t at) const { return *reinterpret_cast<const Finding*>(&numbers_[at * pitch_]); }
  void assign(Finding& to, const Finding& from) const { std::memcpy(&to, &from, pitch_ * sizeof(double)); }
  std::span<double> numbers() { return {numbers_.data(), size_ * pitch_}; }

 private:
  std::size_t pitch_;
  std::size_t size_ = 0;
  std::vector<double> numbers_;
};

// Where starts are drawn from. Parameters are in the kernels' order.
struct Pools {
  // One pool after another, each of `size` points.
  std::vector<double> points;
  u32 size = 1;
  bool is_in_order = false;
  // For each free parameter, during a search.
  std::vector<Bounds<double>> bounds;
  // Of a simulation's steps.
  double tolerance = simulation::search_tolerance;
};

class Batch {
 public:
  virtual ~Batch() = default;

  // Of some curves of a stack, one after another.
  virtual std::vector<double> responses(u32 first, u32 count) = 0;
  virtual void set_pools(const Pools& pools) = 0;
  // Each job goes through the rounds, and fills its finding. With `resumes`, it begins at the values that are there.
  virtual void search(std::span<const Round> rounds, std::span<const Job> jobs, bool resumes, Findings& findings) = 0;
};

}  // namespace kernfit::fitting::batch
