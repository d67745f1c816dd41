#pragma once

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <vector>

#include <boost/container/static_vector.hpp>
#include <boost/intrusive/set.hpp>

#include "models/brokers/sqs/settings.hpp"
#include "models/contract/connection.hpp"
#include "models/contract/description.hpp"
#include "models/protocol/fact.hpp"
#include "models/protocol/records.hpp"
#include "sim/alarm.hpp"
#include "sim/pool.hpp"

namespace acksim::sqs {

struct MessageGroup;

/// Its `Link` is for the list of its group.
struct Message : Link,
                 boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  Envelope envelope;
  MessageGroup* group = nullptr;  // In a FIFO queue.
  Time sent{};
  std::int64_t order = 0;
  std::int64_t rank = 0;  // Its order while it is visible; while it is hidden, when that ends.
  Stamp id = 0;           // 0 once it is deleted.
  Stamp receipt = 0;      // The newest.
  std::uint32_t receives = 0;
  WorkerId holder = kNone;
  Reason returns_for = Reason::None;  // None while it is visible.

  [[nodiscard]] bool is_hidden() const { return returns_for != Reason::None; }
  friend bool operator<(const Message& left, const Message& right) { return left.rank < right.rank; }
};

/// While any of its messages is hidden, no other is handed out.
struct MessageGroup {
  List<Message> messages;
  std::uint32_t id = 0;
  std::uint32_t hidden = 0;
};

/// What a receive gives its caller for one message.
struct Receipt {
  Message* message = nullptr;
  Stamp stamp = 0;

  /// A record that is used again gets an id later than all receipts for what it held before.
  [[nodiscard]] bool exists() const {
    return message->id != 0 && static_cast<std::int32_t>(stamp - message->id) > 0;
  }
  [[nodiscard]] bool is_current() const {
    return exists() && message->is_hidden() && message->receipt == stamp;
  }
};

inline constexpr std::uint32_t kLargestBatch = 10;

struct Received {
  Receipt receipt;
  Envelope envelope;  // It holds the job until its reader releases it.
};
using Batch = boost::container::static_vector<Received, kLargestBatch>;

/// SQS's queues. Receiving a message only hides it, and it comes back by itself unless it is deleted in time.
class Service {
 public:
  struct Arrive {
    Message* message;
    Reason reason;
  };
  struct Reappear {
    QueueId queue;
  };

  explicit Service(const Description& description) {
    const Scenario& scenario = description.scenario;
    for (QueueId id = 0; id < description.queues.size(); ++id) {
      Queue& queue = queues_.emplace_back();
      queue.rules = &description.queues[id];
      queue.retention = scenario.queues[id].models.get<QueueOptions>().retention;
      queue.is_fifo = is_fifo(scenario.queues[id].name);
    }
    for (const WorkerGroup& group : scenario.groups) {
      for (const QueueId id : group.queues) queues_[id].is_consumed |= group.most_workers() > 0;
    }
  }

  void reset() {
    messages_.clear();
    sent_ = 0;
    for (Queue& queue : queues_) {
      queue.available.clear();
      queue.hidden.clear();
      queue.groups.clear();
      queue.alarm = {};
      queue.visible = queue.parked = 0;
    }
  }

  void finish(auto port) const {
    for (const Queue& queue : queues_) {
      for (const Message& message : queue.available) {
        if (message.group == nullptr) port.count_ready(*message.envelope.job);
      }
      for (const auto& [id, group] : queue.groups) {
        for (const Message& message : group.messages) {
          if (!message.is_hidden()) port.count_ready(*message.envelope.job);
        }
      }
    }
  }

  [[nodiscard]] std::size_t copies() const { return messages_.in_use(); }
  [[nodiscard]] bool has_available(QueueId id) const { return !queues_[id].available.empty(); }

  [[nodiscard]] QueueDepth depth(QueueId id) const {
    return {queues_[id].visible + queues_[id].parked, static_cast<std::uint32_t>(queues_[id].hidden.size())};
  }

