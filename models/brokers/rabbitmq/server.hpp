#pragma once

#include <span>
#include <vector>

#include "models/brokers/rabbitmq/queues.hpp"
#include "models/contract/worker_spec.hpp"
#include "sim/branchless.hpp"

namespace acksim::rabbitmq {

/// RabbitMQ as its clients see it: channels, windows, dispatch, and the checks that close a channel.
template <class Port>
class Broker {
 public:
  Broker(const Port& port, const BrokerSettings& settings, std::span<const QueueSettings> queues)
      : settings_(settings), release_(release_for(settings.version)), queues_(port, queues, release_) {}

  /// Lays out a channel for each worker. `priority_of` gives a worker's consumer priority.
  void wire(std::span<const WorkerSpec> workers, std::size_t queue_count, auto priority_of) {
    channels_.resize(workers.size());
    std::vector<std::vector<std::int64_t>> priorities(queue_count);
    for (const WorkerSpec& worker : workers) {
      Channel& channel = channels_[worker.id];
      channel.to_worker = worker.costs->charge(Cost::QueueToWorker);
      channel.first_consumer = static_cast<std::uint32_t>(consumers_.size());
      channel.consumer_count = static_cast<std::uint32_t>(worker.queues.size());
      for (const QueueId queue : worker.queues) {
        consumers_.push_back(
            {.channel = &channel, .source = &queues_[queue], .worker = worker.id, .queue = queue});
        const std::int64_t priority = priority_of(worker.id);
        if (std::ranges::count(priorities[queue], priority) == 0) priorities[queue].push_back(priority);
        queues_[queue].rotation.set_rank_count(priorities[queue].size());
      }
    }
    for (Consumer& consumer : consumers_) {
      consumer.rank = static_cast<std::uint32_t>(
          std::ranges::count_if(priorities[consumer.queue],
                                [&](std::int64_t other) { return other > priority_of(consumer.worker); }));
    }
  }

  void reset() {
    queues_.reset();
    for (Channel& channel : channels_) {
      channel.unacked.clear();
      channel.held = channel.turn = 0;
      channel.state = Channel::State::Closed;
      channel.watch = {};
      channel.last_arrival = -kNever;
    }
    for (Consumer& consumer : consumers_) {
      consumer.held = 0;
      consumer.is_subscribed = consumer.is_active = false;
      consumer.next = nullptr;
    }
  }

  static Broker& around(const Queues<Port>& queues) { return owner_of(queues, &Broker::queues_); }

  void finish() { queues_.finish(); }

  [[nodiscard]] const Queue& queue(QueueId id) const { return queues_[id]; }
  [[nodiscard]] std::size_t copies() const { return queues_.copies(); }

  /// Whether an answer for this delivery would still count.
  [[nodiscard]] bool awaits(const Delivery& delivery) const {
    return static_cast<const Message*>(delivery.tag)->ticket == delivery.ticket &&
           channels_[delivery.worker].state == Channel::State::Open;
  }

  void publish(const Envelope envelope, Time delay, Reason reason) {
    Message& message = queues_.create(envelope);
    // The queues that delay it dead-letter it, which removes its own expiry.
    if (reason == Reason::DelayOver) message.expires = kNever;
    if (delay > 0s) return queues_.send(message, delay, reason);
    enqueue(message, reason);
  }

  [[gnu::noinline, gnu::flatten]] void on_subscribe(WorkerId worker, Stamp connection,
                                                    const Subscription& subscription) {
    Channel& channel = channels_[worker];
    if (channel.state != Channel::State::Closed) close(worker, Reason::SocketClosed);
    channel.state = Channel::State::Open;
    channel.connection = connection;
    channel.subscription = subscription;
    channel.tick_origin = subscription.opened;
    channel.last_heard = port().now();
    const bool is_limited = subscription.window > 0 && !subscription.auto_ack;
    const bool is_shared = subscription.is_window_shared && release_.global_qos;
    channel.shared_window = is_limited && is_shared ? subscription.window : kNoLimit;
    channel.shares_among_several = channel.shared_window != kNoLimit && channel.consumer_count > 1;
    channel.watch_period = subscription.heartbeat > 0s ? subscription.heartbeat : kNever;
    port().note(FactKind::Connected, {.worker = worker});
    if (subscription.has_transient_queue && !permits_transient_queues(settings_))
      return hang_up(worker, Reason::TransientQueue);
    for (Consumer& consumer : consumers_of(channel)) {
      Queue& queue = queues_[consumer.queue];
      if (queue.is_quorum && channel.shared_window != kNoLimit)
        return hang_up(worker, Reason::GlobalQosOnQuorum);
      const std::uint32_t widest =
          queue.is_quorum && !subscription.auto_ack ? kUnlimitedQuorumWindow : kNoLimit;
      consumer.window = is_limited && !is_shared ? subscription.window : widest;
      channel.watch_period = std::min(channel.watch_period, timeout_of(queue));
      queue.rotation.subscribe(consumer);
      if (!queue.ready.empty() || Port::kIsObserved) dispatch(consumer.queue);
    }
    watch(worker);
  }

