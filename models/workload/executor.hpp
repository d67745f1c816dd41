#pragma once

#include <algorithm>
#include <utility>

#include "models/contract/worker_spec.hpp"
#include "models/workload/resources.hpp"
#include "models/workload/task_draws.hpp"
#include "models/workload/tied_work.hpp"

namespace acksim::workload {

/// Runs the work of a task on behalf of any worker: its failures, its effects in the store and outside it,
/// and its use of resources. It tells the port when the work has come to an end.
class Executor {
 public:
  using Events = TypeList<WorkDue, ResourceDue>;

  Executor(const Scenario& scenario, FollowUps& follow_ups) : resources_(scenario), tied_(follow_ups) {}

  void reset() {
    resources_.reset();
    thawing_.clear();
    tied_.reset();
  }

  void begin(auto port, Delivery& delivery, const WorkerSpec& worker) {
    Job& job = delivery.job();
    Work& work = delivery.work;
    port.assert_that(!delivery.has_run, "a delivery is executed once");
    const std::uint32_t execution = delivery.execution = ++job.executions;
    Time progress = job.duration;
    work = {.started = port.now(),
            .length = progress,
            .progress = progress,
            .is_running = true,
            .will_commit = true};
    delivery.has_run = true;
    if (job.needs_plan || execution != 1) [[unlikely]] {
      plan(port, delivery);
      progress = work.progress;
    }
    // The next event is chosen by this time, so it is worked out before all that can wait.
    const Time stretch = worker.slowed(progress);
    port.work_until(port.now() + port.cost(worker.job_overhead, stretch) + stretch, delivery);
    port.note(FactKind::Started, delivery, {.first = execution == 1});
    if (execution != 1) [[unlikely]] {
      on_repeat(port, delivery);
    }
  }

  /// Does what is due at this stage of the work, and sleeps until the next.
  void handle(auto port, WorkDue due) {
    Delivery& delivery = *due.delivery;
    if (delivery.work.has_stages || port.watches_points()) [[unlikely]] {
      if (!take_stage(port, delivery)) return;
    } else {
      commit(port, delivery);
    }
    port.on_work_end(delivery);
  }

  /// States how the execution ended, and stops its work if it is cut short.
  void end(auto port, Delivery& delivery, Outcome outcome, Reason reason) {
    Job& job = delivery.job();
    port.assert_that(delivery.work.is_running, "an execution ends once");
    if (delivery.work.has_stages) [[unlikely]] {
      reason = end_stages(port, delivery, outcome, reason);
    }
    delivery.work.is_running = false;
    delivery.timer = 0;
    // Executions can overlap, and the last is the one that began last.
    if (delivery.execution == job.executions) [[likely]] {
      job.last_outcome = outcome;
      job.last_ending = reason;
      job.last_ended = port.now();
      job.last_took_time = port.now() > delivery.work.started;
    }
    const bool is_first_success = outcome == Outcome::Ok && !std::exchange(job.succeeded, true);
    port.note(FactKind::Ended, delivery, {.reason = reason, .outcome = outcome, .first = is_first_success});
  }

  /// Makes the execution raise an exception where it stands.
  static void raise(Delivery& delivery) { delivery.work.raise(); }

  [[nodiscard]] TiedWork& tied() { return tied_; }

  /// A sleep runs on while its process is stopped; computing does not.
  void freeze(auto port, Delivery& delivery) {
    delivery.work.has_stages = true;
    const ResourceId cpu = cpu_of(port, delivery);
    if (std::exchange(delivery.work.is_frozen, true) || cpu == kNone) return;
    const Time need = resources_.stop_computing(port, cpu, delivery);
    if (need > 0s) thawing_.emplace_back(delivery.id, need);
  }

  void thaw(auto port, Delivery& delivery) {
    delivery.work.is_frozen = false;
    if (std::exchange(delivery.work.is_overdue, false)) resume_later(port, delivery);
    const auto paused = std::ranges::find(thawing_, delivery.id, &std::pair<Stamp, Time>::first);
    if (paused == thawing_.end()) return;
    resources_.compute(port, cpu_of(port, delivery), delivery, paused->second);
    thawing_.erase(paused);
  }

