#include "study/theory/analysis.hpp"

#include <cmath>

#include "study/estimate/backlog.hpp"
#include "study/simulation/simulation.hpp"
#include "study/theory/station.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/theory/textbook_queue.hpp"

namespace acksim::testing {
namespace {

theory::Analysis analysis_with(const std::vector<std::string>& overrides) {
  return theory::analyse(scenario_with(kTextbookQueue, overrides));
}

constexpr std::string_view kFailingTask = R"(
  queues.jobs = {}
  workers.w = { kind = "celery", count = 4, queues = ["jobs"], settings = { task_acks_late = true } }
  [tasks.job]
  queue = "jobs"
  count = 8000
  arrivals = { poisson = "20/s" }
  duration = { exponential = "20ms" }
  options = { default_retry_delay = 1 }
  failures = [{ kind = "retry", probability = 0.5 }]
)";

}  // namespace

TEST_CASE("the three ways to solve a station agree where they overlap", "[theory]") {
  using theory::Station;
  const bool lazy = GENERATE(true, false);

  SECTION("without buffers, the chain is Erlang C, also with a maximum length and past the capacity") {
    const auto [rate, length] = GENERATE(std::pair{4.0, kUnlimited}, std::pair{4.0, std::int64_t{3}},
                                         std::pair{6.0, std::int64_t{5}}, std::pair{9.0, std::int64_t{2000}});
    const Station station{rate, {{.workers = 3, .slots = 2, .room = 2}}, lazy, length};
    const theory::Occupancy chain = with_windows(station).value_or(theory::Occupancy{});
    CHECK(chain.waiting == Approx(with_one_line(station).waiting));
    CHECK(chain.running == Approx(with_one_line(station).running));
    CHECK(chain.overflow == Approx(with_one_line(station).overflow).margin(1e-9));
  }
  SECTION("with windows that never fill, it is strict turns") {
    const Station station{2.4, {{.workers = 2, .slots = 3, .room = 16}}, lazy};
    CHECK(with_windows(station).value_or(theory::Occupancy{}).waiting ==
          Approx(with_blind_turns(station).value_or(theory::BlindDeal{}).occupancy.waiting).epsilon(1e-4));
  }
  SECTION("strict turns of one worker are Erlang C") {
    const Station station{GENERATE(2.0, 3.3), {{.slots = 4, .room = 100}}, lazy};
    CHECK(with_blind_turns(station).value_or(theory::BlindDeal{}).occupancy.waiting ==
          Approx(with_one_line(station).waiting));
  }
}

TEST_CASE("the traffic equations count executions as a run does", "[theory]") {
  struct Row {
    std::vector<std::string> overrides;
    double executions;
    double succeeded;
  };
  const std::string requeue = "tasks.job.failures.0.kind=requeue";
  const std::string to_later =
      R"(queues.jobs.arguments={x-dead-letter-exchange="", x-dead-letter-routing-key="later"})";
  const std::string later =
      R"(queues.later={arguments={x-message-ttl=100, x-dead-letter-exchange="", x-dead-letter-routing-key="jobs"}})";
  const Row row = GENERATE_COPY(
      Row{{}, 1.875, 0.9375}, Row{{"tasks.job.options.max_retries=none"}, 2, 1},
      Row{{"tasks.job.failures.0.times=1"}, 1.5, 1}, Row{{"tasks.job.failures.0.kind=raise"}, 1, 0.5},
      Row{{requeue}, 2, 1}, Row{{requeue, "workers.w.settings.task_acks_late=false"}, 1, 0.5},
      Row{{requeue, "tasks.job.quarantine_after=2"}, 1.75, 0.75},
      Row{{requeue, "queues.jobs.type=quorum", "queues.jobs.arguments.x-delivery-limit=1"}, 1.5, 0.75},
      Row{{"tasks.job.failures.0.kind=reject", to_later, later}, 2, 1},
      Row{{"tasks.job.failures.0.probability=0", "tasks.job.options.soft_time_limit=0.02",
           "timing.overheads=none"},
          1,
          1 - std::exp(-1)},
      Row{{"tasks.job.count=10", "tasks.job.failures.0={kind='retry', messages=[2, 3], times=2}"}, 1.4, 1});
  CAPTURE(row.overrides);
  const Scenario scenario = scenario_with(kFailingTask, row.overrides);
  const theory::TaskTheory task = theory::analyse(scenario).tasks.front();
  CHECK(task.executions == Approx(row.executions).epsilon(0.005));
  CHECK(task.succeeded == Approx(row.succeeded).epsilon(0.005));

  Simulation simulation{scenario};
  const RunResult& run = simulation.run(1);
  CHECK(run[Metric::Executions] / run[Metric::Published] == Approx(row.executions).epsilon(0.03));
  CHECK(run[Metric::Succeeded] / run[Metric::Published] == Approx(row.succeeded).epsilon(0.03));
}

