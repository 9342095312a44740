// Threads that stand in for the ranks of a job.
#pragma once

#include <barrier>
#include <thread>

#include "kernfit/cluster.hpp"
#include "kernfit/error.hpp"

namespace kernfit::testing {

class ThreadRank : public Cluster {
 public:
  ThreadRank(int rank, std::barrier<>& barrier, std::vector<std::string>& messages)
      : rank_(rank), barrier_(barrier), messages_(messages) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(messages_.size()); }
  std::vector<std::string> all_gather(const std::string& message) override {
    messages_[rank_] = message;
    barrier_.arrive_and_wait();
    std::vector<std::string> all = messages_;
    barrier_.arrive_and_wait();
    return all;
  }

 private:
  int rank_;
  std::barrier<>& barrier_;
  std::vector<std::string>& messages_;
};

// Returns the message of each rank's error, or nothing for a rank that had none.
inline std::vector<std::string> on_ranks(int size, const std::function<void(Cluster&)>& work) {
  std::barrier barrier(size);
  std::vector<std::string> messages(size);
  std::vector<std::string> errors(size);
  std::vector<std::jthread> threads(size);
  for (int rank = 0; rank < size; ++rank) {
    threads[rank] = std::jthread([&, rank] {
      ThreadRank cluster(rank, barrier, messages);
      try {
        run_together(cluster, [&] { work(cluster); });
      } catch (const Error& error) {
        errors[rank] = error.what();
      }
    });
  }
  threads.clear();
  return errors;
}

}  // namespace kernfit::testing
