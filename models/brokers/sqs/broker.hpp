#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <boost/container/flat_map.hpp>

#include "models/brokers/sqs/kind.hpp"
#include "models/brokers/sqs/service.hpp"
#include "models/contract/events.hpp"
#include "models/contract/worker_spec.hpp"

namespace acksim::sqs {

/// One long poll. SQS goes on serving it when its worker has stopped listening.
struct Receive : Link {
  WorkerId worker = 0;
  Stamp connection = 0;
  Stamp timer = 0;  // Of its `Lapse`, while it waits.
  QueueId queue = 0;
  std::uint32_t count = 0;
  Batch batch;
};

/// What a worker's SQS transport keeps.
struct Client {
  const WorkerSpec* spec = nullptr;
  const TransportOptions* options = nullptr;
  Stamp connection = 0;
  bool is_listening = false;
  bool is_frozen = false;
  Time opened{};
  Time last_pass{};
  std::uint32_t window = 0;
  std::uint32_t answers = 0;    // Since the last pass of its loop.
  std::uint32_t under_way = 0;  // Receives, or the sleep of a green worker.
  std::vector<QueueId> idle;    // The queues that have no receive, in the order in which they get one.
  List<Receive> unsent;         // They wait for one of the HTTP client's connections.
  List<Receive> unread;         // By a frozen worker.
  boost::container::flat_map<Stamp, Message*> held;  // By receipt.

  // Of a green worker's call to `drain_events`.
  Time began_draining{};
  std::size_t queues_tried = 0;

  [[nodiscard]] bool is_green() const { return spec->rules->is_cooperative; }

  /// How many messages it asks for while it counts this many as unacked.
  [[nodiscard]] std::uint32_t room(std::size_t unacked) const {
    if (window == 0) return kLargestBatch;
    return unacked >= window ? 0 : std::min(window - static_cast<std::uint32_t>(unacked), kLargestBatch);
  }
};

/// Celery's transport for SQS. On an event loop each queue has its own chain of long polls, and each of them
/// asks for all the room in the window. A green worker polls one queue after another, and waits for each.
class Broker {
 public:
  struct ReceiveArrives {
    static constexpr bool kIsPeriodic = true;
    Receive* receive;
  };
  struct Lapse {
    static constexpr bool kIsPeriodic = true;
    Receive* receive;
    Stamp timer;
  };
  struct AnswerArrives {
    static constexpr bool kIsPeriodic = true;
    Receive* receive;
  };
  struct SleepEnds {
    static constexpr bool kIsPeriodic = true;
    WorkerId worker;
    Stamp connection;
  };
  using Events =
      TypeList<Service::Arrive, Service::Reappear, ReceiveArrives, Lapse, AnswerArrives, SleepEnds>;

  static constexpr bool kIsPulled = true;
  static constexpr bool kFetchesBatches = true;
  static const BrokerKind& kind() { return sqs::kind(); }

  Broker(const Description& description, std::span<const WorkerSpec> workers)
      : service_(description), waiting_(description.queues.size()), clients_(workers.size()) {
    for (const WorkerSpec& worker : workers) {
      clients_[worker.id].spec = &worker;
      clients_[worker.id].options = &description.scenario.groups[worker.group].models.get<TransportOptions>();
    }
  }

  void reset() {
    service_.reset();
    receives_.clear();
    for (List<Receive>& receives : waiting_) receives.clear();
    for (Client& client : clients_) client = {.spec = client.spec, .options = client.options};
  }

  void finish(auto port) { service_.finish(port); }

  [[nodiscard]] bool awaits(const Delivery& delivery) const { return service_.accepts(receipt_of(delivery)); }
  [[nodiscard]] std::size_t copies() const { return service_.copies(); }
  [[nodiscard]] bool has_copies_outside_queues() const { return service_.has_invisible(); }
  [[nodiscard]] QueueDepth depth(QueueId id) const { return service_.depth(id); }

