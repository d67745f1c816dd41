#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/explain/story.hpp"
#include "study/metrics/run_result.hpp"

namespace acksim {

struct ExplainOptions {
  std::vector<std::int64_t> messages;       // Empty: those worth explaining.
  std::optional<std::int64_t> replication;  // Unset: the most eventful, which `run` remarks on.
  std::optional<std::string> case_name;     // Of a document. Unset: every case.
  const std::atomic<bool>* interrupt = nullptr;
};

struct ChosenMessage {
  std::uint32_t message = 0;
  std::vector<std::string> labels;  // "lost", "slowest", ...
};

/// The first message of each kind that deserves attention, the gravest first.
std::vector<ChosenMessage> worth_explaining(const RunResult& result);

struct ChosenStory {
  std::vector<std::string> chosen_as;  // "lost", "slowest", ...; empty if it was asked for.
  Story story;
};

struct Explanation {
  std::string name;
  std::int64_t replication = 1;
  std::int64_t replications = 1;  // That can differ.
  std::int64_t published = 0;
  std::vector<ChosenStory> stories;
  std::vector<std::int64_t> unpublished;  // Messages that were asked for, and that this run does not have.
};

Explanation explain_messages(const Scenario& scenario, const ExplainOptions& options = {});

/// Throws InputError if no case has a message that was asked for.
std::vector<Explanation> explain_messages(const Document& document, const ExplainOptions& options = {});

}  // namespace acksim
