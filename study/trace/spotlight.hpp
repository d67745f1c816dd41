#pragma once

#include <cstdint>
#include <set>
#include <span>

#include "study/trace/observer.hpp"

namespace acksim {

/// For an observer that needs the whole picture only around a few messages. The light is on at first. It
/// comes on again `lead` messages before each of them, and can go out once that one is settled.
class Spotlight {
 public:
  /// With a lead of this size it stays on until the last of them is settled.
  static constexpr std::uint32_t kWholeRun = UINT32_MAX;

  Spotlight(std::span<const std::uint32_t> messages, std::uint32_t lead);

  [[nodiscard]] bool is_on() const { return is_on_; }

  /// Whether the light is on for this fact.
  bool note(const Fact& fact) {
    if (fact.kind == FactKind::Published && fact.message > newest_) {
      newest_ = fact.message;
      is_on_ = is_on_ || newest_ >= wakes_at_;
    }
    if (is_on_ && fact.kind == FactKind::Settled) forget(fact.message);
    return is_on_;
  }

  void forget(std::uint32_t message);

  /// Turns the light off unless a message needs it. True if it did.
  bool go_out();

  /// `always` is what the observer needs even in the dark.
  [[nodiscard]] Interest interest(FactKinds always) const {
    return is_on_ ? Interest{FactKinds::all_but_points()} : Interest{always, wakes_at_};
  }

 private:
  std::set<std::uint32_t> awaited_;
  std::uint32_t lead_;
  std::uint32_t wakes_at_ = 0;
  std::uint32_t newest_ = 0;
  bool is_on_ = true;
};

}  // namespace acksim
