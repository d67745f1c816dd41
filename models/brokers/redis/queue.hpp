#pragma once

#include <cstdint>
#include <vector>

#include "models/contract/shelf.hpp"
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

/// One that is far back in its list. It has no entry if its job is packed.
struct Shelved {
  Copy copy;
  Stamp ticket = 0;
};

/// The lists of one queue, one for each priority level.
class Queue {
 public:
  explicit Queue(std::size_t levels) : levels_(levels) {}

  void reset() {
    for (Ring<Copy>& level : levels_) level.clear();
    shelf.reset();
    listed_ = unacked = 0;
  }

  [[nodiscard]] std::uint32_t ready() const { return listed_ + shelf.size(); }

  /// The most urgent level that has a message; there must be one.
  [[nodiscard]] std::size_t first_level() const {
    std::size_t level = 0;
    while (levels_[level].empty()) ++level;
    return level;
  }

  void push(Copy copy, std::size_t level, bool to_front) {
    to_front ? levels_[level].push_front(copy) : levels_[level].push_back(copy);
    ++listed_;
  }

  /// Whether what is pushed to the back of this level belongs on the shelf. The list itself is never left
  /// empty.
  [[nodiscard]] bool is_far_back(std::size_t level) const {
    return (listed_ >= Shelf<Shelved>::kFrom || shelf.size() > 0) && has_listed(level);
  }
  [[nodiscard]] bool has_listed(std::size_t level) const { return !levels_[level].empty(); }

  Copy pop(std::size_t level) {
    --listed_;
    return levels_[level].pop_front();
  }

  std::uint32_t unacked = 0;
  Shelf<Shelved> shelf;

 private:
  std::vector<Ring<Copy>> levels_;
  std::uint32_t listed_ = 0;
};

}  // namespace acksim::redis
