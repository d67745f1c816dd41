#pragma once

#include <array>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/protocol/answer.hpp"
#include "models/settings/scenario.hpp"

// What a scenario's settings come to, as plain data that names no broker and no framework. Each model works
// out its own part, and both the engine and the analyses read it, so that no rule is stated twice.
namespace acksim {

/// What holds up a worker that fetches its messages itself.
struct FetchRules {
  std::int64_t calls_before_start = 0;  // To the broker, once it has a message.
  bool waits_for_each = false;          // It has one fetch under way at a time, for one message.
  Time tick{};                          // A fetch that found the window full waits at most this long.
};

struct BrokerRules {
  /// A worker fetches each message and keeps its own window. Otherwise the broker pushes, and keeps it.
  bool is_pulled = false;
  /// Each fetch is a request for several messages of one queue, which also times what it hands out. Otherwise
  /// a worker pops one at a time, enters it as unacked itself, and sweeps for those that are overdue.
  bool fetches_batches = false;
  /// What a dead worker held comes back at once. Otherwise it stays hidden until the ack timeout.
  bool notices_deaths = true;
  bool has_broadcasts = true;  // Workers can hear one another.
  bool marks_redeliveries = true;
  bool keeps_rejected = false;       // A message that is rejected without requeue comes back too.
  bool can_lose_connections = true;  // Whether that is modelled.
  bool has_shared_windows = true;    // A worker may have one window for all its queues.
  bool permits_transient_queues = true;
  bool has_biasing_race = false;  // One that is drawn unless `timing.jitter` is false.
  Time longest_heartbeat{};       // What a client that negotiates gets at most; 0 is none.
  Time longest_fetch{};           // How long a request for a batch waits for a message.
  bool can_go_down = false;       // Whether its restart, kill and failover are modelled.
  bool has_memory_alarm = false;
  bool answers_publishes = false;  // Each publisher has confirms.
  bool fails_over_in_place =
      false;  // Other nodes take connections meanwhile, so a failover only holds clients up.
  Time snapshot_every = kNever;  // Counted from its start. A kill takes it back to the last.
  /// For a broker that was measured together with its one client: these go before the framework's.
  const CostProfile* client_costs = nullptr;
  FetchRules fetch;

  [[nodiscard]] bool pops_singly() const { return is_pulled && !fetches_batches; }

  /// Otherwise clients can connect and publish, and are served when it is over.
  [[nodiscard]] bool refuses_clients_in(BrokerFault fault) const {
    return fault != BrokerFault::MemoryAlarm && (fault != BrokerFault::Failover || !fails_over_in_place);
  }
};

/// How long a broker waits for an ack before it takes the message back.
struct AckTimeout {
  Time limit = kNever;
  Reason reason = Reason::None;
  std::string_view setting;      // "consumer_timeout"
  std::string_view consequence;  // Reads on from "so": "it can run twice".
  std::uint32_t set_by = kNone;  // The group whose setting it is, if it is not the broker's.
};

/// What gives way in a full queue.
enum class Overflow : std::uint8_t { DropHead, RejectPublish, RejectPublishDlx };

struct QueueRules {
  std::string_view noun;  // "quorum queue"
  QueueId dead_letter_queue = kNone;
  Time message_ttl = kNever;
  std::int64_t max_length = kUnlimited;
  Overflow overflow = Overflow::DropHead;
  /// Once it has refused a message, it refuses all until it is down to this share of `max_length`.
  std::int64_t refuses_down_to_percent = 100;
  std::int64_t delivery_limit = kUnlimited;  // How often a message may come back.
  bool counts_nacks = true;                  // Toward that limit. So do ack timeouts, then.

  AckTimeout ack_timeout;
  /// Its messages fall into this many groups, and one that is unacked holds back the rest of its group.
  std::int64_t ordered_groups = kUnlimited;
  bool has_single_active_consumer = false;
  bool full_consumers_keep_their_place = false;  // In the order in which consumers get messages.
  bool refuses_shared_window = false;            // It closes the connection of a worker that has one.
  std::int64_t widest_window = kUnlimited;       // What a consumer gets that asks for no limit.
  bool logs_answers = false;                     // It acts on one only after `Cost::LogSync`.
  bool can_route_delays = false;                 // Its exchange could lead a message through delay queues.
  std::uint32_t publisher = kNone;               // The group whose application publishes to it, if any.
  bool holds_delays = false;                     // Its publisher does so, with a countdown's whole seconds.
  bool delays_exactly = false;                   // With its fraction of a second, too.
  const CostProfile* cost_profile = nullptr;     // As measured with its publisher.
  bool can_fail_over = true;
  Time publish_patience{};  // How long its publisher tries while the broker is down.
};

/// What a task can raise, as far as retries tell it apart.
enum class Raised : std::uint8_t {
  OwnException,  // A failure of kind `raise`.
  SoftTimeLimit,
  Reject,
};

/// How a task is tried again by publishing a new message.
struct RetryRules {
  bool is_possible = false;
  std::array<bool, 3> catches{};  // By `Raised`.
  std::int64_t most = 0;          // May be kUnlimited.
  Time delay{};                   // Of a retry that states none, without backoff.
  Time backoff{};                 // The first delay after an exception, which then doubles; 0 is none.
  Time longest_backoff{};
  bool has_jitter = false;  // The backoff is drawn as whole seconds from 0 up to its value.

