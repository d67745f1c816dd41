#include "study/explain/explain.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/interrupt.hpp"
#include "study/explain/cases.hpp"
#include "study/explain/narrator.hpp"
#include "study/metrics/notable.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

void choose(std::vector<ChosenMessage>& choices, std::uint32_t message, const std::string& label) {
  if (message == 0) return;
  auto choice = std::ranges::find(choices, message, &ChosenMessage::message);
  if (choice == choices.end()) choice = choices.insert(choice, {.message = message});
  if (!label.empty() && std::ranges::count(choice->labels, label) == 0) choice->labels.push_back(label);
}

/// Runs the replications that are to be compared, and sets the number of the one that it returns.
RunResult run_to_explain(Simulation& simulation, const ExplainOptions& options, Explanation& explanation) {
  explanation.replication = options.replication.value_or(1);
  RunResult chosen = simulation.run(explanation.replication);
  if (options.replication) return chosen;
  for (std::int64_t replication = 2; replication <= explanation.replications; ++replication) {
    const RunResult& result = simulation.run(replication);
    if (result.ending.stop == Stop::Interrupted) break;
    if (eventfulness(result) <= eventfulness(chosen)) continue;
    chosen = result;
    explanation.replication = replication;
  }
  return chosen;
}

}  // namespace

std::vector<ChosenMessage> worth_explaining(const RunResult& result) {
  const Examples& examples = result.examples;
  std::vector<ChosenMessage> choices;
  choose(choices, examples.lost, "lost");
  choose(choices, examples.duplicate_effect, "duplicated");
  choose(choices, examples.duplicate_external_effect, "duplicated");
  if (!result.ending.loops.empty()) choose(choices, result.ending.loops.front().message, "looping");
  for (const BrokenWorkflows& broken : result.findings.broken_workflows)
    choose(choices, broken.first_message, "broke its workflow");
  choose(choices, examples.dropped, "dropped");
  choose(choices, examples.failed, "failed");
  choose(choices, examples.unfinished, "unfinished");
  choose(choices, examples.slowest, "slowest");
  return choices;
}

Explanation explain_messages(const Scenario& scenario, const ExplainOptions& options) {
  if (options.replication.value_or(1) < 1) throw InputError{"replications count from 1", "ask for 1 or more"};
  Simulation simulation{scenario, options.interrupt};
  Explanation explanation{.name = scenario.title,
                          .replications = simulation.is_random() ? scenario.replications : 1};
  const RunResult result = run_to_explain(simulation, options, explanation);
  explanation.published = static_cast<std::int64_t>(result[Metric::Published]);

  std::vector<ChosenMessage> choices =
      options.messages.empty() ? worth_explaining(result) : std::vector<ChosenMessage>{};
  for (const std::int64_t message : options.messages) {
    if (message < 1 || message > explanation.published) {
      explanation.unpublished.push_back(message);
    } else {
      choose(choices, static_cast<std::uint32_t>(message), "");
    }
  }
  std::vector<std::uint32_t> messages(choices.size());
  std::ranges::transform(choices, messages.begin(), &ChosenMessage::message);
  Narrator narrator{scenario, messages, result};
  if (!messages.empty()) simulation.watch(explanation.replication, narrator);
  for (ChosenMessage& choice : choices) {
    if (std::optional<Story> story = narrator.story(choice.message, result.ending)) {
      explanation.stories.push_back({std::move(choice.labels), std::move(*story)});
    }
  }
  return explanation;
}

std::vector<Explanation> explain_messages(const Document& document, const ExplainOptions& options) {
  std::vector<Explanation> explanations;
  std::int64_t most = 0;
  for (const Cell& cell : chosen_cases(document, options.case_name)) {
    explanations.push_back(explain_messages(cell.scenario, options));
    explanations.back().name = cell.name;
    most = std::max(most, explanations.back().published);
    if (is_raised(options.interrupt)) return explanations;
  }
  for (const std::int64_t message : options.messages) {
    if (message >= 1 && message <= most) continue;
    throw InputError{
        {.file = document.name()},
        fmt::format("there is no message {}: it publishes {}", message, text::counted(most, "message")),
        "messages are numbered from 1, in order of arrival"};
  }
  return explanations;
}

}  // namespace acksim
