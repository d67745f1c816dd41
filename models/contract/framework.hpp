#pragma once

#include <concepts>
#include <utility>

#include "models/contract/connection.hpp"
#include "models/contract/kinds.hpp"
#include "models/contract/port.hpp"

namespace acksim {

/// All that a worker may do to the rest of the world.
template <class World>
class WorkerPort : public Port<World> {
 public:
  using Port<World>::Port, Port<World>::assert_that, Port<World>::kIsObserved, Port<World>::note;

  static constexpr bool kIsPulled = World::kIsPulled;
  static constexpr bool kFetchesBatches = World::kFetchesBatches;

  // Its connection; see the concepts in broker.hpp. The subscription has to outlive the call.

  void open(const Subscription& subscription, Stamp connection) const {
    broker().open(to_broker(), subscription, connection);
  }
  void set_window(WorkerId id, std::uint32_t window) const { broker().set_window(to_broker(), id, window); }
  [[nodiscard]] bool poll(WorkerId id, Poll poll) const { return broker().poll(to_broker(), id, poll); }
  [[nodiscard]] Time next_empty_answer(WorkerId id) const {
    return broker().next_empty_answer(to_broker(), id);
  }
  void on_read_timeout(WorkerId id) const { broker().on_read_timeout(to_broker(), id); }
  /// For a timer that a worker may set again and again, even if its tasks wait for ever.
  void on_tick() const { world().end_watch.on_worker_tick(world()); }
  void cancel(WorkerId id) const { broker().cancel(to_broker(), id); }
  void close(WorkerId id, Reason reason) const { broker().close(to_broker(), id, reason); }
  void on_silence(WorkerId id) const { broker().on_silence(to_broker(), id); }

  /// Sends the delivery's verdict.
  void answer(Delivery& delivery, Time slept) const {
    assert_that(!delivery.is_answered, "a delivery is answered once");
    const auto [answer, reason] = delivery.verdict;
    delivery.is_answered = true;
    note(answer == Answer::Ack ? FactKind::AckSent : FactKind::RejectSent, delivery,
         {.reason = reason, .requeue = answer == Answer::Requeue});
    if (kIsObserved && !broker().awaits(delivery))
      note(FactKind::AckLost, delivery, {.reason = Reason::ChannelClosed});
    if (watches_points() && delivery.execution > 0) [[unlikely]] {
      pauses_at(Point::AckInFlight, delivery);
    }
    broker().answer(to_broker(), delivery, slept);
  }

  void publish(const Envelope& envelope, Reason reason, Time delay) const {
    world().publisher.send(world().workload_port(), envelope, reason, delay);
  }

  /// How much longer the broker refuses this worker a new connection.
  [[nodiscard]] Time refused_for(WorkerId id) const {
    return std::max(world().supervisor.refused_until(id), this->now()) - this->now();
  }

  /// The broker will never accept this worker.
  void on_refused(WorkerId id) const { world().end_watch.on_refused(id); }

  // The work. When it has come to its end, the worker hears `on_work_end` and calls `end_work`.

  void begin_work(Delivery& delivery, const WorkerSpec& worker) const {
    world().executor.begin(world().workload_port(), delivery, worker);
  }

  void end_work(Delivery& delivery, Outcome outcome, Reason reason) const {
    world().executor.end(world().workload_port(), delivery, outcome, reason);
  }

  /// Keeps the work from getting further than its next stage, or lets it go on.
  void freeze_work(Delivery& delivery, bool is_frozen) const {
    is_frozen ? world().executor.freeze(world().workload_port(), delivery)
              : world().executor.thaw(world().workload_port(), delivery);
  }

  /// The failure that the execution has met, if it is one of its task's.
  [[nodiscard]] const workload::Failure* failure_of(const Delivery& delivery) const {
    return world().executor.failure_of(world().workload_port(), delivery);
  }

  [[nodiscard]] Random backoff_draws(const Delivery& delivery) const {
    return world().task_draws[delivery.job().task].for_backoff(delivery.job().index, delivery.execution);
  }

  /// When a success was last stored under the message's id, if results are stored; -kNever if there was none.
  [[nodiscard]] Time success_stored(const Delivery& delivery) const {
    const Job& job = delivery.job();
    if (job.has_ties) return world().executor.tied().success_stored(delivery);
    return job.succeeded ? job.last_ended : -kNever;
  }

  /// How long the process that runs the delivery takes until it can publish.
  [[nodiscard]] Time connect_to_publish(const Delivery& delivery) const {
    return world().follow_ups.processes.connect(world().workload_port(), delivery);
  }

