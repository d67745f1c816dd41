#include <fmt/ranges.h>

#include "models/scenario/document.hpp"
#include "study/check/check.hpp"
#include "tests/support/catch.hpp"

namespace acksim {
namespace {

std::string cure_for_killed(const std::string& broker) {
  const Scenario scenario = Document::parse("[broker]\nkind = '" + broker + R"('
[queues.jobs]
[tasks.job]
count = 3
duration = "100ms"
unique_key = true
[workers.w]
kind = "celery"
settings = { task_acks_late = true }
)",
                                            "test.toml")
                                .cell(0)
                                .scenario;
  const CheckReport report =
      check_safety(scenario, {.faults = 1, .messages = 2, .kinds = {FaultKind::BrokerKilled}});
  CHECK(report.breaks(Property::NoLoss));
  std::vector<std::string> settings;
  for (const Violation& violation : report.violations) {
    if (violation.remedy) std::ranges::copy(violation.remedy->settings, std::back_inserter(settings));
  }
  return fmt::format("{}", fmt::join(settings, " "));
}

}  // namespace

TEST_CASE("check names the settings that survive a killed broker", "[check]") {
  const std::string cure = cure_for_killed("rabbitmq");
  CHECK(cure.find("queues.jobs.publisher.confirms=true") != std::string::npos);
  CHECK(cure.find("queues.jobs.publisher.retries_for=") != std::string::npos);
  CHECK(cure_for_killed("redis").find("broker.persistence=aof") != std::string::npos);
}

}  // namespace acksim
