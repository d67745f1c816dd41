#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/protocol/names.hpp"
#include "models/settings/form.hpp"
#include "models/settings/resource.hpp"
#include "models/settings/ties.hpp"
#include "sim/distribution.hpp"

namespace acksim::workload {

struct BeatSchedule;

enum class ArrivalKind : std::uint8_t { Burst, Every, Poisson, At };

/// Stages follow one another. Each ends after `length`; without one, at the last of its `count` messages
/// or listed times. The task's own count cuts them all short.
struct ArrivalStage {
  ArrivalKind kind = ArrivalKind::Burst;
  double gap = 0;           // Every and Poisson: the mean, in nanoseconds. Infinity is a pause.
  std::vector<Time> times;  // At: ascending, from the beginning of the stage.
  std::int64_t count = kUnlimited;
  Time length = kNever;
  std::shared_ptr<const BeatSchedule> schedule;  // At: what gave these times. It is then the only stage.
  bool is_live = false;                          // A run leaves it to `Schedulers`, and ignores the times.
};

/// When the messages of a task, or the runs of a workflow, are due.
struct Schedule {
  std::int64_t count = kUnlimited;  // Unlimited: until the stages or the observation end.
  std::vector<ArrivalStage> arrivals{ArrivalStage{}};
};

enum class FailureKind : std::uint8_t { Raise, Retry, Requeue, Reject, Crash, CrashWorker, BackendError };

struct Failure {
  FailureKind kind = FailureKind::Raise;
  std::vector<std::int64_t> messages;  // Ascending; empty is all.
  bool own_numbers = false;
  double probability = 1;
  Time from = -kNever;  // `during`: the execution starts in [from, to].
  Time to = kNever;
  std::int64_t times = kUnlimited;
  std::int64_t while_retries_below = kUnlimited;
  bool autoretry = true;
  std::optional<Time> after;
  std::vector<Time> countdown;  // Indexed by `retries`; empty is the task's default_retry_delay.

  /// Whether `messages` includes the one with this number and this place in its task's lists.
  [[nodiscard]] bool names(std::int64_t number, std::int64_t index) const {
    return messages.empty() || std::ranges::binary_search(messages, own_numbers ? index + 1 : number);
  }

  static void declare(auto& key) {
    using S = Failure;
    key("kind", &S::kind,
        form::Choice{{"raise", "retry", "requeue", "reject", "crash", "crash_worker", "backend_error"}},
        "An exception; Celery's `self.retry`; a reject with or without requeue; the death of the process "
        "that runs it, or of the whole worker; a result backend that is down when the work is over.")
        .required();
    key("messages", &S::messages, form::Wholes{{.least = 1}}, "The numbers of the messages that it strikes.")
        .unset("all");
    key("own_numbers", &S::own_numbers, form::Flag{},
        "`messages` counts only this task's, in the order of its lists. Use it where tasks publish tasks, "
        "since the other numbers then change from run to run.");
    key("probability", &S::probability, form::Number{.most = 1}, "The chance that it strikes an execution.");
    key("during", form::During{}, "Only executions that start inside this span, such as an outage.")
        .unset("always");
    key("times", &S::times, form::Whole{.or_none = true}, "Only the first N executions of a message.");
    key("while_retries_below", &S::while_retries_below, form::Whole{.or_none = true},
        "Only while Celery's `retries` is below N.");
    key("autoretry", &S::autoretry, form::Flag{},
        "For `raise` in a Celery task: with `false` it is an exception that `autoretry_for` does not list.");
    key("after", &S::after, form::Span{},
        "When it strikes, from the start of the work. A commit that came strictly earlier stays.")
        .unset("the whole duration");
    key("countdown", &S::countdown, form::Spans{},
        "For `retry`: its delay. A list is indexed by `retries`, and its last entry repeats.")
        .unset("`default_retry_delay`");
  }
};

struct ExternalEffect {
  std::optional<Time> at;  // Unset: the end of the work.
  bool idempotent = false;

