// Reads a table once, as a command does, and prints the time and the memory that it took.
#include <fstream>
#include <numeric>

#include "timing.hpp"

namespace {

double peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace kernfit;
  if (argc != 2) throw OptionError("usage: bench_reading FILE");
  const double before = peak_bytes();
  const Stopwatch clock;
  const Table table = read_table(argv[1]);
  const double seconds = clock.seconds();
  std::size_t bytes = 0;
  double sum = 0;
  for (const Column& column : table.columns) {
    bytes += column.numbers.size() * sizeof(double) + column.codes.size() * sizeof(std::int32_t);
    sum = std::accumulate(column.numbers.begin(), column.numbers.end(), sum);
  }
  std::puts(formatted(R"({{"seconds": {}, "table_bytes": {}, "peak_bytes": {}, "sum": {}}})", seconds, bytes,
                      peak_bytes() - before, sum)
                .c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
