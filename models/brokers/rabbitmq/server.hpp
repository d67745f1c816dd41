#pragma once

#include <span>
#include <vector>

#include "models/brokers/rabbitmq/deadlines.hpp"
#include "models/brokers/rabbitmq/polling.hpp"
#include "models/contract/events.hpp"
#include "models/contract/worker_spec.hpp"
#include "sim/branchless.hpp"

namespace acksim::rabbitmq {

/// RabbitMQ as its clients see it: channels, windows, dispatch, and the checks that close a channel.
class Server {
 public:
  /// Lays out a channel for each worker.
  Server(const Description& description, std::span<const WorkerSpec> workers)
      : settings_(description.scenario.broker.models.get<Settings>()),
        release_(release_for(settings_.version)),
        queues_(description, release_) {
    const auto priority_of = [&](WorkerId worker) { return workers[worker].rules->consumer_priority; };
    channels_.resize(workers.size());
    std::vector<std::vector<std::int64_t>> priorities(description.queues.size());
    for (const WorkerSpec& worker : workers) {
      Channel& channel = channels_[worker.id];
      channel.to_worker = worker.costs->charge(Cost::QueueToWorker);
      channel.auto_ack = !worker.rules->acks;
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
      consumer.is_subscribed = consumer.is_active = consumer.is_asleep = false;
      consumer.next = nullptr;
    }
  }

  [[nodiscard]] Queues& queues() { return queues_; }
  [[nodiscard]] const Queues& queues() const { return queues_; }

  /// Whether an answer for this delivery would still count.
  [[nodiscard]] bool awaits(const Delivery& delivery) const {
    return static_cast<const Message*>(delivery.tag)->ticket == delivery.ticket &&
           channels_[delivery.worker].state == Channel::State::Open;
  }

  void publish(auto port, const Envelope envelope, Time delay, Reason reason) {
    Message& message = queues_.create(port, envelope);
    // The queues that delay it dead-letter it, which removes its own expiry.
    if (reason == Reason::DelayOver) message.expires = kNever;
    if (reason == Reason::MovedToErrorQueue) [[unlikely]] {
      message.expires = kNever;
      message.was_dead_lettered = true;
    }
    if (delay > 0s) return queues_.send(port, message, delay, reason);
    enqueue(port, message, reason);
  }

  [[gnu::noinline, gnu::flatten]] void on_subscribe(auto port, const Subscription& subscription,
                                                    Stamp connection) {
    const WorkerId worker = subscription.worker;
    const WorkerRules& rules = *port.spec(worker).rules;
    Channel& channel = channels_[worker];
    if (channel.state != Channel::State::Closed) close(port, worker, Reason::SocketClosed);
    channel.state = Channel::State::Open;
    channel.connection = connection;
    channel.opened = channel.tick_origin = subscription.opened;
    channel.last_heard = port.now();
    channel.sleeps_since = kNever;
    const bool is_limited = subscription.window > 0 && rules.acks;
    channel.shared_window = is_limited && rules.shares_window ? subscription.window : kNoLimit;
    channel.shares_among_several = channel.shared_window != kNoLimit && channel.consumer_count > 1;
    channel.watch_period = rules.heartbeat > 0s ? rules.heartbeat : kNever;
    port.note(FactKind::Connected, {.worker = worker});
    if (rules.has_transient_queue && !port.description().broker.permits_transient_queues)
      return hang_up(port, worker, Reason::TransientQueue);
    for (Consumer& consumer : consumers_of(channel)) {
      Queue& queue = queues_[consumer.queue];
      if (port.description().refuses_window(port.spec(worker).group, consumer.queue))
        return hang_up(port, worker, Reason::GlobalQosOnQuorum);
      const auto widest = static_cast<std::uint32_t>(
          std::min<std::int64_t>(rules.acks ? queue.rules.widest_window : kUnlimited, kNoLimit));
      consumer.window = is_limited && !rules.shares_window ? subscription.window : widest;
      channel.watch_period = std::min(channel.watch_period, queue.rules.ack_timeout.limit);
      if (rules.poll_sleep > 0s) continue;
      queue.rotation.subscribe(consumer);
      if (!queue.ready.empty() || port.kIsObserved) dispatch(port, consumer.queue);
    }
    watch(port, worker);
  }

  /// A new window reaches existing consumers only if it is shared. A client that polls asks so for a message.
  void on_qos(auto port, WorkerId worker, std::uint32_t window) {
    Channel& channel = channels_[worker];
    if (channel.state != Channel::State::Open) return;
    if (port.spec(worker).rules->poll_sleep > 0s) return on_get(port, channel);
    if (channel.shared_window != kNoLimit) {
      const bool grows = window > channel.shared_window;
      channel.shared_window = window;
      if (grows) reopen_shared_window(port, channel);
    }
    send(port, channel, port.now(), WindowGranted{worker, channel.connection});
  }