  static void declare(auto& key) {
    using S = ExternalEffect;
    key("at", &S::at, form::Span{}, "When it happens, from the start of the work.")
        .unset("the end of the work");
    key("idempotent", &S::idempotent, form::Flag{}, "A repeat does no harm.");
  }
};

struct TaskSettings : Schedule {
  std::string name;
  std::vector<QueueId> queue;   // Repeats; never empty.
  QueueId retry_queue = kNone;  // Unset: a retry goes where its message came from.
  Distribution duration;
  std::optional<Distribution> commit_at;  // Past the end of the work, it counts as the end.
  std::vector<std::int64_t> priority;     // Repeats; empty is none.
  std::optional<Distribution> countdown;
  std::optional<Distribution> expires;  // kNever is no expiry.
  bool unique_key = false;
  std::optional<ExternalEffect> external;
  std::int64_t quarantine_after = kUnlimited;
  std::vector<ResourceUse> uses;  // In the order in which it takes them.
  std::vector<Failure> failures;
  std::vector<Call> publishes;  // In order of time.
  std::vector<TaskId> link;
  std::vector<TaskId> link_error;
  std::optional<Time> stores_success_at;
  std::optional<Keys> key;
  std::optional<KeyLock> lock;
  bool polls_chords = false;  // It is the task that a framework adds for that.

  [[nodiscard]] bool has_failure(FailureKind kind) const {
    return std::ranges::count(failures, kind, &Failure::kind) > 0;
  }
  [[nodiscard]] bool publishes_others() const {
    return !publishes.empty() || !link.empty() || !link_error.empty();
  }
  /// Whether even a message that arrives by itself is tied to others, or to the result backend.
  [[nodiscard]] bool has_ties() const {
    return publishes_others() || key || lock || stores_success_at || has_failure(FailureKind::BackendError);
  }

  static void declare(auto& key) {
    using S = TaskSettings;
    key("count", &S::count, form::Whole{.or_none = true}, "How many messages to publish.")
        .unset("as many as `arrivals` gives before `until`");
    key("arrivals", &S::arrivals, form::Arrivals{}, "When they are published.");
    key("queue", &S::queue, form::QueueNames{}, "Where each message goes. A list repeats.")
        .unset("the only queue");
    key("duration", &S::duration, form::Times{}, "How long one execution takes.").required();
    key("commit_at", &S::commit_at, form::Times{},
        "When the business effect is committed, from the start of the work.")
        .unset("the end of the work");
    key("priority", &S::priority, form::Wholes{{.most = 255}},
        "The priority of each message. A list repeats.");
    key("countdown", &S::countdown, form::Times{},
        "A message does not start until this long after its first publish.");
    key("expires", &S::expires, form::Times{.or_never = true},
        "A message is dropped if it has not started this long after its first publish.");
    key("unique_key", &S::unique_key, form::Flag{},
        "The store refuses a second effect for the same `key`, or without one for the same task id.");
    key("external", &S::external, form::Table{},
        "An effect outside the store, such as an email, which the unique key does not protect.");
    key("quarantine_after", &S::quarantine_after, form::Whole{.least = 1, .or_none = true},
        "Execution N+1 of a message does no work and rejects it without requeue.");
    key("uses", &S::uses, form::Uses{},
        "The resources that the work needs. It keeps each to its end, and waiting lengthens the execution.")
        .unset("none");
    key("failures", &S::failures, form::Tables{},
        "How executions go wrong. The first entry that matches applies.");
    key("publishes", &S::publishes, form::Tables{},
        "Calls to `.delay()` in its body. Each execution makes them anew, with new task ids.");
    key("link", &S::link, form::TaskNames{}, "Published after each success, before the result is stored.");
    key("link_error", &S::link_error, form::TaskNames{}, "Published when it fails for good.");
    key("stores_success_at", &S::stores_success_at, form::Span{},
        "When its own code stores SUCCESS, as `update_state` can, from the start of the work.");
    key("key", &S::key, form::Keys{},
        "The business key. Messages with the same one carry the same job, so a second effect is a duplicate.")
        .unset("none, so only the task id tells a repeat");
    key("lock", &S::lock, form::Table{}, "A lock by key, held while the task runs.");
  }
};

}  // namespace acksim::workload
