// What libFuzzer runs, and what the tests replay its corpus through. Each takes any bytes, uses what they turn out to
// hold, and may throw kernfit::Error and nothing else.
#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include "core/require.hpp"
#include "kernfit/kernfit.hpp"

namespace kernfit::fuzz {

void table(const std::string& bytes);
void npy(const std::string& bytes);
void workbook(const std::string& bytes);
void image(const std::string& bytes);
void model(const std::string& bytes);
void checkpoint(const std::string& bytes);
void formula(const std::string& bytes);
void axis(const std::string& bytes);
void prior(const std::string& bytes);

inline const std::map<std::string, void (*)(const std::string&)> targets{
    {"table", table},           {"npy", npy},           {"model", model},
    {"checkpoint", checkpoint}, {"formula", formula},   {"axis", axis},
    {"prior", prior},           {"workbook", workbook}, {"image", image}};

// Returns whether the bytes were accepted.
inline bool run(const std::string& target, const std::string& bytes) try {
  targets.at(target)(bytes);
  return true;
} catch (const Error&) {
  return false;
}

inline Compute one_thread() { return {"cpu", 1}; }

inline Table small_table() {
  return {{Column::of_numbers("x", {0, 1, 2, 3, 4, 5, 6, 7}), Column::of_numbers("y", {9, 7, 5, 4, 3, 2, 2, 1})}};
}

}  // namespace kernfit::fuzz
