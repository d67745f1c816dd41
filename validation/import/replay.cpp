#include "validation/import/replay.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "study/text/fields.hpp"
#include "study/text/words.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostInline = 2000;           // Messages of a task, where its lists can go to a file.
constexpr std::size_t kMostWithoutFiles = 300'000;  // What a scenario file has room for.

Time median_of(std::vector<Time> times) {
  if (times.empty()) return 0ns;
  const auto middle = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, middle);
  return *middle;
}

Time length_of(const Attempt& row) {
  return row.started == kNever || row.finished == kNever ? kNever : std::max(0ns, row.finished - row.started);
}

struct TracedMessage {
  std::span<const Attempt> rows;
  Time arrival{};
  Time countdown{};
  Time least_duration{};
};

struct RetryDelay {
  std::vector<Time> stated;
  Time least_gap = kNever;  // To the next start. What is longer is waiting for a worker.

  [[nodiscard]] Time usual() const { return std::max(0ns, stated.empty() ? least_gap : median_of(stated)); }
};

/// One task's messages, in order of arrival.
struct TracedTask {
  std::vector<Time> arrivals;
  std::vector<Time> durations;  // kNever where none was seen.
  std::vector<Time> least_durations;
  std::vector<Time> countdowns;
  std::vector<std::string_view> queues;
  std::map<std::int64_t, Value::List> retried;  // Messages, by how often they did.
  Value::List failed;
  std::vector<Time> retry_lengths;
  std::map<std::uint32_t, RetryDelay> retry_delays;  // By `retries`.
  std::int64_t all_retries = 0;
  std::size_t unmeasured = 0;
  std::size_t killed = 0;

  void add(const MeasuredRun& run, std::uint32_t number, const TracedMessage& message,
           std::string_view queue) {
    arrivals.push_back(message.arrival);
    countdowns.push_back(message.countdown);
    queues.push_back(queue);
    durations.push_back(kNever);
    least_durations.push_back(message.least_duration);
    std::int64_t retries = message.rows.back().retries;
    for (const Attempt& row : message.rows) {
      killed += row.outcome == Outcome::Killed ? 1 : 0;
      if (row.outcome == Outcome::Retry) {
        retries = std::max<std::int64_t>(retries, row.retries + 1);
        add_retry(run, row, &row == &message.rows.back() ? nullptr : &row + 1);
      } else if (length_of(row) != kNever && (durations.back() == kNever || row.outcome == Outcome::Ok)) {
        durations.back() = length_of(row);
      }
    }
    all_retries += retries;
    if (retries > 0) retried[retries].emplace_back(number);
    if (message.rows.back().fate == Fate::Failed) failed.emplace_back(number);
  }

  void add_retry(const MeasuredRun& run, const Attempt& row, const Attempt* next) {
    constexpr std::uint32_t kMostDelays = 32;
    if (length_of(row) != kNever) retry_lengths.push_back(length_of(row));
    if (row.retries >= kMostDelays) return;
    if (const auto stated = std::ranges::find_if(run.countdowns,
                                                 [&](const StatedCountdown& each) {
                                                   return each.message == row.message &&
                                                          each.retries == row.retries;
                                                 });
        stated != run.countdowns.end()) {
      retry_delays[row.retries].stated.push_back(stated->countdown);
    } else if (next != nullptr && next->started != kNever && row.finished != kNever) {
      Time& least = retry_delays[row.retries].least_gap;
      least = std::min(least, next->started - row.finished);
    }
  }

  /// False if no execution's length was seen at all.
  bool fill_durations() {
    std::vector<Time> seen = durations;
    unmeasured = std::erase(seen, kNever);
    const Time usual = median_of(seen.empty() ? retry_lengths : seen);
    for (std::size_t index = 0; index < durations.size(); ++index) {
      if (durations[index] == kNever) durations[index] = std::max(usual, least_durations[index]);
    }
    return !seen.empty() || !retry_lengths.empty();
  }
};

double in_three_digits(double number) { return parse_number(fmt::format("{:.3g}", number)).value_or(number); }

