// When random faults harm the full scenario under `run`, `check` must not pass it.
#include <fmt/format.h>

#include "models/frameworks/amqp/settings.hpp"
#include "models/scenario/writer.hpp"
#include "sim/random.hpp"
#include "study/check/search.hpp"
#include "study/simulation/simulation.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"

namespace acksim::check {
namespace {

/// Services that are safe with a few messages, each with limits that its load may or may not reach.
class RandomService {
 public:
  explicit RandomService(std::uint64_t seed) : random_(Random{seed}.keyed(1)) {}

  Scenario scenario() {
    Document document = Document::parse(R"(
      queues.q = {}
      resources.db = { capacity = 3 }
      tasks.job = { count = 150, duration = "900ms", unique_key = true, quarantine_after = 6 }
      workers.w = {}
    )");
    const auto choose = [&](std::string_view path, std::initializer_list<std::string_view> values) {
      const std::string_view value = values.begin()[random_.up_to(values.size() - 1)];
      if (!value.empty()) document.set(fmt::format("{}={}", path, value));
    };
    choose("tasks.job.arrivals",
           {"{poisson = '2/s'}", "{every = '400ms'}",
            "[{every = '2s', for = '40s'}, {poisson = '3/s', for = '20s'}, {every = '1s'}]"});
    choose("tasks.job.uses", {"", "", "{resource = 'db'}"});
    choose("workers.w.count", {"3", "3", "4"});
    choose("workers.w.restart_after", {"2s", "20s", "60s"});
    choose("workers.w.autoscale",
           {"", "", "", "{kind = 'direct', min = 1, max = 5, target = 2, poll = '5s', cooldown = '10s'}"});
    if (random_.chance(0.5)) {
      document.set(fmt::format("queues.q.arguments.x-max-length={}", 4 + random_.up_to(30)));
    } else {
      document.set(fmt::format("queues.q.arguments.x-message-ttl={}s", 3 + random_.up_to(12)));
    }
    if (random_.chance(0.5)) {
      document.set("workers.w.kind=celery");
      document.set(
          "workers.w.settings={task_acks_late=true, task_reject_on_worker_lost=true, "
          "worker_prefetch_multiplier=1}");
      choose("workers.w.concurrency", {"1", "1", "2"});
      choose("workers.w.settings.task_time_limit", {"", "", "2"});
    } else {
      choose("workers.w.prefetch", {"1", "2"});
    }
    return document.cell(0).scenario;
  }

  /// Of the kinds that a check tries, at any time and on any worker.
  Fault fault(const Scenario& scenario) {
    Fault fault{.worker = static_cast<WorkerId>(random_.up_to(scenario.workers.size() - 1)),
                .at = scaled(80s, random_.uniform())};
    const std::uint64_t kind = random_.up_to(3);
    if (kind == 0) {
      fault.disconnect = 0s;
    } else if (kind == 1) {
      fault.signal = Signal::Term;
      fault.target = Target::Main;
      fault.grace = scaled(3s, random_.uniform());
    } else {
      fault.signal = Signal::Kill;
    }
    return fault;
  }

 private:
  Random random_;
};

bool shows_harm(const RunResult& result) {
  return result[Metric::Lost] + result[Metric::Dropped] + result[Metric::Failed] +
                 result[Metric::DuplicateEffects] + result[Metric::DuplicateExternalEffects] >
             0 ||
         result.ending.stop == Stop::Stuck || !result.ending.loops.empty();
}

struct Outcomes {
  int passed = 0;
  int harmed = 0;
  int harmed_only_under_load = 0;  // The reduced scenarios alone would have passed them.
  std::vector<std::string> wrongly_passed;
};

Outcomes check_against_run(std::uint64_t services, int runs_each, std::int64_t faults) {
  Outcomes verdicts;
  for (std::uint64_t seed = 1; seed <= services; ++seed) {
    RandomService random{seed};
    const Scenario scenario = random.scenario();
    Scenario struck = scenario;
    for (WorkerGroup& group : struck.groups) group.models.edit<amqp::Settings>().reconnect_after = 1s;
    bool is_harmed = false;
    for (int run = 0; run < runs_each && !is_harmed; ++run) {
      struck.faults.clear();
      while (std::ssize(struck.faults) < faults) struck.faults.push_back(random.fault(scenario));
      is_harmed = shows_harm(Simulation{struck}.run(1));
    }
    CheckOptions options{
        .faults = faults,
        .messages = 1,
        .remedies = false,
        .kinds = {FaultKind::WorkerKilled, FaultKind::TermThenKill, FaultKind::ConnectionLost}};
    const bool passed = check_safety(scenario, options).passed();
    verdicts.passed += passed ? 1 : 0;
    if (!is_harmed) continue;
    ++verdicts.harmed;
    if (passed) verdicts.wrongly_passed.push_back(fmt::format("seed {}\n{}", seed, to_toml(struck)));
    options.full_workload = false;
    verdicts.harmed_only_under_load += check_safety(scenario, options).passed() ? 1 : 0;
  }
  return verdicts;
}

}  // namespace

TEST_CASE("check passes no service that random faults harm under run", "[check][long]") {
  const Outcomes verdicts = check_against_run(30, 40, 1);
  for (const std::string& scenario : verdicts.wrongly_passed) FAIL_CHECK(scenario);
  CHECK(verdicts.harmed_only_under_load >= 3);
  CHECK(verdicts.passed >= 5);
}

TEST_CASE("check accounts for every harm that run shows of a scenario as written", "[check][long]") {
  const auto draw = GENERATE(&testing::random_scenario, &testing::random_mix);
  int harmed = 0;
  // The first two have loops that take the engine seconds to recognize.
  for (std::uint64_t seed = 3; seed <= 60; ++seed) {
    const Scenario scenario = draw(seed);
    if (!shows_harm(Simulation{scenario}.run(1))) continue;
    ++harmed;
    CheckOptions options{.faults = 0, .messages = 1, .remedies = false};
    if (applies(FaultKind::OwnFaults, Description{scenario}, kNone)) {
      options.faults = 1;
      options.kinds = {FaultKind::OwnFaults};
    }
    const CheckReport report = check_safety(scenario, options);
    INFO("seed " << seed);
    CHECK((!report.passed() || !report.set_apart.empty()));
  }
  CHECK(harmed > 20);
}

TEST_CASE("check against run on many services", "[.][check-load-soak]") {
  for (const std::int64_t faults : {1, 2}) {
    const Outcomes verdicts = check_against_run(200, 200, faults);
    WARN(fmt::format("{} faults: {} harmed, {} only under load, {} passed, {} wrongly", faults,
                     verdicts.harmed, verdicts.harmed_only_under_load, verdicts.passed,
                     verdicts.wrongly_passed.size()));
    for (const std::string& scenario : verdicts.wrongly_passed) FAIL_CHECK(scenario);
  }
}

}  // namespace acksim::check
