#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "validation/import/events/report.hpp"
#include "validation/import/events/worker_lives.hpp"

namespace acksim::validation {

/// A report about a task, without its texts.
struct TaskEvent {
  std::uint32_t id = kNone;
  std::uint32_t host = kNone;
  std::uint32_t retries = kNone;
  Step step{};
  double time = kAbsent;
  double figure = kAbsent;  // The ETA of a publish or receipt, the countdown of a retry, or else the runtime.
};

/// What any of its reports says of a task as a whole.
struct TaskLabels {
  TaskId task = kNone;
  QueueId queue = kNone;
  std::uint32_t parent = kNone;
  bool is_replaced = false;  // Its reports name more than one task.
  double expires = kAbsent;
};

/// Pieces the events of one task together into executions. Celery numbers no attempt, so a start is paired
/// with the receipt before it and the ending after it on the same worker.
class TaskHistory {
 public:
  TaskHistory(const NameTable& hosts, const WorkerLives& lives, Draft& draft)
      : hosts_(hosts), lives_(lives), draft_(draft) {}

  /// Adds the task's rows to the draft. Its events are in order of time.
  void replay(std::span<const TaskEvent> events, const TaskLabels& labels);

  /// How many executions were open when their workers began to shut down.
  [[nodiscard]] std::size_t drained() const { return drained_; }
  /// How many tasks lack an ending because events were lost.
  [[nodiscard]] std::size_t incomplete() const { return incomplete_; }

 private:
  struct Receipt {
    std::uint32_t host;
    std::uint32_t retries;
    double time;
    bool redelivered;
    bool stated;  // A log does not show `retries`.
    bool used = false;
  };
  struct Execution {
    DraftRow row;
    std::uint32_t host;
    bool replaced = false;  // Its message was delivered again.
    double ran_until = kAbsent;
  };

  void take(const TaskEvent& event);
  void receive(const TaskEvent& event);
  Execution& begin(std::uint32_t host);
  void claim_receipt_for_retry(double time);
  void end(const TaskEvent& event);
  void close(Execution& execution, const TaskEvent& event);
  void settle_open(Execution& execution);
  [[nodiscard]] bool has_lost_its_end(const TaskEvent& last) const;
  [[nodiscard]] bool has_lost_a_retry() const;

  const NameTable& hosts_;
  const WorkerLives& lives_;
  Draft& draft_;
  DraftRow message_;
  MessageTrace trace_;
  double due_ = kAbsent;
  std::vector<Receipt> receipts_;
  std::vector<Execution> executions_;
  std::map<std::uint32_t, double> etas_;  // By `retries`.
  std::uint32_t next_retries_ = 0;
  std::size_t drained_ = 0;
  std::size_t incomplete_ = 0;
};

}  // namespace acksim::validation
