#include "study/check/explorer.hpp"

#include <algorithm>

#include "sim/interrupt.hpp"
#include "study/check/fault_kinds.hpp"
#include "study/check/runner.hpp"

namespace acksim::check {
namespace {

constexpr std::int64_t kFactsOfOneAdvance = 2'000'000;
constexpr std::int64_t kMostFactsOfOneParent = kMostFacts / 4;

std::uint32_t complexity_of(const Trial& trial, const Finding& finding, const MessageLog& log) {
  std::uint32_t complexity = 0;
  for (const Injection& injection : trial.injections) {
    const bool at_commit = injection.point && (injection.point->point == Point::BeforeCommit ||
                                               injection.point->point == Point::AfterCommit);
    if (!at_commit && !injection.is_poison()) complexity += injection.point ? 1 : 2;
    if (injection.grace != kNever) ++complexity;
  }
  // Prefer a loss before the commit, which is worse, and a stale pop with a late arrival, which is likelier.
  if (is_loss(finding.flaw.harm) && log.records()[finding.message - 1].effects > 0) complexity += 4;
  if (trial.arrivals.empty() == (finding.flaw.cause == Reason::StalePop)) complexity += 8;
  return complexity;
}

bool strikes_broker(const Injection& injection) { return broker_fault_of(injection.kind).has_value(); }

void add_once(std::vector<Flaw>& flaws, const Flaw& flaw) {
  if (std::ranges::count(flaws, flaw) == 0) flaws.push_back(flaw);
}

}  // namespace

/// Tries every next fault on one trial after another.
class Explorer::Expansion {
 public:
  Expansion(Explorer& explorer, const ReducedScenario& reduced, const CheckOptions& options)
      : explorer_(explorer), reduced_(reduced), options_(options), runner_(reduced) {
    runner_.pass_over_loops_of(explorer.baseline);
    for (const FaultKind kind : kFaultKinds) {
      if (broker_fault_of(kind) && can(kind)) broker_kinds_.push_back(kind);
    }
  }

  void run_baseline() {
    run(Runner::Seek::Outcome);
    explorer_.baseline = runner_.log();
    record_findings();
  }

  void expand(const Trial& parent) {
    trial_ = parent;
    most_facts_ = explorer_.facts + kMostFactsOfOneParent;
    runner_.run(parent, Runner::Seek::NextMoments);
    explorer_.facts += runner_.facts();
    inherited_ = runner_.findings(parent, explorer_.baseline, options_);
    const bool is_first = parent.injections.empty();
    may_strike_broker_ =
        is_first || (options_.strict && std::ranges::none_of(parent.injections, strikes_broker));
    // A broker that does not notice a death can hand a message to a worker that has just stopped reading. A
    // reduced workload would seldom have one arrive just then.
    tries_late_arrivals_ = is_first && has_one_task() && !description().broker.notices_deaths;
    const std::vector<Moment> moments = runner_.moments().found();
    const std::vector<Moment> reading_stops = late_reading_stops();
    std::vector<std::uint64_t> situations(moments.size());
    std::ranges::transform(moments, situations.begin(),
                           [&](const Moment& moment) { return runner_.situations().at(moment); });
    drains_.clear();

    added_flaws_.clear();
    trial_.injections.emplace_back();
    for (std::size_t index = 0; index < moments.size(); ++index) inject_at(moments[index], situations[index]);
    if (std::ranges::all_of(parent.injections, &Injection::is_poison))
      poison_from(is_first ? 1 : parent.injections.back().message + 1);
    if (is_first && !description().queues.empty()) strike_publisher();
    for (const Moment& stop : reading_stops) {
      fault() = {.kind = FaultKind::WorkerKilled,
                 .worker = stop.worker,
                 .time = round_between(stop.time + 100ms, kNever)};
      attempt_with_late_arrival(stop.time);
    }
  }

 private:
  [[nodiscard]] const Description& description() const { return runner_.description(); }
  [[nodiscard]] bool has_one_task() const {
    return reduced_.scenario.tasks.size() == 1 && reduced_.scenario.workflows.empty();
  }
  [[nodiscard]] bool can(FaultKind kind, WorkerId worker = kNone) const {
    return options_.tries(kind) && applies(kind, description(), worker);
  }
  [[nodiscard]] std::vector<Moment> late_reading_stops() const {
    return tries_late_arrivals_ ? runner_.moments().reading_stops() : std::vector<Moment>{};
  }

  /// The one that is added to the parent's.
  Injection& fault() { return trial_.injections.back(); }

