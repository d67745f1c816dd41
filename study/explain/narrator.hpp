#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "models/protocol/ending.hpp"
#include "models/settings/scenario.hpp"
#include "study/explain/story.hpp"
#include "study/metrics/run_result.hpp"
#include "study/trace/observer.hpp"

namespace acksim {

/// Follows some messages through a run, live or recorded, and tells their stories afterwards. It must be
/// given the facts from the beginning. Its memory grows with the messages that it follows, by a few
/// kilobytes each, and not with the length of the run.
class Narrator final : public Observer {
 public:
  /// The scenario must outlive the narrator.
  Narrator(const Scenario& scenario, std::span<const std::uint32_t> messages);
  /// With the result of the same run, it listens only around its messages.
  Narrator(const Scenario& scenario, std::span<const std::uint32_t> messages, const RunResult& result);
  Narrator(const Narrator&) = delete;
  Narrator(Narrator&&) = delete;
  Narrator& operator=(const Narrator&) = delete;
  Narrator& operator=(Narrator&&) = delete;
  ~Narrator() override;

  void note(const Fact& fact) override;
  [[nodiscard]] Interest interest() const override;

  /// Once every message that it follows is settled, and the workflows that they are part of are over.
  [[nodiscard]] bool has_seen_enough() const override;

  /// Whether the message is settled, so that no more facts about it will come.
  [[nodiscard]] bool is_settled(std::uint32_t message) const;

  /// Nothing for a message that it did not follow, or that was never published. `ending` is that of the
  /// whole run: it tells a loop or a deadlock from work that was merely cut short.
  [[nodiscard]] std::optional<Story> story(std::uint32_t message, const Ending& ending) const;

  /// Why a settled message came to this harm, as a clause of its headline would put it.
  [[nodiscard]] std::string cause(std::uint32_t message, HarmKind harm) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace acksim
