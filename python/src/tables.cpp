// Tables in and out, a column at a time.
#include "bindings.hpp"
#include "io/columns.hpp"

namespace kernfit::python {
namespace {

using Codes = nb::ndarray<const std::int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Labels = std::vector<std::string>;

Column text_column(const std::string& name, const Codes& codes, const Labels& labels) {
  Column column{.name = name, .is_text = true, .codes = {codes.data(), codes.data() + codes.size()}, .labels = labels};
  io::add_truth_values(column);
  return column;
}

nb::object cells_of(const Column& column) {
  if (!column.is_text) return to_numpy(column.numbers);
  const nb::list labels(nb::cast(column.labels));
  nb::list cells;
  for (const std::int32_t code : column.codes)
    cells.append(code == Column::missing_code ? nb::none() : nb::object(labels[code]));
  return cells;
}

}  // namespace

void bind_tables(nb::module_& module) {
  nb::class_<Table>(module, "Table")
      .def(nb::init<>())
      .def_static(
          "read",
          [](const std::filesystem::path& path, std::vector<std::string> texts, std::vector<std::string> verbatim,
             int threads) {
            return read_table(
                path, {.text_columns = std::move(texts), .verbatim_columns = std::move(verbatim), .threads = threads});
          },
          nb::call_guard<nb::gil_scoped_release>())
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
      .def("remove",
           [](Table& table, const std::string& name) {
             std::erase_if(table.columns, [&](const Column& column) { return column.name == name; });
           })
      .def("exact_name", [](const Table& table, const std::string& name) { return table.column(name).name; })
      .def("add_unusable",
           [](Table& table, const std::string& name, std::size_t rows, const std::string& fault) {
             table.columns.emplace_back(Column::of_numbers(name, std::vector<double>(rows))).fault = fault;
           })
      .def("cells", [](const Table& table, std::size_t column) { return cells_of(table.columns.at(column)); });
}

}  // namespace kernfit::python
