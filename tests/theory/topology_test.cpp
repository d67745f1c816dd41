#include <algorithm>

#include "study/simulation/simulation.hpp"
#include "study/topology/drawing.hpp"
#include "study/topology/hazards.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::testing {
namespace {

using Overrides = std::vector<std::string>;

constexpr std::string_view kHealthy = R"(
  queues.jobs = {}
  tasks.job = { queue = "jobs", count = 20, duration = "1s" }
  workers.w = { queues = ["jobs"], count = 2, prefetch = 5 }
)";

std::string kinds_in(const Scenario& scenario) {
  std::string kinds;
  for (const topology::Hazard& hazard : topology::find_hazards(scenario))
    kinds += (kinds.empty() ? "" : " ") + std::string{name_of(hazard.kind)};
  return kinds;
}

std::string route(const std::string& from, const std::string& to, const std::string& more = "") {
  return "queues." + from + "={arguments={x-dead-letter-exchange='', x-dead-letter-routing-key='" + to + "'" +
         more + "}}";
}

std::string celery(const std::string& settings = "") {
  return "workers.w={kind='celery', queues=['jobs'], settings={" + settings + "}}";
}

std::string failure(const std::string& fields) { return "tasks.job.failures=[{" + fields + "}]"; }

/// A scenario has the hazard exactly if a run of it comes to harm.
struct Harm {
  Overrides overrides;
  std::string kinds;
};

void check_against_a_run(const Harm& harm) {
  CAPTURE(harm.overrides);
  const Scenario scenario = scenario_with(kHealthy, harm.overrides);
  CHECK(kinds_in(scenario) == harm.kinds);
  Simulation simulation{scenario};
  const RunResult& run = simulation.run(1);
  const bool hands_out_again = run[Metric::Redeliveries] > 0 && scenario.tasks.front().failures.empty();
  CHECK((run.ending.stop != Stop::Done || run[Metric::Ready] > run[Metric::Failed] + run[Metric::Dropped] ||
         hands_out_again) == !harm.kinds.empty());
}

}  // namespace

TEST_CASE("a queue that strands its messages is a hazard; a delay queue or a parking lot is none",
          "[topology]") {
  const std::string other = "queues.other={}";
  check_against_a_run(GENERATE_COPY(
      Harm{{}, ""}, Harm{{other}, ""}, Harm{{other, "tasks.job.queue=['jobs', 'other']"}, "unconsumed_queue"},
      Harm{{"workers.w.count=0"}, "unconsumed_queue"},
      Harm{{other, route("jobs", "other"), failure("kind='reject', messages=[1]")}, ""},
      Harm{{route("other", "jobs", ", x-message-ttl=1000"), "tasks.job.queue=other"}, ""},
      Harm{{route("other", "jobs"), "tasks.job.queue=other"}, "unconsumed_queue"},
      Harm{{"queues.jobs.type=quorum", "workers.w.global_qos=true"}, "refused_consumer"},
      Harm{{"queues.jobs.type=quorum", celery(), "workers.w.version='5.2'"}, "refused_consumer"},
      Harm{{"queues.jobs.type=quorum", celery()}, ""}));
}

TEST_CASE("a cycle is a hazard unless something ends it", "[topology]") {
  const std::string out = route("jobs", "later");
  const std::string back = route("later", "jobs", ", x-message-ttl=500");
  const std::string poison = failure("kind='crash', messages=[1]");
  const std::string requeuing = celery("task_acks_late=true, task_reject_on_worker_lost=true");
  const std::string cycle = "unbounded_cycle";
  check_against_a_run(GENERATE_COPY(
      Harm{{out, back, failure("kind='reject', messages=[1]")}, cycle},
      Harm{{out, back, failure("kind='reject', times=3")}, ""},
      Harm{{out, back, failure("kind='reject', messages=[1]"), "queues.jobs.type=quorum",
            "tasks.job.quarantine_after=3"},
           cycle},
      Harm{{failure("kind='requeue', messages=[1]")}, cycle},
      Harm{{failure("kind='requeue', messages=[1]"), "queues.jobs.type=quorum"}, ""},
      Harm{{failure("kind='requeue', messages=[1]"), "queues.jobs.type=quorum", "broker.version='4.3'"},
           cycle},
      Harm{{failure("kind='requeue', during=['0s', '5s']")}, ""}, Harm{{requeuing, poison}, cycle},
      Harm{{requeuing, poison, "tasks.job.quarantine_after=3"}, ""},
      Harm{{celery("task_acks_late=true"), poison}, ""},
      Harm{{requeuing, failure("kind='crash', probability=0.1")}, ""},
      Harm{{celery(), failure("kind='retry', countdown='1s'")}, ""},
      Harm{{celery(), failure("kind='retry', countdown='1s'"), "tasks.job.options.max_retries=none"}, cycle},
      Harm{{celery("task_acks_late=true, task_acks_on_failure_or_timeout=false, task_time_limit=0.5")},
           cycle}));
}

