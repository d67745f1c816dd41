#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "models/protocol/vocabulary.hpp"

// The words in a table's fields, in any letter case. Errors are InputErrors without a place.
namespace acksim::validation {

/// Knows our outcomes, Celery's states, the usual words of other job queues, and those that the user gives.
class OutcomeWords {
 public:
  /// Each is "WORD=OUTCOME".
  explicit OutcomeWords(std::span<const std::string> mapping);
  Outcome operator()(std::string_view word);

 private:
  std::map<std::string, Outcome, std::less<>> meanings_;
};

/// An empty field is false.
bool read_flag(std::string_view word);
/// A number loses its decimals, and an empty field is run 1.
std::string read_run_name(std::string_view field);
Fate read_fate(std::string_view word);
TaskState read_task_state(std::string_view word);

}  // namespace acksim::validation
