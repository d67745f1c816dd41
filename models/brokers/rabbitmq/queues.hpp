#pragma once

#include <vector>

#include "models/brokers/rabbitmq/rotation.hpp"
#include "models/brokers/rabbitmq/unwritten.hpp"
#include "models/contract/description.hpp"
#include "models/protocol/fact.hpp"
#include "sim/pool.hpp"

namespace acksim::rabbitmq {

struct Enqueue {
  static constexpr bool kIsFrequent = true;
  Message* message;
  Reason reason;
};

struct Expiry {
  QueueId queue;
};

/// Who had a message that is no longer unacked.
struct Recipient {
  WorkerId worker = kNone;
  Stamp delivery = 0;
};

struct Queue {
  Queue(QueueId id, const QueueRules& its_rules, const QueueOptions& options, const Release& release,
        const Costs& its_costs, Pool<Message>& messages)
      : rules(its_rules),
        is_quorum(options.type == QueueType::Quorum),
        ready(id, options, release, messages),
        rotation(rules, options, release),
        service(its_costs.of(Cost::QueueService)),
        costs(&its_costs),
        log_sync(rules.logs_answers ? its_costs.of(Cost::LogSync) : 0s) {}

  /// What is dead-lettered here stays for good, unless the queue overflows.
  [[nodiscard]] bool is_dead_end() const { return !rotation.has_takers() && rules.message_ttl == kNever; }

  /// A quorum queue acts on an answer only when its log is on disk. It makes one write at a time, for all
  /// that has come since the last began. A lone answer has paid for its write by `now`.
  [[gnu::noinline]] void await_log(Time now) {
    const Time logged = now - log_sync;
    if (logged <= write_begins) return;
    write_begins = std::max(logged, free_at);
    free_at = write_begins + log_sync;
  }

  const QueueRules& rules;
  bool is_quorum;
  ReadyMessages ready;
  Rotation rotation;
  std::uint32_t unacked = 0;
  std::uint32_t parked = 0;  // Ready for good, so a count will do.
  bool is_refusing = false;
  bool has_limits = false;  // On its length or the life of a message; or it is polled, or a kill lies ahead.
  Alarm expiry;
  Time service;
  const Costs* costs;
  Time free_at = -kNever;  // A queue hands out one message at a time.
  Time log_sync;           // 0 for a classic queue.
  Time write_begins = -kNever;
  std::vector<Consumer*> sleepers;  // Those that poll, and have found it empty.
  Unwritten unwritten;
};

/// The life of messages in queues: admission, expiry, overflow, returns and dead-lettering.
class Queues {
 public:
  Queues(const Description& description, const Release& release)
      : keeps_redelivered_(release.dead_letter_keeps_redelivered) {
    queues_.reserve(description.queues.size());
    for (const QueueRules& rules : description.queues) {
      const auto id = static_cast<QueueId>(queues_.size());
      queues_.emplace_back(id, rules, description.scenario.queues[id].models.get<QueueOptions>(), release,
                           description.costs(rules), messages_);
    }
  }

  void reset() {
    messages_.clear();
    for (Queue& queue : queues_) {
      queue.ready.reset();
      queue.rotation.reset();
      queue.unacked = queue.parked = 0;
      queue.is_refusing = false;
      queue.has_limits = queue.rules.max_length != kUnlimited || queue.rules.message_ttl != kNever;
      queue.expiry = {};
      queue.sleepers.clear();
      queue.unwritten.is_followed = false;
      queue.unwritten.acked.clear();
      queue.free_at = queue.write_begins = -kNever;
    }
  }

  Queue& operator[](QueueId id) { return queues_[id]; }
  const Queue& operator[](QueueId id) const { return queues_[id]; }
  [[nodiscard]] std::size_t copies() const { return messages_.in_use(); }

  Message& create(auto port, const Envelope envelope) {
    port.hold(*envelope.job);
    Message& message = messages_.take();
    message.envelope.assign(envelope);
    message.expires = envelope.job->expires;
    static_cast<History&>(message) = {};
    return message;
  }

  void destroy(auto port, Message& message) {
    port.assert_that(message.ticket == 0, "an unacked message stays in the broker");
    messages_.give_back(message);
    port.release(*message.envelope.job);
  }

  /// It reaches its queue after the delay.
  void send(auto port, Message& message, Time delay, Reason reason) {
    port.arrives_after(delay, Enqueue{&message, reason});
  }

  [[nodiscard]] static bool needs_screening(const Queue& queue, const Message& message) {
    return queue.has_limits || message.was_dead_lettered || message.expires != kNever;
  }

