#include "study/explain/explain.hpp"

#include <algorithm>
#include <numeric>

#include <nlohmann/json.hpp>

#include "study/explain/narrator.hpp"
#include "study/explain/remarks.hpp"
#include "study/explain/render.hpp"
#include "study/simulation/simulation.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::testing {
namespace {

using Lines = std::vector<std::string>;

Scenario example(const std::string& name, std::size_t cell = 0) {
  return Document::load(name).cell(cell).scenario;
}

/// Ten jobs of a second for one plain consumer, but for the settings.
Scenario ten_jobs(const Lines& settings) {
  return scenario_with("[queues.jobs]\n[tasks.job]\ncount = 10\nduration = '1s'\n[workers.w]", settings);
}

Story story_of(const Scenario& scenario, std::int64_t message) {
  return explain_messages(scenario, {.messages = {message}}).stories.at(0).story;
}

std::string all_remarks(const Scenario& scenario) {
  std::string text;
  for (const Remark& remark : remarks_on(scenario, 1, Simulation{scenario}.run(1)))
    text += remark.text + '\n';
  return text;
}

}  // namespace

TEST_CASE("a story tells each step with its setting and the three views", "[explain]") {
  const Story story = story_of(example("profile-a"), 2);
  CHECK(story.headline == "Message 2 was lost: it was acked when it started, and w1 was killed at 1 s.");
  Lines steps;
  for (const Step& step : story.steps) steps.push_back(step.text + '|' + step.setting);
  CHECK(steps ==
        Lines{"It is published to queue jobs.|",
              "w1 receives it. It waits in the worker, behind message 1.|worker_prefetch_multiplier = 4",
              "w1 starts it, after holding it for 302 ms.|",
              "w1 acks it as the work starts.|task_acks_late = false",
              "w1 is killed. The task dies too, before its commit.|"});
  CHECK(story.steps[0].views.ready == 1);
  CHECK(story.steps[1].views.unacked == 1);
  CHECK(story.steps[3].views.unacked == 0);
  CHECK(story.views.queue_unacked == 2);
  CHECK(says(story.disagreements.at(0), "Celery says PENDING, yet the message is gone"));
}

TEST_CASE("a story points out a failure whose effect is committed", "[explain]") {
  Document document = Document::load("profile-b");
  document.set("tasks.job.commit_at=100ms");
  CHECK(says(story_of(document.cell(0).scenario, 2).disagreements.at(0),
             "Celery says FAILURE, yet the effect is committed"));
}

TEST_CASE("a healthy message has no disagreement, and its latency is accounted for", "[explain]") {
  const Story story = story_of(ten_jobs({"workers.w.prefetch=3", "timing.overheads=none"}), 10);
  CHECK(story.headline ==
        "Message 10 succeeded after 10 s: 7 s in queue jobs, 2 s held by w and 1 s running.");
  CHECK(story.disagreements.empty());
  CHECK(story.state.empty());
}

TEST_CASE("without a number, explain picks the messages that deserve it", "[explain]") {
  const auto chosen = [](const Scenario& scenario) {
    Lines labels;
    for (const ChosenStory& one : explain_messages(scenario).stories)
      labels.push_back(one.chosen_as[0] + ' ' + std::to_string(one.story.message));
    return labels;
  };
  CHECK(chosen(example("profile-a")) == Lines{"lost 2", "slowest 4"});
  CHECK(chosen(example("profile-c", 1)) == Lines{"looping 2", "slowest 4"});
  CHECK(chosen(example("profile-d")).at(0) == "duplicated 2");
}

TEST_CASE("explain goes to the replication in which something went wrong", "[explain]") {
  const Scenario scenario =
      ten_jobs({"replications=200", "tasks.job.failures=[{kind='raise', probability=0.002}]"});
  const Explanation explanation = explain_messages(scenario);
  CHECK(explanation.replication > 1);
  CHECK(explanation.stories.at(0).story.fate == Fate::Failed);
  CHECK(explain_messages(scenario, {.replication = 1}).stories.at(0).story.fate == Fate::Succeeded);
}

