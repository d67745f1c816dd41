#include "study/check/search.hpp"

#include <algorithm>
#include <unordered_set>

#include "models/contract/kinds.hpp"
#include "sim/interrupt.hpp"
#include "study/check/runner.hpp"
#include "study/check/twins.hpp"
#include "study/run/in_order.hpp"
#include "study/topology/handling.hpp"

namespace acksim::check {
namespace {

std::uint32_t complexity_of(const Trial& trial, const Finding& finding, const MessageLog& log) {
  std::uint32_t complexity = 0;
  for (const Injection& injection : trial.injections) {
    const bool at_commit = injection.point && (injection.point->point == Point::BeforeCommit ||
                                               injection.point->point == Point::AfterCommit);
    if (!at_commit && !injection.is_poison()) complexity += injection.point ? 1 : 2;
    if (injection.grace != kNever) ++complexity;
  }
  // Prefer a loss before the commit, which is worse, and a stale pop with a late arrival, which is likelier.
  if (finding.flaw.harm == Harm::Lost && log.records()[finding.message - 1].effects > 0) complexity += 4;
  if (trial.arrivals.empty() == (finding.flaw.cause == Reason::StalePop)) complexity += 8;
  return complexity;
}

void offer(Witnesses& witnesses, const Flaw& flaw, const Witness& witness) {
  const auto [kept, is_new] = witnesses[flaw].try_emplace(witness.trial.combination(), witness);
  if (!is_new && witness.complexity < kept->second.complexity) kept->second = witness;
}

struct Successor {
  Trial trial;
  std::uint64_t fingerprint = 0;
};

/// The results of adding each possible next fault to a trial.
struct Expansion {
  Witnesses witnesses;
  TrialsByTask by_task;
  std::vector<Successor> successors;
  std::int64_t runs = 0;
  std::int64_t facts = 0;
};

/// Tries every next fault on a trial.
class Expander {
 public:
  Expander(std::span<const ReducedScenario> reductions, std::span<const MessageLog> baselines,
           const CheckOptions& options)
      : reductions_(reductions), baselines_(baselines), options_(&options), runner_(reductions) {}

  void expand(const Trial& parent) {
    const Description description{reductions_[parent.reduced].scenario};
    runner_.run(parent, Runner::Seek::NextMoments);
    const MomentFinder moments = runner_.moments();
    drains_seen_.clear();
    for (const Moment& moment : moments.found()) inject_at(moment, parent, description);
    if (std::ranges::all_of(parent.injections, &Injection::is_poison)) poison_each(parent, description);
    if (parent.injections.empty() && !description.queues.empty()) {
      // While the first message is on its way, and then its confirm.
      const Time trip = description.costs(description.queues.front()).of(Cost::PublishToQueue);
      for (const Time time : {trip / 2, trip * 3 / 2}) strike_broker(parent, time, description);
      strike_broker(parent, 1s, description, true);
    }
    if (!needs_late_arrival(parent, description)) return;
    for (const Moment& due : moments.reading_stops()) {
      const Time kill = round_between(due.time + 100ms, kNever);
      attempt_with_late_arrival(
          parent.with({.kind = FaultKind::WorkerKilled, .worker = due.worker, .time = kill}), due.time);
    }
  }

  Expansion take_expansion() { return std::exchange(expansion_, {}); }

 private:
  void inject_at(const Moment& moment, const Trial& parent, const Description& description) {
    const auto with = [&](FaultKind kind, std::uint32_t message = 0) {
      return parent.with({kind, moment.worker, moment.point, moment.time, message});
    };
    const auto can = [&](FaultKind kind) { return applies(kind, description, moment.worker); };
    if (!moment.beside_point) attempt(with(FaultKind::WorkerKilled));
    if (can(FaultKind::ConnectionLost)) attempt(with(FaultKind::ConnectionLost));
    if (moment.is_later) return;
    if (!moment.point) strike_broker(parent, moment.time, description);
    if (!moment.beside_point && can(FaultKind::ChildKilled)) {
      if (moment.point) attempt(with(FaultKind::ChildKilled));
      for (std::uint32_t message = 1; moment.running >> message != 0; ++message) {
        if ((moment.running >> message & 1U) != 0) attempt(with(FaultKind::ChildKilled, message));
      }
    }
    if (options_->tries(FaultKind::TermThenKill))
      terminate(with(FaultKind::TermThenKill), needs_late_arrival(parent, description));
    if (moment.point && moment.point->point == Point::AfterCommit) attempt(with(FaultKind::Exception));
  }

