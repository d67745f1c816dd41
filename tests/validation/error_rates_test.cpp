#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "models/contract/knobs.hpp"
#include "models/formats/path.hpp"
#include "models/scenario/writer.hpp"
#include "sim/random.hpp"
#include "study/simulation/simulation.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"
#include "validation/compare/judging/comparison.hpp"
#include "validation/compare/runs/stretch.hpp"
#include "validation/compare/validate.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostRows = 400;  // A loop has thousands, and would take most of the time.

/// Whether a run has some executions, and not too many.
bool is_small(const Scenario& scenario, std::int64_t replication = 1) {
  struct Counter final : Observer {
    std::size_t executions = 0;
    std::size_t facts = 0;
    mutable std::size_t rounds = 0;  // Of a few hundred events, which need not be facts.
    void note(const Fact& fact) override {
      ++facts;
      executions += fact.kind == FactKind::Started ? 1 : 0;
    }
    [[nodiscard]] bool has_seen_enough() const override {
      return executions > kMostRows || std::max(facts, ++rounds) > 50 * kMostRows;
    }
  } counter;
  Simulation{scenario}.run(replication, counter);
  return counter.executions > 0 && !counter.has_seen_enough();
}

/// A run with draws that no simulation of `validate` has, as its attempts table shows it.
Measurements own_run(Scenario scenario) {
  scenario.seed += 1'000'003;
  Measurements table{.runs = {{.name = "1"}}, .anchored = true};
  table.coverage = {true, true, true, true, true, true, true, true, true, true, true};
  MeasuredRun& run = table.runs.front();
  AttemptRecorder recorder{[&](std::span<const Attempt> rows) {
    run.attempts.insert(run.attempts.end(), rows.begin(), rows.end());
  }};
  Simulation{scenario}.run(1, recorder);
  std::ranges::stable_sort(run.attempts, {}, &Attempt::message);
  run.messages.resize(run.attempts.empty() ? 0 : run.attempts.back().message);
  for (const Attempt& row : run.attempts) run.messages[row.message - 1].fate = row.fate;
  for (const Task& task : scenario.tasks) table.tasks.push_back(task.name);
  for (const WorkerName& worker : scenario.workers) table.workers.push_back(worker.name);
  return table;
}