  /// False if it is refused, or parked for good.
  bool screen(auto port, Message& message, Reason reason) {
    Queue& queue = queues_[message.envelope.queue];
    if (queue.rules.max_length != kUnlimited && refuses(queue)) {
      drop(port, message, Reason::PublishRefused);
      return false;
    }
    if (message.was_dead_lettered && queue.is_dead_end() && queue.rules.max_length == kUnlimited) {
      note_enqueued(port, message, reason, false);
      ++queue.parked;
      port.count_ready(*message.envelope.job);
      destroy(port, message);
      return false;
    }
    if (queue.rules.message_ttl != kNever)
      message.expires = std::min(message.expires, port.now() + queue.rules.message_ttl);
    queue.has_limits |= message.expires != kNever;
    if (queue.unwritten.is_followed) {
      const bool owes_confirm = !message.was_dead_lettered &&
                                port.description().scenario.queues[message.envelope.queue].publisher.confirms;
      wake(port, queue);
      message.write = queue.unwritten.write;
      if (++queue.unwritten.entries >= Unwritten::kBuffer || owes_confirm) write(port, queue);
    }
    return true;
  }

  /// The caller delivers it or makes it ready.
  void admit(auto port, Queue& queue, Message& message, Reason reason, bool delivered_at_once = false) {
    note_enqueued(port, message, reason, delivered_at_once);
    queue.ready.number(message);
  }

  /// An unacked message comes back, which `counts` toward the delivery limit. False if it has passed that;
  /// otherwise the caller makes it ready.
  bool accept_return(auto port, Message& message, Recipient recipient, Reason reason, bool counts) {
    Job& job = *message.envelope.job;
    message.redelivered = true;
    if (counts && ++message.returns > queues_[message.envelope.queue].rules.delivery_limit) {
      drop(port, message, Reason::DeliveryLimit, recipient);
      return false;
    }
    job.last_return = reason;
    port.note(FactKind::Requeued, job,
              {.reason = reason,
               .queue = message.envelope.queue,
               .worker = recipient.worker,
               .delivery = recipient.delivery,
               .until = message.envelope.eta});
    return true;
  }

  /// Lets a message go: to the dead-letter queue if there is one.
  [[gnu::noinline]] void drop(auto port, Message& message, Reason reason, Recipient recipient = {}) {
    const QueueId from = message.envelope.queue;
    const bool dead_letters =
        reason != Reason::PublishRefused || queues_[from].rules.overflow == Overflow::RejectPublishDlx;
    QueueId to = dead_letters ? queues_[from].rules.dead_letter_queue : kNone;
    if (message.circle_start == kNone) message.circle_start = from;
    if (reason == Reason::Rejected) message.circle_start = kNone;
    if (to != kNone && message.circle_start != kNone && has_passed_through(message, to)) {
      to = kNone;
      reason = Reason::DeadLetterCycle;
    }
    Job& job = *message.envelope.job;
    job.dropped |= reason != Reason::Rejected || (to != kNone && job.last_outcome == Outcome::Killed);
    port.note(FactKind::Dropped, job,
              {.reason = reason,
               .queue = from,
               .target_queue = to,
               .worker = recipient.worker,
               .delivery = recipient.delivery});
    if (to == kNone) return destroy(port, message);

    job.last_return = Reason::DeadLettered;
    const bool sets_flag = keeps_redelivered_ && queues_[from].is_quorum && reason == Reason::Rejected;
    message.flagged_on_quorum |= sets_flag;
    message.redelivered = message.flagged_on_quorum && queues_[to].is_quorum;
    message.envelope.queue = to;
    message.expires = kNever;
    message.returns = 0;
    message.was_dead_lettered = true;
    send(port, message, port.cost(*queues_[from].costs, Cost::DeadLetter), Reason::DeadLettered);
  }

  /// Only the message at the head can expire.
  [[gnu::noinline]] void drop_expired(auto port, Queue& queue, Time by) {
    while (!queue.ready.empty() && queue.ready.front().expires <= by)
      drop(port, queue.ready.pop(port), Reason::Expired);
  }

  /// After a dispatch: what stays ready is subject to the queue's limits.
  void settle(auto port, Queue& queue, QueueId id) {
    if (queue.has_limits) [[unlikely]] {
      enforce_limits(port, id);
    }
    note_depth(port, queue, id);
  }

  void note_depth(auto port, const Queue& queue, QueueId id) {
    port.note(FactKind::Depth,
              {.queue = id, .ready = queue.ready.size() + queue.parked, .unacked = queue.unacked});
  }

  // An outage of the broker.

  void follow_writes(auto port) {
    for (QueueId id = 0; id < queues_.size(); ++id) {
      Queue& queue = queues_[id];
      if (queue.is_quorum || loss_of_all(port, id) != Reason::None) continue;
      queue.has_limits = queue.unwritten.is_followed = true;
      queue.unwritten.last_active = std::max(port.now(), Time{});
      queue.unwritten.draw_patience(port, 1s);
      write(port, queue);
    }
  }

  /// Instead of `destroy`, for a queue whose writes are followed.
  [[gnu::noinline]] void buffer_ack(auto port, Queue& queue, Message& message) {
    wake(port, queue);
    if (queue.unwritten.has(message)) {
      destroy(port, message);
    } else {
      queue.unwritten.acked.push_back(message);
      ++queue.unwritten.entries;
    }
    // It deletes a file as soon as all of its messages are acked.
    if (queue.unwritten.entries >= Unwritten::kBuffer || (queue.ready.empty() && queue.unacked == 0))
      write(port, queue);
  }