  [[nodiscard]] bool can_move_a_message(auto /*port*/, Service::Reappear event) const {
    return service_.depth(event.queue).unacked > 0;
  }
  [[nodiscard]] bool can_move_a_message(auto /*port*/, SleepEnds event) const {
    return has_work(event.worker, event.connection);
  }
  template <class Event>
    requires requires(Event event) { event.receive; }
  [[nodiscard]] bool can_move_a_message(auto /*port*/, Event event) const {
    if constexpr (requires { event.timer; }) {
      if (event.timer != event.receive->timer) return false;
    }
    return !event.receive->batch.empty() || has_work(event.receive->worker, event.receive->connection);
  }

  [[nodiscard]] bool serves_only_loops(Service::Reappear event) const {
    return service_.hides_only_loops(event.queue);
  }
  [[nodiscard]] static bool serves_only_loops(PeriodicEvent auto /*event*/) { return true; }

  void publish(auto port, const Envelope envelope, Time delay, Reason reason) {
    service_.send(port, envelope, delay, reason);
  }

  // SQS knows nothing of its clients.
  static void expect(auto /*port*/, WorkerId /*worker*/, Time /*ready*/, Time /*head_start*/) {}
  static void on_silence(auto /*port*/, WorkerId /*worker*/) {}
  static void on_read_timeout(auto /*port*/, WorkerId /*worker*/) {}
  static void cut(auto port, WorkerId /*worker*/) { port.assert_that(false, "no connection to SQS is cut"); }

  [[gnu::noinline]] void open(auto port, const Subscription& subscription, Stamp connection) {
    Client& client = clients_[subscription.worker];
    client.connection = connection;
    client.is_listening = true;
    client.opened = subscription.opened;
    client.answers = client.under_way = 0;
    client.idle.assign(client.spec->queues.begin(), client.spec->queues.end());
    port.note(FactKind::Connected, {.worker = subscription.worker});
  }

  [[gnu::noinline]] bool poll(auto port, WorkerId worker, Poll pass) {
    Client& client = clients_[worker];
    const std::uint32_t answers = std::exchange(client.answers, 0);
    if (!client.is_listening) return true;
    client.window = pass.window;
    client.last_pass = port.now();
    if (client.is_green()) {
      if (client.under_way > 0) return true;
      client.began_draining = pass.from;
      begin_cycle(port, client, pass.from);
      return true;
    }
    std::erase_if(client.idle, [&](QueueId queue) {
      const std::uint32_t count = client.room(client.held.size() + answers_not_yet_sent(port, answers));
      if (count > 0) request(port, client, queue, count, pass.from);
      return count > 0;
    });
    return client.idle.empty() || client.room(client.held.size()) == 0;
  }

  /// The HTTP client has a timer. A loop with no socket to wait on looks up more often.
  [[nodiscard]] Time next_empty_answer(auto port, WorkerId worker) const {
    const Client& client = clients_[worker];
    if (client.under_way == 0 && !client.spec->rules->has_children)
      return first_tick_after(port.now(), client.last_pass, 100ms);
    return first_tick_after(port.now(), client.opened, port.description().broker.fetch.tick);
  }

  /// Only an ack deletes.
  [[gnu::noinline]] void answer(auto port, const Delivery& delivery, Time /*slept*/) {
    Client& client = clients_[delivery.worker];
    if (client.held.erase(delivery.ticket) == 0) return;
    ++client.answers;
    const Receipt receipt = receipt_of(delivery);
    if (delivery.verdict.answer != Answer::Ack) {
      reject(port, client, delivery);
    } else if (service_.accepts(receipt)) {
      port.note(FactKind::Acked, delivery);
      service_.remove(port, *receipt.message);
      serve(port, delivery.envelope.queue);
    }
  }

  void cancel(auto port, WorkerId worker) {
    Client& client = clients_[worker];
    client.is_listening = false;
    while (!client.unsent.empty()) discard(port, take_front(client.unsent));
    while (!client.unread.empty()) discard(port, take_front(client.unread));
  }

