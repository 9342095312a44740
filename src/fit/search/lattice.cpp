#include "fit/search/lattice.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace kernfit::fitting {
namespace {

int significant_digits(double number) {
  std::array<char, 32> text{};
  char* const end = std::to_chars(text.data(), text.data() + text.size(), number, std::chars_format::scientific).ptr;
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  return static_cast<int>(std::count_if(text.data(), std::find(text.data(), end, 'e'), is_digit));
}

}  // namespace

Lattice lattice_of(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  const double span = numbers.back() - numbers.front();
  double step = span;
  for (std::size_t at = 1; at < numbers.size(); ++at) {
    if (numbers[at] - numbers[at - 1] > 1e-9 * span) step = std::min(step, numbers[at] - numbers[at - 1]);
  }
  if (!(step > 0) || std::isinf(step)) return {};
  Lattice lattice{span / std::round(span / step)};
  for (const double number : numbers)
    lattice.miss = std::max(lattice.miss, std::abs(std::remainder(number - numbers[0], lattice.step)));
  return lattice.miss < 1e-3 * lattice.step ? lattice : Lattice();
}

double rounding_unit(std::span<const double> numbers) {
  // Arithmetic on the way to the file leaves errors in the digits after these.
  constexpr int most_digits = 12;
  double largest = 0;
  int digits = 1;
  bool are_floats = true;
  for (const double number : numbers) {
    largest = std::max(largest, std::abs(number));
    digits = std::max(digits, significant_digits(number));
    are_floats = are_floats && static_cast<float>(number) == number;
  }
  const double decimal = std::pow(10, std::floor(std::log10(largest)) + 1 - std::min(digits, most_digits));
  return std::max(decimal, are_floats ? 2 * std::numeric_limits<float>::epsilon() * largest : 0);
}

}  // namespace kernfit::fitting
