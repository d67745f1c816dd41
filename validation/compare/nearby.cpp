#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/catalog/kinds.hpp"
#include "models/formats/path.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "study/text/words.hpp"
#include "validation/compare/diagnosis.hpp"
#include "validation/compare/stretch.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostGroupsTriedAlone = 4;
constexpr double kUsualTurnaround = 1e-3;  // From an ack to the next delivery, over loopback.

using Groups = std::vector<const WorkerGroup*>;

std::string_view name_of_ack(amqp::AckMode mode) {
  return std::array<std::string_view, 3>{"late", "early", "auto"}.at(static_cast<std::size_t>(mode));
}

class Neighbourhood {
 public:
  Neighbourhood(const Scenario& scenario, const Evidence& evidence)
      : scenario_(scenario), evidence_(evidence) {}

  std::vector<Cause> list() {
    for (const FrameworkKind* kind : catalog::framework_kinds()) {
      Groups groups;
      for (const WorkerGroup& group : scenario_.groups) {
        if (group.kind == kind) groups.push_back(&group);
      }
      if (groups.empty()) continue;
      vary_settings(groups, "the run");
      for (std::size_t index = 0; groups.size() > 1 && index < std::min(groups.size(), kMostGroupsTriedAlone);
           ++index) {
        vary_settings({groups[index]}, groups[index]->name);
      }
    }
    vary_counts();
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
    for (const WorkerGroup* group : groups) cause.changes.push_back({path_of(*group, key), value});
    causes_.push_back(std::move(cause));
  }

  /// Round numbers, and those that the run itself suggests: the smallest first, and no limit last.
  [[nodiscard]] std::vector<std::int64_t> windows(std::int64_t stated, std::int64_t slots) const {
    std::set<std::int64_t> values{1,  2,  3,  4,   5,   8,          10,         16,
                                  20, 30, 50, 100, 250, stated + 1, stated * 2, stated / 2};
    // From a backlog, a worker's first messages are one window of consecutive numbers.
    const Portrait& run = evidence_.runs.front().portrait;
    const auto other = std::ranges::find_if(
        run.attempts, [&](const Attempt& row) { return row.worker != run.attempts.front().worker; });
    if (other != run.attempts.end()) values.insert((other->message - 1) / slots);
    values.erase(0);
    std::vector<std::int64_t> ascending{values.begin(), values.end()};
    ascending.push_back(0);
    std::erase(ascending, stated);
    return ascending;
  }

  void vary_settings(const Groups& groups, const std::string& who) {
    const WorkerGroup& first = *groups.front();
    const auto like = [&](std::string_view what, const auto& value, const auto& stated) {
      return fmt::format("{} behaves like {} {}, not {}", who, what, value, stated);
    };
    if (first.kind->key() == "amqp") {
      for (const std::int64_t value : windows(first.models.get<amqp::Settings>().prefetch, 1)) {
        add(groups, "prefetch", "prefetch", value,
            like("prefetch", value == 0 ? "0 (no limit)" : std::to_string(value),
                 first.models.get<amqp::Settings>().prefetch));
      }
      for (const auto mode : {amqp::AckMode::Late, amqp::AckMode::Early, amqp::AckMode::Auto}) {
        if (mode == first.models.get<amqp::Settings>().ack) continue;
        add(groups, "ack", "ack", name_of_ack(mode),
            like("ack", name_of_ack(mode), name_of_ack(first.models.get<amqp::Settings>().ack)));
      }
    } else {
      const celery::Settings& settings = first.models.get<celery::Settings>();
      for (const std::int64_t value : windows(settings.worker_prefetch_multiplier, first.concurrency)) {
        add(groups, "prefetch", "settings.worker_prefetch_multiplier", value,
            like("prefetch multiplier", value, settings.worker_prefetch_multiplier));
      }
      const auto flip = [&](std::string_view key, bool stated) {
        add(groups, "ack", fmt::format("settings.{}", key), !stated, ack_sentence(who, key, !stated));
      };
      flip("task_acks_late", settings.task_acks_late);
      flip("task_reject_on_worker_lost", settings.task_reject_on_worker_lost);
      flip("task_acks_on_failure_or_timeout", settings.task_acks_on_failure_or_timeout);
      if (!settings.task_acks_late && !settings.task_reject_on_worker_lost) {
        flip("task_acks_late", false);
        causes_.back().sentence += " with task_reject_on_worker_lost";
        for (const WorkerGroup* group : groups)
          causes_.back().changes.push_back({path_of(*group, "settings.task_reject_on_worker_lost"), true});
      }
    }
    for (const std::int64_t value :
         std::set<std::int64_t>{1, first.concurrency - 1, first.concurrency + 1, first.concurrency / 2,
                                first.concurrency * 2, most_at_once_}) {
      if (value >= 1 && value != first.concurrency)
        add(groups, "concurrency", "concurrency", value, like("concurrency", value, first.concurrency));
    }
  }