  // For a client that states each delay. Its count takes in the retries that publish nothing.
  std::int64_t in_process = 0;       // So many of those come before each new message.
  Time pause{};                      // In the slot, before each of them.
  std::vector<Time> delays;          // Of each new message, at most.
  double least_share = 1;            // Of that, with jitter.
  bool counts_redeliveries = false;  // It does not run one, and treats it as an exception.

  [[nodiscard]] bool stays_in_process(std::int64_t retries) const {
    return retries % (in_process + 1) < in_process;
  }

  /// Whether it retries after this without being asked to.
  [[nodiscard]] bool follows(Raised raised) const { return catches[static_cast<std::size_t>(raised)]; }

  /// The delay after an exception, when `retries` have gone before. With jitter, the most that it can be.
  [[nodiscard]] Time delay_after_exception(std::int64_t retries) const;

  /// The delay of the retry that follows this failure, likewise.
  [[nodiscard]] Time delay_after(const workload::Failure& failure, std::int64_t retries) const;
};

/// What becomes of the links and the next step of a task that is skipped as a duplicate.
enum class AfterSkip : std::uint8_t {
  Nothing,
  PublishUnlessListed,  // Unless its stored success says that it has published tasks.
  Publish,
};

/// What is stored of a task's end, where another worker can read it.
struct ResultRules {
  std::array<std::optional<TaskState>, kTaskEndCount> states{};
  bool stores_errors = false;
  Time deduplicates_for{};  // After a success, a redelivery is skipped for this long.
  AfterSkip after_skip = AfterSkip::Nothing;
  /// How often this end counts as a failure: for the task's error links, and for its chord.
  std::array<std::uint8_t, kTaskEndCount> failure_reports{};

  [[nodiscard]] std::optional<TaskState> state_after(TaskEnd end) const {
    return states[static_cast<std::size_t>(end)];
  }
};

/// What a task takes of its worker's memory, in bytes.
struct MemoryUse {
  std::int64_t footprint = 0;  // While it runs.
  std::int64_t leak = 0;       // From each execution on, until its process ends.
  std::int64_t held = 0;       // For each message that the worker holds back.
};

/// How one group of workers treats one task.
struct TaskRules {
  bool acks_late = true;  // The broker keeps the message until the work is over.
  Time time_limit = kNever;
  Time soft_time_limit = kNever;
  Time token_interval{};  // Of its rate limit on each worker; 0 is none.
  RetryRules retry;
  ResultRules results;
  MemoryUse memory;
  std::array<Verdict, kTaskEndCount> verdicts{};

  /// What a worker with late acks tells the broker. With early acks it has nothing left to say.
  [[nodiscard]] Verdict verdict_on(TaskEnd end) const { return verdicts[static_cast<std::size_t>(end)]; }

  /// When the first of the time limits ends an execution; kNever without one.
  [[nodiscard]] Time first_time_limit() const {
    return time_limit < soft_time_limit ? time_limit : soft_time_limit;
  }
};

/// How a child process is replaced once it has run its share of tasks, or has grown too large.
struct Recycling {
  std::int64_t after_tasks = kUnlimited;
  std::int64_t after_growth =
      kUnlimited;           // Bytes beyond those of a fresh child, at its peak. May be negative.
  double stall_chance = 0;  // That the replacement waits for the pool's next tick.
  double stall_chance_if_grown = 0;
  Time tick{};
};

/// The memory of one worker, in bytes.
struct MemoryRules {
  std::int64_t base = 0;       // Of its main process at rest.
  std::int64_t per_child = 0;  // What an idle child adds.
  std::int64_t limit = kUnlimited;
  bool kills_worker = true;  // Past the limit. Otherwise only its largest process dies.
};

/// How the end of a chord's header is noticed.
enum class ChordJoin : std::uint8_t {
  Counter,  // The result backend counts, and the last task of the header publishes the body.
  Polling,  // A task of its own looks at the stored results, and retries until all are there.
};

struct WorkflowRules {
  ChordJoin chords = ChordJoin::Counter;
  Time keeps_results_for = kNever;
};

/// How each worker of one group behaves.
struct WorkerRules {
  std::int64_t window = 0;            // How many unacked messages it asks for; 0 is no limit.
  std::int64_t prefetch = 0;          // The setting that gives the window.
  bool is_prefetch_per_slot = false;  // The window is that times the concurrency.
  QueueId window_depends_on = kNone;  // A queue whose mere presence can change it, consumed or not.
  bool shares_window = false;         // Among all its queues. Otherwise each has that many.
  bool widens_for_countdowns = false;
  std::int64_t widest_window = kUnlimited;  // Where that stops.
  bool fetches_only_for_free_slot = false;
  std::int64_t consumer_priority = 0;
  Time poll_sleep{};  // It asks a broker that pushes for each message, and sleeps so long if there is none.
  QueueId error_queue = kNone;  // It publishes there what it gives up on. Nothing leaves that queue.

