#include "validation/import/load/trace_arrivals.hpp"

#include "models/frameworks/celery/translation/translation.hpp"
#include "validation/import/load/rates.hpp"

namespace acksim::validation {

TraceArrivals::TraceArrivals(const Measurements& trace, const TracedRun& traced, const Value* beat_schedule,
                             bool celery, bool by_rates)
    : traced_(traced), beat_schedule_(beat_schedule), celery_(celery), zero_(traced.zero()) {
  if (!by_rates) {
    // A scenario numbers messages by arrival, and breaks ties by task name.
    distinct_.resize(traced.bound());
    Time latest = -1us;
    for (const std::uint32_t number : traced.order())
      latest = distinct_[number] = std::max(traced.arrival(number) - zero_, latest + 1us);
    return;
  }
  // What tasks publish goes on after the load has ended.
  const auto is_root = [&](std::uint32_t number) {
    return !traced.has_parents() || traced.rows(number).front().parent == 0;
  };
  const auto last_root = std::find_if(traced.order().rbegin(), traced.order().rend() - 1, is_root);
  const Time last = without_gaps(time_of(*last_root));
  if (last < 1s) {
    throw InputError{{trace.files.front().string()},
                     "its messages all arrive within a second, which shows no rate",
                     "record a longer stretch, or leave out --rates"};
  }
  // To where the one after the last was due.
  const std::int64_t steps = std::max<std::int64_t>(1, std::ranges::count_if(traced.order(), is_root) - 1);
  end_ = std::chrono::ceil<std::chrono::milliseconds>(last + last / steps);
}

Time TraceArrivals::without_gaps(Time time) const {
  Time unheard{};
  for (const Gap& gap : traced_.run().gaps) {
    const Time from = std::max(gap.from - zero_, 0ns);
    if (from >= time) break;
    unheard += std::clamp(gap.to - zero_, from, time) - from;
  }
  return time - unheard;
}

std::optional<Time> TraceArrivals::replayed_period(const std::string& task, std::span<const Time> times) {
  constexpr Time kLongestDelay = 100ms;
  const auto is_its_entry = [&](const Value::Entry& entry) {
    return entry.value.find("task") != nullptr && *entry.value.find("task") == Value{task};
  };
  const std::optional<Time> period = period_of(times);
  if (!period || !celery::is_table(beat_schedule_) ||
      std::ranges::none_of(beat_schedule_->entries(), is_its_entry))
    return std::nullopt;
  // All entries count from one start.
  const Time start = longest_period_ > 0s ? beat_start_ : times.front() - *period;
  Time due = start;
  if (!std::ranges::all_of(times, [&](Time time) { return abs(time - (due += *period)) <= kLongestDelay; }))
    return std::nullopt;
  beat_start_ = start;
  longest_period_ = std::max(longest_period_, *period);
  return period;
}

Value TraceArrivals::keys_of(const std::string& name, std::vector<Time> times, Lists& lists) {
  if (!end_) {
    if (const std::optional<Time> period = replayed_period(name, times))
      return Value::table({{"schedule", *period}});
    return Value::table({{"at", lists.list("published", std::move(times))}});
  }
  // Only what keeps its period from the beginning of the trace to the end.
  if (const std::optional<Time> period = period_of(times);
      period && times.front() <= 2 * *period && *end_ - without_gaps(times.back()) <= 2 * *period) {
    if (!celery_ || *period % 1s != 0s) return Value::table({{"every", *period}});
    if (*period > longest_period_) {
      longest_period_ = *period;
      beat_start_ = std::chrono::round<std::chrono::milliseconds>(times.front() - *period);
    }
    return Value::table({{"schedule", *period}});
  }
  if (!traced_.run().gaps.empty()) {
    for (Time& time : times) time = without_gaps(time);
  }
  for (Time& time : times) time = std::min(time, *end_ - 1ns);
  return arrivals_at(curve_of(times, *end_), name, profiles_);
}

void TraceArrivals::add_shared(Keys& root) const {
  constexpr std::int64_t kReplicationsOfRates = 10;
  constexpr std::int64_t kMostReplications = 30;
  constexpr std::int64_t kMessagesInAll = 100'000;
  // Even a replay draws some races, such as a recycled child's wait for the tick, and one run may be lucky.
  const std::int64_t replications =
      end_ ? kReplicationsOfRates
           : std::min<std::int64_t>(kMostReplications, kMessagesInAll / std::ssize(traced_.order()));
  if (replications > 1) root.emplace("replications", replications);
  if (end_) root.emplace("until", std::chrono::ceil<std::chrono::seconds>(*end_));
  if (!profiles_.empty()) root.emplace("profiles", table_of(profiles_));
  if (longest_period_ > 0s) root.emplace("beat", Value::table({{"start", beat_start_}}));
}

}  // namespace acksim::validation
