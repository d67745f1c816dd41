#pragma once

#include <span>
#include <vector>

#include "models/brokers/rabbitmq/limits.hpp"
#include "models/brokers/rabbitmq/rotation.hpp"
#include "models/protocol/fact.hpp"
#include "models/settings/costs.hpp"
#include "sim/owner_of.hpp"
#include "sim/pool.hpp"

namespace acksim::rabbitmq {

template <class Port>
class Broker;

enum class Timer : std::uint8_t { Enqueue, Expiry, Watch };

/// Who had a message that is no longer unacked.
struct Holder {
  WorkerId worker = kNone;
  Stamp delivery = 0;
};

struct Queue {
  Queue(const QueueSettings& queue, const Release& release)
      : arguments(queue.arguments),
        is_quorum(queue.type == QueueType::Quorum),
        delivery_limit(delivery_limit_of(queue, release)),
        ready(queue, release),
        rotation(queue, release) {}

  /// What is dead-lettered here stays for good, unless the queue overflows.
  [[nodiscard]] bool is_dead_end() const { return !rotation.has_takers() && arguments.message_ttl == kNever; }

  /// A quorum queue acts on an answer only when its log is on disk. It makes one write at a time, for all
  /// that has come since the last began. A lone answer has paid for its write by `now`.
  [[gnu::noinline]] void await_log(Time now) {
    const Time logged = now - log_sync;
    if (logged <= write_begins) return;
    write_begins = std::max(logged, free_at);
    free_at = write_begins + log_sync;
  }

  QueueArguments arguments;
  bool is_quorum;
  std::int64_t delivery_limit;
  ReadyMessages ready;
  Rotation rotation;
  std::uint32_t unacked = 0;
  std::uint32_t parked = 0;  // Ready for good, so a count will do.
  bool is_refusing = false;
  bool has_limits = false;  // On its length, or on the life of any message that it has had.
  Alarm expiry;
  Time service{};
  Time free_at = -kNever;  // A queue hands out one message at a time.
  Time log_sync{};         // 0 for a classic queue.
  Time write_begins = -kNever;
};

/// The life of messages in queues: admission, expiry, overflow, returns and dead-lettering.
template <class Port>
class Queues {
 public:
  Queues(const Port& port, std::span<const QueueSettings> settings, const Release& release)
      : keeps_redelivered_(release.dead_letter_keeps_redelivered) {
    queues_.reserve(settings.size());
    for (const QueueSettings& queue : settings) {
      const Costs& costs = port.costs_of_queue(static_cast<QueueId>(queues_.size()));
      Queue& added = queues_.emplace_back(queue, release);
      added.service = costs.of(Cost::QueueService);
      if (added.is_quorum) added.log_sync = costs.of(Cost::LogSync);
    }
  }

  void reset() {
    messages_.clear();
    for (Queue& queue : queues_) {
      queue.ready.reset();
      queue.rotation.reset();
      queue.unacked = queue.parked = 0;
      queue.is_refusing = false;
      queue.has_limits = queue.arguments.max_length != kUnlimited || queue.arguments.message_ttl != kNever;
      queue.expiry = {};
      queue.free_at = queue.write_begins = -kNever;
    }
  }

  Queue& operator[](QueueId id) { return queues_[id]; }
  const Queue& operator[](QueueId id) const { return queues_[id]; }
  [[nodiscard]] std::size_t copies() const { return messages_.in_use(); }

  Message& create(const Envelope envelope) {
    port().hold(*envelope.job);
    Message& message = messages_.take();
    message.envelope.assign(envelope);
    message.expires = envelope.job->expires;
    static_cast<History&>(message) = {};
    return message;
  }

  void destroy(Message& message) {
    messages_.give_back(message);
    port().release(*message.envelope.job);
  }

  /// It reaches its queue after the delay.
  void send(Message& message, Time delay, Reason reason) {
    const Event event{EventKind::BrokerTimer, static_cast<std::uint32_t>(reason), Timer::Enqueue, 0,
                      &message};
    port().after(delay, event);
  }

  [[nodiscard]] static bool needs_screening(const Queue& queue, const Message& message) {
    return queue.has_limits || message.was_dead_lettered || message.expires != kNever;
  }

  /// False if it is refused, or parked for good.
  bool screen(Message& message) {
    Queue& queue = queues_[message.envelope.queue];
    if (queue.arguments.max_length != kUnlimited && refuses(queue)) {
      drop(message, Reason::PublishRefused);
      return false;
    }
    if (message.was_dead_lettered && queue.is_dead_end() && queue.arguments.max_length == kUnlimited) {
      note_enqueued(message, Reason::DeadLettered, false);
      ++queue.parked;
      port().leave_ready(*message.envelope.job);
      destroy(message);
      return false;
    }
    if (queue.arguments.message_ttl != kNever)
      message.expires = std::min(message.expires, port().now() + queue.arguments.message_ttl);
    queue.has_limits |= message.expires != kNever;
    return true;
  }

  /// The caller delivers it or makes it ready.
  void admit(Queue& queue, Message& message, Reason reason, bool delivered_at_once = false) {
    note_enqueued(message, reason, delivered_at_once);
    queue.ready.number(message);
  }