  void handle(auto port, ResourceDue due) { resources_.on_timer(port, due.resource); }

  /// A child has ended, or with the slot kNone a whole worker.
  void on_process_gone(auto port, WorkerId worker, std::uint32_t slot) {
    resources_.close_connections(port, worker, slot);
    port.follow_ups().processes.forget(worker, slot);
  }

  /// The failure that this execution will meet, if any.
  [[nodiscard]] const Failure* failure_of(auto port, const Delivery& delivery) const {
    return delivery.work.failure == kNone ? nullptr
                                          : &task_of(port, delivery).failures[delivery.work.failure];
  }

 private:
  /// Waiting for something that may yet come is no lap of a loop, unless it goes on and on.
  static constexpr std::uint32_t kWaitsPerLap = 1000;

  [[gnu::noinline]] void on_repeat(auto port, const Delivery& delivery) {
    const Job& job = delivery.job();
    if (job.has_ties && !job.is_looping && job.executions % kWaitsPerLap != 0 &&
        tied_.waits_for_others(port, delivery))
      return;
    port.on_repeat(delivery, failure_of(port, delivery));
  }

  /// Returns the reason to state: an exception that a resource or the broker caused goes by that cause.
  [[gnu::noinline]] Reason end_stages(auto port, Delivery& delivery, Outcome outcome, Reason reason) {
    const Work& work = delivery.work;
    if (work.is_waiting)
      resources_.give_up(port, task_of(port, delivery).uses[work.uses_held].resource, delivery);
    if (const ResourceId cpu = cpu_of(port, delivery); cpu != kNone)
      resources_.stop_computing(port, cpu, delivery);
    release_resources(port, delivery);
    if (delivery.job().has_ties) tied_.end(port, delivery, outcome, reason);
    return reason == Reason::Raised && work.turned_away != Reason::None ? work.turned_away : reason;
  }

  [[nodiscard]] const TaskSettings& task_of(auto port, const Delivery& delivery) const {
    return port.draws(delivery.job().task).settings();
  }

  [[nodiscard]] std::span<const ResourceUse> held_by(auto port, const Delivery& delivery) const {
    return std::span{task_of(port, delivery).uses}.first(delivery.work.uses_held);
  }

  /// kNone unless it has come to where it computes.
  [[nodiscard]] ResourceId cpu_of(auto port, const Delivery& delivery) const {
    for (const ResourceUse& use : held_by(port, delivery)) {
      if (resources_.is_cpu(use.resource)) return use.resource;
    }
    return kNone;
  }

  void release_resources(auto port, Delivery& delivery) {
    for (const ResourceUse& use : held_by(port, delivery)) resources_.release(port, use.resource);
    delivery.work.uses_held = 0;
  }

  [[gnu::noinline]] void plan(auto port, Delivery& delivery) {
    const TaskDraws& draws = port.draws(delivery.job().task);
    const TaskSettings& task = draws.settings();
    Work& work = delivery.work;
    work.will_act_externally = task.external.has_value();
    if (delivery.execution > task.quarantine_after) {
      work = {.started = port.now(), .end = WorkEnd::Quarantine, .is_running = true};
    } else {
      plan_failure(port, delivery, draws);
    }
    if (delivery.job().has_ties) tied_.begin(port, delivery);
    work.has_stages = draws.has_stages() || delivery.job().has_ties || work.end != WorkEnd::Done;
    if (work.has_stages) work.progress = next_stage(port, delivery, draws);
  }

  /// True if the work has come to its end.
  [[gnu::noinline]] bool take_stage(auto port, Delivery& delivery) {
    Work& work = delivery.work;
    const TaskDraws& draws = port.draws(delivery.job().task);
    const bool has_ties = delivery.job().has_ties;
    if (work.is_frozen) {
      work.is_overdue = true;
      return false;
    }
    if (has_ties && !tied_.take_lock(port, delivery)) return false;
    if (!apply_effects(port, delivery, draws)) {
      resume_later(port, delivery);
      return false;
    }
    if (has_ties && !tied_.run_body(port, delivery)) return false;
    if (work.progress < work.length) {
      go_on(port, delivery, draws);
      return false;
    }
    release_resources(port, delivery);
    return !has_ties || tied_.finish(port, delivery);
  }

