#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "models/contract/description.hpp"
#include "models/protocol/records.hpp"
#include "models/workload/lineage.hpp"

namespace acksim::workload {

/// The effects that have been applied under one name: a task's id, a job or a business key.
struct Effects {
  bool in_store = false;
  bool external = false;
};

/// What is remembered of a job while it can still be published again: while a message of its own, or of one
/// that led to it, is left.
struct JobRecord {
  JobRecord() = default;
  JobRecord(const JobRecord&) = delete;
  JobRecord(JobRecord&&) = delete;
  JobRecord& operator=(const JobRecord&) = delete;
  JobRecord& operator=(JobRecord&&) = delete;
  ~JobRecord();

  std::shared_ptr<JobRecord> child(std::uint64_t path);

  Effects effects;
  bool was_published = false;
  std::map<std::uint64_t, std::shared_ptr<JobRecord>> children;
};

/// What goes by a task's id. The steps of a workflow get theirs when it starts, so a step that is published
/// twice has the same id twice. Any other publish makes a new one.
struct IdRecord {
  Effects effects;
  std::uint32_t message = 0;  // The latest with this id.
  TaskState state = TaskState::Pending;
  Time stored = -kNever;
  bool lists_children = false;  // Its stored success says that it has published tasks.
  bool has_succeeded = false;
  std::uint16_t counted = 0;  // The results that a chord's counter has of it, a bit for each kind.
};

/// The count that the result backend keeps of a chord's header.
struct ChordCounter {
  std::uint32_t results = 0;
  std::uint32_t failed = 0;  // The first message whose failure it has counted.
  bool has_size = false;
  Time touched{};
};

struct WorkflowRun {
  JobName name;
  std::shared_ptr<JobRecord> record;
  Time started{};
  std::uint32_t first_message = 0;
  std::uint32_t left = 0;                  // Its messages, and those about to be published.
  std::uint32_t polls = 0;                 // Those of them that poll for a chord.
  std::uint32_t finished = 0;              // The members of its last step that have succeeded.
  std::vector<std::vector<IdRecord>> ids;  // By step and member.
  std::vector<ChordCounter> counters;      // By step.
  Reason last_setback = Reason::None;
  std::uint32_t set_back_at = 0;  // The message that had it.

  [[nodiscard]] bool is_complete() const { return finished == ids.back().size(); }
};

/// How one message is tied to others.
struct Ties {
  JobName name;
  Reason published_for = Reason::None;
  std::shared_ptr<JobRecord> record;
  std::shared_ptr<WorkflowRun> run;  // If it is a step, or polls for one.
  std::uint32_t step = 0;
  std::uint32_t member = kNone;  // kNone if it polls.
  std::uint32_t generation = 0;  // Of a task that publishes itself: how many of its line went before.
  std::uint32_t laps = 0;        // The same, with each counted as often as its parent published it.
  bool is_in_loop = false;
  IdRecord own_id;
  std::uint32_t message = 0;  // Once it is published.

  [[nodiscard]] bool is_step() const { return run && member != kNone; }
  [[nodiscard]] bool is_poll() const { return run && member == kNone; }
  [[nodiscard]] IdRecord& id() { return is_step() ? run->ids[step][member] : own_id; }
};

/// Messages in the order in which they are to be published.
using Outbox = std::vector<Ties>;

/// What an effect comes to.
struct EffectVerdict {
  bool is_first = true;   // For its job, or for its business key if it has one.
  bool is_known = false;  // A unique key, or an idempotent receiver, can tell that it is a repeat.
};

/// The state of a run's messages that are tied to others: their jobs, ids, workflows and chords. It decides
/// what is to be published, and knows nothing of time but what it is told.
class Families {
 public:
  explicit Families(const Description& description);

  void reset(const Random& run);

  [[nodiscard]] const Lineage& lineage() const { return lineage_; }
  [[nodiscard]] Ties& of(const Job& job) { return ties_.at(job.number); }
  Ties& add(const Job& job, Ties ties);
  Ties remove(const Job& job);

  [[nodiscard]] static Ties root_job(const Job& job);
  void start_workflow(WorkflowId workflow, std::uint32_t index, Outbox& outbox) const;
  /// `start` has the name and the record of the run.
  void start_run(Ties start, Outbox& outbox) const;

  // What a message's execution publishes.
  void add_call(const Ties& parent, std::size_t call, Outbox& outbox) const;
  void add_follow_ups(const Ties& parent, Outbox& outbox) const;
  void add_error_links(const Ties& parent, Outbox& outbox) const;

  /// Whether the backend counts this message's results toward a chord.
  [[nodiscard]] bool is_counted(const Ties& ties) const;
  /// Counts one, and adds the chord's body or its error links if that was the last.
  void count_result(Ties& header, std::size_t kind, Time now, Outbox& outbox) const;
  /// The same for a look at the header's stored results. False if one is missing.
  bool poll(const Ties& poller, Time now, Outbox& outbox) const;

  static void store(IdRecord& id, TaskState state, Time now);

  EffectVerdict apply_effect(Ties& ties, bool Effects::* effect);

  /// Whether its line has gone on for so long that nothing will end it.
  [[nodiscard]] bool begins_loop(const Ties& ties) const;

 private:
  /// The kind of result of a success. Those of failures are numbered by how the task ended.
  static constexpr std::size_t kSuccess = static_cast<std::size_t>(TaskEnd::Succeeded);

  void add_children(const Ties& parent, const std::vector<JobName>& names, Reason reason,
                    Outbox& outbox) const;
  void add_step(const Ties& parent, std::uint32_t step, Reason reason, Outbox& outbox) const;
  /// `failed` is a message of the header, or 0.
  void end_chord(const Ties& parent, std::uint32_t failed, Outbox& outbox) const;
  [[nodiscard]] const Workflow& workflow_of(const Ties& ties) const;

  const Scenario& scenario_;
  Lineage lineage_;
  WorkflowRules rules_;
  std::vector<std::uint32_t> laps_of_loop_;  // By end; 0 if only chance leads it back to itself, or nothing.
  Random run_;
  std::unordered_map<std::uint32_t, Ties> ties_;                // By message.
  std::map<std::pair<TaskId, std::uint64_t>, Effects> by_key_;  // Of business keys that jobs can share.
};

}  // namespace acksim::workload