  /// At most once in a run. A late arrival meets the broker while it is away.
  void strike_broker(const Trial& parent, Time time, const Description& description,
                     bool with_late_arrival = false) {
    const auto is_of_broker = [](FaultKind kind) { return broker_fault_of(kind).has_value(); };
    if (std::ranges::any_of(parent.injections, is_of_broker, &Injection::kind)) return;
    for (const FaultKind kind : kFaultKinds) {
      if (!is_of_broker(kind) || !options_->tries(kind) || !applies(kind, description, kNone)) continue;
      const Trial trial = parent.with({.kind = kind, .worker = 0, .time = time});
      if (!with_late_arrival) {
        attempt(trial);
      } else if (description.scenario.tasks.size() == 1 && description.scenario.workflows.empty()) {
        attempt_with_late_arrival(trial, time);
      }
    }
  }

  /// First lets the worker drain, to learn at which moments of the drain a KILL could come.
  void terminate(Trial trial, bool with_late_arrival) {
    attempt(trial, Runner::Seek::NextMoments);
    const Time least = reductions_[trial.reduced].least_grace;
    const Time term = runner_.moments().struck();
    const std::vector<Moment> reading_stops =
        with_late_arrival ? runner_.moments().reading_stops() : std::vector<Moment>{};
    // Of the TERMs that lead to the same drain, the earliest already covers every moment for the KILL.
    if (drains_seen_.insert(runner_.fingerprint()).second) {
      for (const Time grace : runner_.moments().graces(least)) {
        trial.injections.back().grace = grace;
        attempt(trial);
      }
    }
    for (const Moment& stop : reading_stops) {
      trial.injections.back().grace = std::max(least, round_between(stop.time + 100ms - term, kNever));
      attempt_with_late_arrival(trial, stop.time);
    }
  }

  void poison_each(const Trial& parent, const Description& description) {
    const std::uint32_t first = parent.injections.empty() ? 1 : parent.injections.back().message + 1;
    for (const FaultKind kind : {FaultKind::Poison, FaultKind::WorkerPoison}) {
      if (!applies(kind, description, kNone)) continue;
      for (std::uint32_t message = first; message <= baselines_[parent.reduced].records().size(); ++message) {
        attempt(parent.with({.kind = kind, .message = message}));
      }
    }
  }

  /// A broker that does not notice a death can hand a message to a worker that has just stopped reading. A
  /// reduced workload would seldom have one arrive just then.
  static bool needs_late_arrival(const Trial& parent, const Description& description) {
    return !description.broker.notices_deaths && description.scenario.tasks.size() == 1 &&
           description.scenario.workflows.empty() && parent.injections.empty();
  }

  void attempt_with_late_arrival(Trial trial, Time after) {
    for (const MessageRecord& entry : baselines_[trial.reduced].records())
      trial.arrivals.push_back(entry.published);
    if (trial.arrivals.empty() || trial.arrivals.back() > after) return;
    trial.arrivals.push_back(round_between(after, after + 20ms));
    attempt(trial);
  }

  void attempt(const Trial& trial, Runner::Seek seek = Runner::Seek::Outcome) {
    if (!options_->tries(trial.injections.back().kind)) return;
    runner_.run(trial, seek);
    ++expansion_.runs;
    expansion_.facts += runner_.facts();
    const MessageLog& log = runner_.log();
    for (const Finding& finding : runner_.findings(trial, baselines_[trial.reduced], *options_)) {
      expansion_.by_task[finding.flaw].try_emplace(runner_.scenario().tasks[finding.task].name, trial);
      offer(expansion_.witnesses, finding.flaw, {trial, finding.message, complexity_of(trial, finding, log)});
    }
    if (std::ssize(trial.injections) < reductions_[trial.reduced].faults && !log.is_endless() &&
        trial.arrivals.empty()) {
      expansion_.successors.push_back({trial, runner_.fingerprint()});
    }
  }

  std::span<const ReducedScenario> reductions_;
  std::span<const MessageLog> baselines_;
  const CheckOptions* options_;
  Runner runner_;
  std::unordered_set<std::uint64_t> drains_seen_;
  Expansion expansion_;
};

class Search {
 public:
  Search(std::span<const ReducedScenario> reductions, const CheckOptions& options,
         const std::function<bool(const Flaw&)>& gives_up_at)
      : reductions_(reductions),
        options_(options),
        gives_up_at_(gives_up_at),
        twins_(twins_among(reductions, options)) {}