  bool acks = true;  // Otherwise the broker forgets a message as it sends it.
  std::int64_t ack_batch = 1;
  Time ack_flush_after = kNever;
  bool requeues_by_nack = false;  // Otherwise by basic.reject.
  bool can_discard = true;        // Otherwise its broker keeps a message that is rejected without requeue.

  Time heartbeat{};           // 0 is none.
  bool is_blocking = false;   // Work keeps it from serving its connection.
  bool has_children = false;  // Work runs in processes that can die alone.
  /// Its tasks and its loop take turns, so computing blocks them all. Its loop has no timers, and so sweeps
  /// only while its window is full and it hears nothing.
  bool is_cooperative = false;
  bool has_one_core = false;       // However many of its tasks compute.
  bool runs_all_it_holds = false;  // In a warm shutdown, not only what it has started.
  bool adds_slots = false;         // It has its concurrency only after its load has asked for it.
  /// The end of a task does not wake its loop, so an answer waits for a message or a timer: at most this
  /// long.
  Time longest_answer_wait{};
  /// Once this many messages have joined a rate limit's line without it emptying, the worker can sleep past
  /// its tokens, each time for up to `oversleep`. 0 is never.
  std::uint32_t oversleeps_from = 0;
  Time oversleep{};
  Time listens_for_peers{};     // From connecting until it consumes.
  bool hears_peers = false;     // Their heartbeats wake it.
  bool has_own_loop = false;    // An event loop with periodic timers.
  bool publishes = false;       // Its application is taken to publish to queues that nobody consumes, too.
  bool runs_scheduler = false;  // It publishes every schedule while it is up.
  bool tracks_states = false;   // Each task has a state, such as PENDING.
  bool has_transient_queue = false;  // It declares one that is neither durable nor exclusive.
  bool has_biasing_race = false;     // One that is drawn unless `timing.jitter` is false.
  std::string_view pool;             // What it calls the place where its tasks run, if there is a choice.
  Recycling recycling;
  MemoryRules memory;
  std::optional<WorkflowRules> workflows;  // If it has links, chains, chords and a result backend.
  Time publish_patience{};                 // How long a task's publish waits for a broker that refuses it.
  std::string transient_queue_remedy;  // What would stop it declaring one. Set only if the broker refuses it.

  const CostProfile* cost_profile = nullptr;
  std::vector<TaskRules> tasks;  // By task, or one for all of them.

  [[nodiscard]] const TaskRules& task(TaskId id) const { return tasks[tasks.size() == 1 ? 0 : id]; }
};

/// The rules in force in one scenario, which must outlive it and stay unchanged.
class Description {
 public:
  explicit Description(const Scenario& described);
  explicit Description(Scenario&&) = delete;

  const Scenario& scenario;
  BrokerRules broker;
  std::vector<QueueRules> queues;
  std::vector<WorkerRules> groups;

  [[nodiscard]] const WorkerRules& worker(WorkerId id) const { return groups[scenario.workers[id].group]; }

  /// Whether the broker closes the group's connections for having a shared window on this queue.
  [[nodiscard]] bool refuses_window(std::uint32_t group, QueueId queue) const;

  /// The most unacked messages that one worker of the group holds from this queue; may be kUnlimited.
  [[nodiscard]] std::int64_t window_on(std::uint32_t group, QueueId queue) const;

  /// All groups that have such rules have the same, if there is a chord.
  [[nodiscard]] WorkflowRules workflows() const {
    for (const WorkerRules& group : groups) {
      if (group.workflows) return *group.workflows;
    }
    return {};
  }

  // The measured costs, under the scenario's `[timing]`.
  [[nodiscard]] const Costs& costs(const QueueRules& queue) const { return costs(queue.cost_profile); }
  [[nodiscard]] const Costs& costs(const WorkerRules& group) const { return costs(group.cost_profile); }

 private:
  [[nodiscard]] const Costs& costs(const CostProfile* profile) const;

  std::forward_list<std::pair<const CostProfile*, Costs>> costs_;
};

}  // namespace acksim
