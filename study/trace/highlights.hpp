#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/protocol/fact.hpp"

namespace acksim {

/// A message that was lost, or whose effect was applied again.
struct HarmedMessage {
  std::uint32_t message = 0;
  bool is_lost = false;
  Time time{};
};

/// Where a second look at a run is worth taking, so that it can skip the rest.
struct Highlights {
  struct Worker {
    bool has_fault = false;  // It got a signal that no deploy and no autoscaler sent.
    std::int64_t harms = 0;  // Executions killed, effects repeated and acks lost.
  };

  static constexpr std::size_t kMostHarmed = 1000;

  std::vector<HarmedMessage> harmed;  // In order of time. One can be both doubled and lost.
  bool has_more_harmed = false;
  std::vector<Worker> workers;  // Up to the last that had any trouble.
  /// No message was still under way when one whose number is higher by more than this was published.
  std::uint32_t longest_overlap = 0;
};

/// Finds the highlights in the facts of one run.
class HighlightTally {
 public:
  void reset() {
    found_.harmed.clear();
    found_.has_more_harmed = false;
    found_.workers.clear();
    found_.longest_overlap = newest_ = 0;
  }

  [[gnu::always_inline]] void note(const Fact& fact) {
    using enum FactKind;
    switch (fact.kind) {
      case Published: newest_ = std::max(newest_, fact.message); return;
      case Settled:
        found_.longest_overlap = std::max(found_.longest_overlap, newest_ - fact.message);
        if (fact.fate == Fate::Lost) list(fact.message, true, fact.time);
        return;
      case Committed:
      case ExternalEffect:
        if (fact.first) return;
        list(fact.message, false, fact.time);
        return count_harm(fact.worker);
      case Ended:
        if (fact.outcome == Outcome::Killed) count_harm(fact.worker);
        return;
      case AckLost: return count_harm(fact.worker);
      case Signalled: return on_signal(fact.worker, fact.reason);
      default: return;
    }
  }

  [[nodiscard]] const Highlights& found() const { return found_; }

 private:
  [[gnu::cold]] void list(std::uint32_t message, bool is_lost, Time time);
  [[gnu::cold]] void count_harm(WorkerId id);
  [[gnu::cold]] void on_signal(WorkerId id, Reason reason);
  Highlights::Worker& worker(WorkerId id);

  std::uint32_t newest_ = 0;
  Highlights found_;
};

}  // namespace acksim
