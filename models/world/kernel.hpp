#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "models/protocol/event.hpp"
#include "models/protocol/fact.hpp"
#include "models/workload/task_draws.hpp"
#include "models/world/ending.hpp"
#include "models/world/layout.hpp"
#include "sim/calendar.hpp"
#include "sim/pool.hpp"

namespace acksim {

/// The half of the port that knows no model: the clock, timers, draws, shared records and facts.
template <class Listener>
class Kernel {
 public:
  static constexpr bool kIsObserved = Listener::kIsObserved;

  Kernel(const Scenario& scenario, Listener& listener)
      : has_jitter_(scenario.timing.jitter), listener_(listener), scenario_(scenario), layout_(scenario) {
    draws_.reserve(scenario.tasks.size());
    for (const Task& task : scenario.tasks) draws_.emplace_back(static_cast<TaskId>(draws_.size()), task);
  }

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const WorkerSpec& spec(WorkerId worker) const { return layout_.workers()[worker]; }
  [[nodiscard]] const Costs& costs_of_queue(QueueId queue) const { return *layout_.route(queue).costs; }

  // Time.

  [[nodiscard]] Time now() const { return now_; }
  void at(Time time, Event event) { calendar_.schedule(time, event); }
  void soon(Time time, Event event) { calendar_.schedule_soon(time, event); }

  void arrival_at(Time time) {
    if (time < scenario_.until || time == 0s) calendar_.schedule_arrival(time, Event{EventKind::Arrival});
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
    return Event{kind, delivery.worker, code, delivery.timer, &delivery};
  }

  /// Ends the run after the event at hand.
  void stop(Stop why) {
    if (!stop_) stop_ = why;
    horizon_ = Time::min();
  }

  // Draws.

  [[nodiscard]] const Random& run_draws() const { return run_; }
  [[nodiscard]] const workload::TaskDraws& draws(TaskId task) const { return draws_[task]; }

  [[nodiscard]] Random backoff_draws(const Delivery& delivery) const {
    return draws_[delivery.job().task].for_execution(workload::Draw::Backoff, delivery.job().index,
                                                     delivery.execution);
  }

  Time cost(const Costs& costs, Cost cost, Time sleep = {}) {
    const Time usual = costs.of(cost, sleep);
    return has_jitter_ ? jittered(usual) : usual;
  }

  /// A cost of this worker's, and the way over the network.
  Time trip(WorkerId worker, Cost leg, Time sleep = {}) {
    return cost(*spec(worker).costs, leg, sleep) + scenario_.broker.network_delay;
  }

  /// Whether a race goes its unusual way.
  bool race(double chance) { return has_jitter_ && jitter_.chance(chance); }

  std::uint32_t raced_choice(std::uint32_t count, std::uint32_t usual) {
    return has_jitter_ ? static_cast<std::uint32_t>(jitter_.up_to(count - 1)) : usual;
  }

  [[nodiscard]] double stall_chance() const { return scenario_.timing.stall_chance; }

  // Records.

  Job& new_job() { return jobs_.take(); }
  static void hold(Job& job) { ++job.copies; }

  void release(Job& job) {
    if (--job.copies > 0) return;
    settle(job, false);
    jobs_.give_back(job);
    if (jobs_.in_use() == 0 && is_all_published_) [[unlikely]] {
      stop(Stop::Done);
    }
  }

  void on_all_published() { is_all_published_ = true; }
  void leave_ready(const Job& job) { listener_.count_ready(job.task); }

  Delivery& new_delivery(const Envelope& envelope, WorkerId worker, bool redelivered) {
    Delivery& delivery = deliveries_.take();
    static_cast<Handover&>(delivery) = {
        .envelope = envelope, .id = ++deliveries_made_, .worker = worker, .redelivered = redelivered};
    hold(*envelope.job);
    note(FactKind::Delivered, delivery);
    return delivery;
  }

  void let_go(Delivery& delivery) {
    if (--delivery.owners > 0) return;
    delivery.timer = 0;
    deliveries_.give_back(delivery);
    release(delivery.job());
  }

  // Facts. They are inlined so that a listener pays only for the kinds and fields that it reads.

  [[gnu::always_inline]] void note(FactKind kind, Fact fact = {}) {
    fact.kind = kind;
    fact.time = now_;
    if (kind == FactKind::Depth || kind == FactKind::Ended) last_change_ = now_;
    listener_.note(fact);
  }

  [[gnu::always_inline]] void note(FactKind kind, const Job& job, Fact fact = {}) {
    fact.message = job.number;
    fact.task = job.task;
    fact.published = job.published;
    note(kind, fact);
  }

  [[gnu::always_inline]] void note(FactKind kind, const Delivery& delivery, Fact fact = {}) {
    fact.delivery = delivery.id;
    fact.worker = delivery.worker;
    fact.queue = delivery.envelope.queue;
    fact.retries = delivery.envelope.retries;
    fact.redelivered = delivery.redelivered;
    fact.execution = delivery.execution;
    fact.slot = delivery.slot;
    fact.started = delivery.has_run ? delivery.work.started : now_;
    note(kind, delivery.job(), fact);
  }

 protected:
  void begin_run(std::int64_t replication) {
    calendar_.clear();
    jobs_.clear();
    deliveries_.clear();
    now_ = -kNever;
    horizon_ = std::min(scenario_.until, kLongestTime);
    last_change_ = {};
    stop_.reset();
    stamp_ = 1;
    deliveries_made_ = 0;
    is_all_published_ = false;
    run_ = draws_of_run(scenario_, replication);
    jitter_ = run_.keyed(~std::uint64_t{1});
    for (workload::TaskDraws& task : draws_) task.reset(run_);
  }

  void settle(Job& job, bool has_copy) {
    note(FactKind::Settled, job, {.fate = fate_of(job, has_copy), .until = job.last_ended});
  }

  Time now_{};
  Time horizon_{};
  Time last_change_{};
  Stamp stamp_ = 1;
  Stamp deliveries_made_ = 0;
  bool has_jitter_;
  bool is_all_published_ = false;
  std::optional<Stop> stop_;
  Calendar<Event> calendar_;
  Pool<Job> jobs_;
  Pool<Delivery> deliveries_;
  Listener& listener_;

 private:
  static Fate fate_of(const Job& job, bool has_copy) {
    if (job.succeeded) return Fate::Succeeded;
    if (has_copy) return Fate::Unfinished;
    if (job.dropped) return Fate::Dropped;
    return job.last_outcome == Outcome::Failed || job.last_outcome == Outcome::Timeout ? Fate::Failed
                                                                                       : Fate::Lost;
  }

  /// Measured costs are about lognormal around their medians. The long ones are sums, and spread less.
  [[gnu::noinline]] Time jittered(Time usual) {
    if (usual == 0s) return usual;
    return scaled(usual, std::exp((usual < 10ms ? 0.5 : 0.25) * jitter_.normal()));
  }

  const Scenario& scenario_;
  Layout layout_;
  std::vector<workload::TaskDraws> draws_;
  Random run_;
  Random jitter_;
};

}  // namespace acksim