  void on_answer(auto port, Message& message, Stamp ticket, Answer answer) {
    if (message.ticket != ticket || message.consumer->channel->state != Channel::State::Open) [[unlikely]] {
      return;
    }
    Consumer& consumer = *message.consumer;
    Channel& channel = *consumer.channel;
    Queue& queue = *consumer.source;
    channel.last_heard = port.now();
    const Recipient recipient = unhold(message, consumer);
    if (answer == Answer::Ack) [[likely]] {
      port.note(FactKind::Acked, *message.envelope.job,
                {.queue = consumer.queue, .worker = recipient.worker, .delivery = recipient.delivery});
      if (queue.unwritten.is_followed) [[unlikely]] {
        queues_.buffer_ack(port, queue, message);
      } else {
        queues_.destroy(port, message);
      }
    } else {
      on_reject(port, message, recipient, answer);
    }
    reopen(port, consumer, channel, queue);
  }

  void on_cancel(auto port, WorkerId worker) {
    unsubscribe(channels_[worker]);
    for (const Consumer& consumer : consumers_of(channels_[worker])) dispatch(port, consumer.queue);
  }

  /// The channel ends, and all that it held returns.
  [[gnu::noinline]] void close(auto port, WorkerId worker, Reason reason) {
    Channel& channel = channels_[worker];
    if (channel.state == Channel::State::Closed) return;
    if (channel.state == Channel::State::Open) {
      port.note(FactKind::Disconnected, {.reason = reason, .worker = worker});
    } else if (release_.timeout_closes_channel) {
      reason = Reason::ConsumerTimeout;
    }
    channel.state = Channel::State::Closed;
    take_back(port, channel, reason, [](const Message&) { return true; });
  }

  /// Closes the connection, and lets the worker know.
  [[gnu::noinline]] void hang_up(auto port, WorkerId worker, Reason reason) {
    Channel& channel = channels_[worker];
    if (channel.state == Channel::State::Closed) return;
    send(port, channel, port.now(), ConnectionClosed{worker, channel.connection, reason});
    close(port, worker, reason);
  }

  /// All consumers end at once, so that none gets what another held.
  [[gnu::noinline]] void go_down(auto port, bool is_killed) {
    queues_.wake_all(port);
    for (Channel& channel : channels_) unsubscribe(channel);
    for (WorkerId worker = 0; worker < channels_.size(); ++worker) {
      Channel& channel = channels_[worker];
      if (channel.state == Channel::State::Closed) continue;
      if (channel.state == Channel::State::Open)
        port.note(FactKind::Disconnected, {.reason = Reason::BrokerDown, .worker = worker});
      channel.state = Channel::State::Closed;
      send(port, channel, port.now(), ConnectionClosed{worker, channel.connection, Reason::ConnectionCut});
      for (auto next = channel.unacked.begin(); next != channel.unacked.end();) {
        Message& message = *next++;
        queues_.lose(port, message, [&] { return unhold(message, *message.consumer); });
      }
      take_back(port, channel, Reason::BrokerDown, [](const Message&) { return true; });
    }
    for (QueueId id = 0; id < port.description().queues.size(); ++id) queues_.recover(port, id, is_killed);
  }

  void watch(auto port, WorkerId worker) { rabbitmq::watch(port, worker, channels_[worker]); }

  void handle(auto port, Enqueue event) { enqueue(port, *event.message, event.reason); }

  void handle(auto port, Expiry event) {
    if (queues_[event.queue].expiry.rings(port.now())) dispatch(port, event.queue);
  }

  void handle(auto port, Inspection event) {
    if (channels_[event.worker].watch.rings(port.now())) inspect(port, event.worker);
  }

 private:
  static constexpr Time kHibernation = 1s;
  static constexpr double kReadyOvertakesRequeued = 2.0 / 556;

  std::span<Consumer> consumers_of(const Channel& channel) {
    return std::span{consumers_}.subspan(channel.first_consumer, channel.consumer_count);
  }

