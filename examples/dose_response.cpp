// How many insects two poisons kill at each dose. The poisons share a slope and a natural mortality, and each has its
// own median dose. The counts are made up, and are written to doses.csv.

#include <cmath>
#include <cstdio>
#include <random>

#include <kernfit/kernfit.hpp>

namespace {

kernfit::Table make_counts() {
  constexpr int insects = 40;
  std::mt19937 random(1);
  std::vector<std::string> poisons;
  std::vector<double> doses;
  std::vector<double> dead;
  for (const auto& [poison, median] : {std::pair("old", 12.0), std::pair("new", 3.0)}) {
    for (const double dose : {0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0}) {
      const double chance = 0.05 + 0.95 / (1 + std::pow(median / dose, 1.8));
      poisons.emplace_back(poison);
      doses.push_back(dose);
      dead.push_back(0);
      for (int insect = 0; insect < insects; ++insect)
        dead.back() += static_cast<double>(random()) < chance * 0x1p32 ? 1 : 0;
    }
  }
  using kernfit::Column;
  return {{Column::of_text("poison", poisons), Column::of_numbers("dose", doses), Column::of_numbers("dead", dead),
           Column::of_numbers("total", std::vector<double>(dead.size(), insects))}};
}

}  // namespace

int main() try {
  const kernfit::Table counts = make_counts();
  kernfit::write_table(counts, "doses.csv");
  const kernfit::Formula formula("ld90 = ld50[poison]*9^(1/h); dead ~ c + (1 - c)/(1 + (ld50[poison]/dose)^h)");
  const kernfit::FitResult result =
      kernfit::fit(counts, formula, {}, {.loss = kernfit::FitLoss::binomial, .profile = true, .trials = "total"});
  for (const auto* values : {&result.parameters, &result.derived}) {
    for (const kernfit::FittedParameter& own : *values)
      std::printf("%-10s %8.4g   95%%: %.4g to %.4g\n", own.name.c_str(), own.value, own.lower.value_or(NAN),
                  own.upper.value_or(NAN));
  }
  kernfit::write_fit_plot(result, "doses.svg");
} catch (const std::exception& error) {
  std::fprintf(stderr, "dose_response: %s\n", error.what());
  return 1;
}
