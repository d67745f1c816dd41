#pragma once

#include <concepts>
#include <span>

#include "models/contract/connection.hpp"
#include "models/contract/kinds.hpp"
#include "models/contract/port.hpp"
#include "models/settings/broker_outages.hpp"

namespace acksim {

/// All that a broker may do to the rest of the world. It also schedules the frames of events.hpp.
template <class World>
class BrokerPort : public Port<World> {
 public:
  using Port<World>::Port, Port<World>::is_overfull, Port<World>::release;

  /// The broker has one more copy of the job's message, until it calls `release`.
  static void hold(Job& job) { ++job.copies; }

  /// For a message on its way to a queue.
  void arrives_after(Time delay, typename World::Event event) const {
    if (delay >= this->kShortDelay) return this->at(this->now() + delay, event);
    this->assert_that(delay >= 0s, "time never goes back");
    this->run().calendar.schedule_slow(this->now() + delay, event);
  }

  /// The broker then sets the delivery's tag and ticket, and gets it to its worker.
  [[nodiscard]] Delivery& new_delivery(const Envelope& envelope, WorkerId worker, Stamp connection,
                                       bool redelivered) const {
    this->assert_that(envelope.job->copies > 0, "a settled message is not delivered");
    Delivery& delivery = this->run().deliveries.take();
    delivery.envelope.assign(envelope);
    delivery.id = ++this->run().deliveries_made;
    delivery.connection = connection;
    delivery.worker = worker;
    delivery.slot = kNone;
    delivery.execution = 0;
    delivery.redelivered = redelivered;
    delivery.has_run = delivery.is_answered = delivery.is_shared = false;
    delivery.points_passed = {};
    envelope.job->dropped = false;
    hold(*envelope.job);
    this->note(FactKind::Delivered, delivery);
    return delivery;
  }

  /// Instead of a `Deliver` frame, for a client that lives inside the worker.
  void hand_over(Delivery& delivery) const {
    this->world().workers.with(delivery.worker,
                               [&](auto& worker) { worker.receive(this->world().worker_port(), delivery); });
  }

  /// A fetch has come to its end, with a batch or without.
  void wake(WorkerId id) const {
    this->world().workers.with(id, [&](auto& worker) { worker.on_fetched(this->world().worker_port()); });
  }

  [[nodiscard]] Silence silence_of(WorkerId id) const {
    return this->world().workers.with(id, [](const auto& worker) { return worker.silence(); });
  }

  /// How much longer this worker cannot connect.
  [[nodiscard]] Time refused_for(WorkerId id) const { return this->world().worker_port().refused_for(id); }

  // For a `Shelf`.

  /// Only the broker knows of it. An outage of the broker would need all of its messages at once.
  [[nodiscard]] bool can_pack(const Envelope& envelope) const {
    const Job& job = *envelope.job;
    return job.copies == 1 && job.executions == 0 && !job.has_ties && !envelope.has_eta() &&
           !this->world().publisher.meets_outages();
  }

  void on_packed(Job& job) const {
    job.copies = 0;
    this->run().jobs.give_back(job);
    ++this->run().packed_jobs;
  }

  [[nodiscard]] Job& unpack(const Job& job) const {
    --this->run().packed_jobs;
    return this->run().jobs.take() = job;
  }

  /// Observation ends while it is packed.
  void leave_unfinished(const Job& job) const {
    count_ready(job);
    this->world().settle_unfinished(job);
  }

  /// A copy is still ready when observation ends, or will stay so for good.
  void count_ready(const Job& job) const { this->run().listener.count_ready(job.task); }
};

/// A broker during a run, together with its client library and the network between the two. `Events` lists
/// its own events, and it has a `handle(port, event)` for each.
template <class Model, class Port>
concept Broker =
    std::constructible_from<Model, const Description&, std::span<const WorkerSpec>> &&
    requires(Model broker, Port port, WorkerId worker, QueueId queue, Envelope envelope, Delivery delivery,
             Subscription subscription, Stamp connection, Time time, Reason reason, bool flag) {
      typename Model::Events;
      { Model::kind() } -> std::same_as<const BrokerKind&>;
      broker.reset();
      broker.finish(port);  // Observation ends: it counts what is still ready.

      broker.publish(port, envelope, time, reason);  // It is in its queue after that time.

      broker.expect(port, worker, time, time);  // It boots: when it is ready, and its head start.
      broker.open(port, subscription, connection);
      broker.answer(port, delivery, time);  // Its verdict, after work that slept so long.
      broker.cancel(port, worker);          // It wants no more, and keeps what it holds.
      broker.close(port, worker, reason);   // By the worker, or by its death.
      broker.cut(port, worker);             // By the network.
      broker.set_frozen(port, worker, flag);
      broker.on_silence(port, worker);  // It has stopped serving its connection.

      { broker.awaits(delivery) } -> std::same_as<bool>;  // An answer would still arrive.
      { broker.depth(queue) } -> std::same_as<QueueDepth>;
      { broker.copies() } -> std::same_as<std::size_t>;
      { broker.has_copies_outside_queues() } -> std::same_as<bool>;
    };

/// One whose description says that it `can_go_down`.
template <class Model, class Port>
concept FallibleBroker = requires(Model broker, Port port, BrokerOutage outage) {
  broker.expect_kill(port);      // From its last snapshot or start on, it notes what that kill would undo.
  broker.go_down(port, outage);  // It cuts every connection, and keeps only what survives.
};

/// One that sends messages by itself, as far as a window allows. It confirms a new one with `WindowGranted`.
template <class Model, class Port>
concept PushingBroker = Broker<Model, Port> && !Model::kIsPulled &&
                        requires(Model broker, Port port, WorkerId worker, std::uint32_t window) {
                          broker.set_window(port, worker, window);
                        };

/// One from which a worker's loop fetches each message.
template <class Model, class Port>
concept PulledBroker =
    Broker<Model, Port> && Model::kIsPulled && requires(Model broker, Port port, WorkerId worker, Poll poll) {
      { Model::kFetchesBatches } -> std::convertible_to<bool>;    // Then it wakes the worker after each.
      { broker.poll(port, worker, poll) } -> std::same_as<bool>;  // False if it needs another pass.
      broker.on_read_timeout(port, worker);  // A cooperative worker that fetches nothing has heard nothing.
      // When its client will next wake the worker without a message.
      { broker.next_empty_answer(port, worker) } -> std::same_as<Time>;
    };

}  // namespace acksim