  void enqueue(auto port, Message& message, Reason reason) {
    const QueueId id = message.envelope.queue;
    Queue& queue = queues_[id];
    if (queues_.needs_screening(queue, message)) [[unlikely]] {
      return screen_and_enqueue(port, message, reason);
    }
    if (queue.ready.empty()) [[likely]] {
      // With nothing ahead of it, it need not stand in line.
      if (Consumer* const consumer = queue.rotation.take_turn()) [[likely]] {
        queues_.admit(port, queue, message, reason, true);
        queue.ready.count_served();
        deliver(port, queue, message, *consumer);
        return port.note(FactKind::Depth, {.queue = id, .ready = 0, .unacked = queue.unacked});
      }
    }
    queues_.admit(port, queue, message, reason);
    queue.ready.push_back(port, message);
    dispatch(port, id);
  }

  [[gnu::noinline]] void screen_and_enqueue(auto port, Message& message, Reason reason) {
    const QueueId id = message.envelope.queue;
    Queue& queue = queues_[id];
    if (!queues_.screen(port, message, reason)) return queues_.note_depth(port, queue, id);
    queues_.admit(port, queue, message, reason);
    queue.ready.push_back(port, message);
    dispatch(port, id);
  }

  /// Everything that adds work or frees a window ends here.
  [[gnu::noinline, gnu::flatten]] void dispatch(auto port, QueueId id) {
    Queue& queue = queues_[id];
    while (true) {
      if (queue.has_limits) [[unlikely]] {
        queues_.drop_expired(port, queue, port.now() - 1ns);
        if (!queue.sleepers.empty() && !queue.ready.empty()) wake_sleepers(port, queue);
      }
      Consumer* const consumer = queue.ready.empty() ? nullptr : queue.rotation.take_turn();
      if (consumer == nullptr) break;
      deliver(port, queue, queue.ready.pop(port), *consumer);
      if (queue.ready.empty() || port.is_overfull()) break;
    }
    queues_.settle(port, queue, id);
  }

  /// `basic.get` on each of its queues, in order.
  [[gnu::noinline]] void on_get(auto port, Channel& channel) {
    for (Consumer& consumer : consumers_of(channel)) {
      Queue& queue = *consumer.source;
      if (queue.has_limits) queues_.drop_expired(port, queue, port.now() - 1ns);
      if (queue.ready.empty()) continue;
      consumer.hold(1);
      deliver(port, queue, queue.ready.pop(port), consumer);
      return queues_.settle(port, queue, consumer.queue);
    }
    fall_asleep(channel, consumers_of(channel), port.now());
  }

  void deliver(auto port, Queue& queue, Message& message, Consumer& consumer) {
    Channel& channel = *consumer.channel;
    const WorkerId worker = consumer.worker;
    port.assert_that(consumer.held <= consumer.window && channel.held <= channel.shared_window,
                     "a window never overflows");
    port.assert_that(channel.state == Channel::State::Open, "only an open channel gets messages");
    Delivery& delivery = port.new_delivery(message.envelope, worker, channel.connection, message.redelivered);
    delivery.tag = &message;
    delivery.ticket = message.ticket = delivery.id;
    message.delivered = port.now();
    message.consumer = &consumer;

    const Time leaves = later(port.now(), queue.free_at);
    queue.free_at = leaves + queue.service;
    send(port, channel, leaves, Deliver{&delivery});
    // A channel that has idled with nothing unacked hibernates, and its tick starts anew when it wakes.
    if (port.now() - channel.last_heard > kHibernation && channel.held == 1) [[unlikely]] {
      channel.tick_origin = port.now();
    }
    if (!channel.watch.is_set()) [[unlikely]] {
      watch(port, worker);
    }

    if (channel.auto_ack) [[unlikely]] {
      consumer.hold(-1);
      message.ticket = 0;
      port.note(FactKind::Acked, delivery, {.reason = Reason::AutoAck});
      return queues_.destroy(port, message);
    }
    channel.unacked.push_back(message);
    ++queue.unacked;
  }

  void send(auto port, Channel& channel, Time leaves, auto frame) {
    channel.last_arrival = later(channel.last_arrival, leaves + port.trip(channel.to_worker));
    port.soon(channel.last_arrival, frame);
  }

  static Recipient unhold(Message& message, Consumer& consumer) {
    unlink(message);
    consumer.hold(-1);
    --consumer.source->unacked;
    return {consumer.worker, std::exchange(message.ticket, 0)};
  }

  [[gnu::noinline]] void on_reject(auto port, Message& message, Recipient recipient, Answer answer) {
    if (answer == Answer::Discard) return queues_.drop(port, message, Reason::Rejected, recipient);
    Consumer& consumer = *message.consumer;
    Queue& queue = queues_[consumer.queue];
    const bool counts = queue.rules.counts_nacks || !port.spec(consumer.worker).rules->requeues_by_nack;
    if (!queues_.accept_return(port, message, recipient, Reason::Rejected, counts)) return;
    if (!queue.is_quorum && port.race(kReadyOvertakesRequeued))
      reopen(port, consumer, *consumer.channel, queue);
    if (!queue.is_quorum || queue.rules.delivery_limit != kUnlimited) return queue.ready.put_back(message);
    // With no limit to end a loop, a quorum queue at least lets the others go first.
    queue.ready.number(message);
    queue.ready.push_back(port, message);
  }

