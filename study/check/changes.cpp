#include "study/check/changes.hpp"

#include <algorithm>
#include <map>
#include <span>

#include <fmt/format.h>

#include "models/contract/knobs.hpp"
#include "models/settings/follow_ups.hpp"
#include "study/topology/hazards.hpp"
#include "study/topology/routes.hpp"

namespace acksim::check {
namespace {

constexpr std::int64_t kLeastQuarantine = 5;

class Proposals {
 public:
  Proposals(const Scenario& scenario, const Needs& needs)
      : scenario_(scenario),
        needs_(needs),
        description_(scenario),
        knobs_(description_),
        routes_(topology::trace_routes(description_)),
        quarantine_(std::max(kLeastQuarantine, needs.executions)) {}

  std::vector<Change> all() && {
    using enum Purpose;
    if (has_flaw({Reason::SoftTimeLimit, Reason::HardTimeLimit, Reason::RetriesUsedUp,
                  Reason::RequeueOnTimeLimit, Reason::NoAckOnFailure}))
      raise_time_limits();
    if (has_flaw({Reason::MaxLength, Reason::PublishRefused})) make_safe({QueueLength});
    if (has_flaw({Reason::PublishFailed, Reason::NeverArrived, Reason::NeverWritten, Reason::NotDurable,
                  Reason::NotPersistent, Reason::NotSaved}))
      make_safe({Durability, PublishRetries});
    if (has_flaw({Reason::Expired, Reason::ExpiredInWorker})) make_safe({Expiry});
    if (std::ranges::count(needs_.flaws, Harm::Stranded, &Flaw::harm) > 0)
      make_safe({FewestWorkers, Restart});
    const std::vector<topology::Hazard> hazards = topology::find_hazards(description_);
    const auto has_hazard = [&](topology::HazardKind kind) {
      return std::ranges::count(hazards, kind, &topology::Hazard::kind) > 0;
    };
    if (has_hazard(topology::HazardKind::ConsumerTimeout) ||
        has_hazard(topology::HazardKind::VisibilityTimeout))
      raise_ack_timeouts();
    if (has_hazard(topology::HazardKind::Heartbeat)) make_safe({Blocking});
    make_safe({AckTiming, LostChild, FailedTask, AckBatch, UniqueKey, IdempotentCall});
    mend_ties();
    set_quarantines();
    make_safe({Retries});
    raise_delivery_limits();
    make_safe({Window});
    const auto gentle = changes_.size();
    make_safe({Pool, Concurrency, Broker});
    for (Change& change : std::span{changes_}.subspan(gentle)) change.is_last_resort = true;
    return std::move(changes_);
  }

  std::vector<Change> against_outages() && {
    make_safe({Purpose::Durability, Purpose::PublishRetries});
    return std::move(changes_);
  }

 private:
  /// The tasks that a setting in this table acts on.
  [[nodiscard]] std::vector<TaskId> tasks_of(KnobOwner owner) const {
    if (owner.table == KnobOwner::Table::Task) return {owner.index};
    if (owner.table == KnobOwner::Table::Queue) return routes_.visitors[owner.index];
    std::vector<TaskId> tasks;
    for (const QueueId queue : scenario_.groups[owner.index].queues)
      std::ranges::copy(routes_.visitors[queue], std::back_inserter(tasks));
    return topology::distinct(std::move(tasks));
  }

  [[nodiscard]] bool may_change(const Knob* knob) const {
    if (knob->owner.table == KnobOwner::Table::Broker || knob->concerns_all) return true;
    // A queue that nobody consumes uses its time to live as a delay.
    if (knob->purpose == Purpose::Expiry && knob->owner.table == KnobOwner::Table::Queue &&
        !routes_.is_consumed(knob->owner.index))
      return false;
    return std::ranges::any_of(tasks_of(knob->owner), [&](TaskId task) {
      return needs_.tasks.contains(scenario_.tasks[task].name);
    });
  }

  [[nodiscard]] bool has_flaw(std::initializer_list<Reason> causes) const {
    return std::ranges::any_of(needs_.flaws,
                               [&](const Flaw& flaw) { return std::ranges::count(causes, flaw.cause) > 0; });
  }

