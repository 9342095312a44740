#include "mlp/tune/shared_rounds.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "kernfit/error.hpp"

namespace kernfit::mlp {

using nlohmann::json;

SharedRounds::SharedRounds(const cluster::Peers& peers, CrossValidator& validator, Checkpoint& results,
                           const std::vector<Settings>& settings)
    : peers_(peers), validator_(validator), results_(results) {
  if (peers.size() == 1) return;
  const std::vector<std::string> jobs = peers.all_gather(results.signature(settings));
  const auto other = std::ranges::find_if(jobs, [&](const std::string& job) { return job != jobs[0]; });
  if (other != jobs.end()) {
    throw InputError(formatted("rank {} has another search than rank 0. All ranks need the same command and data.",
                               other - jobs.begin()));
  }
  meet(State::done, 0);
}

bool SharedRounds::run(const std::vector<Settings>& settings, const Device& device,
                       const CrossValidator::OnProgress& on_progress) {
  if (peers_.size() == 1) return validator_.run(settings, device, on_progress);
  if (!hand_) hand_ = deal(settings);
  State round = State::working;
  const auto report = [&](double fraction) { return on_progress((fraction + others_fractions_) / peers_.size()); };
  validator_.run(*hand_, device, [&](double fraction) {
    const bool goes_on = report(fraction);
    if (!goes_on || since_meeting_.seconds() > 2 * cluster::seconds_until_meeting(clock_.seconds())) {
      round = meet(goes_on ? State::working : State::stopped, fraction);
    }
    return round != State::stopped;
  });
  while (round == State::working) round = meet(report(1) ? State::done : State::stopped, 1);
  hand_.reset();
  others_fractions_ = 0;
  return round == State::done;
}

// The longest first, each to the rank that has least so far.
std::vector<Settings> SharedRounds::deal(std::vector<Settings> settings) {
  std::erase_if(settings, [&](const Settings& own) { return results_.find(own) != nullptr; });
  // Ranks may differ in their cores, and so in their estimates.
  std::vector<double> own_seconds(peers_.rank() == 0 ? settings.size() : 0);
  for (std::size_t at = 0; at < own_seconds.size(); ++at) own_seconds[at] = validator_.estimate({settings[at]}).cpu;
  const std::vector<double> seconds = json::parse(peers_.all_gather(json(own_seconds).dump())[0]);

  std::multimap<double, std::size_t, std::greater<>> by_length;
  for (std::size_t at = 0; at < settings.size(); ++at) by_length.emplace(seconds.at(at), at);
  std::vector<double> loads(peers_.size());
  std::vector<Settings> hand;
  for (const auto& [length, at] : by_length) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += length;
    if (lightest - loads.begin() == peers_.rank()) hand.push_back(settings[at]);
  }
  return hand;
}

SharedRounds::State SharedRounds::meet(State own, double fraction) {
  const json message{{"state", own},
                     {"fraction", fraction},
                     {"nets", validator_.nets()},
                     {"steps", validator_.steps()},
                     {"results", results_.take_news()}};
  const std::vector<std::string> messages = peers_.all_gather(message.dump());
  State round = own;
  others_fractions_ = 0;
  others_nets_ = others_steps_ = 0;
  for (int rank = 0; rank < peers_.size(); ++rank) {
    if (rank == peers_.rank()) continue;
    const json other = json::parse(messages[rank]);
    if (round != State::stopped && other.at("state") != State::done) round = other.at("state");
    others_fractions_ += other.at("fraction").get<double>();
    others_nets_ += other.at("nets").get<std::size_t>();
    others_steps_ += other.at("steps").get<u64>();
    results_.add_news(other.at("results").get<std::string>());
  }
  since_meeting_ = {};
  return round;
}

}  // namespace kernfit::mlp
