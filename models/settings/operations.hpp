#pragma once

#include <cstdint>
#include <optional>

#include "models/protocol/names.hpp"
#include "models/protocol/vocabulary.hpp"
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

/// It has one of `at`, `at_point` and `every`, and one of `signal`, `disconnect` and `raise`.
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
  bool raise = false;  // The execution raises an exception; only before or after its commit.

  static void declare(auto& key) {
    using S = Fault;
    key("worker", &S::worker, form::Name::Worker, "The worker that it strikes.")
        .unset("the one that has the message, or the only one");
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
  }
};

/// A rolling deploy: TERM, KILL after the grace, a replacement, and then the next worker.
struct Deploy {
  std::uint32_t group = 0;  // `workers`
  Time at{};
  Time every = kNever;
  Time grace = 30s;
  Time startup = 5s;       // From the old worker's exit until the new one is ready.
  std::int64_t batch = 1;  // How many workers are away at once.

  static void declare(auto& key) {
    using S = Deploy;
    key("workers", &S::group, form::Name::Group, "The workers that it replaces.").unset("the only ones");
    key("at", &S::at, form::Span{}, "When it begins.").required();
    key("every", &S::every, form::Span{.least = 1ms, .or_never = true}, "The gap between repeats.");
    key("grace", &S::grace, form::Span{.or_never = true}, "From TERM until KILL.");
    key("startup", &S::startup, form::Span{}, "From the old worker's exit until the new one is ready.");
    key("batch", &S::batch, form::Whole{.least = 1}, "How many workers are away at once.");
  }
};

enum class ScaleMetric : std::uint8_t { Ready, ReadyAndUnacked };

/// Keeps one worker for every `target` messages in the group's queues. It removes the highest numbers first.
struct Autoscaler {
  std::int64_t min = 0;
  std::int64_t max = 1;
  ScaleMetric metric = ScaleMetric::Ready;
  double target = 5;
  Time poll = 30s;
  Time cooldown = 5min;  // It keeps as many workers as any poll this recent asked for.
  Time startup = 5s;
  Time grace = 30s;

  static void declare(auto& key) {
    using S = Autoscaler;
    key("min", &S::min, form::Whole{}, "The fewest workers.");
    key("max", &S::max, form::Whole{.least = 1}, "The most workers.").required();
    key("metric", &S::metric, form::Choice{{"ready", "ready_and_unacked"}},
        "The messages that it counts in the workers' queues.");
    key("target", &S::target, form::Number{.least = 0.001}, "It keeps one worker for every so many.");
    key("poll", &S::poll, form::Span{.least = 1ms}, "How often it looks.");
    key("cooldown", &S::cooldown, form::Span{},
        "It keeps as many workers as any poll this recent asked for.");
    key("startup", &S::startup, form::Span{}, "From asking for a worker until it is ready.");
    key("grace", &S::grace, form::Span{.or_never = true},
        "From TERM until KILL, for a worker that it removes. The highest numbers go first.");
  }
};

}  // namespace acksim
