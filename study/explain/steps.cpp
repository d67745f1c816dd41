#include "study/explain/steps.hpp"

#include <fmt/format.h>

#include "study/explain/step_writer.hpp"
#include "study/text/words.hpp"

namespace acksim::explain {

std::vector<Step> steps_of(const Record& record, const Wording& wording) {
  using enum FactKind;
  std::vector<Step> steps;
  for (std::size_t index = 0; index < record.facts().size(); ++index) {
    const RecordedFact& recorded = record.facts()[index];
    if (recorded.skipped > 0) {
      steps.push_back(
          {recorded.fact.time,
           fmt::format("({} of the same {} left out.)", text::counted(recorded.skipped, "more round"),
                       recorded.skipped == 1 ? "is" : "are"),
           "", steps.back().views});
    }
    const StepWriter writer{record, index, wording, steps};
    const FactKind kind = recorded.fact.kind;
    if (kind <= Settled) {
      tell_of_message(writer);
    } else if (kind <= Forgotten) {
      tell_of_delivery(writer);
    } else if (kind <= Ended || kind == LockHeld || kind == LockTaken || kind == TurnedAway ||
               kind == Slowed) {
      tell_of_execution(writer);
    } else {
      tell_of_worker(writer);
    }
  }
  return steps;
}

}  // namespace acksim::explain
