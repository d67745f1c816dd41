#include "models/protocol/vocabulary.hpp"

#include <array>

namespace acksim {
namespace {

template <class Enum, class... Names>
std::string_view pick(Enum value, Names... names) {
  return std::array<std::string_view, sizeof...(names)>{names...}[static_cast<std::size_t>(value)];
}

}  // namespace

std::string_view name_of(Fate fate) {
  return pick(fate, "succeeded", "unfinished", "dropped", "failed", "lost");
}

std::string_view name_of(Outcome outcome) {
  return pick(outcome, "pending", "running", "ok", "retry", "failed", "timeout", "killed");
}

std::string_view name_of(TaskState state) {
  return pick(state, "PENDING", "RETRY", "SUCCESS", "FAILURE", "REVOKED");
}

std::string_view name_of(Signal signal) { return pick(signal, "KILL", "TERM", "QUIT", "STOP", "CONT"); }

std::string_view name_of(Target target) { return pick(target, "group", "main", "child"); }

std::string_view name_of(Point point) {
  return pick(point, "before_start", "before_commit", "after_commit", "after_retry_publish", "before_ack",
              "ack_in_flight", "after_publish", "after_store");
}

}  // namespace acksim