  /// An unacked message comes back, which `counts` toward the delivery limit. False if it has passed that;
  /// otherwise the caller makes it ready.
  bool accept_return(Message& message, Holder holder, Reason reason, bool counts) {
    Job& job = *message.envelope.job;
    message.redelivered = true;
    if (counts && ++message.returns > queues_[message.envelope.queue].delivery_limit) {
      drop(message, Reason::DeliveryLimit, holder);
      return false;
    }
    job.last_return = reason;
    port().note(FactKind::Requeued, job,
                {.reason = reason,
                 .queue = message.envelope.queue,
                 .worker = holder.worker,
                 .delivery = holder.delivery,
                 .until = message.envelope.eta});
    return true;
  }

  /// Lets a message go: to the dead-letter queue if there is one.
  [[gnu::noinline]] void drop(Message& message, Reason reason, Holder holder = {}) {
    const QueueId from = message.envelope.queue;
    const bool dead_letters =
        reason != Reason::PublishRefused || queues_[from].arguments.overflow == Overflow::RejectPublishDlx;
    QueueId to = dead_letters ? queues_[from].arguments.dead_letter_queue : kNone;
    if (message.circle_start == kNone) message.circle_start = from;
    if (reason == Reason::Rejected) message.circle_start = kNone;
    if (to != kNone && message.circle_start != kNone && has_passed_through(message, to)) {
      to = kNone;
      reason = Reason::DeadLetterCycle;
    }
    Job& job = *message.envelope.job;
    job.dropped |= reason != Reason::Rejected || (to != kNone && job.last_outcome == Outcome::Killed);
    port().note(FactKind::Dropped, job,
                {.reason = reason,
                 .queue = from,
                 .target_queue = to,
                 .worker = holder.worker,
                 .delivery = holder.delivery});
    if (to == kNone) return destroy(message);

    job.last_return = Reason::DeadLettered;
    const bool sets_flag = keeps_redelivered_ && queues_[from].is_quorum && reason == Reason::Rejected;
    message.flagged_on_quorum |= sets_flag;
    message.redelivered = message.flagged_on_quorum && queues_[to].is_quorum;
    message.envelope.queue = to;
    message.expires = kNever;
    message.returns = 0;
    message.was_dead_lettered = true;
    send(message, port().cost(port().costs_of_queue(from), Cost::DeadLetter), Reason::DeadLettered);
  }

  /// Only the message at the head can expire.
  [[gnu::noinline]] void drop_expired(Queue& queue, Time by) {
    while (!queue.ready.empty() && queue.ready.front().expires <= by)
      drop(queue.ready.pop(), Reason::Expired);
  }

  /// After a dispatch: what stays ready is subject to the queue's limits.
  void settle(Queue& queue, QueueId id) {
    if (queue.has_limits) [[unlikely]] {
      enforce_limits(id);
    }
    note_depth(queue, id);
  }

  void note_depth(const Queue& queue, QueueId id) {
    port().note(FactKind::Depth,
                {.queue = id, .ready = queue.ready.size() + queue.parked, .unacked = queue.unacked});
  }

  /// At the end of observation. What is parked in a dead-letter queue is not unfinished.
  void finish() {
    for (Queue& queue : queues_) {
      while (!queue.ready.empty()) {
        Message& message = queue.ready.pop();
        port().leave_ready(*message.envelope.job);
        if (message.was_dead_lettered && queue.is_dead_end()) destroy(message);
      }
    }
  }

 private:
  void note_enqueued(const Message& message, Reason reason, bool delivered_at_once) {
    const Envelope& envelope = message.envelope;
    port().note(FactKind::Enqueued, *envelope.job,
                {.reason = reason,
                 .delivered_at_once = delivered_at_once,
                 .queue = envelope.queue,
                 .retries = envelope.retries,
                 .until = envelope.eta});
  }

  /// A quorum queue admits one message over its limit, and then none until it is down to 80% of it.
  static bool refuses(Queue& queue) {
    if (queue.arguments.overflow == Overflow::DropHead) return false;
    const std::int64_t ready = queue.ready.size();
    const std::int64_t limit = queue.arguments.max_length;
    if (!queue.is_quorum) return ready >= limit;
    queue.is_refusing = ready > limit || (queue.is_refusing && 5 * ready > 4 * limit);
    return queue.is_refusing;
  }

  [[gnu::noinline]] void enforce_limits(QueueId id) {
    Queue& queue = queues_[id];
    if (queue.arguments.overflow == Overflow::DropHead) {
      while (queue.ready.size() > queue.arguments.max_length) drop(queue.ready.pop(), Reason::MaxLength);
    } else if (queue.is_quorum && queue.ready.size() > queue.arguments.max_length) {
      queue.is_refusing = true;
    }
    drop_expired(queue, port().now());
    if (queue.ready.empty() || queue.ready.front().expires == kNever) return;
    port().set(queue.expiry, queue.ready.front().expires, Event{EventKind::BrokerTimer, id, Timer::Expiry});
  }

  /// Each queue has one dead-letter route, so the way that a message came can be walked again.
  [[nodiscard]] bool has_passed_through(const Message& message, QueueId queue) const {
    for (QueueId passed = message.circle_start;; passed = queues_[passed].arguments.dead_letter_queue) {
      if (passed == queue) return true;
      if (passed == message.envelope.queue) return false;
    }
  }

  [[nodiscard]] Port& port() const { return Port::around(Broker<Port>::around(*this)); }

  bool keeps_redelivered_;
  std::vector<Queue> queues_;
  Pool<Message> messages_;
};

}  // namespace acksim::rabbitmq
