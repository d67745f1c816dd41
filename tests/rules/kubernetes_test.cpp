#include <fmt/format.h>

#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// Plain consumers that are idle, and so exit at TERM.
Run rolled(int count, std::string_view changes = {}) {
  return plain(fmt::format(
                   "workers.a.count = {}; tasks.job.arrivals = {{ at = [10m] }}; deploys = [{{ at = 10s }}]",
                   count))
      .with(changes);
}

/// A backlog that outlasts the run, and a group that starts from zero.
Run scaled_up(std::string_view changes = {}) {
  return plain(R"(until = 70s; tasks.job.arrivals = { burst = 1000 }; tasks.job.duration = 1h
    workers.a.count = 0; workers.a.autoscale = { max = 50, target = 10 })")
      .with(changes);
}

/// Eight idle workers, and nothing to do for an hour.
Run scaled_down(std::string_view changes = {}) {
  return plain(
             "tasks.job.arrivals = { at = [1h] }; workers.a.count = 8; workers.a.autoscale = { min = 1, max "
             "= 8 }")
      .with(changes);
}

/// How many facts of a kind came at each time: "3@10 2@15".
std::string waves(const Run& run, FactKind kind) {
  std::string text;
  std::string_view last;
  int count = 0;
  const std::string times = run.times(kind) + " end ";
  for (std::size_t from = 0, to = 0; (to = times.find(' ', from)) != std::string::npos; from = to + 1) {
    const std::string_view time = std::string_view{times}.substr(from, to - from);
    if (time != last && !last.empty())
      text += fmt::format("{}{}@{}", text.empty() ? "" : " ", std::exchange(count, 0), last);
    last = time;
    ++count;
  }
  return text;
}

}  // namespace

TEST_CASE("A rollout adds pods up to max_surge above the size", "[rules]") {
  // Of ten, 3 may be extra and 2 unavailable.
  CHECK(waves(rolled(10), WorkerLaunched) == "5@10 5@15");
  CHECK(waves(rolled(10), Signalled) == "2@10 5@15 3@20");
  CHECK(waves(rolled(3), Signalled) == "1@15 1@20 1@25");
  CHECK(waves(rolled(3, "deploys.0.max_surge = 3"), Signalled) == "3@15");
  CHECK(waves(rolled(3, "deploys.0.max_surge = 0"), Signalled) == "1@10 1@15 1@20");
  CHECK(waves(rolled(3, "deploys.0.available_after = 0s"), Signalled) == "3@10");
  CHECK(waves(rolled(2, "deploys.0.available_after = 1m"), Signalled) == "1@70 1@130");
}

TEST_CASE("A pod that drains counts for nothing", "[rules]") {
  const Run deployed = early_ack(R"(until = 30m; workers.a.concurrency = 4; tasks.job.duration = 10m
    tasks.short = { arrivals = { every = 5s }, duration = 1s }; deploys = [{ at = 1m, grace = 15m }])");
  CHECK(deployed.facts(WorkerLaunched, "{worker}@{time}") == "a+1@60");
  CHECK(deployed["wait_p95"] < 0.01);
  CHECK(deployed["lost"] == 0);
  CHECK(deployed.with("deploys.0.batch = 1")["wait_p95"] > 7 * 60);

  const Run scaled =
      early_ack(R"(until = 1h; tasks.job.arrivals = { at = [1s, 601s] }; tasks.job.duration = 20m
    workers.a.count = 0; workers.a.autoscale = { max = 10, target = 1, grace = 1h })");
  CHECK(scaled.facts(WorkerLaunched, "{worker}@{time}") == "a1@30 a2@630");
  CHECK(scaled["wait_max"] < 40);
  CHECK(scaled.with("workers.a.autoscale.max = 1").facts(WorkerLaunched, "{worker}@{time}") ==
        "a1@30 a+1@630");
  CHECK(scaled.with("workers.a.autoscale.kind = direct")["wait_max"] > 10 * 60);
}

TEST_CASE("A fault that names a worker strikes the pod in its place", "[rules]") {
  const Run run = rolled(1, "faults = [{ worker = a1, at = 1m, signal = KILL }]");
  CHECK(run.facts(WorkerExited, "{worker}@{time}") == "a1@15 a+1@60");
}

TEST_CASE("KEDA goes from zero to one pod", "[rules]") {
  const Run run = scaled_up("tasks.job.arrivals = { at = [1s, 1s] }");
  CHECK(run.times(WorkerLaunched) == "30");
  CHECK(run.with("workers.a.autoscale.poll = 10s").times(WorkerLaunched) == "10");
  CHECK(run.with("workers.a.autoscale.activation = 2").count(WorkerLaunched) == 0);
}

