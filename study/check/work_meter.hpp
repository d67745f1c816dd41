#pragma once

#include <algorithm>
#include <cstdint>

namespace acksim::check {

/// The work of one run, counted in facts. Some runs state few facts and still take long, as when workers poll
/// an empty queue for hours, so it also counts the engine's looks at its observer.
class WorkMeter {
 public:
  void count_fact() { ++facts_; }
  void count_look() const { ++looks_; }
  [[nodiscard]] std::int64_t facts() const { return std::max(facts_, looks_ * kFactsOfALook); }

 private:
  static constexpr std::int64_t kFactsOfALook = 128;

  std::int64_t facts_ = 0;
  mutable std::int64_t looks_ = 0;  // The engine asks through a const function.
};

}  // namespace acksim::check
