#pragma once

#include <array>
#include <string>
#include <vector>

#include "kernfit/fit.hpp"

namespace kernfit::fitting {

// Whether it is one label's parameter, such as a[1].
bool is_labelled(const Formula& formula, const std::string& name);
std::string without_label(const std::string& name);
std::vector<Axis> labelled_axes(const Formula& formula, std::vector<Axis> axes);
// Those of `axes` without a label, then an endless one for each parameter that has only a start or labels.
std::vector<Axis> declared_axes(const Formula& formula, const std::vector<Axis>& axes, const FitOptions& options);
// The checks of `check_options` that concern the axes.
void check_axes_with(const std::vector<Axis>& axes, const FitOptions& options);
// Whether an option has a meaning only for a grid.
bool asks_for_grid(const FitOptions& options);
std::vector<std::string> names_of(const std::vector<Axis>& axes);
// `FitOptions::start`, with the one value of each axis that it does not name.
std::vector<double> start_values(const std::vector<Axis>& axes, const std::map<std::string, double>& start);
// "a = 1, b = 2.5", for a message.
std::string point_text(const std::vector<Axis>& axes, const std::vector<double>& values);

// As in reports and stored files.
inline constexpr std::array loss_names{"squares", "absolute", "huber", "poisson", "binomial", "cauchy"};
inline constexpr std::array sigma_use_names{"residuals", "absolute", "relative", "poisson", "binomial", "likelihood"};
constexpr const char* loss_name(FitLoss loss) { return loss_names[static_cast<std::size_t>(loss)]; }
constexpr const char* sigma_use_name(SigmaUse use) { return sigma_use_names[static_cast<std::size_t>(use)]; }
constexpr bool has_delta(FitLoss loss) { return loss == FitLoss::huber || loss == FitLoss::cauchy; }
constexpr const char* status_name(FitStatus status) {
  constexpr std::array names{"converged", "stalled", "iteration_limit", "not_polished", "interrupted"};
  return names[static_cast<std::size_t>(status)];
}

}  // namespace kernfit::fitting