  static std::string ack_sentence(std::string_view who, std::string_view key, bool value) {
    const bool is_timing = key.ends_with("acks_late");
    return fmt::format("{} behaves like {} ({} = {})", who,
                       !is_timing ? "another ack policy"
                       : value    ? "late ack, not early"
                                  : "early ack, not late",
                       key, value);
  }

  void vary_counts() {
    const auto stated = std::ssize(scenario_.workers);
    std::set<std::int64_t> totals{stated - 1, stated + 1};
    for (const RealRun& run : evidence_.runs) {
      if (run.view.coverage.worker) totals.insert(std::ssize(run.portrait.split));
      if (!run.source->consumers.empty()) totals.insert(std::ssize(run.source->consumers));
    }
    if (!evidence_.view.coverage.worker) totals.insert({stated / 2, stated * 2, stated - 2, stated + 2});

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
    for (const Task& task : scenario_.tasks) {
      const auto add_for_task = [&](std::string kind, std::string_view key, const Value& value,
                                    std::string sentence) {
        causes_.push_back({std::move(kind),
                           {{fmt::format("tasks.{}.{}", toml_key(task.name), key), value}},
                           std::move(sentence)});
      };
      if (task.models.get<celery::TaskOptions>().acks_late) {
        add_for_task(
            "ack", "options.acks_late", !*task.models.get<celery::TaskOptions>().acks_late,
            ack_sentence(task.name, "acks_late", !*task.models.get<celery::TaskOptions>().acks_late));
      }
      if (task.models.get<celery::TaskOptions>().reject_on_worker_lost) {
        const bool value = !*task.models.get<celery::TaskOptions>().reject_on_worker_lost;
        add_for_task("ack", "options.reject_on_worker_lost", value,
                     ack_sentence(task.name, "reject_on_worker_lost", value));
      }
      if (evidence_.view.coverage.committed) {
        add_for_task("unique_key", "unique_key", !task.unique_key,
                     fmt::format("{} behaves as if its store had {} unique key", task.name,
                                 task.unique_key ? "no" : "a"));
      }
      if (const std::int64_t most = most_retries();
          !task.failures.empty() && most != task.models.get<celery::TaskOptions>().max_retries) {
        add_for_task("max_retries", "options.max_retries", most,
                     fmt::format("{} behaves like max_retries = {}", task.name, most));
      }
    }
  }

  void vary_broker() {
    if (scenario_.broker.kind->key() == "rabbitmq" && scenario_.queues.size() <= kMostGroupsTriedAlone) {
      for (const QueueSettings& queue : scenario_.queues) {
        const std::string_view other =
            queue.models.get<rabbitmq::QueueOptions>().type == rabbitmq::QueueType::Classic ? "quorum"
                                                                                            : "classic";
        causes_.push_back({"queue_type",
                           {{fmt::format("queues.{}.type", toml_key(queue.name)), other}},
                           fmt::format("{} behaves like a {} queue", queue.name, other)});
      }
    }
    // A worker that has used up its window waits for one round trip, less the jobs that it held.
    const Sample& gaps = evidence_.runs.front().portrait.gaps;
    std::set<Time> delays{0ns};
    const Sample& lengths = evidence_.runs.front().portrait.durations.front();
    const auto held = static_cast<double>(
        scenario_.groups.empty()
            ? 0
            : std::max<std::int64_t>(0, scenario_.groups.front().models.get<amqp::Settings>().prefetch - 1));
    for (const double share : {0.5, 0.75, 0.9, 0.98}) {
      const double gap = gaps.quantile(share);
      const bool recurs = static_cast<double>(gaps.size()) * (1 - share) >= 3;  // One long gap is a restart.
      if (!recurs || gap <= 2 * kUsualTurnaround || lengths.empty()) continue;
      for (const double hidden : {0.0, held * lengths.median()})
        delays.insert(rounded((gap + hidden - kUsualTurnaround) / 2, 2));
    }
    for (const Time delay : delays) {
      if (abs(delay - scenario_.broker.network_delay) <= scenario_.broker.network_delay / 5) continue;
      causes_.push_back({"network_delay",
                         {{"broker.network_delay", delay}},
                         fmt::format("the run behaves like a network delay of {}, not {}",
                                     text::duration(delay), text::duration(scenario_.broker.network_delay))});
    }
  }

  [[nodiscard]] std::int64_t most_retries() const {
    return std::ranges::max(evidence_.runs.front().portrait.attempts, {}, &Attempt::retries).retries;
  }

  const Scenario& scenario_;
  const Evidence& evidence_;
  std::int64_t most_at_once_ = most_at_once(evidence_.runs.front().portrait.attempts);
  std::vector<Cause> causes_;
};

}  // namespace

std::vector<Cause> nearby_scenarios(const Scenario& scenario, const Evidence& evidence) {
  return Neighbourhood{scenario, evidence}.list();
}

}  // namespace acksim::validation
