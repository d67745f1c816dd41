#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "models/protocol/fact.hpp"

namespace acksim {

/// A set of kinds of fact.
class FactKinds {
 public:
  constexpr FactKinds() = default;
  constexpr FactKinds(std::initializer_list<FactKind> kinds) {
    for (const FactKind kind : kinds) bits_ |= bit_of(kind);
  }

  static constexpr FactKinds all() { return of_bits(UINT64_MAX); }

  /// A run takes a slower path to state its points, and few observers need them.
  static constexpr FactKinds all_but_points() { return of_bits(~bit_of(FactKind::PointReached)); }

  /// The rare facts that say what state a worker is in.
  static constexpr FactKinds about_workers() {
    using enum FactKind;
    return {WorkerReady, Signalled, ShuttingDown, WorkerExited, Connected, Disconnected};
  }

  [[nodiscard]] constexpr bool has(FactKind kind) const { return (bits_ & bit_of(kind)) != 0; }
  friend constexpr FactKinds operator|(FactKinds one, FactKinds other) {
    return of_bits(one.bits_ | other.bits_);
  }

 private:
  static constexpr std::uint64_t bit_of(FactKind kind) { return std::uint64_t{1} << static_cast<int>(kind); }
  static constexpr FactKinds of_bits(std::uint64_t bits) {
    FactKinds kinds;
    kinds.bits_ = bits;
    return kinds;
  }

  std::uint64_t bits_ = 0;
};

/// The facts that an observer needs for now. It may be told more.
struct Interest {
  FactKinds kinds = FactKinds::all();
  /// From the publish of this message on, it needs all kinds but the points.
  std::uint32_t wakes_at = UINT32_MAX;

  friend Interest operator|(Interest one, Interest other) {
    return {one.kinds | other.kinds, std::min(one.wakes_at, other.wakes_at)};
  }
};

/// Watches a run from outside. It hears the facts in order of time, and changes nothing.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = default;
  Observer(Observer&&) = default;
  Observer& operator=(const Observer&) = default;
  Observer& operator=(Observer&&) = default;
  virtual ~Observer() = default;

  virtual void note(const Fact& fact) = 0;

  /// Asked at the start and every few hundred events. Only the first answer decides on the points.
  [[nodiscard]] virtual Interest interest() const { return {}; }

  /// Asked as often. True ends the run there, as interrupted.
  [[nodiscard]] virtual bool has_seen_enough() const { return false; }
};

}  // namespace acksim
