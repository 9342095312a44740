// Rounds of cross-validation that the ranks of a job share. Each scores some settings, and all end with every result.
#pragma once

#include "cluster/peers.hpp"
#include "mlp/tune/cross_validator.hpp"

namespace kernfit::mlp {

class SharedRounds {
 public:
  // Spreads the results that rank 0 holds. Throws InputError unless all ranks have these settings, data and folds.
  SharedRounds(const cluster::Peers& peers, CrossValidator& validator, Checkpoint& results,
               const std::vector<Settings>& settings);

  // Like `CrossValidator::run`. After a GPU's failure it may be called again for the same round.
  bool run(const std::vector<Settings>& settings, const Device& device, const CrossValidator::OnProgress& on_progress);

  // Over all ranks.
  std::size_t nets() const { return others_nets_ + validator_.nets(); }
  u64 steps() const { return others_steps_ + validator_.steps(); }

 private:
  enum class State { working, done, stopped };

  std::vector<Settings> deal(std::vector<Settings> settings);
  // Returns the state of the round as a whole.
  State meet(State own, double fraction);

  const cluster::Peers& peers_;
  CrossValidator& validator_;
  Checkpoint& results_;
  // Set while a round is under way.
  std::optional<std::vector<Settings>> hand_;
  double others_fractions_ = 0;
  std::size_t others_nets_ = 0;
  u64 others_steps_ = 0;
  Stopwatch clock_;
  Stopwatch since_meeting_;
};

}  // namespace kernfit::mlp
