#include "validation/import/load/message_options.hpp"

#include <array>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/import/load/priorities.hpp"

namespace acksim::validation {
namespace {

bool is_set_up_for_priorities(const SystemFacts& facts) {
  return std::ranges::any_of(std::array{"task_queue_max_priority", "task_queues", "broker_transport_options"},
                             [&](const char* key) {
                               const Value* setting = setting_of(facts, key);
                               if (setting == nullptr) return false;
                               const std::string text = key + to_text(*setting);
                               return text.find("max_priority") != std::string::npos ||
                                      text.find("max-priority") != std::string::npos ||
                                      text.find("priority_steps") != std::string::npos;
                             });
}

}  // namespace

MessageOptions::MessageOptions(const TracedRun& traced, const SystemFacts& facts, bool celery)
    : traced_(traced) {
  const Value* broker = stated_in(facts.broker, "kind");
  lowest_goes_first_ = broker != nullptr && *broker == Value{"redis"};
  if (!celery || (broker != nullptr && !lowest_goes_first_)) return;
  const auto states_priority = [&](const std::string& task) {
    return stated_in(options_of_task(facts, task), "priority") != nullptr;
  };
  const Value* routes = setting_of(facts, "task_routes");
  const Value* annotations = setting_of(facts, "task_annotations");
  const auto names_priority = [](const Value* setting) {
    return setting != nullptr && to_text(*setting).find("priority =") != std::string::npos;
  };
  if (std::ranges::none_of(traced.task_names(), states_priority) && !names_priority(routes) &&
      !names_priority(annotations)) {
    levels_ = find_priority_levels(traced);
    is_set_up_for_priorities_ = is_set_up_for_priorities(facts);
  }
}

std::vector<Time> MessageOptions::spans(const MessageNumbers& messages, Time MessageTrace::* end,
                                        Time otherwise) const {
  std::vector<Time> spans;
  for (const std::uint32_t number : messages) {
    const Time time = traced_.run().trace_of(number).*end;
    spans.push_back(time == kNever ? otherwise : std::max(0ns, time - traced_.arrival(number)));
  }
  return spans;
}

/// A worker discards a revoked message as it does an expired one. It says so only when the message's turn
/// comes, so the quickest of those tells best how soon they are revoked.
std::vector<Time> MessageOptions::expiries(const MessageNumbers& messages) {
  std::vector<Time> expiries = spans(messages, &MessageTrace::expires, kNever);
  const std::vector<Time> revoked = spans(messages, &MessageTrace::revoked, kNever);
  const Time soonest = std::chrono::floor<std::chrono::milliseconds>(std::ranges::min(revoked) / 10 * 9);
  for (std::size_t index = 0; index < messages.size(); ++index) {
    if (revoked[index] == kNever) continue;
    expiries[index] = std::min(expiries[index], soonest);
    ++revoked_;
  }
  return expiries;
}

/// Redis has a list for every third number. A quorum queue tells only 5 and more from the rest.
std::vector<std::int64_t> MessageOptions::priorities(const MessageNumbers& messages) const {
  constexpr std::int64_t kHighest = 9;
  const std::int64_t top = std::ranges::max(levels_);
  std::vector<std::int64_t> priorities;
  for (const std::uint32_t number : messages) {
    const std::int64_t level = levels_[number];
    priorities.push_back(lowest_goes_first_ ? std::min(kHighest, 3 * (top - level))
                         : level == top     ? kHighest
                                            : level);
  }
  return priorities;
}

void MessageOptions::add_keys(const MessageNumbers& messages, Lists& lists, Value::Table& keys) {
  if (traced_.run().traces.empty()) return;
  if (std::vector<Time> countdowns = spans(messages, &MessageTrace::due, 0ns);
      std::ranges::max(countdowns) > 0ns)
    keys.push_back({"countdown", lists.times("countdown", std::move(countdowns))});
  if (std::vector<Time> times = expiries(messages); std::ranges::min(times) != kNever)
    keys.push_back({"expires", lists.repeating("expires", lists.thinned(std::move(times)))});
  if (!levels_.empty())
    keys.push_back({"priority", lists.repeating("priority", lists.thinned(priorities(messages)))});
}

void MessageOptions::add_notes(std::vector<std::string>& notes) const {
  if (!levels_.empty()) {
    notes.emplace_back(
        "some messages kept overtaking others in their queue, so the scenario has priorities that give that "
        "order; no event shows the real numbers, and a message that met no backlog may have a higher one");
  } else if (is_set_up_for_priorities_) {
    notes.emplace_back(
        "the queues take priorities, but no event shows one and no message overtook others; if messages have "
        "them, state tasks.NAME.priority, which matters once there is a backlog");
  }
  if (revoked_ > 0) {
    notes.push_back(
        fmt::format("{} revoked before starting; the scenario gives each an `expires` instead, which a "
                    "worker treats alike",
                    text::counted(revoked_, "message was", "messages were")));
  }
}

}  // namespace acksim::validation