  SearchResult run() && {
    run_baselines();
    for (; !frontier_.empty() && goes_on(); result_.depth += goes_on() ? 1 : 0) deepen();
    result_.complete = goes_on();
    if (result_.complete) result_.depth = options_.faults;
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool goes_on() const {
    return !given_up_ && result_.facts < kMostFacts && !is_raised(options_.interrupt);
  }

  void run_baselines() {
    Runner runner{reductions_};
    for (std::size_t reduced = 0; reduced < reductions_.size(); ++reduced) {
      const Trial trial{.reduced = reduced};
      runner.run(trial);
      Expansion expansion{.runs = 1};
      for (const Finding& finding : runner.findings(trial, runner.log(), options_)) {
        offer(expansion.witnesses, finding.flaw, {trial, finding.message});
        expansion.by_task[finding.flaw].try_emplace(runner.scenario().tasks[finding.task].name, trial);
      }
      if (reductions_[reduced].faults > 0 && !twins_[reduced].empty())
        expansion.successors.push_back({trial, runner.fingerprint()});
      result_.baselines.push_back(runner.log());
      gather(std::move(expansion));
    }
  }

  void deepen() {
    const std::vector<Trial> parents = std::exchange(frontier_, {});
    seen_.clear();
    std::vector<Expander> expanders(options_.jobs, Expander{reductions_, result_.baselines, options_});
    run_in_order(parents.size(), options_.jobs, 16,
                 [&](std::size_t thread, std::size_t first, std::size_t last) {
                   std::vector<Expansion> expansions;
                   for (std::size_t index = first; index < last; ++index) {
                     expanders[thread].expand(parents[index]);
                     expansions.push_back(expanders[thread].take_expansion());
                   }
                   return [this, last, total = parents.size(), expansions = std::move(expansions)]() mutable {
                     for (Expansion& expansion : expansions) {
                       if (goes_on()) gather(std::move(expansion));
                     }
                     if (options_.progress)
                       options_.progress(static_cast<double>(last), static_cast<double>(total));
                     return goes_on();
                   };
                 });
  }

  void gather(Expansion expansion) {
    result_.runs += expansion.runs;
    result_.facts += expansion.facts;
    for (const auto& [flaw, witnesses] : expansion.witnesses) {
      for (const auto& [combination, witness] : witnesses) offer(result_.witnesses, flaw, witness);
      given_up_ = given_up_ || (gives_up_at_ && gives_up_at_(flaw));
    }
    for (const auto& [flaw, trials] : expansion.by_task) {
      for (const auto& [task, trial] : trials) add_for_twins(result_.by_task[flaw], task, trial);
    }
    for (Successor& successor : expansion.successors) {
      if (seen_.insert(successor.fingerprint).second) frontier_.push_back(std::move(successor.trial));
    }
  }

  void add_for_twins(std::map<std::string, Trial>& by_task, const std::string& task,
                     const Trial& trial) const {
    const std::vector<Task>& tasks = reductions_[trial.reduced].scenario.tasks;
    const auto place = static_cast<std::size_t>(std::ranges::find(tasks, task, &Task::name) - tasks.begin());
    for (const std::size_t twin : twins_[trial.reduced]) {
      const auto [entry, is_new] = by_task.try_emplace(reductions_[twin].scenario.tasks[place].name, trial);
      if (is_new) entry->second.reduced = twin;
    }
  }

  std::span<const ReducedScenario> reductions_;
  const CheckOptions& options_;
  const std::function<bool(const Flaw&)>& gives_up_at_;
  std::vector<std::vector<std::size_t>> twins_;
  SearchResult result_;
  std::vector<Trial> frontier_;
  std::unordered_set<std::uint64_t> seen_;
  bool given_up_ = false;
};

}  // namespace

bool applies(FaultKind kind, const Description& description, WorkerId worker) {
  const Scenario& scenario = description.scenario;
  const auto has_children = [&](const WorkerName& name) {
    return description.groups[name.group].has_children;
  };
  if (kind == FaultKind::OwnFaults) {
    const auto crashes = [](const Task& task) {
      return std::ranges::any_of(task.failures, topology::is_crash);
    };
    return !scenario.faults.empty() || !scenario.deploys.empty() || scenario.has_outages() ||
           std::ranges::any_of(scenario.tasks, crashes);
  }
  if (kind == FaultKind::MemoryAlarm) return description.broker.has_memory_alarm;
  if (kind == FaultKind::BrokerFailover &&
      !std::ranges::all_of(description.queues, &QueueRules::can_fail_over))
    return false;
  if (broker_fault_of(kind)) return description.broker.can_go_down;
  if (kind == FaultKind::ConnectionLost) return description.broker.can_lose_connections;
  if (kind != FaultKind::ChildKilled && kind != FaultKind::WorkerPoison) return true;
  return worker != kNone ? has_children(scenario.workers[worker])
                         : std::ranges::any_of(scenario.workers, has_children);
}

SearchResult search(std::span<const ReducedScenario> reductions, const CheckOptions& options,
                    const std::function<bool(const Flaw&)>& gives_up_at) {
  return Search{reductions, options, gives_up_at}.run();
}

std::vector<Combination> smallest_of(const std::set<Combination>& combinations) {
  std::vector<Combination> smallest;
  for (const Combination& combination : combinations) {
    const auto is_part = [&](const Combination& other) {
      return other != combination && std::ranges::includes(combination, other);
    };
    if (std::ranges::none_of(combinations, is_part)) smallest.push_back(combination);
  }
  std::ranges::stable_sort(smallest, {}, &Combination::size);
  return smallest;
}

}  // namespace acksim::check
