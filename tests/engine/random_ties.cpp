// Calls, links, workflows, keys, locks and schedules, drawn into a random scenario.
#include <algorithm>
#include <string>

#include "models/contract/kinds.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "models/workload/schedulers.hpp"
#include "tests/engine/random_scenario.hpp"

namespace acksim::testing {
namespace {

using workload::WhenHeld;

bool is_celery_group(const WorkerGroup& group) { return group.kind->key() == "celery"; }

class TieMaker {
 public:
  TieMaker(Scenario& scenario, Dice& dice)
      : scenario_(scenario),
        dice_(dice),
        is_celery_(std::ranges::all_of(scenario.groups, is_celery_group)),
        roots_(static_cast<TaskId>(scenario.tasks.size())) {}

  void draw() {
    for (std::int64_t left = dice_.count(1, 2); left > 0; --left)
      add_task(scenario_.tasks[dice_.index_below(roots_)]);
    for (std::int64_t left = is_celery_ ? dice_.count(0, 2) : 0; left > 0; --left) workflow();
    for (TaskId id = 0; id < scenario_.tasks.size(); ++id) {
      if (dice_.sometimes(id < roots_ ? 0.5 : 0.05)) call(id);
      keys(scenario_.tasks[id]);
      if (is_celery_) use_celery(id);
    }
    for (Fault& fault : scenario_.faults) {
      if (fault.at_point && !fault.raise && dice_.sometimes(0.4))
        fault.at_point->point = dice_.pick({Point::AfterPublish, Point::AfterStore});
    }
    if (is_celery_) backend();
  }

 private:
  /// One that only others publish.
  Task& add_task(Task task) {
    task.name = "t" + std::to_string(scenario_.tasks.size() + 1);
    task.count = 0;
    task.arrivals = {{}};
    return scenario_.tasks.emplace_back(std::move(task));
  }

  TaskId follower() { return roots_ + dice_.index_below(scenario_.tasks.size() - roots_); }

  void workflow() {
    workload::Workflow& workflow = scenario_.workflows.emplace_back();
    workflow.name = "f" + std::to_string(scenario_.workflows.size());
    workflow.count = dice_.count(1, 4);
    if (dice_.sometimes(0.5)) workflow.arrivals = {{.kind = workload::ArrivalKind::Poisson, .gap = 1e9}};
    for (std::int64_t left = dice_.count(1, 3); left > 0; --left) {
      const bool is_group =
          (workflow.steps.empty() || !workflow.steps.back().is_group) && dice_.sometimes(0.4);
      workflow.steps.push_back({{follower()}, is_group ? dice_.count(1, 3) : 1, is_group});
    }
    if (dice_.sometimes(0.3)) workflow.link_error = {follower()};
  }

  /// A follower's call may lead back to itself, and so is for one message.
  void call(TaskId id) {
    workload::Call call{.count = {1}, .probability = dice_.pick({1.0, 1.0, 0.5})};
    if (id < roots_ && !scenario_.workflows.empty() && dice_.sometimes()) {
      call.workflow = dice_.index_below(scenario_.workflows.size());
    } else {
      call.task = follower();
    }
    if (id < roots_) call.count = {dice_.count(0, 3), 1};
    if (id >= roots_ && scenario_.until == kNever) call.probability = 0.3;
    if (dice_.sometimes(0.4)) call.at = dice_.time();
    scenario_.tasks[id].publishes.push_back(call);
  }

  workload::Keys any_keys() { return dice_.pick<workload::Keys>({{}, {.list = {1, 2, 1}}, {.among = 3}}); }

  void keys(Task& task) {
    if (dice_.sometimes()) task.key = any_keys();
    if (!dice_.sometimes()) return;
    task.lock = {dice_.pick({WhenHeld::Skip, WhenHeld::Wait, WhenHeld::DropPublish,
                             is_celery_ ? WhenHeld::Retry : WhenHeld::Skip})};
    if (dice_.sometimes(0.5)) task.lock->key = any_keys();
    if (dice_.sometimes(0.6)) task.lock->expires = dice_.positive_time();
  }

  void use_celery(TaskId id) {
    Task& task = scenario_.tasks[id];
    if (id < roots_ && dice_.sometimes()) task.link = {follower()};
    if (id < roots_ && dice_.sometimes()) task.link_error = {follower()};
    if (dice_.sometimes(0.1)) task.stores_success_at = dice_.time();
    if (dice_.sometimes(0.1))
      task.failures.push_back({.kind = workload::FailureKind::BackendError, .probability = 0.3});
    if (dice_.sometimes(0.15)) task.retry_queue = dice_.index_below(scenario_.queues.size());
  }

  /// With the task that the reader would add to poll for chords.
  void backend() {
    const bool polls = dice_.sometimes(0.4);
    for (WorkerGroup& group : scenario_.groups)
      group.models.edit<celery::Settings>().result_backend = polls ? "db+postgresql://" : "redis://";
    if (!polls || std::ranges::none_of(scenario_.workflows, &workload::Workflow::has_chord)) return;
    Task& poller = add_task({});
    poller.polls_chords = true;
    poller.duration = Distribution::fixed(2ms);
    poller.countdown = Distribution::fixed(1s);
    for (QueueId queue = 0; queue < scenario_.queues.size(); ++queue) poller.queue.push_back(queue);
    poller.models.edit<celery::TaskOptions>() = {
        .max_retries = kUnlimited, .default_retry_delay = 1s, .ignore_result = true};
  }

  Scenario& scenario_;
  Dice& dice_;
  bool is_celery_;
  TaskId roots_;  // The tasks that arrive by themselves come first.
};

}  // namespace

void draw_ties(Scenario& scenario, Dice& dice) { TieMaker{scenario, dice}.draw(); }

void draw_schedules(Scenario& scenario, Dice& dice) {
  scenario.until = std::min<Time>(scenario.until, 20s);
  scenario.beat = {.count = dice.count(1, 2), .start = dice.time() - 1s, .clock = 55s};
  scenario.beat.keeps_schedule_file = dice.sometimes(0.5);
  for (WorkerGroup& group : scenario.groups) {
    if (is_celery_group(group)) group.models.edit<celery::Launch>().beat = dice.sometimes(0.5);
  }
  scenario.for_each_schedule([&](workload::Schedule& schedule) {
    if (schedule.count == 0 || dice.sometimes(0.4)) return;
    workload::BeatSchedule beat{{{dice.pick<Time>({700ms, 2s, 5s})}}};
    if (dice.sometimes(0.4)) beat.entries.push_back({.crontab = Crontab{"* * * * *"}});
    schedule.arrivals = {
        {.kind = workload::ArrivalKind::At, .schedule = std::make_shared<workload::BeatSchedule>(beat)}};
  });
  workload::list_scheduled_times(scenario, 1000);
}

}  // namespace acksim::testing
