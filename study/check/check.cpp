#include "study/check/check.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/formats/suggest.hpp"
#include "sim/interrupt.hpp"
#include "study/check/bounds.hpp"
#include "study/check/counterexample.hpp"
#include "study/check/hazards.hpp"
#include "study/check/remedies.hpp"
#include "study/check/verdicts.hpp"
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
    case Harm::LostByBroker:
    case Harm::LostInBrokerCrash: return "the broker can lose a task";
    case Harm::LostByPublisher: return "the publisher can lose a task";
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

LostBy loser_of(Harm harm) {
  return harm == Harm::LostInFetch       ? LostBy::Fetch
         : harm == Harm::LostByPublisher ? LostBy::Publisher
                                         : LostBy::Broker;
}

void require_applicable(const Scenario& scenario, const CheckOptions& options) {
  const Description description{scenario};
  const auto can_strike = [&](FaultKind kind) { return applies(kind, description, kNone); };
  if (!options.kinds.empty() && std::ranges::none_of(options.kinds, can_strike)) {
    throw InputError{
        fmt::format("the fault \"{}\" cannot be tried on this scenario", label_of(options.kinds.front())),
        "child_killed and worker_poison need a worker with child processes, broker_failover needs queues "
        "with "
        "replicas, and own_faults needs faults or deploys in the scenario. The others are not modelled with "
        "every broker and setting"};
  }
  std::vector<std::string> names(scenario.tasks.size());
  std::ranges::transform(scenario.tasks, names.begin(), [](const Task& task) { return task.name; });
  for (const std::string& name : options.tasks) {
    if (std::ranges::count(names, name) == 0)
      throw InputError{fmt::format("no task is called {}", excerpt(name)), suggest(name, names)};
  }
}

/// Says why a violation is beyond the settings, where that is known without a search.
std::string why_beyond_settings(const Flaw& flaw, const Scenario& scenario, const CheckOptions& options) {
  if (flaw.harm == Harm::StatedFailure) {
    const bool can_be_turned_away =
        scenario.has_outages() ||
        std::ranges::any_of(scenario.resources, &workload::ResourceSettings::turns_away);
    return fmt::format(
        "The task's `failures`{} say that it fails so. If that is acceptable, add --allow-failures.",
        can_be_turned_away ? ", or the settings of a resource," : "");
  }
  if (flaw.harm == Harm::LostInFetch) {
    return fmt::format("On {}, no setting prevents this when a worker is killed or cut off.{}",
                       scenario.broker.kind->name(),
                       options.allow_unavoidable ? "" : " If that is acceptable, add --allow-unavoidable.");
  }
  return flaw.harm == Harm::LostByPublisher && is_own_publish(flaw)
             ? "No setting that acksim models makes a running task wait longer for the broker."
             : "";
}

std::string what_is_unknown(const Description& description, const CheckOptions& options) {
  const FaultKind cut = FaultKind::ConnectionLost;
  if (options.faults == 0 || !options.checks(Property::NoLoss) || !options.tries(cut) ||
      !applies(cut, description, kNone) || !has_task_that_publishes_once(description))
    return {};
  return "a running task publishes a retry or another task, and a publish gets no second try. A lost "
         "connection "
         "may lose that message, which acksim does not model";
}

/// The options, with what they and the scenario imply.
CheckOptions options_for(const Scenario& scenario, CheckOptions options) {
  options.strict =
      options.strict || (scenario.has_broker_fault() && options.tries(FaultKind::OwnFaults)) ||
      std::ranges::any_of(options.kinds, [](FaultKind kind) { return broker_fault_of(kind).has_value(); });
  return options;
}