  [[nodiscard]] bool gets_further_faults() const {
    return std::ssize(trial_.injections) < reduced_.faults && trial_.arrivals.empty() &&
           (options_.strict || !strikes_broker(trial_.injections.back()));
  }

  void inject_at(const Moment& moment, std::uint64_t situation) {
    const auto inject = [&](FaultKind kind, std::uint32_t message = 0) {
      if (!broker_fault_of(kind) && !can(kind, moment.worker)) return;
      fault() = {kind, moment.worker, moment.point, moment.time, message};
      unless_known(stir(stir(situation, static_cast<std::uint64_t>(kind)), message),
                   [&] { kind == FaultKind::TermThenKill ? terminate() : attempt(); });
    };
    if (!moment.beside_point) inject(FaultKind::WorkerKilled);
    inject(FaultKind::ConnectionLost);
    if (moment.is_brief || moment.later > 0) return;
    if (!moment.point && may_strike_broker_) std::ranges::for_each(broker_kinds_, inject);
    if (moment.point) inject(FaultKind::ChildKilled);
    for (std::uint32_t message = 1; !moment.beside_point && moment.running >> message != 0; ++message) {
      if ((moment.running >> message & 1U) != 0) inject(FaultKind::ChildKilled, message);
    }
    inject(FaultKind::TermThenKill);
    if (moment.point && moment.point->point == Point::AfterCommit) inject(FaultKind::Exception);
  }

  /// Where this fault has struck the same situation before, it runs only if that can tell something new: that
  /// these kinds of fault lead to one of its flaws too, or what comes of further faults.
  /// Either way it returns the flaws that the fault adds.
  const std::vector<Flaw>& unless_known(std::uint64_t key, auto strike) {
    const auto [entry, is_new] = explorer_.tried_.try_emplace(key);
    Tried& tried = entry->second;
    if (!is_new && tried.flaws.empty() && !gets_further_faults()) return tried.flaws;
    if (!is_new || gets_further_faults()) {
      Combination kinds = trial_.combination();
      const auto is_part = [&](const Combination& other) { return std::ranges::includes(kinds, other); };
      const auto is_known = [&](const Flaw& flaw) {
        return std::ranges::any_of(explorer_.witnesses.at(flaw),
                                   [&](const auto& witness) { return is_part(witness.first); });
      };
      if (gets_further_faults() ? std::ranges::any_of(tried.continued_as, is_part)
                                : std::ranges::all_of(tried.flaws, is_known))
        return tried.flaws;
      if (gets_further_faults()) tried.continued_as.push_back(std::move(kinds));
    }
    std::swap(added_flaws_, tried.flaws);
    strike();
    std::swap(added_flaws_, tried.flaws);
    return tried.flaws;
  }

  /// First lets the worker drain, to learn at which moments of the drain a KILL could come.
  void terminate() {
    attempt(Runner::Seek::NextMoments);
    if (explorer_.has_given_up_) return;
    const Time term = runner_.moments().struck();
    const std::vector<Moment> reading_stops = late_reading_stops();
    // Of the TERMs that lead to the same drain, the earliest already covers every moment for the KILL.
    const auto [drain, is_new] = drains_.try_emplace(runner_.fingerprint());
    if (is_new) {
      for (const Time grace : runner_.moments().graces(reduced_.least_grace)) {
        fault().grace = grace;
        const std::uint64_t situation =
            runner_.situations().at({.worker = fault().worker, .time = term + grace});
        for (const Flaw& flaw : unless_known(situation, [&] { attempt(); })) add_once(drain->second, flaw);
      }
    }
    for (const Flaw& flaw : drain->second) add_once(added_flaws_, flaw);
    for (const Moment& stop : reading_stops) {
      fault().grace = std::max(reduced_.least_grace, round_between(stop.time + 100ms - term, kNever));
      attempt_with_late_arrival(stop.time);
    }
  }

  void poison_from(std::uint32_t first) {
    for (const FaultKind kind : {FaultKind::Poison, FaultKind::WorkerPoison}) {
      for (std::uint32_t message = first; can(kind) && message <= explorer_.baseline.records().size();
           ++message) {
        fault() = {.kind = kind, .message = message};
        attempt();
      }
    }
  }

