#include "models/contract/knobs.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"
#include "models/formats/path.hpp"

namespace acksim {
namespace {

std::string path_of(KnobOwner owner, const Scenario& scenario) {
  switch (owner.table) {
    case KnobOwner::Table::Queue: return "queues." + toml_key(scenario.queues[owner.index].name);
    case KnobOwner::Table::Task: return "tasks." + toml_key(scenario.tasks[owner.index].name);
    case KnobOwner::Table::Group: return "workers." + toml_key(scenario.groups[owner.index].name);
    case KnobOwner::Table::Broker: break;
  }
  return "broker";
}

/// The prices that are the same whichever model has the knob.
std::string common_price(Purpose purpose, const Scenario& scenario) {
  switch (purpose) {
    case Purpose::Concurrency: return "More workers must make up for the lost concurrency.";
    case Purpose::AckTiming:
      return fmt::format("With late acks, an interrupted task starts again, and a task must end within {}.",
                         scenario.broker.kind->phrases().ack_timeout);
    case Purpose::Restart:
      return "A worker that exits or loses its connection must come back by itself, or by a supervisor.";
    case Purpose::FewestWorkers: return "One worker then runs even when there is no work.";
    case Purpose::SoftTimeLimit:
    case Purpose::HardTimeLimit: return "A task that hangs then keeps its slot for that long.";
    case Purpose::UniqueKey:
      return "The unique key is a change of code: the task must write its own id, under a unique constraint, "
             "in the same transaction as its effect.";
    case Purpose::IdempotentCall:
      return "The external service must take an idempotency key, and the task must send one.";
    case Purpose::Expiry: return "A task then runs however late it is.";
    default: return {};
  }
}

void add_common_knobs(KnobList& list, KnobOwner owner, const WorkerGroup& group) {
  using enum Purpose;
  const auto add = [&](Knob knob) { list.add(owner, std::move(knob)); };
  add({.purpose = Count,
       .key = "count",
       .value = group.count.value_or(1),
       .candidates = whole_numbers(8),
       .label = "workers"});
  add({.purpose = Concurrency,
       .key = "concurrency",
       .value = group.concurrency,
       .safe = 1,
       .candidates = whole_numbers(8)});
  const Time restart_after = group.restart_after == kNever ? kDefaultRestartDelay : group.restart_after;
  add({.purpose = Restart,
       .key = "restart_after",
       .value = group.restart_after,
       .safe = restart_after,
       .candidates = {kNever, 1s, 5s},
       .label = "restart after"});
  add({Restart, "restarts", limit_value(group.restarts), "none"});
  if (!group.autoscale || group.autoscale->min > 0) return;
  add({FewestWorkers, "autoscale.min", 0, 1});
  if (group.count == 0) add({FewestWorkers, "count", 0, 1});
}

void add_common_knobs(KnobList& list, KnobOwner owner, const Task& task) {
  using enum Purpose;
  list.add(owner, {UniqueKey, "unique_key", task.unique_key, true});
  if (task.external)
    list.add(owner, {IdempotentCall, "external.idempotent", task.external->idempotent, true});
  // A lock without a key of its own would follow the new one.
  if (!task.key && !task.polls_chords && (!task.lock || task.lock->key)) {
    list.add(owner,
             {BusinessKey, "key", "none", "job",
              "The key is a change of code: it must be made from the task's arguments, and not its id."});
  }
  if (task.lock && task.lock->expires == kNever) list.add(owner, {LockExpiry, "lock.expires", kNever});
  if (task.lock && task.lock->when_held != workload::WhenHeld::Wait) {
    list.add(owner, {LockWait, "lock.when_held", "not wait", "wait",
                     "Every message then does its work in turn, and keeps a slot while it waits."});
  }
  if (task.expires) list.add(owner, {Expiry, "expires", "a distribution", kNever});
  list.add(owner, {Quarantine, "quarantine_after", limit_value(task.quarantine_after)});
}

}  // namespace

KnobList::KnobList(const Description& described) : description(described) {
  const Scenario& scenario = description.scenario;
  scenario.broker.kind->knobs().add_to(*this);
  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    add({KnobOwner::Table::Queue, queue},
        {Purpose::PublishRetries, "publisher.retries_for", description.queues[queue].publish_patience, kNever,
         "Whoever publishes then hangs for as long as the broker is down. Or catch the error, and publish "
         "later."});
  }
  for (TaskId task = 0; task < scenario.tasks.size(); ++task)
    add_common_knobs(*this, {KnobOwner::Table::Task, task}, scenario.tasks[task]);
  for (std::uint32_t group = 0; group < scenario.groups.size(); ++group)
    add_common_knobs(*this, {KnobOwner::Table::Group, group}, scenario.groups[group]);
  for (const std::vector<std::uint32_t>& groups : groups_by_framework(scenario))
    scenario.groups[groups.front()].kind->knobs().add_to(*this, groups);
}

void KnobList::add(KnobOwner owner, Knob knob) {
  knob.owner = owner;
  knob.path = path_of(owner, description.scenario) + '.' + knob.key;
  if (knob.label.empty()) knob.label = knob.key.substr(knob.key.rfind('.') + 1);
  if (knob.price.empty()) knob.price = common_price(knob.purpose, description.scenario);
  knobs_.push_back(std::move(knob));
}

std::vector<const Knob*> KnobList::of(Purpose purpose, std::optional<KnobOwner> owner) const {
  std::vector<const Knob*> found;
  for (const Knob& knob : knobs_) {
    if (knob.purpose == purpose && knob.owner == owner.value_or(knob.owner)) found.push_back(&knob);
  }
  return found;
}

std::vector<const Knob*> KnobList::controls(std::uint32_t group) const {
  std::vector<const Knob*> found;
  for (const Knob& knob : knobs_) {
    if (knob.owner == KnobOwner{KnobOwner::Table::Group, group} && !knob.candidates.empty())
      found.push_back(&knob);
  }
  std::ranges::stable_sort(found, {}, &Knob::purpose);
  return found;
}

std::vector<std::vector<std::uint32_t>> groups_by_framework(const Scenario& scenario) {
  std::vector<std::vector<std::uint32_t>> lists;
  for (std::uint32_t group = 0; group < scenario.groups.size(); ++group) {
    const auto list = std::ranges::find_if(lists, [&](const std::vector<std::uint32_t>& others) {
      return scenario.groups[others.front()].kind == scenario.groups[group].kind;
    });
    (list == lists.end() ? lists.emplace_back() : *list).push_back(group);
  }
  return lists;
}

Value::List whole_numbers(std::int64_t most, std::initializer_list<std::int64_t> others) {
  Value::List numbers;
  for (std::int64_t number = 1; number <= most; ++number) numbers.emplace_back(number);
  numbers.insert(numbers.end(), others.begin(), others.end());
  return numbers;
}

Value limit_value(std::int64_t limit) { return limit == kUnlimited ? Value{"none"} : Value{limit}; }

}  // namespace acksim
