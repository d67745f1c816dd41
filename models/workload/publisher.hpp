#pragma once

#include "models/settings/broker_outages.hpp"
#include "models/workload/arrivals.hpp"
#include "models/workload/lineage.hpp"
#include "models/workload/port.hpp"
#include "sim/branchless.hpp"
#include "sim/ring.hpp"

namespace acksim::workload {

/// Numbers messages as they arrive, and publishes them. Bursts and listed times share one publisher, which
/// takes a while over each message.
class Publisher {
 public:
  struct Free {};
  using Events = TypeList<Free>;

  explicit Publisher(const Description& description)
      : scenario_(description.scenario),
        last_arrival_(std::max<Time>(description.scenario.until, 1ns) - 1ns) {
    for (const Task& task : description.scenario.tasks) arrivals_.add(task);
    routes_.reserve(description.queues.size());
    for (const QueueRules& queue : description.queues) {
      const Costs& costs = description.costs(queue);
      routes_.push_back(
          {costs.charge(Cost::PublishToQueue), costs.charge(Cost::PublishGap), queue.holds_delays});
    }
  }

  void reset(const Random& run) {
    arrivals_.reset(run);
    outages_ = broker_outages(scenario_, run);
    outbox_.clear();
    numbered_ = unsent_ = 0;
    free_at_ = -kNever;
    last_enqueue_ = {};
    awaits_others_ = false;
  }

  void start(auto port) { await(port, arrivals_.next().due); }

  [[nodiscard]] bool is_done() const {
    return arrivals_.next().due == kNever && outbox_.empty() && !awaits_others_;
  }
  [[nodiscard]] std::uint64_t published() const { return numbered_ - unsent_; }

  [[nodiscard]] bool awaits_arrivals() const { return arrivals_.next().due != kNever; }
  [[nodiscard]] bool meets_outages() const { return !outages_.empty(); }

  /// About how many messages the run will come to, those that tasks publish aside.
  [[nodiscard]] double expected_in_all() const {
    double sum = 0;
    for (const Task& task : scenario_.tasks) sum += expected_messages(task, scenario_.until);
    return sum;
  }

  void on_arrival(auto port) {
    const Batch& batch = arrivals_.next();
    const auto number = static_cast<std::uint32_t>(numbered_ + 1);
    if (batch.is_paced) return take_on(port, batch, number);
    const TaskId task = batch.task;
    const std::uint32_t index = batch.index;
    ++numbered_;
    await(port, arrivals_.advance());
    publish(port, task, index, number);
  }

  void handle(auto port, Free /*event*/) { send_paced(port); }

  /// Gets a message to its queue, whoever publishes it.
  void send(auto port, const Envelope envelope, Reason reason, Time delay = {}) {
    if (!outages_.empty()) [[unlikely]] {
      return send_among_outages(port, envelope, reason, delay);
    }
    transmit(port, envelope, reason, delay + port.cost(routes_[envelope.queue].to_queue));
  }

  // For workflows, and the messages that tasks and schedulers publish.

  /// Whether any are yet to start.
  void await_others(auto port, bool awaits) {
    awaits_others_ = awaits;
    if (is_done()) port.on_all_published();
  }

  [[nodiscard]] std::uint32_t next_number() const { return static_cast<std::uint32_t>(numbered_ + 1); }

  Job& create(auto port, const JobName& name, QueueId queue, Fact published) {
    Job& job = port.new_job(static_cast<std::uint32_t>(++numbered_), name.task, name.index,
                            {port.draws(name.task).duration(name.index), true});
    published.queue = queue;
    published.job = name.path;
    port.note(FactKind::Published, job, published);
    return job;
  }

  void send_first(auto port, Job& job, QueueId queue, Time delay) {
    const TaskDraws& draws = port.draws(job.task);
    job.expires = std::min(job.published + draws.expires(job.index), kNever);
    job.priority = static_cast<std::int16_t>(draws.priority(job.index));
    const Time countdown = draws.countdown(job.index);
    const Time eta = countdown > 0s ? job.published + countdown : -kNever;
    send(port, {.job = &job, .eta = eta, .queue = queue}, Reason::FirstPublish, delay);
  }

  /// How long a publisher takes over one message.
  [[nodiscard]] Time gap(auto port, QueueId queue) const { return port.cost(routes_[queue].gap); }

 private:
  static constexpr Time kPauseBetweenTries = 200ms;

  struct Route {
    Charge to_queue;
    Charge gap;
    bool holds_delays = false;
  };

  struct Unsent {
    Batch batch;
    std::uint32_t number = 0;
  };

