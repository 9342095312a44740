// The loop that takes many nets through their schedules, in rounds. It is the same on every device.
#pragma once

#include "mlp/train/schedule.hpp"

namespace kernfit::mlp {

// The mean losses of several nets at one time, with the furthest epoch.
EpochRecord mean_record(const std::vector<EpochRecord>& records);

// Runs the engine's `nets`, each with its entry in `schedules`. A net leaves the rounds when its schedule is over, and
// is then passed to `on_finish` with its final weights in the engine. If `on_progress` returns false, all are
// interrupted.
void run_epochs(Engine& engine, std::vector<TrainingSchedule>& schedules, std::vector<std::size_t> nets,
                const std::function<bool(const TrainProgress&)>& on_progress,
                const std::function<void(Nets)>& on_finish);

}  // namespace kernfit::mlp
