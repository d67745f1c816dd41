#pragma once

#include <cmath>
#include <concepts>
#include <optional>
#include <span>
#include <vector>

#include "models/contract/events.hpp"
#include "models/protocol/ending.hpp"
#include "models/protocol/fact.hpp"
#include "models/workload/task_draws.hpp"
#include "models/world/layout.hpp"
#include "sim/alarm.hpp"
#include "sim/calendar.hpp"
#include "sim/pool.hpp"

namespace acksim {

/// The half of the port that knows no model: the clock, timers, draws, shared records and facts.
template <class Listener>
class Kernel {
 public:
  static constexpr bool kIsObserved = Listener::kIsObserved;

  Kernel(const Scenario& scenario, Listener listener)
      : network_delay_(scenario.broker.network_delay),
        last_arrival_(std::max<Time>(scenario.until, 1ns) - 1ns),
        has_jitter_(scenario.timing.draws_everything()),
        listener_(std::move(listener)),
        scenario_(scenario),
        layout_(scenario) {
    draws_.reserve(scenario.tasks.size());
    for (const Task& task : scenario.tasks) draws_.emplace_back(static_cast<TaskId>(draws_.size()), task);
  }

  Listener& listener() { return listener_; }
  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const WorkerSpec& spec(WorkerId worker) const { return layout_.workers()[worker]; }
  [[nodiscard]] const Costs& costs_of_queue(QueueId queue) const { return *layout_.route(queue).costs; }

  // Time.

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] const Calendar<Event>& calendar() const { return calendar_; }

  /// When a message last entered a queue, ended an execution or was settled.
  [[nodiscard]] Time last_change() const { return last_change_; }

  void at(Time time, Event event) { calendar_.schedule_later(time, event); }
  void work_until(Time time, Event event) { calendar_.schedule(time, event); }
  void soon(Time time, Event event) { calendar_.schedule_soon(time, event); }

  /// For a delay that is mostly short. One long delay in the lane would have to be overtaken by all.
  void after(Time delay, Event event) { delay < 100ms ? soon(now_ + delay, event) : at(now_ + delay, event); }

  /// False if that is after the end of observation, or never.
  bool arrival_at(Time time) {
    if (time > last_arrival_) [[unlikely]] {
      calendar_.schedule_arrival(Time::max());
      return false;
    }
    calendar_.schedule_arrival(time);
    return true;
  }

  void set(Alarm& alarm, Time time, Event event) {
    if (alarm.set(time)) at(time, event);
  }

  /// Stamps are odd, so that none is 0 even when they wrap around.
  Stamp new_stamp() { return stamp_ += 2; }

  /// Any earlier timer about this delivery goes stale.
  template <class Code = std::uint8_t>
  Event timer_for(Delivery& delivery, EventKind kind, Code code = {}) {
    delivery.timer = new_stamp();
    return Event{kind, kind == EventKind::WorkStep ? 0 : delivery.worker, code, delivery.timer, &delivery};
  }

  /// Ends the run after the event at hand.
  [[gnu::noinline]] void stop(Stop why) {
    if (!stop_) stop_ = why;
    calendar_.set_horizon(Time::min());
  }

  // Draws.

  [[nodiscard]] const Random& run_draws() const { return run_; }
  [[nodiscard]] workload::TaskDraws& draws(TaskId task) { return draws_[task]; }

  [[nodiscard]] Random backoff_draws(const Delivery& delivery) const {
    return draws_[delivery.job().task].for_execution(workload::Draw::Backoff, delivery.job().index,
                                                     delivery.execution);
  }

  Time cost(const Charge& charge, Time sleep = {}) {
    if (charge.constant >= 0s) [[likely]] {
      return charge.constant;
    }
    return varying(*charge.curve, sleep);
  }

  Time cost(const Costs& costs, Cost which) { return cost(costs.charge(which)); }

  /// A cost, and the way over the network.
  Time trip(const Charge& leg, Time sleep = {}) { return cost(leg, sleep) + network_delay_; }

  [[nodiscard]] Time round_trip() const { return 2 * network_delay_; }

  /// Whether a race goes its unusual way.
  bool race(double chance) { return has_jitter_ && jitter_.chance(chance); }

  /// The same for a race whose usual way would bias the figures. `is_random` must know of each.
  bool biasing_race(double chance) {
    return scenario_.timing.draws_biasing_races() && jitter_.chance(chance);
  }

  /// Puts them in the order that a race decides. Usually that is the one given.
  void race_for_order(std::span<QueueId> queues, bool biases) {
    if (!has_jitter_ && !(biases && scenario_.timing.draws_biasing_races())) return;
    for (std::size_t left = queues.size(); left > 1; --left)
      std::swap(queues[left - 1], queues[jitter_.up_to(left - 1)]);
  }

  std::uint32_t raced_choice(std::uint32_t count, std::uint32_t usual) {
    return has_jitter_ ? static_cast<std::uint32_t>(jitter_.up_to(count - 1)) : usual;
  }

  [[nodiscard]] double stall_chance() const { return scenario_.timing.stall_chance; }

  // Records.