void add_remedies(const Scenario& scenario, const SearchResult& reduced, const FullSearchResult& full,
                  const CheckOptions& options, Searches& searches, std::span<const Flaw> flaws,
                  CheckReport& report) {
  if (report.violations.empty() && report.tolerated.empty()) return;
  Remedies remedies{scenario, reduced, full, options, searches};
  bool is_curable = !flaws.empty();
  for (std::size_t index = 0; index < flaws.size(); ++index) {
    Violation& violation = report.violations[index];
    if (violation.is_stated_failure) continue;
    if (!is_own_publish(flaws[index]) || flaws[index].harm != Harm::LostByPublisher)
      violation.remedy = remedies.for_flaw(flaws[index]);
    is_curable = is_curable && violation.remedy;
    if (violation.remedy || !violation.why_no_remedy.empty()) continue;
    violation.why_no_remedy = remedies.is_cut_short()
                                  ? "The search for a remedy stopped before it had tried every change."
                                  : "None of the changes of settings that check knows removes it.";
  }
  if (is_curable) report.cure = remedies.for_all();
  if (!report.tolerated.empty()) report.outage_cure = remedies.for_outages();
}

CheckReport check_with(const Scenario& scenario, const CheckOptions& options, Searches& searches) {
  require_applicable(scenario, options);
  const Description description{scenario};
  CheckReport report{.title = scenario.title,
                     .tasks = options.tasks,
                     .hazards = hazards_of(scenario, options),
                     .unknown = what_is_unknown(description, options)};
  std::ranges::copy_if(kProperties, std::back_inserter(report.properties),
                       [&](Property property) { return options.checks(property); });

  const std::vector<ReducedScenario> reductions = reduce_scenario(scenario, options);
  const SearchResult reduced = searches.of(reductions, options);
  // Only a check that might pass must follow a long workload to its end.
  const bool has_failed =
      !report.hazards.empty() || std::ranges::any_of(reduced.witnesses, [&](const auto& entry) {
        return is_violation(entry.first, options);
      });
  const FullSearchResult full =
      search_in_full(scenario, options, {.as_written = has_failed ? kQuickFacts : kUnlimited});

  std::vector<Flaw> flaws;  // Of the violations.
  for (const auto& [flaw, risk] : risks_of(reduced, full)) {
    const std::optional<Property> property = property_of(flaw);
    if (!options.checks(property.value_or(Property::NoLoss))) continue;
    Counterexample example = counterexample_of(flaw, reductions, reduced, full);
    if (!property) {
      report.set_apart.push_back(set_apart_sentence(flaw, example));
      continue;
    }
    Violation violation{.property = *property,
                        .title = title_of(flaw.harm),
                        .combinations = smallest_of(risk.combinations),
                        .tasks = {risk.tasks.begin(), risk.tasks.end()},
                        .extent = extent_of(flaw, full, !example.is_reduced),
                        .counterexample = std::move(example),
                        .why_no_remedy = why_beyond_settings(flaw, scenario, options),
                        .is_stated_failure = flaw.harm == Harm::StatedFailure};
    if (is_tolerated(flaw, options)) {
      report.tolerated.push_back({loser_of(flaw.harm), std::move(violation)});
    } else {
      report.violations.push_back(std::move(violation));
      flaws.push_back(flaw);
    }
  }
  if (options.remedies && reduced.complete)
    add_remedies(scenario, reduced, full, options, searches, flaws, report);
  // What happens with no fault comes first.
  std::ranges::stable_partition(
      report.violations, [](const Violation& violation) { return violation.combinations.front().empty(); });

  report.faults = reduced.depth;
  report.verdicts = verdicts_of(description, report, full.ran_own_faults, options);
  report.bounds = bounds_of(scenario, reductions, reduced, full, options);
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
  check::Searches searches;
  return check::check_with(scenario, check::options_for(scenario, options), searches);
}

std::vector<CheckReport> check_safety(const Document& document, const CheckOptions& options) {
  check::require_valid(options);
  check::Searches searches;
  std::vector<CheckReport> reports;
  for (const Cell& cell : chosen_cases(document, options.case_name)) {
    reports.push_back(check::check_with(cell.scenario, check::options_for(cell.scenario, options), searches));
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
