#include <algorithm>
#include <cmath>
#include <string>

#include "study/metrics/measure.hpp"
#include "study/simulation/simulation.hpp"
#include "study/trace/attempts.hpp"
#include "tests/engine/invariants.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"

namespace acksim {
namespace {

bool are_same(double left, double right) { return left == right || (std::isnan(left) && std::isnan(right)); }

/// The first property that this random scenario breaks, if any.
std::string flaw_of(const Scenario& scenario) {
  Simulation simulation{scenario};
  testing::Invariants invariants{scenario};
  const RunResult result = simulation.run(1, invariants);
  const double fates = result[Metric::Succeeded] + result[Metric::Unfinished] + result[Metric::Dropped] +
                       result[Metric::Failed] + result[Metric::Lost];
  if (fates != result[Metric::Published]) return "the fates add up";
  if (result.ending.stop == Stop::Done && result[Metric::Unfinished] > 0) return "done means done";
  if (result.ending.stop == Stop::Done && invariants.has_open_workflow()) return "every workflow ends";
  if (result.ending.stop == Stop::TooLong) return "a run ends by itself";
  if (result.ending.stop == Stop::Loop && result.ending.loops.empty()) return "a loop is named";

  if (result.ending.stop != Stop::Interrupted) {
    for (int rerun = 0; rerun < 2; ++rerun) {
      if (!std::ranges::equal(simulation.run(1).values, result.values, are_same))
        return "neither watching nor reuse changes a run";
    }
  }
  return invariants.verdict();
}

void require_no_flaws(std::uint64_t first, std::uint64_t count) {
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    for (const auto draw : {testing::random_scenario, testing::random_mix}) {
      INFO((draw == testing::random_mix ? "mix " : "seed ") << seed);
      const std::string flaw = flaw_of(draw(seed));
      if (!flaw.empty()) FAIL_CHECK(flaw);
    }
  }
  SUCCEED();
}

}  // namespace

TEST_CASE("random scenarios keep every invariant", "[engine][property]") { require_no_flaws(1, 400); }

TEST_CASE("a green loop that was held up past its timeout wakes at once", "[engine]") {
  require_no_flaws(695, 1);
}

TEST_CASE("a run ends though deploys repeat, or tasks wait for a lock that nobody will release", "[engine]") {
  require_no_flaws(GENERATE(16'914U, 53'245U, 90'249U, 102'879U, 109'387U, 130'091U, 138'825U, 145'465U), 1);
}

TEST_CASE("a child that dies before its worker has connected owes nothing to an earlier run", "[engine]") {
  require_no_flaws(141'725, 1);
}

TEST_CASE("time goes on while a task is frozen past its timeout for a rate", "[engine]") {
  require_no_flaws(266'764, 1);
}

TEST_CASE("a million random scenarios keep every invariant", "[.soak]") {
  require_no_flaws(GENERATE(range(0U, 50U)) * 10'000 + 1, 10'000);
}

TEST_CASE("a run's attempts give its metrics again", "[engine][property]") {
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    Scenario scenario = testing::random_scenario(seed);
    scenario.until = 20s;
    std::vector<Attempt> rows;
    AttemptRecorder recorder{
        [&](std::span<const Attempt> some) { rows.insert(rows.end(), some.begin(), some.end()); }};
    Simulation simulation{scenario};
    if (testing::Invariants watcher{scenario}; simulation.run(1, watcher).ending.stop == Stop::Interrupted)
      continue;
    const RunResult& result = simulation.run(1, recorder);
    const RunResult measured = measure(scenario, rows);
    for (const Metric metric :
         {Metric::Published, Metric::Succeeded, Metric::Lost, Metric::Executions, Metric::Retries,
          Metric::Redeliveries, Metric::DuplicateEffects, Metric::LatencyP95, Metric::WaitMean}) {
      INFO("seed " << seed << ", metric " << MetricLayout::of(metric));
      CHECK(are_same(measured[metric], result[metric]));
    }
  }
}

}  // namespace acksim
