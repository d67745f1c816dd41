#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "models/scenario/writer.hpp"
#include "sim/random.hpp"
#include "study/check/counterexample_file.hpp"
#include "study/check/moments.hpp"
#include "study/check/render.hpp"
#include "study/check/runner.hpp"
#include "study/check/search.hpp"
#include "study/explain/explain.hpp"
#include "study/simulation/simulation.hpp"
#include "tests/support/catch.hpp"

namespace acksim::check {
namespace {

/// Invents set-ups near the safe one, where few violations hide the rest, and faults within a check's bounds.
/// It knows nothing of the moments that the search picks.
class RandomTrials {
 public:
  explicit RandomTrials(std::uint64_t seed) : random_(Random{seed}.keyed(0)) {}

  Scenario set_up() {
    Document document = Document::parse("[queues.q]\n[tasks.job]\ncount = 3\nduration = '1s'\n[workers.w]");
    const auto choose = [&](std::string_view path, std::initializer_list<std::string_view> values) {
      const std::string_view value = pick(values);
      if (!value.empty()) document.set(fmt::format("{}={}", path, value));
    };
    choose("tasks.job.duration", {"[300ms, 1500ms, 300ms]", "600ms", "5ms"});
    choose("tasks.job.commit_at", {"", "2ms", "200ms"});
    choose("tasks.job.arrivals", {"", "", "{every = '700ms'}"});
    choose("tasks.job.unique_key", {"true", "true", "false"});
    choose("tasks.job.external", {"", "", "", "{at = '1ms'}"});
    choose("tasks.job.quarantine_after", {"", "1", "2", "3", "5"});
    choose("workers.w.count", {"1", "1", "2"});
    choose("workers.w.concurrency", {"1", "1", "2"});
    choose("broker.network_delay", {"", "", "20ms"});
    const std::string_view kind = pick<std::string_view>({"amqp", "celery", "celery", "redis"});
    if (kind == "redis") {
      document.set("broker.kind=redis");
    } else if (random_.chance(0.3)) {
      document.set("queues.q.type=quorum");
      choose("queues.q.arguments.x-delivery-limit", {"1", "2", "4"});
    }
    if (kind == "amqp") {
      choose("workers.w.ack", {"late", "late", "late", "early", "auto"});
      choose("workers.w.prefetch", {"1", "10"});
      choose("tasks.job.failures", {"", "", "[{kind = 'requeue', times = 1, messages = [2]}]"});
    } else {
      document.set("workers.w.kind=celery");
      choose("workers.w.settings.task_acks_late", {"true", "true", "true", "false"});
      choose("workers.w.settings.task_reject_on_worker_lost", {"true", "true", "false"});
      choose("workers.w.settings.worker_prefetch_multiplier", {"1", "4"});
      choose("tasks.job.countdown", {"", "", "[0s, 2s]"});
      choose("tasks.job.options", {"", "{autoretry_for = ['Exception'], default_retry_delay = 1}"});
      choose("tasks.job.failures",
             {"", "", "[{kind = 'retry', times = 1, messages = [2], countdown = '1s'}]"});
    }
    return document.cell(0).scenario;
  }

  Trial trial(const ReducedScenario& reduced) {
    Trial trial;
    for (std::uint64_t left = 1 + random_.up_to(static_cast<std::uint64_t>(reduced.faults) - 1); left > 0;
         --left) {
      trial.injections.push_back(injection(reduced.scenario));
    }
    return trial;
  }

 private:
  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[random_.up_to(values.size() - 1)];
  }

  /// As likely to fall among the first milliseconds as among the later seconds.
  Time time() { return scaled(pick<Time>({10ms, 500ms, 2s, 2s, 6s}), random_.uniform()); }

  Injection injection(const Scenario& scenario) {
    Injection injection{.worker = static_cast<WorkerId>(random_.up_to(scenario.workers.size() - 1))};
    injection.kind = kFaultKinds.at(random_.up_to(static_cast<std::uint64_t>(FaultKind::WorkerPoison)));
    if (!applies(injection.kind, Description{scenario}, injection.worker))
      injection.kind = FaultKind::WorkerKilled;
    const auto message = static_cast<std::uint32_t>(1 + random_.up_to(2));
    if (injection.is_poison() || injection.kind == FaultKind::ChildKilled) injection.message = message;
    if (injection.kind == FaultKind::TermThenKill) injection.grace = time();
    if (injection.kind == FaultKind::Exception) {
      injection.point = {message, pick({1, 1, 2}), Point::AfterCommit};
    } else if (!injection.is_poison() && random_.chance(0.3)) {
      injection.point = {message, pick({1, 1, 2}), static_cast<Point>(random_.up_to(5))};
    }
    injection.time = time();
    return injection;
  }