TEST_CASE("It goes to zero at the first poll", "[rules]") {
  CHECK(waves(scaled_down("workers.a.autoscale.min = 0; workers.a.autoscale.cooldown = 1m"), Signalled) ==
        "8@90");
  CHECK(waves(scaled_down("workers.a.autoscale.min = 0"), Signalled) == "7@307.5 1@330");
}

TEST_CASE("The HPA asks for a pod for every target messages", "[rules]") {
  const auto added = [](int messages, std::string_view more = {}) {
    return scaled_up(
               fmt::format("workers.a.count = 10; tasks.job.arrivals = {{ burst = {} }}", 10 + messages))
        .with("until = 10s")
        .with(more)
        .count(WorkerLaunched);
  };
  CHECK(added(109) == 0);
  CHECK(added(111) == 2);
  CHECK(added(109, "workers.a.autoscale.tolerance = 0") == 1);
}

TEST_CASE("Without a behavior a step at most doubles the pods", "[rules]") {
  CHECK(waves(scaled_up(), WorkerLaunched) == "1@0 3@7.5 4@22.5 8@37.5 16@52.5 18@67.5");
  CHECK(waves(scaled_down(), Signalled) == "7@307.5");
}

TEST_CASE("With a behavior the policies limit the change", "[rules]") {
  const auto steps = [](std::string_view rules) {
    return waves(scaled_up(fmt::format("workers.a.autoscale.scale_up = {{ {} }}", rules)), WorkerLaunched);
  };
  CHECK(steps("") == "1@0 4@7.5 5@22.5 10@37.5 20@52.5 10@67.5");
  CHECK(steps("select = min") == "1@0 1@7.5 2@22.5 4@37.5 4@52.5 4@67.5");
  CHECK(steps("select = disabled") == "1@0");
  CHECK(steps("policies = [{ pods = 2, period = 1m }]") == "1@0 2@7.5 2@67.5");
  const Run down = scaled_down(
      "workers.a.autoscale.scale_down = { stabilization = 0s, policies = [{ percent = 50, period = 1m }] }");
  CHECK(waves(down, Signalled) == "4@7.5 2@67.5 1@127.5");
}

TEST_CASE("It goes only as far as every look within the stabilisation window agrees", "[rules]") {
  CHECK(waves(scaled_down("workers.a.autoscale.scale_down.stabilization = 1m"), Signalled) == "7@67.5");
  const Run up = scaled_up("workers.a.count = 1; workers.a.autoscale.scale_up.stabilization = 1m");
  CHECK(up.first(WorkerLaunched) == 67.5);
}

TEST_CASE("The first restart comes at once", "[rules]") {
  const Run run = plain(R"(until = 15m; workers.a.restart_after = 1s; workers.a.restart_backoff = true
    tasks.job.failures = [{ kind = crash_worker }])");
  CHECK(run.times(Started) == "0 2 14 36 78 160 322 624");
  CHECK(run.with("workers.a.restart_backoff = false; until = 5s").times(Started) == "0 2 4");
  CHECK(run.with("workers.a.restart_backoff = none; deploys = [{ at = 1h }]; until = 20s").times(Started) ==
        "0 2 14");
  CHECK(run.with("tasks.job.duration = 11m; until = 30m").times(Started) == "0 661 1322");
}

TEST_CASE("A fault on a group strikes a random member", "[rules]") {
  const Run run = rolled(4, "deploys = []; faults = [{ workers = a, at = 5s, signal = KILL }]");
  const auto victims = run.shares(400, WorkerExited, "{worker}");
  REQUIRE(victims.size() == 4);
  for (const auto& [victim, share] : victims) CHECK(share == Approx(0.25).margin(0.08));
  CHECK(run.with("faults.0.share = 0.6").times(WorkerExited) == "5 5 5");
}

TEST_CASE("With a notice the pod is evicted", "[rules]") {
  const Run run = late_ack("tasks.job.duration = 5m; faults = [{ at = 10s, notice = 2m, startup = 40s }]");
  CHECK(run.facts(Signalled, "{reason}@{time}") == "eviction@10 grace_over@130");
  CHECK(run.facts(WorkerLaunched, "{worker}@{until}") == "a+1@50");
  CHECK(run.facts(Started, "{worker}@{time}") == "a@0 a+1@130");
  CHECK(run.with("tasks.job.duration = 1m")["executions"] == 1);
  CHECK(run.with("faults.0.grace = 30s").first(WorkerExited) == 40);
  CHECK(run.with("faults.0.notice = 0s").facts(Signalled, "{reason}@{time}") == "eviction@10");
}

}  // namespace acksim::rules
