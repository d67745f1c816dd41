#include "study/check/full_search.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/interrupt.hpp"
#include "study/check/load_trials.hpp"
#include "study/check/loaded_parts.hpp"
#include "study/run/in_order.hpp"
#include "study/simulation/simulation.hpp"
#include "study/topology/handling.hpp"

namespace acksim::check {
namespace {

/// A small random scenario gets this many replications, even if it asks for fewer.
constexpr std::int64_t kLeastReplications = 20;
constexpr std::int64_t kFactsForMoreReplications = 1'000'000;

/// The first outage of each group of workers may take this many times the budget for injected faults.
constexpr std::int64_t kOverdraft = 6;

FaultKind kind_of(const Fault& fault) {
  if (fault.broker) return *std::ranges::find(kFaultKinds, fault.broker, broker_fault_of);
  if (fault.raise) return FaultKind::Exception;
  if (fault.disconnect) return FaultKind::ConnectionLost;
  if (fault.target == Target::Child) return FaultKind::ChildKilled;
  if (fault.notice > 0s) return FaultKind::TermThenKill;
  if (fault.signal == Signal::Kill) return FaultKind::WorkerKilled;
  return fault.signal == Signal::Term ? FaultKind::TermThenKill : FaultKind::OwnFaults;
}

/// The scenario with those of its own faults that are of a kind that the options ask for.
Scenario with_wanted_faults(Scenario scenario, const CheckOptions& options) {
  if (options.tries(FaultKind::OwnFaults)) return scenario;
  std::erase_if(scenario.faults, [&](const Fault& fault) { return !options.tries(kind_of(fault)); });
  if (!options.tries(FaultKind::TermThenKill)) scenario.deploys.clear();
  for (workload::ResourceSettings& resource : scenario.resources) resource.outages.clear();
  for (Task& task : scenario.tasks) {
    std::erase_if(task.failures, [&](const workload::Failure& failure) {
      const bool kills_worker = failure.kind == workload::FailureKind::CrashWorker;
      return topology::is_crash(failure) &&
             !options.tries(kills_worker ? FaultKind::WorkerPoison : FaultKind::Poison);
    });
  }
  return scenario;
}

Flaw without_fault(Flaw flaw) {
  flaw.needs_fault = false;
  return flaw;
}

class FullSearch {
 public:
  FullSearch(const Scenario& scenario, const CheckOptions& options, const FullBudget& budget,
             const std::function<bool(const Flaw&)>& gives_up_at)
      : scenario_(scenario), options_(options), budget_(budget), gives_up_at_(gives_up_at) {}

