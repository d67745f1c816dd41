#include "validation/import/load/traced_run.hpp"

#include <numeric>

namespace acksim::validation {

Time median_of(std::vector<Time> times) {
  if (times.empty()) return 0ns;
  const auto middle = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, middle);
  return *middle;
}

TracedRun::TracedRun(const Measurements& trace)
    : run_(trace.runs.front()), first_rows_(run_.messages.size() + 2), task_names_(trace.tasks) {
  task_names_.emplace_back(task_names_.empty() ? "job" : "unnamed");
  for (const Attempt& row : run_.attempts) ++first_rows_[row.message + 1];
  std::partial_sum(first_rows_.begin(), first_rows_.end(), first_rows_.begin());
  order_.reserve(run_.messages.size());
  for (std::uint32_t number = 1; number < bound(); ++number) {
    if (!rows(number).empty() && arrival(number) != kNever) order_.push_back(number);
  }
  const auto by_arrival = [&](std::uint32_t number) { return arrival(number); };
  if (!std::ranges::is_sorted(order_, {}, by_arrival)) std::ranges::stable_sort(order_, {}, by_arrival);
}

const Attempt* TracedRun::full_execution(std::uint32_t number) const {
  const Attempt* found = nullptr;
  for (const Attempt& row : rows(number)) {
    if (row.outcome != Outcome::Retry && length_of(row) != kNever &&
        (found == nullptr || row.outcome == Outcome::Ok))
      found = &row;
  }
  return found;
}

}  // namespace acksim::validation
