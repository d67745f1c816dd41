#pragma once

#include <cstdint>
#include <vector>

#include "study/check/moments.hpp"

namespace acksim::check {

/// Stirs a value into a hash.
constexpr std::uint64_t stir(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e37'79b9'7f4a'7c15 + 1;
  return hash ^ hash >> 29;
}

/// What happened, to which message and on which worker.
constexpr std::uint64_t gist_of(const Fact& fact) {
  return static_cast<std::uint64_t>(fact.kind) << 56 | static_cast<std::uint64_t>(fact.reason) << 48 |
         std::uint64_t{fact.message} << 32 | fact.worker;
}

/// Tells when two runs have come to the same situation by different faults, so that a further fault need be
/// tried in only one of them. The situation is what the unfinished messages and the workers have been
/// through, as far as a rule can depend on it, and all that goes on to happen without a further fault.
class Situations {
 public:
  /// The description is that of the reduced scenario.
  Situations(const ReducedScenario& reduced, const Description& description);

  void begin(const Trial& trial);
  void note(const Fact& fact);
  void end();

  /// How many facts it has noted.
  [[nodiscard]] std::size_t size() const { return steps_.size(); }

  /// The same for two moments, of this run or of others, only if a fault does the same at both.
  [[nodiscard]] std::uint64_t at(const Moment& moment) const;

 private:
  struct Message {
    std::uint64_t injected = 0;  // The faults that name it.
    std::uint32_t executions = 0;
    std::uint32_t returns = 0;
    std::uint32_t retries = 0;
    std::uint32_t effects = 0;
    std::uint32_t external_effects = 0;
    std::uint32_t outcomes = 0;  // One bit for each way in which an execution has ended, but for a kill.
    bool was_dropped = false;    // A copy of it.
    std::uint64_t hash = 0;      // Its part of `past_`.
  };
  struct Step {
    Time time{};
    std::uint64_t past = 0;    // Before this fact.
    std::uint64_t future = 0;  // This fact, and after `end` all later ones too.
  };

  Message& message(std::uint32_t number);
  void note_message(const Fact& fact);
  void replace(std::uint64_t& part, std::uint64_t hash);

  bool counts_executions_ = false;
  bool counts_returns_ = false;
  bool has_ties_ = false;       // A finished message can matter to others.
  bool has_deadlines_ = false;  // The age of a message can matter.
  std::vector<Message> messages_;
  std::vector<std::uint64_t> workers_;  // Their parts of `past_`.
  std::uint64_t past_ = 0;
  std::vector<Step> steps_;
};

}  // namespace acksim::check
