// Rules that no bundled recording shows.

#include "tests/engine/simulated.hpp"
#include "tests/support/catch.hpp"

namespace acksim::testing {
namespace {

constexpr std::string_view kOneConsumer = R"(
  queues.jobs.type = "quorum"
  tasks.job = { count = 1, duration = "1s", queue = "jobs" }
  workers.w = { prefetch = 1, queues = ["jobs"] })";

}  // namespace

TEST_CASE("quorum priorities differ by release", "[engine]") {
  const auto order = [](const std::string& version) {
    return Simulated{kOneConsumer,
                     {"broker.version=\"" + version + "\"", "tasks.job.count=6",
                      "tasks.job.priority=[0,1,5,9,9,7]", "workers.w.start=1s"}}
        .start_order();
  };
  CHECK(order("3.10") == Numbers{1, 2, 3, 4, 5, 6});
  CHECK(order("4.2") == Numbers{3, 4, 1, 5, 6, 2});
  CHECK(order("4.3") == Numbers{4, 5, 6, 3, 2, 1});
}

TEST_CASE("a nack stops counting toward the delivery limit in 4.3", "[engine]") {
  std::vector<std::string> overrides{R"(tasks.job.failures=[{kind="requeue",times=30}])"};
  CHECK(Simulated{kOneConsumer, overrides}[Metric::Executions] == 21);
  overrides.emplace_back(R"(broker.version="4.3")");
  CHECK(Simulated{kOneConsumer, overrides}[Metric::Executions] == 31);
}

TEST_CASE("in 4.3 only a quorum queue times a consumer out, and not on a tick", "[engine]") {
  std::vector<std::string> overrides{R"(broker.version="4.3")", "broker.consumer_timeout=10s",
                                     "tasks.job.duration=100s"};
  CHECK(Simulated{kOneConsumer, overrides}.times(FactKind::Requeued) == Times{10s});
  overrides.emplace_back("queues.jobs.type=classic");
  CHECK(Simulated{kOneConsumer, overrides}.times(FactKind::Requeued).empty());
}

TEST_CASE("global qos on a quorum queue is refused until 4.3", "[engine]") {
  const Simulated refused{kOneConsumer, {"workers.w.global_qos=true"}};
  CHECK(refused.result.ending.refused == Numbers{0});
  CHECK(refused[Metric::Unfinished] == 1);
  CHECK(Simulated{kOneConsumer,
                  {"workers.w.global_qos=true", R"(broker.version="4.3")"}}[Metric::Succeeded] == 1);
}

TEST_CASE("a channel's tick starts anew when it wakes from hibernation", "[engine]") {
  const auto closed = [](const std::string& arrival) {
    return Simulated{kOneConsumer,
                     {"broker.consumer_timeout=5s", "tasks.job.duration=100s", "workers.w.start=0s",
                      "tasks.job.arrivals={at=[\"" + arrival + "\"]}"}}
        .times(FactKind::Disconnected);
  };
  CHECK(closed("500ms") == Times{60s});
  CHECK(closed("20s") == Times{80s});
}

TEST_CASE("a dead-letter circle with no reject in it ends", "[engine]") {
  const Simulated run{R"(
    queues.a.arguments = { x-message-ttl = 100, x-dead-letter-exchange = "", x-dead-letter-routing-key = "b" }
    queues.b.arguments = { x-message-ttl = 100, x-dead-letter-exchange = "", x-dead-letter-routing-key = "a" }
    tasks.job = { count = 1, duration = "1s", queue = "a" })"};
  CHECK(run.all(FactKind::Dropped, &Fact::reason) == std::vector{Reason::Expired, Reason::DeadLetterCycle});
  CHECK(run[Metric::Dropped] == 1);
}

TEST_CASE("no number of workers drains a queue faster than its top rate", "[engine]") {
  const Simulated run{
      kOneConsumer,
      {"timing.overheads=measured", "tasks.job.count=5000", "tasks.job.duration=0s",
       R"(tasks.job.arrivals={every="1us"})", "workers.w.count=50", "workers.w.prefetch=100"}};
  CHECK(run[Metric::Throughput] == Approx(18'900).epsilon(0.02));
}

TEST_CASE("an ack in flight survives a kill but not a cut connection", "[engine]") {
  const auto executions = [](const std::string& fault) {
    return Simulated{
        kOneConsumer,
        {"broker.network_delay=5ms", "workers.w.restart_after=1s", "workers.w.reconnect_after=1s",
         R"(faults=[{at={message=1,point="ack_in_flight"},)" + fault + "}]"}}[Metric::Executions];
  };
  CHECK(executions(R"(signal="KILL")") == 1);
  CHECK(executions(R"(disconnect="0s")") == 2);
}

TEST_CASE("a kill between a retry and its ack leaves both messages", "[engine]") {
  const Simulated run{R"(
    queues.jobs = {}
    tasks.job = { count = 1, duration = "1s", failures = [{ kind = "retry", times = 1, countdown = "1s" }] }
    workers.w = { kind = "celery", restart_after = "1s", settings = { task_acks_late = true } }
    faults = [{ at = { message = 1, point = "after_retry_publish" }, signal = "KILL" }])"};
  CHECK(run[Metric::Retries] == 1);
  CHECK(run[Metric::Executions] == 3);
  CHECK(run[Metric::DuplicateEffects] == 1);
}

}  // namespace acksim::testing
