#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "validation/import/events/task_history.hpp"

namespace acksim::validation {

/// Collects the reports of all files, and then makes rows of them.
class TaskEvents {
 public:
  explicit TaskEvents(Draft& draft) : draft_(draft) {}

  void add(const Report& report);
  /// Hosts that get the same name become one.
  void rename_hosts(const std::function<std::string(const std::string&)>& name_of);
  /// A host that received nothing, but ended what another had received, is a child of that one.
  void merge_children();
  /// Adds the rows to the draft.
  void finish();
  Draft& draft() { return draft_; }

 private:
  void sort_events();
  void align_clocks();
  void note_silent_workers();
  [[nodiscard]] WorkerLives trace_lives() const;
  void add_lives(const WorkerLives& lives);

  Draft& draft_;
  NameTable hosts_;                 // Workers and publishers.
  std::vector<double> least_lags_;  // By host: of the recorder's clock behind its own.
  std::map<std::uint32_t, std::pair<double, double>> processed_;  // By host: its least and its most.
  std::vector<TaskLabels> labels_;                                // By id.
  std::deque<TaskEvent> events_;  // Those about a worker have no id; `figure` is 0 if it is idle.
};

}  // namespace acksim::validation