TEST_CASE("theory says where a rate limit can be slower than it states", "[theory]") {
  const auto warns = [](const std::string& pool, const std::string& limit) {
    const Scenario scenario = scenario_with(kTextbookQueue, {"workers.w={kind='celery', pool='" + pool + "'}",
                                                             "tasks.job.options.rate_limit=" + limit});
    return std::ranges::any_of(theory::analyse(scenario).gaps,
                               [](const std::string& gap) { return gap.ends_with("one message every 1s."); });
  };
  CHECK(warns("prefork", "20/s"));
  CHECK_FALSE(warns("prefork", "30/m"));
  CHECK_FALSE(warns("gevent", "20/s"));
}

TEST_CASE("the stability limit is the rate at which an overloaded run finishes messages", "[theory]") {
  struct Row {
    std::vector<std::string> overrides;
    std::string bottleneck;
  };
  const Row row = GENERATE(
      Row{{"workers.w.count=3"}, "workers.w"},
      Row{{"workers.slow={slowdown=3, prefetch=2}", "timing.overheads=measured"}, "workers."},
      Row{{"broker.network_delay=20ms", "workers.w.prefetch=2"}, "the prefetch of workers.w"},
      Row{{"workers.w.count=6", "resources.db={kind='lock'}", "tasks.job.uses={resource='db', share=0.5}"},
          "resources.db"},
      Row{{"workers.w.count=6", "resources.cores={kind='cpu', capacity=1.5}",
           "tasks.job.uses={resource='cores'}"},
          "resources.cores"},
      Row{{"workers.w={kind='celery', count=2}", "tasks.job.options.rate_limit=30/m"},
          "the rate limit of tasks.job"},
      Row{{"workers.w={kind='celery', concurrency=4}", "timing.overheads=measured"}, "workers.w"},
      Row{{"workers.w={kind='celery', concurrency=2}", "broker.kind=redis", "timing.overheads=measured"},
          "workers.w"},
      Row{{"workers.w={kind='celery', concurrency=4}", "broker.kind=redis", "broker.network_delay=10ms"},
          "the round trips to Redis of workers.w"},
      Row{{"workers.w={kind='celery', settings={task_acks_late=true, worker_prefetch_multiplier=1}}",
           "broker.kind=redis", "broker.network_delay=10ms"},
          "the prefetch of workers.w"},
      Row{{"workers.w={kind='celery', settings={worker_max_tasks_per_child=10}}", "timing.overheads=measured",
           "timing.jitter=false"},
          "workers.w"},
      Row{{"workers.w.count=3", "queues.jobs.arguments.x-single-active-consumer=true"}, "workers.w"});
  std::vector<std::string> overrides{"tasks.job.count=3000", "tasks.job.duration=10ms",
                                     "tasks.job.arrivals.poisson=2000/s"};
  overrides.insert(overrides.end(), row.overrides.begin(), row.overrides.end());
  CAPTURE(row.overrides);
  const Scenario scenario = scenario_with(kTextbookQueue, overrides);
  const theory::Analysis analysis = theory::analyse(scenario);
  CHECK(analysis.bottleneck.starts_with(row.bottleneck));
  CHECK(analysis.top_rate == Approx(Simulation{scenario}.run(1)[Metric::Throughput]).epsilon(0.03));
  CHECK(std::isnan(analysis.tasks.front().wait.mean));

  const BacklogFigures backlog = simulate_backlog(Description{scenario}, analysis, nullptr);
  CHECK(backlog.top_rate.mean == Approx(analysis.top_rate).epsilon(0.03));
  CHECK(backlog.loads.front().mean == Approx(analysis.queues.front().load).epsilon(0.03));
}

