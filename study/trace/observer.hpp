#pragma once

#include "models/protocol/fact.hpp"

namespace acksim {

/// Watches a run from outside. It hears every fact, in order of time, and changes nothing.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = default;
  Observer(Observer&&) = default;
  Observer& operator=(const Observer&) = default;
  Observer& operator=(Observer&&) = default;
  virtual ~Observer() = default;

  virtual void note(const Fact& fact) = 0;

  /// Asked every few hundred events. True ends the run there, as interrupted.
  [[nodiscard]] virtual bool has_seen_enough() const { return false; }
};

}  // namespace acksim
