#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "models/brokers/redis/database.hpp"
#include "models/brokers/redis/kind.hpp"
#include "models/brokers/redis/pops.hpp"
#include "models/brokers/redis/windows.hpp"
#include "models/contract/connection.hpp"
#include "models/contract/events.hpp"
#include "models/contract/worker_spec.hpp"
#include "models/protocol/fact.hpp"
#include "models/settings/broker_outages.hpp"

namespace acksim::redis {

/// Celery's transport for Redis, which plays the broker inside each worker: it pops one message at a time,
/// enters it as unacked, and sweeps for messages that have been unacked too long.
class Broker {
 public:
  struct Push {
    static constexpr bool kIsFrequent = true;
    Entry* entry;
    Reason reason;
  };
  using Events = TypeList<PopArrives, AnswerArrives, Push, FirstSweep, Sweep>;

  static constexpr bool kIsPulled = true;
  static constexpr bool kFetchesBatches = false;
  static const BrokerKind& kind() { return redis::kind(); }

  Broker(const Description& description, std::span<const WorkerSpec> workers)
      : database_(description.queues.size(), priority_steps(description.scenario)),
        pops_(description, workers),
        windows_(workers.size()) {
    const Scenario& scenario = description.scenario;
    for (const WorkerSpec& worker : workers) {
      clients_.push_back({.costs = worker.costs,
                          .options = &scenario.groups[worker.group].models.get<TransportOptions>(),
                          .group = worker.group,
                          .waiter = {.worker = worker.id},
                          .sweeps = SweepClock{worker}});
    }
  }

  [[gnu::noinline]] void reset() {
    database_.reset();
    windows_.reset();
    pops_.reset();
    for (Client& client : clients_) {
      client.sweeps.reset();
      client.connection = 0;
      client.pop = Client::Pop::None;
      client.is_frozen = false;
      client.refused_until = -kNever;
    }
  }

  void finish(auto port) { database_.finish(port); }

  [[nodiscard]] static bool awaits(const Delivery& /*delivery*/) { return true; }
  [[nodiscard]] std::size_t copies() const { return database_.copies(); }
  [[nodiscard]] bool has_copies_outside_queues() const { return database_.has_unlisted(); }

  [[nodiscard]] QueueDepth depth(QueueId id) const {
    return {database_.queue(id).ready(), database_.queue(id).unacked};
  }

  template <class AnySweep>
    requires requires(AnySweep event) { event.sweeper; }
  [[nodiscard]] bool can_move_a_message(auto /*port*/, AnySweep event) const {
    const Client& client = clients_[event.worker];
    return !database_.unacked().empty() && client.sweeps.is_own(event) && !client.is_frozen;
  }

  [[nodiscard]] static bool serves_only_loops(PopArrives /*event*/) { return true; }
  [[nodiscard]] static bool serves_only_loops(AnswerArrives /*event*/) { return true; }
  [[nodiscard]] bool serves_only_loops(FirstSweep /*event*/) const { return serves_only_loops(Sweep{}); }
  [[nodiscard]] bool serves_only_loops(Sweep /*event*/) const {
    return std::ranges::all_of(database_.unacked(),
                               [](const Entry& entry) { return entry.envelope.job->is_looping; });
  }

  void publish(auto port, const Envelope envelope, Time delay, Reason reason) {
    port.arrives_after(delay, Push{&database_.create(port, envelope), reason});
  }

  [[gnu::noinline]] void expect(auto port, WorkerId worker, Time ready, Time head_start) {
    Client& client = clients_[worker];
    client.pop_head_start = head_start % pops_.period();
    client.refused_until = port.now() + port.refused_for(worker);
    client.sweeps.start(port, ready, head_start);
  }

