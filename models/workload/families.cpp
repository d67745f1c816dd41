#include "models/workload/families.hpp"

#include <algorithm>
#include <utility>

namespace acksim::workload {
namespace {

constexpr std::uint32_t kLapsOfALoop = 100;
constexpr std::uint32_t kLapsOfALoopWithLuck = 100'000;  // Where a failure or an expiry could end it.

bool is_ready(TaskState state) { return state != TaskState::Pending && state != TaskState::Retry; }

}  // namespace

/// Without recursion, since a line of tasks can be millions long.
JobRecord::~JobRecord() {
  while (!children.empty()) {
    const std::shared_ptr<JobRecord> child = std::move(children.extract(children.begin()).mapped());
    if (child.use_count() == 1) children.merge(child->children);
  }
}

std::shared_ptr<JobRecord> JobRecord::child(std::uint64_t path) {
  std::shared_ptr<JobRecord>& record = children[path];
  if (!record) record = std::make_shared<JobRecord>();
  return record;
}

Families::Families(const Description& description)
    : scenario_(description.scenario), lineage_(scenario_), rules_(description.workflows()) {
  if (lineage_.edges().empty()) return;
  laps_of_loop_.resize(scenario_.tasks.size() + scenario_.workflows.size());
  for (std::uint32_t end = 0; end < laps_of_loop_.size(); ++end) {
    if (!lineage_.is_published_by_others(end)) continue;
    const std::vector<bool> reached = lineage_.reached_from({&end, 1}, true);
    if (!reached[end]) continue;
    laps_of_loop_[end] = kLapsOfALoop;
    for (TaskId id = 0; id < scenario_.tasks.size(); ++id) {
      const Task& task = scenario_.tasks[id];
      if (reached[id] && (!task.failures.empty() || task.expires)) laps_of_loop_[end] = kLapsOfALoopWithLuck;
    }
  }
}

void Families::reset(const Random& run) {
  run_ = run;
  if (!ties_.empty()) ties_.clear();
  by_key_.clear();
}

Ties& Families::add(const Job& job, Ties ties) {
  ties.message = ties.id().message = job.number;
  return ties_.emplace(job.number, std::move(ties)).first->second;
}

Ties Families::remove(const Job& job) { return std::move(ties_.extract(job.number).mapped()); }

Ties Families::root_job(const Job& job) {
  Ties ties{.name = Lineage::root_job(job.task, job.index), .record = std::make_shared<JobRecord>()};
  ties.record->was_published = true;
  return ties;
}

void Families::start_workflow(WorkflowId workflow, std::uint32_t index, Outbox& outbox) const {
  start_run({.name = lineage_.root_run(workflow, index),
             .published_for = Reason::FirstStep,
             .record = std::make_shared<JobRecord>()},
            outbox);
}

void Families::start_run(Ties start, Outbox& outbox) const {
  start.run = std::make_shared<WorkflowRun>(WorkflowRun{.name = start.name, .record = start.record});
  for (const Step& step : workflow_of(start).steps) start.run->ids.emplace_back(step.size());
  start.run->counters.resize(start.run->ids.size());
  add_step(start, 0, start.published_for, outbox);
}

const Workflow& Families::workflow_of(const Ties& ties) const {
  return scenario_.workflows[ties.run->name.workflow];
}

void Families::add_step(const Ties& parent, std::uint32_t step, Reason reason, Outbox& outbox) const {
  WorkflowRun& run = *parent.run;
  const auto add = [&](const JobName& name, std::uint32_t member, Reason why) {
    ++run.left;
    run.polls += member == kNone ? 1 : 0;
    outbox.push_back({name, why, run.record->child(name.path), parent.run, step, member, parent.generation,
                      parent.laps, parent.is_in_loop});
  };
  if (const JobName poll = lineage_.poll_of(run.name, step);
      poll.task != kNone && workflow_of(parent).is_header(step))
    add(poll, kNone, Reason::PollsChord);
  for (std::uint32_t member = 0; member < run.ids[step].size(); ++member)
    add(lineage_.member_of(run.name, step, member), member, reason);
}

void Families::add_children(const Ties& parent, const std::vector<JobName>& names, Reason reason,
                            Outbox& outbox) const {
  const auto repeats = [&](const JobName& name) { return laps_of_loop_[lineage_.end_of(name)] > 0; };
  const auto siblings = static_cast<std::uint64_t>(std::ranges::count_if(names, repeats));
  for (const JobName& name : names) {
    Ties child{.name = name,
               .published_for = reason,
               .record = parent.record->child(name.path),
               .is_in_loop = parent.is_in_loop};
    if (repeats(name)) {
      child.generation = parent.generation + 1;
      child.laps =
          static_cast<std::uint32_t>(std::min<std::uint64_t>(parent.laps * siblings + 1, UINT32_MAX));
    }
    name.task == kNone ? start_run(std::move(child), outbox) : outbox.push_back(std::move(child));
  }
}

bool Families::begins_loop(const Ties& ties) const {
  return ties.laps > 0 && laps_of_loop_[ties.name.task] > 0 && ties.laps >= laps_of_loop_[ties.name.task];
}

void Families::add_call(const Ties& parent, std::size_t call, Outbox& outbox) const {
  add_children(parent, lineage_.called_by(parent.name, call, run_), Reason::CalledInTask, outbox);
}

void Families::add_follow_ups(const Ties& parent, Outbox& outbox) const {
  add_children(parent, lineage_.linked_to(parent.name), Reason::Linked, outbox);
  if (!parent.is_step() || workflow_of(parent).steps[parent.step].is_group) return;
  if (parent.step + 1 < parent.run->ids.size()) add_step(parent, parent.step + 1, Reason::NextStep, outbox);
}

void Families::add_error_links(const Ties& parent, Outbox& outbox) const {
  const bool has_workflows = parent.is_step() && !workflow_of(parent).is_header(parent.step);
  add_children(parent,
               lineage_.error_linked_to(parent.name, has_workflows ? parent.run->name.workflow : kNone),
               Reason::ErrorLinked, outbox);
}

bool Families::is_counted(const Ties& ties) const {
  return rules_.chords == ChordJoin::Counter && ties.is_step() && workflow_of(ties).is_header(ties.step);
}

/// The counter is a set of results, so the same result counts once, and a success beside a failure twice.
void Families::count_result(Ties& header, std::size_t kind, Time now, Outbox& outbox) const {
  ChordCounter& counter = header.run->counters[header.step];
  std::vector<IdRecord>& ids = header.run->ids[header.step];
  const auto forget = [&] {
    counter = {};
    for (IdRecord& id : ids) id.counted = 0;
  };
  if (now - counter.touched > rules_.keeps_results_for) forget();
  counter.touched = now;
  const auto bit = static_cast<std::uint16_t>(1U << kind);
  if ((std::exchange(header.id().counted, header.id().counted | bit) & bit) == 0) ++counter.results;
  if (kind != kSuccess && counter.failed == 0) counter.failed = header.message;
  if (!counter.has_size || counter.results != ids.size()) return;
  end_chord(header, counter.failed, outbox);
  if (counter.failed == 0) forget();
}

bool Families::poll(const Ties& poller, Time now, Outbox& outbox) const {
  const std::vector<IdRecord>& ids = poller.run->ids[poller.step];
  const auto is_there = [&](const IdRecord& id) {
    return is_ready(id.state) && now - id.stored <= rules_.keeps_results_for;
  };
  if (!std::ranges::all_of(ids, is_there)) return false;
  const auto failed =
      std::ranges::find_if(ids, [](const IdRecord& id) { return id.state != TaskState::Success; });
  end_chord(poller, failed == ids.end() ? 0 : failed->message, outbox);
  return true;
}

/// A failed chord counts as a failure of its body, which never runs.
void Families::end_chord(const Ties& parent, std::uint32_t failed, Outbox& outbox) const {
  if (failed == 0) return add_step(parent, parent.step + 1, Reason::ChordComplete, outbox);
  if (parent.run->last_setback != Reason::StepUnsuccessful) {
    parent.run->last_setback = Reason::ChordFailed;
    parent.run->set_back_at = failed;
  }
  const JobName body = lineage_.member_of(parent.run->name, parent.step + 1, 0);
  add_children({.record = parent.run->record->child(body.path),
                .generation = parent.generation,
                .laps = parent.laps,
                .is_in_loop = parent.is_in_loop},
               lineage_.error_linked_to(body, parent.run->name.workflow), Reason::ChordFailed, outbox);
}

/// A stored success is never overwritten.
void Families::store(IdRecord& id, TaskState state, Time now) {
  if (id.state == TaskState::Success) return;
  id.state = state;
  id.stored = now;
}

EffectVerdict Families::apply_effect(Ties& ties, bool Effects::* effect) {
  const std::optional<Keys>& key = scenario_.tasks[ties.name.task].key;
  Effects& of_job = key && key->can_be_shared()
                        ? by_key_[{ties.name.task, Lineage::key_of(*key, ties.name, run_)}]
                        : ties.record->effects;
  const bool is_first = !std::exchange(of_job.*effect, true);
  const bool has_id = std::exchange(ties.id().effects.*effect, true);
  return {is_first, key ? !is_first : has_id};
}

}  // namespace acksim::workload
