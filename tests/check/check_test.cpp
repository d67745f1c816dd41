#include "study/check/check.hpp"

#include <algorithm>

#include "study/check/counterexample_file.hpp"
#include "study/check/explorer.hpp"
#include "study/check/reduced_scenario.hpp"
#include "study/check/render.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::testing {
namespace {

using Settings = std::vector<std::string>;

constexpr std::string_view kSafeSetUp = R"(
[queues.jobs]
[tasks.job]
count = 1000
duration = "600ms"
commit_at = "300ms"
unique_key = true
quarantine_after = 6
[workers.w]
kind = "celery"
settings = { task_acks_late = true, task_reject_on_worker_lost = true }
)";

constexpr std::string_view kPlainSetUp = R"(
[queues.jobs]
[tasks.job]
count = 1000
duration = "600ms"
[workers.w]
prefetch = 5
)";

Scenario safe_but(const Settings& settings) { return scenario_with(kSafeSetUp, settings); }

/// A bundled profile without the fault that it shows.
Scenario settings_of_profile(const std::string& name) {
  Scenario scenario = Document::load(name).cell(0).scenario;
  scenario.faults.clear();
  scenario.tasks[0].failures.clear();
  return scenario;
}

std::optional<std::int64_t> broken_by(const CheckReport& report, std::optional<FaultKind> kind,
                                      Property property) {
  const auto row = std::ranges::find(report.verdicts, kind, &Verdicts::kind);
  REQUIRE(row != report.verdicts.end());
  return row->fewest_faults(property);
}

const Violation& violation_named(const CheckReport& report, std::string_view name) {
  const auto found =
      std::ranges::find(report.violations, name, [](const Violation& v) { return v.counterexample.name; });
  INFO(render(std::span{&report, 1}));
  REQUIRE(found != report.violations.end());
  return *found;
}

Settings settings_in(const std::optional<Remedy>& remedy) { return remedy.value_or(Remedy{}).settings; }

}  // namespace

TEST_CASE("check finds the loss of profile A, and what its remedy costs", "[check]") {
  const CheckReport report = check_safety(settings_of_profile("profile-a"), {.faults = 1});
  CHECK(broken_by(report, FaultKind::WorkerKilled, Property::NoLoss) == 1);
  CHECK_FALSE(broken_by(report, std::nullopt, Property::NoLoss));
  CHECK(report.holds(Property::Ends));

  const Violation& loss = violation_named(report, "lost-early-ack");
  CHECK(loss.counterexample.faults == "w1 is killed just before message 1 commits");
  CHECK(loss.counterexample.scenario.tasks[0].count == 1);
  CHECK(settings_in(loss.remedy) == Settings{"workers.w.settings.task_acks_late=true",
                                             "workers.w.settings.task_reject_on_worker_lost=true"});
  CHECK(says(loss.remedy.value_or(Remedy{}).costs, "an effect to be applied twice"));
  CHECK(says(loss.remedy.value_or(Remedy{}).costs, "go round without end"));

  CHECK(settings_in(report.cure).size() == 4);
  CHECK(check_safety(scenario_with(Document::load("profile-a").source(), settings_in(report.cure)),
                     {.faults = 1})
            .passed());
}

TEST_CASE("check finds the flaws of profiles B, C and D", "[check]") {
  const CheckReport b = check_safety(settings_of_profile("profile-b"), {.faults = 1});
  CHECK(broken_by(b, FaultKind::ChildKilled, Property::NoLoss) == 1);
  CHECK_FALSE(broken_by(b, FaultKind::WorkerKilled, Property::NoLoss));
  CHECK(settings_in(violation_named(b, "lost-ack-on-worker-lost").remedy) ==
        Settings{"workers.w.settings.task_reject_on_worker_lost=true"});

  const CheckReport c = check_safety(settings_of_profile("profile-c"), {.faults = 1});
  CHECK(c.holds(Property::NoLoss));
  CHECK(broken_by(c, FaultKind::Poison, Property::Ends) == 1);
  CHECK(settings_in(violation_named(c, "endless").remedy) == Settings{"tasks.job.quarantine_after=5"});

  const CheckReport d = check_safety(settings_of_profile("profile-d"), {.faults = 1});
  CHECK(violation_named(d, "duplicate").counterexample.faults == "w1 is killed just after message 1 commits");
  CHECK(settings_in(violation_named(d, "duplicate").remedy) == Settings{"tasks.job.unique_key=true"});
}

