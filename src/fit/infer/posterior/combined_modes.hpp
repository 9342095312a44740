// Parts of a model may each have modes of their own, as the labels of an index do. Then every combination of those
// is a mode, and no search would find them all.
#pragma once

#include "fit/infer/posterior/backend.hpp"

namespace kernfit::fitting::sampling {

// Starts at the heaviest combinations of the modes in the mixture of the first curve that is held. Each has a value
// for every axis, which is NaN if it is not sampled.
std::vector<Values> combine_modes(Backend<double>& backend, const Target& target);
// A start changes one thing in the first mode. If that is light, the starts should be made again from the heaviest.
bool is_first_mode_light(Backend<double>& backend, const Target& target);

}  // namespace kernfit::fitting::sampling
