// What check says when the broker fails, and of the losses that no setting prevents.
#include "study/check/check.hpp"
#include "study/check/render.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::testing {
namespace {

using Settings = std::vector<std::string>;

constexpr std::string_view kSafeWorkers = R"(
queues.jobs = {}
tasks.job = { count = 2, duration = "100ms", unique_key = true }
workers.w = { kind = "celery", settings = { task_acks_late = true, task_reject_on_worker_lost = true } }
)";

CheckReport loss_under(const Settings& settings, CheckOptions options = {}) {
  options.faults = 1;
  options.properties = {Property::NoLoss};
  return check_safety(scenario_with(kSafeWorkers, settings), options);
}

std::string verdict_on(const CheckReport& report, FaultKind kind) {
  const auto row = std::ranges::find(report.verdicts, kind, &Verdicts::kind);
  return row == report.verdicts.end() ? "not tried" : verdict_word(*row, Property::NoLoss);
}

Settings settings_of(const std::optional<Remedy>& remedy) { return remedy.value_or(Remedy{}).settings; }

}  // namespace

TEST_CASE("check tries the broker's faults unasked, and names the settings that survive them", "[check]") {
  const CheckReport report = loss_under({});
  CHECK(report.passed());
  CHECK(verdict_on(report, FaultKind::WorkerKilled) == "holds");
  CHECK(verdict_on(report, FaultKind::BrokerRestarted) == "publisher can lose");
  CHECK(verdict_on(report, FaultKind::MemoryAlarm) == "holds");
  CHECK(verdict_on(report, FaultKind::BrokerFailover) == "not tried");
  CHECK(conclusion_of(report).ends_with("apart from what can be lost when the broker goes down."));
  const Settings cure{"queues.jobs.publisher.confirms=true", "queues.jobs.publisher.retries_for=never"};
  CHECK(settings_of(report.outage_cure) == cure);
  CHECK(conclusion_of(loss_under(cure)) == "Passed: with up to 1 fault, nothing is lost.");
  CHECK(loss_under(cure, {.strict = true}).passed());

  const CheckReport redis = loss_under({"broker.kind=redis"}, {.allow_unavoidable = true});
  CHECK(verdict_on(redis, FaultKind::BrokerKilled) == "publisher, broker can lose");
  CHECK(says(settings_of(redis.outage_cure), "broker.persistence=aof"));
  CHECK(verdict_on(loss_under({"broker.kind=sqs"}), FaultKind::BrokerKilled) == "not tried");
}

TEST_CASE("what the publisher loses fails a check that asks about the broker", "[check]") {
  CHECK(settings_of(loss_under({}, {.strict = true}).cure).size() == 2);
  CHECK(verdict_on(loss_under({}, {.kinds = {FaultKind::BrokerKilled}}), FaultKind::BrokerKilled) == "FAILS");
  CHECK_FALSE(loss_under({"faults=[{broker='restart', at='1h', for='1s'}]"}, {.remedies = false}).passed());
}

TEST_CASE("a message that a clean restart loses always fails the check", "[check]") {
  const auto [setting, remedy] = GENERATE(table<Settings, std::string>(
      {{{"workers.w.settings.task_default_delivery_mode=transient"}, "queues.jobs.publisher.persistent=true"},
       {{"broker.kind=redis", "broker.persistence=off"}, "broker.persistence=aof"}}));
  const CheckReport report = loss_under(setting, {.allow_unavoidable = true});
  CHECK(verdict_on(report, FaultKind::BrokerRestarted) == "FAILS");
  CHECK(settings_of(report.cure) == Settings{remedy});
}

TEST_CASE("on Redis a gate can accept the loss that no setting prevents, and no other", "[check]") {
  const CheckReport strict = loss_under({"broker.kind=redis"});
  REQUIRE(strict.violations.size() == 2);
  CHECK(says(strict.violations.front().why_no_remedy, "--allow-unavoidable"));

  const CheckReport gate = loss_under({"broker.kind=redis"}, {.allow_unavoidable = true});
  CHECK(gate.passed());
  CHECK(verdict_on(gate, FaultKind::WorkerKilled) == "unavoidable loss");
  CHECK(says(conclusion_of(gate), "apart from the loss that no setting prevents"));
  const CheckReport early =
      loss_under({"broker.kind=redis", "tasks.job.options.acks_late=false"}, {.allow_unavoidable = true});
  CHECK(settings_of(early.cure) == Settings{"tasks.job.options.acks_late=true"});
}

TEST_CASE("a chord whose header the publisher loses is no further violation", "[check]") {
  const Scenario scenario = scenario_with(
      kSafeWorkers, {"tasks.job.count=0", "tasks.next={count=0, duration='1s', unique_key=true}",
                     "workflows.flow={count=1, steps=[{group=job,count=2},next]}"});
  const CheckReport report = check_safety(scenario, {.faults = 1, .properties = {Property::NoLoss}});
  CHECK(report.passed());
  CHECK(says(tolerated_sentences(report), "No setting that acksim models"));
  CHECK(says(settings_of(report.outage_cure), "confirms"));
}

TEST_CASE("check does not vouch for a retry that is published with no second try", "[check]") {
  const std::string no_retry = "workers.w.settings.task_publish_retry=false";
  const std::string retries = "tasks.job.options={autoretry_for=['Exception']}";
  CHECK(loss_under({no_retry}).passed());
  CHECK(loss_under({retries}).passed());
  const CheckReport report = loss_under({no_retry, retries});
  CHECK_FALSE(report.passed());
  CHECK(verdict_on(report, FaultKind::ConnectionLost) == "unknown");
  CHECK(conclusion_of(report).starts_with("Undecided"));
}

}  // namespace acksim::testing
