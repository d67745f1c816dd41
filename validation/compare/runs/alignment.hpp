#pragma once

#include <atomic>
#include <span>

#include "validation/compare/runs/evidence.hpp"

// Lines a real run up with the prediction, in time and message by message.
namespace acksim::validation {

/// What moves the run's times onto the scenario's clock.
Time shift_of(const Scenario& scenario, const MeasuredRun& run, const Evidence& evidence,
              const ObservedRun& predicted, const std::atomic<bool>* interrupt);

Attempt shifted(Attempt row, Time shift);

/// Narrows the view to the messages that have a record, if some that the prediction runs have none.
void find_missing(RealRun& run, const Scenario& scenario, std::span<const Attempt> rows,
                  const ObservedRun& predicted, const std::atomic<bool>* interrupt);

/// The most by which a message was published before or after its stated time.
Time drift_of(const Scenario& scenario, const RealRun& run, const ObservedRun& predicted);

}  // namespace acksim::validation
