#pragma once

#include <optional>
#include <string>
#include <vector>

#include "validation/import/load/lists.hpp"
#include "validation/import/load/traced_run.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// The `arrivals` of a trace's tasks and workflows: the very times, or their rates and schedules.
class TraceArrivals {
 public:
  TraceArrivals(const Measurements& trace, const TracedRun& traced, const Value* beat_schedule, bool celery,
                bool by_rates);

  /// On the scenario's clock.
  [[nodiscard]] Time time_of(std::uint32_t number) const {
    return distinct_.empty() ? traced_.arrival(number) - zero_ : distinct_[number];
  }
  Value keys_of(const std::string& name, std::vector<Time> times, Lists& lists);
  /// The length and number of the runs, and what the arrivals refer to.
  void add_shared(Keys& root) const;

 private:
  /// As if the collector's gaps had not been, so that they lower no rate.
  [[nodiscard]] Time without_gaps(Time time) const;
  /// In a replay: the period of an entry of beat's schedule, if that gives these very times.
  std::optional<Time> replayed_period(const std::string& task, std::span<const Time> times);

  const TracedRun& traced_;
  const Value* beat_schedule_;  // May be null.
  bool celery_;
  Time zero_;
  std::vector<Time> distinct_;  // By number, in a replay.
  std::optional<Time> end_;     // Under --rates.
  Keys profiles_;
  Time longest_period_{};
  Time beat_start_{};  // That puts the schedule of that period in phase.
};

}  // namespace acksim::validation