  [[gnu::noinline]] void open(auto port, const Subscription& subscription, Stamp connection) {
    const WorkerId worker = subscription.worker;
    Client& client = clients_[worker];
    client.connection = connection;
    // Its timers may have gone with the last connection.
    if (!client.sweeps.is_running()) expect(port, worker, port.now(), {});
    const std::span<const QueueId> queues = port.spec(worker).queues;
    client.queues.assign(queues.begin(), queues.end());
    if (client.options->queue_order_strategy == QueueOrder::Sorted) {
      std::ranges::sort(client.queues);
    } else {
      // The names pass through a set, so their order is chance.
      port.race_for_order(client.queues, client.options->keeps_chance_order());
    }
    port.note(FactKind::Connected, {.worker = worker});
  }

  bool poll(auto port, WorkerId worker, Poll pass) {
    const auto [window, wants_more, from] = pass;
    Client& client = clients_[worker];
    if (client.sweeps.is_blocked()) [[unlikely]] {
      unblock_sweeps(port, worker);
    }
    if (!wants_more || (window > 0 && windows_.size(worker) >= window)) {
      pops_.stop_reading(port, client);
    } else {
      Pops::keep_reading(port, client, from);
    }
    return true;
  }

  [[nodiscard]] Time next_empty_answer(auto port, WorkerId worker) const {
    return pops_.next_empty_answer(port, clients_[worker]);
  }

  /// An ack erases the entry, whichever copy made it. A requeue needs the entry, and goes to the back.
  void answer(auto port, const Delivery& delivery, Time /*slept*/) {
    const Answer answer = delivery.verdict.answer;
    auto& entry = *static_cast<Entry*>(delivery.tag);
    if (port.now() < clients_[delivery.worker].refused_until) [[unlikely]] {
      return port.note(FactKind::AckLost, delivery, {.reason = Reason::ConnectionCut});
    }
    if (entry.ticket != delivery.ticket) return;
    ++entry.references;  // So that it lives to the end of this.
    if (answer == Answer::Requeue) {
      restore(port, entry, delivery.worker, Reason::Rejected, false);
    } else if (database_.remove_unacked(entry)) {
      if (answer == Answer::Ack) {
        port.note(FactKind::Acked, delivery);
      } else {
        port.note(FactKind::Dropped, delivery, {.reason = Reason::Rejected});
      }
      database_.note_depth(port, entry.envelope.queue);
      --entry.references;
    }
    if (windows_.remove(entry, delivery.worker)) --entry.references;
    database_.unreference(port, entry);
  }

  /// A worker that shuts down neither pops nor sweeps.
  void cancel(auto port, WorkerId worker) {
    pops_.stop_reading(port, clients_[worker]);
    clients_[worker].sweeps.stop();
  }

  void set_frozen(auto port, WorkerId worker, bool is_frozen) {
    clients_[worker].is_frozen = is_frozen;
    if (is_frozen) pops_.stop_reading(port, clients_[worker]);
  }

  /// A worker that closes its channel puts back what it holds, if it can reach Redis. Of one that dies, Redis
  /// learns nothing.
  [[gnu::noinline]] void close(auto port, WorkerId worker, Reason reason) {
    Client& client = clients_[worker];
    client.sweeps.stop();
    client.is_frozen = false;
    if (std::exchange(client.connection, 0) != 0) {
      port.note(FactKind::Disconnected, {.reason = reason, .worker = worker});
    } else if (client.pop != Client::Pop::Cut) {
      return;
    }
    const bool is_orderly = reason == Reason::ChannelClosed && port.now() >= client.refused_until;
    if (client.pop == Client::Pop::Cut) reason = Reason::ConnectionCut;
    const Client::Pop pop = client.pop;
    Pops::withdraw(client);
    if (pop == Client::Pop::Answered || pop == Client::Pop::Unread) {
      Entry& entry = *client.answer.entry;
      if (is_orderly) {
        put_back(port, entry, worker, reason, false);
      } else {
        port.note(FactKind::Forgotten, *entry.envelope.job,
                  {.reason = Reason::StalePop, .queue = entry.envelope.queue, .worker = worker});
        database_.unreference(port, entry);
      }
    }
    while (windows_.size(worker) > 0) {
      Entry& entry = windows_.oldest(worker);
      if (is_orderly) restore(port, entry, worker, reason, true);
      windows_.remove(entry, worker);
      database_.unreference(port, entry);
    }
  }