  void set_frozen(auto port, WorkerId worker, bool is_frozen) {
    Client& client = clients_[worker];
    client.is_frozen = is_frozen;
    while (!is_frozen && !client.unread.empty())
      port.soon(port.now(), AnswerArrives{&take_front(client.unread)});
  }

  /// A worker that closes its channel requeues what it holds.
  [[gnu::noinline]] void close(auto port, WorkerId worker, Reason reason) {
    Client& client = clients_[worker];
    cancel(port, worker);
    client.is_frozen = false;
    if (std::exchange(client.connection, 0) == 0) return;
    port.note(FactKind::Disconnected, {.reason = reason, .worker = worker});
    if (reason == Reason::ChannelClosed) {
      for (const auto& [stamp, message] : client.held)
        service_.hide_for(port, {message, stamp}, client.options->wait_time, reason);
    }
    client.held.clear();
  }

  void handle(auto port, Service::Arrive event) {
    const QueueId queue = event.message->envelope.queue;
    service_.arrive(port, event);
    serve(port, queue);
  }

  void handle(auto port, Service::Reappear event) {
    service_.reappear(port, event.queue);
    serve(port, event.queue);
  }

  void handle(auto port, ReceiveArrives event) {
    Receive& receive = *event.receive;
    waiting_[receive.queue].push_back(receive);
    serve(port, receive.queue);
    if (!receive.batch.empty()) return;
    receive.timer = port.new_stamp();
    port.at(port.now() + clients_[receive.worker].options->wait_time, Lapse{&receive, receive.timer});
  }

  void handle(auto port, Lapse event) {
    if (event.timer == event.receive->timer) send_answer(port, *event.receive);
  }

  void handle(auto port, AnswerArrives event) {
    Receive& receive = *event.receive;
    Client& client = clients_[receive.worker];
    if (receive.connection != client.connection || !client.is_listening) return discard(port, receive);
    if (client.is_frozen) return client.unread.push_back(receive);
    const bool is_empty = receive.batch.empty();
    --client.under_way;
    client.idle.push_back(receive.queue);
    for (const auto& [receipt, envelope] : receive.batch) {
      client.held.emplace_hint(client.held.end(), receipt.stamp, receipt.message);
      Delivery& delivery = port.new_delivery(envelope, receive.worker, client.connection, false);
      delivery.tag = receipt.message;
      delivery.ticket = receipt.stamp;
      port.hand_over(delivery);
    }
    discard(port, receive);
    if (!client.unsent.empty()) send(port, client, take_front(client.unsent), port.now());
    client.is_green() && is_empty ? try_next_queue(port, client, port.now()) : port.wake(client.spec->id);
  }

  void handle(auto port, SleepEnds event) {
    Client& client = clients_[event.worker];
    if (event.connection != client.connection || !client.is_listening) return;
    --client.under_way;
    client.is_frozen ? port.wake(event.worker) : begin_cycle(port, client, port.now());
  }

 private:
  static constexpr std::uint32_t kHttpConnections = 10;
  static constexpr Time kDrainTimeout = 2s;

  static Receipt receipt_of(const Delivery& delivery) {
    return {static_cast<Message*>(delivery.tag), delivery.ticket};
  }

  [[nodiscard]] bool has_work(WorkerId worker, Stamp connection) const {
    const Client& client = clients_[worker];
    return connection == client.connection && client.is_listening && !client.is_frozen &&
           (client.room(client.held.size()) > 0 || client.answers > 0) &&
           std::ranges::any_of(client.spec->queues, [&](QueueId id) { return service_.has_available(id); });
  }

  /// The loop keeps its answers and its next receives in one set, so their order is chance. A receive that
  /// comes too early finds the window still full, and waits until something else wakes the loop.
  static std::uint32_t answers_not_yet_sent(auto port, std::uint32_t answers) {
    std::uint32_t later = 0;
    while (later < answers && port.biasing_race((answers - later) / (answers - later + 1.0))) ++later;
    return later;
  }

