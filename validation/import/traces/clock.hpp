#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "models/formats/csv_fields.hpp"
#include "validation/import/measurements.hpp"

namespace acksim::validation {

/// Takes an ISO 8601 date and time off the front of the text: seconds since 1970, in UTC if it has no zone.
std::optional<double> take_iso_instant(std::string_view& text);

/// An epoch time in any unit from seconds to nanoseconds, which its size shows.
double epoch_seconds(double count);

/// Seconds in "d", "s", "ms", "us" or "ns".
std::optional<double> seconds_in_unit(std::string_view unit);

/// Reads the times of one table. How one value is meant can depend on the others (1,234 or
/// 01/02/2026), so it keeps the evidence, and `settle` decides. Errors are InputErrors without a place.
class TableClock {
 public:
  explicit TableClock(DateOrder order) : order_(order) {}

  /// Seconds, from a number, "1.5s" or "0:00:01.5". Without a `unit`, a number is seconds.
  double span(std::string_view text, std::optional<double> unit);

  /// Like `span`, or a date with its time. Without a `unit`, an epoch time shows its own by its size.
  double instant(std::string_view text, std::optional<double> unit);

  /// Throws if the table stayed ambiguous. Returns the order in which it must be read again, if it must.
  [[nodiscard]] std::optional<DateOrder> settle() const;

 private:
  std::optional<double> local_date(std::string_view text);
  std::optional<double> numeric_date(std::string_view date, std::string_view text);

  DateOrder order_;
  TableNumbers numbers_;
  bool has_plain_hundreds_ = false;
  double earliest_bare_ = INFINITY;  // Of the times that have no unit.
  std::optional<double> first_doubtful_date_;
  std::string second_doubtful_date_;
  bool misread_dates_ = false;
};

}  // namespace acksim::validation
