// Times the search of a stack through the public API, and prints JSON. stacks.py calls it. On a GPU the stack is in its
// memory.
//
//   bench_stack DEVICE TIMES.csv STACK.npy MAPS.npz FORMULA squares|poisson [AXIS]...

#include <iostream>

#include "core/format.hpp"
#include "kernfit/kernfit.hpp"
#include "shape.hpp"

int main(int argc, char** argv) try {
  using namespace kernfit;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const FitOptions options{.loss = words.at(5) == "poisson" ? FitLoss::poisson : FitLoss::squares,
                           .compute = {words[0]}};
  std::vector<Axis> axes;
  for (std::size_t at = 6; at < words.size(); ++at) axes.push_back(Axis::parse(words[at]));
  const Array stack(MappedArray(words[2]).view(), words[0] == "cpu" ? on_host : 0);
  StackFitter fitter(read_table(words[1]), Formula(words[4]), axes, options);

  // The first call, which compiles, is the warm-up.
  const FitMaps maps = fitter.fit({stack});
  write_maps(maps, words[3]);
  std::vector<double> seconds(words[0] == "cpu" ? 1 : 3);
  for (double& time : seconds) time = fitter.fit({stack}).seconds.total;
  std::cout << formatted(R"({{"rate": {:.4g}, "compile": {:.2f}}})",
                         static_cast<double>(maps.cost.shape.at(0)) / bench::median(seconds), maps.seconds.compile)
            << '\n';
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_stack: %s\n", error.what());
  return 1;
}
