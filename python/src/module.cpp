// The extension module: errors, interrupts and devices.
#include <cctype>

#include "bindings.hpp"
#include "core/atomic_file.hpp"
#include "runtime/python_packages.hpp"

namespace kernfit::python {
namespace {

constexpr std::pair<std::string_view, std::string_view> unlike_arguments[] = {
    {"out_dtype", "dtype"},
    {"header yes", "header=True"},
    {"header no", "header=False"},
    {"or wrap to", "or wrap=True to"},
    {"and wrap each", "and wrap=True each"},
    {"as in param a=0:10", R"(as in params={"a": (0, 10)})"},
    {"as in param a=0:1:11", R"(as in {"a": (0, 1, 11)})"}};

constexpr std::string_view reading_flags[] = {"--encoding", "--skip",      "--columns", "--delimiter", "--decimal",
                                              "--header",   "--day-first", "--na",      "--sheet"};

template <class Kind>
nb::object add_error(nb::module_& module, const std::string& name, const char* description, const nb::tuple& bases) {
  auto type = nb::steal(PyErr_NewExceptionWithDoc(("kernfit." + name).c_str(), description, bases.ptr(), nullptr));
  if (!type) throw nb::python_error();
  module.attr(name.c_str()) = type;
  const auto translate = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Kind& error) {
      PyErr_SetObject(static_cast<PyObject*>(python_type), in_python_words(error.what()).ptr());
    }
  };
  nb::register_exception_translator(translate, type.inc_ref().ptr());
  return type;
}

// The last to be added is tried first.
void add_errors(nb::module_& module) {
  const nb::object base =
      add_error<Error>(module, "Error", "What kernfit raises.", nb::make_tuple(nb::handle(PyExc_Exception)));
  const nb::tuple bad_value = nb::make_tuple(base, nb::handle(PyExc_ValueError));
  add_error<OptionError>(module, "OptionError", "An option that no data could make right.", bad_value);
  add_error<InputError>(module, "InputError", "Data or a file that cannot be used as asked.", bad_value);
  add_error<DivergenceError>(module, "DivergenceError", "The loss blew up during training.", bad_value);
  add_error<DeviceError>(module, "DeviceError", "The device is missing, or failed.",
                         nb::make_tuple(base, nb::handle(PyExc_RuntimeError)));
}

std::vector<std::string> device_names() {
  std::vector<std::string> names{"cpu"};
  for (const GpuInfo& gpu : list_devices().gpus) names.push_back("cuda:" + std::to_string(gpu.index));
  return names;
}

}  // namespace

nb::str in_python_words(std::string_view message) {
  // Later lines, and what is in quotes, are the user's own text.
  const std::size_t end = std::min(message.find('\n'), message.size());
  const auto is_letter = [&](std::size_t at) {
    return at < end && std::islower(static_cast<unsigned char>(message[at])) != 0;
  };
  std::string text;
  bool is_quoted = false;
  bool is_flag = false;
  for (std::size_t at = 0; at < message.size(); ++at) {
    if (!is_quoted && message.substr(at).starts_with("--") && is_letter(at + 2) &&
        (at == 0 || message[at - 1] == ' ')) {
      at += 2;
      is_flag = true;
    }
    is_quoted ^= message[at] == '"';
    is_flag &= is_letter(at) || (message[at] == '-' && is_letter(at + 1));
    text += is_flag && message[at] == '-' ? '_' : message[at];
  }
  for (const auto& [flag, argument] : unlike_arguments) {
    if (const std::size_t at = text.find(flag); at != std::string::npos) text.replace(at, flag.size(), argument);
  }
  if (std::ranges::any_of(reading_flags, [&](std::string_view flag) { return message.find(flag) < end; }))
    text += " Options for reading go in kernfit.TableFile(path, ...).";
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

bool Watch::goes_on(double fraction) {
  // Waiting for the GIL takes 5 ms when another thread is busy.
  constexpr double least_gap = 0.05;
  if (stop_ || since_asked_.seconds() < least_gap) return !stop_;
  const nb::gil_scoped_acquire held;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!on_progress_.is_none()) on_progress_(fraction);
  } catch (const nb::python_error&) {
    stop_ = std::current_exception();
  }
  since_asked_ = {};
  return !stop_;
}

}  // namespace kernfit::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace kernfit::python;
  // Objects that a notebook or another library still holds at exit are no fault.
  nb::set_leak_warnings(false);
  module.attr("version") = KERNFIT_VERSION;
  // A build in the checkout keeps to the libraries that its command uses.
  if (KERNFIT_FOR_PIP)
    kernfit::python_path() = nb::cast<std::vector<std::filesystem::path>>(nb::module_::import_("sys").attr("path"));
  add_errors(module);
  module.def("devices", device_names, "The devices that can be used: \"cpu\", and \"cuda:N\" for each GPU.",
             nb::call_guard<nb::gil_scoped_release>());
  module.def("in_python_words", [](const std::string& message) { return in_python_words(message); });
  module.def("write_file",
             [](const std::filesystem::path& path, const std::string& text) { kernfit::write_file(path, text); });
  bind_arrays(module);
  bind_tables(module);
  bind_images(module);
  bind_nets(module);
  bind_training(module);
  bind_exporting(module);
  bind_fitting(module);
  bind_plotting(module);
}
