#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "models/contract/knobs.hpp"
#include "models/formats/path.hpp"
#include "study/text/words.hpp"
#include "validation/compare/causes/diagnosis.hpp"
#include "validation/compare/runs/real_workload.hpp"
#include "validation/compare/runs/stretch.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostGroupsTriedAlone = 4;
constexpr double kScatterOfAnInterval = 1.05;
constexpr double kUsualTurnaround = 1e-3;  // From an ack to the next delivery, over loopback.

using Groups = std::vector<std::uint32_t>;

class Neighbourhood {
 public:
  Neighbourhood(const Scenario& scenario, const Evidence& evidence)
      : scenario_(scenario), description_(scenario), knobs_(description_), evidence_(evidence) {}

  std::vector<Cause> list() {
    for (const Groups& groups : groups_by_framework(scenario_)) {
      vary_settings(groups, "the run");
      for (std::size_t index = 0; groups.size() > 1 && index < std::min(groups.size(), kMostGroupsTriedAlone);
           ++index) {
        vary_settings({groups[index]}, scenario_.groups[groups[index]].name);
      }
    }
    vary_counts();
    if (evidence_.rows == 0) return std::move(causes_);
    vary_tasks();
    vary_broker();
    return std::move(causes_);
  }

 private:
  static std::string path_of(const WorkerGroup& group, std::string_view key) {
    return fmt::format("workers.{}.{}", toml_key(group.name), key);
  }

  void add(const Groups& groups, std::string kind, std::string_view key, const Value& value,
           std::string sentence) {
    Cause cause{.kind = std::move(kind), .sentence = std::move(sentence)};
    for (const std::uint32_t group : groups)
      cause.changes.push_back({path_of(scenario_.groups[group], key), value});
    causes_.push_back(std::move(cause));
  }

  /// Round numbers, and those that the run itself suggests: the smallest first, and no limit last.
  [[nodiscard]] std::vector<std::int64_t> windows(std::int64_t stated, std::int64_t slots) const {
    std::set<std::int64_t> values{1,  2,  3,  4,   5,   8,          10,         16,
                                  20, 30, 50, 100, 250, stated + 1, stated * 2, stated / 2};
    // From a backlog, a worker's first messages are one window of consecutive numbers.
    const ObservedRun& run = evidence_.runs.front().summary;
    const auto other = std::ranges::find_if(
        run.attempts, [&](const Attempt& row) { return row.worker != run.attempts.front().worker; });
    if (other != run.attempts.end()) values.insert((other->message - 1) / slots);
    values.erase(0);
    std::vector<std::int64_t> ascending{values.begin(), values.end()};
    ascending.push_back(0);
    std::erase(ascending, stated);
    return ascending;
  }

  /// These groups are of one framework, and all get the values that are tried for the first.
  void vary_settings(const Groups& groups, const std::string& who) {
    const WorkerGroup& first = scenario_.groups[groups.front()];
    const WorkerRules& rules = description_.groups[groups.front()];
    const Knob* early_ack = nullptr;
    const Knob* acked_when_lost = nullptr;
    for (const Knob* knob : knobs_.controls(groups.front())) {
      if (knob->purpose == Purpose::Window) {
        for (const std::int64_t value :
             windows(rules.prefetch, rules.is_prefetch_per_slot ? first.concurrency : 1)) {
          const bool is_unlimited = value == 0 && !rules.is_prefetch_per_slot;
          add(groups, "prefetch", knob->key, value,
              sentence_for(who, *knob, is_unlimited ? Value{"0 (no limit)"} : value));
        }
      } else if (is_about_acks(*knob)) {
        for (const Value& value : knob->candidates) {
          if (value != knob->value) add(groups, "ack", knob->key, value, sentence_for(who, *knob, value));
        }
        if (knob->purpose == Purpose::AckTiming && knob->is_unsafe()) early_ack = knob;
        if (knob->purpose == Purpose::LostChild && knob->is_unsafe()) acked_when_lost = knob;
      }
    }
    // The second does nothing without the first, so they are also tried together.
    if (early_ack != nullptr && acked_when_lost != nullptr) {
      add(groups, "ack", early_ack->key, true,
          sentence_for(who, *early_ack, true) + " with " + acked_when_lost->label);
      for (const std::uint32_t group : groups)
        causes_.back().changes.push_back({path_of(scenario_.groups[group], acked_when_lost->key), true});
    }
    for (const std::int64_t value :
         std::set<std::int64_t>{1, first.concurrency - 1, first.concurrency + 1, first.concurrency / 2,
                                first.concurrency * 2, most_at_once_}) {
      if (value < 1 || value == first.concurrency) continue;
      add(groups, "concurrency", "concurrency", value,
          fmt::format("{} behaves like concurrency {}, not {}", who, value, first.concurrency));
    }
  }

