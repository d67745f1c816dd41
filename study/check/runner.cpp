#include "study/check/runner.hpp"

namespace acksim::check {
namespace {

std::uint64_t workload_of(const Trial& trial) {
  std::uint64_t hash = 0;
  for (const Injection& injection : trial.injections) {
    if (injection.is_poison())
      hash = stir(stir(hash, static_cast<std::uint64_t>(injection.kind)), injection.message);
  }
  for (const Time time : trial.arrivals) hash = stir(hash, static_cast<std::uint64_t>(time.count()));
  return hash;
}

}  // namespace

void Runner::run(const Trial& trial, Seek seek) {
  // Building the simulation takes longer than a run. It can take new faults, but not new tasks.
  if (const std::uint64_t workload = workload_of(trial); !simulation_ || workload != workload_) {
    workload_ = workload;
    set_up_tasks(trial, reduced_, scenario_);
    simulation_.emplace(scenario_);
  }
  set_up_faults(trial, scenario_);
  seek_ = seek;
  work_ = {};
  may_stop_at_loops_ = baseline_ != nullptr && baseline_->is_endless() && trial.arrivals.empty();
  fingerprint_ = 0;
  is_over_limit_ = false;
  log_.begin();
  if (seek == Seek::NextMoments) {
    moments_.begin(trial, scenario_);
    situations_.begin(trial);
  }

  const Ending& ending = simulation_->watch(1, *this);
  log_.end(ending);
  if (seek == Seek::NextMoments) {
    moments_.end(ending.time);
    situations_.end();
  }
}

Interest Runner::interest() const {
  if (seek_ == Seek::Outcome)
    return {MessageRecord::needs() | FactKinds{FactKind::Published, FactKind::WorkflowBroken}};
  return {seek_ == Seek::Fingerprint ? FactKinds::all_but_points() : FactKinds::all()};
}

bool Runner::has_seen_enough() const {
  work_.count_look();
  return is_over_limit_ || (may_stop_at_loops_ && log_.only_repeats(*baseline_));
}

void Runner::note(const Fact& fact) {
  using enum FactKind;
  if (fact.kind == Depth) return;
  work_.count_fact();
  if (fact.execution > reduced_.most_executions) is_over_limit_ = true;
  if (seek_ == Seek::NextMoments) {
    moments_.note(fact, situations_.size());
    situations_.note(fact);
  }
  if (fact.kind == PointReached || fact.kind == Signalled || fact.kind == WindowChanged) return;
  log_.note(fact);
  if (seek_ != Seek::Outcome) fingerprint_ = stir(fingerprint_, gist_of(fact));
}

}  // namespace acksim::check
