#pragma once

#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "models/protocol/names.hpp"
#include "models/settings/form.hpp"

// What ties a task's messages to others: the calls in its body, and keys.
namespace acksim::workload {

inline constexpr std::int64_t kMostPublishedAtOnce = 1'000'000;

/// Calls to `.delay()` at one place in a task's body.
struct Call {
  TaskId task = kNone;  // This or the next.
  WorkflowId workflow = kNone;
  std::vector<std::int64_t> count;  // Repeats; never empty.
  double probability = 1;
  std::optional<Time> at;
  std::vector<std::int64_t> entry;  // Repeats; may be empty.

  [[nodiscard]] double mean_count() const {
    return probability * std::accumulate(count.begin(), count.end(), 0.0) / static_cast<double>(count.size());
  }

  static void declare(auto& key) {
    using S = Call;
    key("task", &S::task, form::Name::Task, "The task that it publishes.").unset("none");
    key("workflow", &S::workflow, form::Name::Workflow, "Or the workflow that it starts.").unset("none");
    key("count", &S::count, form::Wholes{{.most = kMostPublishedAtOnce}},
        "How many. A list repeats, with an entry for each message of the publishing task.")
        .unset("1");
    key("probability", &S::probability, form::Number{.most = 1},
        "The chance that a message publishes them. It is the same for all its executions.");
    key("at", &S::at, form::Span{}, "When, from the start of the work.")
        .unset("the end of the work, after the commit");
    key("entry", &S::entry, form::Wholes{},
        "For a replay: which entry of its lists, from 0, the first that it publishes takes; the others take "
        "the next ones. A list repeats like `count`.")
        .unset("in order if only this publishes them, or else at random");
  }
};

/// A key for each message. With neither member, each job has its own.
struct Keys {
  std::vector<std::int64_t> list;  // Repeats.
  std::int64_t among = 0;          // Drawn from 1 to this.

  [[nodiscard]] bool can_be_shared() const { return among > 0 || !list.empty(); }
};

enum class WhenHeld : std::uint8_t { Skip, Retry, Wait, DropPublish };

struct KeyLock {
  static constexpr Time kLookPeriod = 100ms;  // Of a task that waits, as in redis-py.

  WhenHeld when_held = WhenHeld::Skip;
  std::optional<Keys> key;
  Time expires = kNever;

  static void declare(auto& key) {
    using S = KeyLock;
    key("when_held", &S::when_held, form::Choice{{"skip", "retry", "wait", "drop_publish"}},
        "The task returns at once, retries after `default_retry_delay`, or waits in its slot. With "
        "`drop_publish` the lock is taken at the publish, and a second message is never sent.");
    key("key", &S::key, form::Keys{}, "Which lock each message needs.")
        .unset("the task's `key`, or else one for all its messages");
    key("expires", &S::expires, form::Span{.least = 1ms, .or_never = true},
        "How long after it is taken the lock is freed. Nothing else frees the lock of a holder that was "
        "killed.");
  }
};

}  // namespace acksim::workload
