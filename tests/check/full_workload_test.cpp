// Harms that a few messages on a small fleet do not show, and what a report says of the tasks at risk.
#include <algorithm>

#include <fmt/format.h>

#include "study/check/counterexample_file.hpp"
#include "study/check/loaded_parts.hpp"
#include "study/check/render.hpp"
#include "study/simulation/simulation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::check {
namespace {

using testing::says;
using testing::scenario_with;
using Texts = std::vector<std::string>;

constexpr std::string_view kLateAckService = R"(
  queues.jobs = {}
  tasks.job = { count = 10, duration = "60s", unique_key = true, quarantine_after = 5 }
  workers.w = { kind = "celery", settings = { task_acks_late = true, task_reject_on_worker_lost = true } }
)";

constexpr std::string_view kBusyConsumers = R"(
  queues.jobs = {}
  workers.w = { count = 3, prefetch = 1, restart_after = "30s" }
  [tasks.job]
  count = 1500
  arrivals = { poisson = "26/s" }
  duration = "100ms"
  unique_key = true
  quarantine_after = 5
)";

constexpr std::string_view kOneTaskAtRisk = R"(
  queues = { celery = {}, other = {} }
  workers.w = { kind = "celery", queues = ["celery"] }
  workers.mail = { kind = "celery", queues = ["other"] }
  [tasks]
  charge = { queue = "celery", count = 3, duration = "1s", options = { acks_late = true, reject_on_worker_lost = true } }
  email = { queue = "other", count = 3, duration = "1s", options = { acks_late = true, reject_on_worker_lost = true } }
  cleanup = { queue = "celery", count = 3, duration = "1s" }
)";

CheckOptions one_kill() { return {.faults = 1, .kinds = {FaultKind::WorkerKilled}}; }

Violation first_violation(const CheckReport& report) {
  INFO(render(std::span{&report, 1}));
  REQUIRE_FALSE(report.violations.empty());
  return report.violations.front();
}

Texts remedy_of(const Violation& violation) { return violation.remedy.value_or(Remedy{}).settings; }

RunResult replayed(const Violation& violation) {
  const Scenario saved = Document::parse(counterexample_file(violation)).cell(0).scenario;
  return Simulation{saved}.run(saved.replications);
}

}  // namespace

TEST_CASE("tasks that all die of their time limit do not pass", "[check]") {
  const Violation violation = first_violation(
      check_safety(scenario_with(kLateAckService, {"workers.w.settings.task_time_limit=30"}), {.faults = 1}));
  CHECK(violation.counterexample.name == "lost-hard-time-limit-without-fault");
  CHECK(says(violation.extent, "With no fault, it happened to 10 of 10 messages"));
  CHECK(remedy_of(violation) == Texts{"tasks.job.options.time_limit=132"});
}

TEST_CASE("a time limit that only contention reaches is found", "[check]") {
  const Scenario scenario =
      scenario_with(kLateAckService, {"resources={db={}}", "tasks.job.count=200", "tasks.job.duration=5s",
                                      "tasks.job.uses={resource='db'}", "workers.w.count=4",
                                      "workers.w.concurrency=8", "workers.w.settings.task_time_limit=60"});
  const Violation violation = first_violation(check_safety(scenario, one_kill()));
  const double failed = Simulation{scenario}.run(1)[Metric::Failed];
  CHECK(failed == Approx(177).margin(3));
  CHECK(says(violation.extent, fmt::format("With no fault, it happened to {} of 200 messages", failed)));
  CHECK(replayed(violation)[Metric::Failed] == failed);
  CHECK(says(remedy_of(violation), "time_limit"));
}

TEST_CASE("a queue that overflows or expires while a worker is down is found", "[check]") {
  const auto [limit, name, remedy] = GENERATE(table<std::string, std::string, std::string>(
      {{"queues.jobs.arguments.x-max-length=100", "lost-max-length",
        "queues.jobs.arguments.x-max-length=none"},
       {"queues.jobs.arguments.x-message-ttl=3s", "lost-expired",
        "queues.jobs.arguments.x-message-ttl=never"}}));
  const Violation violation =
      first_violation(check_safety(scenario_with(kBusyConsumers, {limit}), one_kill()));
  CHECK(violation.counterexample.name == name);
  CHECK(violation.combinations == std::vector<Combination>{{FaultKind::WorkerKilled}});
  CHECK(replayed(violation)[Metric::Dropped] > 0);
  CHECK(remedy_of(violation) == Texts{remedy});
  CHECK(check_safety(scenario_with(kBusyConsumers, {limit, "workers.w.count=5"}), one_kill()).passed());
}

TEST_CASE("the scenario's own faults are run as written", "[check]") {
  const Scenario scenario =
      scenario_with(kBusyConsumers, {"queues.jobs.arguments.x-max-length=100", "tasks.job.count=5000",
                                     "faults=[{worker='w1', at='60s', signal='KILL'}]"});
  const CheckReport report =
      check_safety(scenario, {.faults = 1, .remedies = false, .kinds = {FaultKind::OwnFaults}});
  CHECK(says(first_violation(report).extent, "own faults, it happened to 61 of 5,000 messages"));
  CHECK(report.verdicts.back().kind == FaultKind::OwnFaults);
  CHECK(check_safety(scenario, {.faults = 0}).passed());
}

