// kernfit matmul and kernfit dot

#include <algorithm>
#include <charconv>
#include <memory>

#include "commands.hpp"
#include "common.hpp"
#include "core/dtype.hpp"
#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "linalg/views.hpp"
#include "runtime/devices.hpp"

namespace kernfit::cli {
namespace {

// Nested lists, as NumPy's `tolist` gives.
template <class T>
Json nested(const T*& next, std::span<const std::int64_t> shape) {
  if (shape.empty()) return *next++;
  Json list = Json::array();
  for (std::int64_t at = 0; at < shape[0]; ++at) list.push_back(nested(next, shape.subspan(1)));
  return list;
}

Json values_json(const ConstView& dense) {
  return with_type(dense.type, [&]<class T> {
    const auto* next = static_cast<const T*>(dense.data);
    return nested(next, dense.shape);
  });
}

// Text has no vectors, only matrices of one row or one column.
ConstView as_vector(ConstView view) {
  if (view.shape.size() == 2 && (view.shape[0] == 1 || view.shape[1] == 1))
    view.shape = {view.shape[0] * view.shape[1]};
  return view;
}

std::uint64_t parse_modulus(const std::string& text) {
  std::uint64_t modulus = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), modulus);
  if (error == std::errc() && end == text.data() + text.size() && modulus >= 2) return modulus;
  throw OptionError(formatted("--modulus takes a whole number from 2 to {}, not {}.", UINT64_MAX, in_quotes(text)));
}

struct ProductJob {
  bool is_dot = false;
  std::array<std::string, 2> paths;
  std::string output_path;
  std::optional<DType> text_type;
  std::optional<DType> result_type;
  bool exact = false;
  bool wrap = false;
  std::optional<std::uint64_t> modulus;
  ReadOptions reading;
  Compute compute;
  Console console;

  Array read(const std::string& path) {
    ArrayFile file = read_array(path, text_type, reading);
    console.notes(file.notes);
    return std::move(file.array);
  }

  int run() {
    if (!lower_case(output_path).ends_with(".npy")) check_format(output_path, "CSV");
    if (console.json && output_path == "-")
      throw OptionError("standard output is taken by --json. Name a file in place of -.");
    check_outputs({output_path}, {paths[0], paths[1]});
    check_compute(compute);
    const Array first = read(paths[0]);
    const Array second = read(paths[1]);
    const ConstView a = is_dot ? as_vector(first) : first;
    const ConstView b = is_dot ? as_vector(second) : second;
    Array result(result_type ? *result_type : product_type(a.type, b.type, modulus),
                 is_dot ? Shape() : product_shape(a.shape, b.shape));

    const Stopwatch clock;
    const std::string device =
        is_dot ? dot(a, b, result, {.exact = exact, .compute = compute, .wrap = wrap, .modulus = modulus})
               : matmul(a, b, result, {.compute = compute, .wrap = wrap, .modulus = modulus});
    Json report{{"dtype", name_of(result.type())}, {"device", device}, {"seconds", {{"total", clock.seconds()}}}};

    const bool to_file = !output_path.empty() && output_path != "-";
    if (to_file || !console.json) write_array(result, to_file ? output_path : "-");
    if (!console.json) {
      console.note(formatted("{} of {}, on {}.",
                             is_dot ? "a dot product" : "a " + linalg::shape_text(result.shape()) + " product",
                             name_of(result.type()), device));
      return 0;
    }
    report["may_have_wrapped"] = wrap && may_wrap(a, b, result.type());
    report["notes"] = console.all_notes;
    if (!is_dot) report["shape"] = result.shape();
    if (!to_file) report[is_dot ? "value" : "values"] = values_json(result);
    print_json(report);
    return 0;
  }
};

std::function<int()> define(Arguments& arguments, bool is_dot) {
  const auto job = std::make_shared<ProductJob>();
  job->is_dot = is_dot;
  Choices<std::optional<DType>> types;
  for (int type = 0; type <= static_cast<int>(DType::float64); ++type)
    types.emplace_back(name_of(DType(type)), DType(type));
  arguments.positional("A", ".npy, .xlsx or delimited text, perhaps gzipped; - is standard input", job->paths[0]);
  arguments.positional("B", "The same", job->paths[1]);
  if (is_dot) arguments.flag("--exact", "Round a float result once, from the exact sum", job->exact);
  if (!is_dot) arguments.text("-o,--output", "FILE", ".npy, CSV or .tsv [standard output]", job->output_path);
  arguments.choice("--dtype", "The type of text inputs [int64 for whole numbers, else float64]", job->text_type, types);
  arguments.choice("--out-dtype", "The type that the product is worked out in [as NumPy's]", job->result_type, types);
  arguments.flag("--wrap", "Let integers wrap as in NumPy, where a result that does not fit is an error", job->wrap);
  arguments.option("--modulus", "M", "Give the remainders of the true product, for any M from 2 to 2^64 - 1",
                   [job](const std::string& text) { job->modulus = parse_modulus(text); });
  add_data_flags(arguments, job->reading, job->compute, job->console);
  arguments.example(is_dot ? "kernfit dot a.npy b.npy --exact"
                           : "kernfit matmul a.npy b.npy --out-dtype int64 -o c.npy");
  return [job] { return job->run(); };
}

}  // namespace

Command matmul_command() {
  return {"matmul", "Multiply matrices, exactly for integers",
          [](Arguments& arguments) { return define(arguments, false); }};
}

Command dot_command() {
  return {"dot", "Take the dot product of two vectors", [](Arguments& arguments) { return define(arguments, true); }};
}

}  // namespace kernfit::cli
