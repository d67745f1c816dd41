#include "study/explain/workflow_stories.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "study/text/words.hpp"

namespace acksim::explain {
namespace {

constexpr std::size_t kMostBatchesTold = 20;

bool has_ended(const Fact& end) {
  return end.kind == FactKind::WorkflowCompleted || end.kind == FactKind::WorkflowBroken;
}

std::string verb_of(Fate fate, std::uint32_t count) {
  if (fate == Fate::Succeeded || fate == Fate::Failed) return std::string{name_of(fate)};
  if (fate == Fate::Unfinished) return count == 1 ? "is unfinished" : "are unfinished";
  return fmt::format("{} {}", count == 1 ? "was" : "were", name_of(fate));
}

}  // namespace

std::string setback_clause(Reason reason, std::uint32_t message) {
  switch (reason) {
    case Reason::None: return "its chord never counted the whole header";
    case Reason::StepUnsuccessful: return fmt::format("message {} did not succeed", message);
    case Reason::AlreadySucceeded:
      return fmt::format(
          "message {} had stored its success but not yet led on, and its redelivery was skipped as a "
          "duplicate",
          message);
    case Reason::ChordFailed:
      return fmt::format("its chord counted a failure of message {} in the header", message);
    default:
      return fmt::format("message {} could not publish all of it, as {}", message, text_of(reason).clause);
  }
}

void WorkflowStories::note(const Fact& fact) {
  if (fact.kind == FactKind::Published && fact.workflow != kNone) return on_published(fact);
  if (has_ended(fact)) {
    runs_[fact.run].end = fact;
    return close_if_over(fact.run);
  }
  if (fact.kind != FactKind::Settled) return;
  const auto node = open_.extract(fact.message);
  if (!node) return;
  Run& run = runs_[node.mapped().run];
  Batch& batch = run.batches[node.mapped().batch];
  ++batch.fates.at(static_cast<std::size_t>(fact.fate));
  if (fact.fate != Fate::Unfinished) batch.last_ended = fact.time;
  --run.open;
  close_if_over(node.mapped().run);
}

void WorkflowStories::on_published(const Fact& fact) {
  Run& run = runs_[fact.run];
  const auto is_alike = [&](const Fact& other) {
    return other.task == fact.task && other.parent == fact.parent && other.first == fact.first &&
           fact.job != other.job;
  };
  if (run.batches.empty() || !is_alike(run.batches.back().first)) run.batches.push_back({fact});
  ++run.batches.back().count;
  ++run.open;
  open_[fact.message] = {fact.run, run.batches.size() - 1};
  if (!messages_.contains(fact.message)) return;
  run_of_kept_[fact.message] = fact.run;
  if (!std::exchange(run.is_kept, true)) ++unfinished_;
}

void WorkflowStories::close_if_over(std::uint32_t id) {
  const Run& run = runs_[id];
  if (run.open > 0 || !has_ended(run.end)) return;
  if (run.is_kept) {
    --unfinished_;
  } else {
    runs_.erase(id);
  }
}

std::string WorkflowStories::ending_of(const Run& run) const {
  const Fact& first = run.batches.front().first;
  const std::string which = fmt::format("This run of {} began at {}",
                                        scenario_.workflows[first.workflow].name, text::instant(first.time));
  if (!has_ended(run.end)) return which + ", and was not seen to complete.";
  if (run.end.kind == FactKind::WorkflowCompleted)
    return fmt::format("{}, and completed after {}.", which, text::duration(run.end.time - first.time));
  return fmt::format("{}, and broke off at {}: {}.", which, text::instant(run.end.time),
                     setback_clause(run.end.reason, run.end.other_message));
}

std::string WorkflowStories::sentence_of(const Batch& batch) const {
  const Fact& first = batch.first;
  const std::string& task = scenario_.tasks[first.task].name;
  const std::string what = batch.count == 1
                               ? fmt::format("message {} ({})", first.message, task)
                               : fmt::format("{} of {}, from message {} on",
                                             text::counted(batch.count, "message"), task, first.message);
  std::vector<std::string> fates;
  for (std::size_t fate = 0; fate < batch.fates.size(); ++fate) {
    if (const std::uint32_t count = batch.fates.at(fate); count > 0) {
      fates.push_back(fmt::format("{} {}",
                                  batch.count == 1       ? "it"
                                  : count == batch.count ? "all"
                                                         : text::number(count),
                                  verb_of(static_cast<Fate>(fate), count)));
    }
  }
  const bool is_over = batch.fates[static_cast<std::size_t>(Fate::Unfinished)] == 0 && !fates.empty();
  return fmt::format("At {}, {} published {}{}{}{}{}.", text::instant(first.time),
                     first.parent != 0                   ? fmt::format("message {}", first.parent)
                     : first.reason == Reason::Scheduled ? "a scheduler"
                                                         : "the caller",
                     what, first.first ? "" : ", as a repeat", fates.empty() ? "" : ": ", text::listed(fates),
                     is_over ? " by " + text::instant(batch.last_ended) : "");
}

std::vector<std::string> WorkflowStories::story_of(std::uint32_t message) const {
  const auto kept = run_of_kept_.find(message);
  if (kept == run_of_kept_.end()) return {};
  const Run& run = runs_.at(kept->second);
  std::vector<std::string> story{ending_of(run)};
  for (const Batch& batch : std::span{run.batches}.first(std::min(run.batches.size(), kMostBatchesTold)))
    story.push_back(sentence_of(batch));
  if (run.batches.size() > kMostBatchesTold)
    story.push_back(
        fmt::format("({} left out.)", text::counted(run.batches.size() - kMostBatchesTold, "more step")));
  return story;
}

}  // namespace acksim::explain