  void cut(auto port, WorkerId worker) { cut(port, worker, Reason::ConnectionCut); }

  void expect_kill(auto port) {
    if (persistence(port) == Persistence::Rdb) database_.save(port);
  }

  /// A clean stop takes a snapshot, and a replica is taken to have everything.
  [[gnu::noinline]] void go_down(auto port, const BrokerOutage& outage) {
    // All pops end first, so that none gets what another client puts back.
    for (Client& client : clients_) {
      if (client.pop == Client::Pop::Waiting) Pops::withdraw(client);
    }
    for (WorkerId worker = 0; worker < clients_.size(); ++worker) cut(port, worker, Reason::BrokerDown);
    if (outage.kind == BrokerFault::Failover || persistence(port) == Persistence::Aof) return;
    if (outage.kind == BrokerFault::Kill || persistence(port) == Persistence::None) database_.roll_back(port);
  }

  /// Until its next poll.
  void on_silence(auto port, WorkerId worker) {
    Client& client = clients_[worker];
    pops_.stop_reading(port, client);
    if (port.spec(worker).rules->is_blocking) client.sweeps.block(port.now());
  }

  void on_read_timeout(auto port, WorkerId worker) {
    if (clients_[worker].sweeps.count_read_timeout()) restore_overdue(port, worker);
  }

  void handle(auto port, Push event) { arrive(port, *event.entry, event.reason); }

  void handle(auto port, PopArrives event) {
    Client& client = clients_[event.worker];
    if (event.connection != client.connection) return;
    const QueueId queue = database_.choose(client.queues);
    if (queue == kNone) return pops_.wait(port, client);
    Pops::answer(port, client, database_.pop(port, queue));
    database_.note_depth(port, queue);
  }

  void handle(auto port, AnswerArrives event) {
    if (event.connection == clients_[event.worker].connection) read_answer(port, event.worker);
  }

  void handle(auto port, Sweep event) {
    const SweepClock& sweeps = clients_[event.worker].sweeps;
    if (sweeps.is_own(event) && !sweeps.is_blocked()) sweep(port, event.worker);
  }

  void handle(auto port, FirstSweep event) {
    Client& client = clients_[event.worker];
    if (!client.sweeps.is_own(event)) return;
    if (port.now() < client.refused_until) return client.sweeps.stop();
    if (port.spec(event.worker).rules->is_cooperative) return on_read_timeout(port, event.worker);
    client.sweeps.on_first_sweep(port);
    sweep(port, event.worker);
  }

 private:
  /// All workers have the same.
  static std::span<const std::int64_t> priority_steps(const Scenario& scenario) {
    if (scenario.workers.empty()) return {};
    return scenario.groups[scenario.workers.front().group].models.get<TransportOptions>().priority_steps;
  }

  static Persistence persistence(auto port) {
    const Scenario& scenario = port.description().scenario;
    return scenario.broker.models.get<Settings>().persistence;
  }

  /// The worker keeps its window until it closes the channel. One that drains reads nothing, and does not
  /// notice.
  [[gnu::noinline]] void cut(auto port, WorkerId worker, Reason reason) {
    Client& client = clients_[worker];
    client.refused_until = port.now() + port.refused_for(worker);
    const bool is_draining = !client.sweeps.is_running();
    client.sweeps.stop();
    const Stamp connection = std::exchange(client.connection, 0);
    if (connection == 0) return;
    port.note(FactKind::Disconnected, {.reason = reason, .worker = worker});
    const Client::Pop pop = client.pop;
    Pops::withdraw(client);
    client.pop = Client::Pop::Cut;
    if (!is_draining) port.soon(port.now(), ConnectionClosed{worker, connection, Reason::ConnectionCut});
    if (pop != Client::Pop::Answered && pop != Client::Pop::Unread) return;
    Entry& entry = *client.answer.entry;
    if (pop == Client::Pop::Unread && client.refused_until <= port.now())
      return put_back(port, entry, worker, Reason::ChannelClosed, false);
    port.note(FactKind::Forgotten, *entry.envelope.job,
              {.reason = Reason::CutPop, .queue = entry.envelope.queue, .worker = worker});
    database_.unreference(port, entry);
  }

