#include "study/trace/timeline/timeline.hpp"

#include <array>

namespace acksim::report {

bool is_about_worker(ItemKind kind) {
  return (kind >= ItemKind::Down && kind <= ItemKind::Disconnected) ||
         (kind >= ItemKind::Kill && kind <= ItemKind::Cont);
}

std::string_view name_of(ItemKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>({"ok",
                                                           "retry",
                                                           "failed",
                                                           "timeout",
                                                           "killed",
                                                           "running",
                                                           "blocked",
                                                           "held",
                                                           "deferred",
                                                           "down",
                                                           "frozen",
                                                           "draining",
                                                           "disconnected",
                                                           "redelivery",
                                                           "commit",
                                                           "duplicate_commit",
                                                           "refused_commit",
                                                           "external",
                                                           "duplicate_external",
                                                           "ack",
                                                           "reject",
                                                           "ack_lost",
                                                           "kill",
                                                           "term",
                                                           "quit",
                                                           "stop",
                                                           "cont",
                                                           "requeued",
                                                           "dropped"});
  static_assert(kNames.size() == static_cast<std::size_t>(ItemKind::Dropped) + 1);
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace acksim::report
