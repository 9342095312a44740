#include "cluster/peers.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <exception>

#include "core/format.hpp"
#include "kernfit/error.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace cluster {
namespace {

// The first byte of each message. A rank that leaves sends one last, which meets whatever the others send next.
enum Tag : char { working = 'w', finished = 'f', failed = 'x' };

// All ranks have seen that one has left, so nothing more is sent.
class Disbanded : public Error {
 public:
  using Error::Error;
};

void throw_if_any_failed(const std::vector<std::string>& messages) {
  const auto failure = std::ranges::find_if(messages, [](const std::string& text) { return text[0] == failed; });
  if (failure != messages.end())
    throw Disbanded(formatted("rank {}: {}", failure - messages.begin(), failure->substr(1)));
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string allowed_cores() {
  cpu_set_t cores{};
  ::sched_getaffinity(0, sizeof(cores), &cores);
  return {reinterpret_cast<const char*>(&cores), sizeof(cores)};
}

}  // namespace

Peers::Peers(Cluster* cluster) : cluster_(cluster) {
  if (cluster == nullptr) return;
  rank_ = cluster->rank();
  size_ = cluster->size();
  const std::string host = host_name() + "/";
  const std::vector<std::string> places = all_gather(host + allowed_cores());
  local_rank_ = static_cast<int>(std::count_if(places.begin(), places.begin() + rank_,
                                               [&](const std::string& place) { return place.starts_with(host); }));
  ranks_on_these_cores_ = static_cast<int>(std::ranges::count(places, places[rank_]));
}

Compute Peers::share_of(Compute compute) const {
  if (compute.threads == 0 && ranks_on_these_cores_ > 1) {
    compute.threads = std::clamp(available_cores() / ranks_on_these_cores_, 1, thread_count(0));
  }
  return compute;
}

std::vector<std::string> Peers::all_gather(const std::string& message) const {
  if (cluster_ == nullptr) return {message};
  std::vector<std::string> messages = cluster_->all_gather(static_cast<char>(working) + message);
  throw_if_any_failed(messages);
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    if (messages[rank][0] != working) {
      throw Disbanded(formatted("rank {} ended without sharing this job. All ranks must run the same command.", rank));
    }
    messages[rank].erase(0, 1);
  }
  return messages;
}

double seconds_until_meeting(double seconds_so_far) { return std::clamp(seconds_so_far / 8, 0.1, 2.0); }

}  // namespace cluster

void run_together(Cluster& cluster, const std::function<void()>& work) {
  try {
    work();
  } catch (const cluster::Disbanded&) {
    throw;
  } catch (const std::exception& error) {
    cluster.all_gather(static_cast<char>(cluster::failed) + std::string(error.what()));
    throw;
  }
  const std::vector<std::string> messages = cluster.all_gather({cluster::finished});
  cluster::throw_if_any_failed(messages);
  if (std::ranges::count(messages, std::string{cluster::finished}) < cluster.size()) {
    throw Error("some ranks had not finished. All ranks must run the same command.");
  }
}

}  // namespace kernfit
