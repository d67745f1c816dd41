#pragma once

#include "models/contract/port.hpp"
#include "models/workload/task_draws.hpp"

namespace acksim::workload {

/// Something is due in a delivery's work: its end, or a stage on the way.
struct WorkDue {
  Delivery* delivery;
  Stamp timer;

  /// With many workers, a delivery has left the processor's cache by the time that its work ends.
  void prefetch() const {
    if (delivery == nullptr) return;
    const auto* const bytes = reinterpret_cast<const char*>(delivery);
    __builtin_prefetch(bytes);
    __builtin_prefetch(bytes + sizeof(Delivery) / 2);
    __builtin_prefetch(bytes + sizeof(Delivery) - 1);
  }
};

/// All that the publisher and the work may do to the rest of the world.
template <class World>
class WorkloadPort : public Port<World> {
 public:
  using Port<World>::Port, Port<World>::is_overfull, Port<World>::note;

  [[nodiscard]] TaskDraws& draws(TaskId task) const { return this->world().task_draws[task]; }
  [[nodiscard]] bool has_jitter() const { return this->run().has_jitter; }
  [[nodiscard]] const Random& run_draws() const { return this->run().draws; }
  [[nodiscard]] auto& publisher() const { return this->world().publisher; }
  [[nodiscard]] auto& follow_ups() const { return this->world().follow_ups; }
  [[nodiscard]] std::size_t jobs_left() const { return this->run().jobs_left(); }
  void end_run(Stop why) const { this->run().end(why); }

  // Publishing.

  /// When the publisher next hears `on_arrival`; `Time::max()` is never.
  void arrival_at(Time time) const { this->run().calendar.schedule_arrival(time); }
  void on_all_published() const { this->run().jobs_when_done = 0; }

  [[nodiscard]] Job& new_job(std::uint32_t number, TaskId task, std::uint32_t index,
                             FirstExecution first) const {
    return *new (&this->run().jobs.take()) Job{.published = this->now(),
                                               .duration = first.duration,
                                               .number = number,
                                               .index = index,
                                               .task = task,
                                               .needs_plan = first.needs_plan};
  }

  void publish(const Envelope envelope, Time delay, Reason reason) const {
    this->world().broker.publish(this->world().broker_port(), envelope, delay, reason);
  }

  /// The message never reaches the broker.
  void drop_unsent(Job& job, QueueId queue, Reason reason) const {
    job.copies = 1;
    job.dropped = true;
    note(FactKind::Dropped, job, {.reason = reason, .queue = queue});
    this->release(job);
  }

  /// An outage of the broker keeps this copy from its queue. The worker of a retry may still have another.
  void lose_unsent(const Envelope& envelope, Reason reason) const {
    ++envelope.job->copies;
    envelope.job->dropped = !is_lost_by_broker(reason);
    note(FactKind::Dropped, *envelope.job, {.reason = reason, .queue = envelope.queue});
    this->release(*envelope.job);
  }

  [[nodiscard]] bool is_up(WorkerId id) const { return this->world().supervisor.is_up(id); }

  /// How much longer the broker refuses this worker a new connection.
  [[nodiscard]] Time refused_for(WorkerId id) const { return this->world().worker_port().refused_for(id); }

  // Working.

  /// Whether TERM or QUIT has just been sent to the worker or a child of it.
  [[nodiscard]] bool is_told_to_stop(WorkerId id) const {
    return this->world().supervisor.last_told_to_stop(id) == this->now();
  }

  void work_until(Time time, Delivery& delivery) const {
    this->assert_that(time >= this->now(), "time never goes back");
    this->run().calendar.schedule(time, WorkDue{&delivery, this->new_timer(delivery)});
  }

  void on_work_end(Delivery& delivery) const {
    this->world().workers.with(
        delivery.worker, [&](auto& worker) { worker.on_work_end(this->world().worker_port(), delivery); });
  }

  void on_computing(Delivery& delivery) const {
    this->world().workers.with(
        delivery.worker, [&](auto& worker) { worker.on_computing(this->world().worker_port(), delivery); });
  }

  /// An execution other than the message's first has begun.
  void on_repeat(const Delivery& delivery, const Failure* failure) const {
    this->world().end_watch.on_repeat(this->world(), delivery, failure);
  }

  [[nodiscard]] bool watches_points() const { return this->world().worker_port().watches_points(); }

  [[nodiscard]] bool pauses_at(Point point, Delivery& delivery) const {
    return this->world().worker_port().pauses_at(point, delivery);
  }
};

}  // namespace acksim::workload