TEST_CASE("the story of a loop is as short for thousands of rounds as for a hundred", "[explain]") {
  const auto loop_until = [](const std::string& until) {
    return story_of(
        ten_jobs({"until=" + until, "tasks.job.failures=[{kind='requeue', messages=[1], after='10ms'}]",
                  "workers.w.prefetch=1"}),
        1);
  };
  const Story longer = loop_until("60s");
  CHECK(longer.views.executions > 5000);
  CHECK(longer.steps.size() <= loop_until("2s").steps.size() + 3);
  CHECK(says(render_steps(longer), "more rounds of the same"));
}

TEST_CASE("the round that differs is told, however long the loop around it", "[explain]") {
  const Story story =
      story_of(ten_jobs({"tasks.job.count=1", "tasks.job.failures=[{kind='requeue', times=80}]",
                         "workers.w.restart_after=1s", "faults=[{worker='w', at='40.5s', signal='KILL'}]"}),
               1);
  CHECK(story.steps.size() < 30);
  CHECK(says(render_steps(story), "w is killed"));
}

TEST_CASE("a message that is due on arrival stands in the worker's line once", "[explain]") {
  const Story story =
      story_of(ten_jobs({"workers.w={kind='celery', start='5s'}", "tasks.job.countdown=1s"}), 10);
  CHECK(says(story.steps.at(1).text, "behind message 5 and 4 others"));
  CHECK(says(story.steps.at(2).text, "w starts it"));
}

TEST_CASE("a message that was never published is refused", "[explain]") {
  CHECK_THROWS_AS(explain_messages(Document::load("profile-a"), {.messages = {5}}), InputError);
}

TEST_CASE("remarks name what went wrong, and why", "[explain]") {
  const auto [settings, words] = GENERATE(table<Lines, std::string>({
      {{"workers.w.ack=auto", "faults=[{worker='w', at='2.5s', signal='KILL'}]"},
       "8 messages of task job were lost, such as message 3: with auto ack"},
      {{"workers.w.prefetch=2", "workers.w.ack_batch=5"},
       "there is a deadlock. w acks only after 5 messages"},
      {{"queues.idle={}", "tasks.job.queue=idle", "workers.w.queues=['jobs']"}, "nobody consumes queue idle"},
      {{"queues.jobs.type=quorum", "workers.w.global_qos=true", "workers.w.prefetch=1"},
       "The broker refuses w"},
      {{"tasks.job.failures=[{kind='requeue', messages=[4]}]"}, "Message 4 goes round without end"},
      {{"tasks.job.failures=[{kind='raise', messages=[4]}]"}, "Message 4 failed: it raised an exception"},
      {{"queues.jobs.arguments.x-message-ttl=8500", "workers.w.prefetch=1"},
       "Message 10 was dropped: its time to live ran out while it was ready (x-message-ttl = 8.5s)"},
      {{"faults=[{worker='w', at='2.5s', signal='KILL'}]"}, "no worker is left to take it"},
      {{"tasks.job.count=3000", "tasks.job.arrivals={every='500ms'}"}, "Work arrives faster than it is done"},
      {{"tasks.job.count=1", "tasks.job.external={at='1ms'}", "tasks.job.unique_key=true",
        "tasks.job.failures=[{kind='requeue', times=1}]"},
       "had its external effect twice"},
      {{"workers.w.count=2", "tasks.job.duration=[5s, 100ms]"},
       "w1 held message 9 for 20 s behind other jobs"},
  }));
  CHECK(says(all_remarks(ten_jobs(settings)), words));
}

TEST_CASE("a healthy run draws no remark", "[explain]") {
  CHECK(all_remarks(ten_jobs({"workers.w.count=3", "workers.w.prefetch=1"})).empty());
  CHECK(all_remarks(ten_jobs({"tasks.job.count=5000", "tasks.job.arrivals={every='2s'}", "until=2000.5s"}))
            .empty());
}

