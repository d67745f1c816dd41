#pragma once

#include <cstdint>
#include <map>

#include "models/protocol/records.hpp"
#include "sim/packed_queue.hpp"

namespace acksim {

/// The far end of a long queue, by priority. A message that has only ever waited gives up its records here,
/// and takes about 30 bytes. Any other keeps them, and only its place is here. `Rest` is what the broker
/// needs to find its own record again, or to make it anew.
template <class Rest>
class Shelf {
 public:
  /// A queue that is shorter has no use for it.
  static constexpr std::uint32_t kFrom = 4096;

  void reset() {
    if (size_ > 0) levels_.clear();
    size_ = 0;
  }

  [[nodiscard]] std::uint32_t size() const { return size_; }

  /// `job` is null for a message that keeps its records. Otherwise the port must say that it `can_pack` it.
  void put(auto port, std::size_t level, Job* job, const Rest& rest) {
    levels_[level].push({job != nullptr ? *job : Job{}, rest});
    if (job != nullptr) port.on_packed(*job);
    ++size_;
  }

  /// Calls `restore(job, rest)` for the first few of this level, if there are any.
  void take_some(auto port, std::size_t level, auto restore) {
    constexpr int kAtOnce = 64;
    const auto line = levels_.find(level);
    if (line == levels_.end()) return;
    for (int taken = 0; taken < kAtOnce && !line->second.empty(); ++taken, --size_) {
      const auto& [job, rest] = line->second.pop();
      restore(job.copies > 0 ? &port.unpack(job) : nullptr, rest);
    }
    if (line->second.empty()) levels_.erase(line);
  }

  /// Observation ends. Calls `restore(level, rest)` for those that have kept their records.
  void finish(auto port, auto restore) {
    for (auto& [level, line] : levels_) {
      while (!line.empty()) {
        const auto& [job, rest] = line.pop();
        job.copies > 0 ? port.leave_unfinished(job) : restore(level, rest);
      }
    }
    reset();
  }

 private:
  struct Place {
    Job job;
    Rest rest;
  };

  std::uint32_t size_ = 0;
  std::map<std::size_t, PackedQueue<Place>> levels_;
};

}  // namespace acksim