TEST_CASE("late ack with requeue, a unique key and a generous quarantine passes", "[check][long]") {
  const CheckReport report = check_safety(
      safe_but({"workers.w.count=20", "workers.w.concurrency=8", "tasks.job.duration=[10s, 2s, 100s]"}));
  CHECK(report.passed());
  CHECK(report.faults == 2);
  CHECK(says(report.bounds, "cut down to 3 messages of 1,000"));
  CHECK(says(report.bounds, "at most 2 workers and concurrency 2"));
  CHECK(says(report.set_apart, "exception after the commit"));
}

TEST_CASE("a quarantine of two is enough for one fault but not for two", "[check][long]") {
  const Scenario scenario = safe_but({"tasks.job.quarantine_after=2"});
  CHECK(check_safety(scenario, {.faults = 1}).passed());
  const CheckReport report = check_safety(scenario, {.messages = 1});
  CHECK(broken_by(report, FaultKind::WorkerKilled, Property::NoLoss) == 2);
  CHECK(violation_named(report, "lost-quarantined").counterexample.scenario.faults.size() == 2);
  CHECK(settings_in(report.cure) == Settings{"tasks.job.quarantine_after=5"});
}

TEST_CASE("a unique key does not protect an external effect", "[check]") {
  const CheckReport report = check_safety(safe_but({"tasks.job.external={at='100ms'}"}), {.faults = 1});
  CHECK(settings_in(violation_named(report, "external-duplicate").remedy) ==
        Settings{"tasks.job.external.idempotent=true"});
}

TEST_CASE("a delivery limit loses bystanders, unless they are dead-lettered", "[check][long]") {
  Settings settings{"queues.jobs.type=quorum", "queues.jobs.arguments.x-delivery-limit=3"};
  const CheckReport report = check_safety(safe_but(settings), {.faults = 1});
  CHECK(violation_named(report, "lost-delivery-limit").counterexample.story.views.executions == 0);

  settings.insert(settings.end(), {"queues.dead={}", "tasks.job.queue=jobs", "workers.w.queues=['jobs']",
                                   "queues.jobs.arguments.x-dead-letter-exchange=''",
                                   "queues.jobs.arguments.x-dead-letter-routing-key=dead"});
  const CheckReport kept = check_safety(safe_but(settings), {.faults = 1});
  CHECK(kept.passed());
  CHECK(says(kept.set_apart, "dead-letter queue"));
}

TEST_CASE("on Redis a pop under way loses a message", "[check]") {
  const CheckReport report = check_safety(safe_but({"broker.kind=redis"}), {.faults = 1});
  CHECK(broken_by(report, FaultKind::WorkerKilled, Property::NoLoss) == 1);
  CHECK(broken_by(report, FaultKind::TermThenKill, Property::NoLoss) == 1);
  CHECK(violation_named(report, "lost-stale-pop").counterexample.story.message == 4);
  CHECK_FALSE(says(report.bounds, "Not modelled on Redis"));
  CHECK(settings_in(report.cure) == Settings{"broker.kind=rabbitmq"});
}

TEST_CASE("on Redis a cut between a fetch and an early ack runs the task twice", "[check]") {
  const Scenario scenario = safe_but({"broker.kind=redis", "workers.w.settings.task_acks_late=false",
                                      "tasks.job.unique_key=false", "tasks.job.duration=5ms"});
  const CheckReport report = check_safety(
      scenario,
      {.faults = 1, .remedies = false, .kinds = {FaultKind::ConnectionLost}, .full_workload = false});
  CHECK(broken_by(report, FaultKind::ConnectionLost, Property::NoDuplicate) == 1);
}

TEST_CASE("a stated grace period decides whether a deploy loses tasks", "[check]") {
  const auto deploy_loses = [](const std::string& grace) {
    const Scenario scenario =
        safe_but({"workers.w.settings.task_acks_late=false", "tasks.job.duration=[1s, 1s, 1s, 1s, 45s]",
                  "deploys=[{workers='w', at='1m', grace='" + grace + "'}]"});
    return broken_by(check_safety(scenario, {.faults = 1, .remedies = false}), FaultKind::TermThenKill,
                     Property::NoLoss)
        .has_value();
  };
  CHECK(deploy_loses("30s"));
  CHECK_FALSE(deploy_loses("60s"));
}

