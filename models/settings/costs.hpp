#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "models/settings/form.hpp"
#include "sim/time.hpp"

namespace acksim {

enum class Cost : std::uint8_t {
  PublishGap,
  PublishToQueue,
  QueueService,
  LogSync,
  QueueToWorker,
  Subscribe,
  AckToBroker,
  JobGap,
  JobOverhead,
  SocketClose,
  DeadLetter,
  HandOver,
  ChildReplacement,
  TimeLimitReplacement,
  ChildRecycling,
  GreenletBackend,
  FirstPublish,
  CloseToExit,
  Reconnect,
  DelayQueues,
  Boot,
  PopToBroker,
  EmptyPopLateness,
  SweepLateness,
  SweepToReady,
};
inline constexpr std::size_t kCostCount = static_cast<std::size_t>(Cost::SweepToReady) + 1;

/// A cost grows with how long the worker has slept: its values after 0, 1, 5 and 50 or more ms.
struct CostCurve {
  static constexpr std::array<Time, 4> kSleeps{0ms, 1ms, 5ms, 50ms};
  std::array<Time, 4> values{};

  static constexpr CostCurve flat(Time value) { return {{value, value, value, value}}; }

  [[nodiscard]] constexpr Time after(Time sleep) const {
    if (sleep <= 0ns) return values.front();
    for (std::size_t upper = 1; upper < kSleeps.size(); ++upper) {
      if (sleep >= kSleeps[upper]) continue;
      const auto share = static_cast<double>((sleep - kSleeps[upper - 1]).count()) /
                         static_cast<double>((kSleeps[upper] - kSleeps[upper - 1]).count());
      return values[upper - 1] + scaled(values[upper] - values[upper - 1], share);
    }
    return values.back();
  }
};

/// The costs of one set-up that was measured, as medians on a two-core Linux machine, over loopback.
class CostProfile {
 public:
  /// In microseconds: one value, or one for each of `CostCurve::kSleeps`.
  struct Measured {
    Cost cost;
    std::initializer_list<int> microseconds;
  };

  CostProfile(std::initializer_list<Measured> costs);

  /// With the costs of `base` where it has none of its own.
  [[nodiscard]] CostProfile over(const CostProfile& base) const;

  /// Zero for a cost that does not arise.
  [[nodiscard]] CostCurve operator[](Cost cost) const {
    return curves_[static_cast<std::size_t>(cost)].value_or(CostCurve{});
  }

 private:
  std::array<std::optional<CostCurve>, kCostCount> curves_{};
};

/// A cost's key under `[timing]`, and its help.
struct CostDeclaration {
  Cost cost;
  std::string_view key;
  std::string_view help;
};

/// Every cost, in the order of `Cost`.
std::span<const CostDeclaration, kCostCount> cost_declarations();

enum class Overheads : std::uint8_t { Measured, None };

struct TimingSettings {
  Overheads overheads = Overheads::Measured;
  std::optional<bool> jitter;  // Unset: only the races whose usual way would bias the figures.
  Time start_spread = 30s;
  double cost_scale = 1;            // Multiplies every cost, to stand for a quieter or a busier machine.
  double stall_chance = 7.0 / 316;  // With jitter: that a dead Celery child waits for the pool's tick.
  std::array<std::optional<CostCurve>, kCostCount> costs;  // Set by name; indexed by `Cost`.

  [[nodiscard]] bool draws_everything() const { return jitter == true; }
  [[nodiscard]] bool draws_biasing_races() const { return jitter != false; }

  static void declare(auto& key) {
    using S = TimingSettings;
    key("overheads", &S::overheads, form::Choice{{"measured", "none"}},
        "The delays below that you do not set: as measured on a real system, or zero as in a textbook.");
    key("jitter", &S::jitter, form::Flag{},
        "`true` draws the costs and every race at random, so that replications show the real range. With "
        "`false` every race goes its usual way.")
        .unset("only races whose usual way would bias the figures are drawn");
    key("start_spread", &S::start_spread, form::Span{},
        "Workers that become ready together keep their periodic timers as if they had been started over this "
        "long. With 0 they tick in step, as real ones hardly do.");
    for (std::size_t index = 0; index < kCostCount; ++index) {
      const auto member = [index](const S& timing) -> auto& { return timing.costs[index]; };
      key(cost_declarations()[index].key, member, form::CostValue{}, cost_declarations()[index].help)
          .unset("by `overheads`");
    }
  }
};

/// One cost, for keeping beside what pays it for every message.
struct Charge {
  Time constant{};  // Negative if sleep or jitter changes it.
  const CostCurve* curve = nullptr;
};

/// The costs in force for one profile.
class Costs {
 public:
  Costs() = default;
  Costs(const TimingSettings& timing, const CostProfile& profile);

  [[nodiscard]] const CostCurve& operator[](Cost cost) const {
    return curves_[static_cast<std::size_t>(cost)];
  }

  /// The usual cost after a sleep of this length.
  [[nodiscard]] Time of(Cost cost, Time sleep = {}) const { return (*this)[cost].after(sleep); }

  [[nodiscard]] Charge charge(Cost cost) const {
    return {constants_[static_cast<std::size_t>(cost)], &(*this)[cost]};
  }

 private:
  std::array<Time, kCostCount> constants_{};
  std::array<CostCurve, kCostCount> curves_{};
};

}  // namespace acksim
