#include "study/tune/tune.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/random.hpp"
#include "study/run/run.hpp"
#include "study/simulation/simulation.hpp"
#include "study/tune/code.hpp"
#include "study/tune/early_stop.hpp"
#include "study/tune/render.hpp"
#include "study/tune/shortcuts.hpp"
#include "study/tune/table.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::testing {
namespace {

using Texts = std::vector<std::string>;

TuneOptions asking(const Texts& goals, const Texts& vary, const Texts& require) {
  TuneOptions options;
  for (const std::string& goal : goals) options.goals.push_back({goal});
  for (const std::string& axis : vary) options.vary.push_back(parse_axis(axis));
  for (const std::string& bound : require) options.require.push_back(parse_requirement(bound));
  return options;
}

std::string answer_of(const Tuning& tuning) {
  return tuning.answer ? tune::as_assignments(tuning.answer->setting.parameters) : "none";
}

struct Enumeration {
  std::string answer = "none";
  double messages = 0;
};

/// By `run` over the same ranges, which shares no part of the search. Each goal is a varied key or a metric.
Enumeration enumerate(Document document, const TuneOptions& options) {
  for (const Axis& axis : options.vary) document.sweep(axis);
  Enumeration enumeration;
  std::vector<double> best;
  run_cells(document, {}, [&](const CellResult& result) {
    enumeration.messages += result[Metric::Published].mean * static_cast<double>(result.replications);
    const auto mean_of = [&](const std::string& name) {
      return result.estimates[result.metrics->index_of(name)].mean;
    };
    const auto holds = [&](const Expectation& line) { return line.bound.holds(mean_of(line.metric)); };
    if (result.endings.is_unsteady() || !std::ranges::all_of(options.require, holds)) return;
    const std::vector<Parameter>& parameters = result.cell.parameters;
    std::vector<double> scores;
    for (const TuneTable::Goal& goal : options.goals) {
      const auto key = std::ranges::find(parameters, goal.name, &Parameter::path);
      scores.push_back(key == parameters.end() ? mean_of(goal.name) : key->value.number());
    }
    if (!best.empty() && best <= scores) return;
    best = scores;
    enumeration.answer = tune::as_assignments(parameters);
  });
  return enumeration;
}

constexpr std::string_view kService = R"(
  replications = 2
  queues.jobs = {}
  workers.w = { count = 1, prefetch = 1 }
  [tasks.job]
  count = 1500
  arrivals = { poisson = "30/s" }
  duration = { mixture = [{ weight = 97, exponential = "300ms" }, { weight = 3, time = "6s" }] }
)";

constexpr std::string_view kCeleryService = R"(
  queues.jobs = {}
  tasks.job = { count = 12, duration = "1s" }
  workers.w = { kind = "celery", count = 1 }
)";

}  // namespace

TEST_CASE("tune finds the enumeration's answer on the prefetch matrix in both orders", "[tune]") {
  const Texts grid{"workers.w.count=1..5", "workers.w.prefetch=1..30"};
  const TuneOptions options = GENERATE_COPY(
      asking({"latency_p95"}, grid, {}), asking({"latency_p50", "elapsed"}, grid, {"wait_max<12s"}),
      asking({"workers.w.count", "latency_p95"}, grid, {"latency_p95<8s"}),
      asking({"workers.w.count", "latency_mean"}, grid, {"throughput>3/s", "queues.jobs.peak_unacked<20"}),
      asking({"workers.w.prefetch", "workers.w.count"}, grid, {"latency_p50<2s"}));
  Document document = Document::load(GENERATE("prefetch-matrix", "prefetch-matrix-flipped"));
  document.erase("cases");
  const Tuning tuning = tune_settings(document, options).at(0);
  CAPTURE(document.name(), tuning.goals);
  CHECK(answer_of(tuning) == enumerate(document, options).answer);
}

TEST_CASE("the best prefetch flips with the order of the jobs", "[tune]") {
  const auto best = [](const char* example) {
    Document document = Document::load(example);
    document.set("workers.w.count=3");
    return answer_of(tune_settings(document, asking({"elapsed"}, {"workers.w.prefetch=1,10"}, {})).at(0));
  };
  CHECK(best("prefetch-matrix") == "workers.w.prefetch=1");
  CHECK(best("prefetch-matrix-flipped") == "workers.w.prefetch=10");
}

