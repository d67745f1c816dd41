#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "validation/import/measurements.hpp"

namespace acksim::validation {

enum class Column : std::uint8_t {
  Cell,
  Run,
  Message,
  TaskId,
  Worker,
  Retries,
  Redelivered,
  Published,
  Started,
  Committed,
  Finished,
  Duration,
  Outcome,
  Task,
  Queue,
  Fate,
  Parent,
};
inline constexpr std::size_t kColumnCount = static_cast<std::size_t>(Column::Parent) + 1;

/// Which of a table's columns holds what: by the user's mapping, and otherwise by its heading.
class Columns {
 public:
  /// An unknown name in the options is an InputError.
  explicit Columns(const ReadOptions& options);

  /// Takes this row as the header. True if it has what the mapping names, and enough to be a table of
  /// attempts.
  bool match(std::span<const std::string_view> headings);

  [[nodiscard]] bool has(Column column) const { return entry(column).position != kMissing; }
  /// Past every field for a column that is missing.
  [[nodiscard]] std::size_t position(Column column) const { return entry(column).position; }
  /// Seconds in a bare number, where the options or the heading say.
  [[nodiscard]] std::optional<double> unit(Column column) const { return unit_ ? unit_ : entry(column).unit; }
  /// The first heading of the mapping that the last row lacked; empty if it had them all.
  [[nodiscard]] std::string unmatched() const;

 private:
  static constexpr std::size_t kMissing = SIZE_MAX;

  struct Entry {
    std::string mapped;
    std::size_t position = kMissing;
    std::optional<double> unit;
  };

  [[nodiscard]] const Entry& entry(Column column) const {
    return entries_.at(static_cast<std::size_t>(column));
  }

  std::array<Entry, kColumnCount> entries_;
  std::optional<double> unit_;
};

/// The two sides of an option's "A=B".
std::pair<std::string_view, std::string_view> split_assignment(std::string_view text, std::string_view option,
                                                               std::string_view example);

}  // namespace acksim::validation
