#pragma once

#include <algorithm>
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
  /// A field of CSV with its comma. Most are short, and are copied as one block of fixed size.
  class Field {
   public:
    static constexpr std::size_t kBlock = 32;

    explicit Field(std::string_view csv = {});
    [[nodiscard]] std::size_t size() const { return size_; }
    char* write(char* out) const;

   private:
    std::string padded_;
    std::size_t size_;
  };

  /// The names of a column, by id. An id past them has an empty field.
  class Names {
   public:
    explicit Names(std::span<const std::string_view> names = {});
    [[nodiscard]] std::size_t longest() const;
    char* write(char* out, std::size_t id) const {
      return fields_[std::min(id, fields_.size() - 1)].write(out);
    }

   private:
    std::vector<Field> fields_;
  };

  TextSink sink_;
  Columns columns_;
  std::string buffer_;
  std::size_t used_;

  Field opening_;
  Names workers_;
  Names tasks_;
  Names queues_;
  Names outcomes_;
  Names fates_;
  Names flags_;
  std::size_t longest_names_ = 0;  // Of a worker, a task and a queue together.
};

}  // namespace acksim
