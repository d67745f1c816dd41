#include "study/trace/highlights.hpp"

namespace acksim {

void HighlightTally::list(std::uint32_t message, bool is_lost, Time time) {
  const auto is_same = [&](const HarmedMessage& known) {
    return known.message == message && known.is_lost == is_lost;
  };
  if (found_.has_more_harmed || std::any_of(found_.harmed.rbegin(), found_.harmed.rend(), is_same)) return;
  found_.has_more_harmed = found_.harmed.size() == Highlights::kMostHarmed;
  if (!found_.has_more_harmed) found_.harmed.push_back({message, is_lost, time});
}

void HighlightTally::count_harm(WorkerId id) {
  if (id != kNone) ++worker(id).harms;
}

void HighlightTally::on_signal(WorkerId id, Reason reason) {
  if (reason != Reason::Deploy && reason != Reason::Autoscaler) worker(id).has_fault = true;
}

Highlights::Worker& HighlightTally::worker(WorkerId id) {
  if (id >= found_.workers.size()) found_.workers.resize(id + 1);
  return found_.workers[id];
}

}  // namespace acksim
