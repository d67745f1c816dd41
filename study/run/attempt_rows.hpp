#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "study/text/output.hpp"
#include "study/trace/attempts.hpp"

namespace acksim {

/// The attempts table as CSV, predicted or measured.
class AttemptRows {
 public:
  struct Columns {
    bool cell = false;  // These two are left out unless they are asked for.
    bool task_id = false;
    bool retries = true;  // These two stay empty if they are not known.
    bool redelivered = true;
  };

  AttemptRows(TextSink sink, Columns columns);

  /// What the ids of the rows that follow stand for.
  void set_names(std::span<const std::string_view> workers, std::span<const std::string_view> tasks,
                 std::span<const std::string_view> queues);
  void begin_run(std::string_view cell, std::string_view run);
  void write(const Attempt& row, std::string_view task_id = {}, bool knows_fate = true);

  /// Hands over what is still held.
  void flush();

 private:
  TextSink sink_;
  Columns columns_;
  std::string buffer_;
  std::size_t used_;

  // Already as CSV.
  std::string opening_;
  std::vector<std::string> workers_;
  std::vector<std::string> tasks_;
  std::vector<std::string> queues_;
  std::size_t longest_name_ = 0;
};

}  // namespace acksim