  void plan_failure(auto port, Delivery& delivery, const TaskDraws& draws) {
    const TaskSettings& task = draws.settings();
    const Job& job = delivery.job();
    const Random chances = draws.for_execution(Draw::Failure, job.index, delivery.execution);
    for (std::uint32_t index = 0; index < task.failures.size(); ++index) {
      const Failure& failure = task.failures[index];
      if (!covers(port, failure, delivery)) continue;
      if (!draws.strikes(index, chances)) continue;
      Work& work = delivery.work;
      work.failure = index;
      work.end = static_cast<WorkEnd>(failure.kind);
      if (work.returns()) return;
      work.length = failure.after.value_or(job.duration);
      work.will_commit = draws.commit_at(job.index) < work.length;
      work.will_act_externally = stated_external_time(task) < work.length;
      return;
    }
  }

  [[nodiscard]] bool covers(auto port, const Failure& failure, const Delivery& delivery) const {
    return delivery.execution <= failure.times && delivery.envelope.retries < failure.while_retries_below &&
           failure.from <= port.now() && port.now() <= failure.to &&
           failure.names(delivery.job().number, delivery.job().index);
  }

  static Time stated_external_time(const TaskSettings& task) {
    return task.external ? task.external->at.value_or(kNever) : kNever;
  }

  static Time commit_time(const Delivery& delivery, const TaskDraws& draws) {
    return std::min(draws.commit_at(delivery.job().index), delivery.work.length);
  }

  static Time external_time(const Work& work, const TaskSettings& task) {
    return std::min(stated_external_time(task), work.length);
  }

  /// How far the work will be when it needs its next resource.
  static Time resource_time(const Delivery& delivery, const TaskSettings& task) {
    const std::size_t next = delivery.work.uses_held;
    const Time duration = delivery.job().duration;
    return next < task.uses.size() ? duration - scaled(duration, task.uses[next].share) : kNever;
  }

  /// How far the work will be when something is next due.
  [[nodiscard]] Time next_stage(auto port, const Delivery& delivery, const TaskDraws& draws) const {
    const Work& work = delivery.work;
    Time next = work.will_commit ? commit_time(delivery, draws) : work.length;
    if (work.will_act_externally) next = std::min(next, external_time(work, draws.settings()));
    next = std::min(next, resource_time(delivery, draws.settings()));
    return delivery.job().has_ties ? std::min(next, tied_.next_stage(port, delivery)) : next;
  }

  void go_on(auto port, Delivery& delivery, const TaskDraws& draws) {
    Work& work = delivery.work;
    if (!take_resources(port, delivery, draws.settings())) return;
    const Time next = next_stage(port, delivery, draws);
    const Time stretch = port.spec(delivery.worker).slowed(next - work.progress);
    if (work.uses_held > 0 && meets_outage(port, delivery, next, stretch)) return;
    work.progress = next;
    if (const ResourceId cpu = cpu_of(port, delivery); cpu != kNone)
      return resources_.compute(port, cpu, delivery, stretch);
    port.work_until(port.now() + stretch, delivery);
  }

  /// Those that it needs by now. False if it waits, or is turned away.
  bool take_resources(auto port, Delivery& delivery, const TaskSettings& task) {
    const Work& work = delivery.work;
    while (resource_time(delivery, task) <= work.progress) {
      const ResourceId id = task.uses[work.uses_held].resource;
      const bool has_timed_out = work.is_waiting;
      const Reason refusal =
          has_timed_out ? resources_.give_up(port, id, delivery) : resources_.acquire(port, id, delivery);
      if (refusal != Reason::None) turn_away(port, delivery, id, refusal, !has_timed_out);
      if (refusal != Reason::None || work.is_waiting) return false;
    }
    return true;
  }

