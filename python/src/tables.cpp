// Tables in and out, a column at a time.
#include "bindings.hpp"
#include "io/columns.hpp"
#include "options.hpp"

namespace kernfit::python {
namespace {

using Codes = nb::ndarray<const std::int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Labels = std::vector<std::string>;

Column text_column(const std::string& name, const Codes& codes, const Labels& labels) {
  Column column{.name = name, .is_text = true, .codes = {codes.data(), codes.data() + codes.size()}, .labels = labels};
  io::finish_text(column);
  return column;
}

Table read_file(const std::filesystem::path& path, const nb::dict& given, const nb::handle& model) {
  ReadOptions options = read_options(given);
  bool is_scored = false;
  Keywords(given).read("is_scored", is_scored);
  if (nb::isinstance<Model>(model)) options = nb::cast<const Model&>(model).read_options(options);
  if (nb::isinstance<Curve>(model)) options = nb::cast<const Curve&>(model).read_options(options);
  // Totals and comments must not count in a score.
  if (is_scored) options.numeric_inputs.reset();
  const nb::gil_scoped_release released;
  return read_table(path, options);
}

nb::object cells_of(const Column& column) {
  if (!column.is_text) return to_numpy(column.numbers);
  const nb::list labels(nb::cast(column.labels));
  nb::list cells;
  for (const std::int32_t code : column.codes)
    cells.append(code == Column::missing_code ? nb::none() : nb::object(labels[code]));
  return cells;
}

// The columns from `first` on, which must hold numbers.
nb::object matrix_of(const Table& table, std::size_t first) {
  const std::size_t width = table.columns.size() - std::min(first, table.columns.size());
  const std::size_t rows = table.rows();
  Array matrix(DType::float64, {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(width)});
  auto* const values = static_cast<double*>(matrix.view().data);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t at = 0; at < width; ++at) values[row * width + at] = table.columns[first + at].numbers.at(row);
  }
  return SharedArray::of(std::move(matrix)).to_numpy();
}

}  // namespace

ReadOptions read_options(const nb::dict& given) {
  ReadOptions options;
  Keywords(given)
      .read("encoding", options.encoding)
      .read("sheet", options.sheet)
      .read("skip", options.skip)
      .read("skip_footer", options.skip_footer)
      .read("columns", options.columns)
      .read("delimiter", options.delimiter)
      .read("decimal", options.decimal)
      .read("header", options.header)
      .read("day_first", options.day_first)
      .read("na", options.na)
      .read("na_is_text", options.na_is_text)
      .read("texts", options.text_columns)
      .read("verbatim", options.verbatim_columns)
      .read("threads", options.threads);
  return options;
}

void bind_tables(nb::module_& module) {
  nb::class_<Table>(module, "Table")
      .def(nb::init<>())
      .def_static("read", read_file, nb::arg(), nb::arg(), nb::arg().none())
      .def_ro("notes", &Table::notes)
      .def_prop_ro("rows", &Table::rows)
      .def_prop_ro("names",
                   [](const Table& table) {
                     std::vector<std::string> names(table.columns.size());
                     std::ranges::transform(table.columns, names.begin(), &Column::name);
                     return names;
                   })
      .def("add_numbers",
           [](Table& table, const std::string& name, const Numbers& values, bool is_date) {
             table.columns.emplace_back(Column::of_numbers(name, to_vector(values))).is_date = is_date;
           })
      .def("add_text", [](Table& table, const std::string& name, const Codes& codes,
                          const Labels& labels) { table.columns.push_back(text_column(name, codes, labels)); })
      .def("add_verbatim", [](Table& table, const std::string& name, const Codes& codes,
                              const Labels& labels) { table.verbatim.push_back(text_column(name, codes, labels)); })
      .def("add_plain_cells", add_plain_cells)
      .def("remove",
           [](Table& table, const std::string& name) {
             std::erase_if(table.columns, [&](const Column& column) { return column.name == name; });
           })
      .def("exact_name", [](const Table& table, const std::string& name) { return table.column(name).name; })
      .def("add_unusable",
           [](Table& table, const std::string& name, std::size_t rows, const std::string& fault) {
             table.columns.emplace_back(Column::of_numbers(name, std::vector<double>(rows))).fault = fault;
           })
      .def("matrix", matrix_of)
      .def("cells", [](const Table& table, std::size_t column) { return cells_of(table.columns.at(column)); });
}

}  // namespace kernfit::python
