// Picking a table's columns and using them as numbers or as categories.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/column_names.hpp"
#include "kernfit/column_list.hpp"
#include "kernfit/table.hpp"

namespace kernfit::io {

// Throws InputError if a table made by hand breaks the rules in kernfit/table.hpp.
void check_shape(const Table& table);

// The listed columns, each once. Throws for a name that the table lacks, but not for a column's fault.
std::vector<const Column*> select_columns(const Table& table, const ColumnList& names);

// `data.csv, line 14, column "x"`, to open a message.
std::string cell_place(const Table& table, const Column& column, std::size_t row);
std::string row_place(const Table& table, std::size_t row);

// The column of this name, which must hold finite numbers or gaps. `role` completes "this column is ...".
const Column& numeric_column(const Table& table, std::string_view name, std::string_view role);
const Column& numeric_column(const Table& table, const Column& column, std::string_view role);
// Throws the column's fault, if it has one.
const Column& sound(const Column& column);

// The listed columns, as the file wrote them if the table has them in `verbatim`.
std::vector<const Column*> kept_columns(const Table& table, const ColumnList& names);
// Kept columns keep their names, so a prediction of the same name gives way.
void append_kept(std::vector<Column>& columns, const std::vector<const Column*>& kept);
// `name`, with as many underscores after it as it takes to be new to the table.
std::string unused_name(std::string name, const Table& table);

// 1 or 0, if the text says true or false.
std::optional<double> truth_value(std::string_view text);
// Joins the labels that differ only in how their accents are written, and adds numbers if all are true or false.
void finish_text(Column& column);
// Makes gaps of the cells that have one of these texts, or their value.
void mark_gaps(Column& column, const std::vector<std::string>& marks);

// A text column with the same distinct values.
Column as_text(const Column& column);

// Sorts by value if all are numbers, and by their bytes otherwise.
void sort_labels(std::vector<std::string>& labels);

// Finds a label among known ones, even where another file spells it "1.0" or "True" for "1", or "MALE" for "male".
NameIndex label_index(const std::vector<std::string>& labels);

// Adds a note if two of a column's labels may be meant as one.
void note_look_alikes(const std::string& column, const std::vector<std::string>& labels,
                      std::vector<std::string>& notes);

}  // namespace kernfit::io
