#include "study/check/check.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/formats/suggest.hpp"
#include "sim/interrupt.hpp"
#include "study/check/bounds.hpp"
#include "study/check/counterexample.hpp"
#include "study/check/hazards.hpp"
#include "study/check/remedies.hpp"
#include "study/explain/cases.hpp"
#include "study/text/words.hpp"
#include "study/topology/drawing.hpp"

namespace acksim {
namespace check {
namespace {

std::string title_of(Harm harm) {
  switch (harm) {
    case Harm::Duplicate: return "an effect can be applied twice";
    case Harm::ExternalDuplicate: return "an external effect can be applied twice";
    case Harm::Endless:
    case Harm::Stranded: return "a task may never end";
    case Harm::StatedFailure: return "a task can fail for good";
    case Harm::BrokenWorkflow: return "a workflow can stop short of its end";
    case Harm::DeadLettered: return "a task can be dead-lettered with no fault";
    default: return "a task can be lost";
  }
}

std::string extent_of(const Flaw& flaw, const FullSearchResult& full, bool is_example) {
  const auto found = full.witnesses.find(flaw);
  if (found == full.witnesses.end()) return {};
  const FullWitness& witness = found->second;
  const std::string messages =
      fmt::format("{} of {}", text::number(witness.harmed), text::counted(witness.published, "message"));
  // The engine names only the first few messages that loop.
  if (flaw.harm == Harm::Endless) return {};
  if (witness.combination.empty())
    return fmt::format("With no fault, it happened to {} in one run.", messages);
  if (witness.combination.front() == FaultKind::OwnFaults)
    return fmt::format("With the scenario's own faults, it happened to {} in one run.", messages);
  return is_example ? fmt::format("In the example, it happens to {}.", messages) : "";
}

std::string set_apart_sentence(const Flaw& flaw, const Counterexample& example) {
  if (flaw.harm == Harm::FailedByException) {
    return "An exception after the commit fails the task, although its effect is committed.";
  }
  if (flaw.harm == Harm::Poison) {
    return "A message that the scenario makes crash every time cannot succeed. " + example.story.headline;
  }
  if (flaw.harm == Harm::QuarantinedBesidePoison) {
    return "A healthy task that runs beside one that always kills the whole worker dies as often, and is "
           "quarantined with it. Give the quarantine a dead-letter queue, to keep both.";
  }
  return fmt::format("A healthy task can end in a dead-letter queue, if {}. {}", example.faults,
                     example.story.headline);
}

std::vector<Verdicts> verdicts_of(const Scenario& scenario, const std::vector<Violation>& violations,
                                  std::int64_t faults, bool ran_own_faults, const CheckOptions& options) {
  const Description description{scenario};
  std::vector<Verdicts> rows(1);
  for (const FaultKind kind : kFaultKinds) {
    if (faults > 0 && options.tries(kind) && applies(kind, description, kNone))
      rows.push_back({.kind = kind});
  }
  if (ran_own_faults) rows.push_back({.kind = FaultKind::OwnFaults});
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

void require_applicable(const Scenario& scenario, const CheckOptions& options) {
  const Description description{scenario};
  const auto can_strike = [&](FaultKind kind) { return applies(kind, description, kNone); };
  if (!options.kinds.empty() && std::ranges::none_of(options.kinds, can_strike)) {
    throw InputError{
        fmt::format("the fault \"{}\" cannot be tried on this scenario", label_of(options.kinds.front())),
        "child_killed and worker_poison need a worker with child processes, connection_lost is not modelled "
        "on "
        "every broker, nor are the broker's own failures, broker_failover needs queues with replicas, and "
        "own_faults needs faults or deploys in the scenario"};
  }
  std::vector<std::string> names(scenario.tasks.size());
  std::ranges::transform(scenario.tasks, names.begin(), [](const Task& task) { return task.name; });
  for (const std::string& name : options.tasks) {
    if (std::ranges::count(names, name) == 0)
      throw InputError{fmt::format("no task is called {}", excerpt(name)), suggest(name, names)};
  }
}

void seek_remedy(const Flaw& flaw, Remedies& remedies, Violation& violation) {
  violation.remedy = remedies.for_flaw(flaw);
  if (violation.remedy) return;
  violation.why_no_remedy = remedies.is_cut_short()
                                ? "The search for a remedy stopped before it had tried every change."
                                : "None of the changes of settings that check knows removes it.";
}

CheckReport check_with(const Scenario& scenario, Searches& searches) {
  const CheckOptions& options = searches.options();
  require_applicable(scenario, options);
  CheckReport report{
      .title = scenario.title, .tasks = options.tasks, .hazards = hazards_of(scenario, options)};
  std::ranges::copy_if(kProperties, std::back_inserter(report.properties),
                       [&](Property property) { return options.checks(property); });

  const std::vector<ReducedScenario> reductions = reduce_scenario(scenario, options);
  const SearchResult reduced = searches.of(reductions);
  // Only a check that might pass must follow a long workload to its end.
  const bool has_failed =
      !report.hazards.empty() || std::ranges::any_of(reduced.witnesses, [&](const auto& entry) {
        return is_violation(entry.first, options);
      });
  const FullSearchResult full =
      search_in_full(scenario, options, {.as_written = has_failed ? kQuickFacts : kMostFacts});

  std::optional<Remedies> remedies;
  for (const auto& [flaw, risk] : risks_of(reduced, full)) {
    const std::optional<Property> property = property_of(flaw);
    if (!options.checks(property.value_or(Property::NoLoss))) continue;
    Counterexample example = counterexample_of(flaw, reductions, reduced, full);
    if (!property) {
      report.set_apart.push_back(set_apart_sentence(flaw, example));
      continue;
    }
    Violation& violation =
        report.violations.emplace_back(Violation{.property = *property,
                                                 .title = title_of(flaw.harm),
                                                 .combinations = smallest_of(risk.combinations),
                                                 .tasks = {risk.tasks.begin(), risk.tasks.end()},
                                                 .extent = extent_of(flaw, full, !example.is_reduced),
                                                 .counterexample = std::move(example),
                                                 .is_stated_failure = flaw.harm == Harm::StatedFailure});
    if (violation.is_stated_failure) {
      const bool can_be_turned_away =
          scenario.has_outages() ||
          std::ranges::any_of(scenario.resources, &workload::ResourceSettings::turns_away);
      violation.why_no_remedy = fmt::format(
          "The task's `failures`{} say that it fails so. If that is acceptable, add --allow-failures.",
          can_be_turned_away ? ", or the settings of a resource," : "");
    } else if (options.remedies && reduced.complete) {
      seek_remedy(flaw, remedies ? *remedies : remedies.emplace(scenario, reduced, full, searches),
                  violation);
    }
  }
  // What happens with no fault comes first.
  std::ranges::stable_partition(
      report.violations, [](const Violation& violation) { return violation.combinations.front().empty(); });
  const auto is_curable = [](const Violation& violation) {
    return violation.remedy || violation.is_stated_failure;
  };
  if (remedies && std::ranges::all_of(report.violations, is_curable)) report.cure = remedies->for_all();

  report.verdicts = verdicts_of(scenario, report.violations, reduced.depth, full.ran_own_faults, options);
  report.bounds = bounds_of(scenario, reductions, reduced, full, options);
  report.faults = reduced.depth;
  report.runs = reduced.runs + full.injected_runs + full.replications * (full.ran_own_faults ? 2 : 1);
  report.complete = reduced.complete && full.covers_run && !is_raised(options.interrupt);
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
}  // namespace check

bool CheckReport::breaks(Property property) const {
  return std::ranges::count(violations, property, &Violation::property) > 0;
}

CheckReport check_safety(const Scenario& scenario, const CheckOptions& options) {
  check::require_valid(options);
  check::Searches searches{options};
  return check::check_with(scenario, searches);
}

std::vector<CheckReport> check_safety(const Document& document, const CheckOptions& options) {
  check::require_valid(options);
  check::Searches searches{options};
  std::vector<CheckReport> reports;
  for (const Cell& cell : chosen_cases(document, options.case_name)) {
    reports.push_back(check::check_with(cell.scenario, searches));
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
