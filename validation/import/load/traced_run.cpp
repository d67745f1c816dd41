#include "validation/import/load/traced_run.hpp"

namespace acksim::validation {

Time median_of(std::vector<Time> times) {
  if (times.empty()) return 0ns;
  const auto middle = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, middle);
  return *middle;
}

TracedRun::TracedRun(const Measurements& trace, bool by_rates)
    : run_(trace.runs.front()), first_rows_(run_.messages.size() + 2), task_names_(trace.tasks) {
  task_names_.emplace_back(task_names_.empty() ? "job" : "unnamed");
  messages_by_task_.resize(task_names_.size());
  // One pass, since a long table is far larger than the cache.
  order_.reserve(run_.messages.size());
  bool is_sorted = true;
  Time latest = -kNever;
  for (std::uint32_t number = 1, next = 0; number < bound(); ++number) {
    for (; next < run_.attempts.size() && run_.attempts[next].message == number; ++next)
      has_parents_ = has_parents_ || run_.attempts[next].parent != 0;
    first_rows_[number + 1] = next;
    if (rows(number).empty() || arrival(number) == kNever) continue;
    if (by_rates && (is_unnamed(number) || run_.trace_of(number).carried_over != kNever ||
                     std::ranges::binary_search(set_aside_, rows(number).front().parent))) {
      set_aside_.push_back(number);
      continue;
    }
    is_sorted = is_sorted && arrival(number) >= latest;
    latest = arrival(number);
    order_.push_back(number);
    ++messages_by_task_[task(number)];
  }
  if (!is_sorted) std::ranges::stable_sort(order_, {}, [&](std::uint32_t number) { return arrival(number); });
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
