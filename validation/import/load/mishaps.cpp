#include "validation/import/load/mishaps.hpp"

#include "validation/import/load/lists.hpp"

namespace acksim::validation {
namespace {

constexpr std::uint32_t kMostDelays = 32;

}  // namespace

Mishaps::Mishaps(const TracedRun& traced, std::span<const std::uint32_t> messages,
                 std::span<const StatedCountdown> countdowns)
    : messages_(messages) {
  for (std::uint32_t place = 0; place < messages.size(); ++place) add(traced, place);
  for (const StatedCountdown& stated : countdowns) {
    if (stated.retries < kMostDelays) delays_[stated.retries].stated.push_back(stated.countdown);
  }
}

void Mishaps::add(const TracedRun& traced, std::uint32_t place) {
  const std::span<const Attempt> rows = traced.rows(messages_[place]);
  std::int64_t retries = rows.back().retries;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Attempt& row = rows[index];
    if (row.outcome != Outcome::Retry) continue;
    retries = std::max<std::int64_t>(retries, row.retries + 1);
    if (length_of(row) != kNever) retry_lengths_.push_back(length_of(row));
    if (row.retries >= kMostDelays || index + 1 == rows.size()) continue;
    if (const Time next = rows[index + 1].started; next != kNever && row.finished != kNever)
      delays_[row.retries].least_gap = std::min(delays_[row.retries].least_gap, next - row.finished);
  }
  if (retries > 0) retried_[retries].push_back(place);
  if (rows.back().fate == Fate::Failed) failed_.push_back(place);
  if (const MessageTrace trace = traced.run().trace_of(messages_[place]); trace.lost_children > 0) {
    crashed_[trace.lost_children].push_back(place);
    if (trace.lost_after != kNever) crash_lengths_.push_back(std::max(0ns, trace.lost_after));
  }
}

Value Mishaps::retry(bool celery, Value::Table whom) const {
  whom.insert(whom.begin(), {"kind", celery ? "retry" : "requeue"});
  if (!retry_lengths_.empty()) whom.push_back({"after", median_of(retry_lengths_)});
  Value::List delays;
  for (const auto& [retries, delay] : delays_)
    delays.emplace_back(std::max(0ns, delay.stated.empty() ? delay.least_gap : median_of(delay.stated)));
  if (celery && !delays.empty()) whom.push_back({"countdown", Value::list(std::move(delays))});
  return Value::table(std::move(whom));
}

Value Mishaps::crash(Value::Table whom) const {
  whom.insert(whom.begin(), {"kind", "crash"});
  if (!crash_lengths_.empty()) whom.push_back({"after", median_of(crash_lengths_)});
  return Value::table(std::move(whom));
}

Value::List Mishaps::replayed(bool celery, std::span<const std::uint32_t> numbers) const {
  const auto naming = [&](const Places& places, std::int64_t times) {
    Value::List named;
    for (const std::uint32_t place : places)
      named.emplace_back(numbers.empty() ? place + 1 : numbers[messages_[place]]);
    Value::Table whom{{"messages", Value::list(std::move(named))}};
    if (numbers.empty()) whom.push_back({"own_numbers", true});
    if (times > 0) whom.push_back({"times", times});
    return whom;
  };
  Value::List failures;
  for (const auto& [times, places] : crashed_) failures.push_back(crash(naming(places, times)));
  for (const auto& [times, places] : retried_) failures.push_back(retry(celery, naming(places, times)));
  if (!failed_.empty()) {
    Value::Table whom = naming(failed_, 0);
    whom.insert(whom.begin(), {"kind", "raise"});
    failures.push_back(Value::table(std::move(whom)));
  }
  return failures;
}

Value::List Mishaps::by_chance(bool celery) const {
  const auto total = [](const std::map<std::int64_t, Places>& by_times) {
    std::int64_t sum = 0;
    for (const auto& [times, places] : by_times) sum += times * std::ssize(places);
    return sum;
  };
  const auto chance = [](std::int64_t part, std::int64_t whole) {
    return Value::Entry{"probability",
                        in_three_digits(static_cast<double>(part) / static_cast<double>(whole))};
  };
  const std::int64_t count = std::ssize(messages_);
  const std::int64_t retries = total(retried_);
  const std::int64_t crashes = total(crashed_);
  Value::List failures;
  if (crashes > 0) failures.push_back(crash({chance(crashes, count + retries + crashes)}));
  if (retries > 0) failures.push_back(retry(celery, {chance(retries, count + retries)}));
  if (!failed_.empty())
    failures.push_back(Value::table({{"kind", "raise"}, chance(std::ssize(failed_), count)}));
  return failures;
}

}  // namespace acksim::validation
