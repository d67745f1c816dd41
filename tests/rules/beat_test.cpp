#include <string>

#include <boost/algorithm/string/replace.hpp>

#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

const std::string kEveryTenSeconds =
    R"(until = 45s; tasks.job.count = "none"; tasks.job.arrivals = { schedule = "10s" };)";
const std::string kEmbedded = kEveryTenSeconds + R"(workers.a.flags = ["-B"]; workers.a.start = 0s;)";
const std::string kRestart = R"(faults = [{ at = "15s", signal = "KILL" }]; workers.a.restart_after = 17s;)";

/// `Run` takes the blanks out of its changes.
std::string spaced(const std::string& text) {
  return '"' + boost::replace_all_copy(text, " ", "\\u0020") + '"';
}

std::string crontab(const std::string& text, const std::string& until) {
  return kEveryTenSeconds + "tasks.job.arrivals.schedule = " + spaced(text) + "; until = " + until + ";";
}

}  // namespace

TEST_CASE("An interval is first due one interval after its scheduler starts", "[rules]") {
  CHECK(early_ack(kEveryTenSeconds).times(Published) == "10 20 30 40");
  CHECK(early_ack(kEveryTenSeconds + "beat.start = -24s").times(Published) == "6 16 26 36");
  CHECK(early_ack(kEveryTenSeconds + "tasks.job.count = 2").times(Published) == "10 20");
  CHECK(early_ack(kEveryTenSeconds + R"(tasks.job.arrivals.schedule = ["20s", "15s"])").times(Published) ==
        "15 20 30 40");
}

TEST_CASE("A crontab is due at each minute that matches all five fields", "[rules]") {
  CHECK(early_ack(crontab("*/2 * * * *", "5m")).times(Published) == "120 240");
  CHECK(early_ack(crontab("*/2 * * * *", "5m") + R"(beat.clock = "2024-03-01T09:59:30")").times(Published) ==
        "30 150 270");
  // The first Friday the 13th of 2024 is in September, 256 days on.
  const Run rare = early_ack(crontab("0 0 13 * fri", "300d"));
  CHECK(rare.count(Published) == 1);
  CHECK(rare.first(Published) == 256 * 86'400);
}

TEST_CASE("Beat never looks at the queue", "[rules]") {
  const std::string outage =
      kEveryTenSeconds + R"(faults = [{ at = "5s", signal = "KILL" }];)" + "workers.a.restart_after = 30s;";
  CHECK(early_ack(outage).order() == "1 2 3 4");
  CHECK(early_ack(outage + "tasks.job.expires = 10s").order() == "3 4");
}

TEST_CASE("Each scheduler publishes the whole schedule", "[rules]") {
  const Run three = early_ack(kEmbedded + "workers.a.count = 3");
  CHECK(three["published"] == 12);
  CHECK(three["duplicate_effects"] == 8);
  CHECK(early_ack(kEmbedded)["published"] == 4);
  CHECK(early_ack(kEmbedded + "beat = { count = 1, start = -3s }").times(Published) ==
        "7 10 17 20 27 30 37 40");

  const std::string two = kEveryTenSeconds + "beat.count = 2; tasks.job.unique_key = true;";
  CHECK(early_ack(two)["duplicate_effects"] == 4);
  CHECK(early_ack(two + R"(tasks.job.key = "job")")["duplicate_effects"] == 0);
  const Run chain =
      early_ack(R"(until = 25s; beat.count = 2; tasks.job.count = 0; tasks.job.arrivals = "burst";)"
                R"(workflows.flow = { steps = ["job", "job"], arrivals.schedule = "10s" })");
  CHECK(chain["workflows.flow.completed"] == 4);
  CHECK(chain["duplicate_effects"] == 4);
}

TEST_CASE("A scheduler in a worker stops with it, and starts its intervals anew", "[rules]") {
  CHECK(early_ack(kEmbedded + kRestart).times(Published) == "10 42");
  CHECK(early_ack(kEveryTenSeconds + kRestart).times(Published) == "10 20 30 40");
}

TEST_CASE("With its schedule file, a scheduler publishes once what it has missed", "[rules]") {
  const std::string kept = kEmbedded + kRestart + "beat.keeps_schedule_file = true;";
  CHECK(early_ack(kept).times(Published) == "10 32 42");
  CHECK(early_ack(kept + "workers.a.restart_after = 2s").times(Published) == "10 20 30 40");
}

}  // namespace acksim::rules
