#include "study/check/search.hpp"

#include <algorithm>
#include <unordered_set>

#include "models/topology/handling.hpp"
#include "sim/interrupt.hpp"
#include "study/check/runner.hpp"
#include "study/run/in_order.hpp"

namespace acksim::checker {
namespace {

std::uint32_t obscurity_of(const Trial& trial, const Finding& finding, const Ledger& ledger) {
  std::uint32_t obscurity = 0;
  for (const Strike& strike : trial.strikes) {
    const bool at_commit = strike.point && (strike.point->point == Point::BeforeCommit ||
                                            strike.point->point == Point::AfterCommit);
    if (!at_commit && !strike.is_poison()) obscurity += strike.point ? 1 : 2;
    if (strike.grace != kNever) ++obscurity;
  }
  // A loss after the commit is a lesser loss. A stale pop that lasts a second is likelier than one in
  // passing.
  if (finding.flaw.harm == Harm::Lost && ledger.entries()[finding.message - 1].effects > 0) obscurity += 4;
  if (trial.arrivals.empty() == (finding.flaw.cause == Reason::StalePop)) obscurity += 8;
  return obscurity;
}

void offer(Witnesses& witnesses, const Flaw& flaw, const Witness& witness) {
  const auto [kept, is_new] = witnesses[flaw].try_emplace(witness.trial.combination(), witness);
  if (!is_new && witness.obscurity < kept->second.obscurity) kept->second = witness;
}

struct Successor {
  Trial trial;
  std::uint64_t fingerprint = 0;
};

/// What came of giving some trials one fault more.
struct Harvest {
  Witnesses witnesses;
  std::vector<Successor> successors;
  std::int64_t runs = 0;
  std::int64_t facts = 0;
};

/// Tries every next fault on a trial.
class Expander {
 public:
  Expander(std::span<const Bench> benches, std::span<const Ledger> baselines, const CheckOptions& options)
      : benches_(benches), baselines_(baselines), options_(&options), runner_(benches) {}

  void expand(const Trial& parent) {
    runner_.run(parent, Runner::Seek::NextMoments);
    const Moments moments = runner_.moments();
    drains_seen_.clear();
    for (const Moment& moment : moments.found()) strike_at(moment, parent);
    if (std::ranges::all_of(parent.strikes, &Strike::is_poison)) poison_each(parent);
    if (!takes_latecomer(parent)) return;
    for (const Moment& due : moments.lapses()) {
      const Time kill = round_between(due.time + 100ms, kNever);
      attempt_with_latecomer(
          parent.with({.kind = FaultKind::WorkerKilled, .worker = due.worker, .time = kill}), due.time);
    }
  }

  Harvest take_harvest() { return std::exchange(harvest_, {}); }

 private:
  void strike_at(const Moment& moment, const Trial& parent) {
    const auto with = [&](FaultKind kind, std::uint32_t message = 0) {
      return parent.with({kind, moment.worker, moment.point, moment.time, message});
    };
    const auto can = [&](FaultKind kind) {
      return applies(kind, benches_[parent.bench].scenario, moment.worker);
    };
    if (!moment.beside_point) attempt(with(FaultKind::WorkerKilled));
    if (can(FaultKind::ConnectionLost)) attempt(with(FaultKind::ConnectionLost));
    if (moment.is_later) return;
    if (!moment.beside_point && can(FaultKind::ChildKilled)) {
      if (moment.point) attempt(with(FaultKind::ChildKilled));
      for (std::uint32_t message = 1; moment.running >> message != 0; ++message) {
        if ((moment.running >> message & 1U) != 0) attempt(with(FaultKind::ChildKilled, message));
      }
    }
    if (options_->tries(FaultKind::TermThenKill))
      terminate(with(FaultKind::TermThenKill), takes_latecomer(parent));
    if (moment.point && moment.point->point == Point::AfterCommit) attempt(with(FaultKind::Exception));
  }

  /// First lets the worker drain, to learn at which moments of the drain a KILL could come.
  void terminate(Trial trial, bool with_latecomer) {
    attempt(trial, Runner::Seek::NextMoments);
    const Time least = benches_[trial.bench].least_grace;
    const Time term = runner_.moments().struck();
    const std::vector<Moment> lapses = with_latecomer ? runner_.moments().lapses() : std::vector<Moment>{};
    // The earliest TERM that leads to a drain allows every KILL that a later one does.
    if (drains_seen_.insert(runner_.fingerprint()).second) {
      for (const Time grace : runner_.moments().graces(least)) {
        trial.strikes.back().grace = grace;
        attempt(trial);
      }
    }
    for (const Moment& lapse : lapses) {
      trial.strikes.back().grace = std::max(least, round_between(lapse.time + 100ms - term, kNever));
      attempt_with_latecomer(trial, lapse.time);
    }
  }

  void poison_each(const Trial& parent) {
    const Scenario& scenario = benches_[parent.bench].scenario;
    const std::uint32_t first = parent.strikes.empty() ? 1 : parent.strikes.back().message + 1;
    for (const FaultKind kind : {FaultKind::Poison, FaultKind::WorkerPoison}) {
      if (!applies(kind, scenario, kNone)) continue;
      for (std::uint32_t message = first; message <= baselines_[parent.bench].entries().size(); ++message) {
        attempt(parent.with({.kind = kind, .message = message}));
      }
    }
  }

