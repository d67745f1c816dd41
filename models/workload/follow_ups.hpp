#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "models/protocol/ending.hpp"
#include "models/workload/arrivals.hpp"
#include "models/workload/families.hpp"
#include "models/workload/key_locks.hpp"
#include "models/workload/publishing_processes.hpp"
#include "models/workload/schedulers.hpp"

namespace acksim::workload {

/// Starts workflows, and publishes what tasks publish. It follows each message that is tied to others from
/// its publish until it is settled, and so knows when a workflow completes or breaks off.
class FollowUps {
 public:
  struct StartWorkflow {};
  using Events = TypeList<StartWorkflow, Schedulers::Due>;

  explicit FollowUps(const Description& description)
      : families(description), schedulers(description), scenario_(description.scenario) {
    for (const Workflow& workflow : scenario_.workflows) arrivals_.add(workflow);
  }

  void start(auto port) {
    families.reset(port.run_draws());
    locks.reset();
    processes.reset();
    loops_.clear();
    in_loops_ = laps_ = 0;
    schedulers.start(port);
    awaits_workflows_ = !scenario_.workflows.empty();
    if (awaits_workflows_ || !schedulers.is_done()) tell_publisher(port);
    if (!awaits_workflows_) return;
    starting_.clear();
    next_ = started_of_batch_ = 0;
    arrivals_.reset(workflow_arrivals(port.run_draws()));
    await_start(port, {});
  }

  /// One publisher starts them all, and takes a while over each message.
  [[gnu::noinline]] void handle(auto port, StartWorkflow /*event*/) {
    if (next_ == starting_.size()) {
      starting_.clear();
      next_ = 0;
      const Batch& batch = arrivals_.next();
      families.start_workflow(batch.task, batch.index + started_of_batch_, starting_);
      if (++started_of_batch_ == batch.count) {
        started_of_batch_ = 0;
        arrivals_.advance();
      }
    }
    const Time gap = publish(port, std::move(starting_[next_++]), 0, {});
    if (!port.is_overfull()) await_start(port, port.now() + gap);
  }

  [[gnu::noinline]] void handle(auto port, Schedulers::Due due) {
    Outbox outbox;
    schedulers.on_due(port, due, families, outbox);
    Time delay{};
    for (Ties& ties : outbox) delay += publish(port, std::move(ties), 0, delay);
    tell_publisher(port);
  }

  /// A message that arrives by itself has been numbered. False if its lock keeps it from being sent.
  bool adopt(auto port, Job& job, QueueId queue) { return admit(port, job, queue, Families::root_job(job)); }

  /// Returns how long that takes its publisher.
  [[gnu::noinline]] Time publish(auto port, Ties ties, std::uint32_t parent, Time delay) {
    const QueueId queue = queue_of(port, ties);
    WorkflowRun* const run = ties.run.get();
    const bool starts_run = run != nullptr && run->first_message == 0;
    if (starts_run) {
      run->first_message = port.publisher().next_number();
      run->started = port.now();
    }
    Job& job = port.publisher().create(port, ties.name, queue,
                                       {.reason = ties.published_for,
                                        .first = !std::exchange(ties.record->was_published, true),
                                        .parent = parent,
                                        .workflow = run != nullptr ? run->name.workflow : kNone,
                                        .run = run != nullptr ? run->first_message : 0});
    if (starts_run) note_of_run(port, FactKind::WorkflowStarted, job, *run);
    // The size of a chord is stored just before the last of its header is published.
    if (families.is_counted(ties) && ties.member + 1 == run->ids[ties.step].size()) {
      run->counters[ties.step].has_size = true;
      run->counters[ties.step].touched = port.now();
    }
    watch_for_loop(port, job, ties);
    if (admit(port, job, queue, std::move(ties))) port.publisher().send_first(port, job, queue, delay);
    return port.publisher().gap(port, queue);
  }

  /// For what is published outside an execution, and so all at once.
  void publish_all(auto port, Outbox outbox, const Delivery& parent) {
    if (port.refused_for(parent.worker) > port.spec(parent.worker).rules->publish_patience)
      return give_up(port, outbox, parent.job(), Reason::NotPublished);
    Time delay = port.refused_for(parent.worker) + port.round_trip() / 2;
    if (!outbox.empty()) delay += processes.connect(port, parent);
    for (Ties& ties : outbox) delay += publish(port, std::move(ties), parent.job().number, delay);
  }

  /// These will not be published after all.
  void give_up(auto port, std::span<const Ties> unsent, const Job& parent, Reason reason) {
    for (const Ties& ties : unsent) {
      set_back(ties, parent, reason);
      leave_run(port, ties, parent);
    }
  }

  void on_success(auto port, const Job& job) {
    Ties& ties = families.of(job);
    if (!ties.is_step() || std::exchange(ties.id().has_succeeded, true)) return;
    WorkflowRun& run = *ties.run;
    if (ties.step + 1 < run.ids.size()) return;
    ++run.finished;
    if (run.is_complete()) note_of_run(port, FactKind::WorkflowCompleted, job, run);
  }