  static bool is_about_acks(const Knob& knob) {
    return knob.purpose == Purpose::AckTiming || knob.purpose == Purpose::LostChild ||
           knob.purpose == Purpose::FailedTask;
  }

  static std::string sentence_for(std::string_view who, const Knob& knob, const Value& value) {
    if (!value.is(Value::Kind::Boolean))
      return fmt::format("{} behaves like {} {}, not {}", who, knob.label, to_text(value),
                         to_text(knob.value));
    const char* const timing = value.boolean() ? "late ack, not early" : "early ack, not late";
    return fmt::format("{} behaves like {} ({} = {})", who,
                       knob.purpose == Purpose::AckTiming ? timing : "another ack policy", knob.label,
                       value.boolean());
  }

  void vary_counts() {
    const auto stated = std::ssize(scenario_.workers);
    std::set<std::int64_t> totals{stated - 1, stated + 1};
    for (const RealRun& run : evidence_.runs) {
      if (!run.summary.split.empty()) totals.insert(std::ssize(run.summary.split));
      if (!run.source->consumers.empty()) totals.insert(std::ssize(run.source->consumers));
    }
    if (!evidence_.view.coverage.worker || evidence_.rows == 0)
      totals.insert({stated / 2, stated * 2, stated - 2, stated + 2});

    for (const std::int64_t total : totals) {
      if (total < 1 || total == stated) continue;
      const std::string sentence =
          fmt::format("the run behaves like {}, not {}", text::counted(total, "worker"), stated);
      // The difference falls on one group, and on those before it if that has too few.
      for (std::size_t last = scenario_.groups.size();
           last > 0 && last + kMostGroupsTriedAlone > scenario_.groups.size(); --last) {
        Cause cause{.kind = "workers", .sentence = sentence};
        std::int64_t change = total - stated;
        for (std::size_t index = last; index > 0 && change != 0; --index) {
          const WorkerGroup& group = scenario_.groups[index - 1];
          const std::int64_t count = std::max<std::int64_t>(0, group.count.value_or(1) + change);
          change -= count - group.count.value_or(1);
          cause.changes.push_back({path_of(group, "count"), count});
        }
        if (change == 0) causes_.push_back(std::move(cause));
      }
    }
  }

  void vary_tasks() {
    for (TaskId id = 0; id < scenario_.tasks.size(); ++id) {
      const Task& task = scenario_.tasks[id];
      const KnobOwner owner{KnobOwner::Table::Task, id};
      guess_duration(id);
      for (const Purpose purpose : {Purpose::AckTiming, Purpose::LostChild}) {
        for (const Knob* knob : knobs_.of(purpose, owner)) {
          if (!knob->is_set()) continue;
          const bool other = !knob->value.boolean();
          causes_.push_back({"ack", {{knob->path, other}}, sentence_for(task.name, *knob, other)});
        }
      }
      for (const Knob* knob : knobs_.of(Purpose::UniqueKey, owner)) {
        if (!evidence_.view.coverage.committed) continue;
        causes_.push_back({"unique_key",
                           {{knob->path, !task.unique_key}},
                           fmt::format("{} behaves as if its store had {} unique key", task.name,
                                       task.unique_key ? "no" : "a")});
      }
      for (const Knob* knob : knobs_.of(Purpose::RateLimit, owner)) vary_rate_limit(id, *knob);
      for (const Knob* knob : knobs_.of(Purpose::Retries, owner)) {
        const std::int64_t most = most_retries();
        if (task.failures.empty() || knob->value == Value{most}) continue;
        causes_.push_back({"max_retries",
                           {{knob->path, most}},
                           fmt::format("{} behaves like {} = {}", task.name, knob->label, most)});
      }
    }
  }

  /// Only a success shows how long the work is, and only if nothing slowed it by an unknown amount.
  void guess_duration(TaskId task) {
    const ObservedRun& run = evidence_.runs.front().summary;
    if (!evidence_.view.by_task || std::ranges::count(run.attempts, task, &Attempt::task) == 0) return;
    if (!run.durations[task].empty() && common_slowdown(scenario_) && scenario_.tasks[task].uses.empty())
      return;
    for (const double factor : {0.5, 2.0}) {
      Cause cause = stretched_durations(scenario_, std::span{scenario_.tasks}.subspan(task, 1), factor);
      cause.sentence = "the run behaves as if " + cause.sentence;
      if (!cause.changes.empty()) causes_.push_back(std::move(cause));
    }
  }

