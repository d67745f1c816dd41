#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/formats/crontab.hpp"
#include "models/settings/form.hpp"

namespace acksim {

/// The schedulers that publish the tasks and workflows with a schedule.
struct BeatSettings {
  std::optional<std::int64_t> count;  // Of those that run apart from the workers.
  Time start{};
  Time clock = 24h * 19'723;  // At time zero, from 1970: the first midnight of 2024, a Monday.
  bool keeps_schedule_file = false;

  static void declare(auto& key) {
    using S = BeatSettings;
    key("count", &S::count, form::Whole{.most = 100}, "How many run apart from the workers.")
        .unset("1, or 0 if a worker has `--beat`");
    key("start", &S::start, form::Span{.least = -kLongestTime},
        "When those schedulers start. Their intervals count from this time.");
    key("clock", &S::clock, form::WallClock{}, "What the clock of the crontabs shows at time zero.");
    key("keeps_schedule_file", &S::keeps_schedule_file, form::Flag{},
        "The scheduler in a worker remembers its last runs when the worker restarts. A new container does "
        "not.");
  }
};

namespace workload {

/// An interval or a crontab.
struct BeatEntry {
  Time interval{};
  std::optional<Crontab> crontab;

  /// When it is due, given its last run or else its scheduler's start.
  [[nodiscard]] Time next_after(Time last, const BeatSettings& beat) const {
    return crontab ? crontab->next_after(beat.clock + last) - beat.clock : last + interval;
  }

  /// The same for a scheduler that has been running since `start`, leaving out what came before time zero.
  [[nodiscard]] Time first_after(Time start, const BeatSettings& beat) const {
    return crontab ? next_after(std::max(start, -1ns), beat)
                   : first_tick_from({}, start + interval, interval);
  }

  /// The end of the period that this time lies in. Whoever publishes in one period publishes the same job.
  [[nodiscard]] Time period_of(Time time, const BeatSettings& beat) const {
    return crontab ? next_after(time, beat)
                   : first_tick_after(time, beat.start % interval - interval, interval);
  }
};

struct BeatSchedule {
  std::vector<BeatEntry> entries;  // Never empty.
};

}  // namespace workload
}  // namespace acksim
