#include <cmath>

#include "kernfit/train.hpp"

namespace kernfit {

void write_loss_log(const std::vector<EpochRecord>& history, const std::filesystem::path& path) {
  Table log;
  const auto add = [&](const char* name, auto field) {
    std::vector<double> values;
    values.reserve(history.size());
    for (const EpochRecord& record : history) values.push_back(std::optional<double>(record.*field).value_or(NAN));
    log.columns.push_back(Column::of_numbers(name, std::move(values)));
  };
  add("epoch", &EpochRecord::epoch);
  add("train_loss", &EpochRecord::train_loss);
  if (!history.empty() && history[0].validation_loss) add("validation_loss", &EpochRecord::validation_loss);
  if (!history.empty() && history[0].test_loss) add("test_loss", &EpochRecord::test_loss);
  add("rate", &EpochRecord::rate);
  write_table(log, path, '\t');
}

}  // namespace kernfit
