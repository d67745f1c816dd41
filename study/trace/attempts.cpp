#include "study/trace/attempts.hpp"

namespace acksim {
namespace {

/// What the rows of one message have in common.
Attempt untouched(const Attempt& row) {
  return {.message = row.message, .task = row.task, .published = row.published, .parent = row.parent};
}

}  // namespace

Interest AttemptRecorder::interest() const {
  using enum FactKind;
  return {{Published, Started, Committed, Ended, Settled}};
}

void AttemptRecorder::note(const Fact& fact) {
  const auto row_of_execution = [&]() -> Attempt& { return open_.at(fact.message)[fact.execution - 1]; };
  switch (fact.kind) {
    case FactKind::Published: {
      auto& rows = open_.insert(fact.message);
      rows.clear();
      rows.push_back({.message = fact.message,
                      .task = fact.task,
                      .queue = fact.queue,
                      .published = fact.published,
                      .parent = fact.parent});
      break;
    }
    case FactKind::Started: {
      auto& rows = open_.at(fact.message);
      if (rows.size() != fact.execution) rows.resize(fact.execution, untouched(rows.front()));
      Attempt& row = rows.back();
      row.queue = fact.queue;
      row.worker = fact.worker;
      row.retries = fact.retries;
      row.redelivered = fact.redelivered;
      row.started = fact.time;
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
      auto& rows = open_.at(fact.message);
      for (Attempt& row : rows) row.fate = fact.fate;
      sink_(rows);
      open_.erase(fact.message);
      break;
    }
    default: break;
  }
}

}  // namespace acksim