  void transmit(auto port, const Envelope envelope, Reason reason, Time delay) {
    const Route& route = routes_[envelope.queue];
    // However the costs vary, a publisher's messages arrive in the order in which it sent them.
    if (route.to_queue.constant < 0s && port.has_jitter() && reason == Reason::FirstPublish) {
      last_enqueue_ = later(last_enqueue_, port.now() + delay);
      delay = last_enqueue_ - port.now();
    }
    if (envelope.has_eta() && route.holds_delays) [[unlikely]] {
      const bool is_exact = port.description().queues[envelope.queue].delays_exactly;
      const Time left = envelope.eta - port.now();
      delay += is_exact ? std::max(left, Time{}) : std::chrono::floor<std::chrono::seconds>(left);
      reason = Reason::DelayOver;
      port.note(FactKind::Delayed, *envelope.job,
                {.reason = is_exact ? Reason::DelayQueue : Reason::BrokerDelay,
                 .queue = envelope.queue,
                 .retries = envelope.retries,
                 .until = port.now() + delay});
    }
    port.publish(envelope, delay, reason);
  }

  /// The outages are known beforehand, so what becomes of a publish is settled as it is made.
  [[gnu::noinline]] void send_among_outages(auto port, const Envelope envelope, Reason reason, Time delay) {
    const Description& description = port.description();
    const Time trip = port.cost(routes_[envelope.queue].to_queue);
    const Time sent = port.now() + delay;
    const bool confirms =
        description.broker.answers_publishes || scenario_.queues[envelope.queue].publisher.confirms;
    // The task has gone on by now, as if its retry, or its copy for an error queue, were out.
    const Time patience =
        reason != Reason::FirstPublish ? kNever : description.queues[envelope.queue].publish_patience;
    bool is_stored = false;
    Time tried = sent;
    for (auto outage = std::ranges::upper_bound(outages_, sent, {}, &BrokerOutage::ends);
         outage != outages_.end(); ++outage) {
      const bool is_cut_off = tried < outage->begins && outage->kind != BrokerFault::MemoryAlarm;
      if (tried + (is_cut_off && confirms ? 2 * trip : trip) < outage->begins) break;
      if (is_cut_off && !confirms) return port.lose_unsent(envelope, Reason::NeverArrived);
      if (is_cut_off && tried + trip < outage->begins) {
        transmit(port, envelope, std::exchange(reason, Reason::PublishedAgain), tried + trip - port.now());
        is_stored = true;
      }
      const Time needed = description.broker.refuses_clients_in(outage->kind)
                              ? outage->ends - std::max(sent, outage->begins)
                              : Time{is_cut_off ? 1 : 0};
      if (needed > patience) return is_stored ? void() : port.lose_unsent(envelope, Reason::PublishFailed);
      if (reason == Reason::FirstPublish) reason = Reason::PublishHeld;
      // Callers try at moments of their own, so those that waited get through in no fixed order.
      tried = outage->ends + (needed > 0s ? port.raced_choice(kPauseBetweenTries / 1ms, 0) * 1ms : 0ms);
    }
    transmit(port, envelope, reason, tried + trip - port.now());
  }

  /// Sends what the publisher has time for, and sets a timer for the rest.
  [[gnu::noinline, gnu::flatten]] void send_paced(auto port) {
    while (!outbox_.empty()) {
      if (free_at_ > port.now()) return port.soon(free_at_, Free{});
      if (port.is_overfull()) return;
      auto& [batch, number] = outbox_.front();
      --unsent_;
      const QueueId queue = publish(port, batch.task, batch.index++, number++);
      free_at_ = port.now() + gap(port, queue);
      if (--batch.count == 0) outbox_.pop_front();
    }
    if (is_done()) port.on_all_published();
  }

  [[gnu::noinline]] void take_on(auto port, Batch batch, std::uint32_t number) {
    numbered_ += batch.count;
    unsent_ += batch.count;
    const Time next = arrivals_.advance();
    outbox_.push_back({batch, number});
    if (outbox_.size() == 1) send_paced(port);
    await(port, next);
  }

  void await(auto port, Time due) {
    if (due <= last_arrival_) [[likely]] {
      return port.arrival_at(due);
    }
    port.arrival_at(Time::max());
    if (is_done()) port.on_all_published();
  }

  QueueId publish(auto port, TaskId task, std::uint32_t index, std::uint32_t number) {
    TaskDraws& draws = port.draws(task);
    const QueueId queue = draws.queue(index);
    Job& job = port.new_job(number, task, index, draws.first_execution(index));
    port.note(FactKind::Published, job, {.queue = queue, .job = Lineage::root_path(task, index)});
    if (draws.has_headers()) [[unlikely]] {
      publish_with_headers(port, job, queue, draws);
    } else {
      send(port, {.job = &job, .queue = queue}, Reason::FirstPublish);
    }
    return queue;
  }

  [[gnu::noinline]] void publish_with_headers(auto port, Job& job, QueueId queue, const TaskDraws& draws) {
    if (!draws.settings().has_ties() || port.follow_ups().adopt(port, job, queue))
      send_first(port, job, queue, {});
  }

  const Scenario& scenario_;
  std::vector<BrokerOutage> outages_;
  Arrivals arrivals_;
  Ring<Unsent> outbox_;
  std::uint64_t numbered_ = 0;
  std::uint64_t unsent_ = 0;
  Time free_at_{};
  Time last_arrival_;  // Nothing is published at the very end of observation.
  Time last_enqueue_{};
  bool awaits_others_ = false;
  std::vector<Route> routes_;  // By queue.
};

}  // namespace acksim::workload
