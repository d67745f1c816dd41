#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "models/brokers/rabbitmq/server.hpp"
#include "models/brokers/redis/broker.hpp"
#include "models/contract/port.hpp"
#include "models/frameworks/amqp/consumer.hpp"
#include "models/frameworks/celery/worker.hpp"
#include "sim/branchless.hpp"

namespace acksim {

/// The part of the port that joins the broker and the workers. Frames to RabbitMQ take time and keep their
/// order; Redis's transport lives inside the worker, so its calls are direct.
template <class World, class Listener>
class Wiring : public Kernel<Listener> {
 public:
  using Plain = amqp::Consumer<World>;
  using Celery = celery::Worker<World>;
  using Kernel<Listener>::now;

  Wiring(World& world, const Scenario& scenario, Listener listener)
      : Kernel<Listener>(scenario, std::move(listener)),
        is_redis_(scenario.broker.kind == BrokerKind::Redis),
        rabbitmq_(world, scenario.broker.rabbitmq, scenario.queues),
        redis_(world, scenario.broker.network_delay) {}

  /// Calls `act` with the model of this worker. A plain consumer does so little for each event that it pays
  /// to be given the port, so for one of those `act` gets that too.
  decltype(auto) with_worker(WorkerId worker, auto act) {
    End& end = ends_[worker];
    if (!end.celery) [[likely]] {
      return act(*end.plain, world());
    }
    return act(*end.celery);
  }

  // From publishers.

  void publish(const Envelope envelope, Reason reason, Time delay = {}) {
    const Charge& to_queue = this->layout().route(envelope.queue).to_queue;
    const bool varies = to_queue.constant < 0s;
    delay += this->cost(to_queue);
    if (varies && this->has_jitter_ && reason == Reason::FirstPublish) delay = keep_order(delay);
    if (is_redis_) return redis_.publish(envelope, delay, reason);
    if (envelope.has_eta() && this->layout().route(envelope.queue).delays_in_broker) [[unlikely]] {
      delay += std::chrono::floor<std::chrono::seconds>(envelope.eta - now());
      reason = Reason::DelayOver;
      this->note(FactKind::Delayed, *envelope.job,
                 {.reason = Reason::BrokerDelay,
                  .queue = envelope.queue,
                  .retries = envelope.retries,
                  .until = now() + delay});
    }
    rabbitmq_.publish(envelope, delay, reason);
  }

  // From workers.

  void send_subscribe(WorkerId worker, Stamp connection, Subscription& subscription) {
    if (is_redis_) return redis_.subscribe(worker, connection);
    const Event frame{EventKind::Subscribe, worker, 0, connection, &subscription};
    End& end = ends_[worker];
    const Time usual = now() + this->spec(worker).costs->of(Cost::Subscribe) + this->network_delay_;
    if (usual >= 0s) return send(worker, Cost::Subscribe, frame);
    // Jitter must not make a worker that consumes by time zero miss the first burst.
    end.last_arrival = later(end.last_arrival, usual);
    this->soon(end.last_arrival, frame);
  }

  void send_qos(WorkerId worker, std::uint32_t window) {
    send(worker, Cost::AckToBroker, Event{EventKind::Qos, worker, 0, window});
  }

  void send_cancel(WorkerId worker) {
    is_redis_ ? redis_.cancel(worker) : send(worker, Cost::AckToBroker, Event{EventKind::Cancel, worker});
  }

  void send_close(WorkerId worker, Reason reason) {
    if (is_redis_) return redis_.close(worker, reason);
    send(worker, reason == Reason::SocketClosed ? Cost::SocketClose : Cost::AckToBroker,
         Event{EventKind::Close, worker, reason});
  }

  void poll(WorkerId worker, std::uint32_t window, bool wants_more, Time from) {
    redis_.poll(worker, window, wants_more, from);
  }
  [[nodiscard]] Time next_empty_answer(WorkerId worker) const { return redis_.next_empty_answer(worker); }
  void on_silence(WorkerId worker) {
    if (!is_redis_) rabbitmq_.watch(worker);
  }

  // From the broker.

  void hand_to_worker(Delivery& delivery) { ends_[delivery.worker].celery->receive(delivery); }

  [[nodiscard]] Silence silence_of(WorkerId worker) {
    return with_worker(worker, [](const auto& model, auto&...) { return model.silence(); });
  }

  // From operations.

  [[nodiscard]] Delivery* delivery_in(WorkerId worker, std::uint32_t slot) {
    return with_worker(worker, [&](const auto& model, auto&...) { return model.delivery_in(slot); });
  }

  void on_launch(WorkerId worker, Time ready, Time head_start) {
    if (is_redis_) redis_.expect(worker, ready, head_start);
  }

  /// A plain consumer has no handler for TERM or QUIT, and so dies of them.
  void ask_to_leave(WorkerId worker, Signal signal, Target target, Reason reason) {
    End& end = ends_[worker];
    end.plain ? end.plain->die(world(), reason) : end.celery->on_signal(signal, target);
  }