  /// Something has gone wrong for a message, which may be why its workflow breaks off.
  static void set_back(const Ties& ties, const Job& job, Reason reason) {
    if (!ties.run) return;
    ties.run->last_setback = reason;
    ties.run->set_back_at = job.number;
  }

  [[gnu::noinline]] void on_settled(auto port, const Job& job) {
    const Ties ties = families.remove(job);
    in_loops_ -= ties.is_in_loop ? 1 : 0;
    if (scenario_.tasks[job.task].lock) locks.abandon(lock_of(port, ties), {job.number});
    if (!job.succeeded) set_back(ties, job, Reason::StepUnsuccessful);
    leave_run(port, ties, job);
  }

  /// The tasks that still publish themselves when the run ends.
  void list_loops(std::vector<Loop>& loops) const {
    if (in_loops_ > 0) loops.insert(loops.end(), loops_.begin(), loops_.end());
  }

  [[nodiscard]] KeyLocks::Name lock_of(auto port, const Ties& ties) const {
    return {ties.name.task, families.lineage().lock_key_of(ties.name, port.run_draws())};
  }

  Families families;
  KeyLocks locks;
  PublishingProcesses processes;
  Schedulers schedulers;

 private:
  static constexpr std::uint64_t kMostWasted = 1'000'000;     // Messages in loops, while others go on.
  static constexpr std::uint64_t kMostObserved = 20'000'000;  // The same, where `until` asks to watch them.

  void tell_publisher(auto port) const {
    port.publisher().await_others(port, awaits_workflows_ || !schedulers.is_done());
  }

  void await_start(auto port, Time free_at) {
    const Time due = next_ < starting_.size() ? free_at : std::max(arrivals_.next().due, free_at);
    awaits_workflows_ = due < kNever;
    if (!awaits_workflows_) return tell_publisher(port);
    if (due < std::max<Time>(scenario_.until, 1ns)) port.at(due, StartWorkflow{});
  }

  /// The task that polls for a chord goes to the queue of the chord's body.
  QueueId queue_of(auto port, const Ties& ties) const {
    const JobName name =
        ties.is_poll() ? families.lineage().member_of(ties.run->name, ties.step + 1, 0) : ties.name;
    return port.draws(name.task).queue(name.index);
  }

  bool admit(auto port, Job& job, QueueId queue, Ties new_ties) {
    job.has_ties = job.needs_plan = true;
    const Ties& ties = families.add(job, std::move(new_ties));
    const std::optional<KeyLock>& lock = scenario_.tasks[job.task].lock;
    if (!lock || lock->when_held != WhenHeld::DropPublish) return true;
    const std::uint32_t holder = locks.take(lock_of(port, ties), {job.number}, port.now(), lock->expires);
    if (holder == 0) return true;
    port.note(FactKind::LockHeld, job,
              {.reason = Reason::LockDropsPublish,
               .fate = locks.fate_of_holder(lock_of(port, ties)),
               .other_message = holder});
    port.drop_unsent(job, queue, Reason::LockDropsPublish);
    return false;
  }

  void leave_run(auto port, const Ties& ties, const Job& job) {
    if (!ties.run) return;
    WorkflowRun& run = *ties.run;
    run.polls -= ties.is_poll() ? 1 : 0;
    if (--run.left == 0 && run.first_message != 0 && !run.is_complete())
      note_of_run(port, FactKind::WorkflowBroken, job, run);
  }

  static void note_of_run(auto port, FactKind kind, const Job& job, const WorkflowRun& run) {
    const bool is_broken = kind == FactKind::WorkflowBroken;
    port.note(kind, job,
              {.reason = is_broken ? run.last_setback : Reason::None,
               .started = run.started,
               .workflow = run.name.workflow,
               .run = run.first_message,
               .other_message = is_broken ? run.set_back_at : 0,
               .job = run.name.path});
  }

  /// Without `until`, a run ends once nothing is left but such loops and what they publish.
  void watch_for_loop(auto port, const Job& job, Ties& ties) {
    if (!ties.is_in_loop && families.begins_loop(ties)) {
      ties.is_in_loop = true;
      if (std::ranges::count(loops_, job.task, &Loop::task) == 0)
        loops_.push_back({job.number, job.task, ties.generation, Reason::None, Reason::PublishesItself});
    }
    if (!ties.is_in_loop) return;
    ++in_loops_;
    const bool is_watched = scenario_.until != kNever;
    if (++laps_ > (is_watched ? kMostObserved : kMostWasted) ||
        (!is_watched && port.publisher().is_done() && port.jobs_left() == in_loops_))
      port.end_run(Stop::Loop);
  }

  const Scenario& scenario_;
  Arrivals arrivals_;
  Outbox starting_;  // The first step of the workflow that is being started.
  std::size_t next_ = 0;
  std::uint32_t started_of_batch_ = 0;
  bool awaits_workflows_ = false;
  std::vector<Loop> loops_;
  std::size_t in_loops_ = 0;
  std::uint64_t laps_ = 0;
};

}  // namespace acksim::workload