TEST_CASE("a fleet that scales to zero leaves tasks stuck", "[check]") {
  const std::string until = GENERATE("until=never", "until=20m");
  const Scenario scenario =
      scenario_with(kLateAckService, {"broker.kind=redis", until, "tasks.job.count=40",
                                      "tasks.job.duration=2m", "workers.w.count=1", "workers.w.concurrency=2",
                                      "workers.w.autoscale={min=0, max=10, target=5}"});
  const CheckReport report = check_safety(
      scenario, {.faults = 1, .kinds = {FaultKind::TermThenKill}, .properties = {Property::Ends}});
  CHECK(report.verdicts.back().fewest_faults(Property::Ends) == 0);
  const double stuck = Simulation{scenario}.run(1)[Metric::Unfinished];
  CHECK(stuck > 0);
  CHECK(says(first_violation(report).extent, std::to_string(static_cast<int>(stuck)) + " of 40 messages"));
  CHECK(remedy_of(first_violation(report)) == Texts{"workers.w.autoscale.min=1"});
}

TEST_CASE("a loop that outlasts `until` is blamed on no fault", "[check][long]") {
  const Scenario scenario = Document::load("incidents/autoscaler-kills-busy").cell(0).scenario;
  const CheckReport report =
      check_safety(scenario, {.faults = 1, .remedies = false, .properties = {Property::Ends}});
  CHECK(report.verdicts.front().fewest_faults(Property::Ends) == 0);
}

TEST_CASE("a long workload gets its faults in its rush hour", "[check]") {
  const Scenario scenario =
      scenario_with(kBusyConsumers, {"queues.jobs.arguments.x-max-length=100", "tasks.job.count=none",
                                     "tasks.job.arrivals=[{every='200ms', for='90m'}, {every='38ms', "
                                     "for='5m'}, {every='200ms', for='10m'}]"});
  const LoadedPart part = loaded_parts(scenario, {}).at(0);
  CHECK(part.is_shortened);
  CHECK(part.from > 30min);
  CheckOptions options = one_kill();
  options.remedies = false;
  CHECK(replayed(first_violation(check_safety(scenario, options)))[Metric::Dropped] > 0);
}

TEST_CASE("a burst that only the reduced scenario has is no finding", "[check]") {
  const Scenario scenario = scenario_with(
      kBusyConsumers,
      {"tasks.job.count=20", "tasks.job.arrivals={every='1s'}", "queues.jobs.arguments.x-message-ttl=50ms"});
  CHECK(check_safety(scenario, {.faults = 0}).passed());
}

TEST_CASE("a stated failure is a finding unless it is allowed", "[check]") {
  const Scenario scenario =
      scenario_with(kLateAckService, {"tasks.job.failures=[{kind='raise', probability=0.00001}]"});
  CheckOptions options = one_kill();
  CHECK(first_violation(check_safety(scenario, options)).counterexample.name ==
        "failed-raised-without-fault");
  options.allow_failures = true;
  CHECK(check_safety(scenario, options).passed());
  CHECK_FALSE(check_safety(scenario_with(kLateAckService, {"workers.w.settings.task_time_limit=30"}), options)
                  .passed());
}

TEST_CASE("a violation names the task at risk, and its remedy changes no other", "[check]") {
  const CheckReport report = check_safety(scenario_with(kOneTaskAtRisk), one_kill());
  CHECK(first_violation(report).tasks == Texts{"cleanup"});
  CHECK(remedy_of(first_violation(report)) == Texts{"workers.w.settings.task_acks_late=true"});
  CHECK(says(render(std::span{&report, 1}), "At risk:   cleanup\n"));

  CheckOptions options = one_kill();
  options.tasks = {"cleanup"};
  const Scenario shared = scenario_with(kOneTaskAtRisk, {"tasks.charge.options={}"});
  CHECK(remedy_of(first_violation(check_safety(shared, options))) ==
        Texts{"tasks.cleanup.options.acks_late=true"});
}

TEST_CASE("a check can be kept to one property and some tasks", "[check]") {
  const auto report_for = [](std::vector<Property> properties, Texts tasks) {
    CheckOptions options = one_kill();
    options.remedies = false;
    options.properties = std::move(properties);
    options.tasks = std::move(tasks);
    return check_safety(scenario_with(kOneTaskAtRisk), options);
  };
  const CheckReport safe = report_for({Property::NoLoss}, {"charge", "email"});
  CHECK(conclusion_of(safe) == "Passed for charge and email: with up to 1 fault, nothing is lost.");
  CHECK_FALSE(safe.holds(Property::NoDuplicate));
  CHECK_FALSE(report_for({Property::NoLoss}, {}).passed());
  CHECK_FALSE(report_for({}, {"charge"}).passed());
  CHECK(report_for({Property::Ends}, {}).passed());
  CHECK_THROWS_AS(report_for({}, {"chrage"}), InputError);
}

TEST_CASE("odd names get the usual remedies", "[check]") {
  const std::string key = GENERATE(R"("a=b")", R"("a.b")", R"("it's \"=\"")", R"("a\\b")", R"("a[0]")");
  const std::string text = fmt::format(
      "queues.q = {{}}\ntasks.{0} = {{ count = 4, duration = '1s' }}\nworkers.{0}.kind = 'celery'", key);
  const Texts cure = check_safety(scenario_with(text), {.faults = 1}).cure.value_or(Remedy{}).settings;
  CHECK(cure.size() == 4);
  CHECK(check_safety(scenario_with(text, cure), {.faults = 1}).passed());
}

TEST_CASE("the runs of the full workload give the same report on any number of threads", "[check][threads]") {
  const Scenario scenario =
      scenario_with(kBusyConsumers, {"queues.jobs.arguments.x-max-length=30", "tasks.job.count=300"});
  const auto report_with = [&](std::size_t jobs) {
    return render(std::vector{check_safety(scenario, {.faults = 1, .remedies = false, .jobs = jobs})},
                  text::Format::Json);
  };
  CHECK(report_with(1) == report_with(3));
}

}  // namespace acksim::check
