#include <cmath>
#include <cstdio>
#include <kernfit/kernfit.hpp>

int main() try {
  const kernfit::Table table{
      {kernfit::Column::of_numbers("x", {1, 2, 3}), kernfit::Column::of_numbers("y", {2, 4, 6})}};
  const double slope = kernfit::fit(table, kernfit::Formula("y ~ a*x"), {{"a", 0, 10}}).parameters[0].value;
  const int nets = kernfit::train(table, {.target = "y", .recipe = kernfit::Recipe::plain}).model.nets();
  return std::abs(slope - 2) < 1e-9 && nets == 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