  /// On Redis a message is in danger if it arrives just after a worker has stopped reading. A cut-down
  /// workload would seldom have one there by itself.
  [[nodiscard]] bool takes_latecomer(const Trial& parent) const {
    const Scenario& scenario = benches_[parent.bench].scenario;
    return scenario.broker.kind == BrokerKind::Redis && scenario.tasks.size() == 1 && parent.strikes.empty();
  }

  void attempt_with_latecomer(Trial trial, Time after) {
    for (const Ledger::Entry& entry : baselines_[trial.bench].entries())
      trial.arrivals.push_back(entry.published);
    if (trial.arrivals.empty() || trial.arrivals.back() > after) return;
    trial.arrivals.push_back(round_between(after, after + 20ms));
    attempt(trial);
  }

  void attempt(const Trial& trial, Runner::Seek seek = Runner::Seek::Outcome) {
    if (!options_->tries(trial.strikes.back().kind)) return;
    runner_.run(trial, seek);
    ++harvest_.runs;
    harvest_.facts += runner_.facts();
    const Ledger& ledger = runner_.ledger();
    for (const Finding& finding : ledger.findings(trial, baselines_[trial.bench])) {
      offer(harvest_.witnesses, finding.flaw, {trial, finding.message, obscurity_of(trial, finding, ledger)});
    }
    if (std::ssize(trial.strikes) < benches_[trial.bench].faults && !ledger.is_endless() &&
        trial.arrivals.empty()) {
      harvest_.successors.push_back({trial, runner_.fingerprint()});
    }
  }

  std::span<const Bench> benches_;
  std::span<const Ledger> baselines_;
  const CheckOptions* options_;
  Runner runner_;
  std::unordered_set<std::uint64_t> drains_seen_;
  Harvest harvest_;
};

class Search {
 public:
  Search(std::span<const Bench> benches, const CheckOptions& options,
         const std::function<bool(const Flaw&)>& gives_up_at)
      : benches_(benches), options_(options), gives_up_at_(gives_up_at) {}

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
    Runner runner{benches_};
    for (std::size_t bench = 0; bench < benches_.size(); ++bench) {
      const Trial trial{.bench = bench};
      runner.run(trial);
      Harvest harvest{.runs = 1};
      for (const Finding& finding : runner.ledger().findings(trial, runner.ledger()))
        offer(harvest.witnesses, finding.flaw, {trial, finding.message});
      if (benches_[bench].faults > 0) harvest.successors.push_back({trial, runner.fingerprint()});
      result_.baselines.push_back(runner.ledger());
      gather(std::move(harvest));
    }
  }

  void deepen() {
    const std::vector<Trial> parents = std::exchange(frontier_, {});
    seen_.clear();
    std::vector<Expander> expanders(options_.jobs, Expander{benches_, result_.baselines, options_});
    run_in_order(parents.size(), options_.jobs, 16,
                 [&](std::size_t thread, std::size_t first, std::size_t last) {
                   std::vector<Harvest> harvests;
                   for (std::size_t index = first; index < last; ++index) {
                     expanders[thread].expand(parents[index]);
                     harvests.push_back(expanders[thread].take_harvest());
                   }
                   return [this, last, total = parents.size(), harvests = std::move(harvests)]() mutable {
                     for (Harvest& harvest : harvests) {
                       if (goes_on()) gather(std::move(harvest));
                     }
                     if (options_.progress)
                       options_.progress(static_cast<double>(last), static_cast<double>(total));
                     return goes_on();
                   };
                 });
  }

  void gather(Harvest harvest) {
    result_.runs += harvest.runs;
    result_.facts += harvest.facts;
    for (const auto& [flaw, witnesses] : harvest.witnesses) {
      for (const auto& [combination, witness] : witnesses) offer(result_.witnesses, flaw, witness);
      given_up_ = given_up_ || (gives_up_at_ && gives_up_at_(flaw));
    }
    for (Successor& successor : harvest.successors) {
      if (seen_.insert(successor.fingerprint).second) frontier_.push_back(std::move(successor.trial));
    }
  }

  std::span<const Bench> benches_;
  const CheckOptions& options_;
  const std::function<bool(const Flaw&)>& gives_up_at_;
  SearchResult result_;
  std::vector<Trial> frontier_;
  std::unordered_set<std::uint64_t> seen_;
  bool given_up_ = false;
};

}  // namespace

bool applies(FaultKind kind, const Scenario& scenario, WorkerId worker) {
  const auto is_celery = [&](const WorkerName& name) {
    return topology::is_celery(scenario.groups[name.group]);
  };
  if (kind == FaultKind::ConnectionLost) return scenario.broker.kind != BrokerKind::Redis;
  if (kind != FaultKind::ChildKilled && kind != FaultKind::WorkerPoison) return true;
  return worker != kNone ? is_celery(scenario.workers[worker])
                         : std::ranges::any_of(scenario.workers, is_celery);
}

SearchResult search(std::span<const Bench> benches, const CheckOptions& options,
                    const std::function<bool(const Flaw&)>& gives_up_at) {
  return Search{benches, options, gives_up_at}.run();
}

std::vector<Combination> smallest_of(const std::map<Combination, Witness>& witnesses) {
  std::vector<Combination> smallest;
  for (const auto& entry : witnesses) {
    const Combination& combination = entry.first;
    const auto is_part = [&](const auto& other) {
      return other.first != combination && std::ranges::includes(combination, other.first);
    };
    if (std::ranges::none_of(witnesses, is_part)) smallest.push_back(combination);
  }
  std::ranges::stable_sort(smallest, {}, &Combination::size);
  return smallest;
}

}  // namespace acksim::checker
