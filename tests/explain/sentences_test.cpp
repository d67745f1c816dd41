#include <cmath>
#include <string>

#include "study/explain/explain.hpp"
#include "study/explain/remarks.hpp"
#include "study/metrics/measure.hpp"
#include "study/simulation/simulation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::testing {
namespace {

/// One of the scenarios in `inputs`, and what `run` says of it.
struct Told {
  explicit Told(const std::string& name, const std::vector<std::string>& overrides = {}) {
    Document document = Document::load(ACKSIM_SOURCE_DIR "/tests/explain/inputs/" + name + ".toml");
    for (const std::string& assignment : overrides) document.set(assignment);
    scenario = document.cell(0).scenario;
    result = Simulation{scenario}.run(1);
    for (const Remark& remark : remarks_on(scenario, 1, result)) text += remark.text + '\n';
  }

  [[nodiscard]] double share(WaitCause cause, TaskId task = kNone) const {
    return result.of(task, share_of(cause));
  }

  Scenario scenario;
  RunResult result;
  std::string text;
};

}  // namespace

TEST_CASE("messages that are not due are no backlog", "[sentences]") {
  const std::string delay =
      GENERATE("workers.w.count=1", "workers.w.count=4", "tasks.job.countdown=10m", "broker.kind=redis");
  const Told told{"idle-with-retries", {delay}};
  CHECK_FALSE(told.result.backlog_grows);
  CHECK_FALSE(says(told.text, "backlog"));
  CHECK(told.share(WaitCause::Countdown) > 0.99);
  CHECK(says(told.text, "its own countdown or retry delay"));
}

TEST_CASE("the pile of an outage is no growing backlog", "[sentences]") {
  const std::vector<std::string> outage{"tasks.job.failures=[]", "workers.w.count=1",
                                        "faults=[{at='10s', signal='KILL'}]"};
  auto with_restart = outage;
  with_restart.emplace_back("workers.w.restart_after=135s");
  const Told back{"idle-with-retries", with_restart};
  CHECK_FALSE(back.result.backlog_grows);
  CHECK_FALSE(back.result.is_left_without_workers);
  CHECK(says(back.text, "It had drained by"));
  CHECK(says(back.text, "of the build-up, no worker was consuming the queue"));
  CHECK(says(back.text, "workers.w.restart_after = "));

  const Told gone{"idle-with-retries", outage};
  CHECK_FALSE(gone.result.backlog_grows);
  CHECK(gone.result.is_left_without_workers);
  CHECK(says(gone.text, "no worker is left to take it"));
}

TEST_CASE("work that is due and outruns its workers is a growing backlog, in its own queue", "[sentences]") {
  CHECK(says(Told{"auto-ack-backlog"}.text, "the backlog of queue orders grew"));
  CHECK(Told{"idle-with-retries", {"workers.w.count=1", "workers.w.concurrency=1"}}.result.backlog_grows);
  const Told beside_a_pile{"auto-ack-backlog", {"tasks.old={queue='dead', count=5000, duration='1s'}"}};
  CHECK(says(beside_a_pile.text, "the backlog of queue orders grew"));
}

TEST_CASE("only a deadlock is called one", "[sentences]") {
  const auto headline = [](const std::vector<std::string>& overrides) {
    return explain_messages(Told{"batch-two-queues", overrides}.scenario, {.messages = {30}})
        .stories.at(0)
        .story.headline;
  };
  CHECK(says(headline({}), "it was still ready in queue b when observation ended"));
  CHECK(says(headline({"workers.w.ack_batch=5", "until=3s"}), "it was still ready"));
  CHECK(says(headline({"workers.w.ack_batch=5", "until=1m"}), "there is a deadlock"));
  CHECK(says(headline({"workers.w.ack_batch=5", "until=1m", "tasks.job.count=1000",
                       "tasks.job.arrivals={every='1s'}"}),
             "there is a deadlock"));
  CHECK(says(headline({"faults=[{at='1.5s', signal='KILL'}]"}), "which no worker was consuming"));
}

TEST_CASE("losses are told by cause, the largest first", "[sentences]") {
  const Told told{"two-causes-of-loss"};
  const auto lost = static_cast<int>(told.result[Metric::Lost]);
  CHECK(lost > 150);
  const int by_crash = std::stoi(told.text);
  CHECK(by_crash >= lost - 8);
  CHECK(says(told.text.substr(0, told.text.find('\n')), "it crashed its child process"));
  CHECK(says(told.text, '\n' + std::to_string(lost - by_crash) + " more messages of task job were lost"));
  CHECK(says(told.text, "TERM went to the children of w too"));
}