  void request(auto port, Client& client, QueueId queue, std::uint32_t count, Time from) {
    Receive& receive = receives_.take();
    receive = {.worker = client.spec->id, .connection = client.connection, .queue = queue, .count = count};
    client.under_way < kHttpConnections ? send(port, client, receive, from)
                                        : client.unsent.push_back(receive);
  }

  static void send(auto port, Client& client, Receive& receive, Time from) {
    ++client.under_way;
    port.soon(from + port.trip(client.spec->costs->charge(Cost::PopToBroker)), ReceiveArrives{&receive});
  }

  /// SQS does not say which of the receives that wait gets a message. Usually here it is the oldest.
  void serve(auto port, QueueId queue) {
    while (!waiting_[queue].empty()) {
      Receive& receive = next_to_serve(port, waiting_[queue]);
      service_.receive(port, queue, receive.worker, receive.count, receive.batch);
      if (receive.batch.empty()) return;
      send_answer(port, receive);
    }
  }

  static Receive& next_to_serve(auto port, List<Receive>& waiting) {
    auto chosen = waiting.begin();
    while (std::next(chosen) != waiting.end() && port.race(0.5)) ++chosen;
    return *chosen;
  }

  void send_answer(auto port, Receive& receive) {
    unlink(receive);
    receive.timer = 0;
    const Time trip = port.trip(clients_[receive.worker].spec->costs->charge(Cost::QueueToWorker));
    port.soon(port.now() + trip, AnswerArrives{&receive});
  }

  void discard(auto port, Receive& receive) {
    for (const Received& received : receive.batch) port.release(*received.envelope.job);
    receive.batch.clear();
    receives_.give_back(receive);
  }

  void begin_cycle(auto port, Client& client, Time from) {
    client.queues_tried = 0;
    try_next_queue(port, client, from);
  }

  /// A green worker gets back to its acks only when a queue has given it something, or when all were empty.
  void try_next_queue(auto port, Client& client, Time from) {
    const std::uint32_t count = client.room(client.held.size());
    if (count > 0 && client.queues_tried++ < client.spec->queues.size()) {
      const QueueId queue = client.idle.front();
      client.idle.erase(client.idle.begin());
      return request(port, client, queue, count, from);
    }
    if (from - client.began_draining >= kDrainTimeout) return port.wake(client.spec->id);
    ++client.under_way;
    port.at(from + std::min(client.options->polling_interval, kDrainTimeout),
            SleepEnds{client.spec->id, client.connection});
  }

  /// A requeue hides the message for one long poll. Any other reject leaves it hidden, unless kombu's
  /// `backoff_policy` has a time for it.
  void reject(auto port, const Client& client, const Delivery& delivery) {
    const Receipt receipt = receipt_of(delivery);
    if (!receipt.is_current()) return;
    Reason reason = Reason::VisibilityTimeout;
    if (delivery.verdict.answer == Answer::Requeue) {
      reason = Reason::RequeueHides;
      service_.hide_for(port, receipt, client.options->wait_time, Reason::Rejected);
    } else if (const auto pause = backoff_of(port.description().scenario, client, *receipt.message)) {
      reason = Reason::BackoffPolicy;
      service_.hide_for(port, receipt, *pause, Reason::Rejected);
    }
    port.note(FactKind::Delayed, delivery, {.reason = reason, .until = Time{receipt.message->rank}});
  }

  static std::optional<Time> backoff_of(const Scenario& scenario, const Client& client,
                                        const Message& message) {
    const auto queue = client.options->predefined_queues.find(scenario.queues[message.envelope.queue].name);
    if (queue == client.options->predefined_queues.end()) return std::nullopt;
    const auto& [policy, tasks] = queue->second;
    const auto step = policy.find(message.receives);
    if (step == policy.end() ||
        std::ranges::count(tasks, scenario.tasks[message.envelope.job->task].name) == 0)
      return std::nullopt;
    return step->second;
  }

  Service service_;
  std::vector<List<Receive>> waiting_;  // By queue.
  std::vector<Client> clients_;
  Pool<Receive> receives_;
};

}  // namespace acksim::sqs