  /// A new window reaches existing consumers only if it is shared.
  void on_qos(WorkerId worker, std::uint32_t window) {
    Channel& channel = channels_[worker];
    if (channel.state != Channel::State::Open) return;
    if (channel.shared_window != kNoLimit) {
      const bool grows = window > channel.shared_window;
      channel.shared_window = window;
      if (grows) reopen_shared_window(channel);
    }
    send(channel, port().now(), Event{EventKind::QosOk, worker, 0, channel.connection});
  }

  void on_answer(Message& message, Stamp ticket, Answer answer) {
    if (message.ticket != ticket || message.consumer->channel->state != Channel::State::Open) [[unlikely]] {
      return;
    }
    Consumer& consumer = *message.consumer;
    Channel& channel = *consumer.channel;
    Queue& queue = *consumer.source;
    channel.last_heard = port().now();
    const Holder holder = unhold(message, consumer);
    if (answer == Answer::Ack) [[likely]] {
      port().note(FactKind::Acked, *message.envelope.job,
                  {.queue = consumer.queue, .worker = holder.worker, .delivery = holder.delivery});
      queues_.destroy(message);
    } else {
      on_reject(message, holder, answer);
    }
    reopen(consumer, channel, queue);
  }

  void on_cancel(WorkerId worker) {
    unsubscribe(channels_[worker]);
    for (const Consumer& consumer : consumers_of(channels_[worker])) dispatch(consumer.queue);
  }

  /// The channel ends, and all that it held returns.
  [[gnu::noinline]] void close(WorkerId worker, Reason reason) {
    Channel& channel = channels_[worker];
    if (channel.state == Channel::State::Closed) return;
    if (channel.state == Channel::State::Open) {
      port().note(FactKind::Disconnected, {.reason = reason, .worker = worker});
    } else if (release_.timeout_closes_channel) {
      reason = Reason::ConsumerTimeout;
    }
    channel.state = Channel::State::Closed;
    take_back(channel, reason, [](const Message&) { return true; });
  }

  /// Closes the connection, and lets the worker know.
  [[gnu::noinline]] void hang_up(WorkerId worker, Reason reason) {
    Channel& channel = channels_[worker];
    if (channel.state == Channel::State::Closed) return;
    send(channel, port().now(), Event{EventKind::Closed, worker, reason, channel.connection});
    close(worker, reason);
  }

  /// Makes sure that the broker will look at this channel in time.
  [[gnu::noinline, gnu::flatten]] void watch(WorkerId worker) {
    Channel& channel = channels_[worker];
    if (channel.state == Channel::State::Closed || channel.watch_period == kNever) return;
    set_watch(worker, port().now() + channel.watch_period);
  }

  void on_timer(const Event event) {
    switch (event.code<Timer>()) {
      case Timer::Enqueue: return enqueue(event.subject<Message>(), static_cast<Reason>(event.who()));
      case Timer::Expiry:
        if (queues_[event.who()].expiry.rings(port().now())) dispatch(event.who());
        return;
      case Timer::Watch:
        if (channels_[event.who()].watch.rings(port().now())) inspect(event.who());
        return;
    }
  }

 private:
  static constexpr Time kHibernation = 1s;
  static constexpr double kReadyOvertakesRequeued = 2.0 / 556;

  std::span<Consumer> consumers_of(const Channel& channel) {
    return std::span{consumers_}.subspan(channel.first_consumer, channel.consumer_count);
  }

  void enqueue(Message& message, Reason reason) {
    const QueueId id = message.envelope.queue;
    Queue& queue = queues_[id];
    if (queues_.needs_screening(queue, message)) [[unlikely]] {
      return screen_and_enqueue(message, reason);
    }
    if (queue.ready.empty()) [[likely]] {
      // With nothing ahead of it, it need not stand in line.
      if (Consumer* const consumer = queue.rotation.take_turn()) [[likely]] {
        queues_.admit(queue, message, reason, true);
        queue.ready.count_served();
        deliver(queue, message, *consumer);
        return port().note(FactKind::Depth, {.queue = id, .ready = 0, .unacked = queue.unacked});
      }
    }
    queues_.admit(queue, message, reason);
    queue.ready.push_back(message);
    dispatch(id);
  }