TEST_CASE("tune needs a fifth of the enumeration's messages or fewer on a Poisson workload", "[tune][long]") {
  const Document document = Document::parse(kService);
  const TuneOptions options =
      asking({"workers.w.count", "latency_p95"}, {"workers.w.count=1..64", "workers.w.prefetch=1..50"},
             {"latency_p95<2s"});
  const Tuning tuning = tune_settings(document, options).at(0);
  const Enumeration enumeration = enumerate(document, options);
  CAPTURE(tuning.notes);
  CHECK(answer_of(tuning) != "none");
  CHECK(answer_of(tuning) == enumeration.answer);
  CHECK(static_cast<double>(tuning.effort.messages) <= enumeration.messages / 5);
  CHECK(static_cast<double>(tuning.effort.enumeration) == enumeration.messages);
}

TEST_CASE("the early stop ends no run that would have kept its ceiling", "[tune]") {
  int stopped = 0;
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    Random random{seed};
    const Scenario scenario =
        seed % 2 == 0
            ? random_scenario(seed)
            : scenario_with(kService, {"tasks.job.count=200", fmt::format("warmup={}s", random.up_to(2)),
                                       fmt::format("workers.w.count={}", 1 + random.up_to(20)),
                                       fmt::format("workers.w.prefetch={}", random.up_to(5))});
    Simulation simulation{scenario};
    const RunResult whole = simulation.run(1);
    if (whole.ending.stop != Stop::Done && whole.ending.stop != Stop::Until) continue;
    const auto stops = [&](double share) {
      std::vector<tune::Ceiling> ceilings;
      for (std::size_t metric = 0; metric < whole.values.size(); ++metric) {
        if (whole.values[metric] >= 0) ceilings.push_back({metric, share * whole.values[metric]});
      }
      tune::EarlyStop early_stop{scenario, ceilings};
      simulation.run(1, early_stop);
      return early_stop.has_seen_enough();
    };
    CAPTURE(seed);
    REQUIRE_FALSE(stops(1));
    stopped += stops(0.9) ? 1 : 0;
  }
  CHECK(stopped > 150);
}

TEST_CASE("an answer that was lucky on the search's seed gives way to one that holds on fresh seeds",
          "[tune]") {
  const TuneOptions options =
      asking({"workers.w.count", "wait_p95"}, {"workers.w.count=12..30"}, {"wait_p95<300ms"});
  int corrected = 0;
  for (int seed = 1; seed <= 6; ++seed) {
    Document document = document_with(kService);
    document.put("seed", seed);
    document.put("replications", 1);
    document.put("tasks.job.count", 300);
    const Tuning tuning = tune_settings(document, options).at(0);
    const TunedAnswer answer = tuning.answer.value_or(TunedAnswer{});
    CHECK(answer.fresh_seed != seed);
    CHECK(answer.confirmation.at(0).mean < 0.3);
    if (answer_of(tuning) == enumerate(document, options).answer) continue;
    ++corrected;
    CHECK_THAT(tuning.notes.at(0),
               Catch::Matchers::StartsWith("With " + enumerate(document, options).answer));
  }
  CHECK(corrected > 0);
}

TEST_CASE("nothing lost is put to the check, since no run without faults loses anything", "[tune]") {
  const Document document = Document::parse(kCeleryService);
  TuneOptions options = asking({}, {"workers.w.count=1..4"}, {"lost=0", "elapsed<5s"});
  const Tuning early = tune_settings(document, options).at(0);
  CHECK(answer_of(early) == "none");
  CHECK_THAT(early.notes.at(0), Catch::Matchers::StartsWith("What check finds"));

  options.vary.push_back(parse_axis("workers.w.settings.task_acks_late=false,true"));
  options.vary.push_back(parse_axis("workers.w.settings.task_reject_on_worker_lost=false,true"));
  CHECK(answer_of(tune_settings(document, options).at(0)) ==
        "workers.w.count=3, workers.w.settings.task_acks_late=true, "
        "workers.w.settings.task_reject_on_worker_lost=true");

  options = asking({}, {"workers.w.count=1..4"}, {"lost=0", "elapsed<5s"});
  options.faults = 0;
  CHECK(answer_of(tune_settings(document, options).at(0)) == "workers.w.count=3");
}