  /// For a message that `has_ties`: its error links and its chord hear of any end but a success.
  void report_end(const Delivery& delivery, TaskEnd end) const {
    world().executor.tied().report(world().workload_port(), delivery, end);
  }
  void report_revoked(const Delivery& delivery) const {
    world().executor.tied().report_revoked(world().workload_port(), delivery);
  }

  /// The worker is done with the delivery.
  void let_go(Delivery& delivery) const {
    assert_that(delivery.id != 0, "a delivery is released once");
    if (delivery.is_shared) [[unlikely]] {
      delivery.is_shared = false;
      return;
    }
    assert_that(!delivery.work.is_running, "work ends before its delivery is released");
    delivery.timer = 0;
    if (kIsObserved) delivery.id = 0;
    this->run().deliveries.give_back(delivery);
    this->release(delivery.job());
  }

  /// The worker will do no more about this delivery, however far it has come.
  [[gnu::noinline, gnu::cold]] void abandon(Delivery& delivery, Reason reason) const {
    if (delivery.work.is_running) {
      end_work(delivery, Outcome::Killed, reason);
    } else if (!delivery.has_run) {
      note(FactKind::Forgotten, delivery, {.reason = reason});
      if (delivery.redelivered) world().end_watch.on_repeat(world(), delivery, nullptr);
    } else if (!std::exchange(delivery.is_answered, true)) {
      note(FactKind::AckLost, delivery, {.reason = reason});
    }
    let_go(delivery);
  }

  void abandon_all(List<Delivery>& deliveries, Reason reason) const {
    while (!deliveries.empty()) abandon(take_front(deliveries), reason);
  }

  // Faults at a point.

  [[nodiscard]] bool watches_points() const {
    return world().faults.watches_points(world().operations_port());
  }

  /// True if a fault strikes here, so that the caller has to take this step again afterwards.
  bool pauses_at(Point point, Delivery& delivery) const {
    return world().faults.pauses_at(world().operations_port(), point, delivery);
  }

  /// An early ack has nothing between it and the start, so the point before it is here too.
  [[nodiscard]] bool pauses_before_start(Delivery& delivery, bool acks_early) const {
    if (!watches_points()) return false;
    delivery.execution = delivery.job().executions + 1;
    return pauses_at(Point::BeforeStart, delivery) || (acks_early && pauses_at(Point::BeforeAck, delivery));
  }

  // Its process.

  /// A task, or a lack of memory, kills the whole worker, which then hears `die`.
  void crash(WorkerId id, Reason reason = Reason::Crash) const {
    world().supervisor.signal(world().operations_port(), id, Signal::Kill, Target::Group, reason);
  }

  /// What the child kept between tasks is free.
  void on_child_gone(WorkerId id, std::uint32_t slot) const {
    world().executor.on_process_gone(world().workload_port(), id, slot);
  }

  void on_exit(WorkerId id, Reason reason) const {
    world().supervisor.on_exit(world().operations_port(), id, reason);
  }

 private:
  using Port<World>::world;

  [[nodiscard]] auto& broker() const { return world().broker; }
  [[nodiscard]] auto to_broker() const { return world().broker_port(); }
};

/// One worker of a framework during a run. `Events` lists its own events, each of which names a worker or a
/// delivery, and it has a `handle(port, event)` for each. `Shared` is what all its workers have in common.
template <class Model, class Port>
concept Framework =
    std::constructible_from<typename Model::Shared, const Description&> &&
    std::constructible_from<Model, typename Model::Shared&, const WorkerSpec&> &&
    requires(Model worker, typename Model::Shared shared, Port port, Delivery delivery, Stamp connection,
             std::uint32_t slot, Signal signal, Target target, Reason reason, Time time, bool flag) {
      typename Model::Events;
      { Model::kind() } -> std::convertible_to<const FrameworkKind&>;
      { Model::kCanPull } -> std::convertible_to<bool>;  // Then it also has `on_fetched(port)`.
      shared.reset();
      worker.reset();

      worker.start(port, flag, time);  // Whether for the first time, and the head start of its timers.
      worker.receive(port, delivery);
      worker.on_computing(port, delivery);  // Its work is on a CPU from now to its end.
      worker.on_work_end(port, delivery);
      worker.on_window_granted(port, connection);
      worker.on_closed(port, connection, reason);

      worker.on_signal(port, signal, target, reason);  // TERM or QUIT.
      worker.signal_child(port, slot, signal);
      worker.set_frozen(port, flag);
      worker.die(port, reason);  // It abandons all that it has, closes its connection and calls `on_exit`.

      { worker.silence() } -> std::same_as<Silence>;
      { worker.delivery_in(slot) } -> std::same_as<Delivery*>;
    };

}  // namespace acksim
