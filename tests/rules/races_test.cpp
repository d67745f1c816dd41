#include <algorithm>
#include <cmath>

#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

constexpr std::string_view kJitter = "timing.jitter = true";

struct Race {
  FactKind kind;
  std::string_view format;
  std::string usual;
  std::string other;
  double rate;  // Of the other way.
};

/// The replications are so many that four standard errors are well below the rate.
void check_race(const Run& run, const Race& race) {
  const int replications = std::max(1000, static_cast<int>(100 / race.rate));
  CHECK(run.shares(100, race.kind, race.format)[race.usual] == Approx(1));
  auto shares = run.with(kJitter).shares(replications, race.kind, race.format);
  CHECK(shares[race.other] ==
        Approx(race.rate).margin(4 * std::sqrt(race.rate * (1 - race.rate) / replications)));
  CHECK(shares[race.usual] + shares[race.other] == Approx(1));
}

}  // namespace

TEST_CASE("Costs are lognormal around their medians", "[rules]") {
  const Run run = plain("timing.publish_to_queue = 1s");
  CHECK(run.shares(100, Enqueued, "{time}")["1"] == Approx(1));
  const auto shares = run.with(kJitter).shares(4000, Enqueued, "{time}");
  const auto below = [&](double limit) {
    double sum = 0;
    for (const auto& [time, share] : shares) sum += std::stod(time) < limit ? share : 0;
    return sum;
  };
  CHECK(below(1) == Approx(0.5).margin(0.03));
  CHECK(below(1 / 1.5) > 0.01);
  CHECK(below(1 / 1.5) == Approx(1 - below(1.5)).margin(0.02));
}

TEST_CASE("The pool cannot reap a dead child until its 5 s tick", "[rules]") {
  check_race(late_ack("tasks.job.failures = [{ kind = crash }]"), {AckSent, "{time}", "1", "5", 7.0 / 316});
}

TEST_CASE("The same for a child that has run its share of tasks", "[rules]") {
  check_race(early_ack("tasks.job.arrivals.burst = 2; workers.a.settings.worker_max_tasks_per_child = 1"),
             {Started, "{time}", "0 1", "0 5", 27.0 / 53});
}

TEST_CASE("The same for a child that has passed its limit of memory", "[rules]") {
  check_race(early_ack("tasks.job.arrivals.burst = 2; workers.a.settings.worker_max_memory_per_child = 1"),
             {Started, "{time}", "0 1", "0 5", 12.0 / 14});
}

TEST_CASE("The same after a hard time limit", "[rules]") {
  check_race(early_ack("tasks.job.arrivals.burst = 2; tasks.job.options.time_limit = 0.5"),
             {Started, "{time}", "0 0.6", "0 5", 17.0 / 46});
}

TEST_CASE("A ready message takes the place that a requeue frees", "[rules]") {
  check_race(
      plain(
          "tasks.job.arrivals.burst = 2; tasks.job.failures = [{ kind = requeue, messages = 1, times = 1 }]"),
      {Started, "{message}", "1 1 2", "1 2 1", 2.0 / 556});
}

TEST_CASE("A Celery worker takes 0.5 s longer to exit", "[rules]") {
  check_race(
      late_ack("tasks.job.arrivals.burst = 2; faults = [{ at = 500ms, signal = TERM, target = main }]"),
      {WorkerExited, "{time}", "2.5", "3", 6.0 / 85});
}

TEST_CASE("Which queue refills a shared window", "[rules]") {
  const Run run = plain(R"(
    queues.other = {}; tasks.job.arrivals.burst = 3; tasks.job.queue = [jobs, jobs, other]
    workers.a = { prefetch = 1, global_qos = true, queues = [jobs, other], start = 1s })");
  check_race(run, {Started, "{queue}", "jobs other jobs", "jobs jobs other", 0.5});
}

TEST_CASE("Which Redis queue a worker names first", "[rules]") {
  const Run run = on_redis(R"(
    queues.other = {}; tasks.job.arrivals.burst = 2; tasks.job.queue = [jobs, other]
    workers.a.queues = [other, jobs]; workers.a.start = 1s)");
  check_race(run, {Started, "{queue}", "other jobs", "jobs other", 0.5});
}

TEST_CASE("The first sweep, with gossip", "[rules]") {
  // With mingle the worker connects at -1 s.
  const Run run = on_redis(
      "workers.a.settings.broker_transport_options.visibility_timeout = 5; tasks.job.countdown = 105s");
  check_race(run, {Requeued, "{time}", "89", "99", 1.0 / 17});
  check_race(run.with("workers.a.flags = ['--without-mingle']"), {Requeued, "{time}", "100", "10", 4.0 / 9});
  const Run quiet = run.with(kJitter).with("workers.a.flags = ['--without-gossip']");
  CHECK(quiet.shares(200, Requeued, "{time}")["89"] == Approx(1));
  CHECK(quiet.with("workers.a.flags = ['--without-gossip', '--without-mingle']")
            .shares(200, Requeued, "{time}")["100"] == Approx(1));
}

TEST_CASE("Which of several copies that fall due together runs first", "[rules]") {
  check_race(
      on_redis(
          "workers.a.settings.broker_transport_options.visibility_timeout = 5; tasks.job.countdown = 150s"),
      {Started, "{message}{redelivered}", "1 1*", "1* 1", 0.5});
}

TEST_CASE("Acks that tie, a burst on Redis, how many countdowns arrive during one raise", "[rules]") {
  const auto varies_only_with_jitter = [](const Run& bare, FactKind kind, std::string_view format) {
    const Run run = bare.with("timing.overheads = measured");
    CHECK(run.shares(20, kind, format).size() == 1);
    CHECK(run.with(kJitter).shares(100, kind, format).size() > 1);
  };
  varies_only_with_jitter(plain("workers.a.count = 2; tasks.job.arrivals.burst = 2"), Acked, "{message}");
  varies_only_with_jitter(on_redis("workers.a.count = 3; tasks.job.arrivals.burst = 9"), Delivered,
                          "{worker}");
  varies_only_with_jitter(early_ack(R"(
    workers.a.settings.worker_prefetch_multiplier = 1
    tasks.job.arrivals.burst = 4; tasks.job.countdown = 7s)"),
                          Delivered, "{time:.0f}");
}

}  // namespace acksim::rules
