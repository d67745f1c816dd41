#include "validation/import/load/mishaps.hpp"

#include "models/contract/description.hpp"
#include "models/frameworks/celery/policy.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "validation/import/load/lists.hpp"

namespace acksim::validation {
namespace {

constexpr std::uint32_t kMostDelays = 32;
constexpr std::size_t kMostKindsOfDelays = 50;  // Each is an entry of `failures`, which a run tries in turn.
constexpr Time kCountdownLag = 300ms;           // A countdown is measured from a report, which comes late.

Value failure_of_kind(const char* kind, Value::Table whom) {
  whom.insert(whom.begin(), {"kind", kind});
  return Value::table(std::move(whom));
}

}  // namespace

RetryOptions::RetryOptions(const Keys& options, bool celery) : is_celery(celery) {
  const Value table = table_of(options);
  const auto stated = [&](celery::Keys path, double otherwise) {
    const Value* value = celery::at(table, path);
    if (value == nullptr) return otherwise;
    if (value->is_number()) return std::clamp(value->number(), 0.0, seconds(kLongestTime));
    return *value == Value{true} ? 1 : *value == Value{false} ? 0 : seconds(kLongestTime);
  };
  celery::TaskOptions read;
  if (const Value* listed = table.find("autoretry_for"); listed != nullptr && listed->is(Value::Kind::List)) {
    for (const Value& exception : listed->items()) {
      const std::string name = to_text(exception);  // Perhaps "<class 'OSError'>".
      const std::size_t begin = name.find('\'') + 1;
      read.autoretry_for.push_back(name.substr(begin, name.rfind('\'') - begin));
    }
  }
  is_automatic = celery::autoretries(read, Raised::OwnException);
  const double own_limit = stated({"max_retries"}, static_cast<double>(read.max_retries));
  most = static_cast<std::int64_t>(is_automatic ? stated({"retry_kwargs", "max_retries"}, own_limit)
                                                : own_limit);
  delay = from_seconds(stated({"retry_kwargs", "countdown"},
                              stated({"default_retry_delay"}, seconds(read.default_retry_delay))));
  backoff = from_seconds(stated({"retry_backoff"}, 0));
  longest_backoff = from_seconds(stated({"retry_backoff_max"}, seconds(read.retry_backoff_max)));
  has_jitter = backoff > 0s && stated({"retry_jitter"}, 1) > 0;
}

bool RetryOptions::explains(const StatedCountdown& stated) const {
  const Time longest = RetryRules{.delay = delay, .backoff = backoff, .longest_backoff = longest_backoff}
                           .delay_after_exception(std::min(stated.retries, kMostDelays));
  const Time nearest =
      has_jitter ? std::min<Time>(std::chrono::round<std::chrono::seconds>(stated.countdown), longest)
                 : longest;
  return abs(stated.countdown - nearest) <= kCountdownLag;
}

Mishaps::Mishaps(const TracedRun& traced, std::span<const std::uint32_t> messages,
                 std::span<const StatedCountdown> countdowns, const RetryOptions& options)
    : messages_(messages), options_(options) {
  for (std::uint32_t place = 0; place < messages.size(); ++place) add(traced, place);
  for (const StatedCountdown& stated : countdowns) {
    if (stated.retries >= kMostDelays) continue;
    delays_[stated.retries].stated.push_back(stated.countdown);
    stated_.emplace(std::pair{stated.message, stated.retries}, stated.countdown);
  }
  const auto explained =
      std::ranges::count_if(countdowns, [&](const auto& each) { return options.explains(each); });
  are_automatic_ =
      options.is_automatic && 10 * explained >= 9 * std::ssize(countdowns) && most_retries() <= options.most;

  // A task may give up after a fixed time, or only when it has done its work.
  const Time usual = median_of(retry_lengths_);
  Time lead_of_usual{};
  for (const auto& [length, full] : beside_full_) lead_of_usual += abs(length - full) - abs(length - usual);
  if (!retry_lengths_.empty() && lead_of_usual >= 0s) retry_after_ = usual;
}

void Mishaps::add(const TracedRun& traced, std::uint32_t place) {
  const std::span<const Attempt> rows = traced.rows(messages_[place]);
  std::int64_t retries = rows.back().retries;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Attempt& row = rows[index];
    if (row.outcome != Outcome::Retry) continue;
    retries = std::max<std::int64_t>(retries, row.retries + 1);
    if (length_of(row) != kNever) {
      retry_lengths_.push_back(length_of(row));
      if (rows.back().outcome == Outcome::Ok && length_of(rows.back()) != kNever)
        beside_full_.emplace_back(length_of(row), length_of(rows.back()));
    }
    if (row.retries >= kMostDelays || index + 1 == rows.size()) continue;
    if (const Time next = rows[index + 1].started; next != kNever && row.finished != kNever)
      delays_[row.retries].least_gap = std::min(delays_[row.retries].least_gap, next - row.finished);
  }
  const bool is_used_up = options_.is_celery && retries > 0 && retries == options_.most;
  if (retries > 0) retried_[retries].push_back(place);
  if (rows.back().fate == Fate::Failed) (is_used_up ? used_up_ : failed_).push_back(place);
  if (const MessageTrace trace = traced.run().trace_of(messages_[place]); trace.lost_children > 0) {
    crashed_[trace.lost_children].push_back(place);
    if (trace.lost_after != kNever) crash_lengths_.push_back(std::max(0ns, trace.lost_after));
  }
}