TEST_CASE("a retry queue is judged by its shape where no failure is stated", "[topology]") {
  const auto hazards = topology::find_hazards(
      scenario_with(kHealthy, {route("jobs", "later"), route("later", "jobs", ", x-message-ttl=500")}));
  REQUIRE(hazards.size() == 1);
  CHECK(hazards[0].problem.find("jobs -> later -> jobs") != std::string::npos);
  CHECK(kinds_in(scenario_with(kHealthy, {route("jobs", "later"), route("later", "jobs")})) ==
        "unconsumed_queue");
}

TEST_CASE("a batch ack must fit the window", "[topology]") {
  check_against_a_run(GENERATE(Harm{{"workers.w.ack_batch=6"}, "batch_ack_over_prefetch"},
                               Harm{{"workers.w.ack_batch=5"}, ""},
                               Harm{{"workers.w.ack_batch=10", "workers.w.prefetch=0"}, ""},
                               Harm{{"workers.w.ack_batch=10", "workers.w.queues=['jobs', 'jobs']"}, ""}));
}

TEST_CASE("a timeout is a hazard where a countdown, a job or the buffer can outlast it", "[topology]") {
  const std::string threads = "workers.w.blocking=false";
  const std::string redis = "broker.kind=redis";
  const std::string timeout = "consumer_timeout";
  check_against_a_run(GENERATE_COPY(
      Harm{{threads, "tasks.job.duration=40m", "workers.w.prefetch=1"}, timeout},
      Harm{{threads, "tasks.job.duration=10m"}, timeout},
      Harm{{threads, "tasks.job.duration=10m", "workers.w.prefetch=2"}, ""},
      Harm{{threads, "tasks.job.duration=10m", "tasks.job.arrivals={every='6m'}"}, ""},
      Harm{{threads, "tasks.job.duration=10m", "workers.w.ack=auto"}, ""},
      Harm{{threads, "tasks.job.duration=10m", "broker.version='4.3'"}, ""},
      Harm{{threads, "tasks.job.duration=10m", "queues.jobs.arguments.x-consumer-timeout=7200000"}, ""},
      Harm{{"workers.w.prefetch=0", "tasks.job.count=5000"}, timeout},
      Harm{{"workers.w.prefetch=0", "tasks.job.count=5000", "tasks.job.arrivals={poisson='1.8/s'}"}, ""},
      Harm{{celery(), "tasks.job.duration=1h", "tasks.job.count=1"}, ""},
      Harm{{celery(), "tasks.job.duration=1h", "tasks.job.count=2"}, timeout},
      Harm{{celery(), "tasks.job.countdown=1h"}, timeout},
      Harm{{celery(), "tasks.job.countdown=1h", "queues.jobs={type='quorum', exchange_type='topic'}"}, ""},
      Harm{{celery("worker_prefetch_multiplier=20"), "tasks.job.options.rate_limit=20/h"}, timeout},
      Harm{{redis, celery(), "tasks.job.countdown=2h"}, "visibility_timeout"},
      Harm{{redis, celery(), "tasks.job.countdown=50m"}, ""},
      Harm{{threads, "tasks.job.duration=5m", "tasks.job.count=300", "tasks.job.arrivals={poisson='23/h'}",
            "workers.w.prefetch=20"},
           timeout},
      Harm{{"tasks.job.duration=4m"}, "heartbeat"}, Harm{{"tasks.job.duration=80s"}, ""},
      Harm{{"tasks.job.duration=4m", "workers.w.heartbeat=0s"}, ""},
      Harm{{"tasks.job.duration=50s", "workers.w.ack_batch=5"}, "heartbeat"}));
}

TEST_CASE("a hazard names its parts and its remedy", "[topology]") {
  const auto hazards =
      topology::find_hazards(scenario_with(kHealthy, {"workers.w.blocking=false", "tasks.job.duration=10m"}));
  REQUIRE(hazards.size() == 1);
  CHECK(describe(hazards[0]) ==
        "workers.w can keep a message of task job unacked past the consumer_timeout of 30m (40m in the "
        "prefetch buffer, 10m of work), so the "
        "broker can close the channel and deliver it again; lower prefetch, or raise consumer_timeout above "
        "50m");
}

TEST_CASE("the drawing has every route, and names stay text", "[topology]") {
  const Scenario scenario = scenario_with(
      kHealthy,
      {route("jobs", "later"), route("later", "jobs", ", x-message-ttl=500"), R"(title='a "b" \N &lt;')"});
  const std::string dot = topology::draw_dot(scenario);
  for (const char* part : {"t0 -> q0", "q0 -> q1", "q1 -> q0", R"(q0 -> w0 [label="prefetch 5")", "q0 -> h0",
                           R"(label="a \"b\" \\N &amp;lt;")"}) {
    CAPTURE(dot, part);
    CHECK(dot.find(part) != std::string::npos);
  }
}

}  // namespace acksim::testing
