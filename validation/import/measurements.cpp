#include "validation/import/measurements.hpp"

#include <algorithm>
#include <tuple>

namespace acksim::validation {

std::int64_t most_at_once(std::span<const Attempt> attempts) {
  constexpr Time kStampLag = 2ms;  // One execution's end may be stamped just after the next one's start.
  std::vector<std::tuple<WorkerId, Time, int>> changes;
  for (const Attempt& row : attempts) {
    if (row.started == kNever || row.finished == kNever || row.finished - kStampLag <= row.started) continue;
    changes.emplace_back(row.worker, row.started, 1);
    changes.emplace_back(row.worker, row.finished - kStampLag, -1);
  }
  std::ranges::sort(changes);
  std::int64_t running = 0;
  std::int64_t most = 1;
  for (const auto& [worker, time, change] : changes) most = std::max(most, running += change);
  return most;
}

}  // namespace acksim::validation
