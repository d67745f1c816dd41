#include "study/explain/unfinished.hpp"

#include <fmt/format.h>

#include "study/explain/harm_causes.hpp"
#include "study/explain/loops.hpp"
#include "study/explain/recorded_facts.hpp"
#include "study/text/words.hpp"
#include "study/topology/handling.hpp"
#include "study/topology/hazards.hpp"

namespace acksim::explain {
namespace {

class Whereabouts {
 public:
  Whereabouts(const Record& record, const Wording& wording)
      : record_(record), facts_(record.facts()), wording_(wording) {}

  [[nodiscard]] std::string unfinished(const Ending& ending, const Surroundings& surroundings) const {
    const Views& views = facts_.back().views;
    const std::string queue = wording_.queue(record_.queue());
    if (views.ready > 0 && !topology::is_consumed(wording_.scenario(), record_.queue()))
      return "nobody consumes " + queue;
    const std::vector<WorkerId> consumers = workers_of_queue(surroundings, &Surroundings::Worker::serving);
    if (views.ready > 0) {
      std::string cause = deadlock(consumers, ending, surroundings);
      if (consumers.empty()) {
        cause = deadlock(workers_of_queue(surroundings, &Surroundings::Worker::timed_out_idle), ending,
                         surroundings);
        cause +=
            cause.empty() ? refusal(ending) : ". In the end the broker closed its channel (consumer_timeout)";
      }
      if (!cause.empty()) return cause;
    }
    if (const RecordedFact* lock =
            last_of(facts_, FactKind::LockHeld, FactKind::LockTaken, FactKind::Delivered);
        lock != nullptr && lock->fact.reason == Reason::LockWaits && ending.stop == Stop::Stuck)
      return lock_clause(*lock) + ", and it waits for that lock for ever";
    if (ending.stop == Stop::Stuck) return stuck_clause(!consumers.empty());
    if (const std::optional<Loop> loop = unconfirmed_loop()) {
      return fmt::format("it was still going round when observation ended at {}, after {}. Each time {}",
                         text::instant(ending.time), text::counted(views.executions, "execution"),
                         loop_clause(*loop, wording_));
    }
    std::string where = views.delayed > 0 ? "waiting out its countdown in the broker" : "ready in " + queue;
    if (views.delayed == 0 && consumers.empty()) where += ", which no worker was consuming,";
    if (views.ready + views.delayed == 0) where = "on its way to the broker";
    for (const Record::HeldCopy& copy : record_.copies()) {
      if (copy.worker == kNone) {
        where = wording_.broker().pull.abandoned;
      } else {
        where = (copy.running ? "running on " : "held by ") + wording_.worker(copy.worker);
      }
    }
    if (!ending.loops.empty()) {
      return fmt::format("it was still {} while message {} went round without end", where,
                         ending.loops.front().message);
    }
    return fmt::format("it was still {} when observation ended at {}", where, text::instant(ending.time));
  }

 private:
  /// A run can end before the engine is sure of a loop.
  [[nodiscard]] std::optional<Loop> unconfirmed_loop() const {
    constexpr std::uint32_t kRounds = 4;
    const Views& views = record_.views();
    const RecordedFact* end = last_such(
        facts_, [](const Fact& f) { return f.kind == FactKind::Ended && f.outcome != Outcome::Running; });
    const RecordedFact* back = last_of(facts_, FactKind::Requeued, FactKind::Enqueued);
    if (views.executions < views.retries + kRounds || end == nullptr || back == nullptr ||
        back->fact.reason == Reason::RetryPublish)
      return std::nullopt;
    return Loop{.task = end->fact.task, .ending = end->fact.reason, .cause = back->fact.reason};
  }

  /// The workers of its queue that were in this state at the end.
  [[nodiscard]] std::vector<WorkerId> workers_of_queue(const Surroundings& surroundings,
                                                       bool Surroundings::Worker::* state) const {
    std::vector<WorkerId> consumers;
    for (WorkerId id = 0; id < wording_.scenario().workers.size(); ++id) {
      if (surroundings.worker(id).*state && topology::consumes(wording_.group_of(id), record_.queue()))
        consumers.push_back(id);
    }
    return consumers;
  }

  /// Empty unless the broker refuses a consumer of its queue.
  [[nodiscard]] std::string refusal(const Ending& ending) const {
    for (const WorkerId id : ending.refused) {
      if (!topology::consumes(wording_.group_of(id), record_.queue())) continue;
      return fmt::format("the broker refuses {}, a consumer of {}", wording_.worker(id),
                         wording_.queue(record_.queue()));
    }
    return {};
  }

  /// Empty unless all these consumers wait for a batch that their windows cannot complete. In a run that
  /// could have gone on, that is certain only if they are idle and no other queue can add to the batch.
  [[nodiscard]] std::string deadlock(std::span<const WorkerId> consumers, const Ending& ending,
                                     const Surroundings& surroundings) const {
    const std::vector<topology::Hazard> hazards = ending.stop == Stop::Stuck
                                                      ? std::vector<topology::Hazard>{}
                                                      : topology::find_hazards(wording_.description());
    const auto is_deadlocked = [&](WorkerId id) {
      const WorkerRules& rules = wording_.rules_of(id);
      if (rules.window == 0 || rules.ack_batch <= rules.window || rules.ack_flush_after != kNever)
        return false;
      const auto is_its_batch = [&](const topology::Hazard& hazard) {
        return hazard.kind == topology::HazardKind::BatchAckOverPrefetch &&
               hazard.group == wording_.scenario().workers[id].group;
      };
      return ending.stop == Stop::Stuck || surroundings.worker(id).timed_out_idle ||
             (surroundings.worker(id).idle_since < ending.time && std::ranges::any_of(hazards, is_its_batch));
    };
    if (consumers.empty() || !std::ranges::all_of(consumers, is_deadlocked)) return {};
    const WorkerRules& rules = wording_.rules_of(consumers.front());
    return fmt::format(
        "there is a deadlock. {} acks only after {} (ack_batch), and the broker sends no more than {} "
        "without an ack (prefetch)",
        wording_.worker(consumers.front()), text::counted(rules.ack_batch, "message"), rules.window);
  }

  /// Where the message is, in a run in which nothing more can happen.
  [[nodiscard]] std::string stuck_clause(bool has_consumer) const {
    if (record_.copies().empty()) {
      return fmt::format("it is ready in {}, and {}", wording_.queue(record_.queue()),
                         has_consumer ? "no worker will ever take it" : "no worker is left to take it");
    }
    const WorkerId holder = record_.copies().front().worker;
    if (holder != kNone) return fmt::format("{} holds it, and will never go on", wording_.worker(holder));
    const PullPhrases& phrases = wording_.broker().pull;
    if (phrases.none_left.empty()) return "it stays unacked";
    const std::vector<WorkerRules>& groups = wording_.description().groups;
    const auto group = std::ranges::find_if(groups, &WorkerRules::is_cooperative);
    return "it stays unacked, because " +
           (has_consumer && group != groups.end()
                ? fmt::format(fmt::runtime(phrases.none_will), fmt::arg("pool", group->pool))
                : std::string{phrases.none_left});
  }

  const Record& record_;
  RecordedFacts facts_;
  const Wording& wording_;
};

}  // namespace

std::string why_unfinished(const Record& record, const Surroundings& surroundings, const Wording& wording,
                           const Ending& ending) {
  return Whereabouts{record, wording}.unfinished(ending, surroundings);
}

}  // namespace acksim::explain