  void wake_all(auto port) {
    for (Queue& queue : queues_) {
      if (queue.unwritten.is_followed) wake(port, queue);
    }
  }

  /// False if it outlives the outage.
  bool lose(auto port, Message& message, auto take_from_worker) {
    const QueueId id = message.envelope.queue;
    const Reason reason = queues_[id].unwritten.has(message) ? Reason::NeverWritten : loss_of_all(port, id);
    if (reason == Reason::None) return false;
    const Recipient recipient = take_from_worker();
    message.envelope.job->dropped = false;
    port.note(FactKind::Dropped, *message.envelope.job,
              {.reason = reason, .queue = id, .worker = recipient.worker, .delivery = recipient.delivery});
    destroy(port, message);
    return true;
  }

  /// Leaves what the disk has. After a kill the queue cannot tell what it had delivered.
  void recover(auto port, QueueId id, bool was_killed) {
    Queue& queue = queues_[id];
    if (queue.is_quorum) return;
    std::vector<Message*> kept;
    while (!queue.ready.empty()) {
      Message& message = queue.ready.pop(port);
      if (!lose(port, message, [] { return Recipient{}; })) kept.push_back(&message);
    }
    while (!queue.unwritten.acked.empty()) {
      note_enqueued(port, *kept.emplace_back(&take_front(queue.unwritten.acked)), Reason::RolledBack, false);
    }
    for (Message* const message : kept) {
      message->redelivered |= was_killed;
      message->write = 0;
      queue.ready.put_back(*message);
    }
    queue.unwritten.is_followed = false;
    settle(port, queue, id);
  }

  /// At the end of observation. What is parked in a dead-letter queue is not unfinished.
  void finish(auto port) {
    for (Queue& queue : queues_) {
      queue.ready.finish(port);
      while (!queue.ready.empty()) {
        Message& message = queue.ready.pop(port);
        port.count_ready(*message.envelope.job);
        if (message.was_dead_lettered && queue.is_dead_end()) destroy(port, message);
      }
    }
  }

 private:
  static Reason loss_of_all(auto port, QueueId id) {
    const QueueSettings& queue = port.description().scenario.queues[id];
    if (queue.models.get<QueueOptions>().type == QueueType::Quorum) return Reason::None;
    if (!queue.durable) return Reason::NotDurable;
    return queue.publisher.persistent ? Reason::None : Reason::NotPersistent;
  }

  void wake(auto port, Queue& queue) {
    if (queue.unwritten.has_hibernated_by(port)) write(port, queue);
  }

  void write(auto port, Queue& queue) {
    ++queue.unwritten.write;
    queue.unwritten.entries = 0;
    while (!queue.unwritten.acked.empty()) destroy(port, take_front(queue.unwritten.acked));
  }

  void note_enqueued(auto port, const Message& message, Reason reason, bool delivered_at_once) {
    const Envelope& envelope = message.envelope;
    port.note(FactKind::Enqueued, *envelope.job,
              {.reason = reason,
               .delivered_at_once = delivered_at_once,
               .queue = envelope.queue,
               .retries = envelope.retries,
               .until = envelope.eta});
  }

  /// A quorum queue admits one message over its limit, and then none until it is down to a share of it.
  static bool refuses(Queue& queue) {
    if (queue.rules.overflow == Overflow::DropHead) return false;
    const std::int64_t ready = queue.ready.size();
    const std::int64_t limit = queue.rules.max_length;
    if (!queue.is_quorum) return ready >= limit;
    queue.is_refusing =
        ready > limit || (queue.is_refusing && 100 * ready > queue.rules.refuses_down_to_percent * limit);
    return queue.is_refusing;
  }

  [[gnu::noinline]] void enforce_limits(auto port, QueueId id) {
    Queue& queue = queues_[id];
    if (queue.rules.overflow == Overflow::DropHead) {
      while (queue.ready.size() > queue.rules.max_length)
        drop(port, queue.ready.pop(port), Reason::MaxLength);
    } else if (queue.is_quorum && queue.ready.size() > queue.rules.max_length) {
      queue.is_refusing = true;
    }
    drop_expired(port, queue, port.now());
    if (queue.ready.empty() || queue.ready.front().expires == kNever) return;
    port.set(queue.expiry, queue.ready.front().expires, Expiry{id});
  }

  /// Each queue has one dead-letter route, so the way that a message came can be walked again.
  [[nodiscard]] bool has_passed_through(const Message& message, QueueId queue) const {
    for (QueueId passed = message.circle_start;; passed = queues_[passed].rules.dead_letter_queue) {
      if (passed == queue) return true;
      if (passed == message.envelope.queue) return false;
    }
  }

  bool keeps_redelivered_;
  std::vector<Queue> queues_;
  Pool<Message> messages_;
};

}  // namespace acksim::rabbitmq
