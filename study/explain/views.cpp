#include "study/explain/views.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "study/topology/handling.hpp"

namespace acksim::explain {
namespace {

std::string some(std::uint32_t count, std::string_view noun, std::string_view plural = {}) {
  const std::string counted = text::counted(count, noun, plural);
  return count == 0 ? "no" + counted.substr(1) : counted;
}

std::string broker_view(const Views& views, const Record& record, const Wording& wording) {
  const std::string copies = copies_in_broker(views);
  const std::string queue = wording.queue(record.queue());
  return fmt::format("{}; at that moment {} has {} ready and {} unacked",
                     copies.empty() ? "no longer has it" : "has it as " + copies, queue,
                     text::number(views.queue_ready), text::number(views.queue_unacked));
}

std::string store_view(const Views& views, const Task& task) {
  std::string view = some(views.effects, "effect");
  if (task.external) view += ", and " + some(views.external_effects, "external effect");
  return view;
}

void compare_with_state(Story& story, TaskState state, bool parked) {
  const Views& views = story.views;
  const std::string_view name = name_of(state);
  const auto add = [&](std::string text) { story.disagreements.push_back(std::move(text)); };
  const bool waiting = state == TaskState::Pending || state == TaskState::Retry;
  const bool over = story.fate != Fate::Unfinished;
  if (waiting && over) {
    add(fmt::format("{} says {}, yet the message is {}: whoever waits for the result waits for ever.",
                    story.framework, name, parked ? "in a dead-letter queue" : "gone"));
  }
  if (state != TaskState::Success && over && views.effects > 0) {
    add(
        fmt::format("{} says {}, yet the effect is committed: do not send the task again unless it is "
                    "idempotent.",
                    story.framework, name));
  }
  if (state == TaskState::Success && std::max(views.effects, views.external_effects) > 1) {
    add(fmt::format("{} shows one SUCCESS, yet the {} was applied {}.", story.framework,
                    views.effects > 1 ? "effect" : "external effect",
                    text::times(std::max(views.effects, views.external_effects))));
  }
  if (!waiting && !parked && views.ready + views.unacked > 0) {
    add(fmt::format("{} says {}, yet the broker still has the message, so it can run again.", story.framework,
                    name));
  }
  if (views.executions > views.retries + 1) {
    add(fmt::format("{} counts {}, yet the task was started {}: a redelivery is not a retry.",
                    story.framework, some(views.retries, "retry", "retries"), text::times(views.executions)));
  }
}

void compare_without_state(Story& story) {
  const Views& views = story.views;
  if (story.fate == Fate::Lost && views.effects == 0) {
    story.disagreements.emplace_back("The broker counts it as done, yet the store has no effect.");
  }
  if (story.fate != Fate::Succeeded && story.fate != Fate::Unfinished && views.effects > 0) {
    story.disagreements.emplace_back("It never finished, yet its effect is committed.");
  }
  if (views.effects > 1) {
    story.disagreements.push_back(
        fmt::format("It was published once, yet the store has {} effects.", text::number(views.effects)));
  }
}

}  // namespace

std::string copies_in_broker(const Views& views) {
  std::string copies;
  for (const auto& [count, where] : {std::pair{views.ready, "ready"}, std::pair{views.unacked, "unacked"},
                                     std::pair{views.delayed, "delayed"}}) {
    if (count == 0) continue;
    copies +=
        fmt::format("{}{}{}", copies.empty() ? "" : ", ", count > 1 ? fmt::format("{} ", count) : "", where);
  }
  return copies;
}

void compare_views(Story& story, const Record& record, const Wording& wording) {
  const Views& views = story.views;
  story.broker = broker_view(views, record, wording);
  const TaskId task = record.facts().front().fact.task;
  story.store = store_view(views, wording.scenario().tasks[task]);
  if (!views.state) return compare_without_state(story);
  if (const FrameworkKind* framework = wording.framework_of(task))
    story.framework = framework->phrases().subject;
  story.state = fmt::format("{}, with {} and {}", name_of(*views.state), some(views.executions, "execution"),
                            some(views.retries, "retry", "retries"));
  compare_with_state(story, *views.state,
                     views.ready > 0 && !topology::is_consumed(wording.scenario(), record.queue()));
}

}  // namespace acksim::explain
