// The functions that a formula may call by name.
#pragma once

#include <map>
#include <string>

#include "formula/syntax/complex.hpp"

namespace kernfit::formula {

struct Function {
  // How it is made of `op`, or of other operations.
  enum class Form { plain, reciprocal, sign, real_part, imaginary_part, angle, conjugate };

  Op op;
  Form form = Form::plain;
};

// With those that only the table's slopes may call.
const std::map<std::string, Function>& functions();

// For the forms from `sign` on. Unset if the function takes only real numbers.
std::optional<Complex> make_composite(Graph& graph, Function::Form form, Complex operand);

}  // namespace kernfit::formula