  /// Under a rate limit, many of a task's starts on one worker lie one interval apart.
  void vary_rate_limit(TaskId task, const Knob& knob) {
    const std::string& name = scenario_.tasks[task].name;
    if (knob.is_set() && knob.value != Value{0.0})
      causes_.push_back({"rate_limit", {{knob.path, 0}}, name + " behaves as if it had no rate limit"});
    if (!evidence_.view.by_task || !evidence_.view.coverage.started) return;
    std::vector<std::pair<WorkerId, Time>> starts;
    for (const Attempt& row : evidence_.runs.front().summary.attempts) {
      if (row.task == task && row.started != kNever) starts.emplace_back(row.worker, row.started);
    }
    std::ranges::sort(starts);
    std::vector<double> intervals;
    for (std::size_t next = 1; next < starts.size(); ++next) {
      if (starts[next].first == starts[next - 1].first)
        intervals.push_back(seconds(starts[next].second - starts[next - 1].second));
    }
    const Sample sample{std::move(intervals)};
    std::span<const double> densest;
    for (auto first = sample.values().begin(); first != sample.values().end(); ++first) {
      const auto last = std::upper_bound(first, sample.values().end(), *first * kScatterOfAnInterval);
      if (last - first > std::ssize(densest)) densest = {first, last};
    }
    if (densest.size() < std::max<std::size_t>(3, sample.size() / 10) || densest.front() <= 0) return;
    // People state a round number for each second, minute or hour.
    const double rate = 1 / densest[densest.size() / 2];
    const auto [span, unit] = rate > 0.95        ? std::pair{1, 's'}
                              : rate > 0.95 / 60 ? std::pair{60, 'm'}
                                                 : std::pair{3600, 'h'};
    const double grain = std::pow(10, std::floor(std::log10(rate * span)) - 1);
    const std::string limit = fmt::format("{:g}/{}", std::round(rate * span / grain) * grain, unit);
    causes_.push_back(
        {"rate_limit",
         {{knob.path, limit}},
         fmt::format("{} behaves as if it had a rate limit of {} on each worker", name, limit)});
  }

  void vary_broker() {
    for (const Knob* knob : knobs_.of(Purpose::QueueType)) {
      for (const Value& other : knob->candidates) {
        if (other == knob->value || scenario_.queues.size() > kMostGroupsTriedAlone) continue;
        causes_.push_back({"queue_type",
                           {{knob->path, other}},
                           fmt::format("{} behaves like a {} queue", scenario_.queues[knob->owner.index].name,
                                       other.text())});
      }
    }
    // A worker that has used up its window waits for one round trip, less the jobs that it held.
    const Sample& gaps = evidence_.runs.front().summary.gaps;
    std::set<Time> delays{0ns};
    const Sample& lengths = evidence_.runs.front().summary.durations.front();
    const bool has_plain_window =
        !description_.groups.empty() && !description_.groups.front().is_prefetch_per_slot;
    const double held =
        has_plain_window ? std::max(0.0, static_cast<double>(description_.groups.front().window - 1)) : 0;
    for (const double share : {0.5, 0.75, 0.9, 0.98}) {
      const double gap = gaps.quantile(share);
      const bool recurs = static_cast<double>(gaps.size()) * (1 - share) >= 3;  // One long gap is a restart.
      if (!recurs || gap <= 2 * kUsualTurnaround || lengths.empty()) continue;
      for (const double hidden : {0.0, held * lengths.median()})
        delays.insert(rounded((gap + hidden - kUsualTurnaround) / 2, 2));
    }
    // Every message crosses the network, so none can have waited less than its delay.
    const double least_wait = evidence_.runs.front().summary.wait.quantile(0);
    for (const Time delay : delays) {
      if (evidence_.view.coverage.published && seconds(delay) > 1.2 * least_wait + kUsualTurnaround) continue;
      if (abs(delay - scenario_.broker.network_delay) <= scenario_.broker.network_delay / 5) continue;
      causes_.push_back({"network_delay",
                         {{"broker.network_delay", delay}},
                         fmt::format("the run behaves like a network delay of {}, not {}",
                                     text::duration(delay), text::duration(scenario_.broker.network_delay))});
    }
  }

  [[nodiscard]] std::int64_t most_retries() const {
    return std::ranges::max(evidence_.runs.front().summary.attempts, {}, &Attempt::retries).retries;
  }

  const Scenario& scenario_;
  Description description_;
  KnobList knobs_;
  const Evidence& evidence_;
  std::int64_t most_at_once_ = most_at_once(evidence_.runs.front().summary.attempts);
  std::vector<Cause> causes_;
};

}  // namespace

std::vector<Cause> nearby_scenarios(const Scenario& scenario, const Evidence& evidence) {
  return Neighbourhood{scenario, evidence}.list();
}

}  // namespace acksim::validation
