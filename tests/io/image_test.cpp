// The C++ side of image files. tests/python compares them with nibabel and tifffile.
#include <gtest/gtest.h>

#include <numeric>

#include "io/image/geometry.hpp"
#include "kernfit/fit_many.hpp"
#include "support/scratch.hpp"

namespace kernfit {
namespace {

// Both hold 0, 1, 2, ... in 3×2×2×3. The first has a slope of 0.5 and an intercept of 1, and the second other axes.
constexpr const char* scaled_scan = "tests/fuzz/corpus/image/scaled.nii";
constexpr const char* turned_scan = "tests/fuzz/corpus/image/turned.nii";

TEST(Images, SigmasAreTurnedToMatchTheStack) {
  const Image scan = read_stack(scaled_scan);
  const Image sigmas = read_sigmas(turned_scan, scan);
  std::vector<float> counting(36);
  std::iota(counting.begin(), counting.end(), 0.0F);
  EXPECT_EQ(Array(sigmas.view).values<float>(), counting);
  EXPECT_TRUE(testing::has_note(sigmas.notes, "turned its axes"));
  for (float& value : counting) value = 0.5F * value + 1;
  EXPECT_EQ(Array(scan.view).values<float>(), counting);
}

TEST(Images, MapsComeBackWithTheGeometryOfTheirStack) {
  const testing::Scratch scratch;
  const Image scan = read_stack(scaled_scan);
  StackFitter fitter({{Column::of_numbers("t", {0, 1, 2})}}, Formula("y ~ a + b*t"), {}, {.compute = {"cpu", 1}});
  const FitMaps maps = fitter.fit({.curves = scan.view, .geometry = scan.geometry});
  for (const std::string ending : {".nii", ".nii.gz", ".tif"}) {
    write_maps(maps, scratch.path("maps" + ending));
    const Image saved = read_mask(scratch.path("maps_value_a" + ending), scan);
    EXPECT_EQ(Array(saved.view).values<float>(), Array(maps.parameters[0].value).values<float>()) << ending;
    EXPECT_EQ(saved.geometry->spacing.size(), 3U);
    EXPECT_NEAR(saved.geometry->step(2), 3, 1e-6) << ending;
    EXPECT_EQ(saved.geometry->sform == scan.geometry->sform, ending != ".tif");
  }
}

}  // namespace
}  // namespace kernfit