TEST_CASE("a backlog shows each queue's load, whatever its retries wait for and its queue would drop",
          "[theory]") {
  const Scenario scenario = scenario_with(
      kFailingTask,
      {"timing.overheads=none", "tasks.job.options.default_retry_delay=180",
       "queues.jobs.arguments={x-max-length=50, x-message-ttl=900}", "queues.mail={}",
       "tasks.mail={queue='mail', count=900, arrivals={every='500ms'}, duration='400ms', countdown='1h'}",
       "workers.m={kind='celery', queues=['mail']}"});
  const theory::Analysis analysis = theory::analyse(scenario);
  const BacklogFigures backlog = simulate_backlog(Description{scenario}, analysis, nullptr);
  CHECK(backlog.loads[0].mean == Approx(analysis.queues[0].load).epsilon(0.03));
  CHECK(backlog.loads[1].mean == Approx(0.8).epsilon(0.01));
  CHECK(backlog.top_rate.mean == Approx(22 / 0.8).epsilon(0.01));
}

TEST_CASE("a backlog shows what theory leaves out", "[theory]") {
  const auto on_backlog = [](const std::vector<std::string>& overrides) {
    const Scenario scenario = scenario_with(kTextbookQueue, overrides);
    return simulate_backlog(Description{scenario}, theory::analyse(scenario), nullptr);
  };
  // Without a prefetch the slow worker gets every second message, though the two could do 125 a second.
  CHECK(on_backlog({"tasks.job.duration=10ms", "workers.w.prefetch=0", "workers.slow={slowdown=4}"})
            .top_rate.mean == Approx(50).epsilon(0.01));
  // Little's law asks for 3, which is enough only for jobs of one length.
  CHECK(on_backlog({"broker.network_delay=10ms", "tasks.job.duration=10ms"}).least_prefetches.front() == 3);
  CHECK(on_backlog({"broker.network_delay=10ms"}).least_prefetches.front() > 4);
  CHECK(on_backlog({"workers.w.ack_batch=5"}).least_prefetches.front() == 5);
  CHECK(std::isnan(on_backlog({"tasks.job.failures=[{kind='requeue', messages=[2]}]"}).top_rate.mean));
}