  void arrive(auto port, Entry& entry, Reason reason) {
    const Envelope& envelope = entry.envelope;
    const WorkerId taker = pops_.take_waiting(port, clients_, envelope.queue);
    port.note(FactKind::Enqueued, *envelope.job,
              {.reason = reason,
               .delivered_at_once = taker != kNone,
               .queue = envelope.queue,
               .retries = envelope.retries,
               .until = envelope.eta});
    push(port, {&entry, false}, false, taker);
  }

  void push(auto port, Copy copy, bool to_front, WorkerId taker) {
    const QueueId queue = copy.entry->envelope.queue;
    taker != kNone ? Pops::answer(port, clients_[taker], copy) : database_.push(port, copy, to_front);
    database_.note_depth(port, queue);
  }

  /// Until the worker reads it, a popped message is neither in a list nor unacked.
  void read_answer(auto port, WorkerId worker) {
    Client& client = clients_[worker];
    client.pop = client.is_reading ? Client::Pop::None : Client::Pop::Unread;
    if (!client.is_reading) return;
    Entry& entry = *client.answer.entry;
    windows_.add(entry, worker);
    database_.enter_unacked(port, entry);
    Delivery& delivery =
        port.new_delivery(entry.envelope, worker, client.connection, client.answer.redelivered);
    delivery.tag = &entry;
    delivery.ticket = entry.ticket;

    database_.note_depth(port, entry.envelope.queue);
    port.hand_over(delivery);
  }

  [[gnu::noinline]] void restore(auto port, Entry& entry, WorkerId worker, Reason reason, bool to_front) {
    if (database_.remove_unacked(entry)) put_back(port, entry, worker, reason, to_front);
  }

  [[gnu::noinline]] void put_back(auto port, Entry& entry, WorkerId worker, Reason reason, bool to_front) {
    Job& job = *entry.envelope.job;
    job.last_return = reason;
    port.note(
        FactKind::Requeued, job,
        {.reason = reason, .queue = entry.envelope.queue, .worker = worker, .until = entry.envelope.eta});
    push(port, {&entry, true}, to_front, pops_.take_waiting(port, clients_, entry.envelope.queue));
  }

  /// Returns every entry of the database that is older than this worker's timeout, the newest first.
  [[gnu::noinline]] void restore_overdue(auto port, WorkerId worker) {
    List<Entry>& unacked = database_.unacked();
    const Time timeout = clients_[worker].options->visibility_timeout;
    auto young = std::ranges::find_if(
        unacked, [&](const Entry& entry) { return entry.fetched + timeout > port.now(); });
    while (young != unacked.begin())
      restore(port, *std::prev(young), worker, Reason::VisibilityTimeout, true);
  }

  [[gnu::noinline]] void sweep(auto port, WorkerId worker) {
    if (!clients_[worker].is_frozen) restore_overdue(port, worker);
    await_sweep(port, worker);
  }

  void await_sweep(auto port, WorkerId worker) {
    const List<Entry>& unacked = database_.unacked();
    const Time oldest = unacked.empty() ? port.now() : unacked.front().fetched;
    clients_[worker].sweeps.await(port, oldest + clients_[worker].options->visibility_timeout);
  }

  [[gnu::noinline]] void unblock_sweeps(auto port, WorkerId worker) {
    const SweepClock::LateTick late = clients_[worker].sweeps.unblock(port);
    if (late == SweepClock::LateTick::Sweep) sweep(port, worker);
    if (late == SweepClock::LateTick::Tick) await_sweep(port, worker);
  }

  Database database_;
  std::vector<Client> clients_;
  Pops pops_;
  Windows windows_;
};

}  // namespace acksim::redis
