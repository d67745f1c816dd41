#pragma once

#include <bitset>
#include <string>
#include <string_view>

#include "sim/time.hpp"

// Times here are what a wall clock shows, counted from the beginning of 1970.
namespace acksim {

/// Celery's crontab. Unlike cron's, a day has to match both its day of the month and its weekday, a range may
/// wrap around, and Sunday is only 0.
class Crontab {
 public:
  /// "MINUTE HOUR DAY MONTH WEEKDAY". Throws an InputError without a place.
  explicit Crontab(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }

  /// The first minute that it names, strictly after this time.
  [[nodiscard]] Time next_after(Time time) const;

 private:
  std::string text_;
  std::bitset<60> minutes_;
  std::bitset<60> hours_;
  std::bitset<60> days_;
  std::bitset<60> months_;
  std::bitset<60> weekdays_;
};

/// "2024-01-05 08:30", with or without seconds or the time of day. Throws an InputError without a place.
Time parse_wall_clock(std::string_view text);
std::string spell_wall_clock(Time time);

}  // namespace acksim
