#include "study/check/full_run.hpp"

#include <algorithm>
#include <unordered_map>

#include "study/check/work_meter.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::check {
namespace {

class HarmCounter final : public Observer {
 public:
  HarmCounter(const Scenario& scenario, const FullRunOptions& run, const CheckOptions& options)
      : scenario_(scenario),
        run_(run),
        options_(options),
        most_facts_(run.most_facts),
        unfinished_(scenario.tasks.size()) {}

  [[nodiscard]] Interest interest() const override {
    return {recorded_ | FactKinds{FactKind::Published, FactKind::WorkflowBroken}};
  }

  void note(const Fact& fact) override {
    if (run_.listener != nullptr) run_.listener->note(fact);
    if (fact.kind == FactKind::Published) ++result_.published;
    // A message that did not succeed is a harm of its own.
    if (fact.kind == FactKind::WorkflowBroken && fact.reason != Reason::StepUnsuccessful)
      add(flaw_of_broken_workflow(fact.reason, scenario_), fact.task,
          {1, fact.other_message != 0 ? fact.other_message : fact.message});
    if (!recorded_.has(fact.kind)) return;
    work_.count_fact();
    MessageRecord& record = open_[fact.message];
    record.note(fact);
    if (fact.kind == FactKind::Started && record.executions > run_.most_executions && !over_limit_)
      over_limit_ = Loop{.message = fact.message, .task = fact.task};
    if (fact.kind != FactKind::Settled) return;
    settle(record, fact.message);
    open_.erase(fact.message);
  }

  [[nodiscard]] bool has_seen_enough() const override {
    work_.count_look();
    return work_.facts() > most_facts_ || over_limit_;
  }

  FullRun finish(const Ending& ending) && {
    result_.ending = ending;
    result_.facts = work_.facts();
    std::vector<Loop> loops = ending.loops;
    if (over_limit_ && loops.empty()) loops.push_back(*over_limit_);
    for (const Loop& loop : loops)
      add(flaw_of_loop(loop.cause, scenario_.tasks[loop.task]), loop.task, {1, loop.message});
    // A message that only waits behind a loop is part of the finding about that loop.
    const auto is_watched = [&](const Loop& loop) { return options_.watches(scenario_.tasks[loop.task]); };
    if (ending.stop == Stop::Stuck ||
        (ending.stop == Stop::Loop && std::ranges::none_of(loops, is_watched))) {
      for (TaskId task = 0; task < unfinished_.size(); ++task) add({Harm::Stranded}, task, unfinished_[task]);
    }
    if (has_tolerated_loss_)
      std::erase_if(result_.harms, [](const auto& harm) { return can_follow_from_loss(harm.first.first); });
    return std::move(result_);
  }

 private:
  void settle(const MessageRecord& record, std::uint32_t message) {
    if (record.duplicates > 0) add({Harm::Duplicate}, record.task, {1, message});
    if (record.external_duplicates > 0) add({Harm::ExternalDuplicate}, record.task, {1, message});
    if (record.fate == Fate::Unfinished) {
      merge(unfinished_[record.task], {1, message});
    } else if (is_lost_unnoticed(record, scenario_.tasks[record.task])) {
      add({Harm::Lost, record.skipped_for}, record.task, {1, message});
    } else if (record.fate != Fate::Succeeded && !record.has_given_way) {
      add(flaw_of_unsuccessful(record, message, scenario_), record.task, {1, message});
    }
  }

  void add(Flaw flaw, TaskId task, Victims victims) {
    flaw.needs_fault = run_.has_faults;
    has_tolerated_loss_ = has_tolerated_loss_ || is_tolerated(flaw, options_);
    if (victims.count == 0 || !is_reported(flaw, scenario_.tasks[task], options_)) return;
    const auto [harm, is_new] = result_.harms.try_emplace({flaw, task});
    merge(harm->second, victims);
    if (is_new && run_.is_decisive && run_.is_decisive(flaw, task))
      most_facts_ = std::min(most_facts_, run_.most_facts_once_decided);
  }

  static void merge(Victims& all, Victims more) {
    all.first = all.count == 0 ? more.first : std::min(all.first, more.first);
    all.count += more.count;
  }

  const Scenario& scenario_;
  const FullRunOptions& run_;
  const CheckOptions& options_;
  FactKinds recorded_ = MessageRecord::needs();
  std::int64_t most_facts_;
  std::unordered_map<std::uint32_t, MessageRecord> open_;  // By message: those delivered and not yet settled.
  std::vector<Victims> unfinished_;                        // By task.
  std::optional<Loop> over_limit_;
  bool has_tolerated_loss_ = false;
  WorkMeter work_;
  FullRun result_;
};

}  // namespace

bool FullRun::is_finished() const {
  return ending.stop == Stop::Done || ending.stop == Stop::Until || ending.stop == Stop::Stuck ||
         ending.stop == Stop::Loop;
}

FullRun run_in_full(const Scenario& scenario, const FullRunOptions& run, const CheckOptions& options) {
  HarmCounter counter{scenario, run, options};
  Simulation simulation{scenario, options.interrupt};
  const Ending& ending = simulation.watch(run.replication, counter);
  return std::move(counter).finish(ending);
}

}  // namespace acksim::check
