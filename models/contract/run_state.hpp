#pragma once

#include <optional>
#include <vector>

#include "models/contract/worker_spec.hpp"
#include "models/protocol/ending.hpp"
#include "models/protocol/records.hpp"
#include "sim/calendar.hpp"
#include "sim/pool.hpp"
#include "sim/random.hpp"

namespace acksim {

/// What belongs to a run and to no one model. Models reach it only through their ports.
template <class Listener, class Event>
struct RunState {
  RunState(const Scenario& scenario, Listener its_listener)
      : network_delay(scenario.broker.network_delay),
        has_jitter(scenario.timing.draws_everything()),
        listener(std::move(its_listener)),
        description(scenario),
        workers(worker_specs(description)) {}

  void reset(std::int64_t replication) {
    calendar.clear(std::min(description.scenario.until, kLongestTime));
    jobs.clear();
    deliveries.clear();
    now = -kNever;
    last_change = {};
    stop.reset();
    stamp = 1;
    deliveries_made = 0;
    packed_jobs = 0;
    jobs_when_done = SIZE_MAX;
    draws = draws_of_run(description.scenario, replication);
    jitter = draws.keyed(~std::uint64_t{1});
  }

  [[nodiscard]] std::size_t jobs_left() const { return jobs.in_use() + packed_jobs; }

  /// Ends the run after the event at hand.
  [[gnu::noinline]] void end(Stop why) {
    if (!stop) stop = why;
    calendar.set_horizon(Time::min());
  }

  Time now{};
  Time last_change{};  // When a message last entered a queue, ended an execution or was settled.
  Time network_delay;
  Stamp stamp = 1;
  Stamp deliveries_made = 0;
  bool has_jitter;
  std::size_t jobs_when_done = SIZE_MAX;  // 0 once all are published: one branch instead of two.
  std::optional<Stop> stop;
  Calendar<Event> calendar;
  Pool<Job> jobs;
  std::size_t packed_jobs = 0;  // On shelves. Each waits behind one that is in the pool.
  Pool<Delivery> deliveries;
  Listener listener;
  Description description;
  std::vector<WorkerSpec> workers;
  Random draws;
  Random jitter;
};

}  // namespace acksim
