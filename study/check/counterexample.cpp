#include "study/check/counterexample.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/check/runner.hpp"
#include "study/explain/narrator.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::check {
namespace {

bool shows(const ReducedScenario& reduced, const Trial& trial, const Finding& sought) {
  Runner runner{reduced};
  runner.run({});
  const MessageLog baseline = runner.log();
  runner.run(trial);
  return std::ranges::any_of(runner.findings(trial, baseline, {.strict = true}), [&](const Finding& f) {
    return f.flaw == sought.flaw && f.message == sought.message;
  });
}

/// The witness's scenario, less the last messages for as long as the harm is done without them.
Scenario smallest_scenario(ReducedScenario reduced, const Witness& witness, const Flaw& flaw) {
  std::int64_t named = witness.message;
  for (const Injection& injection : witness.trial.injections) {
    named =
        std::max({named, std::int64_t{injection.message}, injection.point ? injection.point->message : 0});
  }
  while (reduced.scenario.tasks.size() == 1 && witness.trial.arrivals.empty() &&
         reduced.scenario.tasks[0].count > named) {
    ReducedScenario smaller = reduced;
    Task& task = smaller.scenario.tasks[0];
    --task.count;
    std::erase_if(task.failures, [&](const workload::Failure& failure) {
      return !failure.messages.empty() && failure.messages.front() > task.count;
    });
    if (!shows(smaller, witness.trial, {flaw, witness.message})) break;
    reduced = std::move(smaller);
  }
  Runner runner{reduced};
  runner.run(witness.trial);
  Scenario scenario = runner.scenario();
  scenario.until = runner.log().cut_off();
  return scenario;
}

std::string_view name_of(Harm harm) {
  switch (harm) {
    case Harm::Duplicate: return "duplicate";
    case Harm::ExternalDuplicate: return "external_duplicate";
    case Harm::Endless: return "endless";
    case Harm::Stranded: return "unfinished";
    case Harm::StatedFailure: return "failed";
    case Harm::BrokenWorkflow: return "broken_workflow";
    case Harm::DeadLettered: return "dead_lettered";
    default: return "lost";
  }
}

std::string file_name_of(const Flaw& flaw) {
  std::string name{name_of(flaw.harm)};
  if (flaw.harm == Harm::LostInBrokerCrash) name += "_in_crash";
  if (flaw.cause != Reason::None) name += fmt::format("_{}", text_of(flaw.cause).key);
  if (!flaw.needs_fault) name += "_without_fault";
  std::ranges::replace(name, '_', '-');
  return name;
}

Story story_of(std::uint32_t message, const Scenario& scenario, const Ending& ending) {
  Narrator narrator{scenario, std::span{&message, 1}};
  Simulation{scenario}.run(scenario.replications, narrator);
  return narrator.story(message, ending).value_or(Story{});
}

Counterexample from_full_run(const Flaw& flaw, const FullWitness& witness) {
  Counterexample example{.name = file_name_of(flaw),
                         .faults = witness.faults,
                         .scenario = *witness.scenario,
                         .is_reduced = false};
  example.scenario.replications = witness.replication;
  Ending ending = witness.ending;
  if (ending.stop == Stop::Interrupted) {
    example.scenario.until = ending.time;
    ending.stop = Stop::Until;
  }
  example.story = story_of(witness.message, example.scenario, ending);
  return example;
}

}  // namespace

Counterexample counterexample_of(const Flaw& flaw, std::span<const ReducedScenario> reductions,
                                 const SearchResult& reduced, const FullSearchResult& full) {
  const auto witnesses = reduced.witnesses.find(flaw);
  if (witnesses == reduced.witnesses.end()) return from_full_run(flaw, full.witnesses.at(flaw));
  const Witness& witness = std::ranges::min_element(witnesses->second, {}, [](const auto& entry) {
                             return std::pair{entry.first.size(), entry.second.complexity};
                           })->second;
  Counterexample example{.name = file_name_of(flaw),
                         .scenario = smallest_scenario(reductions[witness.trial.reduced], witness, flaw)};
  example.faults = describe(witness.trial, example.scenario);
  example.story = story_of(witness.message, example.scenario, Simulation{example.scenario}.run(1).ending);
  return example;
}

}  // namespace acksim::check
