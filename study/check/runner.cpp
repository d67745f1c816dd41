#include "study/check/runner.hpp"

#include "sim/random.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::check {

void Runner::run(const Trial& trial, Seek seek) {
  const ReducedScenario& reduced = reductions_[trial.reduced];
  if (std::exchange(reduced_, trial.reduced) != trial.reduced) scenario_ = reduced.scenario;
  set_up(trial, reduced, scenario_);
  seek_ = seek;
  facts_ = 0;
  is_over_limit_ = false;
  log_.begin();
  if (seek == Seek::NextMoments) moments_.begin(trial, scenario_);
  fingerprint_ = trial.reduced;
  for (const FaultKind kind : trial.combination())
    fingerprint_ = Random{fingerprint_}.keyed(static_cast<std::uint64_t>(kind))();

  Simulation simulation{scenario_};
  const Ending& ending = simulation.run(1, *this).ending;
  log_.end(ending);
  if (seek == Seek::NextMoments) moments_.end(ending.time);
}

void Runner::note(const Fact& fact) {
  using enum FactKind;
  if (fact.kind == Depth) return;
  ++facts_;
  if (fact.execution > reductions_[reduced_].most_executions) is_over_limit_ = true;
  log_.note(fact);
  if (seek_ == Seek::NextMoments) moments_.note(fact);
  if (fact.kind == PointReached || fact.kind == Signalled || fact.kind == WindowChanged) return;
  const std::uint64_t what = static_cast<std::uint64_t>(fact.kind) << 56 |
                             static_cast<std::uint64_t>(fact.reason) << 48 |
                             std::uint64_t{fact.message} << 32 | fact.worker;
  fingerprint_ = Random{fingerprint_ ^ what}();
}

}  // namespace acksim::check