  Job& new_job(std::uint32_t number, TaskId task, std::uint32_t index, Time duration, bool needs_plan) {
    return *new (&jobs_.take()) Job{.published = now_,
                                    .duration = duration,
                                    .number = number,
                                    .index = index,
                                    .task = task,
                                    .needs_plan = needs_plan};
  }

  static void hold(Job& job) { ++job.copies; }

  void release(Job& job) {
    if (--job.copies > 0) return;
    settle(job, false);
    jobs_.give_back(job);
    if (jobs_.in_use() == jobs_when_done_) [[unlikely]] {
      stop(Stop::Done);
    }
  }

  void on_all_published() { jobs_when_done_ = 0; }
  void leave_ready(const Job& job) { listener_.count_ready(job.task); }

  Delivery& new_delivery(const Envelope& envelope, WorkerId worker, Stamp connection, bool redelivered) {
    Delivery& delivery = deliveries_.take();
    delivery.envelope.assign(envelope);
    delivery.id = ++deliveries_made_;
    delivery.connection = connection;
    delivery.worker = worker;
    delivery.slot = kNone;
    delivery.execution = 0;
    delivery.redelivered = redelivered;
    delivery.has_run = delivery.is_answered = delivery.is_shared = false;
    delivery.points_passed = {};
    envelope.job->dropped = false;
    hold(*envelope.job);
    note(FactKind::Delivered, delivery);
    return delivery;
  }

  void let_go(Delivery& delivery) {
    if (delivery.is_shared) [[unlikely]] {
      delivery.is_shared = false;
      return;
    }
    delivery.timer = 0;
    deliveries_.give_back(delivery);
    release(delivery.job());
  }

  // Facts. They are inlined so that a listener pays only for the kinds and fields that it reads.

  [[gnu::always_inline]] void note(FactKind kind, Fact fact = {}) {
    fact.kind = kind;
    fact.time = now_;
    if (kind == FactKind::Enqueued || kind == FactKind::Requeued || kind == FactKind::Ended ||
        kind == FactKind::Settled)
      last_change_ = now_;
    listener_.note(fact);
  }

  [[gnu::always_inline]] void note(FactKind kind, const Job& job, Fact fact = {}) {
    fact.message = job.number;
    fact.task = job.task;
    fact.published = job.published;
    fact.message_notes = &job.notes;
    note(kind, fact);
  }

  [[gnu::always_inline]] void note(FactKind kind, const std::same_as<Delivery> auto& delivery,
                                   Fact fact = {}) {
    fact.delivery = delivery.id;
    fact.worker = delivery.worker;
    fact.queue = delivery.envelope.queue;
    fact.retries = delivery.envelope.retries;
    fact.redelivered = delivery.redelivered;
    fact.execution = delivery.execution;
    fact.slot = delivery.slot;
    fact.delivery_notes = &delivery.notes;
    fact.started = kind == FactKind::Ended || delivery.has_run ? delivery.work.started : now_;
    note(kind, delivery.job(), fact);
  }

 protected:
  void begin_run(std::int64_t replication) {
    calendar_.clear(std::min(scenario_.until, kLongestTime));
    jobs_.clear();
    deliveries_.clear();
    now_ = -kNever;
    last_change_ = {};
    stop_.reset();
    stamp_ = 1;
    deliveries_made_ = 0;
    jobs_when_done_ = SIZE_MAX;
    run_ = draws_of_run(scenario_, replication);
    jitter_ = run_.keyed(~std::uint64_t{1});
    for (workload::TaskDraws& task : draws_) task.reset(run_);
  }

  void settle(Job& job, bool has_copy) {
    note(FactKind::Settled, job, {.fate = fate_of(job, has_copy), .until = job.last_ended});
  }

  Time now_{};
  Time last_change_{};
  Time network_delay_;
  Time last_arrival_;  // Nothing is published at the very end of observation.
  Stamp stamp_ = 1;
  Stamp deliveries_made_ = 0;
  bool has_jitter_;
  std::size_t jobs_when_done_ = SIZE_MAX;  // 0 once all are published. One test is guessed better than two.
  std::optional<Stop> stop_;
  Calendar<Event> calendar_;
  Pool<Job> jobs_;
  Pool<Delivery> deliveries_;
  Listener listener_;

 private:
  static Fate fate_of(const Job& job, bool has_copy) {
    if (job.succeeded) [[likely]] {
      return Fate::Succeeded;
    }
    if (has_copy) return Fate::Unfinished;
    if (job.dropped) return Fate::Dropped;
    return job.last_outcome == Outcome::Failed || job.last_outcome == Outcome::Timeout ? Fate::Failed
                                                                                       : Fate::Lost;
  }

  /// Measured costs are about lognormal around their medians. The long ones are sums, and spread less.
  [[gnu::noinline]] Time varying(const CostCurve& curve, Time sleep) {
    const Time usual = curve.after(sleep);
    if (!has_jitter_) return usual;
    return scaled(usual, std::exp((usual < 10ms ? 0.5 : 0.25) * jitter_.normal()));
  }

  const Scenario& scenario_;
  Layout layout_;
  std::vector<workload::TaskDraws> draws_;
  Random run_;
  Random jitter_;
};

}  // namespace acksim
