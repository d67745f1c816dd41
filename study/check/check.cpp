#include "study/check/check.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/topology/drawing.hpp"
#include "sim/interrupt.hpp"
#include "study/check/bounds.hpp"
#include "study/check/remedies.hpp"
#include "study/check/runner.hpp"
#include "study/explain/cases.hpp"
#include "study/explain/narrator.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim {
namespace checker {
namespace {

bool shows(const Bench& bench, Trial trial, const Finding& sought) {
  Runner runner{std::span{&bench, 1}};
  trial.bench = 0;
  runner.run({});
  const Ledger baseline = runner.ledger();
  runner.run(trial);
  return std::ranges::any_of(runner.ledger().findings(trial, baseline), [&](const Finding& f) {
    return f.flaw == sought.flaw && f.message == sought.message;
  });
}

/// The witness's scenario, less the last messages for as long as the harm is done without them.
Scenario smallest_scenario(Bench bench, const Witness& witness, const Flaw& flaw) {
  std::int64_t named = witness.message;
  for (const Strike& strike : witness.trial.strikes) {
    named = std::max({named, std::int64_t{strike.message}, strike.point ? strike.point->message : 0});
  }
  while (bench.scenario.tasks.size() == 1 && witness.trial.arrivals.empty() &&
         bench.scenario.tasks[0].count > named) {
    Bench smaller = bench;
    Task& task = smaller.scenario.tasks[0];
    --task.count;
    std::erase_if(task.failures, [&](const workload::Failure& failure) {
      return !failure.messages.empty() && failure.messages.front() > task.count;
    });
    if (!shows(smaller, witness.trial, {flaw, witness.message})) break;
    bench = std::move(smaller);
  }
  Runner runner{std::span{&bench, 1}};
  runner.run({.strikes = witness.trial.strikes, .arrivals = witness.trial.arrivals});
  Scenario scenario = runner.scenario();
  scenario.until = runner.ledger().cut_off();
  return scenario;
}

std::string file_name_of(const Flaw& flaw) {
  constexpr std::array kHarms{"lost",          "duplicate", "external_duplicate", "endless", "unfinished",
                              "dead_lettered", "failed",    "set_apart"};
  std::string name{kHarms.at(static_cast<std::size_t>(flaw.harm))};
  if (flaw.cause != Reason::None) name += fmt::format("_{}", text_of(flaw.cause).key);
  if (!flaw.needs_fault) name += "_without_fault";
  std::ranges::replace(name, '_', '-');
  return name;
}

Counterexample counterexample_of(std::span<const Bench> benches, const Flaw& flaw,
                                 const std::map<Combination, Witness>& witnesses) {
  const Witness& witness = std::ranges::min_element(witnesses, {}, [](const auto& entry) {
                             return std::pair{entry.first.size(), entry.second.obscurity};
                           })->second;
  Counterexample example{.name = file_name_of(flaw),
                         .scenario = smallest_scenario(benches[witness.trial.bench], witness, flaw)};
  example.faults = describe(witness.trial, example.scenario);
  Simulation simulation{example.scenario};
  const Ending ending = simulation.run(1).ending;
  Narrator narrator{example.scenario, std::span{&witness.message, 1}};
  simulation.run(1, narrator);
  example.story = narrator.story(witness.message, ending).value_or(Story{});
  return example;
}

std::string set_apart_sentence(const Flaw& flaw, const Counterexample& example) {
  if (flaw.harm == Harm::FailedByException) {
    return "An exception after the commit fails the task, although its effect is committed.";
  }
  if (flaw.harm == Harm::QuarantinedBesidePoison) {
    return "A healthy task that runs beside one that always kills the whole worker dies as often, and is "
           "quarantined with it. Give the quarantine a dead-letter queue, to keep both.";
  }
  return fmt::format("A healthy task can end in a dead-letter queue, if {}. {}", example.faults,
                     example.story.headline);
}

std::vector<Verdicts> verdicts_of(const Scenario& scenario, const std::vector<Violation>& violations,
                                  std::int64_t faults, const CheckOptions& options) {
  std::vector<Verdicts> rows(1);
  for (const FaultKind kind : kFaultKinds) {
    if (faults > 0 && options.tries(kind) && applies(kind, scenario, kNone)) rows.push_back({.kind = kind});
  }
  for (Verdicts& row : rows) {
    for (const Violation& violation : violations) {
      auto& fewest = row.broken_by.at(static_cast<std::size_t>(violation.property));
      for (const Combination& combination : violation.combinations) {
        if (!combination.empty() && (!row.kind || std::ranges::count(combination, *row.kind) == 0)) continue;
        fewest = std::min(fewest.value_or(kUnlimited), std::ssize(combination));
      }
    }
  }
  return rows;
}

CheckReport check_with(const Scenario& scenario, Searches& searches) {
  const CheckOptions& options = searches.options();
  const auto can_strike = [&](FaultKind kind) { return applies(kind, scenario, kNone); };
  if (!options.kinds.empty() && std::ranges::none_of(options.kinds, can_strike)) {
    throw InputError{
        fmt::format("the fault \"{}\" cannot be tried on this scenario", label_of(options.kinds.front())),
        "child_killed and worker_poison need a Celery worker, and connection_lost needs RabbitMQ"};
  }
  const std::vector<Bench> benches = benches_for(scenario, options.messages, options.faults);
  const SearchResult result = searches.of(benches);
  CheckReport report{.title = scenario.title,
                     .hazards = topology::find_hazards(scenario),
                     .bounds = bounds_of(scenario, benches, result, options),
                     .faults = result.depth,
                     .runs = result.runs,
                     .complete = result.complete};
  std::optional<Remedies> remedies;
  for (const auto& [flaw, witnesses] : result.witnesses) {
    Counterexample example = counterexample_of(benches, flaw, witnesses);
    const std::optional<Property> property = property_of(flaw.harm);
    if (!property) {
      report.set_apart.push_back(set_apart_sentence(flaw, example));
      continue;
    }
    if (!remedies && options.remedies && result.complete) remedies.emplace(scenario, result, searches);
    const std::string_view title = flaw.harm == Harm::ExternalDuplicate
                                       ? "an external effect can be applied twice"
                                       : broken_words(*property);
    report.violations.push_back({*property, std::string{title}, smallest_of(witnesses), std::move(example),
                                 remedies ? remedies->for_flaw(flaw) : std::nullopt});
  }
  if (remedies) report.cure = remedies->for_all();
  report.sought_remedies = remedies.has_value();
  report.verdicts = verdicts_of(scenario, report.violations, result.depth, options);
  return report;
}

void require_within(std::int64_t value, std::int64_t least, std::int64_t most, std::string_view what) {
  if (value >= least && value <= most) return;
  throw InputError{fmt::format("a check cannot take {} {}", value, what),
                   fmt::format("give {} to {}", least, most)};
}

void require_valid(const CheckOptions& options) {
  require_within(options.faults, 0, CheckOptions::kMostFaults, "faults");
  require_within(options.messages, 1, CheckOptions::kMostMessagesOfTask, "messages of each task");
}

}  // namespace
}  // namespace checker

bool CheckReport::breaks(Property property) const {
  return std::ranges::count(violations, property, &Violation::property) > 0;
}

CheckReport check(const Scenario& scenario, const CheckOptions& options) {
  checker::require_valid(options);
  checker::Searches searches{options};
  return checker::check_with(scenario, searches);
}

std::vector<CheckReport> check(const Document& document, const CheckOptions& options) {
  checker::require_valid(options);
  checker::Searches searches{options};
  std::vector<CheckReport> reports;
  for (const Cell& cell : chosen_cases(document, options.case_name)) {
    reports.push_back(checker::check_with(cell.scenario, searches));
    reports.back().title = cell.name;
    if (is_raised(options.interrupt)) break;
  }
  return reports;
}

std::string draw_topology(const Document& document, const std::optional<std::string>& case_name) {
  std::string dot;
  for (const Cell& cell : chosen_cases(document, case_name)) {
    dot += topology::draw_dot(cell.scenario, document.cell_count() > 1 ? cell.name : "");
  }
  return dot;
}

}  // namespace acksim