TEST_CASE("a cause that several tasks share is told once, with their counts", "[sentences]") {
  const Told told{"wait-for-token",
                  {"tasks.api.options={}", "tasks.api.failures=[{kind='raise', messages=[1, 2, 3]}]",
                   "tasks.mail.failures=[{kind='raise'}]"}};
  CHECK(says(told.text,
             "103 messages failed (100 of task mail and 3 of task api), such as message 101 (mail)"));
}

TEST_CASE("a long wait is told with its largest cause and the setting behind it", "[sentences]") {
  struct Row {
    std::string input;
    std::vector<std::string> overrides;
    WaitCause cause;
    std::string setting;
  };
  using enum WaitCause;
  const Row row = GENERATE(values<Row>({
      {"wait-for-sweep", {}, Stranded, "(visibility_timeout = 1h)"},
      {"window-full-of-retries",
       {},
       WindowOfCountdowns,
       "countdowns do not widen the window of a quorum queue"},
      {"wait-for-token", {}, WindowOfRateLimited, "(task api: rate_limit = 10/m)"},
      {"wait-for-token",
       {"workers.w.settings.worker_prefetch_multiplier=0"},
       RateLimit,
       "(rate_limit = 10/m)"},
      {"idle-with-retries", {}, Countdown, "(default_retry_delay = 3m)"},
      {"slow-hour", {}, NoFreeSlot, "(workers.w: count = 2, concurrency = 4)"},
      {"wait-for-sweep", {"faults=[]", "workers.w.start=5m"}, NoWorker, "(workers.w.start = 5m)"},
      {"auto-ack-backlog",
       {"workers.w={queues='orders', prefetch=1, concurrency=8}"},
       Window,
       "(prefetch = 1"},
      {"auto-ack-backlog",
       {"workers.w.count=2", "tasks.job.duration=['1s', '1ms']"},
       Parked,
       "ignores prefetch"},
      {"idle-with-retries",
       {"tasks.job={count=1, duration='1m', failures=[{kind='retry', times=2, countdown='1s'}]}"},
       EarlierExecutions,
       "(max_retries = 3)"},
      {"auto-ack-backlog",
       {"tasks.job.duration=1ms", "broker.network_delay=2s"},
       Transit,
       "(network_delay = 2s)"},
  }));
  INFO(kWaitCauseNames.at(static_cast<std::size_t>(row.cause)));
  const Told told{row.input, row.overrides};
  CHECK(told.share(row.cause) > 0.5);
  CHECK(says(told.text, row.setting));
}

TEST_CASE("each task has its own shares of waiting", "[sentences]") {
  const Told told{"wait-for-token"};
  CHECK(told.share(WaitCause::RateLimit, 0) > 0.2);
  CHECK(told.share(WaitCause::RateLimit, 1) == 0);
  CHECK(told.share(WaitCause::WindowOfRateLimited, 1) > 0.99);
}

TEST_CASE("a backlog that built up and drained is told with when and why", "[sentences]") {
  const Told told{"slow-hour"};
  const BacklogPeak& peak = told.result.findings.backlog_peak;
  CHECK_FALSE(told.result.backlog_grows);
  CHECK((peak.began > 30min && peak.began < 35min));
  CHECK(peak.size == Approx(4300).margin(100));
  CHECK((peak.drained > peak.peaked && peak.drained < 3h));
  CHECK(says(told.text, "A backlog built up in queue emails from 32"));
  CHECK(says(told.text, "Task slow took"));
}

TEST_CASE("a worker's exit is told, unless it was asked for", "[sentences]") {
  CHECK(says(Told{"worker-exits"}.text,
             "because a delivery stayed unacked past the consumer timeout (consumer_timeout = 30m)"));
  CHECK_FALSE(says(Told{"wait-for-sweep"}.text, "exited"));
}

TEST_CASE("countdowns that pile up in a worker are told", "[sentences]") {
  const Told told{"countdown-hoard"};
  CHECK(told.result.findings.held_countdowns.count == Approx(40'000).margin(500));
  CHECK(says(told.text, "messages in memory"));
}

TEST_CASE("measured attempts do not pretend to know why they waited", "[sentences]") {
  const Attempt row{.message = 1,
                    .outcome = Outcome::Ok,
                    .fate = Fate::Succeeded,
                    .published = 0s,
                    .started = 5s,
                    .finished = 6s};
  const RunResult result = measure(Told{"worker-exits"}.scenario, std::array{row});
  CHECK(result[Metric::WaitMean] == 5);
  for (std::size_t index = MetricLayout::of(Metric::TotalWaitMean); index < MetricLayout::kPerTask; ++index)
    CHECK(std::isnan(result.values[index]));
}

}  // namespace acksim::testing
