#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// A fresh child has 91 MiB, and may grow by 9 MiB.
Run recycling(std::string_view changes) {
  return late_ack("workers.a.memory.base = 100MiB; workers.a.settings.worker_max_memory_per_child = 102400")
      .with(changes);
}

/// With its two children it has 120 MiB at rest, and room for 80 MiB more.
Run limited(std::string_view changes) {
  return early_ack(
             "workers.a.concurrency = 2; workers.a.memory = { base = 100MiB, per_child = 10MiB, limit = "
             "200MiB }")
      .with(changes);
}

}  // namespace

TEST_CASE("A child is replaced after the task in which its peak passed", "[rules]") {
  const Run run = recycling("tasks.job.arrivals.burst = 7; tasks.job.memory.leak = 4MiB");
  CHECK(run.facts(ChildDied, "{reason}@{time}") == "max_memory_per_child@3 max_memory_per_child@6");
  CHECK(run["succeeded"] == 7);
  CHECK(run.with("tasks.job.memory = { footprint = 9MiB }").count(ChildDied) == 0);
  CHECK(run.with("tasks.job.memory = { footprint = 10MiB }").count(ChildDied) == 7);
  CHECK(run.with("workers.a.pool = threads").count(ChildDied) == 0);
}

TEST_CASE("A child begins as large as the main process", "[rules]") {
  const Run run = recycling(R"(
    tasks.job.arrivals = { at = [20s, 20s, 20s, 20s, 20s] }; tasks.job.memory.leak = 5MiB; until = 30s
    tasks.later = { count = 10, countdown = 1h, duration = 1s, memory = { held = 1MiB } })");
  CHECK(run.times(ChildDied) == "22 23 24 25");
  CHECK(run.with("tasks.later.memory.held = 0").times(ChildDied) == "22 24");
}

TEST_CASE("The main process grows by 8 KiB for each countdown", "[rules]") {
  const Run run =
      limited("workers.a.memory.limit = 121MiB; tasks.job.arrivals.burst = 129; tasks.job.countdown = 1m");
  CHECK(run.facts(WorkerExited, "{reason}") == "out_of_memory");
  CHECK(run.with("tasks.job.arrivals.burst = 128").count(WorkerExited) == 0);
  CHECK(run.with("workers.a.settings.worker_eta_task_limit = 100").count(WorkerExited) == 0);
  // Those that come after others have run take their place.
  CHECK(run.with("tasks.job.arrivals = { every = 1s }; tasks.job.count = 300").count(WorkerExited) == 0);
}

TEST_CASE("Past the limit of its container, the whole worker is killed", "[rules]") {
  const Run run = limited("tasks.job.arrivals = { at = [0s, 500ms] }; tasks.job.memory.footprint = 50MiB");
  CHECK(run.endings() == "killed@0.5 killed@0.5");
  CHECK(run.with("tasks.job.arrivals.at = [0s, 2s]").endings() == "ok@1 ok@3");
  const Run leaking = run.with("tasks.job.arrivals.at = [0s, 2s, 4s]; tasks.job.memory = { leak = 30MiB }");
  CHECK(leaking.facts(WorkerExited, "{reason}@{time}") == "out_of_memory@4");
  CHECK(leaking.with("workers.a.settings.worker_max_tasks_per_child = 1").count(WorkerExited) == 0);
}

TEST_CASE("Or only its largest process is", "[rules]") {
  const Run run = limited(R"(
    workers.a.memory.kills = process; tasks.job.memory.footprint = 70MiB
    tasks.small = { arrivals = { at = [500ms] }, duration = 1s, memory = { footprint = 40MiB } })");
  CHECK(run.facts(Ended, "{task}:{outcome}") == "job:killed small:ok");
  CHECK(run.count(WorkerExited) == 0);
  CHECK(run.with("workers.a.pool = threads").count(WorkerExited) == 1);
  CHECK(run.with("tasks.job.countdown = 1m; tasks.job.memory.held = 90MiB").count(WorkerExited) == 1);
}

}  // namespace acksim::rules
