#include "study/trace/attempts.hpp"

namespace acksim {

void AttemptRecorder::note(const Fact& fact) {
  const auto row_of_execution = [&]() -> Attempt& { return open_[fact.message][fact.execution - 1]; };
  switch (fact.kind) {
    case FactKind::Published:
      open_[fact.message].push_back({.message = fact.message,
                                     .task = fact.task,
                                     .queue = fact.queue,
                                     .published = fact.published,
                                     .parent = fact.parent});
      break;
    case FactKind::Started: {
      std::vector<Attempt>& rows = open_[fact.message];
      rows.resize(fact.execution);
      rows.back() = {.message = fact.message,
                     .task = fact.task,
                     .queue = fact.queue,
                     .worker = fact.worker,
                     .retries = fact.retries,
                     .redelivered = fact.redelivered,
                     .published = fact.published,
                     .started = fact.time,
                     .parent = rows.front().parent};
      break;
    }
    case FactKind::Committed: row_of_execution().committed = fact.time; break;
    case FactKind::Ended: {
      Attempt& row = row_of_execution();
      row.outcome = fact.outcome;
      if (has_finish(fact)) row.finished = fact.time;
      break;
    }
    case FactKind::Settled: {
      auto node = open_.extract(fact.message);
      for (Attempt& row : node.mapped()) row.fate = fact.fate;
      sink_(node.mapped());
      break;
    }
    default: break;
  }
}

}  // namespace acksim
