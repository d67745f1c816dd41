#pragma once

#include <cstdint>
#include <vector>

#include "models/protocol/records.hpp"
#include "sim/ring.hpp"

namespace acksim::redis {

struct WindowPlace;

/// One published message. All its copies share this record, as they share a delivery tag. It is linked into
/// the unacked index while it is entered there.
struct Entry : Link {
  Envelope envelope;
  Time fetched = kNever;  // kNever while it is not unacked.
  WindowPlace* holds = nullptr;
  Stamp ticket = 0;
  std::uint32_t references = 0;
};

/// One element of a list.
struct Copy {
  Entry* entry = nullptr;
  bool redelivered = false;
};

/// The lists of one queue, one for each priority level.
class Queue {
 public:
  explicit Queue(std::size_t levels) : levels_(levels) {}

  void reset() {
    for (Ring<Copy>& level : levels_) level.clear();

    ready_ = unacked = 0;
  }

  [[nodiscard]] std::uint32_t ready() const { return ready_; }

  /// The most urgent level that has a message; there must be one.
  [[nodiscard]] std::size_t first_level() const {
    std::size_t level = 0;
    while (levels_[level].empty()) ++level;
    return level;
  }

  void push(Copy copy, std::size_t level, bool to_front) {
    to_front ? levels_[level].push_front(copy) : levels_[level].push_back(copy);
    ++ready_;
  }

  Copy pop() {
    --ready_;
    return levels_[first_level()].pop_front();
  }

  std::uint32_t unacked = 0;

 private:
  std::vector<Ring<Copy>> levels_;

  std::uint32_t ready_ = 0;
};

}  // namespace acksim::redis