TEST_CASE("a check can be kept to some kinds of fault", "[check]") {
  const Scenario scenario = settings_of_profile("profile-b");
  const CheckReport report = check_safety(scenario, {.faults = 1, .kinds = {FaultKind::TermThenKill}});
  CHECK(report.verdicts.size() == 2);
  CHECK(report.holds(Property::NoLoss));
  CHECK(violation_named(report, "duplicate").combinations ==
        std::vector<Combination>{{FaultKind::TermThenKill}});
  CHECK(says(report.bounds, "The only faults were"));
  CHECK_THROWS_AS(check_safety(safe_but({"broker.kind=redis"}), {.kinds = {FaultKind::MemoryAlarm}}),
                  InputError);
}

TEST_CASE("a kill between a retry and the ack leaves both", "[check]") {
  const Scenario scenario =
      safe_but({"tasks.job.unique_key=false", "tasks.job.commit_at=600ms", "tasks.job.count=1",
                "tasks.job.failures=[{kind='retry', times=1, countdown='1s'}]"});
  const CheckReport report = check_safety(scenario, {.faults = 1, .remedies = false});
  CHECK(broken_by(report, FaultKind::ChildKilled, Property::NoDuplicate) == 1);
}

TEST_CASE("check treats plain consumers too", "[check]") {
  const CheckReport report = check_safety(scenario_with(kPlainSetUp, {"workers.w.ack=auto"}), {.faults = 1});
  CHECK(std::ranges::count(report.verdicts, FaultKind::ChildKilled, &Verdicts::kind) == 0);
  CHECK(settings_in(violation_named(report, "lost-auto-ack").remedy) == Settings{"workers.w.ack=late"});
}

TEST_CASE("what goes wrong without any fault is a violation too", "[check]") {
  const CheckReport unconsumed =
      check_safety(safe_but({"queues.other={}", "tasks.job.queue=other", "workers.w.queues=['jobs']"}));
  CHECK(broken_by(unconsumed, std::nullopt, Property::Ends) == 0);
  CHECK(unconsumed.hazards.size() == 1);
  CHECK(says(unconsumed.bounds, "No task succeeds"));

  const CheckReport slow =
      check_safety(safe_but({"tasks.job.duration=2h", "tasks.job.unique_key=false"}), {.faults = 0});
  CHECK(broken_by(slow, std::nullopt, Property::NoDuplicate) == 0);
  CHECK(says(settings_in(slow.cure), "broker.consumer_timeout"));
}

TEST_CASE("every task is checked, and the work grows only with their number", "[check]") {
  Settings settings{"tasks.unsafe={count=5, duration='1s', quarantine_after=6}"};
  for (const char* name : {"a", "b", "c", "d"}) {
    settings.push_back(std::string{"tasks."} + name +
                       "={count=5, duration='1s', unique_key=true, quarantine_after=6}");
  }
  const Scenario scenario = safe_but(settings);
  const std::vector<check::ReducedScenario> reductions = check::reduce_scenario(scenario, {});
  CHECK(reductions.size() == 7);
  CHECK(reductions.back().faults == 1);
  const CheckReport report = check_safety(scenario, {.faults = 1});
  CHECK(violation_named(report, "duplicate").counterexample.story.task == "unsafe");
  CHECK(settings_in(report.cure) == Settings{"tasks.unsafe.unique_key=true"});
}

TEST_CASE("a task is checked with the workers and queues that it can meet, and no others", "[check]") {
  const Scenario scenario = scenario_with(R"(
    queues = { a = {}, b = { arguments = { x-dead-letter-exchange = "", x-dead-letter-routing-key = "c" } }, c = {} }
    resources = { cpu = { kind = "cpu" }, db = {} }
    tasks.a = { queue = "a", count = 2, duration = "1s", unique_key = true, quarantine_after = 6 }
    tasks.b = { queue = "b", count = 2, duration = "1s", uses = { resource = "db" }, quarantine_after = 6 }
    workers = { a = { queues = ["a"], count = 9 }, b = { queues = ["b"] }, c = { queues = ["c"] } }
  )");
  const Scenario part = check::reduce_scenario(scenario, {.faults = 1}).at(1).scenario;
  REQUIRE(part.queues.size() == 2);
  CHECK(part.queues[part.tasks.at(0).queue.at(0)].name == "b");
  CHECK(part.queues[part.queues[0].dead_letter_queue].name == "c");
  CHECK(part.resources.size() == 1);
  CHECK(part.workers.size() == 2);

  const CheckReport report = check_safety(scenario, {.faults = 1});
  const Violation& duplicate = violation_named(report, "duplicate");
  CHECK(duplicate.counterexample.faults == "b is killed just after message 1 commits");
  CHECK(settings_in(duplicate.remedy) == Settings{"tasks.b.unique_key=true"});
  CHECK(Document::parse(counterexample_file(duplicate)).cell(0).scenario.groups.size() == 2);
}