/// By chance, or else the very messages that failed in the trace.
Value failures_of(const TracedTask& task, bool celery, bool by_chance) {
  Value::List failures;
  Value::List delays;
  for (const auto& [retries, delay] : task.retry_delays) delays.emplace_back(delay.usual());
  const auto add_retries = [&](Value::Table failure) {
    failure.insert(failure.begin(), {"kind", celery ? "retry" : "requeue"});
    if (!task.retry_lengths.empty()) failure.push_back({"after", median_of(task.retry_lengths)});
    if (celery && !delays.empty()) failure.push_back({"countdown", Value::list(delays)});
    failures.push_back(Value::table(std::move(failure)));
  };
  const auto chance = [](std::int64_t part, std::int64_t whole) {
    return Value::Entry{"probability",
                        in_three_digits(static_cast<double>(part) / static_cast<double>(whole))};
  };
  const std::int64_t count = std::ssize(task.arrivals);
  if (!by_chance) {
    for (const auto& [times, messages] : task.retried)
      add_retries({{"messages", Value::list(messages)}, {"times", times}});
  } else if (task.all_retries > 0) {
    add_retries({chance(task.all_retries, count + task.all_retries)});
  }
  if (!task.failed.empty()) {
    failures.push_back(Value::table({{"kind", "raise"},
                                     by_chance ? chance(std::ssize(task.failed), count)
                                               : Value::Entry{"messages", Value::list(task.failed)}}));
  }
  return Value::list(std::move(failures));
}

SampleFile sample_file_of(const TracedTask& task, std::string name) {
  SampleFile file{std::move(name), "published,duration,countdown,queue\n"};
  std::array<char, 3 * (text::kLongestNumber + 1)> line{};
  for (std::size_t index = 0; index < task.arrivals.size(); ++index) {
    char* end = line.data();
    for (const Time time : {task.arrivals[index], task.durations[index], task.countdowns[index]}) {
      end = text::write_seconds(end, time);
      *end++ = ',';
    }
    file.text.append(line.data(), end).append(text::csv_text(task.queues[index])) += '\n';
  }
  return file;
}

/// `file` is empty to write the lists in. With `rates_over`, messages arrive at random, as many in that time
/// as in the trace, and their times are drawn from the lists.
Value::Table lists_of(const TracedTask& task, const std::string& file, std::optional<Time> rates_over) {
  const auto in_order = [&](const char* column, const auto& values) {
    if (file.empty()) return Value::list({values.begin(), values.end()});
    return Value::table({{"file", file}, {"column", column}});
  };
  const auto is_uniform = [](const auto& values) {
    return std::ranges::count(values, values.front()) == std::ssize(values);
  };
  const auto times = [&](const char* column, const std::vector<Time>& values) {
    if (is_uniform(values)) return Value{values.front()};
    if (!rates_over) return in_order(column, values);
    if (file.empty()) return Value::table({{"samples", in_order(column, values)}});
    return Value::table({{"samples", file}, {"column", column}});
  };
  const Value::Entry arrivals =
      rates_over
          ? Value::Entry{"poisson", spell_rate(in_three_digits(static_cast<double>(task.arrivals.size()) /
                                                               seconds(*rates_over)))}
          : Value::Entry{"at", in_order("published", task.arrivals)};
  Value::Table keys{
      {"queue", is_uniform(task.queues) ? Value{task.queues.front()} : in_order("queue", task.queues)},
      {"arrivals", Value::table({arrivals})},
      {"duration", times("duration", task.durations)}};
  if (std::ranges::max(task.countdowns) > 0ns)
    keys.push_back({"countdown", times("countdown", task.countdowns)});
  return keys;
}

/// From the first arrival to where the one after the last was due.
Time length_for_rates(const Measurements& trace, std::span<const TracedMessage> messages) {
  const Time last = messages.back().arrival;
  if (last < 1s) {
    throw InputError{{trace.files.front().string()},
                     "its messages all arrive within a second, which shows no rate",
                     "record a longer stretch, or leave out --rates"};
  }
  return last + last / (std::ssize(messages) - 1);
}

std::vector<TracedMessage> messages_of(const MeasuredRun& run) {
  std::vector<TracedMessage> messages;
  for (auto begin = run.attempts.begin(); begin != run.attempts.end();) {
    const auto end = std::find_if(begin, run.attempts.end(),
                                  [&](const Attempt& row) { return row.message != begin->message; });
    const MessageTrace record = run.trace_of(begin->message);
    const Time arrival = begin->published != kNever
                             ? begin->published
                             : std::min({record.received, begin->started, begin->finished});
    const auto since = [](Time from, Time to) { return to == kNever ? 0ns : std::max(0ns, to - from); };
    if (arrival != kNever)
      messages.push_back({{begin, end},
                          arrival,
                          since(arrival, record.due),
                          since(std::prev(end)->started, record.ran_until)});
    begin = end;
  }
  std::ranges::stable_sort(messages, {}, &TracedMessage::arrival);
  // A scenario numbers messages by arrival, and breaks ties by task name.
  const Time zero = messages.empty() ? 0ns : messages.front().arrival;
  Time latest = -1us;
  for (TracedMessage& message : messages)
    latest = message.arrival = std::max(message.arrival - zero, latest + 1us);
  return messages;
}

