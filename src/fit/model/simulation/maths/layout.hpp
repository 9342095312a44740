// Where a simulation keeps its numbers, and how its routines fit together. NVRTC reads this too.
//
// All the numbers are in one array, and are named by their addresses in it. A routine is straight-line code over that
// array, which the CPU interprets and the GPU compiles.
//
// On a GPU, several threads may share a simulation. All of them work out the values, and the unknowns are dealt out in
// turn, so that a thread keeps few slopes.
#pragma once

#include "core/portable.hpp"

namespace kernfit::fitting::simulation {

struct Range {
  int first;
  int count;
};

// A partial derivative that is not always zero. One in an unknown is the product of two numbers, and may be one term of
// several.
struct Entry {
  int row;
  int column;
  int address;
  int factor;
};

// Some values, and their partial derivatives. The ranges are of the program's addresses and entries.
struct Function {
  int routine;
  Range values;
  Range by_variable;
  Range by_unknown;
};

// A value that stays as it is through a step: a comparison's result, a floor, or a lookup's segment.
struct Latch {
  // The address of its new value, or of what is looked up.
  int argument;
  int address;
  // For a lookup, the address of the series' first and last knot. Otherwise -1.
  int knots;
};

// A lookup's latch has these, in this order.
enum Segment { segment_left, segment_right, segment_value, segment_slope, segment_knot, segment_size };

// What is worked out on each row that is reached, in order.
struct Stage {
  enum class Kind { lookup, recurrence, convolution };

  Kind kind;
  // The argument; the variables' next values; or the two operands.
  Function function;
  // The first one that it sets.
  int variable;
  Latch latch;
  // For each operand of a convolution, a bit for each unknown that may move it.
  u64 varying[2];
};

// The values of `Layout::events`. See switches.hpp.
enum Event { event_wait, event_lateness, event_is_crossed, event_rate };

// The timeline's numbers have these for each point, and then its columns; and for each series these, and then its own.
enum Point { point_series, point_next_stop, point_time, point_columns };
enum Series { series_first_point, series_points, series_constants };

// A knot has these. Its slope is toward the next.
enum Knot { knot_x, knot_y, knot_slope, knot_size };

// The pair of Dormand and Prince has seven.
constexpr int most_stages = 7;

struct Layout {
  // A variable is a state, or the result of a convolution. Each has `width` numbers: its value, then its slope in each
  // of the thread's unknowns.
  int width;
  int states;
  int variables;

  // What the routines read.
  Range parameters;
  Range constants;
  int time;
  Range columns;
  Range latches;
  int arguments;
  int direction;

  // The variables, and room for a function's results.
  int values;
  int results;
  // For a step: a set of states for each stage, then for a stage's argument, the step's end and its error.
  int stages;
  int matrix;
  int time_slopes;
  // One for each state, then one for each unknown.
  int peaks;
  int weights;
  // For each unknown, 1 over its magnitude, or 0.
  int per_unknown;
  // NaN if the integration has failed, and otherwise 0.
  int failure;
  // Copying this is quicker than the call to memset that a compiler makes of a short loop of zeros.
  int zero;
  int size;

  // This routine works out all that stays the same through a series.
  int preparation;
  Function first_values;
  Function rates;
  // The rates' slopes in time, as values, and in the states.
  Function jacobian;
  // How the entries of `rates` change along the direction.
  Function curvature;
  Function doses;
  Function latch_arguments;
  Function events;
  Function boundary;

  // Latches of the rates, and how deeply they nest.
  int latch_count;
  int latch_depth;
  int stage_count;
  // Entries, without addresses: those of the matrix's factors that can be other than zero, in the order of a solve.
  Range lower;
  Range upper;
  // Addresses: of each unknown's parameter, and of what the model reads as columns.
  Range unknowns;
  Range exports;
  // With the addresses: for each export, the rank of the thread that has it, or -1 for all.
  int export_ranks;
};

// What a round of a search does without: the part of each series at its end, and the part of the steps.
struct Thrift {
  float points;
  float steps;
};

// What a simulation runs on.
struct Conditions {
  // The points, from 0, then the series, then the knots.
  const double* numbers;
  u64 series;
  u64 knots;
  double start_time;
  // Of a step, in parts of the states.
  double tolerance;
  // Whether the states keep their digits for 40 decades below their peaks.
  bool is_deep;
  // A bit for each that must keep them until it nearly underflows, as the cost takes its logarithm.
  u64 deepest;
  // For a series. Each of its points adds a hundredth.
  double most_steps;
};

}  // namespace kernfit::fitting::simulation