  /// Whether any message is hidden or on its way.
  [[nodiscard]] bool has_invisible() const {
    std::size_t visible = 0;
    for (const Queue& queue : queues_) visible += queue.visible;
    return messages_.in_use() > visible;
  }

  [[nodiscard]] bool hides_only_loops(QueueId id) const {
    return std::ranges::all_of(queues_[id].hidden,
                               [](const Message& message) { return message.envelope.job->is_looping; });
  }

  /// A FIFO queue refuses a receipt whose time is over. For a standard queue AWS says only that an old one
  /// "might not" delete; here it does, as on the emulator.
  [[nodiscard]] bool accepts(Receipt receipt) const {
    return receipt.exists() && (receipt.message->group == nullptr || receipt.is_current());
  }

  void send(auto port, const Envelope& envelope, Time delay, Reason reason) {
    Message& message = *new (&messages_.take()) Message;
    message.envelope.assign(envelope);
    message.id = port.new_stamp();
    message.sent = port.now();
    port.hold(*envelope.job);
    port.arrives_after(delay, Arrive{&message, reason});
  }

  /// Moves up to `count` messages into the batch, the oldest first, and as many of one group as it can.
  void receive(auto port, QueueId id, WorkerId worker, std::uint32_t count, Batch& batch) {
    Queue& queue = queues_[id];
    if (queue.available.empty()) return;
    while (batch.size() < count && !queue.available.empty()) {
      Message& first = *queue.available.begin();
      queue.available.erase(queue.available.begin());
      MessageGroup* const group = first.group;
      if (group == nullptr) {
        hand_out(port, first, worker, batch);
        continue;
      }
      for (auto next = group->messages.begin(); next != group->messages.end() && batch.size() < count;)
        hand_out(port, *next++, worker, batch);
      offer(queue, *group);
    }
    note_depth(port, id);
  }

  void remove(auto port, Message& message) {
    const QueueId id = message.envelope.queue;
    Queue& queue = queues_[id];
    if (message.is_hidden()) {
      unhide(queue, message);
    } else {
      queue.available.erase(queue.available.iterator_to(message));
      --queue.visible;
    }
    if (MessageGroup* const group = leave_group(message)) offer(queue, *group);
    note_depth(port, id);
    destroy(port, message);
  }

  /// ChangeMessageVisibility.
  void hide_for(auto port, Receipt receipt, Time time, Reason reason) {
    if (!receipt.is_current()) return;
    unhide(queues_[receipt.message->envelope.queue], *receipt.message);
    hide(port, *receipt.message, time, reason);
  }

  /// What is dead-lettered to a queue that nobody consumes has come to its end.
  void arrive(auto port, Arrive event) {
    Message& message = *event.message;
    const Envelope envelope = message.envelope;
    Queue& queue = queues_[envelope.queue];
    port.note(FactKind::Enqueued, *envelope.job,
              {.reason = event.reason,
               .queue = envelope.queue,
               .retries = envelope.retries,
               .until = envelope.eta});
    if (event.reason == Reason::DeadLettered && !queue.is_consumed) {
      ++queue.parked;
      port.count_ready(*envelope.job);
      note_depth(port, envelope.queue);
      return destroy(port, message);
    }
    message.order = ++sent_;
    ++queue.visible;
    if (queue.is_fifo) {
      const auto id = static_cast<std::uint32_t>((envelope.job->number - 1) % queue.rules->ordered_groups);
      message.group = &queue.groups[id];
      message.group->id = id;
      message.group->messages.push_back(message);
    }
    if (!queue.is_fifo || &message.group->messages.front() == &message) make_available(queue, message);
    note_depth(port, envelope.queue);
  }

  void reappear(auto port, QueueId id) {
    Queue& queue = queues_[id];
    if (!queue.alarm.rings(port.now())) return;
    while (!queue.hidden.empty() && Time{queue.hidden.begin()->rank} <= port.now()) {
      Message& message = *queue.hidden.begin();
      Job& job = *message.envelope.job;
      job.last_return = message.returns_for;
      port.note(
          FactKind::Requeued, job,
          {.reason = job.last_return, .queue = id, .worker = message.holder, .until = message.envelope.eta});
      unhide(queue, message);
      ++queue.visible;
      message.group != nullptr ? offer(queue, *message.group) : make_available(queue, message);
      note_depth(port, id);
    }
    if (!queue.hidden.empty()) port.set(queue.alarm, Time{queue.hidden.begin()->rank}, Reappear{id});
  }