  void signal_child(WorkerId worker, std::uint32_t slot, Signal signal) {
    End& end = ends_[worker];
    end.plain ? end.plain->die(world(), Reason::Fault) : end.celery->signal_child(slot, signal);
  }

  void freeze_main(WorkerId worker, bool is_frozen) {
    with_worker(worker, [&](auto& model, auto&... port) { model.set_frozen(port..., is_frozen); });
    is_redis_ ? redis_.set_frozen(worker, is_frozen) : rabbitmq_.watch(worker);
  }

  void cut_connection(WorkerId worker) {
    if (!is_redis_) rabbitmq_.hang_up(worker, Reason::ConnectionCut);
  }

  /// How many messages are in the queues that a group consumes.
  [[nodiscard]] std::uint32_t backlog_of(std::uint32_t group, bool with_unacked) const {
    const std::vector<QueueId>& queues = this->scenario().groups[group].queues;
    std::uint32_t length = 0;
    for (auto queue = queues.begin(); queue != queues.end(); ++queue) {
      if (std::find(queues.begin(), queue, *queue) != queue) continue;
      length += is_redis_ ? redis_.database().queue(*queue).ready() : rabbitmq_.queue(*queue).ready.size();
      if (with_unacked)
        length += is_redis_ ? redis_.database().queue(*queue).unacked : rabbitmq_.queue(*queue).unacked;
    }
    return length;
  }

  [[nodiscard]] bool has_messages_for(WorkerId worker) const {
    return this->deliveries_.in_use() > 0 || redis_.database().has_unlisted() ||
           backlog_of(this->scenario().workers[worker].group, true) > 0;
  }

  [[nodiscard]] bool is_redis() const { return is_redis_; }
  [[nodiscard]] const auto& redis() const { return redis_; }

 protected:
  /// A worker's end of its connection.
  struct End {
    Charge to_broker;
    Time last_arrival{};  // Of its frames at the broker.
    std::unique_ptr<Celery> celery;
    std::optional<Plain> plain;
  };

  void wire(World& world) {
    const Scenario& scenario = this->scenario();
    const auto group_of = [&](WorkerId worker) -> const WorkerGroup& {
      return scenario.groups[scenario.workers[worker].group];
    };
    ends_.resize(scenario.workers.size());
    for (const WorkerSpec& spec : this->layout().workers()) {
      const WorkerGroup& group = group_of(spec.id);
      ends_[spec.id].to_broker = spec.costs->charge(Cost::AckToBroker);
      if (group.kind == WorkerKind::Amqp) {
        ends_[spec.id].plain.emplace(spec, group.consumer, world.watches_points());
      } else {
        const celery::App& app = this->layout().app(scenario.workers[spec.id].group);
        ends_[spec.id].celery = std::make_unique<Celery>(world, spec, app, gossip_);
      }
      if (is_redis_)
        redis_.add_client(spec, scenario.workers[spec.id].group, group.transport,
                          !group.launch.without_mingle, !group.launch.without_gossip);
    }
    if (is_redis_) return redis_.add_queues(scenario.queues.size());
    rabbitmq_.wire(this->layout().workers(), scenario.queues.size(),
                   [&](WorkerId worker) { return group_of(worker).consumer.consumer_priority; });
  }

  void reset_models() {
    is_redis_ ? redis_.reset() : rabbitmq_.reset();
    gossip_.reset();
    last_publish_ = {};
    for (End& end : ends_) {
      end.last_arrival = -kNever;
      end.celery ? end.celery->reset() : end.plain->reset();
    }
  }

  void transmit_answer(const Delivery& delivery, Time slept) {
    if (is_redis_) return redis_.answer(delivery, delivery.verdict.answer);
    End& end = ends_[delivery.worker];
    send(end, end.to_broker,
         Event{EventKind::Answer, delivery.worker, delivery.verdict.answer, delivery.ticket, delivery.tag},
         slept + this->round_trip());
  }

  bool is_redis_;
  rabbitmq::Broker<World> rabbitmq_;
  std::vector<End> ends_;
  redis::Broker<World> redis_;

 private:
  World& world() { return static_cast<World&>(*this); }

  void send(WorkerId worker, Cost cost, Event frame) {
    send(ends_[worker], this->spec(worker).costs->charge(cost), frame, {});
  }

  void send(End& end, const Charge& charge, Event frame, Time slept) {
    end.last_arrival = later(end.last_arrival, now() + this->trip(charge, slept));
    this->soon(end.last_arrival, frame);
  }

  /// However the costs vary, a publisher's messages arrive in the order in which it sent them.
  Time keep_order(Time delay) {
    last_publish_ = later(last_publish_, now() + delay);
    return last_publish_ - now();
  }

  Time last_publish_{};
  celery::Gossip gossip_;
};

}  // namespace acksim
