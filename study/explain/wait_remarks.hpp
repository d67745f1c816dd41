#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "study/explain/remarks.hpp"
#include "study/explain/wording.hpp"

namespace acksim::explain {

/// Reads on from "For 80% of that time,".
std::string_view clause_of(WaitCause cause);

/// One remark for each cause that is the largest in a long wait, of one task or of all messages.
std::vector<Remark> wait_remarks(const RunResult& result, const Wording& wording);

/// Tells of a backlog that built up for a time. It hears the run again, up to the backlog's peak.
class BacklogStory {
 public:
  BacklogStory(const Scenario& scenario, const RunResult& result);

  void note(const Fact& fact);

  [[nodiscard]] bool has_seen_enough() const { return !is_notable_ || is_past_peak_; }

  /// Nothing if the backlog is not worth a remark.
  [[nodiscard]] std::optional<Remark> remark(const Wording& wording) const;

 private:
  /// Of the executions that ended on the queue's workers while the backlog built up.
  struct Work {
    double seconds = 0;
    std::int64_t executions = 0;
  };

  [[nodiscard]] std::string heaviest_task(const Wording& wording) const;

  const Scenario& scenario_;
  BacklogPeak peak_;
  bool is_notable_;
  bool may_be_thrown_away_;  // So many were lost or dropped that "drained" could mislead.
  bool is_past_peak_ = false;
  std::int64_t entered_ = 0;
  std::int64_t started_ = 0;
  std::vector<Work> work_;  // By task.
};

}  // namespace acksim::explain
