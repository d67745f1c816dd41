#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "models/brokers/redis/client.hpp"
#include "models/brokers/redis/database.hpp"
#include "models/contract/events.hpp"
#include "models/contract/worker_spec.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::redis {

enum class Timer : std::uint8_t { Push, PopArrives, AnswerArrives, FirstSweep, Sweep };

/// Celery's transport for Redis, which plays the broker inside each worker: it pops one message at a time,
/// enters it as unacked, and sweeps for messages that have been unacked too long.
template <class Port>
class Broker {
 public:
  Broker(Port& port, Time network_delay) : port_(port), database_(port), round_trip_(2 * network_delay) {}

  /// Workers come group by group.
  void add_client(const WorkerSpec& worker, std::uint32_t group, const TransportOptions& options,
                  bool mingles, bool gossips) {
    pop_period_ = 1s + worker.costs->of(Cost::EmptyPopLateness) + round_trip_;
    clients_.push_back({.costs = worker.costs,
                        .options = &options,
                        .mingles = mingles,
                        .gossips = gossips,
                        .group = group,
                        .waiter = {.worker = worker.id}});
    waiting_.resize(group + 1);
  }

  /// After the clients.
  void add_queues(std::size_t count) {
    database_.lay_out(
        count, clients_.empty() ? std::span<const std::int64_t>{} : clients_[0].options->priority_steps);
    groups_.resize(count);
    for (const Client& client : clients_) {
      for (const QueueId queue : port_.spec(client.waiter.worker).queues) {
        std::vector<std::uint32_t>& groups = groups_[queue];
        if (groups.empty() || groups.back() != client.group) groups.push_back(client.group);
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
    }
  }

  void finish() { database_.finish(); }

  [[nodiscard]] const Database<Port>& database() const { return database_; }

  [[nodiscard]] bool has_only_loops_unacked() const {
    return std::ranges::all_of(database_.unacked(),
                               [](const Entry& entry) { return entry.envelope.job->is_looping; });
  }

  [[nodiscard]] bool is_due_to_sweep(const Event& event) const {
    return !database_.unacked().empty() && clients_[event.who()].sweeper == event.stamp() &&
           !clients_[event.who()].is_frozen;
  }

  [[gnu::noinline, gnu::flatten]] void publish(const Envelope envelope, Time delay, Reason reason) {
    Entry& entry = database_.create(envelope);
    const Event push{EventKind::BrokerTimer, static_cast<std::uint32_t>(reason), Timer::Push, 0, &entry};
    port_.soon(port_.now() + delay, push);
  }

  /// A worker connects, and sweeps, a little before it is ready.
  [[gnu::noinline]] void expect(WorkerId worker, Time ready, Time head_start) {
    Client& client = clients_[worker];
    client.head_start = head_start;
    client.pop_head_start = head_start % pop_period_;
    client.sweeper = port_.new_stamp();
    const Time lead =
        port_.cost(*port_.spec(worker).costs, Cost::SweepToReady) + (client.mingles ? kMingle : 0s);
    port_.at(std::max(ready - lead, port_.now()), timer(worker, Timer::FirstSweep, client.sweeper));
  }

  [[gnu::noinline]] void subscribe(WorkerId worker, Stamp connection) {
    Client& client = clients_[worker];
    client.connection = connection;
    const std::span<const QueueId> queues = port_.spec(worker).queues;
    client.queues.assign(queues.begin(), queues.end());
    if (client.options->queue_order_strategy == QueueOrder::Sorted) {
      std::ranges::sort(client.queues);
    } else {
      // The names pass through a set, so their order is chance. Unless they take turns, it lasts.
      port_.race_for_order(client.queues, client.options->queue_order_strategy == QueueOrder::Priority);
    }
    port_.note(FactKind::Connected, {.worker = worker});
  }

  /// The end of a pass of the worker's loop, which is free again at `from`.
  void poll(WorkerId worker, std::uint32_t window, bool wants_more, Time from) {
    Client& client = clients_[worker];
    if (!wants_more || (window > 0 && client.held >= window)) return stop_reading(client);
    client.is_reading = true;
    if (client.pop == Client::Pop::Waiting && std::exchange(client.pop_lapses, kNever) <= port_.now()) {
      withdraw(client);
    }
    if (client.pop == Client::Pop::None) {
      client.pop = Client::Pop::Sent;
      port_.soon(from + port_.trip(client.costs->charge(Cost::PopToRedis)),
                 timer(worker, Timer::PopArrives, client.connection));
    } else if (client.pop == Client::Pop::Unread) {
      client.pop = Client::Pop::Answered;
      port_.soon(from, timer(worker, Timer::AnswerArrives, client.connection));
    }
  }

  /// When an empty pop will next wake the worker.
  [[nodiscard]] Time next_empty_answer(WorkerId worker) const {
    const Client& client = clients_[worker];
    if (!client.is_reading) return kNever;
    if (client.pop != Client::Pop::Waiting) return port_.now() + pop_period_;
    return first_tick_after(port_.now(), client.pop_began, pop_period_);
  }

  /// An ack erases the entry, whichever copy made it. A requeue needs the entry, and goes to the back.
  void answer(const Delivery& delivery, Answer answer) {
    auto& entry = *static_cast<Entry*>(delivery.tag);
    if (entry.ticket != delivery.ticket) return;
    ++entry.references;
    if (answer == Answer::Requeue) {
      restore(entry, delivery.worker, Reason::Rejected, false);
    } else if (database_.remove_unacked(entry)) {
      if (answer == Answer::Ack) {
        port_.note(FactKind::Acked, delivery);
      } else {
        port_.note(FactKind::Dropped, delivery, {.reason = Reason::Rejected});
      }
      database_.note_depth(entry.envelope.queue);
      database_.unreference(entry);
    }
    if (Hold** const hold = find_hold(entry, delivery.worker); *hold != nullptr) release(hold);
    database_.unreference(entry);
  }

  /// A worker that shuts down neither pops nor sweeps.
  void cancel(WorkerId worker) {
    stop_reading(clients_[worker]);
    clients_[worker].sweeper = 0;
  }

  void set_frozen(WorkerId worker, bool is_frozen) {
    clients_[worker].is_frozen = is_frozen;
    if (is_frozen) stop_reading(clients_[worker]);
  }

  /// A worker that closes its channel puts back what it holds. Of one that dies, Redis learns nothing.
  [[gnu::noinline]] void close(WorkerId worker, Reason reason) {
    Client& client = clients_[worker];
    client.sweeper = 0;
    client.is_frozen = false;
    if (std::exchange(client.connection, 0) == 0) return;
    port_.note(FactKind::Disconnected, {.reason = reason, .worker = worker});
    const bool is_orderly = reason == Reason::ChannelClosed;
    const Client::Pop pop = client.pop;
    withdraw(client);
    if (pop == Client::Pop::Answered || pop == Client::Pop::Unread) {
      Entry& entry = *client.answer.entry;
      if (is_orderly) {
        put_back(entry, worker, reason, false);
      } else {
        port_.note(FactKind::Forgotten, *entry.envelope.job,
                   {.reason = Reason::StalePop, .queue = entry.envelope.queue, .worker = worker});
        database_.unreference(entry);
      }
    }
    while (!client.holds.empty()) {
      Entry& entry = *client.holds.front().entry;
      if (is_orderly) restore(entry, worker, reason, true);
      release(find_hold(entry, worker));
    }
  }

  void on_timer(const Event event) {
    const auto code = event.code<Timer>();
    if (code == Timer::Push) return arrive(event.subject<Entry>(), static_cast<Reason>(event.who()));
    Client& client = clients_[event.who()];
    if (code == Timer::FirstSweep || code == Timer::Sweep) {
      if (event.stamp() == client.sweeper) sweep(event.who(), code == Timer::FirstSweep);
    } else if (event.stamp() == client.connection) {
      code == Timer::PopArrives ? serve_pop(event.who()) : read_answer(event.who());
    }
  }

 private:
  static constexpr Time kSweepTick = 10s;  // Every tenth tick of this timer sweeps.

  static Event timer(WorkerId worker, Timer code, Stamp stamp) {
    return Event{EventKind::BrokerTimer, worker, code, stamp};
  }

  void arrive(Entry& entry, Reason reason) {
    const Envelope& envelope = entry.envelope;
    port_.note(
        FactKind::Enqueued, *envelope.job,
        {.reason = reason, .queue = envelope.queue, .retries = envelope.retries, .until = envelope.eta});
    push({&entry, false}, false);
  }

  void push(Copy copy, bool to_front) {
    const QueueId queue = copy.entry->envelope.queue;
    database_.push(copy, to_front);
    while (Waiter* const waiter = oldest_pop(queue)) {
      Client& client = clients_[waiter->worker];
      withdraw(client);
      if (client.pop_lapses > port_.now()) return send_answer(waiter->worker, queue);
    }
    database_.note_depth(queue);
  }

  Waiter* oldest_pop(QueueId queue) {
    Waiter* oldest = nullptr;
    for (const std::uint32_t group : groups_[queue]) {
      Waiter* const first = waiting_[group].first(port_.now(), pop_period_);
      if (first != nullptr && (oldest == nullptr || first->sent < oldest->sent)) oldest = first;
    }
    return oldest;
  }

  void serve_pop(WorkerId worker) {
    Client& client = clients_[worker];
    if (const QueueId queue = database_.choose(client.queues); queue != kNone)
      return send_answer(worker, queue);
    client.pop = Client::Pop::Waiting;
    client.pop_began = port_.now() - std::exchange(client.pop_head_start, 0s);
    client.pop_lapses = client.is_reading ? kNever : client.pop_began + pop_period_;
    waiting_[client.group].add(client.waiter, client.pop_began, pop_period_);
  }

  void send_answer(WorkerId worker, QueueId queue) {
    Client& client = clients_[worker];
    client.pop = Client::Pop::Answered;
    client.answer = database_.pop(queue);
    port_.note(FactKind::Popped, *client.answer.entry->envelope.job, {.queue = queue, .worker = worker});

    if (client.queues.size() > 1 && client.options->queue_order_strategy == QueueOrder::RoundRobin) {
      const auto served = std::ranges::find(client.queues, queue);
      *std::copy(served + 1, client.queues.end(), served) = queue;
    }
    database_.note_depth(queue);
    port_.soon(port_.now() + port_.trip(client.costs->charge(Cost::QueueToWorker)),
               timer(worker, Timer::AnswerArrives, client.connection));
  }

  /// Until the worker reads it, a popped message is neither in a list nor unacked.
  void read_answer(WorkerId worker) {
    Client& client = clients_[worker];
    client.pop = client.is_reading ? Client::Pop::None : Client::Pop::Unread;
    if (!client.is_reading) return;
    Entry& entry = *client.answer.entry;
    if (*find_hold(entry, worker) == nullptr) add_hold(entry, worker);
    database_.enter_unacked(entry);
    Delivery& delivery =
        port_.new_delivery(entry.envelope, worker, client.connection, client.answer.redelivered);
    delivery.tag = &entry;
    delivery.ticket = entry.ticket;

    database_.note_depth(entry.envelope.queue);
    port_.hand_to_worker(delivery);
  }

  void stop_reading(Client& client) const {
    if (std::exchange(client.is_reading, false) && client.pop == Client::Pop::Waiting) {
      client.pop_lapses = first_tick_after(port_.now(), client.pop_began + pop_period_, pop_period_);
    }
  }

  static void withdraw(Client& client) {
    if (std::exchange(client.pop, Client::Pop::None) == Client::Pop::Waiting) unlink(client.waiter);
  }

  static Hold** find_hold(Entry& entry, WorkerId worker) {
    Hold** hold = &entry.holds;
    while (*hold != nullptr && (*hold)->worker != worker) hold = &(*hold)->next_of_entry;
    return hold;
  }

  void add_hold(Entry& entry, WorkerId worker) {
    Hold& hold = holds_.take();
    hold.entry = &entry;
    hold.next_of_entry = entry.holds;
    hold.worker = worker;
    entry.holds = &hold;
    ++entry.references;
    clients_[worker].holds.push_back(hold);
    ++clients_[worker].held;
  }

  void release(Hold** link) {
    Hold& hold = **link;
    *link = hold.next_of_entry;
    unlink(hold);
    --clients_[hold.worker].held;
    holds_.give_back(hold);
    database_.unreference(*hold.entry);
  }

  void restore(Entry& entry, WorkerId worker, Reason reason, bool to_front) {
    if (database_.remove_unacked(entry)) put_back(entry, worker, reason, to_front);
  }

  [[gnu::noinline]] void put_back(Entry& entry, WorkerId worker, Reason reason, bool to_front) {
    Job& job = *entry.envelope.job;
    job.last_return = reason;
    port_.note(
        FactKind::Requeued, job,
        {.reason = reason, .queue = entry.envelope.queue, .worker = worker, .until = entry.envelope.eta});
    push({&entry, true}, to_front);
  }

  /// Returns every entry of the database that is older than this worker's timeout, the newest first.
  [[gnu::noinline]] void sweep(WorkerId worker, bool is_first) {
    Client& client = clients_[worker];
    List<Entry>& unacked = database_.unacked();
    const Time timeout = client.options->visibility_timeout;
    const Time lateness = port_.spec(worker).costs->of(Cost::SweepLateness);
    if (is_first)
      client.first_sweep =
          port_.now() - client.head_start + ticks_to_first_sweep(client) * kSweepTick + lateness;
    if (!client.is_frozen) {
      auto young = std::ranges::find_if(
          unacked, [&](const Entry& entry) { return entry.fetched + timeout > port_.now(); });
      while (young != unacked.begin()) restore(*std::prev(young), worker, Reason::VisibilityTimeout, true);
    }
    // Sweeps that could find nothing are skipped.
    const Time oldest = unacked.empty() ? port_.now() : unacked.front().fetched;
    const Time earliest = std::max(oldest + timeout, port_.now() + 1ns);
    port_.at(first_tick_from(earliest, client.first_sweep, 10 * kSweepTick + lateness),
             timer(worker, Timer::Sweep, client.sweeper));
  }

  /// Mingle's empty poll uses up a tick. With gossip, which channel counts the ticks is chance.
  int ticks_to_first_sweep(const Client& client) {
    if (client.mingles) return client.gossips && port_.race(1.0 / 17) ? 10 : 9;
    return client.gossips && port_.race(4.0 / 9) ? 1 : 10;
  }

  Port& port_;
  Database<Port> database_;
  Time round_trip_;
  Time pop_period_ = 1s;
  std::vector<Client> clients_;
  std::vector<WaitingPops> waiting_;                // By group.
  std::vector<std::vector<std::uint32_t>> groups_;  // That consume each queue.
  Pool<Hold> holds_;
};

}  // namespace acksim::redis