  Random random_;
};

/// Whether the search found this property broken by these kinds of fault, or by some of them.
bool was_found(const SearchResult& result, Property property, const Combination& kinds) {
  return std::ranges::any_of(result.witnesses, [&](const auto& entry) {
    return property_of(entry.first) == property &&
           std::ranges::any_of(entry.second, [&](const auto& witness) {
             return std::ranges::includes(kinds, witness.first);
           });
  });
}

struct Comparison {
  std::int64_t trials = 0;
  std::int64_t violations = 0;
  std::vector<std::string> missed;
};

Comparison compare(std::uint64_t set_ups, int trials_each, std::int64_t searched_faults) {
  Comparison comparison;
  for (std::uint64_t seed = 1; seed <= set_ups; ++seed) {
    RandomTrials random{seed};
    const Scenario scenario = random.set_up();
    const SearchResult result =
        Searches{}.of(reduce_scenario(scenario, {.faults = searched_faults}), {.faults = searched_faults});
    const std::vector<ReducedScenario> reductions = reduce_scenario(scenario, {});
    Runner runner{reductions[0]};
    const std::size_t missed_before = comparison.missed.size();
    for (int left = trials_each; left > 0 && comparison.missed.size() == missed_before;
         --left, ++comparison.trials) {
      const Trial trial = random.trial(reductions[0]);
      runner.run(trial);
      // A check gives no further fault to a run that never ends.
      if (runner.log().is_endless() && trial.injections.size() > 1) continue;
      for (const Finding& finding : runner.findings(trial, result.baselines[0], {})) {
        const std::optional<Property> property = property_of(finding.flaw);
        if (!property) continue;
        ++comparison.violations;
        if (was_found(result, *property, trial.combination())) continue;
        comparison.missed.push_back(fmt::format("seed {}, {}, message {}: {}\n{}", seed, name_of(*property),
                                                finding.message, describe(trial, runner.scenario()),
                                                to_toml(runner.scenario())));
        break;
      }
    }
  }
  return comparison;
}

}  // namespace

TEST_CASE("random faults find no violation that the search missed", "[check][long]") {
  const Comparison result = compare(8, 1500, 2);
  CHECK(result.violations > 500);
  for (const std::string& missed : result.missed) FAIL_CHECK(missed);
}

TEST_CASE("random faults do find what a search with too few faults misses", "[check]") {
  CHECK_FALSE(compare(8, 200, 1).missed.empty());
}

TEST_CASE("every counterexample reproduces from its file", "[check][long]") {
  std::size_t replayed = 0;
  for (std::uint64_t seed = 1; seed <= 25; ++seed) {
    for (const Violation& violation :
         check_safety(RandomTrials{seed}.set_up(), {.faults = seed <= 3 ? 2 : 1, .remedies = false})
             .violations) {
      const std::string file = counterexample_file(violation);
      INFO(file);
      const Scenario saved = Document::parse(file).cell(0).scenario;
      const RunResult result = Simulation{saved}.run(saved.replications);
      if (violation.property == Property::NoLoss)
        CHECK(result[Metric::Lost] + result[Metric::Dropped] + result[Metric::Failed] > 0);
      if (violation.property == Property::NoDuplicate)
        CHECK(result[Metric::DuplicateEffects] + result[Metric::DuplicateExternalEffects] > 0);
      if (violation.property == Property::Ends) CHECK(result.ending.stop != Stop::Done);
      const Story& told = violation.counterexample.story;
      CHECK(explain_messages(saved, {.messages = {told.message}, .replication = saved.replications})
                .stories.at(0)
                .story.headline == told.headline);
      ++replayed;
    }
  }
  CHECK(replayed > 30);
}

TEST_CASE("random faults on many set-ups", "[.][check-soak]") {
  const Comparison result = compare(300, 5000, 2);
  CHECK(result.violations > result.trials / 10);
  for (const std::string& missed : result.missed) FAIL_CHECK(missed);
}

}  // namespace acksim::check
