// A formula's signals on a timeline, as one graph over the numbers that a simulation keeps.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "fit/model/simulation/maths/layout.hpp"
#include "formula/syntax/signals.hpp"

namespace kernfit::fitting::simulation {

using formula::NodeId;
using formula::Op;

class Program;
struct Timeline;

// The graph's inputs come in banks. The first two stay the same through a series.
enum class Bank { parameter, constant, time, column, latch, variable, direction };
constexpr int bank_count = 7;
constexpr int bank_size = 1 << 16;
constexpr int input_in(Bank bank, int number) { return static_cast<int>(bank) * bank_size + number; }
constexpr Bank bank_of(int input) { return static_cast<Bank>(input / bank_size); }

struct Dynamics {
  formula::Graph graph;
  // How many inputs each bank has.
  std::array<int, bank_count> counts{0, 0, 1};
  // For each parameter here, its number in the problem.
  std::vector<int> parameters;

  // For each state. Without doses the last is empty.
  std::vector<NodeId> first_values;
  std::vector<NodeId> rates;
  std::vector<NodeId> after_doses;

  // As in maths/layout.hpp, but with nodes, and with numbers in a bank for addresses.
  struct Latch {
    NodeId argument = formula::no_node;
    int number = 0;
    int knots = -1;
  };
  struct Stage {
    simulation::Stage::Kind kind;
    std::vector<NodeId> values;
    int variable = 0;
    Latch latch;
  };
  std::vector<Latch> latches;
  int latch_depth = 0;
  std::vector<NodeId> events;
  std::vector<NodeId> boundary;
  std::vector<Stage> stages;

  // For each signal that the model reads: its input here, and the problem's parameters that it depends on.
  struct Export {
    int input;
    std::vector<int> parameters;
  };
  std::vector<Export> exports;

  std::vector<double> numbers;
  // Without the settings.
  Conditions conditions{};
  std::size_t points = 0;
  std::size_t series = 0;
  std::size_t longest_series = 0;
  // The share of the points at which a step must end, whether they are fitted or not.
  double stop_share = 0;
  // Whether the cost needs the digits of a state that has fallen by many decades, as under a logarithm.
  bool spans_decades = false;

  int count(Bank bank) const { return counts.at(static_cast<std::size_t>(bank)); }
  // The first of `size` more inputs.
  int allocate(Bank bank, int size = 1) {
    return std::exchange(counts.at(static_cast<std::size_t>(bank)), count(bank) + size);
  }
  NodeId input(Bank bank, int number) { return graph.input(input_in(bank, number)); }
  bool reads(NodeId node, Bank bank) const;
  // Whether an export depends on this parameter of the problem. The amplitudes of a convolution stay outside.
  bool depends_on(int parameter) const;
  // How many rates read it.
  int rates_with(int parameter) const;
  // The parameters of the problem that one state's equations alone read, for each state, in the order of first use.
  std::vector<std::vector<int>> parameters_by_state() const;
  bool has_states() const { return !rates.empty(); }
  bool has_plain_convolution() const;
  // Whether these are a series' first points, in order.
  bool begins_series(std::span<const double> some_points) const;
  Conditions conditions_at(double tolerance, double most_steps) const;

  // With slopes in those of the problem's parameters. Any thread may ask.
  const Program& program_for(std::vector<int> unknowns) const;

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::vector<int>, std::shared_ptr<const Program>> programs_;
};

// `graph` has the parameters, the timeline's columns and the signals as inputs. In `roots`, each signal gives way to
// the result's exports, which are signals in their turn. With `is_lenient`, a column counts as evenly spaced even if
// the file has rounded it coarsely. Throws InputError for a value that cannot be used.
std::shared_ptr<Dynamics> make_dynamics(formula::Graph& graph, std::size_t parameters, const formula::Signals& signals,
                                        const Timeline& timeline, const std::vector<NodeId*>& roots,
                                        bool is_lenient = false);

}  // namespace kernfit::fitting::simulation
