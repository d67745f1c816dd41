#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// Three messages of 1 s at once on three threads, which all need `db`.
Run needing(std::string_view resource) {
  return plain(R"(tasks.job.arrivals = { burst = 3 }; workers.a.concurrency = 3; workers.a.prefetch = 3
    tasks.job.uses = { resource = db }; resources.db = {})")
      .with(resource);
}

constexpr std::string_view kEndings = "{reason}@{time}";

}  // namespace

TEST_CASE("An execution takes each resource when the rest of its work is that share", "[rules]") {
  const Run run = needing(R"(resources.db.capacity = 2; resources.api = {}
    tasks.job.uses = [{ resource = api, share = 0.5 }, { resource = db }])");
  CHECK(run.facts(Blocked, "{message}@{time}") == "3@0 2@0.5 3@1.5");
  CHECK(run.times(Ended) == "1 1.5 2");
  CHECK(run.with("resources.api.capacity = 3").times(Ended) == "1 1 2");
  CHECK(run.with("resources.api.kind = cpu").times(Ended) == "1.5 1.5 2.5");
}

TEST_CASE("One that finds no room waits in its slot", "[rules]") {
  CHECK(needing("").times(Ended) == "1 2 3");
  CHECK(needing("resources.db.when_full = fail").facts(Ended, kEndings) ==
        "resource_busy@0 resource_busy@0 @1");
  CHECK(needing("resources.db.timeout = 1500ms").facts(Ended, kEndings) == "@1 resource_busy@1.5 @2");
  const Run retried = early_ack(R"(tasks.job.arrivals = { burst = 2 }; workers.a.concurrency = 2
    tasks.job.uses = { resource = db }; resources.db = { when_full = fail }
    tasks.job.options = { autoretry_for = [Exception], default_retry_delay = 5 })");
  CHECK(retried["retries"] == 1);
  CHECK(retried["succeeded"] == 2);
}

TEST_CASE("A child or thread keeps its connection of a pool", "[rules]") {
  const Run run = early_ack(R"(workers.a.count = 2; tasks.job.arrivals = { at = [0s, 5s, 10s] }
    tasks.job.uses = { resource = db }; resources.db = { kind = pool, when_full = fail })");
  CHECK(run.facts(Ended, kEndings) == "@1 pool_full@5 @11");
  CHECK(run.with("resources.db.kind = lock")["failed"] == 0);
  CHECK(run.with("workers.a.settings.worker_max_tasks_per_child = 1")["failed"] == 0);
  const Run freed = run.with(R"(resources.db.when_full = wait; tasks.job.arrivals = { at = [0s, 5s] }
    faults = [{ worker = a1, at = 8s, signal = KILL }])");
  CHECK(freed.times(Ended) == "1 9");
}

TEST_CASE("A rate admits the calls of all workers", "[rules]") {
  const Run run =
      needing(R"(resources.db = { kind = rate, rate = "4/s" }; workers.a.count = 3; workers.a.prefetch = 1)");
  CHECK(run.times(Ended) == "1 1.25 1.5");
  CHECK(run.with("resources.db.capacity = 2").times(Ended) == "1 1 1.25");
  CHECK(run.with("resources.db.when_full = fail").facts(Ended, kEndings) == "rate_spent@0 rate_spent@0 @1");
}

TEST_CASE("While a resource is slow", "[rules]") {
  const Run run = needing(R"(tasks.job.arrivals = { at = [0s, 10s, 19s, 30s] }; resources.db.capacity = 3
    resources.db.outages = [{ during = [500ms, 20s], slowdown = 4 }])");
  CHECK(run.times(Ended) == "2.5 14 20.75 31");
  CHECK(run.with("tasks.job.uses.share = 0.25").times(Ended) == "1.75 11.75 20.188 31");
}

TEST_CASE("While it is down", "[rules]") {
  const Run run = needing(R"(tasks.job.arrivals = { at = [0s, 10s, 30s] }; resources.db.capacity = 3
    resources.db.outages = [{ during = [500ms, 20s], down = fail }])");
  CHECK(run.facts(Ended, kEndings) == "resource_down@0.5 resource_down@10 @31");
  CHECK(run["effects"] == 1);
  const Run hung = run.with("resources.db.outages.0.down = hang");
  CHECK(hung.times(Ended) == "20.5 21 31");
  CHECK(hung.with("resources.db.timeout = 3s").facts(Ended, kEndings) == "resource_down@13 @20.5 @31");
}

}  // namespace acksim::rules
