#pragma once

#include <span>
#include <vector>

#include "models/brokers/rabbitmq/kind.hpp"
#include "models/brokers/rabbitmq/server.hpp"
#include "models/settings/broker_outages.hpp"

namespace acksim::rabbitmq {

/// RabbitMQ as the world sees it. What a worker asks for travels to the server as a frame, which takes time
/// and never overtakes another of the same worker.
class Broker {
 public:
  struct AnswerFrame {
    static constexpr bool kIsFrequent = true;
    Message* message;
    Stamp ticket;
    Answer answer;
    friend WorkerId worker_of(AnswerFrame frame) { return frame.message->consumer->worker; }
  };
  struct OpenFrame {
    const Subscription* subscription;
    Stamp connection;
    friend WorkerId worker_of(OpenFrame frame) { return frame.subscription->worker; }
  };
  struct QosFrame {
    WorkerId worker;
    std::uint32_t window;
  };
  struct CancelFrame {
    WorkerId worker;
  };
  struct CloseFrame {
    WorkerId worker;
    Reason reason;
  };
  using Events =
      TypeList<AnswerFrame, Enqueue, OpenFrame, QosFrame, CancelFrame, CloseFrame, Expiry, Inspection>;

  static constexpr bool kIsPulled = false;
  static const BrokerKind& kind() { return rabbitmq::kind(); }

  Broker(const Description& description, std::span<const WorkerSpec> workers)
      : server_(description, workers) {
    uplinks_.reserve(workers.size());
    for (const WorkerSpec& worker : workers) uplinks_.push_back({worker.costs->charge(Cost::AckToBroker)});
  }

  void reset() {
    server_.reset();
    down_until_ = -kNever;
    for (Uplink& uplink : uplinks_) uplink.last_arrival = -kNever;
  }

  void finish(auto port) { server_.queues().finish(port); }

  void publish(auto port, const Envelope envelope, Time delay, Reason reason) {
    server_.publish(port, envelope, delay, reason);
  }

  static void expect(auto /*port*/, WorkerId /*worker*/, Time /*ready*/, Time /*head_start*/) {}

  void open(auto port, const Subscription& subscription, Stamp connection) {
    const OpenFrame frame{&subscription, connection};
    const Charge charge = port.spec(subscription.worker).costs->charge(Cost::Subscribe);
    const Time usual = port.now() + charge.curve->after({}) + port.round_trip() / 2;
    // Jitter must not make a worker that consumes by time zero miss the first burst.
    send(port, subscription.worker, usual < 0s ? usual - port.now() : port.trip(charge), frame);
  }

  void set_window(auto port, WorkerId worker, std::uint32_t window) {
    send(port, worker, port.trip(uplinks_[worker].charge), QosFrame{worker, window});
  }

  void answer(auto port, const Delivery& delivery, Time slept) {
    send(port, delivery.worker, port.trip(uplinks_[delivery.worker].charge, slept + port.round_trip()),
         AnswerFrame{static_cast<Message*>(delivery.tag), delivery.ticket, delivery.verdict.answer});
  }

  void cancel(auto port, WorkerId worker) {
    send(port, worker, port.trip(uplinks_[worker].charge), CancelFrame{worker});
  }

  void close(auto port, WorkerId worker, Reason reason) {
    const Cost cost = reason == Reason::SocketClosed ? Cost::SocketClose : Cost::AckToBroker;
    send(port, worker, port.trip(port.spec(worker).costs->charge(cost)), CloseFrame{worker, reason});
  }

  void cut(auto port, WorkerId worker) { server_.hang_up(port, worker, Reason::ConnectionCut); }
  void set_frozen(auto port, WorkerId worker, bool /*is_frozen*/) { server_.watch(port, worker); }
  void on_silence(auto port, WorkerId worker) { server_.watch(port, worker); }

  void expect_kill(auto port) { server_.queues().follow_writes(port); }

  /// In a failover a worker can connect again at once, and its frames wait for the new leader.
  void go_down(auto port, const BrokerOutage& outage) {
    down_until_ = outage.ends;
    server_.go_down(port, outage.kind == BrokerFault::Kill);
    for (Uplink& uplink : uplinks_) uplink.last_arrival = later(uplink.last_arrival, outage.ends);
  }

  void handle(auto port, AnswerFrame frame) {
    server_.on_answer(port, *frame.message, frame.ticket, frame.answer);
  }
  void handle(auto port, OpenFrame frame) {
    if (port.now() < down_until_)
      return port.soon(port.now(),
                       ConnectionClosed{worker_of(frame), frame.connection, Reason::ConnectionCut});
    server_.on_subscribe(port, *frame.subscription, frame.connection);
  }
  void handle(auto port, QosFrame frame) { server_.on_qos(port, frame.worker, frame.window); }
  void handle(auto port, CancelFrame frame) { server_.on_cancel(port, frame.worker); }
  void handle(auto port, CloseFrame frame) { server_.close(port, frame.worker, frame.reason); }
  void handle(auto port, auto timer) { server_.handle(port, timer); }

  [[nodiscard]] bool awaits(const Delivery& delivery) const { return server_.awaits(delivery); }
  [[nodiscard]] std::size_t copies() const { return server_.queues().copies(); }
  [[nodiscard]] static bool has_copies_outside_queues() { return false; }
  [[nodiscard]] static bool serves_only_loops(Inspection /*event*/) { return true; }

  [[nodiscard]] QueueDepth depth(QueueId id) const {
    const Queue& queue = server_.queues()[id];
    return {queue.ready.size(), queue.unacked};
  }

 private:
  /// The way from one worker to the server.
  struct Uplink {
    Charge charge;
    Time last_arrival{};
  };

  void send(auto port, WorkerId worker, Time trip, auto frame) {
    Time& arrival = uplinks_[worker].last_arrival;
    arrival = later(arrival, port.now() + trip);
    port.soon(arrival, frame);
  }

  Server server_;
  std::vector<Uplink> uplinks_;
  Time down_until_ = -kNever;
};

}  // namespace acksim::rabbitmq
