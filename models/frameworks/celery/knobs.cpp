#include "models/contract/knobs.hpp"

#include "models/frameworks/celery/kind.hpp"

namespace acksim::celery {
namespace {

constexpr const char* kAckOnFailurePrice =
    "A task that fails or times out is then acked, and not dead-lettered or run again.";

void add_settings(KnobList& list, std::uint32_t group) {
  using enum Purpose;
  const auto add = [&](Knob knob) { list.add({KnobOwner::Table::Group, group}, std::move(knob)); };
  const auto& settings = list.description.scenario.groups[group].models.get<Settings>();
  const WorkerRules& rules = list.description.groups[group];
  // Where acks wait for the loop, the smallest window leaves the slots idle.
  add({.purpose = Window,
       .key = "settings.worker_prefetch_multiplier",
       .value = settings.worker_prefetch_multiplier,
       .safe = rules.longest_answer_wait == 0s ? std::optional<Value>{1} : std::nullopt,
       .candidates = whole_numbers(10, {16, 32, 0}),
       .label = "prefetch multiplier"});
  if (!rules.has_children)
    add({Pool, "pool", rules.pool, "prefork",
         "Each slot is then a process, with the memory that this takes."});
  const Value::List flag{false, true};
  add({AckTiming, "settings.task_acks_late", settings.task_acks_late, true, "", flag});
  add({LostChild, "settings.task_reject_on_worker_lost", settings.task_reject_on_worker_lost, true, "",
       flag});
  add({FailedTask, "settings.task_acks_on_failure_or_timeout", settings.task_acks_on_failure_or_timeout, true,
       kAckOnFailurePrice, flag});
  add({Deduplication, "settings.worker_deduplicate_successful_tasks",
       settings.worker_deduplicate_successful_tasks, false});
  // Where they are set, these two override the one above.
  add({FailedTask, "settings.task_acks_on_failure", optional_value(settings.task_acks_on_failure), true,
       kAckOnFailurePrice});
  add({FailedTask, "settings.task_acks_on_timeout", optional_value(settings.task_acks_on_timeout), true,
       kAckOnFailurePrice});
}

void add_options(KnobList& list, TaskId task) {
  using enum Purpose;
  const auto add = [&](Knob knob) { list.add({KnobOwner::Table::Task, task}, std::move(knob)); };
  const auto add_flag = [&](Purpose purpose, const std::string& name, std::optional<bool> value,
                            const char* price = "") {
    add({.purpose = purpose,
         .key = "options." + name,
         .value = optional_value(value),
         .safe = true,
         .price = price,
         .overrides = "settings.task_" + name});
  };
  const auto& options = list.description.scenario.tasks[task].models.get<TaskOptions>();
  add_flag(AckTiming, "acks_late", options.acks_late);
  add_flag(LostChild, "reject_on_worker_lost", options.reject_on_worker_lost);
  add_flag(FailedTask, "acks_on_failure_or_timeout", options.acks_on_failure_or_timeout, kAckOnFailurePrice);
  add_flag(FailedTask, "acks_on_failure", options.acks_on_failure, kAckOnFailurePrice);
  add_flag(FailedTask, "acks_on_timeout", options.acks_on_timeout, kAckOnFailurePrice);
  add({.purpose = SoftTimeLimit,
       .key = "options.soft_time_limit",
       .value = optional_value(options.soft_time_limit),
       .unit = 1s});
  add({.purpose = HardTimeLimit,
       .key = "options.time_limit",
       .value = optional_value(options.time_limit),
       .unit = 1s});
  add({.purpose = RateLimit, .key = "options.rate_limit", .value = optional_value(options.rate_limit)});
  add({Retries, "options.max_retries", limit_value(options.max_retries),
       options.max_retries == kUnlimited ? 3 : options.max_retries,
       "A task then fails for good after its third retry."});
}

class Knobs final : public FrameworkKnobs {
 public:
  void add_to(KnobList& list, const std::vector<std::uint32_t>& groups) const override {
    for (const std::uint32_t group : groups) add_settings(list, group);
    for (TaskId task = 0; task < list.description.scenario.tasks.size(); ++task) add_options(list, task);
  }
};

}  // namespace

const FrameworkKnobs& Kind::knobs() const {
  static const Knobs kKnobs;
  return kKnobs;
}

}  // namespace acksim::celery