  [[gnu::noinline]] void screen_and_enqueue(Message& message, Reason reason) {
    const QueueId id = message.envelope.queue;
    Queue& queue = queues_[id];
    if (!queues_.screen(message)) return queues_.note_depth(queue, id);
    queues_.admit(queue, message, reason);
    queue.ready.push_back(message);
    dispatch(id);
  }

  /// Everything that adds work or frees a window ends here.
  [[gnu::noinline, gnu::flatten, gnu::aligned(64)]] void dispatch(QueueId id) {
    Queue& queue = queues_[id];
    while (true) {
      if (queue.has_limits) [[unlikely]] {
        queues_.drop_expired(queue, port().now() - 1ns);
      }
      Consumer* const consumer = queue.ready.empty() ? nullptr : queue.rotation.take_turn();
      if (consumer == nullptr) break;
      deliver(queue, queue.ready.pop(), *consumer);
      if (queue.ready.empty() || port().is_overfull()) break;
    }
    queues_.settle(queue, id);
  }

  void deliver(Queue& queue, Message& message, Consumer& consumer) {
    Channel& channel = *consumer.channel;
    const WorkerId worker = consumer.worker;
    Delivery& delivery =
        port().new_delivery(message.envelope, worker, channel.connection, message.redelivered);
    delivery.tag = &message;
    delivery.ticket = message.ticket = delivery.id;
    message.delivered = port().now();
    message.consumer = &consumer;

    const Time leaves = later(port().now(), queue.free_at);
    queue.free_at = leaves + queue.service;
    send(channel, leaves, Event{EventKind::Deliver, worker, 0, 0, &delivery});
    // A channel that has idled with nothing unacked hibernates, and its tick starts anew when it wakes.
    if (port().now() - channel.last_heard > kHibernation && channel.held == 1) [[unlikely]] {
      channel.tick_origin = port().now();
    }
    if (!channel.watch.is_set()) [[unlikely]] {
      watch(worker);
    }

    if (channel.subscription.auto_ack) [[unlikely]] {
      consumer.hold(-1);
      message.ticket = 0;
      port().note(FactKind::Acked, delivery, {.reason = Reason::AutoAck});
      return queues_.destroy(message);
    }
    channel.unacked.push_back(message);
    ++queue.unacked;
  }

  void send(Channel& channel, Time leaves, Event frame) {
    channel.last_arrival = later(channel.last_arrival, leaves + port().trip(channel.to_worker));
    port().soon(channel.last_arrival, frame);
  }

  Holder unhold(Message& message, Consumer& consumer) {
    unlink(message);
    consumer.hold(-1);
    --consumer.source->unacked;
    return {consumer.worker, std::exchange(message.ticket, 0)};
  }

  [[gnu::noinline]] void on_reject(Message& message, Holder holder, Answer answer) {
    if (answer == Answer::Discard) return queues_.drop(message, Reason::Rejected, holder);
    Consumer& consumer = *message.consumer;
    Queue& queue = queues_[consumer.queue];
    const bool counts = release_.nack_counts_as_delivery || !consumer.channel->subscription.requeues_by_nack;
    if (!queues_.accept_return(message, holder, Reason::Rejected, counts)) return;
    if (!queue.is_quorum && port().race(kReadyOvertakesRequeued)) reopen(consumer, *consumer.channel, queue);
    if (!queue.is_quorum || queue.delivery_limit != kUnlimited) return queue.ready.put_back(message);
    // With no limit to end a loop, a quorum queue at least lets the others go first.
    queue.ready.number(message);
    queue.ready.push_back(message);
  }

  void reopen(Consumer& consumer, Channel& channel, Queue& queue) {
    if (channel.shares_among_several && channel.held + 1 >= channel.shared_window) [[unlikely]] {
      reopen_shared_window(channel);
    }
    queue.rotation.readmit(consumer);
    if (!queue.ready.empty() && queue.log_sync > 0s) [[unlikely]] {
      queue.await_log(port().now());
    }
    if (!queue.ready.empty() || Port::kIsObserved) dispatch(consumer.queue);
  }

