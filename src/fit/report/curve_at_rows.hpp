// A fitted curve's formula, bound to the rows of another table.
#pragma once

#include <unordered_map>

#include "fit/model/simulation/simulation.hpp"
#include "fit/model/simulation/timeline.hpp"
#include "fit/report/bands.hpp"
#include "formula/syntax/binding.hpp"

namespace kernfit::fitting {

// Its first inputs are slots: the parameters without an index, and then those with one. Each of the latter is worked
// out as a column, which has each row's own value.
class CurveAtRows {
 public:
  // It has the fit's values. With `has_slopes`, a simulation gives those in every slot too.
  CurveAtRows(const CurveData& curve, const Table& table, BandOf kind, bool has_slopes,
              std::vector<std::string>& notes);
  // Of the curve's syntax with more responses, and without slopes or sigmas.
  CurveAtRows(const CurveData& curve, const formula::Syntax& syntax, const Table& table,
              std::vector<std::string>& notes);
  CurveAtRows(const CurveAtRows&) = delete;

  // One for each of the curve's names. It changes the columns.
  void set_values(const std::vector<double>& values);

  const formula::Binding& binding() const { return binding_; }
  const formula::Columns& columns() const { return columns_; }
  std::size_t slots() const { return plain_.size() + indexed_.size(); }
  // Among the curve's names.
  int place_of(std::size_t slot, std::size_t row) const {
    return slot < plain_.size() ? plain_[slot] : std::max(indexed_[slot - plain_.size()][row], 0);
  }
  // Whether the row lacks a value that the response's model reads. A comparison would hide that.
  bool has_gap(std::size_t response, std::size_t row) const;

  // Of nodes of the binding's graph, each with its slopes in `inputs`. It is to be given `parameters()`.
  formula::Evaluator evaluator_of(const std::vector<formula::NodeId>& values, const std::vector<int>& inputs) const;
  const std::vector<double>& parameters() const { return parameters_; }

 private:
  void bind(const formula::Syntax& syntax, bool has_slopes, std::vector<std::string>& notes);
  std::vector<int> find_labels(const std::string& column, const std::vector<std::string>& known) const;
  void add_indexed(const formula::Symbol& symbol);
  std::vector<std::size_t> placed_rows(const std::vector<Column>& keys) const;
  void prepare_simulation(const std::vector<formula::Symbol>& symbols, bool has_slopes,
                          std::vector<std::string>& notes);
  void simulate(const simulation::Timeline& timeline, const std::vector<double>& values);

  const CurveData& curve_;
  const Table& table_;
  Table inputs_;
  std::unordered_map<std::string, int> places_;
  // Among the curve's parameters: those without an index, and for each with one, each row's or -1.
  std::vector<int> plain_;
  std::vector<std::vector<int>> indexed_;
  std::vector<double> parameters_;
  formula::Binding binding_;
  // For each response, the inputs that must have a value on a row.
  std::vector<std::vector<int>> read_;
  std::optional<simulation::Timeline> timeline_;
  std::shared_ptr<const simulation::Dynamics> dynamics_;
  std::unique_ptr<simulation::Simulation> simulation_;
  // The indexed parameters, the binding's columns, then the simulation's exports.
  formula::Columns columns_;
};

}  // namespace kernfit::fitting