  FullSearchResult run() && {
    run_as_written();
    if (goes_on()) inject_faults();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool goes_on() const {
    return !(gives_up_at_ && is_decided_) && !is_raised(options_.interrupt);
  }

  [[nodiscard]] bool is_decisive(const Flaw& flaw) const {
    return gives_up_at_ ? gives_up_at_(flaw) : is_violation(flaw, options_);
  }

  /// A fault is not to blame for what happens to the task without one.
  [[nodiscard]] bool happens_anyway(const Flaw& flaw, const Task& task) const {
    const auto risk = result_.risks.find(without_fault(flaw));
    return flaw.needs_fault && risk != result_.risks.end() && risk->second.tasks.contains(task.name);
  }

  void record(const FullRun& run, FullWitness witness) {
    result_.facts += run.facts;
    witness.ending = run.ending;
    witness.published = run.published;
    std::map<Flaw, Victims> of_all_tasks;
    for (const auto& [harm, victims] : run.harms) {
      const auto& [flaw, id] = harm;
      const Task& task = witness.scenario->tasks[id];
      if (happens_anyway(flaw, task)) continue;
      result_.risks[flaw].tasks.insert(task.name);
      result_.risks[flaw].combinations.insert(witness.combination);
      of_all_tasks.try_emplace(flaw, Victims{.first = victims.first}).first->second.count += victims.count;
      is_decided_ = is_decided_ || is_decisive(flaw);
    }
    for (const auto& [flaw, victims] : of_all_tasks) {
      witness.message = victims.first;
      witness.harmed = victims.count;
      const auto [kept, is_new] = result_.witnesses.try_emplace(flaw, witness);
      if (witness.combination.size() < kept->second.combination.size()) kept->second = witness;
    }
  }

  /// False if the budget ended it early. `spent` counts the facts of all replications of this scenario.
  bool run_replication(const FullWitness& witness, std::int64_t& spent) {
    const std::int64_t once_decided = gives_up_at_ ? 0 : budget_.as_written_once_decided - spent;
    const std::int64_t most = std::min(budget_.as_written - spent, is_decided_ ? once_decided : kUnlimited);
    if (most <= 0 || !goes_on()) return false;
    const Scenario& scenario = *witness.scenario;
    const FullRun run =
        run_in_full(scenario,
                    {.replication = witness.replication,
                     .has_faults = !witness.combination.empty(),
                     .most_facts = most,
                     .most_facts_once_decided = once_decided,
                     .is_decisive =
                         [&](const Flaw& flaw, TaskId task) {
                           return is_decisive(flaw) && !happens_anyway(flaw, scenario.tasks[task]);
                         }},
                    options_);
    spent += run.facts;
    result_.facts_as_written = std::max(result_.facts_as_written, spent);
    record(run, witness);
    if (!run.is_finished()) result_.cut_short_by = run.ending.stop;
    return run.is_finished();
  }

  void run_as_written() {
    const auto plain = std::make_shared<const Scenario>(without_faults(scenario_));
    const auto own = std::make_shared<const Scenario>(with_wanted_faults(scenario_, options_));
    result_.ran_own_faults = options_.faults > 0 && applies(FaultKind::OwnFaults, Description{*own}, kNone);
    const bool varies = is_random(*own);
    const std::int64_t stated = varies ? scenario_.replications : 1;
    std::int64_t spent_plain = 0;
    std::int64_t spent_own = 0;
    for (std::int64_t replication = 1;
         replication <= stated ||
         (varies && replication <= kLeastReplications && result_.facts < kFactsForMoreReplications);
         ++replication) {
      bool finished = run_replication({plain, replication, "no fault is needed"}, spent_plain);
      if (result_.ran_own_faults) {
        finished = run_replication(
                       {own, replication, "the scenario runs with its own faults", {FaultKind::OwnFaults}},
                       spent_own) &&
                   finished;
      }
      if (!finished) break;
      result_.replications = replication;
      if (options_.progress && replication <= stated)
        options_.progress(static_cast<double>(replication), static_cast<double>(stated));
    }
    result_.covers_run = result_.replications >= stated;
  }

  /// Runs a part without faults, and returns the trials to make on it.
  std::vector<std::vector<Trial>> plan_trials(const LoadedPart& part, FullRun& baseline) {
    LoadTrials trials{part.reduced};
    baseline =
        run_in_full(part.reduced.scenario, {.most_facts = budget_.injected, .listener = &trials}, options_);
    result_.is_shortened = result_.is_shortened || part.is_shortened;
    // The runs as written stop at `until`, and so cannot tell a message that is stuck or loops from one
    // that takes long.
    FullRun stuck = baseline;
    std::erase_if(stuck.harms, [&](const auto& harm) {
      const Harm kind = harm.first.first.harm;
      return kind != Harm::Endless && (part.from > 0s || kind != Harm::Stranded);
    });
    record(stuck, {std::make_shared<const Scenario>(part.reduced.scenario), 1, "no fault is needed"});
    return baseline.is_finished() ? trials.rounds(options_) : std::vector<std::vector<Trial>>{};
  }

  /// Runs on any thread. What it returns records the harms that the baseline lacks.
  std::function<void()> run_trial(const LoadedPart& part, const Trial& trial, const FullRun& baseline) {
    auto scenario = std::make_shared<Scenario>(part.reduced.scenario);
    set_up_tasks(trial, part.reduced, *scenario);
    set_up_faults(trial, *scenario);
    const bool has_poison = trial.injections.front().is_poison();
    FullRun run = run_in_full(*scenario,
                              {.has_faults = true,
                               .most_facts = 4 * baseline.facts + kQuickFacts / 25,
                               .most_executions = has_poison ? part.reduced.most_executions : kUnlimited},
                              options_);
    std::erase_if(run.harms, [&](const auto& harm) {
      const auto& [flaw, task] = harm.first;
      const auto before = baseline.harms.find({without_fault(flaw), task});
      // A task that loops anyway may do so for another reason now.
      const auto loops = [&](const auto& other) {
        return other.first.first.harm == Harm::Endless && other.first.second == harm.first.second;
      };
      if (flaw.harm == Harm::Endless && std::ranges::any_of(baseline.harms, loops)) return true;
      // A fault shifts the draws of a failure by chance, and is not to blame for those.
      return flaw.harm == Harm::StatedFailure || flaw.harm == Harm::Poison ||
             (before != baseline.harms.end() && before->second.count >= harm.second.count);
    });
    return [this, scenario, &trial, run = std::move(run)] {
      ++result_.injected_runs;
      record(run, {scenario, 1, describe(trial, *scenario), trial.combination()});
    };
  }

  void inject_faults() {
    const std::vector<LoadedPart> parts = loaded_parts(scenario_, options_);
    const std::int64_t facts_before = result_.facts;
    const auto has_budget = [&](bool is_first_round) {
      return goes_on() && result_.facts - facts_before <
                              budget_.injected * (is_first_round && !is_decided_ ? kOverdraft : 1);
    };
    std::vector<FullRun> baselines(parts.size());
    std::vector<std::vector<Trial>> rounds(1);
    for (std::size_t part = 0; part < parts.size() && has_budget(true); ++part) {
      std::vector<std::vector<Trial>> own = plan_trials(parts[part], baselines[part]);
      rounds.resize(std::max(rounds.size(), own.size()));
      for (std::size_t round = 0; round < own.size(); ++round) {
        for (Trial& trial : own[round]) rounds[round].emplace_back(std::move(trial)).reduced = part;
      }
    }
    std::vector<Trial> trials;
    for (const std::vector<Trial>& round : rounds) trials.insert(trials.end(), round.begin(), round.end());
    result_.injected_runs_planned = std::ssize(trials);
    if (trials.empty() || !has_budget(true)) return;
    run_in_order(
        trials.size(), options_.jobs, 1, [&](std::size_t, std::size_t index, std::size_t) -> BatchDelivery {
          const Trial& trial = trials[index];
          return [&, index, keep = run_trial(parts[trial.reduced], trial, baselines[trial.reduced])] {
            keep();
            return has_budget(index + 1 < rounds.front().size());
          };
        });
  }

  const Scenario& scenario_;
  const CheckOptions& options_;
  const FullBudget& budget_;
  const std::function<bool(const Flaw&)>& gives_up_at_;
  FullSearchResult result_;
  bool is_decided_ = false;
};

}  // namespace

FullSearchResult search_in_full(const Scenario& scenario, const CheckOptions& options,
                                const FullBudget& budget,
                                const std::function<bool(const Flaw&)>& gives_up_at) {
  return options.full_workload ? FullSearch{scenario, options, budget, gives_up_at}.run()
                               : FullSearchResult{};
}

Risks risks_of(const SearchResult& reduced, const FullSearchResult& full) {
  Risks risks = full.risks;
  for (const auto& [flaw, witnesses] : reduced.witnesses) {
    for (const auto& [combination, witness] : witnesses) risks[flaw].combinations.insert(combination);
    for (const auto& [task, trial] : reduced.by_task.at(flaw)) risks[flaw].tasks.insert(task);
  }
  return risks;
}

}  // namespace acksim::check