  /// All the channel's consumers may go on, and their queues take turns to go first.
  [[gnu::noinline]] void reopen_shared_window(Channel& channel) {
    const std::span<Consumer> consumers = consumers_of(channel);
    channel.turn = port().raced_choice(channel.consumer_count, (channel.turn + 1) % channel.consumer_count);
    for (Consumer& consumer : consumers) queues_[consumer.queue].rotation.readmit(consumer);
    for (const std::span<Consumer> part : {consumers.subspan(channel.turn), consumers.first(channel.turn)}) {
      for (const Consumer& consumer : part) {
        if (channel.held >= channel.shared_window) return;
        if (!queues_[consumer.queue].ready.empty()) dispatch(consumer.queue);
      }
    }
  }

  void unsubscribe(Channel& channel) {
    for (Consumer& consumer : consumers_of(channel)) {
      if (consumer.is_subscribed) queues_[consumer.queue].rotation.cancel(consumer);
    }
  }

  /// Ends the channel's consumers and returns those of its messages that pass the test.
  void take_back(Channel& channel, Reason reason, auto test) {
    unsubscribe(channel);
    const bool counts = release_.nack_counts_as_delivery || reason != Reason::ConsumerTimeout;
    for (auto next = channel.unacked.begin(); next != channel.unacked.end();) {
      Message& message = *next++;
      if (!test(message)) continue;
      if (queues_.accept_return(message, unhold(message, *message.consumer), reason, counts)) {
        queues_[message.envelope.queue].ready.put_back(message);
      }
    }
    for (Consumer& consumer : consumers_of(channel)) {
      queues_[consumer.queue].rotation.readmit(consumer);
      dispatch(consumer.queue);
    }
  }

  [[nodiscard]] Time timeout_of(const Queue& queue) const {
    if (!release_.timeout_closes_channel && !queue.is_quorum) return kNever;
    if (!release_.per_queue_consumer_timeout) return settings_.consumer_timeout;
    return queue.arguments.consumer_timeout.value_or(settings_.consumer_timeout);
  }

  /// A channel checks only its oldest delivery, and only on its tick. A quorum queue that keeps the time
  /// itself needs no tick.
  [[nodiscard]] Time timeout_deadline(const Channel& channel) const {
    if (channel.state != Channel::State::Open) return kNever;
    for (const Message& message : channel.unacked) {
      const Time timeout = timeout_of(queues_[message.envelope.queue]);
      if (timeout == kNever) continue;
      if (!release_.timeout_closes_channel) return message.delivered + timeout;
      return first_tick_after(message.delivered + timeout, channel.tick_origin,
                              settings_.channel_tick_interval);
    }
    return kNever;
  }

  [[gnu::noinline]] void inspect(WorkerId worker) {
    Channel& channel = channels_[worker];
    if (channel.state == Channel::State::Closed) return;
    const Time too_silent = heartbeat_deadline(channel.subscription, port().silence_of(worker));
    const Time too_old = timeout_deadline(channel);
    if (too_silent <= port().now()) return hang_up(worker, Reason::MissedHeartbeats);
    if (too_old <= port().now()) time_out(worker);
    const Time deadline = std::min(too_silent, timeout_deadline(channel));
    if (deadline < kNever) set_watch(worker, std::min(deadline, port().now() + channel.watch_period));
  }

  /// A quorum queue gets its messages back only when the client has agreed to close the channel. One that
  /// keeps the time itself takes back what is overdue, and cancels the consumer.
  void time_out(WorkerId worker) {
    Channel& channel = channels_[worker];
    const Reason notice = release_.timeout_closes_channel ? Reason::ConsumerTimeout : Reason::ChannelClosed;
    port().note(FactKind::Disconnected, {.reason = Reason::ConsumerTimeout, .worker = worker});
    send(channel, port().now(), Event{EventKind::Closed, worker, notice, channel.connection});
    channel.state = Channel::State::Closing;
    take_back(channel, Reason::ConsumerTimeout, [&](const Message& message) {
      const Queue& queue = queues_[message.envelope.queue];
      return release_.timeout_closes_channel ? !queue.is_quorum
                                             : message.delivered + timeout_of(queue) <= port().now();
    });
  }

  void set_watch(WorkerId worker, Time time) {
    port().set(channels_[worker].watch, time, Event{EventKind::BrokerTimer, worker, Timer::Watch});
  }

  [[nodiscard]] Port& port() const { return Port::around(*this); }

  BrokerSettings settings_;
  Release release_;
  Queues<Port> queues_;
  std::vector<Channel> channels_;
  std::vector<Consumer> consumers_;
};

}  // namespace acksim::rabbitmq