TEST_CASE("tune skips the combinations that are not valid", "[tune]") {
  // The fault names a worker that a smaller fleet lacks, and a blocking consumer has one thread.
  const Document document = document_with(
      kService, {"tasks.job={count=12, duration='1s'}", "faults=[{worker='w2', at='1h', signal='KILL'}]"});
  const std::string counts = GENERATE("workers.w.count=1..4", "workers.w.count=1..40");
  const Tuning tuning =
      tune_settings(document,
                    asking({}, {counts, "workers.w.concurrency=2,1", "workers.w.blocking=true,false"},
                           {"elapsed<6.5s"}))
          .at(0);
  CHECK(answer_of(tuning).starts_with("workers.w.count=2,"));
  CHECK(tuning.effort.invalid >= 5);
  CHECK(says(tuning.notes, "invalid settings, such as workers.w.count=1"));
  CHECK(tune_settings(
            document,
            asking({"elapsed"},
                   {"workers.w.count=2", "workers.w.autoscale.max=3", "workers.w.autoscale.min=1..5"}, {}))
            .at(0)
            .effort.invalid == 3);
  CHECK_THROWS_AS(tune_settings(document, asking({}, {counts, "workers.w.prefecth=1,2"}, {})), InputError);
}

TEST_CASE("the count at the start is not the size of an autoscaled fleet", "[tune]") {
  const Document document = document_with(
      kCeleryService, {"until=10m", "tasks.job={arrivals={every='250ms'}, duration='900ms'}", "warmup=5m",
                       "workers.w.autoscale={min=1, max=50, target=1, metric='ready_and_unacked'}"});
  const Texts goal = GENERATE(Texts{"workers.w.count"}, Texts{"2 * workers.w.count"});
  CHECK_THROWS_WITH(tune_settings(document, asking(goal, {"workers.w.count=1..20"}, {"latency_p95<30s"})),
                    Catch::Matchers::EndsWith(
                        "vary workers.w.autoscale.max instead, or take the autoscaler out of the scenario"));

  const Tuning tuning =
      tune_settings(document,
                    asking({}, {"workers.w.autoscale.max=2..5", "workers.w.count=1,3"}, {"latency_p95<30s"}))
          .at(0);
  CHECK(tuning.goals.at(0) == "least worker_hours");
  CHECK(answer_of(tuning).starts_with("workers.w.autoscale.max=4,"));
  const std::string code = tuning.answer.value_or(TunedAnswer{}).code;
  CHECK(says(code, "minReplicaCount: 1\n  maxReplicaCount: 4\n"));
  CHECK(says(code, "queueName: \"jobs\"\n        value: \"1\""));
}

TEST_CASE("with prices the cheapest fleet is not the smallest", "[tune]") {
  const Document document = Document::parse(R"(
    until = "10m"
    queues = { jobs = {}, unused = {} }
    tasks.job = { queue = "jobs", arrivals = { every = "250ms" }, duration = "900ms" }
    workers.large = { queues = ["jobs"], count = 2, concurrency = 4, prefetch = 4, price = 30 }
    workers.small = { queues = ["jobs"], count = 0, prefetch = 1, price = 6 }
  )");
  const Tuning tuning =
      tune_settings(document, asking({}, {"workers.large.count=0..2", "workers.small.count=0..6"},
                                     {"queues.*.worst_latency_p95<1s"}))
          .at(0);
  CHECK(answer_of(tuning) == "workers.large.count=0, workers.small.count=4");
  REQUIRE(tuning.require.size() == 1);
  CHECK(tuning.require[0].metric == "queues.jobs.worst_latency_p95");
  CHECK(says(tuning.opening, "Today: the scenario as written costs 10,"));
  CHECK(says(tuning.opening, "The saving: 6 (60%)."));

  Document unpriced = document;
  unpriced.erase("workers.small.price");
  CHECK_THROWS_WITH(tune_settings(unpriced, asking({}, {"workers.small.count=0..6"}, {})),
                    Catch::Matchers::EndsWith("give it a price, or minimize worker_hours"));
}

TEST_CASE("an answer that drops more messages than today says so", "[tune]") {
  const Document document = Document::parse(R"(
    tasks.job = { count = 100, arrivals = { every = "1s" }, duration = "2s", expires = "5s" }
    workers.w = { kind = "celery", count = 4 }
  )");
  const auto opening = [&](const std::string& bound) {
    return tune_settings(document, asking({}, {"workers.w.count=1..4"}, {bound})).at(0).opening;
  };
  CHECK(says(opening("latency_p95<30s"), "The price: dropped rises from 0 to 4"));
  CHECK_FALSE(says(opening("dropped<=0"), "The price"));
}

