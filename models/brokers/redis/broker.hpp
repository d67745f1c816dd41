#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "models/brokers/redis/client.hpp"
#include "models/brokers/redis/database.hpp"
#include "models/brokers/redis/kind.hpp"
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
  struct PopArrives {
    static constexpr bool kIsFrequent = true;
    WorkerId worker;
    Stamp connection;
  };
  struct AnswerArrives {
    static constexpr bool kIsFrequent = true;
    WorkerId worker;
    Stamp connection;
  };
  struct FirstSweep {
    WorkerId worker;
    Stamp sweeper;
  };
  struct Sweep {
    static constexpr bool kIsPeriodic = true;
    WorkerId worker;
    Stamp sweeper;
  };
  using Events = TypeList<PopArrives, AnswerArrives, Push, FirstSweep, Sweep>;

  static constexpr bool kIsPulled = true;
  static constexpr bool kFetchesBatches = false;
  static const BrokerKind& kind() { return redis::kind(); }

  Broker(const Description& description, std::span<const WorkerSpec> workers)
      : database_(description.queues.size(), priority_steps(description.scenario)),
        waiting_(description.groups.size()),
        groups_(description.queues.size()) {
    const Scenario& scenario = description.scenario;
    for (const WorkerSpec& worker : workers) {
      pop_period_ = 1s + worker.costs->of(Cost::EmptyPopLateness) + 2 * scenario.broker.network_delay;
      clients_.push_back({.costs = worker.costs,
                          .options = &scenario.groups[worker.group].models.get<TransportOptions>(),
                          .group = worker.group,
                          .waiter = {.worker = worker.id}});
      for (const QueueId queue : worker.queues) {
        std::vector<std::uint32_t>& groups = groups_[queue];
        if (groups.empty() || groups.back() != worker.group) groups.push_back(worker.group);
      }
    }
  }

  [[gnu::noinline]] void reset() {
    database_.reset();
    holds_.clear();
    for (WaitingPops& pops : waiting_) pops.reset();
    for (Client& client : clients_) {
      client.holds.clear();
      client.connection = client.sweeper = client.held = 0;
      client.pop = Client::Pop::None;
      client.is_frozen = false;
      client.blocked_since = kNever;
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
    return !database_.unacked().empty() && client.sweeper == event.sweeper && !client.is_frozen;
  }

  [[nodiscard]] static bool serves_only_loops(PopArrives /*event*/) { return true; }
  [[nodiscard]] static bool serves_only_loops(AnswerArrives /*event*/) { return true; }
  [[nodiscard]] bool serves_only_loops(FirstSweep /*event*/) const { return serves_only_loops(Sweep{}); }
  [[nodiscard]] bool serves_only_loops(Sweep /*event*/) const {
    return std::ranges::all_of(database_.unacked(),
                               [](const Entry& entry) { return entry.envelope.job->is_looping; });
  }

  void publish(auto port, const Envelope envelope, Time delay, Reason reason) {
    port.after(delay, Push{&database_.create(port, envelope), reason});
  }

  /// A worker connects, and sweeps, a little before it is ready.
  [[gnu::noinline]] void expect(auto port, WorkerId worker, Time ready, Time head_start) {
    Client& client = clients_[worker];
    client.head_start = head_start;
    client.pop_head_start = head_start % pop_period_;
    client.sweeper = port.new_stamp();
    client.blocked_since = kNever;
    client.read_timeouts = 0;
    client.refused_until = port.now() + port.refused_for(worker);
    const WorkerRules& rules = *port.spec(worker).rules;
    // A worker without timers first sweeps when it has listened for its peers in vain.
    if (rules.is_cooperative && rules.listens_for_peers == 0s) return;
    const Time lead = port.cost(*port.spec(worker).costs, Cost::SweepToReady) +
                      (rules.is_cooperative ? 0s : rules.listens_for_peers);
    port.at(std::max(ready - lead, port.now()), FirstSweep{worker, client.sweeper});
  }

  [[gnu::noinline]] void open(auto port, const Subscription& subscription, Stamp connection) {
    const WorkerId worker = subscription.worker;
    Client& client = clients_[worker];
    client.connection = connection;
    if (client.sweeper == 0)
      expect(port, worker, port.now(), {});  // Its timers went with the last connection.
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
    if (client.blocked_since != kNever) [[unlikely]] {
      fire_late_tick(port, worker);
    }
    if (!wants_more || (window > 0 && client.held >= window)) {
      stop_reading(port, client);
      return true;
    }
    client.is_reading = true;
    if (client.pop == Client::Pop::Waiting && std::exchange(client.pop_lapses, kNever) <= port.now()) {
      withdraw(client);
    }
    if (client.pop == Client::Pop::None) {
      client.pop = Client::Pop::Sent;
      port.soon(from + port.trip(client.costs->charge(Cost::PopToBroker)),
                PopArrives{worker, client.connection});
    } else if (client.pop == Client::Pop::Unread) {
      client.pop = Client::Pop::Answered;
      port.soon(from, AnswerArrives{worker, client.connection});
    }
    return true;
  }

  [[nodiscard]] Time next_empty_answer(auto port, WorkerId worker) const {
    const Client& client = clients_[worker];
    if (!client.is_reading) return kNever;
    if (client.pop != Client::Pop::Waiting) return port.now() + pop_period_;
    return first_tick_after(port.now(), client.pop_began, pop_period_);
  }

  /// An ack erases the entry, whichever copy made it. A requeue needs the entry, and goes to the back.
  void answer(auto port, const Delivery& delivery, Time /*slept*/) {
    const Answer answer = delivery.verdict.answer;
    auto& entry = *static_cast<Entry*>(delivery.tag);
    if (port.now() < clients_[delivery.worker].refused_until) [[unlikely]] {
      return port.note(FactKind::AckLost, delivery, {.reason = Reason::ConnectionCut});
    }
    if (entry.ticket != delivery.ticket) return;
    ++entry.references;
    if (answer == Answer::Requeue) {
      restore(port, entry, delivery.worker, Reason::Rejected, false);
    } else if (database_.remove_unacked(entry)) {
      if (answer == Answer::Ack) {
        port.note(FactKind::Acked, delivery);
      } else {
        port.note(FactKind::Dropped, delivery, {.reason = Reason::Rejected});
      }
      database_.note_depth(port, entry.envelope.queue);
      database_.unreference(port, entry);
    }
    if (WindowPlace** const hold = find_hold(entry, delivery.worker); *hold != nullptr) release(port, hold);
    database_.unreference(port, entry);
  }

  /// A worker that shuts down neither pops nor sweeps.
  void cancel(auto port, WorkerId worker) {
    stop_reading(port, clients_[worker]);
    clients_[worker].sweeper = 0;
  }

  void set_frozen(auto port, WorkerId worker, bool is_frozen) {
    clients_[worker].is_frozen = is_frozen;
    if (is_frozen) stop_reading(port, clients_[worker]);
  }

  /// A worker that closes its channel puts back what it holds, if it can reach Redis. Of one that dies, Redis
  /// learns nothing.
  [[gnu::noinline]] void close(auto port, WorkerId worker, Reason reason) {
    Client& client = clients_[worker];
    client.sweeper = 0;
    client.is_frozen = false;
    if (std::exchange(client.connection, 0) != 0) {
      port.note(FactKind::Disconnected, {.reason = reason, .worker = worker});
    } else if (client.pop != Client::Pop::Cut) {
      return;
    }
    const bool is_orderly = reason == Reason::ChannelClosed && port.now() >= client.refused_until;
    if (client.pop == Client::Pop::Cut) reason = Reason::ConnectionCut;
    const Client::Pop pop = client.pop;
    withdraw(client);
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
    while (!client.holds.empty()) {
      Entry& entry = *client.holds.front().entry;
      if (is_orderly) restore(port, entry, worker, reason, true);
      release(port, find_hold(entry, worker));
    }
  }

  void cut(auto port, WorkerId worker) { cut(port, worker, Reason::ConnectionCut); }

  void expect_kill(auto port) {
    if (persistence(port) == Persistence::Rdb) database_.save();
  }

  /// A clean stop takes a snapshot, and a replica is taken to have everything.
  [[gnu::noinline]] void go_down(auto port, const BrokerOutage& outage) {
    // All pops end first, so that none gets what another client puts back.
    for (Client& client : clients_) {
      if (client.pop == Client::Pop::Waiting) withdraw(client);
    }
    for (WorkerId worker = 0; worker < clients_.size(); ++worker) cut(port, worker, Reason::BrokerDown);
    if (outage.kind == BrokerFault::Failover || persistence(port) == Persistence::Aof) return;
    if (outage.kind == BrokerFault::Kill || persistence(port) == Persistence::None) database_.roll_back(port);
  }

  /// Until its next poll.
  void on_silence(auto port, WorkerId worker) {
    Client& client = clients_[worker];
    stop_reading(port, client);
    if (port.spec(worker).rules->is_blocking)
      client.blocked_since = std::min(client.blocked_since, port.now());
  }

  /// A worker without timers counts these as its ticks.
  void on_read_timeout(auto port, WorkerId worker) {
    if (clients_[worker].read_timeouts++ % kTicksPerSweep == 0) restore_overdue(port, worker);
  }

  void handle(auto port, Push event) { arrive(port, *event.entry, event.reason); }

  void handle(auto port, PopArrives event) {
    if (event.connection == clients_[event.worker].connection) serve_pop(port, event.worker);
  }

  void handle(auto port, AnswerArrives event) {
    if (event.connection == clients_[event.worker].connection) read_answer(port, event.worker);
  }

  void handle(auto port, Sweep event) {
    const Client& client = clients_[event.worker];
    if (event.sweeper == client.sweeper && client.blocked_since == kNever) sweep(port, event.worker, false);
  }

  void handle(auto port, FirstSweep event) {
    if (event.sweeper != clients_[event.worker].sweeper) return;
    if (port.now() < clients_[event.worker].refused_until) {
      clients_[event.worker].sweeper = 0;
      return;
    }
    port.spec(event.worker).rules->is_cooperative ? on_read_timeout(port, event.worker)
                                                  : sweep(port, event.worker, true);
  }

 private:
  static constexpr Time kSweepTick = 10s;
  static constexpr int kTicksPerSweep = 10;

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
    const bool is_draining = std::exchange(client.sweeper, 0) == 0;
    const Stamp connection = std::exchange(client.connection, 0);
    if (connection == 0) return;
    port.note(FactKind::Disconnected, {.reason = reason, .worker = worker});
    const Client::Pop pop = client.pop;
    withdraw(client);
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
    const WorkerId taker = take_waiting_pop(port, envelope.queue);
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
    database_.push(copy, to_front);
    taker != kNone ? send_answer(port, taker, queue) : database_.note_depth(port, queue);
  }

  /// The worker whose pop has waited longest for this queue, if any.
  WorkerId take_waiting_pop(auto port, QueueId queue) {
    while (Waiter* const waiter = oldest_pop(port, queue)) {
      Client& client = clients_[waiter->worker];
      withdraw(client);
      if (client.pop_lapses > port.now()) return waiter->worker;
    }
    return kNone;
  }

  Waiter* oldest_pop(auto port, QueueId queue) {
    Waiter* oldest = nullptr;
    for (const std::uint32_t group : groups_[queue]) {
      Waiter* const first = waiting_[group].first(port.now(), pop_period_);
      if (first != nullptr && (oldest == nullptr || first->sent < oldest->sent)) oldest = first;
    }
    return oldest;
  }

  void serve_pop(auto port, WorkerId worker) {
    Client& client = clients_[worker];
    if (const QueueId queue = database_.choose(client.queues); queue != kNone)
      return send_answer(port, worker, queue);
    client.pop = Client::Pop::Waiting;
    client.pop_began = port.now() - std::exchange(client.pop_head_start, 0s);
    client.pop_lapses = client.is_reading ? kNever : client.pop_began + pop_period_;
    waiting_[client.group].add(client.waiter, client.pop_began, pop_period_);
  }

  void send_answer(auto port, WorkerId worker, QueueId queue) {
    Client& client = clients_[worker];
    client.pop = Client::Pop::Answered;
    client.answer = database_.pop(queue);
    port.note(FactKind::Popped, *client.answer.entry->envelope.job, {.queue = queue, .worker = worker});

    if (client.queues.size() > 1 && client.options->queue_order_strategy == QueueOrder::RoundRobin) {
      const auto served = std::ranges::find(client.queues, queue);
      *std::copy(served + 1, client.queues.end(), served) = queue;
    }
    database_.note_depth(port, queue);
    port.soon(port.now() + port.trip(client.costs->charge(Cost::QueueToWorker)),
              AnswerArrives{worker, client.connection});
  }

  /// Until the worker reads it, a popped message is neither in a list nor unacked.
  void read_answer(auto port, WorkerId worker) {
    Client& client = clients_[worker];
    client.pop = client.is_reading ? Client::Pop::None : Client::Pop::Unread;
    if (!client.is_reading) return;
    Entry& entry = *client.answer.entry;
    if (*find_hold(entry, worker) == nullptr) add_hold(entry, worker);
    database_.enter_unacked(port, entry);
    Delivery& delivery =
        port.new_delivery(entry.envelope, worker, client.connection, client.answer.redelivered);
    delivery.tag = &entry;
    delivery.ticket = entry.ticket;

    database_.note_depth(port, entry.envelope.queue);
    port.hand_over(delivery);
  }

  void stop_reading(auto port, Client& client) const {
    if (std::exchange(client.is_reading, false) && client.pop == Client::Pop::Waiting) {
      client.pop_lapses = first_tick_after(port.now(), client.pop_began + pop_period_, pop_period_);
    }
  }

  static void withdraw(Client& client) {
    if (std::exchange(client.pop, Client::Pop::None) == Client::Pop::Waiting) unlink(client.waiter);
  }

  static WindowPlace** find_hold(Entry& entry, WorkerId worker) {
    WindowPlace** hold = &entry.holds;
    while (*hold != nullptr && (*hold)->worker != worker) hold = &(*hold)->next_of_entry;
    return hold;
  }

  void add_hold(Entry& entry, WorkerId worker) {
    WindowPlace& hold = holds_.take();
    hold.entry = &entry;
    hold.next_of_entry = entry.holds;
    hold.worker = worker;
    entry.holds = &hold;
    ++entry.references;
    clients_[worker].holds.push_back(hold);
    ++clients_[worker].held;
  }

  void release(auto port, WindowPlace** link) {
    WindowPlace& hold = **link;
    *link = hold.next_of_entry;
    unlink(hold);
    --clients_[hold.worker].held;
    holds_.give_back(hold);
    database_.unreference(port, *hold.entry);
  }

  void restore(auto port, Entry& entry, WorkerId worker, Reason reason, bool to_front) {
    if (database_.remove_unacked(entry)) put_back(port, entry, worker, reason, to_front);
  }

  [[gnu::noinline]] void put_back(auto port, Entry& entry, WorkerId worker, Reason reason, bool to_front) {
    Job& job = *entry.envelope.job;
    job.last_return = reason;
    port.note(
        FactKind::Requeued, job,
        {.reason = reason, .queue = entry.envelope.queue, .worker = worker, .until = entry.envelope.eta});
    push(port, {&entry, true}, to_front, take_waiting_pop(port, entry.envelope.queue));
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

  [[gnu::noinline]] void sweep(auto port, WorkerId worker, bool is_first) {
    Client& client = clients_[worker];
    const Time lateness = port.spec(worker).costs->of(Cost::SweepLateness);
    if (is_first)
      client.first_sweep = port.now() - client.head_start +
                           ticks_to_first_sweep(port, *port.spec(worker).rules) * kSweepTick + lateness;
    if (!client.is_frozen) restore_overdue(port, worker);
    await_sweep(port, worker);
  }

  /// Sweeps that could find nothing are skipped.
  void await_sweep(auto port, WorkerId worker) {
    const Client& client = clients_[worker];
    const List<Entry>& unacked = database_.unacked();
    const Time oldest = unacked.empty() ? port.now() : unacked.front().fetched;
    const Time earliest = std::max(oldest + client.options->visibility_timeout, port.now() + 1ns);
    port.at(first_sweep_from(client, earliest), Sweep{worker, client.sweeper});
  }

  static Time first_sweep_from(const Client& client, Time earliest) {
    return first_tick_from(earliest, client.first_sweep,
                           kTicksPerSweep * kSweepTick + client.costs->of(Cost::SweepLateness));
  }

  /// Of the ticks that fell due while the loop was blocked, one fires now, and the next count from it.
  [[gnu::noinline]] void fire_late_tick(auto port, WorkerId worker) {
    Client& client = clients_[worker];
    const Time since = std::exchange(client.blocked_since, kNever);
    const Time next_sweep = first_sweep_from(client, since);
    const Time tick = next_sweep - (next_sweep - since) / kSweepTick * kSweepTick;
    if (tick > port.now() || client.sweeper == 0) return;
    client.first_sweep = next_sweep + (port.now() - tick);
    client.sweeper = port.new_stamp();
    tick == next_sweep ? sweep(port, worker, false) : await_sweep(port, worker);
  }

  /// Mingle's empty poll uses up a tick. With gossip, which channel counts the ticks is chance.
  static int ticks_to_first_sweep(auto port, const WorkerRules& rules) {
    if (rules.listens_for_peers > 0s) return rules.hears_peers && port.race(1.0 / 17) ? 10 : 9;
    return rules.hears_peers && port.race(4.0 / 9) ? 1 : 10;
  }

  Database database_;
  Time pop_period_ = 1s;
  std::vector<Client> clients_;
  std::vector<WaitingPops> waiting_;                // By group.
  std::vector<std::vector<std::uint32_t>> groups_;  // That consume each queue.
  Pool<WindowPlace> holds_;
};

}  // namespace acksim::redis