  /// Adds to the change under way.
  void set(const Knob* knob, const Value& value) {
    if (!may_change(knob)) return;
    change_.settings.push_back(knob->path + '=' + to_text(value));
    change_.price = knob->price;
  }

  void set_time(const Knob* knob, Time time) {
    set(knob, knob->unit == 0s ? Value{time} : Value{time / knob->unit});
  }

  void finish_change() {
    if (!change_.settings.empty()) changes_.push_back(std::move(change_));
    change_ = {};
  }

  /// The options that could override a group's knob, one for each of its tasks.
  [[nodiscard]] std::vector<const Knob*> options_over(const Knob& knob) const {
    if (knob.owner.table != KnobOwner::Table::Group) return {};
    const std::vector<TaskId> tasks = tasks_of(knob.owner);
    std::vector<const Knob*> options = knobs_.of(knob.purpose);
    std::erase_if(options, [&](const Knob* option) {
      return option->overrides != knob.key || !std::ranges::binary_search(tasks, option->owner.index);
    });
    return options;
  }

  /// One change for each purpose. It is made in a worker, unless that would also change a task that is not at
  /// risk; then in the options of the tasks that are.
  void make_safe(std::initializer_list<Purpose> purposes) {
    for (const Purpose purpose : purposes) {
      std::set<const Knob*> chosen;
      for (const Knob* knob : knobs_.of(purpose)) {
        if (!knob->is_unsafe()) continue;
        std::vector<const Knob*> options = options_over(*knob);
        const bool has_options = !options.empty();
        std::erase_if(options, [](const Knob* option) { return option->is_set(); });
        if (has_options && options.empty()) continue;  // No task follows the worker's setting.
        if (std::ranges::all_of(options, [&](const Knob* option) { return may_change(option); })) {
          chosen.insert(knob);
        } else {
          chosen.insert(options.begin(), options.end());
        }
      }
      for (const Knob* knob : knobs_.of(purpose)) {
        if (knob->safe && chosen.contains(knob)) set(knob, *knob->safe);
      }
      finish_change();
    }
  }

  /// Twice the longest that an execution can take, when every slot wants its resource.
  [[nodiscard]] std::chrono::seconds ample_time_for(const Task& task) const {
    double factor = 1;
    double slots = 0;
    for (const WorkerGroup& group : scenario_.groups) {
      factor = std::max(factor, group.slowdown);
      slots += static_cast<double>(group.most_workers() * group.concurrency);
    }
    Time longest = task.duration.longest();
    for (const workload::ResourceUse& use : task.uses) {
      const workload::ResourceSettings& resource = scenario_.resources[use.resource];
      if (resource.rate) {
        longest = std::max(longest, task.duration.longest() + from_seconds(slots / *resource.rate));
        continue;
      }
      factor *= std::max(1.0, slots / resource.capacity);
      for (const Task& other : scenario_.tasks) {
        if (std::ranges::count(other.uses, use.resource, &workload::ResourceUse::resource) > 0)
          longest = std::max(longest, other.duration.longest());
      }
    }
    return std::chrono::ceil<std::chrono::seconds>(
        from_seconds(std::min(2 * factor * seconds(longest), seconds(kLongestTime) / 2)));
  }

  void raise_time_limits() {
    std::map<const Knob*, Time> of_groups;
    for (TaskId task = 0; task < scenario_.tasks.size(); ++task) {
      const std::chrono::seconds ample = ample_time_for(scenario_.tasks[task]);
      const auto raise = [&](Purpose purpose, Time TaskRules::* limit, Time to) {
        const auto is_lower = [&](const WorkerRules& group) { return group.task(task).*limit < ample; };
        if (std::ranges::none_of(description_.groups, is_lower)) return;
        for (const Knob* knob : knobs_.of(purpose, KnobOwner{KnobOwner::Table::Task, task}))
          set_time(knob, to);
        // Where the limit is the workers' own, it has to suit the longest of their tasks.
        for (const Knob* knob : knobs_.of(purpose)) {
          if (knob->owner.table == KnobOwner::Table::Group &&
              is_lower(description_.groups[knob->owner.index]))
            of_groups[knob] = std::max(of_groups[knob], to);
        }
      };
      raise(Purpose::SoftTimeLimit, &TaskRules::soft_time_limit, ample);
      raise(Purpose::HardTimeLimit, &TaskRules::time_limit, ample + ample / 10);
    }
    for (const auto& [knob, to] : of_groups) set_time(knob, to);
    finish_change();
  }

