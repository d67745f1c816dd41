#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "models/settings/scenario.hpp"
#include "study/metrics/wait_cause.hpp"
#include "study/trace/observer.hpp"

namespace acksim::testing {

/// Works out from a run's facts what its metrics and remarks should say, by brute force: for each stretch
/// between two facts it asks of every message afresh why it is not running. It shares no code with them.
class Witness final : public Observer {
 public:
  enum class State : std::uint8_t { Travelling, Delayed, Ready, Sent, Held, Deferred, Running, Ended, LetGo };

  struct Message {
    TaskId task = 0;
    std::uint32_t parent = 0;
    Time published{};
    State state = State::Travelling;
    QueueId queue = 0;
    WorkerId worker = 0;
    std::uint64_t delivery = 0;
    Time since{};
    Time due{};
    WaitCause deferred_for{};
    bool has_slot = false;
    bool had_two_copies = false;  // Then it has no single place, and only its total wait is certain.
    ByCause<Time> so_far;
    ByCause<Time> before_state;
    ByCause<Time> until_last_start;
    Time last_start = kNever;
    Time beside_idle_worker{};
    int deliveries = 0;
    int duplicates = 0;
    int external_duplicates = 0;
    Fate fate{};
  };

  struct Worker {
    bool is_connected = false;
    bool is_leaving = false;
    bool is_stopped = false;
    std::int64_t window = 0;
    std::set<std::uint32_t> dead_slots;
    std::set<std::uint64_t> in_hand;
    std::map<std::uint64_t, Reason> deferred;
    std::vector<Fact> exits;
    std::set<QueueId> started_from;
    bool was_turned_away = false;
    Time connected{};
    int batched_acks = 0;
  };

  struct WorkflowRun {
    WorkflowId workflow = 0;
    std::vector<std::uint32_t> messages;
    bool is_complete = false;
  };

  struct Queue {
    std::vector<std::pair<Time, int>> backlog;  // From each time on.
    std::vector<Time> entries;
    std::vector<Time> starts;
    bool has_delivered = false;
  };

  explicit Witness(const Scenario& scenario)
      : workers(scenario.workers.size()), queues(scenario.queues.size()), scenario_(scenario) {}

  void note(const Fact& fact) override;

  /// Watching a long loop adds time and no insight.
  [[nodiscard]] bool has_seen_enough() const override { return facts_ > 6000; }

  [[nodiscard]] bool is_consuming(WorkerId worker, QueueId queue) const;

  std::map<std::uint32_t, Message> messages;
  std::map<std::uint32_t, WorkflowRun> runs;  // By their first message.
  std::vector<Worker> workers;
  std::vector<Queue> queues;
  std::size_t most_countdowns = 0;
  std::size_t late_tokens = 0;

 private:
  struct QueueState {
    WaitCause cause = WaitCause::NoWorker;
    int workers = 0;
    bool has_idle_worker = false;
    int backlog = 0;
  };

  void pass_time(Time to);
  void pass_time(Message& message, QueueState& queue, Time length);
  void note_worker(const Fact& fact);
  void note_message(Message& message, const Fact& fact);
  void note_delivery(Message& message, const Fact& fact);
  void enter(Message& message, State state) const;
  [[nodiscard]] const WorkerGroup& group_of(WorkerId worker) const;
  [[nodiscard]] std::int64_t room_in(WorkerId worker) const;
  [[nodiscard]] QueueState state_of(QueueId queue) const;

  const Scenario& scenario_;
  std::set<Message*> open_;
  Time now_{};
  std::size_t facts_ = 0;
};

}  // namespace acksim::testing
