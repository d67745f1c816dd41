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
  using Port<World>::Port, Port<World>::is_overfull;

  [[nodiscard]] TaskDraws& draws(TaskId task) const { return this->world().task_draws[task]; }
  [[nodiscard]] bool has_jitter() const { return this->run().has_jitter; }

  // Publishing.

  /// When the publisher next hears `on_arrival`; `Time::max()` is never.
  void arrival_at(Time time) const { this->run().calendar.schedule_arrival(time); }
  void on_all_published() const { this->run().jobs_when_done = 0; }

  [[nodiscard]] Job& new_job(std::uint32_t number, TaskId task, std::uint32_t index, Time duration,
                             bool needs_plan) const {
    return *new (&this->run().jobs.take()) Job{.published = this->now(),
                                               .duration = duration,
                                               .number = number,
                                               .index = index,
                                               .task = task,
                                               .needs_plan = needs_plan};
  }

  void publish(const Envelope envelope, Time delay, Reason reason) const {
    this->world().broker.publish(this->world().broker_port(), envelope, delay, reason);
  }

  // Working.

  void work_until(Time time, Delivery& delivery) const {
    this->assert_that(time >= this->now(), "time never goes back");
    this->run().calendar.schedule(time, WorkDue{&delivery, this->new_timer(delivery)});
  }

  void on_work_end(Delivery& delivery) const {
    this->world().workers.with(
        delivery.worker, [&](auto& worker) { worker.on_work_end(this->world().worker_port(), delivery); });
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