  /// The broker goes down while the first message is on its way, then its confirm, and before one more.
  void strike_publisher() {
    const Time trip = description().costs(description().queues.front()).of(Cost::PublishToQueue);
    for (const Time time : {trip / 2, trip * 3 / 2}) {
      for (const FaultKind kind : broker_kinds_) {
        fault() = {.kind = kind, .worker = 0, .time = time};
        attempt();
      }
    }
    if (!has_one_task() || explorer_.baseline.records().empty()) return;
    const Time last = explorer_.baseline.records().back().published;
    for (const FaultKind kind : broker_kinds_) {
      fault() = {.kind = kind, .worker = 0, .time = std::chrono::floor<std::chrono::seconds>(last) + 1s};
      attempt_with_late_arrival(fault().time);
    }
  }

  void attempt_with_late_arrival(Time after) {
    const std::vector<MessageRecord>& records = explorer_.baseline.records();
    if (!options_.tries(fault().kind) || records.empty() || records.back().published > after) return;
    for (const MessageRecord& record : records) trial_.arrivals.push_back(record.published);
    trial_.arrivals.push_back(round_between(after, after + 20ms));
    attempt();
    trial_.arrivals.clear();
  }

  void attempt(Runner::Seek seek = Runner::Seek::Outcome) {
    if (explorer_.facts > most_facts_ || is_raised(options_.interrupt)) explorer_.has_given_up_ = true;
    if (explorer_.has_given_up_) return;
    run(gets_further_faults() ? std::max(seek, Runner::Seek::Fingerprint) : seek);
    record_findings();
    if (!gets_further_faults() || runner_.log().is_endless()) return;
    std::uint64_t fingerprint = runner_.fingerprint();
    for (const FaultKind kind : trial_.combination())
      fingerprint = stir(fingerprint, static_cast<std::uint64_t>(kind));
    if (explorer_.continued_.insert(fingerprint).second) explorer_.children_.push_back(trial_);
  }

  void run(Runner::Seek seek) {
    runner_.run(trial_, seek);
    ++explorer_.runs;
    explorer_.facts += runner_.facts();
  }

  void record_findings() {
    for (const Finding& finding : runner_.findings(trial_, explorer_.baseline, options_)) {
      if (std::ranges::count(inherited_, finding) > 0) continue;
      add_once(added_flaws_, finding.flaw);
      explorer_.first_trials.try_emplace({finding.flaw, finding.task}, trial_);
      offer(explorer_.witnesses, finding.flaw,
            {trial_, finding.message,
             trial_.injections.empty() ? 0 : complexity_of(trial_, finding, runner_.log())});
    }
  }

  Explorer& explorer_;
  const ReducedScenario& reduced_;
  const CheckOptions& options_;
  Runner runner_;
  std::vector<FaultKind> broker_kinds_;  // Those to try.
  Trial trial_;

  // Of the parent.
  std::vector<Finding> inherited_;
  std::unordered_map<std::uint64_t, std::vector<Flaw>> drains_;  // The flaws that the KILLs of each add.
  std::int64_t most_facts_ = 0;
  bool may_strike_broker_ = false;
  bool tries_late_arrivals_ = false;

  std::vector<Flaw> added_flaws_;  // By the fault at hand.
};

void offer(Witnesses& witnesses, const Flaw& flaw, const Witness& witness) {
  const Combination kinds = witness.trial.combination();
  std::map<Combination, Witness>& known = witnesses[flaw];
  const auto is_better = [&](const auto& other) {
    return other.first == kinds ? other.second.complexity <= witness.complexity
                                : std::ranges::includes(kinds, other.first);
  };
  if (std::ranges::none_of(known, is_better)) known.insert_or_assign(kinds, witness);
}

Explorer::Explorer(const ReducedScenario& reduced, const CheckOptions& options) {
  Expansion{*this, reduced, options}.run_baseline();
  if (reduced.faults > 0) parents_.emplace_back();
}

void Explorer::advance(const ReducedScenario& reduced, const CheckOptions& options) {
  Expansion expansion{*this, reduced, options};
  const std::int64_t enough = facts + kFactsOfOneAdvance;
  while (next_ < parents_.size() && facts < enough && !has_given_up_) expansion.expand(parents_[next_++]);
  if (next_ < parents_.size() || has_given_up_) return;
  widths_.push_back(std::exchange(next_, 0));
  parents_ = std::exchange(children_, {});
  continued_ = {};
  if (is_done()) tried_ = {};
}

std::pair<std::size_t, std::size_t> Explorer::progress(std::int64_t faults) const {
  if (faults >= depth()) return {next_, parents_.size()};
  const std::size_t width = widths_[static_cast<std::size_t>(faults)];
  return {width, width};
}

}  // namespace acksim::check
