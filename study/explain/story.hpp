#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/protocol/vocabulary.hpp"
#include "sim/time.hpp"

namespace acksim {

/// What an operator would find of one message in the broker, in the result backend and in the store.
struct Views {
  // The broker: copies of this message.
  std::uint32_t ready = 0;
  std::uint32_t unacked = 0;
  std::uint32_t delayed = 0;
  // The broker: the totals of the queue that it was last in.
  std::uint32_t queue_ready = 0;
  std::uint32_t queue_unacked = 0;

  std::optional<TaskState> state;  // Unset if its framework keeps none.
  std::uint32_t executions = 0;
  std::uint32_t retries = 0;

  std::uint32_t effects = 0;
  std::uint32_t external_effects = 0;
};

struct Step {
  Time time{};
  std::string text;     // One or two whole sentences.
  std::string setting;  // What decided it, with its value: "task_acks_late = false". May be empty.
  Views views;          // After the step.
};

/// What happened to one message, and why. The repeated rounds of a loop are one step.
struct Story {
  std::uint32_t message = 0;
  std::string task;
  Fate fate = Fate::Unfinished;
  std::string headline;  // "Message 2 was lost: it was acked when it started, and w1 was killed at 1 s."
  std::vector<Step> steps;
  std::vector<std::string> workflow;  // Of the run that it is part of: how that ended, then its steps.

  // The three views at the end: as numbers, and in words.
  Views views;
  std::string broker;
  std::string framework;  // The name of the one that keeps its state. Empty if none does.
  std::string state;      // Empty then too.
  std::string store;
  std::vector<std::string> disagreements;  // "It never finished, yet its effect is committed."
};

}  // namespace acksim