void add_notes(const Measurements& trace, const std::map<std::string, TracedTask>& tasks,
               std::vector<std::string>& notes) {
  std::size_t unmeasured = 0;
  std::size_t killed = 0;
  for (const auto& [name, task] : tasks) {
    unmeasured += task.unmeasured;
    killed += task.killed;
  }
  if (trace.runs.size() > 1)
    notes.push_back(fmt::format("the scenario replays the first of the {} runs", trace.runs.size()));
  if (!trace.coverage.published) {
    notes.emplace_back(
        "the trace has no publish times, so each message arrives when a worker first had it, and any backlog "
        "in the broker is missing; record events with task_send_sent_event for true arrivals");
  }
  if (unmeasured > 0)
    notes.push_back(
        fmt::format("{} had no execution with a start and a finish: each takes its task's median, or the "
                    "time that it is known to have run",
                    text::counted(unmeasured, "message")));
  if (killed > 0)
    notes.push_back(fmt::format("{} killed in the trace; the replay has no faults until you add them",
                                text::counted(killed, "execution was", "executions were")));
}

}  // namespace

Replay replay_of(const Measurements& trace, const SystemFacts& facts, bool celery,
                 const ImportOptions& options) {
  const std::vector<TracedMessage> messages =
      trace.runs.empty() ? std::vector<TracedMessage>{} : messages_of(trace.runs.front());
  if (messages.empty())
    throw InputError{{trace.files.front().string()},
                     "it holds no message with a time, so there is nothing to replay",
                     "record a longer stretch"};
  if (options.sample_stem.empty() && messages.size() > kMostWithoutFiles) {
    throw InputError{{trace.files.front().string()},
                     "it has too many messages for one scenario file",
                     "add --output FILE.toml --samples NAME, which puts the lists in NAME-1.csv and so on"};
  }

  std::vector<std::string> names = trace.tasks;
  names.emplace_back(names.empty() ? "job" : "unnamed");
  std::vector<std::string> routed;
  routed.reserve(names.size());
  for (const std::string& name : names) routed.push_back(queue_of_task(facts, name));

  std::map<std::string, TracedTask> tasks;
  std::set<std::pair<WorkerId, std::string_view>> served;
  std::uint32_t number = 0;
  for (const TracedMessage& message : messages) {
    const Attempt& first = message.rows.front();
    const std::size_t task = std::min<std::size_t>(first.task, names.size() - 1);
    const std::string_view queue = first.queue != kNone ? trace.queues[first.queue] : routed[task];
    tasks[names[task]].add(trace.runs.front(), ++number, message, queue);
    for (const Attempt& row : message.rows) served.emplace(row.worker, queue);
  }

  Replay replay;
  if (options.rates) replay.rates_over = length_for_rates(trace, messages);
  std::set<std::string_view> queues;
  for (const auto& [worker, queue] : served) {
    queues.insert(queue);
    if (worker != kNone) replay.queues_of_workers[trace.workers[worker]].emplace_back(queue);
  }
  replay.queues.assign(queues.begin(), queues.end());
  for (auto& [name, task] : tasks) {
    if (!task.fill_durations())
      replay.notes.push_back(fmt::format(
          "no execution of {} shows its length: state its duration, which stands at 0s", excerpt(name)));
    std::string file;
    if (!options.sample_stem.empty() && task.arrivals.size() > kMostInline) {
      file = fmt::format("{}-{}.csv", options.sample_stem, replay.tasks.size() + 1);
      replay.samples.push_back(sample_file_of(task, file));
    }
    Value::Table keys = lists_of(task, file, replay.rates_over);
    Keys its_options = options_of_task(facts, name);
    if (celery && !task.retried.empty())
      its_options.emplace("max_retries", std::max<std::int64_t>(3, task.retried.rbegin()->first));
    if (!its_options.empty()) keys.push_back({"options", table_of(its_options)});
    if (const Value failures = failures_of(task, celery, options.rates); !failures.items().empty())
      keys.push_back({"failures", failures});
    replay.tasks.emplace(name, Value::table(std::move(keys)));
  }
  add_notes(trace, tasks, replay.notes);
  return replay;
}

}  // namespace acksim::validation