TEST_CASE("bisection finds the enumeration's size, even where short runs mislead", "[tune]") {
  const std::string arrivals = GENERATE("{poisson='30/s'}", "[{poisson='2/s', for='20s'}, {poisson='30/s'}]",
                                        "[{poisson='90/s', for='1s'}, {poisson='9/s'}]");
  const Document document =
      document_with(kService, {"tasks.job.count=600", "tasks.job.arrivals=" + arrivals});
  const TuneOptions options = asking({"workers.w.count"}, {"workers.w.count=1..32"}, {"latency_p95<2s"});
  const tune::Question question{document, 0, tune::table_in_force(document, options)};
  REQUIRE(tune::size_axis(question) == 0);
  const tune::SmallestSize found =
      tune::find_smallest_size(question, tune::TrialRunner{question, nullptr}, 0, 0);
  CHECK_THAT(enumerate(document, options).answer,
             Catch::Matchers::StartsWith(fmt::format("workers.w.count={},", found.too_small.size() + 1)));
  CHECK(found.trials.size() <= 10);
}

TEST_CASE("a goal may weigh several keys", "[tune]") {
  const Texts grid{"workers.w.count=1..6", "workers.w.concurrency=1..6"};
  const auto best = [&](const std::string& goal) {
    return answer_of(
        tune_settings(Document::parse(kCeleryService), asking({goal}, grid, {"elapsed<2.5s"})).at(0));
  };
  CHECK(best("workers.w.count * workers.w.concurrency + 0.1 * workers.w.count") ==
        "workers.w.count=1, workers.w.concurrency=6");
  CHECK(best("workers.w.count + 10 * workers.w.concurrency") == "workers.w.count=6, workers.w.concurrency=1");
}

TEST_CASE("a setting that gets stuck or falls behind is no answer, whatever its percentiles", "[tune]") {
  CHECK(answer_of(
            tune_settings(Document::parse(kCeleryService), asking({}, {"workers.w.count=0..2"}, {})).at(0)) ==
        "workers.w.count=1");
  const Tuning behind =
      tune_settings(Document::parse(kService), asking({}, {"workers.w.count=1..3"}, {"latency_p95<1h"}))
          .at(0);
  CHECK(answer_of(behind) == "none");
  CHECK(behind.closest.value_or(TunedSetting{}).objection == "the backlog grows");
}

TEST_CASE("a loop rules a setting out even where observation ends first", "[tune]") {
  const Document document =
      document_with(kService, {"until=5m", "tasks.job.count=20", "tasks.job.duration=10ms",
                               "tasks.job.failures=[{kind='requeue', messages=[2]}]"});
  const Tuning tuning = tune_settings(document, asking({}, {"workers.w.count=2,3"}, {})).at(0);
  CHECK(tuning.closest.value_or(TunedSetting{}).objection == "a message loops without end");
}

TEST_CASE("the code has the options of a task whose name has dots", "[tune]") {
  const Document document = document_with(kCeleryService, {R"(tasks."app.send"={count=1, duration="1s"})"});
  const Tuning tuning =
      tune_settings(document, asking({"elapsed"}, {R"(tasks."app.send".options.max_retries=5)"}, {})).at(0);
  CHECK(says(tuning.answer.value_or(TunedAnswer{}).code, "max_retries=5"));
}

TEST_CASE("the closest miss is found even where every run is cut short", "[tune]") {
  const Document document = document_with(kService, {"tasks.job.count=300"});
  const Tuning tuning =
      tune_settings(document,
                    asking({}, {"workers.w.count=1..40", "workers.w.prefetch=1,2"}, {"latency_p50<1ms"}))
          .at(0);
  const TunedSetting closest = tuning.closest.value_or(TunedSetting{});
  CHECK(closest.objection == "misses latency_p50 < 1ms");
  CHECK(closest.figures.at(0).mean < 0.3);  // No waiting: the median job takes 0.22 s.
}

TEST_CASE("each point of the front buys something", "[tune]") {
  const Document document = document_with(kService, {"tasks.job.count=300"});
  const Tuning tuning =
      tune_settings(document,
                    asking({}, {"workers.w.count=14..28:2", "workers.w.prefetch=1,2,8"}, {"latency_p95<2s"}))
          .at(0);
  REQUIRE(tuning.front.size() >= 3);
  for (std::size_t point = 1; point < tuning.front.size(); ++point) {
    CHECK(tuning.front[point].place[0] > tuning.front[point - 1].place[0]);
    CHECK(tuning.front[point].place[1] < tuning.front[point - 1].place[1]);
  }
}

TEST_CASE("tune gives the same bytes on any number of threads", "[tune][threads]") {
  const Document document = document_with(kService, {"tasks.job.count=200"});
  TuneOptions options = asking({"latency_p95"}, {"workers.w.count=10..20", "workers.w.prefetch=1..6"}, {});
  const std::string alone = render(tune_settings(document, options), text::Format::Json);
  options.jobs = 3;
  CHECK(render(tune_settings(document, options), text::Format::Json) == alone);
}

}  // namespace acksim::testing
