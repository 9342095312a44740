// What the parts of the extension module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "core/stopwatch.hpp"
#include "kernfit/kernfit.hpp"

namespace kernfit::python {

namespace nb = nanobind;

using Numbers = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void bind_arrays(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_images(nb::module_& module);
void bind_nets(nb::module_& module);
void bind_training(nb::module_& module);
void bind_exporting(nb::module_& module);
void bind_fitting(nb::module_& module);
void bind_plotting(nb::module_& module);

ReadOptions read_options(const nb::dict& given);

// A view, with whatever keeps its memory alive.
struct SharedArray {
  ConstView view;
  std::shared_ptr<void> owner;
  // The view then takes it as uint8.
  bool is_bool = false;

  static SharedArray of(Array array);
  // For an array on the host. It shares the memory.
  nb::object to_numpy() const;
  View writable() const { return {const_cast<void*>(view.data), view.type, view.shape, view.strides, view.gpu}; }
};

nb::object to_numpy(std::vector<double> values);
inline std::vector<double> to_vector(const Numbers& values) { return {values.data(), values.data() + values.size()}; }
inline nb::bytes to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

// Adds the columns whose cells are all plain numbers, text, booleans or gaps. Returns the places of the others.
std::vector<std::size_t> add_plain_cells(Table& table, const std::vector<std::string>& names, const nb::list& columns,
                                         std::size_t rows);

// A message of the library, with its flags spelt as keywords: --no-polish becomes no_polish.
nb::str in_python_words(std::string_view message);

// Runs the library without the GIL, and carries Ctrl-C and a progress function's errors across it.
class Watch {
 public:
  // None, or a function that takes the fraction done.
  explicit Watch(nb::handle on_progress = nb::none()) : on_progress_(on_progress) {}

  bool goes_on(double fraction);

  template <class Work>
  auto run(const Work& work) {
    std::optional<decltype(work())> result;
    try {
      const nb::gil_scoped_release released;
      result.emplace(work());
    } catch (const Error&) {
      if (!stop_) throw;
    }
    if (stop_) std::rethrow_exception(stop_);
    return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access)
  }

 private:
  nb::handle on_progress_;
  Stopwatch since_asked_;
  std::exception_ptr stop_;
};

}  // namespace kernfit::python
