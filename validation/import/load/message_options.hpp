#pragma once

#include "validation/import/load/lists.hpp"
#include "validation/import/load/traced_run.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// What callers asked for as they published: `countdown`, `expires` and `priority`.
class MessageOptions {
 public:
  MessageOptions(const TracedRun& traced, const SystemFacts& facts, bool celery);

  /// For the messages of one task.
  void add_keys(const MessageNumbers& messages, Lists& lists, Value::Table& keys);
  void add_notes(std::vector<std::string>& notes) const;

 private:
  /// From each message's publish until that time of its trace, if it has one.
  [[nodiscard]] std::vector<Time> spans(const MessageNumbers& messages, Time MessageTrace::* end,
                                        Time otherwise) const;
  [[nodiscard]] std::vector<Time> expiries(const MessageNumbers& messages);
  [[nodiscard]] std::vector<std::int64_t> priorities(const MessageNumbers& messages) const;

  const TracedRun& traced_;
  bool lowest_goes_first_ = false;
  bool is_set_up_for_priorities_ = false;
  std::vector<std::uint8_t> levels_;  // Of priority, by number. Empty if all are alike.
  std::size_t revoked_ = 0;
};

}  // namespace acksim::validation
