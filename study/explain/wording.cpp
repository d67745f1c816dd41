#include "study/explain/wording.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace acksim::explain {

const FrameworkKind* Wording::framework_of(TaskId task) const {
  const FrameworkKind* found = nullptr;
  for (std::size_t index = 0; index < scenario().groups.size(); ++index) {
    if (!description_.groups[index].tracks_states) continue;
    const WorkerGroup& group = scenario().groups[index];
    if (task != kNone && group.takes(scenario().tasks[task])) return group.kind;
    if (found == nullptr) found = group.kind;
  }
  return found;
}

std::string Wording::message(std::uint32_t number, TaskId task) const {
  if (scenario().tasks.size() == 1 || task == kNone) return fmt::format("message {}", number);
  return fmt::format("message {} ({})", number, scenario().tasks[task].name);
}

std::string Wording::setting(Reason reason, const Fact& fact) const {
  if (reason == Reason::None) return {};
  if (reason == Reason::Quarantined && fact.task != kNone)
    return assignment("quarantine_after", scenario().tasks[fact.task].quarantine_after);
  if (reason == Reason::PublishFailed || reason == Reason::PublishedAgain)
    return fact.queue == kNone
               ? ""
               : assignment("publisher.retries_for", description_.queues[fact.queue].publish_patience);
  if (reason == Reason::BrokerDown) return "faults";
  if (fact.worker != kNone) {
    std::string own = group_of(fact.worker).kind->words().setting(reason, description_, fact);
    if (!own.empty()) return own;
  }
  if (fact.queue == kNone && fact.worker == kNone) return {};
  // A fact about a worker names no queue. Of its queues, the one with the shortest timeout strikes first.
  const auto limit_of = [&](QueueId queue) { return description_.queues[queue].ack_timeout.limit; };
  const QueueId queue =
      fact.queue != kNone ? fact.queue : std::ranges::min(group_of(fact.worker).queues, {}, limit_of);
  const AckTimeout& timeout = description_.queues[queue].ack_timeout;
  if (reason == timeout.reason)
    return timeout.limit == kNever ? "" : assignment(timeout.setting, timeout.limit);
  return scenario().broker.kind->words().setting(reason, description_, queue);
}

std::string Wording::window_setting(const Fact& delivery) const {
  return group_of(delivery.worker).kind->words().window_setting(description_, delivery);
}

}  // namespace acksim::explain
