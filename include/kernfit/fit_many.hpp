// Fitting one formula to many curves, each on its own but for what they share. docs/many-curves.md gives the method.
#pragma once

#include "kernfit/array.hpp"
#include "kernfit/fit.hpp"
#include "kernfit/image.hpp"

namespace kernfit {

/// The numbers are those of the `status` map. From `too_few_samples` to `interrupted`, a curve has no values.
enum class CurveStatus : std::uint8_t {
  converged = 0,
  /// Converged, with a parameter at an end of its range.
  at_bound = 1,
  /// Converged, but the data does not settle some parameter, which has no standard error.
  undetermined = 2,
  /// No step lowered the cost, yet its slope is not zero.
  stalled = 3,
  iteration_limit = 4,
  not_polished = 5,
  too_few_samples = 6,
  /// An infinite sample, a sigma that is not above 0, or a negative count.
  bad_data = 7,
  /// The model or its slope is NaN or infinite wherever it was tried.
  not_finite = 8,
  masked = 9,
  interrupted = 10,
  /// Converged, but perhaps not to the best minimum: no two starts agreed, or the cost is far above the other curves'.
  uncertain = 11,
  /// These two are as in `PosteriorStatus`. The fit has its values, and the posterior has no summary.
  not_mixed = 12,
  improper = 13,
};

std::string_view name_of(CurveStatus status);

/// The last index of `curves` runs along a curve, with an entry for each row of the table. A NaN is a missing sample.
/// Any type and strides will do. If `curves` is on a GPU, the work and the maps stay there.
struct Stack {
  ConstView curves;
  /// Each sample's standard deviation, in the same shape and memory.
  std::optional<ConstView> sigma;
  /// In the shape of the maps. A curve is fitted only where it is not 0.
  std::optional<ConstView> mask;
  /// How many curves pass through at a time; 0 chooses. The results do not depend on it.
  std::size_t chunk = 0;
  /// Host maps of over a gigabyte are kept in a nameless file in this folder, if there is one, and not in memory.
  std::filesystem::path spill_folder;
  /// An `Image`'s, for the maps to take.
  std::shared_ptr<const Geometry> geometry;
};

/// Dense arrays with an entry for each curve. They live as long as any copy of this struct.
struct FitMaps {
  struct Parameter {
    std::string name;
    /// In float32 or float64, as the fit was. NaN where there is none.
    ConstView value;
    ConstView standard_error;
  };
  /// In the order of the axes, then those named only in `FitOptions::start`, then the rest as the formula has them.
  std::vector<Parameter> parameters;
  ConstView cost;
  /// uint8, from `CurveStatus`.
  ConstView status;
  /// int32: the steps that the polish tried.
  ConstView iterations;
  /// From `fit_groups`, each group's name.
  std::optional<Column> groups;

  /// The axes of the grid whose points were among the starts. Linear parameters have none, as they are solved for. It
  /// is empty without finite ranges.
  std::vector<Axis> searched;
  bool was_interrupted = false;
  std::vector<std::string> notes;
  /// "cpu" or "cuda:N".
  std::string device;
  struct Seconds {
    double total = 0;
    /// Starting the device and compiling. A `StackFitter` does that once.
    double compile = 0;
    double fit = 0;
    double posterior = 0;
  } seconds;
  std::shared_ptr<void> memory;

  /// The definitions that hold only parameters.
  std::vector<Parameter> derived;
  /// Those of `FitOptions::share` that are free or have a list of values. They have maps too, of their one value.
  std::vector<FittedParameter> shared;
  FitStatus shared_status = FitStatus::converged;

  /// As `PosteriorValue`, for each curve.
  struct PosteriorMaps {
    std::string name;
    ConstView mean;
    ConstView sd;
    ConstView q05;
    ConstView q50;
    ConstView q95;
    ConstView ess;
    ConstView rhat;
  };
  /// With `FitOptions::posterior`, in the order of `Posterior::values`.
  std::vector<PosteriorMaps> posterior;
  /// Those of them that all the curves share.
  std::vector<PosteriorValue> shared_posterior;
  /// The stack's.
  std::shared_ptr<const Geometry> geometry;
};

/// Fits stacks whose curves share their independent columns. Keep one for frame after frame. It serves one thread at a
/// time.
///
/// Of the options, `top`, `prune` and `cost_curves` play no part, and `profile` is refused.
/// `precision` is that of the whole fit, and `mixed` takes f32 where the data and the model suit it.
class StackFitter {
 public:
  /// The formula's response is a plain name, and stands for the stack's numbers. The table need not outlive the call.
  StackFitter(const Table& table, const Formula& formula, const std::vector<Axis>& axes = {},
              const FitOptions& options = {});

  FitMaps fit(const Stack& stack);

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// Fits the rows that share each value of the column `by`, in the order in which the groups first appear.
FitMaps fit_groups(const Table& table, const std::string& by, const Formula& formula,
                   const std::vector<Axis>& axes = {}, const FitOptions& options = {});

/// A row for each curve: its group or its indices, `value_NAME` and `stderr_NAME`, `cost`, `status`, `iterations`, the
/// derived values, and any posterior's `mean_NAME` and the like.
Table maps_table(const FitMaps& maps);
/// The same arrays as a NumPy .npz file. If `path` ends in .nii, .nii.gz, .tif or .tiff, each is an image with the
/// maps' geometry: maps.tif gives maps_value_NAME.tif and so on. No file appears until all are whole.
void write_maps(const FitMaps& maps, const std::filesystem::path& path);
/// The maps along a line, as images, or by a volume's middle slices, as an SVG figure. kernfit/plot.hpp has more.
void write_maps_plot(const FitMaps& maps, const std::filesystem::path& path);

}  // namespace kernfit
