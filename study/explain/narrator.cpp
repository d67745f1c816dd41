#include "study/explain/narrator.hpp"

#include <bitset>
#include <unordered_map>
#include <unordered_set>

#include "study/explain/harm_causes.hpp"
#include "study/explain/headline.hpp"
#include "study/explain/record.hpp"
#include "study/explain/steps.hpp"
#include "study/explain/views.hpp"
#include "study/explain/workflow_stories.hpp"
#include "study/trace/spotlight.hpp"

namespace acksim {

struct Narrator::State {
  State(const Scenario& scenario, std::span<const std::uint32_t> messages, std::uint32_t lead)
      : wording(scenario),
        spotlight(messages, lead),
        surroundings(wording.description()),
        workflows(scenario, messages),
        held_by(scenario.workers.size()) {
    for (const std::uint32_t message : messages) {
      records.try_emplace(message, wording.description());
      may_follow.set(message % may_follow.size());
    }
    unsettled = records.size();
  }

  explain::Record* record_of(std::uint32_t message) {
    if (message == 0 || !may_follow[message % may_follow.size()]) return nullptr;
    const auto found = records.find(message);
    return found == records.end() ? nullptr : &found->second;
  }

  void note_message(const Fact& fact) {
    if (explain::Record* parent = record_of(fact.parent)) parent->note_child(fact);
    latest = record_of(fact.message);
    if (latest == nullptr) return;
    latest->note(fact, surroundings);
    if (fact.kind == FactKind::Delivered || fact.kind == FactKind::Popped)
      held_by[fact.worker].insert(latest);
    if (fact.kind == FactKind::Settled) --unsettled;
  }

  void note_worker(const Fact& fact) {
    std::erase_if(held_by[fact.worker],
                  [](const explain::Record* record) { return record->copies().empty(); });
    for (explain::Record* record : held_by[fact.worker]) record->note_worker(fact, surroundings);
  }

  explain::Wording wording;
  Spotlight spotlight;
  explain::Surroundings surroundings;
  explain::WorkflowStories workflows;
  std::unordered_map<std::uint32_t, explain::Record> records;
  std::bitset<1 << 15> may_follow;  // Spares most messages a look-up.
  /// By worker: the messages that it may still have.
  std::vector<std::unordered_set<explain::Record*>> held_by;
  explain::Record* latest = nullptr;  // Of the last fact about a message.
  std::size_t unsettled = 0;
};

Narrator::Narrator(const Scenario& scenario, std::span<const std::uint32_t> messages)
    : state_(std::make_unique<State>(scenario, messages, Spotlight::kWholeRun)) {}

// The surroundings are right once every message that is under way has been heard from its publish on.
Narrator::Narrator(const Scenario& scenario, std::span<const std::uint32_t> messages, const RunResult& result)
    : state_(std::make_unique<State>(scenario, messages, result.highlights.longest_overlap + 1)) {}

Narrator::~Narrator() = default;

Interest Narrator::interest() const {
  using enum FactKind;
  // The run of a workflow can begin long before the message that is followed.
  const FactKinds of_workflows = state_->wording.scenario().workflows.empty()
                                     ? FactKinds{}
                                     : FactKinds{Published, Settled, WorkflowCompleted, WorkflowBroken};
  return state_->spotlight.interest(FactKinds::about_workers() | of_workflows);
}

void Narrator::note(const Fact& fact) {
  using enum FactKind;
  if (!has_seen_enough()) state_->workflows.note(fact);
  const bool is_lit = state_->spotlight.note(fact);
  if (fact.kind == Published && state_->spotlight.go_out()) {
    state_->latest = nullptr;
    return state_->surroundings.forget_messages(fact.time);
  }
  if (!is_lit && !FactKinds::about_workers().has(fact.kind)) return;
  if (fact.kind == Signalled || fact.kind == ShuttingDown || fact.kind == WorkerExited ||
      fact.kind == Disconnected) {
    state_->note_worker(fact);
  } else if (fact.kind == Depth) {
    if (state_->latest != nullptr) state_->latest->note_depth(fact);
  } else if (fact.message != 0) {
    state_->note_message(fact);
  }
  state_->surroundings.note(fact);
}

bool Narrator::has_seen_enough() const { return state_->unsettled == 0 && !state_->workflows.is_waiting(); }

bool Narrator::is_settled(std::uint32_t message) const {
  const auto found = state_->records.find(message);
  return found != state_->records.end() && found->second.is_settled();
}

std::optional<Story> Narrator::story(std::uint32_t message, const Ending& ending) const {
  const auto found = state_->records.find(message);
  if (found == state_->records.end() || found->second.facts().empty()) return std::nullopt;
  const explain::Record& record = found->second;
  const explain::Wording& wording = state_->wording;
  const explain::RecordedFact& last = record.facts().back();
  Story story{.message = message,
              .task = wording.scenario().tasks[record.facts().front().fact.task].name,
              .fate = record.is_settled() ? last.fact.fate : Fate::Unfinished,
              .steps = explain::steps_of(record, wording),
              .workflow = state_->workflows.story_of(message),
              .views = last.views};
  story.headline = explain::headline_of(story, record, state_->surroundings, wording, ending);
  explain::compare_views(story, record, wording);
  return story;
}

std::string Narrator::cause(std::uint32_t message, HarmKind harm) const {
  return explain::cause_of(harm, state_->records.at(message), state_->wording);
}

}  // namespace acksim
