// Settling from the inputs alone that an integer product fits its type.
#pragma once

#include "kernfit/array.hpp"

namespace kernfit::linalg {

// By the least and the greatest value of each input. Those on a GPU are not read, and count as filling their types.
bool surely_fits(const ConstView& a, const ConstView& b, DType type);

// Throws InputError, naming a type that would hold the product if the inputs show one.
[[noreturn]] void refuse_wrapped(const ConstView& a, const ConstView& b, DType type);

}  // namespace kernfit::linalg