TEST_CASE("a rare failure is among those that are tried", "[check]") {
  const Scenario scenario =
      safe_but({"tasks.job.unique_key=false",
                "tasks.job.failures=[{kind='retry', probability=0.0001, countdown='1s'}]"});
  CHECK(broken_by(check_safety(scenario, {.faults = 0, .remedies = false}), std::nullopt,
                  Property::NoDuplicate) == 0);
}

TEST_CASE("a quarantine that never comes is none", "[check][long]") {
  const CheckReport report = check_safety(safe_but({"tasks.job.quarantine_after=1000000000"}),
                                          {.faults = 1, .messages = 1, .remedies = false});
  CHECK(violation_named(report, "endless").counterexample.story.headline.find("still going round") !=
        std::string::npos);
}

TEST_CASE("faults that lead to the same situation share their further faults", "[check]") {
  const CheckReport report = check_safety(settings_of_profile("profile-a"),
                                          {.faults = 3, .remedies = false, .full_workload = false});
  CHECK(report.complete);
  CHECK(report.runs < 60'000);  // There are over 600,000 distinct orders of faults.
}

TEST_CASE("a loop that needs no fault is not followed again after each fault", "[check]") {
  const Scenario scenario = safe_but({"tasks.job.quarantine_after=none", "tasks.job.expires=1000h",
                                      "tasks.job.failures=[{kind='requeue'}]"});
  const CheckOptions options{.faults = 1, .kinds = {FaultKind::WorkerKilled}};
  const check::ReducedScenario reduced = check::reduce_scenario(scenario, options).at(0);
  check::Explorer explorer{reduced, options};
  const std::int64_t baseline = explorer.facts;
  while (!explorer.is_done()) explorer.advance(reduced, options);
  CHECK(explorer.runs > 20);
  CHECK(explorer.facts < baseline * explorer.runs / 4);
}

TEST_CASE("an interrupted check decides nothing", "[check]") {
  const std::atomic<bool> interrupt = true;
  const CheckReport report = check_safety(safe_but({}), {.interrupt = &interrupt});
  CHECK_FALSE(report.passed());
  CHECK_FALSE(report.holds(Property::NoLoss));
  CHECK(conclusion_of(report).starts_with("Undecided"));
}

TEST_CASE("a check gives the same report on any number of threads", "[check][threads]") {
  const Scenario scenario = settings_of_profile("profile-b");
  const auto report_with = [&](std::size_t jobs) {
    return render(std::vector{check_safety(scenario, {.messages = 1, .remedies = false, .jobs = jobs})},
                  text::Format::Json);
  };
  CHECK(report_with(1) == report_with(3));
}

TEST_CASE("tasks that differ only in name need one search between them", "[check]") {
  const auto report_with = [](int tasks, std::string_view option) {
    std::string toml = "[queues.jobs]\n[workers.w]\nkind = 'celery'\nsettings.task_acks_late = true\n";
    for (int task = 1; task <= tasks; ++task)
      toml += "[tasks.mail" + std::to_string(task) + "]\ncount = 3\nduration = '1s'\n";
    return check_safety(scenario_with(toml + std::string{option}, {}),
                        {.remedies = false, .kinds = {FaultKind::WorkerKilled}});
  };
  const CheckReport four = report_with(4, "");
  CHECK(four.violations.at(0).tasks == Settings{"mail1", "mail2", "mail3", "mail4"});
  CHECK(report_with(4, "unique_key = true").violations.at(0).tasks == Settings{"mail1", "mail2", "mail3"});
  CHECK(report_with(4, "unique_key = true").runs > four.runs * 4 / 3);
}

TEST_CASE("check takes any scenario", "[check][long]") {
  const auto seed = GENERATE(range<std::uint64_t>(1, 16));
  const auto draw = seed > 2 && seed % 2 == 0 ? random_mix : random_scenario;
  const CheckReport report = check_safety(draw(seed), {.faults = 1, .messages = 2, .remedies = false});
  INFO("seed " << seed);
  CHECK(report.complete);
  for (const Violation& violation : report.violations)
    CHECK_FALSE(violation.counterexample.story.steps.empty());
}

}  // namespace acksim::testing