TEST_CASE("the stories of a run add up to its metrics", "[explain][long]") {
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    INFO("seed " << seed);
    const Scenario scenario = seed % 2 == 0 ? random_mix(seed) : random_scenario(seed);
    Simulation simulation{scenario};
    const RunResult result = simulation.run(1);
    if (result[Metric::Executions] > 2000) continue;
    std::vector<std::uint32_t> messages(static_cast<std::size_t>(result[Metric::Published]));
    std::iota(messages.begin(), messages.end(), 1U);
    Narrator narrator{scenario, messages};
    simulation.run(1, narrator);

    std::array<double, 4> sums{};
    for (const std::uint32_t message : messages) {
      const Story story = narrator.story(message, result.ending).value_or(Story{});
      INFO(story.headline);
      REQUIRE(std::ranges::is_sorted(story.steps, {}, &Step::time));
      sums = {sums[0] + story.views.executions, sums[1] + story.views.effects,
              sums[2] + (story.fate == Fate::Lost ? 1 : 0), sums[3] + story.views.ready};
      if (story.fate == Fate::Lost || story.fate == Fate::Failed) CHECK(story.views.unacked == 0);
      if (story.fate == Fate::Lost) CHECK(story.headline.find("no copy") == std::string::npos);
    }
    CHECK(sums == std::array{result[Metric::Executions], result[Metric::Effects], result[Metric::Lost],
                             result[Metric::Ready]});
  }
}

TEST_CASE("a narrator that listens only around its message tells the same story", "[long]") {
  int late_stories = 0;
  for (std::uint64_t seed = 2; seed <= 300; ++seed) {
    const Scenario scenario = seed % 2 == 0 ? random_scenario(seed) : random_mix(seed);
    Simulation simulation{scenario};
    const RunResult result = simulation.run(1);
    const auto last = static_cast<std::uint32_t>(result[Metric::Published]);
    if (last == 0 || result[Metric::Executions] > 2000) continue;
    const std::array messages{1U, last / 2 + 1, last};
    Narrator always{scenario, messages};
    Narrator sometimes{scenario, messages, result};
    simulation.run(1, always);
    simulation.watch(1, sometimes);
    late_stories += last > 2 * result.highlights.longest_overlap + 4 ? 1 : 0;
    for (const std::uint32_t message : messages) {
      INFO("seed " << seed << ", message " << message);
      CHECK(to_json(sometimes.story(message, result.ending).value_or(Story{})) ==
            to_json(always.story(message, result.ending).value_or(Story{})));
    }
  }
  CHECK(late_stories >= 10);
}

TEST_CASE("a rate limit that slows under a backlog gets a remark, and a step in the story") {
  const Scenario scenario = scenario_with(R"(
[queues.jobs]
[tasks.job]
count = 160
duration = "20ms"
options = { rate_limit = "5/s" }
[workers.w]
kind = "celery"
concurrency = 2
)");
  const std::vector<Remark> remarks = remarks_on(scenario, 1, Simulation{scenario}.run(1));
  const auto remark = std::ranges::find(remarks, RemarkKind::SlowedRateLimit, &Remark::kind);
  REQUIRE(remark != remarks.end());
  CHECK(remark->message > 10);
  const Story story = explain_messages(scenario, {.messages = {remark->message}}).stories.at(0).story;
  CHECK(std::ranges::any_of(story.steps, [](const Step& step) {
    return says(step.text, "lets it through only now") && says(step.setting, "rate_limit");
  }));
}

TEST_CASE("the steps of a long run are told in clock times") {
  const Document document = Document::parse(R"(
[queues.jobs]
[tasks.job]
count = 2
arrivals = { every = "13h" }
duration = "1s"
[workers.w]
)");
  const std::string told = render(explain_messages(document, {.messages = {2}}));
  CHECK(says(told, "13:00:00.000  It is published"));
}

}  // namespace acksim::testing
