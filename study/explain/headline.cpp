#include "study/explain/headline.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/explain/harm_causes.hpp"
#include "study/explain/loops.hpp"
#include "study/explain/recorded_facts.hpp"
#include "study/explain/unfinished.hpp"
#include "study/text/words.hpp"

namespace acksim::explain {
namespace {

/// Empty unless it counts as a success without one execution that did its work.
std::string idle_success(RecordedFacts facts) {
  const RecordedFact* lock = last_such(facts, [](const Fact& f) { return f.reason == Reason::LockSkips; });
  if (lock != nullptr && last_of(facts, FactKind::Committed, FactKind::CommitRefused) == nullptr)
    return "succeeded without doing its work: " + lock_clause(*lock);
  if (last_such(facts, [](const Fact& f) { return f.kind == FactKind::Ended && f.first; }) != nullptr)
    return {};
  return "was skipped as a duplicate: a success was stored under its id, though no execution of it had "
         "ended well";
}

/// " after 18 s: 16 s held by w3 and 2 s running"
std::string success(const Record& record, const Wording& wording) {
  const RecordedFacts facts = record.facts();
  const RecordedFact* end =
      last_such(facts, [](const Fact& f) { return f.kind == FactKind::Ended && f.first; });
  if (end == nullptr) return {};
  const Fact& ok = end->fact;
  const RecordedFact* start = last_such(
      facts, [&](const Fact& f) { return f.kind == FactKind::Started && f.delivery == ok.delivery; });
  const RecordedFact* delivery = last_such(
      facts, [&](const Fact& f) { return f.kind == FactKind::Delivered && f.delivery == ok.delivery; });
  const Time latency = ok.time - ok.published;
  std::vector<std::string> parts;
  const auto add = [&](Time part, const std::string& how) {
    if (part > 0ns && part >= latency / 50) parts.push_back(text::duration(part) + ' ' + how);
  };
  if (start != nullptr && delivery != nullptr) {
    const Time ready = delivery->fact.time - delivery->waited;
    add(ready - ok.published, record.deliveries() > 1 ? "on earlier deliveries" : "on its way to the queue");
    add(delivery->waited, "in " + wording.queue(ok.queue));
    const auto ran_before = [&](const Fact& f) {
      return f.kind == FactKind::Ended && f.delivery == ok.delivery && f.execution < ok.execution;
    };
    add(ok.started - start->waited - delivery->fact.time,
        last_such(facts, ran_before) != nullptr         ? "in the worker before its last retry"
        : last_of(facts, FactKind::Deferred) != nullptr ? "until it was due"
                                                        : "on its way to the worker");
    add(start->waited, "held by " + wording.worker(ok.worker));
  }
  std::string outline =
      fmt::format("{} after {}", ok.execution > 1 ? fmt::format(" at execution {},", ok.execution) : "",
                  text::duration(latency));
  if (parts.empty()) return outline;
  add(ok.time - ok.started, "running");
  return outline + ": " + text::listed(parts);
}

}  // namespace

std::string headline_of(const Story& story, const Record& record, const Surroundings& surroundings,
                        const Wording& wording, const Ending& ending) {
  const auto loop = std::ranges::find(ending.loops, story.message, &Loop::message);
  if (loop != ending.loops.end()) return loop_headline(*loop, wording);

  const auto cause = [&](HarmKind harm) { return cause_of(harm, record, wording); };
  const std::string message = wording.message(story.message, record.facts().front().fact.task);
  std::string repeated;
  if (story.views.effects > 1) {
    repeated =
        fmt::format("took effect {}: {}", text::times(story.views.effects), cause(HarmKind::DuplicateEffect));
  } else if (story.views.external_effects > 1) {
    repeated = fmt::format("had its external effect {}: {}", text::times(story.views.external_effects),
                           cause(HarmKind::DuplicateExternalEffect));
  } else if (last_such(record.facts(), [](const Fact& f) {
               return (f.kind == FactKind::Committed || f.kind == FactKind::ExternalEffect) && !f.first;
             }) != nullptr) {
    repeated = "repeated an effect: " + cause_of_repeat(record);
  }
  std::string fate;
  switch (story.fate) {
    case Fate::Succeeded:
      if (const std::string idle = idle_success(record.facts()); !idle.empty() && repeated.empty())
        return text::sentence(message + ' ' + idle);
      return text::sentence(message + ' ' +
                            (repeated.empty() ? "succeeded" + success(record, wording) : repeated));
    case Fate::Lost: fate = "was lost: " + cause(HarmKind::Lost); break;
    case Fate::Dropped: fate = "was dropped: " + cause(HarmKind::Dropped); break;
    case Fate::Failed: fate = "failed: " + cause(HarmKind::Failed); break;
    case Fate::Unfinished:
      fate = "is unfinished: " + why_unfinished(record, surroundings, wording, ending);
      break;
  }
  return text::sentence(message + ' ' + fate) + (repeated.empty() ? "" : " It " + repeated + '.');
}

}  // namespace acksim::explain