 private:
  struct Queue {
    const QueueRules* rules = nullptr;
    Time retention{};
    bool is_fifo = false;
    bool is_consumed = false;
    boost::intrusive::multiset<Message> available;  // Of a group, only its first message.
    boost::intrusive::multiset<Message> hidden;
    std::unordered_map<std::uint32_t, MessageGroup> groups;
    Alarm alarm;
    std::uint32_t visible = 0;
    std::uint32_t parked = 0;
  };

  static void make_available(Queue& queue, Message& message) {
    message.rank = message.order;
    queue.available.insert(queue.available.end(), message);
  }

  static void offer(Queue& queue, MessageGroup& group) {
    if (group.messages.empty()) {
      queue.groups.erase(std::uint32_t{group.id});
    } else if (group.hidden == 0) {
      make_available(queue, group.messages.front());
    }
  }

  static MessageGroup* leave_group(Message& message) {
    if (message.group != nullptr) message.group->messages.erase(List<Message>::s_iterator_to(message));
    return std::exchange(message.group, nullptr);
  }

  /// The limits are applied as a receive comes upon the message.
  void hand_out(auto port, Message& message, WorkerId worker, Batch& batch) {
    const QueueId id = message.envelope.queue;
    Queue& queue = queues_[id];
    --queue.visible;
    if (port.now() - message.sent >= queue.retention) return drop(port, message, Reason::Expired, kNone);
    if (message.receives > queue.rules->delivery_limit)
      return drop(port, message, Reason::DeliveryLimit, queue.rules->dead_letter_queue);
    ++message.receives;
    message.receipt = port.new_stamp();
    message.holder = worker;
    hide(port, message, queue.rules->ack_timeout.limit, Reason::VisibilityTimeout);
    port.hold(*message.envelope.job);
    port.note(FactKind::Popped, *message.envelope.job, {.queue = id, .worker = worker});
    batch.push_back({{&message, message.receipt}, message.envelope});
  }

  void hide(auto port, Message& message, Time time, Reason reason) {
    Queue& queue = queues_[message.envelope.queue];
    message.returns_for = reason;
    message.rank = (port.now() + time).count();
    queue.hidden.insert(queue.hidden.end(), message);
    if (message.group != nullptr) ++message.group->hidden;
    port.set(queue.alarm, port.now() + time, Reappear{message.envelope.queue});
  }

  static void unhide(Queue& queue, Message& message) {
    queue.hidden.erase(queue.hidden.iterator_to(message));
    message.returns_for = Reason::None;
    if (message.group != nullptr) --message.group->hidden;
  }

  void drop(auto port, Message& message, Reason reason, QueueId target) {
    Job& job = *message.envelope.job;
    leave_group(message);
    job.dropped = true;
    port.note(FactKind::Dropped, job,
              {.reason = reason, .queue = message.envelope.queue, .target_queue = target});
    if (target == kNone) return destroy(port, message);
    job.last_return = Reason::DeadLettered;
    message.envelope.queue = target;
    message.id = port.new_stamp();
    message.receives = 0;
    port.soon(port.now(), Arrive{&message, Reason::DeadLettered});
  }

  void destroy(auto port, Message& message) {
    message.id = 0;
    messages_.give_back(message);
    port.release(*message.envelope.job);
  }

  void note_depth(auto port, QueueId id) const {
    const auto [ready, unacked] = depth(id);
    port.note(FactKind::Depth, {.queue = id, .ready = ready, .unacked = unacked});
  }

  std::deque<Queue> queues_;
  Pool<Message> messages_;
  std::int64_t sent_ = 0;
};

}  // namespace acksim::sqs