  void raise_ack_timeouts() {
    Time longest = 1s;
    for (TaskId id = 0; id < scenario_.tasks.size(); ++id) {
      const Task& task = scenario_.tasks[id];
      longest =
          std::max(longest, task.duration.longest() + (task.countdown ? task.countdown->longest() : 0s));
      for (const WorkerRules& group : description_.groups) {
        const RetryRules& retry = group.task(id).retry;
        for (const workload::Failure& failure : task.failures)
          longest = std::max(longest, retry.delay_after(failure, std::min<std::int64_t>(retry.most, 30)));
      }
    }
    // Room for the jobs ahead of a message in a worker's buffer, too.
    const auto ample = std::chrono::ceil<std::chrono::hours>(std::min(longest, kLongestTime / 10) * 5);
    for (const Knob* knob : knobs_.of(Purpose::AckTimeout)) {
      if (knob->is_set()) set_time(knob, std::min<Time>(ample, knob->longest));
    }
    finish_change();
  }

  /// Only where they can help, since each change doubles the combinations to try.
  void mend_ties() {
    const auto is_live = [](const Task& task) { return task.arrivals.front().is_live; };
    if (workload::has_follow_ups(scenario_) || std::ranges::any_of(scenario_.tasks, is_live))
      make_safe({Purpose::BusinessKey});
    if (!scenario_.workflows.empty() || std::ranges::any_of(scenario_.tasks, &Task::has_ties))
      make_safe({Purpose::Deduplication});
    for (const Knob* knob : knobs_.of(Purpose::LockExpiry))
      set_time(knob, ample_time_for(scenario_.tasks[knob->owner.index]));
    finish_change();
    make_safe({Purpose::LockWait});
  }

  void set_quarantines() {
    for (const Knob* knob : knobs_.of(Purpose::Quarantine)) {
      const std::int64_t stated = scenario_.tasks[knob->owner.index].quarantine_after;
      if (stated < quarantine_ || stated == kUnlimited) set(knob, quarantine_);
    }
    const bool has_one = std::ranges::count(scenario_.tasks, kUnlimited, &Task::quarantine_after) == 0;
    change_.price =
        fmt::format("{}. A healthy task is discarded too if it needs more than {} starts, retries included.",
                    has_one ? "A task that always crashes then does so more often before it is stopped"
                            : "The quarantine is a change of code: the task must count its starts "
                              "outside its process, and reject its message when there are too many",
                    quarantine_);
    finish_change();
  }

  void raise_delivery_limits() {
    // Each crash of a poison task also returns the healthy messages that its worker had prefetched.
    std::int64_t limit = quarantine_;
    for (const Task& task : scenario_.tasks) {
      if (task.quarantine_after != kUnlimited) limit = std::max(limit, task.quarantine_after);
    }
    limit = 2 * limit + quarantine_;
    for (const Knob* knob : knobs_.of(Purpose::DeliveryLimit)) {
      if (description_.queues[knob->owner.index].delivery_limit < limit) set(knob, limit);
    }
    finish_change();
  }

  const Scenario& scenario_;
  const Needs& needs_;
  Description description_;
  KnobList knobs_;
  topology::Routes routes_;
  std::int64_t quarantine_;
  Change change_;  // The one under way.
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> possible_changes(const Scenario& scenario, const Needs& needs) {
  return Proposals{scenario, needs}.all();
}

std::vector<Change> changes_against_outages(const Scenario& scenario, const Needs& needs) {
  return Proposals{scenario, needs}.against_outages();
}

}  // namespace acksim::check