TEST_CASE("a group that takes from two queues helps where help is needed", "[theory]") {
  // 150/s on a and 30/s on b; one worker for each, and one for both.
  const theory::Analysis analysis = theory::analyse(scenario_with(R"(
    timing.overheads = "none"
    until = "1m"
    queues = { a = {}, b = {} }
    tasks.a = { queue = "a", arrivals = { poisson = "150/s" }, duration = "10ms" }
    tasks.b = { queue = "b", arrivals = { poisson = "30/s" }, duration = "10ms" }
    workers = { a = { queues = ["a"] }, b = { queues = ["b"] }, both = { queues = ["a", "b"] } }
  )"));
  CHECK(analysis.queues[0].load == Approx(0.75));
  CHECK(analysis.queues[1].load == Approx(0.3));
  CHECK(analysis.top_rate == Approx(240));
}

TEST_CASE("a rare task at listed times counts in the load", "[theory]") {
  const theory::Analysis analysis =
      analysis_with({"tasks.job.count=5000", "tasks.export={arrivals={at=[10s, 11s, 70s]}, duration='10s'}"});
  CHECK(analysis.queues[0].load == Approx(0.5 + 0.3));
}

TEST_CASE("each wait comes by the method that fits", "[theory]") {
  using enum theory::WaitMethod;
  const auto wait_with = [](const std::vector<std::string>& overrides) {
    return analysis_with(overrides).tasks.front().wait;
  };

  const theory::Wait fixed_work = wait_with({"tasks.job.duration=10ms"});
  CHECK(fixed_work.mean == Approx(0.005));  // Pollaczek and Khinchine.
  CHECK(fixed_work.exact);
  CHECK(wait_with({"tasks.job.duration=10ms", "tasks.job.arrivals={every='20ms'}"}).mean == 0);
  CHECK_FALSE(wait_with({"timing.overheads=measured"}).exact);
  CHECK(wait_with({"workers.w.count=2", "workers.w.prefetch=3"}).method == Chain);
  CHECK(wait_with({"workers.w.count=2", "workers.w.prefetch=0"}).method == BlindTurns);
  CHECK(wait_with(
            {"tasks.job.arrivals=burst", "tasks.job.count=30", "tasks.job.duration=1s", "workers.w.count=3"})
            .mean == Approx(4.5));
}

TEST_CASE("the mean field comes near the wait of a large fleet", "[theory]") {
  const std::string duration = GENERATE(
      "{exponential='10ms'}", "{mixture=[{weight=9, exponential='5ms'}, {weight=1, exponential='55ms'}]}");
  const Scenario scenario = scenario_with(
      kTextbookQueue, {"tasks.job.count=60000", "tasks.job.duration=" + duration, "workers.w.count=16",
                       "workers.w.prefetch=4", "tasks.job.arrivals.poisson=1100/s"});
  const theory::Wait wait = theory::analyse(scenario).tasks.front().wait;
  CHECK(wait.method == theory::WaitMethod::MeanField);
  CHECK(wait.mean == Approx(Simulation{scenario}.run(1)[Metric::WaitMean]).epsilon(0.1));
}

TEST_CASE("theory says where it does not apply", "[theory]") {
  const auto [assignment, words] = GENERATE(table<std::string, std::string>({
      {"tasks.job.arrivals.poisson=100/s", "the backlog grows without bound"},
      {"tasks.job.arrivals=[{poisson='5/s', for='1m'}, {poisson='50/s'}]", "arrives in stages"},
      {"tasks.job.expires=1s", "can expire"},
      {"workers.w.autoscale={max=4}", "is autoscaled"},
      {"tasks.job.failures=[{kind='requeue', messages=[2]}]", "run again without end"},
  }));
  const theory::Analysis analysis = analysis_with({assignment});
  CAPTURE(assignment, analysis.gaps);
  CHECK(says(analysis.gaps, words));
  CHECK(std::isnan(analysis.tasks.front().wait.mean));
}

TEST_CASE("theory gives no limit for a queue that keeps groups in order", "[theory]") {
  const theory::Analysis analysis = theory::analyse(scenario_with(R"(
    broker.kind = "sqs"
    queues."jobs.fifo" = {}
    tasks.job = { arrivals = { poisson = "10/s" }, count = 2000, duration = "1s" }
    workers.w = { kind = "celery", count = 8, concurrency = 2 }
  )"));
  CHECK(std::isnan(analysis.top_rate));
  CHECK(std::isnan(analysis.tasks.front().wait.mean));
  CHECK(says(analysis.gaps, "none of a message group"));
}

TEST_CASE("a chain goes on where only its result cannot be stored", "[theory]") {
  const theory::Analysis analysis = theory::analyse(scenario_with(R"(
    tasks.a = { duration = "1s", failures = [{ kind = "backend_error", probability = 0.5 }] }
    tasks.b = { duration = "1s" }
    workflows.flow = { count = 10, steps = ["a", "b"] }
    workers.w.kind = "celery"
  )"));
  CHECK(analysis.tasks.back().messages == Approx(10));
}

TEST_CASE("too many retries to solve are not taken for a loop", "[theory][long]") {
  const theory::Analysis analysis =
      theory::analyse(scenario_with(kFailingTask, {"tasks.job.options.max_retries=1000000"}));
  CHECK(says(analysis.gaps, "too many combinations"));
  CHECK(std::isnan(analysis.queues.front().entries));
}

TEST_CASE("theory gives sane figures or none for any scenario", "[theory]") {
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    const Scenario scenario = seed % 2 == 0 ? random_mix(seed) : random_scenario(seed);
    const theory::Analysis analysis = theory::analyse(scenario);
    REQUIRE_FALSE(analysis.top_rate <= 0);
    if (seed <= 20)
      REQUIRE_FALSE(simulate_backlog(Description{scenario}, analysis, nullptr).top_rate.mean <= 0);
    for (const theory::TaskTheory& task : analysis.tasks) {
      REQUIRE_FALSE(
          (task.succeeded < -1e-9 || task.succeeded > 1 + 1e-9 || task.succeeded > task.executions + 1e-9));
      REQUIRE_FALSE((task.wait.mean < 0 || std::isinf(task.wait.mean)));
    }
    for (const theory::GroupTheory& group : analysis.groups)
      REQUIRE_FALSE((group.utilization < 0 || group.utilization > 1 + 1e-6));
  }
}

}  // namespace acksim::testing
