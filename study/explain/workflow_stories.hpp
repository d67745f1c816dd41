#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "models/protocol/fact.hpp"
#include "models/settings/scenario.hpp"

namespace acksim::explain {

/// Follows the runs of workflows, and keeps those that have one of the given messages in them.
class WorkflowStories {
 public:
  WorkflowStories(const Scenario& scenario, std::span<const std::uint32_t> messages)
      : scenario_(scenario), messages_(messages.begin(), messages.end()) {}

  void note(const Fact& fact);

  /// Whether a run that it keeps is still under way.
  [[nodiscard]] bool is_waiting() const { return unfinished_ > 0; }

  /// Whole sentences: how the message's run ended, then its steps. Empty if it is in no workflow.
  [[nodiscard]] std::vector<std::string> story_of(std::uint32_t message) const;

 private:
  /// Messages of one task that one publisher sent in a row.
  struct Batch {
    Fact first;
    std::uint32_t count = 0;
    std::array<std::uint32_t, 5> fates{};
    Time last_ended = -kNever;
  };

  struct Run {
    Fact end;  // WorkflowCompleted or WorkflowBroken, once it has come.
    std::vector<Batch> batches;
    std::uint32_t open = 0;
    bool is_kept = false;
  };

  struct Place {
    std::uint32_t run = 0;
    std::size_t batch = 0;
  };

  void on_published(const Fact& fact);
  void close_if_over(std::uint32_t id);
  [[nodiscard]] std::string ending_of(const Run& run) const;
  [[nodiscard]] std::string sentence_of(const Batch& batch) const;

  const Scenario& scenario_;
  std::unordered_set<std::uint32_t> messages_;
  std::unordered_map<std::uint32_t, Run> runs_;                   // By their first message.
  std::unordered_map<std::uint32_t, Place> open_;                 // By message.
  std::unordered_map<std::uint32_t, std::uint32_t> run_of_kept_;  // By message.
  std::size_t unfinished_ = 0;
};

/// Why a run broke off, as a clause: "message 3 did not succeed".
std::string setback_clause(Reason reason, std::uint32_t message);

}  // namespace acksim::explain
