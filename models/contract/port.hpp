#pragma once

#include <cmath>
#include <concepts>
#include <span>
#include <stdexcept>
#include <string>

#include "models/contract/events.hpp"
#include "models/contract/run_state.hpp"
#include "models/protocol/fact.hpp"
#include "sim/alarm.hpp"

namespace acksim {

[[noreturn, gnu::noinline, gnu::cold]] inline void report_broken_invariant(const char* invariant) {
  throw std::logic_error{std::string{"acksim has a bug, since this should always hold: "} + invariant};
}

/// What every model may do: read the clock, set timers, draw, and state facts. Each kind of model gets a
/// port that adds what is its own. A port is one pointer, passed by value as the first argument of a call.
/// Models never store it, so the compiler can keep the world in a register.
template <class World>
class Port {
 public:
  /// Somebody listens to every fact, so the models state those too that cost time to work out.
  static constexpr bool kIsObserved = World::kIsObserved;

  explicit Port(World& world) : world_(world) {}

  [[nodiscard]] const Description& description() const { return run().description; }
  [[nodiscard]] const WorkerSpec& spec(WorkerId worker) const { return run().workers[worker]; }

  /// Checked in every observed run, which all tests, sanitizers and soaks make.
  static void assert_that(bool holds, const char* invariant) {
    if (kIsObserved && !holds) report_broken_invariant(invariant);
  }

  // Time. The ways to schedule an event differ in speed alone.

  [[nodiscard]] Time now() const { return run().now; }

  /// For a timer that seldom rings.
  void at(Time time, typename World::Event event) const {
    assert_that(time >= now(), "time never goes back");
    run().calendar.schedule_later(time, event);
  }

  /// For a short delay.
  void soon(Time time, typename World::Event event) const {
    assert_that(time >= now(), "time never goes back");
    run().calendar.schedule_soon(time, event);
  }

  /// For a delay that is mostly short.
  void after(Time delay, typename World::Event event) const {
    delay < kShortDelay ? soon(now() + delay, event) : at(now() + delay, event);
  }

  void set(Alarm& alarm, Time time, typename World::Event event) const {
    if (alarm.set(time)) at(time, event);
  }

  /// Stamps are odd, so that none is 0 even when they wrap around.
  [[nodiscard]] Stamp new_stamp() const { return run().stamp += 2; }

  /// The stamp for a new timer about this delivery. Any earlier one goes stale.
  [[nodiscard]] Stamp new_timer(Delivery& delivery) const {
    assert_that(delivery.id != 0, "a released delivery gets no timer");
    return delivery.timer = new_stamp();
  }

  // Costs and races.

  [[nodiscard]] Time cost(const Charge& charge, Time sleep = {}) const {
    if (charge.constant >= 0s) [[likely]] {
      return charge.constant;
    }
    return varying(run(), *charge.curve, sleep);
  }

  [[nodiscard]] Time cost(const Costs& costs, Cost which) const { return cost(costs.charge(which)); }

  /// A cost, and the way over the network.
  [[nodiscard]] Time trip(const Charge& leg, Time sleep = {}) const {
    return cost(leg, sleep) + run().network_delay;
  }

  [[nodiscard]] Time round_trip() const { return 2 * run().network_delay; }

  /// Whether a race goes its unusual way.
  [[nodiscard]] bool race(double chance) const { return run().has_jitter && run().jitter.chance(chance); }

  /// The same for a race whose usual way would bias the figures. The model's description must say that it
  /// `has_biasing_race`.
  [[nodiscard]] bool biasing_race(double chance) const {
    return description().scenario.timing.draws_biasing_races() && run().jitter.chance(chance);
  }

  /// Puts them in the order that a race decides. Usually that is the one given.
  void race_for_order(std::span<QueueId> queues, bool biases) const {
    if (!run().has_jitter && !(biases && description().scenario.timing.draws_biasing_races())) return;
    for (std::size_t left = queues.size(); left > 1; --left)
      std::swap(queues[left - 1], queues[run().jitter.up_to(left - 1)]);
  }

  [[nodiscard]] std::uint32_t raced_choice(std::uint32_t count, std::uint32_t usual) const {
    return run().has_jitter ? static_cast<std::uint32_t>(run().jitter.up_to(count - 1)) : usual;
  }

  /// Whether an observer wants to be told of every point.
  [[nodiscard]] bool hears_points() const { return run().listener.hears_points(); }

  // Facts. They are inlined so that a listener pays only for the kinds and fields that it reads.

  [[gnu::always_inline]] void note(FactKind kind, Fact fact = {}) const {
    fact.kind = kind;
    fact.time = now();
    if (kind == FactKind::Enqueued || kind == FactKind::Requeued || kind == FactKind::Ended ||
        kind == FactKind::Settled)
      run().last_change = now();
    run().listener.note(fact);
  }

  [[gnu::always_inline]] void note(FactKind kind, const Job& job, Fact fact = {}) const {
    fact.message = job.number;
    fact.task = job.task;
    fact.index = job.index;
    fact.published = job.published;
    fact.message_notes = &job.notes;
    note(kind, fact);
  }

  [[gnu::always_inline]] void note(FactKind kind, const std::same_as<Delivery> auto& delivery,
                                   Fact fact = {}) const {
    assert_that(delivery.id != 0, "a released delivery is not used");
    fact.delivery = delivery.id;
    fact.worker = delivery.worker;
    fact.queue = delivery.envelope.queue;
    fact.retries = delivery.envelope.retries;
    fact.redelivered = delivery.redelivered;
    fact.execution = delivery.execution;
    fact.slot = delivery.slot;
    fact.delivery_notes = &delivery.notes;
    fact.started = kind == FactKind::Ended || delivery.has_run ? delivery.work.started : now();
    note(kind, delivery.job(), fact);
  }

 protected:
  static constexpr Time kShortDelay = 100ms;

  [[nodiscard]] World& world() const { return world_; }
  [[nodiscard]] auto& run() const { return world_.run_state; }

  /// Whether more messages are under way than a run may hold, which ends it.
  [[nodiscard]] bool is_overfull() const { return world_.is_overfull(); }

  /// One copy of the job's message is gone. The last one settles its fate.
  void release(Job& job) const {
    assert_that(job.copies > 0, "a released job is not used");
    if (--job.copies > 0) return;
    if (job.has_ties) [[unlikely]] {
      world_.follow_ups.on_settled(world_.workload_port(), job);
    }
    note(FactKind::Settled, job, {.fate = job.fate(false), .ended = job.last_ended});
    run().jobs.give_back(job);
    if (run().jobs.in_use() == run().jobs_when_done) [[unlikely]] {
      run().end(Stop::Done);
    }
  }

 private:
  /// Measured costs are about lognormal around their medians. The long ones are sums, and spread less.
  [[gnu::noinline]] static Time varying(auto& state, const CostCurve& curve, Time sleep) {
    const Time usual = curve.after(sleep);
    if (!state.has_jitter) return usual;
    return scaled(usual, std::exp((usual < 10ms ? 0.5 : 0.25) * state.jitter.normal()));
  }

  World& world_;
};

}  // namespace acksim
