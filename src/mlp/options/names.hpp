// What the options' values are called on the command line and in stored files, in the order of their enumerations.
#pragma once

#include <array>
#include <cstddef>

namespace kernfit::mlp {

inline constexpr std::array recipe_names{"plain", "tuned"};
inline constexpr std::array activation_names{"identity", "relu", "tanh", "sigmoid", "gelu", "silu"};
inline constexpr std::array loss_names{"squared", "absolute", "huber", "poisson", "cross-entropy"};
inline constexpr std::array optimizer_names{"adam", "adamw", "sgd", "lbfgs"};
inline constexpr std::array schedule_names{"constant", "cosine", "linear", "inverse-sqrt", "plateau", "one-cycle"};
inline constexpr std::array scale_names{"standard", "minmax", "robust", "none"};
inline constexpr std::array metric_names{"log_loss", "auc", "accuracy", "rmse", "mae", "r2"};
// For people.
inline constexpr std::array metric_titles{"log loss", "AUC", "accuracy", "RMS error", "mean absolute error", "R²"};
inline constexpr std::array precision_names{"mixed", "f32", "f64"};
inline constexpr std::array trial_status_names{"finished", "dropped", "unfinished", "diverged"};

template <class Names, class Enum>
const char* name_in(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

}  // namespace kernfit::mlp