Mishaps::Delays Mishaps::usual_delays() const {
  Delays delays;
  for (const auto& [retries, delay] : delays_)
    delays.push_back(std::max(0ns, delay.stated.empty() ? delay.least_gap : median_of(delay.stated)));
  return delays;
}

/// Messages whose countdowns were not the usual ones keep their own, unless too many differ.
std::map<Mishaps::Delays, Mishaps::Places> Mishaps::by_delays(const Places& places,
                                                              std::int64_t times) const {
  using Tenths = std::chrono::duration<std::int64_t, std::deci>;
  const Delays usual = usual_delays();
  std::map<Delays, Places> kinds;
  for (const std::uint32_t place : places) {
    Delays own = usual;
    for (std::uint32_t retries = 0; retries < std::min(std::ssize(own), times) && !are_automatic_;
         ++retries) {
      const auto stated = stated_.find({messages_[place], retries});
      if (stated != stated_.end() && abs(stated->second - own[retries]) > kCountdownLag)
        own[retries] = std::chrono::round<Tenths>(std::max(0ns, stated->second));
    }
    kinds[own].push_back(place);
    if (kinds.size() > kMostKindsOfDelays) return {{usual, places}};
  }
  return kinds;
}

Value Mishaps::retry(Value::Table whom, const Delays& delays) const {
  if (retry_after_) whom.push_back({"after", *retry_after_});
  if (are_automatic_) return failure_of_kind("raise", std::move(whom));
  if (options_.is_celery && !delays.empty())
    whom.push_back({"countdown", Value::list({delays.begin(), delays.end()})});
  return failure_of_kind(options_.is_celery ? "retry" : "requeue", std::move(whom));
}

Value Mishaps::crash(Value::Table whom) const {
  if (!crash_lengths_.empty()) whom.push_back({"after", median_of(crash_lengths_)});
  return failure_of_kind("crash", std::move(whom));
}

Value Mishaps::fail(Value::Table whom) const {
  if (options_.is_automatic) whom.push_back({"autoretry", false});
  return failure_of_kind("raise", std::move(whom));
}

Value::List Mishaps::replayed(std::span<const std::uint32_t> numbers) const {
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
  for (const auto& [times, places] : retried_) {
    for (const auto& [delays, alike] : by_delays(places, times))
      failures.push_back(retry(naming(alike, times), delays));
  }
  // These would have gone on, had they been let.
  if (!used_up_.empty()) failures.push_back(retry(naming(used_up_, 0), usual_delays()));
  if (!failed_.empty()) failures.push_back(fail(naming(failed_, 0)));
  return failures;
}

Value::List Mishaps::by_chance() const {
  const auto total = [](const std::map<std::int64_t, Places>& by_times) {
    std::int64_t sum = 0;
    for (const auto& [times, places] : by_times) sum += times * std::ssize(places);
    return sum;
  };
  const auto chance = [](std::int64_t part, std::int64_t whole) {
    return Value::Entry{"probability",
                        in_three_digits(static_cast<double>(part) / static_cast<double>(whole))};
  };
  const std::int64_t ended = std::ssize(messages_) - std::ssize(used_up_);
  const std::int64_t retries = total(retried_) + std::ssize(used_up_);
  const std::int64_t crashes = total(crashed_);
  Value::List failures;
  if (crashes > 0) failures.push_back(crash({chance(crashes, ended + retries + crashes)}));
  if (retries > 0) failures.push_back(retry({chance(retries, ended + retries)}, usual_delays()));
  if (!failed_.empty()) failures.push_back(fail({chance(std::ssize(failed_), ended)}));
  return failures;
}

}  // namespace acksim::validation
