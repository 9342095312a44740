// Fitting in f64 those of a stack's curves that f32 has deferred.
#pragma once

#include "fit/solve/engine.hpp"

namespace kernfit::fitting::many {

// Given curves on the host, it returns how many it has done.
using FitInF64 = std::function<std::size_t(const batch::Curves&, const batch::Results<double>&)>;

// Takes the curves whose verdict is `which`: deferred or unfinished. `results` lie where the responses do, and are
// mended in place. Returns false if `fit` stopped early.
bool refit(batch::Verdict which, batch::Engine<float>& engine, const batch::Curves& curves,
           const batch::Results<float>& results, const batch::Form& form, const FitInF64& fit);

}  // namespace kernfit::fitting::many
