#include "study/metrics/tallies.hpp"

#include <algorithm>

namespace acksim {

Tallies::Tallies(const Scenario& scenario)
    : stretches_(scenario.over_time
                     ? std::make_unique<Stretches>(scenario, *scenario.over_time, Routes{scenario})
                     : nullptr),
      collector_(scenario, stretches_.get()),
      waits_(scenario),
      incidents_(scenario),
      workflows_(scenario, stretches_.get()),
      fleet_(scenario),
      resources_(scenario) {
  if (stretches_ && scenario.until != kNever) stretches_->require_room(scenario.until);
}

void Tallies::reset() {
  if (stretches_) stretches_->reset();
  collector_.reset();
  waits_.reset();
  incidents_.reset();
  workflows_.reset();
  fleet_.reset();
  resources_.reset();
  highlights_.reset();
}

Time Tallies::enter_stretch(Time next, Time last) {
  stretches_->require_room(next);
  while (stretches_->ends() <= next && stretches_->ends() < last) end_stretch(stretches_->ends());
  return stretches_->ends() < last ? stretches_->ends() - 1ns : last;
}

void Tallies::end_stretch(Time end) {
  const Time began = stretches_->began();
  double* const row = stretches_->open_row();
  collector_.end_stretch(row);
  waits_.write_sums(row);
  workflows_.write_counts(row);
  stretches_->close_row(end);
  fleet_.end_stretch(began, end, row);
  resources_.end_stretch(began, end, row);
}

void Tallies::finish_work(RunResult& result, Time now) {
  const Time last_work = collector_.finish(result);
  fleet_.end_work(collector_.first_published(), last_work);
  collector_.finish_queues(result);
  waits_.finish(result);
  incidents_.finish(result.findings);
  workflows_.finish(result);
  result.highlights = highlights_.found();
  resources_.finish(now, result.values.data());
}

void Tallies::finish_fleet(RunResult& result, Time end) {
  if (stretches_) {
    enter_stretch(end, end);
    end_stretch(end);
    stretches_->finish(result);
  }
  fleet_.finish(end, result.values.data());
}

}  // namespace acksim