  void reopen(auto port, Consumer& consumer, Channel& channel, Queue& queue) {
    if (channel.shares_among_several && channel.held + 1 >= channel.shared_window) [[unlikely]] {
      reopen_shared_window(port, channel);
    }
    queue.rotation.readmit(consumer);
    if (!queue.ready.empty() && queue.log_sync > 0s) [[unlikely]] {
      queue.await_log(port.now());
    }
    if (!queue.ready.empty() || port.kIsObserved) dispatch(port, consumer.queue);
  }

  /// All the channel's consumers may go on, and their queues take turns to go first.
  [[gnu::noinline]] void reopen_shared_window(auto port, Channel& channel) {
    const std::span<Consumer> consumers = consumers_of(channel);
    channel.turn = port.raced_choice(channel.consumer_count, (channel.turn + 1) % channel.consumer_count);
    for (Consumer& consumer : consumers) queues_[consumer.queue].rotation.readmit(consumer);
    for (const std::span<Consumer> part : {consumers.subspan(channel.turn), consumers.first(channel.turn)}) {
      for (const Consumer& consumer : part) {
        if (channel.held >= channel.shared_window) return;
        if (!queues_[consumer.queue].ready.empty()) dispatch(port, consumer.queue);
      }
    }
  }

  void unsubscribe(Channel& channel) {
    for (Consumer& consumer : consumers_of(channel)) {
      if (consumer.is_subscribed) queues_[consumer.queue].rotation.cancel(consumer);
    }
  }

  /// Ends the channel's consumers and returns those of its messages that pass the test.
  void take_back(auto port, Channel& channel, Reason reason, auto test) {
    unsubscribe(channel);
    for (auto next = channel.unacked.begin(); next != channel.unacked.end();) {
      Message& message = *next++;
      if (!test(message)) continue;
      const bool counts =
          queues_[message.envelope.queue].rules.counts_nacks || reason != Reason::ConsumerTimeout;
      if (queues_.accept_return(port, message, unhold(message, *message.consumer), reason, counts)) {
        queues_[message.envelope.queue].ready.put_back(message);
      }
    }
    for (Consumer& consumer : consumers_of(channel)) {
      queues_[consumer.queue].rotation.readmit(consumer);
      dispatch(port, consumer.queue);
    }
  }

  [[gnu::noinline]] void inspect(auto port, WorkerId worker) {
    Channel& channel = channels_[worker];
    if (channel.state == Channel::State::Closed) return;
    const Time too_silent =
        heartbeat_deadline(port.spec(worker).rules->heartbeat, channel.opened, port.silence_of(worker));
    const auto too_old = [&] { return ack_deadline(channel, queues_, release_, settings_); };
    if (too_silent <= port.now()) return hang_up(port, worker, Reason::MissedHeartbeats);
    if (too_old() <= port.now()) time_out(port, worker);
    if (const Time deadline = std::min(too_silent, too_old()); deadline < kNever)
      port.set(channel.watch, std::min(deadline, port.now() + channel.watch_period), Inspection{worker});
  }

  /// A quorum queue gets its messages back only when the client has agreed to close the channel. One that
  /// keeps the time itself takes back what is overdue, and cancels the consumer.
  void time_out(auto port, WorkerId worker) {
    Channel& channel = channels_[worker];
    const Reason notice = release_.timeout_closes_channel ? Reason::ConsumerTimeout : Reason::ChannelClosed;
    port.note(FactKind::Disconnected, {.reason = Reason::ConsumerTimeout, .worker = worker});
    send(port, channel, port.now(), ConnectionClosed{worker, channel.connection, notice});
    channel.state = Channel::State::Closing;
    take_back(port, channel, Reason::ConsumerTimeout, [&](const Message& message) {
      const Queue& queue = queues_[message.envelope.queue];
      return release_.timeout_closes_channel
                 ? !queue.is_quorum
                 : message.delivered + queue.rules.ack_timeout.limit <= port.now();
    });
  }

  const Settings& settings_;
  Release release_;
  Queues queues_;
  std::vector<Channel> channels_;
  std::vector<Consumer> consumers_;
};

}  // namespace acksim::rabbitmq
