#include <gtest/gtest.h>

#include "fuzz/targets.hpp"
#include "io/input_bytes.hpp"

namespace kernfit {
namespace {

// A file whose name starts with "bad" must be refused, and any other accepted.
TEST(Fuzz, EachFileOfTheCorpusIsAcceptedOrRefused) {
  for (const auto& [target, function] : fuzz::targets) {
    for (const auto& file : std::filesystem::directory_iterator("tests/fuzz/corpus/" + target)) {
      const bool is_good = !file.path().filename().string().starts_with("bad");
      EXPECT_EQ(fuzz::run(target, io::read_bytes(file)), is_good) << file;
    }
  }
}

}  // namespace
}  // namespace kernfit
