#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "models/protocol/names.hpp"
#include "models/protocol/vocabulary.hpp"
#include "models/settings/autoscaler.hpp"
#include "models/settings/form.hpp"
#include "sim/distribution.hpp"

namespace acksim {

/// A point in one execution of one message.
struct FaultPoint {
  std::int64_t message = 1;
  std::int64_t execution = 1;
  Point point = Point::AfterCommit;

  static void declare(auto& key) {
    using S = FaultPoint;
    key("message", &S::message, form::Whole{.least = 1}, "The number of the message.");
    key("execution", &S::execution, form::Whole{.least = 1}, "Which of its executions.");
    key("point", &S::point, form::words_up_to(Point::AfterStore),
        "Where in that execution. An ack in flight survives a KILL; a disconnect may lose it.")
        .required();
  }
};

enum class BrokerFault : std::uint8_t { Restart, Kill, Failover, MemoryAlarm };

/// It has one of `at`, `at_point` and `every`, and one of `signal`, `disconnect`, `raise` and `broker`.
struct Fault {
  WorkerId worker = kNone;  // With a point or a `message`, kNone is whichever worker has the message.
  std::optional<Time> at;
  std::optional<FaultPoint> at_point;
  std::optional<Distribution> every;
  std::optional<Signal> signal;
  Target target = Target::Group;
  std::int64_t message = 0;  // Picks the child. 0: the point's own, or else the first busy one.
  Time grace = kNever;       // After TERM or QUIT: KILL the group if it is still there.
  std::optional<Time> disconnect;
  bool raise = false;           // The execution raises an exception; only before or after its commit.
  std::uint32_t group = kNone;  // `workers`: it strikes members at random.
  std::optional<double> share;
  std::optional<Time> notice;  // With it, `signal` is KILL, `grace` is no longer, and `startup` is set.
  std::optional<Time> startup;
  std::optional<BrokerFault> broker;  // Then it strikes no worker, and has no point.
  std::optional<Time> length;         // `for`

  [[nodiscard]] bool is_random() const {
    return (every && every->is_random()) || (group != kNone && share != 1.0);
  }

  static void declare(auto& key) {
    using S = Fault;
    key("worker", &S::worker, form::Name::Worker, "The worker that it strikes.")
        .unset("the one that has the message, or the only one");
    key("workers", &S::group, form::Name::Group,
        "Instead of `worker`: it strikes a random member of this group.")
        .unset("none");
    key("share", &S::share, form::Number{.least = 1e-6, .most = 1},
        "It strikes this share of the group's workers at once, rounded up.")
        .unset("one worker");
    key("at", form::Moment{}, "When it strikes.");
    key("every", &S::every, form::Times{}, "Instead of `at`: the gap between repeats.");
    key("signal", &S::signal, form::words_up_to(Signal::Cont),
        "What is sent. Work that falls due while stopped happens at CONT.");
    key("target", &S::target, form::words_up_to(Target::Child),
        "Every process of the worker, its main process, or one child of a Celery worker.");
    key("message", &S::message, form::Whole{}, "Picks the child that runs this message.")
        .unset("the point's own, or the first busy child");
    key("grace", &S::grace, form::Span{.or_never = true},
        "After TERM or QUIT: KILL follows this much later, if the worker is still there.");
    key("disconnect", &S::disconnect, form::Span{},
        "Instead of `signal`: cuts the connection, and refuses new ones for this long.");
    key("raise", &S::raise, form::Flag{},
        "Instead of `signal`: the execution raises an exception, at `before_commit` or `after_commit`.");
    key("notice", &S::notice, form::Span{},
        "Instead of `signal`: the worker's node goes this much later. It gets TERM now, a new pod is asked "
        "for, "
        "and KILL follows after the notice, or a shorter `grace` (by default the autoscaler's).");
    key("startup", &S::startup, form::Span{}, "With `notice`: until the new pod is ready.")
        .unset("the autoscaler's, or 5s");
    key("broker", &S::broker, form::Choice{{"restart", "kill", "failover", "memory_alarm"}},
        "Instead of `signal`: the broker stops cleanly, is killed, hands over to a replica, or blocks its "
        "publishers.");
    key("for", &S::length, form::Span{}, "With `broker`: how long until it serves again.");
  }
};

/// A number of workers, or a percentage of them.
struct Amount {
  std::int64_t value = 25;
  bool is_percent = true;
};

/// Kubernetes' rolling update; with `batch`, a restart in place.
struct Deploy {
  std::uint32_t group = 0;  // `workers`
  Time at{};
  Time every = kNever;
  Time grace = 30s;
  Time startup = 5s;
  std::optional<std::int64_t> batch;
  Amount max_surge;
  Amount max_unavailable;
  std::optional<Time> available_after;

  [[nodiscard]] std::int64_t surge_of(std::int64_t replicas) const {
    return max_surge.is_percent ? (max_surge.value * replicas + 99) / 100 : max_surge.value;
  }

  /// If both come to 0, one may be unavailable.
  [[nodiscard]] std::int64_t unavailable_of(std::int64_t replicas) const {
    const std::int64_t stated =
        max_unavailable.is_percent ? max_unavailable.value * replicas / 100 : max_unavailable.value;
    return std::min(stated == 0 && surge_of(replicas) == 0 ? 1 : stated, replicas);
  }

  static void declare(auto& key) {
    using S = Deploy;
    key("workers", &S::group, form::Name::Group, "The workers that it replaces.").unset("the only ones");
    key("at", &S::at, form::Span{}, "When it begins.").required();
    key("every", &S::every, form::Span{.least = 1ms, .or_never = true}, "The gap between repeats.");
    key("grace", &S::grace, form::Span{.or_never = true},
        "From TERM until KILL: `terminationGracePeriodSeconds`.");
    key("startup", &S::startup, form::Span{},
        "From asking for a new worker until it is ready. With `batch`, from the old one's exit.");
    key("max_surge", &S::max_surge, form::Amount{},
        "`maxSurge`: how many workers there may be above the group's size, not counting those that drain.");
    key("max_unavailable", &S::max_unavailable, form::Amount{},
        "`maxUnavailable`: how many below its size may be available.");
    key("available_after", &S::available_after, form::Span{},
        "From asking for a new worker until Kubernetes counts it. Without a readiness probe that is sooner "
        "than `startup`; `minReadySeconds` makes it later.")
        .unset("when it is ready");
    key("batch", &S::batch, form::Whole{.least = 1},
        "Restarts in place instead, this many at once: a new worker starts only when the old one has gone.")
        .unset("a rolling update");
  }
};

}  // namespace acksim
