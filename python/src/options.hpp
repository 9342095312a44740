// Reading the library's options from keyword arguments.
#pragma once

#include "bindings.hpp"
#include "core/format.hpp"
#include "core/option_values.hpp"

namespace kernfit::python {

// `names` are in the order of the enumeration.
template <class Enum, class Names>
Enum chosen(const char* option, const std::string& word, const Names& names) {
  return static_cast<Enum>(parse_choice(option, word, {names.begin(), names.end()}));
}

class Keywords {
 public:
  explicit Keywords(const nb::dict& given) : given_(given) {}

  // Leaves `value` as it is if the keyword is absent or None.
  template <class Value>
  const Keywords& read(const char* name, Value& value) const {
    const nb::object given = given_.get(name, nb::none());
    if (given.is_none() || nb::try_cast(given, value)) return *this;
    throw nb::type_error(formatted("{} cannot be {}.", name, nb::repr(given).c_str()).c_str());
  }

  // The first, if it is absent.
  template <class Enum, class Names>
  Enum choice(const char* name, const Names& names) const {
    std::string word = names[0];
    read(name, word);
    return chosen<Enum>(name, word, names);
  }

  Compute compute() const {
    Compute compute;
    read("device", compute.device).read("threads", compute.threads);
    return compute;
  }

 private:
  const nb::dict& given_;
};

// Its progress goes to `watch`.
FitOptions fit_options(const nb::dict& given, Watch& watch);

}  // namespace kernfit::python