  void turn_away(auto port, Delivery& delivery, ResourceId id, Reason reason, bool is_at_once) {
    port.note(FactKind::TurnedAway, delivery, {.reason = reason, .first = is_at_once, .resource = id});
    delivery.work.turned_away = reason;
    delivery.work.raise();
    resume_later(port, delivery);
  }

  /// If an outage bears on the stretch up to `next`, takes the work as far as its pace stays the same.
  bool meets_outage(auto port, Delivery& delivery, Time next, Time stretch) {
    const Pace pace = pace_at(port.now(), held_by(port, delivery), port.description().scenario.resources);
    if (pace.outage == nullptr && port.now() + stretch <= pace.changes) return false;
    const Outage outage = pace.outage != nullptr ? *pace.outage : Outage{};
    if (outage.down == WhenDown::Fail) {
      turn_away(port, delivery, pace.resource, Reason::ResourceDown, false);
      return true;
    }
    if (pace.outage != nullptr) {
      port.note(FactKind::Slowed, delivery,
                {.reason = outage.down ? Reason::ResourceDown : Reason::ResourceSlow,
                 .resource = pace.resource,
                 .until = outage.to});
    }
    Time& progress = delivery.work.progress;
    const double needed = seconds(stretch) * outage.slowdown.value_or(1);
    const double left = seconds(pace.changes - port.now());
    if (!outage.down && needed <= left) {
      progress = next;
      port.work_until(port.now() + from_seconds(needed), delivery);
      return true;
    }
    if (!outage.down) progress += scaled(next - progress, left / needed);
    if (pace.changes != kNever) port.work_until(pace.changes, delivery);
    return true;
  }

  /// False if a fault is to strike first.
  bool apply_effects(auto port, Delivery& delivery, const TaskDraws& draws) {
    Work& work = delivery.work;
    if (work.will_act_externally && external_time(work, draws.settings()) <= work.progress) {
      act_externally(port, delivery, draws.settings());
    }
    if (work.will_commit && commit_time(delivery, draws) <= work.progress) {
      if (port.pauses_at(Point::BeforeCommit, delivery)) return false;
      delivery.job().has_ties ? commit_tied(port, delivery) : commit(port, delivery);
      if (port.pauses_at(Point::AfterCommit, delivery)) return false;
    }
    return true;
  }

  void commit(auto port, Delivery& delivery) {
    delivery.work.will_commit = false;
    const bool is_first = !std::exchange(delivery.job().has_effect, true);
    if (is_first || !task_of(port, delivery).unique_key) [[likely]] {
      port.note(FactKind::Committed, delivery, {.first = is_first});
    } else {
      port.note(FactKind::CommitRefused, delivery);
    }
  }

  /// Another message may have carried the same job.
  void commit_tied(auto port, Delivery& delivery) {
    delivery.work.will_commit = false;
    const EffectVerdict effect = tied_.apply_effect(delivery, &Effects::in_store);
    if (effect.is_known && task_of(port, delivery).unique_key)
      return port.note(FactKind::CommitRefused, delivery);
    port.note(FactKind::Committed, delivery, {.first = effect.is_first});
  }

  void act_externally(auto port, Delivery& delivery, const TaskSettings& task) {
    delivery.work.will_act_externally = false;
    Job& job = delivery.job();
    const EffectVerdict effect = job.has_ties
                                     ? tied_.apply_effect(delivery, &Effects::external)
                                     : EffectVerdict{!job.has_external_effect, job.has_external_effect};
    job.has_external_effect = true;
    if (!effect.is_known || !task.external.value_or(ExternalEffect{}).idempotent)
      port.note(FactKind::ExternalEffect, delivery, {.first = effect.is_first});
  }

  void resume_later(auto port, Delivery& delivery) {
    port.soon(port.now(), WorkDue{&delivery, port.new_timer(delivery)});
  }

  Resources resources_;
  TiedWork tied_;
  std::vector<std::pair<Stamp, Time>> thawing_;  // The processor time that frozen executions still need.
};

static_assert(static_cast<WorkEnd>(FailureKind::Raise) == WorkEnd::Raise &&
              static_cast<WorkEnd>(FailureKind::BackendError) == WorkEnd::BackendError);

}  // namespace acksim::workload
