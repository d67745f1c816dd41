#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "models/brokers/redis/client.hpp"
#include "models/contract/worker_spec.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::redis {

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

/// The workers' blocking pops: when each is sent, which one gets a message, and when one runs out.
class Pops {
 public:
  Pops(const Description& description, std::span<const WorkerSpec> workers)
      : waiting_(description.groups.size()), groups_(description.queues.size()) {
    for (const WorkerSpec& worker : workers) {
      period_ = 1s + worker.costs->of(Cost::EmptyPopLateness) + 2 * description.scenario.broker.network_delay;
      for (const QueueId queue : worker.queues) {
        std::vector<std::uint32_t>& groups = groups_[queue];
        if (groups.empty() || groups.back() != worker.group) groups.push_back(worker.group);
      }
    }
  }

  void reset() {
    for (WaitingPops& pops : waiting_) pops.reset();
  }

  /// From one empty pop to the next.
  [[nodiscard]] Time period() const { return period_; }

  /// The worker has room for a message, and its loop is free from this time on.
  static void keep_reading(auto port, Client& client, Time from) {
    client.is_reading = true;
    if (client.pop == Client::Pop::Waiting && std::exchange(client.pop_lapses, kNever) <= port.now()) {
      withdraw(client);
    }
    if (client.pop == Client::Pop::None) {
      client.pop = Client::Pop::Sent;
      port.soon(from + port.trip(client.costs->charge(Cost::PopToBroker)),
                PopArrives{client.waiter.worker, client.connection});
    } else if (client.pop == Client::Pop::Unread) {
      client.pop = Client::Pop::Answered;
      port.soon(from, AnswerArrives{client.waiter.worker, client.connection});
    }
  }

  void stop_reading(auto port, Client& client) const {
    if (std::exchange(client.is_reading, false) && client.pop == Client::Pop::Waiting) {
      client.pop_lapses = first_tick_after(port.now(), client.pop_began + period_, period_);
    }
  }

  [[nodiscard]] Time next_empty_answer(auto port, const Client& client) const {
    if (!client.is_reading) return kNever;
    if (client.pop != Client::Pop::Waiting) return port.now() + period_;
    return first_tick_after(port.now(), client.pop_began, period_);
  }

  /// Its pop has found nothing.
  void wait(auto port, Client& client) {
    client.pop = Client::Pop::Waiting;
    client.pop_began = port.now() - std::exchange(client.pop_head_start, 0s);
    client.pop_lapses = client.is_reading ? kNever : client.pop_began + period_;
    waiting_[client.group].add(client.waiter, client.pop_began, period_);
  }

  /// The worker whose pop has waited longest for this queue, if any.
  WorkerId take_waiting(auto port, std::span<Client> clients, QueueId queue) {
    while (Waiter* const waiter = oldest(port, queue)) {
      Client& client = clients[waiter->worker];
      withdraw(client);
      if (client.pop_lapses > port.now()) return waiter->worker;
    }
    return kNone;
  }

  static void answer(auto port, Client& client, Copy copy) {
    const WorkerId worker = client.waiter.worker;
    const QueueId queue = copy.entry->envelope.queue;
    client.pop = Client::Pop::Answered;
    client.answer = copy;
    port.note(FactKind::Popped, *copy.entry->envelope.job, {.queue = queue, .worker = worker});
    if (client.queues.size() > 1 && client.options->queue_order_strategy == QueueOrder::RoundRobin) {
      const auto served = std::ranges::find(client.queues, queue);
      *std::copy(served + 1, client.queues.end(), served) = queue;
    }
    port.soon(port.now() + port.trip(client.costs->charge(Cost::QueueToWorker)),
              AnswerArrives{worker, client.connection});
  }

  static void withdraw(Client& client) {
    if (std::exchange(client.pop, Client::Pop::None) == Client::Pop::Waiting) unlink(client.waiter);
  }

 private:
  Waiter* oldest(auto port, QueueId queue) {
    Waiter* found = nullptr;
    for (const std::uint32_t group : groups_[queue]) {
      Waiter* const first = waiting_[group].first(port.now(), period_);
      if (first != nullptr && (found == nullptr || first->sent < found->sent)) found = first;
    }
    return found;
  }

  Time period_ = 1s;
  std::vector<WaitingPops> waiting_;                // By group.
  std::vector<std::vector<std::uint32_t>> groups_;  // That consume each queue.
};

}  // namespace acksim::redis
