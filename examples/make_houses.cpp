// Writes made-up house sales, with a text column and a few gaps, for `make demo` and the README to train on.
//
//   make_houses ROWS SEED > houses.csv
#include <array>
#include <cmath>
#include <cstdio>
#include <kernfit/kernfit.hpp>
#include <random>
#include <string>

namespace {

kernfit::Table make_houses(std::size_t rows, unsigned long seed) {
  constexpr std::array districts{"centre", "harbour", "hills", "suburb"};
  constexpr std::array price_per_area{5200.0, 4400.0, 3900.0, 2700.0};
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;

  std::vector<std::string> district(rows);
  std::vector<double> area(rows);
  std::vector<double> built(rows);
  std::vector<double> station_km(rows);
  std::vector<double> price(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t place = random() % districts.size();
    district[row] = districts.at(place);
    area[row] = std::round(90 * std::exp(0.35 * normal(random)));
    built[row] = std::floor(1900 + 125 * uniform(random));
    station_km[row] = std::round(60 * uniform(random)) / 10;
    // Very old and very new houses both sell well, which a straight line cannot learn.
    const double charm = 1 + 0.35 * std::pow((built[row] - 1965) / 60, 2);
    const double access = 0.75 + 0.5 * std::exp(-station_km[row] / 1.5);
    price[row] =
        1000 * std::round(area[row] * price_per_area.at(place) * charm * access * (1 + 0.05 * normal(random)) / 1000);
    if (uniform(random) < 0.02) built[row] = NAN;
  }
  using kernfit::Column;
  return {{Column::of_text("district", district), Column::of_numbers("area", area), Column::of_numbers("built", built),
           Column::of_numbers("station_km", station_km), Column::of_numbers("price", price)}};
}

}  // namespace

int main(int argc, char** argv) try {
  kernfit::write_table(make_houses(argc > 1 ? std::stoul(argv[1]) : 20'000, argc > 2 ? std::stoul(argv[2]) : 1), "-");
} catch (const std::exception& error) {
  std::fprintf(stderr, "make_houses: %s\n", error.what());
  return 1;
}
