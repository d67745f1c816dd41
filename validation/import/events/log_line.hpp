#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "validation/import/events/report.hpp"
#include "validation/import/traces/json.hpp"

// The lines of a worker's log, in Celery's own format, an application's, or a collector's around either.
namespace acksim::validation {

struct LogLine {
  std::string origin;  // The container, host or unit that a collector has put before it.
  double time = kAbsent;
  std::string_view message;
};

class LogLineReader {
 public:
  /// Valid until the next call. A line without a time is all message.
  const LogLine& read(std::string_view line);

 private:
  void read_plain(std::string_view line);
  bool read_json(std::string_view line);
  void set_origin(std::string_view prefix);

  LogLine line_;
  std::string respaced_;
  JsonRecord record_;
};

/// None for a message that is not about a task.
std::optional<Report> read_log_message(std::string_view message);

/// The name in "w1@host ready.", or empty.
std::string_view name_of_ready_worker(std::string_view message);

}  // namespace acksim::validation
