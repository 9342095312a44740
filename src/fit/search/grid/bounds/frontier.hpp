// The one interface to the back ends of branch and bound.
#pragma once

#include <memory>
#include <vector>

#include "fit/search/grid/bounds/program.hpp"
#include "fit/search/grid/bounds/route.hpp"

namespace kernfit::fitting {

// For each depth, a list of the cells that are still to be searched. The list at depth 0 is the whole grid.
class Frontier {
 public:
  virtual ~Frontier() = default;

  // The route must live until the next is loaded. Returns the most cells that `halve` takes at once, which is as many
  // as keep the lists within a fixed amount of memory.
  virtual u32 load(const Route& route) = 0;
  // Halves `count` cells of the list at `depth`. The halves whose bound is within `limit` replace the next list, in
  // order. Returns how many they are.
  virtual u32 halve(int depth, u32 first, u32 count, const Halving& halving, double limit) = 0;
  virtual std::vector<u64> read(int depth, u32 first, u32 count) = 0;
};

// The program must outlive the frontier.
std::unique_ptr<Frontier> make_cpu_frontier(const BoundProgram& program, int threads);
std::unique_ptr<Frontier> make_gpu_frontier(const BoundProgram& program, const GpuInfo& gpu);

}  // namespace kernfit::fitting