/// None for a mix that the engine runs but that no file may state.
std::optional<Document> as_document(Scenario scenario) {
  for (Task& task : scenario.tasks) {
    for (workload::Failure& failure : task.failures) {
      if (failure.kind != workload::FailureKind::Retry) failure.countdown.clear();
    }
  }
  try {
    Document document{to_value(scenario)};
    document.check();
    return document;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

struct Mismatch {
  std::string kind;
  std::vector<Parameter> changes;
};

constexpr int kKindsOfMistake = 5;

/// One mistake of the kinds that people make.
Mismatch mismatch_of(const Scenario& scenario, int kind, Random dice) {
  const auto group = static_cast<std::uint32_t>(dice.up_to(scenario.groups.size() - 1));
  const WorkerGroup& workers = scenario.groups[group];
  const std::string table = "workers." + toml_key(workers.name);
  const Description description{scenario};
  const KnobList knobs{description};
  // A consumer that polls has neither a window nor a choice of acks.
  if (kind < 2 && knobs.of(Purpose::Window, KnobOwner{KnobOwner::Table::Group, group}).empty()) return {};
  const auto other_value = [&](Purpose purpose) {
    const Knob& knob = *knobs.of(purpose, KnobOwner{KnobOwner::Table::Group, group}).front();
    Value::List others = knob.candidates;
    std::erase(others, knob.value);
    return Parameter{knob.path, others[dice.up_to(others.size() - 1)]};
  };
  switch (kind) {
    case 0: return {"prefetch", {other_value(Purpose::Window)}};
    case 1: return {"ack", {other_value(Purpose::AckTiming)}};
    case 2: return {"workers", {{table + ".count", workers.count.value_or(1) + (dice.chance(0.5) ? 1 : -1)}}};
    case 3:
      return {"concurrency",
              {{table + ".concurrency", workers.concurrency == 1 ? 2 : workers.concurrency / 2}}};
    default: break;
  }
  const Path path{"tasks", scenario.tasks[dice.up_to(scenario.tasks.size() - 1)].name, "duration"};
  const Value settings = to_value(scenario);
  const Value* duration = value_at(settings, path);
  if (duration == nullptr) return {};
  return {"durations", {{spell_path(path), stretched(*duration, dice.chance(0.5) ? 0.5 : 2)}}};
}

/// Most changes to a random scenario do nothing that one run could show. A pair counts if, in some figure of
/// `run`, 30 runs of the one all lie a quarter above 30 of the other. It shares no code with `validate`.
bool can_be_told_apart(Scenario one, Scenario other) {
  const std::vector<Metric> metrics{Metric::Succeeded,   Metric::Executions, Metric::Redeliveries,
                                    Metric::LatencyMean, Metric::LatencyP50, Metric::LatencyP95,
                                    Metric::WaitP50,     Metric::WaitP95};
  const auto ranges_of = [&](Scenario& scenario) {
    std::vector<Range> ranges(metrics.size(), {INFINITY, -INFINITY});
    for (std::int64_t run = 1; run <= 30; ++run) {
      if (run == 16) scenario.timing.jitter = true;
      if (!is_small(scenario, run)) return std::vector<Range>(metrics.size(), {-INFINITY, INFINITY});
      Simulation simulation{scenario};
      const RunResult& result = simulation.run(run);
      for (std::size_t index = 0; index < metrics.size(); ++index) {
        const double value = result[metrics[index]];
        ranges[index] = std::isnan(value)
                            ? Range{-INFINITY, INFINITY}
                            : Range{std::min(ranges[index].low, value), std::max(ranges[index].high, value)};
      }
    }
    return ranges;
  };
  const std::vector<Range> ones = ranges_of(one);
  const std::vector<Range> others = ranges_of(other);
  for (std::size_t index = 0; index < metrics.size(); ++index) {
    const double least = metrics[index] < Metric::Elapsed ? 1 : 0.15;
    if (ones[index].low > 1.25 * others[index].high + least ||
        others[index].low > 1.25 * ones[index].high + least)
      return true;
  }
  return false;
}

/// Empty if there is none.
std::string reason_to_reject(const Document& document, const Measurements& table) {
  const Validation result = validate(document, table).front();
  return result.verdict == Verdict::Disagrees ? result.reason : "";
}

/// Without a file there are no other settings to try, so only the ranges judge.
std::string reason_to_reject(const Scenario& scenario, const Measurements& table) {
  const Evidence evidence =
      gather_evidence(scenario, table, std::array{&table.runs.front()}, 10 * kMostRows, nullptr);
  const Comparison comparison = compare(scenario, evidence, {}, nullptr);
  return comparison.first_difference() == nullptr ? "" : comparison.first_difference()->name;
}

struct Rates {
  int own = 0;
  int own_rejected = 0;
  int pairs = 0;
  int pairs_rejected = 0;
  int named = 0;
  int named_first = 0;
  std::string misses;

  void try_own_run(std::uint64_t seed) {
    const std::optional<Document> document = as_document(testing::random_mix(seed));
    const Scenario scenario = document ? document->cell(0).scenario : testing::random_mix(seed);
    if (!is_small(scenario)) return;
    const Measurements table = own_run(scenario);
    if (table.runs.front().attempts.empty()) return;
    ++own;
    const std::string reason =
        document ? reason_to_reject(*document, table) : reason_to_reject(scenario, table);
    if (reason.empty()) return;
    ++own_rejected;
    misses += fmt::format("seed {}, its own run: {}\n", seed, reason);
  }

  void try_mismatches(std::uint64_t seed) {
    const std::optional<Document> right = as_document(testing::random_mix(seed));
    if (!right) return;
    const Scenario scenario = right->cell(0).scenario;
    if (!is_small(scenario)) return;
    const Measurements table = own_run(scenario);
    if (table.runs.front().attempts.empty()) return;
    for (int kind = 0; kind < kKindsOfMistake; ++kind)
      try_mismatch(seed, *right, table, mismatch_of(scenario, kind, Random{seed}.keyed(1)));
  }

  void try_mismatch(std::uint64_t seed, Document wrong, const Measurements& table, const Mismatch& mismatch) {
    const Scenario scenario = wrong.cell(0).scenario;
    try {
      for (const Parameter& change : mismatch.changes) wrong.set(change);
      if (!is_small(wrong.cell(0).scenario) || !can_be_told_apart(scenario, wrong.cell(0).scenario)) return;
    } catch (const InputError&) {
      return;  // A fault names a worker that is gone, say.
    }
    const Validation result = validate(wrong, table).front();
    const auto cause = std::ranges::find(result.causes, mismatch.kind, &Cause::kind);
    ++pairs;
    pairs_rejected += result.verdict == Verdict::Disagrees ? 1 : 0;
    named += cause != result.causes.end() ? 1 : 0;
    named_first += cause != result.causes.end() && cause == result.causes.begin() ? 1 : 0;
    if (cause != result.causes.end()) return;
    misses += fmt::format("seed {}, {}={}: {}; {}\n", seed, mismatch.changes.front().path,
                          to_text(mismatch.changes.front().value), name_of(result.verdict),
                          result.causes.empty() ? "no cause" : result.causes.front().sentence);
  }
};

TEST_CASE("validate accepts a random scenario's own runs", "[long]") {
  Rates rates;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) rates.try_own_run(seed);
  INFO(rates.misses);
  CHECK(rates.own > 30);
  CHECK(rates.own_rejected <= 1);
}

TEST_CASE("validate rejects the runs of a scenario with one mistake, and names it", "[long]") {
  Rates rates;
  for (std::uint64_t seed = 1; rates.pairs < 8; ++seed) rates.try_mismatches(seed);
  INFO(rates.misses);
  CHECK(rates.pairs_rejected >= rates.pairs - 1);
  CHECK(rates.named >= rates.pairs - 2);
}

// These give the docs' figures. No choice in `validate` was made by looking at their seeds.
constexpr std::uint64_t kFirstFreshSeed = 200'000;

TEST_CASE("how often validate rejects a scenario's own runs", "[.error-rates]") {
  Rates rates;
  for (std::uint64_t seed = kFirstFreshSeed; rates.own < 1000; ++seed) rates.try_own_run(seed);
  fmt::print("{}own runs rejected: {} of {}\n", rates.misses, rates.own_rejected, rates.own);
  CHECK(100 * rates.own_rejected < rates.own);
}

TEST_CASE("how often validate finds a mistake", "[.error-rates]") {
  Rates rates;
  for (std::uint64_t seed = kFirstFreshSeed; seed < kFirstFreshSeed + 1600; ++seed)
    rates.try_mismatches(seed);
  fmt::print("{}mismatched pairs rejected: {} of {}\ncause named: {}, first: {}\n", rates.misses,
             rates.pairs_rejected, rates.pairs, rates.named, rates.named_first);
  CHECK(100 * rates.pairs_rejected >= 99 * rates.pairs);
  CHECK(100 * rates.named >= 95 * rates.pairs);
}

}  // namespace
}  // namespace acksim::validation
