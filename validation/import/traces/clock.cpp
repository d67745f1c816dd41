#include "validation/import/traces/clock.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>
#include <initializer_list>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "models/formats/quantity.hpp"

namespace acksim::validation {
namespace {

using Formats = std::initializer_list<const char*>;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) { return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'); }

/// Takes the first of strptime's formats that fits off the front of the text. It may not end inside a number.
std::optional<std::tm> take(std::string_view& text, Formats formats) {
  std::array<char, 24> front{};
  text.copy(front.data(), front.size() - 1);
  for (const char* const format : formats) {
    std::tm fields{};
    const char* const end = strptime(front.data(), format, &fields);
    if (end == nullptr || (is_digit(*end) && is_digit(end[-1]))) continue;
    text.remove_prefix(end - front.data());
    return fields;
  }
  return std::nullopt;
}

/// Takes the first of the words that the text begins with.
bool skip(std::string_view& text, std::initializer_list<std::string_view> words) {
  const auto* const word = std::ranges::find_if(
      words, [&](auto each) { return !text.empty() && text[0] == each[0] && text.starts_with(each); });
  if (word != words.end()) text.remove_prefix(word->size());
  return word != words.end();
}

double seconds_into_day(const std::tm& time) {
  return 3600.0 * time.tm_hour + 60 * time.tm_min + time.tm_sec;
}

/// "Z", " UTC", "+01:00", " GMT-0500": seconds ahead of UTC. strptime's %z is not the same on every system.
double take_zone(std::string_view& text) {
  std::string_view rest = text;
  skip(rest, {" "});
  if (skip(rest, {"Z", "z", "UTC", "GMT"})) text = rest;
  const double sign = rest.starts_with('-') ? -1 : 1;
  if (!skip(rest, {"+", "-"}) || rest.size() < 2 || !is_digit(rest[0]) || !is_digit(rest[1])) return 0;
  const std::optional<std::tm> offset = take(rest, {"%H:%M", "%H%M", "%H"});
  if (!offset) return 0;
  text = rest;
  return sign * seconds_into_day(*offset);
}

/// "10:00", "10:00:00,250", "1:00:00 PM", "10:00:00.25+01:00": seconds after midnight in UTC.
std::optional<double> take_time_of_day(std::string_view& text) {
  const bool ends_day = text.starts_with("24:");
  std::optional<std::tm> time =
      ends_day ? take(text, {"24:%M:%S", "24:%M"}) : take(text, {"%H:%M:%S", "%H:%M"});
  if (!time) return std::nullopt;
  if (ends_day) time->tm_hour = 24;

  double fraction = 0;  // strptime knows none.
  if (text.size() > 1 && is_digit(text[1]) && skip(text, {".", ","})) {
    for (double place = 0.1; !text.empty() && is_digit(text[0]); place *= 0.1, text.remove_prefix(1))
      fraction += place * (text[0] - '0');
  }

  std::string_view rest = text;
  skip(rest, {" ", "\u202f"});
  if (const bool is_pm = skip(rest, {"PM", "pm"}); is_pm || skip(rest, {"AM", "am"})) {
    if (time->tm_hour > 12) return std::nullopt;
    time->tm_hour = time->tm_hour % 12 + (is_pm ? 12 : 0);
    text = rest;
  }
  return seconds_into_day(*time) - take_zone(text) + fraction;
}

/// Takes all that stands before the time of day, and spells it in one way, so that few formats read it:
/// "5 January, 2026 " becomes "5-Jan-2026-".
std::string take_date(std::string_view& text) {
  constexpr std::size_t kLongestDate = 64;
  std::size_t size = text.substr(0, kLongestDate).find(':');
  if (size == std::string_view::npos) return {};
  while (size > 0 && is_digit(text[size - 1])) --size;
  std::string date;
  int letters = 0;
  for (const char each : text.substr(0, size)) {
    letters = is_letter(each) ? letters + 1 : 0;
    if (each == ' ' || each == '-' || each == '/' || each == '.' || each == ',') {
      if (!date.ends_with('-')) date += '-';
    } else if (letters <= 3) {
      date += each;
    }
  }
  text.remove_prefix(size);
  return date;
}

/// Seconds from 1970 to the date, if one of the formats reads all of it and there is such a day.
/// A year below 100 counts from `century`.
std::optional<double> midnight_of(std::string_view date, Formats formats, int century = 2000) {
  const std::optional<std::tm> fields = take(date, formats);
  if (!fields || !date.empty()) return std::nullopt;
  const int year = 1900 + fields->tm_year;
  const auto day =
      std::chrono::year{year < 100 ? century + year : year} / (fields->tm_mon + 1) / fields->tm_mday;
  if (!day.ok()) return std::nullopt;
  return 86'400.0 * static_cast<double>(std::chrono::sys_days{day}.time_since_epoch().count());
}

/// "2026-01-05T". Most times of a file are on the day of the one before, so that day is remembered.
std::optional<double> take_iso_date(std::string_view& text) {
  thread_local std::string last_date;
  thread_local std::optional<double> last_midnight;
  if (last_midnight && text.starts_with(last_date) && text.size() > last_date.size() &&
      is_digit(text[last_date.size()])) {
    text.remove_prefix(last_date.size());
    return last_midnight;
  }
  constexpr std::size_t kYear = 4;
  if (text.size() <= kYear || is_digit(text[kYear]) || !std::ranges::all_of(text.substr(0, kYear), is_digit))
    return std::nullopt;
  const std::string_view whole = text;
  last_midnight = midnight_of(take_date(text), {"%Y-%m-%dT", "%Y-%m-%d-", "%Y-%m-%dt"}, 0);
  last_date = whole.substr(0, whole.size() - text.size());
  return last_midnight;
}

/// "5-Jan-2026-" or "Jan-5-2026-", perhaps after the day of the week in any language.
std::optional<double> worded_date(std::string_view date) {
  const Formats formats{"%d-%b-%Y-", "%b-%d-%Y-"};
  const std::optional<double> midnight = midnight_of(date, formats);
  return midnight || !is_letter(date[0]) ? midnight : midnight_of(date.substr(date.find('-') + 1), formats);
}

}  // namespace

std::optional<double> take_iso_instant(std::string_view& text) {
  std::string_view rest = text;
  const std::optional<double> midnight = take_iso_date(rest);
  const std::optional<double> time = midnight ? take_time_of_day(rest) : std::nullopt;
  if (!midnight || !time) return std::nullopt;
  text = rest;
  return *midnight + *time;
}

double epoch_seconds(double count) {
  constexpr double kYear5138 = 1e11;
  for (int step = 0; step < 3 && count > kYear5138; ++step) count /= 1000;
  return count;
}

std::optional<double> seconds_in_unit(std::string_view unit) {
  if (unit == "d" || unit == "days") return 86'400;
  if (unit == "s" || unit == "sec" || unit == "seconds") return 1;
  if (unit == "ms" || unit == "millis" || unit == "milliseconds") return 1e-3;
  if (unit == "us" || unit == "µs" || unit == "micros" || unit == "microseconds") return 1e-6;
  if (unit == "ns" || unit == "nanos" || unit == "nanoseconds") return 1e-9;
  return std::nullopt;
}

double TableClock::span(std::string_view text, std::optional<double> unit) {
  if (const std::optional<double> count = numbers_.read(text)) return *count * unit.value_or(1);
  if (std::string_view rest = text; std::ranges::count(text, ':') >= 2) {
    if (const std::optional<double> time = take_time_of_day(rest); time && rest.empty()) return *time;
  }
  try {
    if (const Time time = parse_time(text); time != kNever) return seconds(time);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the error below fits a table better.
  }
  throw InputError{excerpt(text) + " is not a time",
                   "write seconds, an epoch time, or a date with its time such as 2026-01-05T10:00:00.250Z"};
}

std::optional<double> TableClock::local_date(std::string_view text) {
  std::string_view rest = text;
  const std::string date = take_date(rest);
  const std::optional<double> time = take_time_of_day(rest);
  if (date.empty() || !time || !rest.empty()) return std::nullopt;

  const std::optional<double> midnight =
      std::ranges::any_of(date, is_letter) ? worded_date(date) : numeric_date(date, text);
  return midnight ? std::optional{*midnight + *time} : std::nullopt;
}

std::optional<double> TableClock::numeric_date(std::string_view date, std::string_view text) {
  const std::optional<double> day_first = midnight_of(date, {"%d-%m-%Y-"});
  const std::optional<double> month_first = midnight_of(date, {"%m-%d-%Y-"});
  if (!day_first && !month_first) return std::nullopt;
  const bool dotted = text[1] == '.' || text[2] == '.';  // No country writes the month first with dots.
  if (order_ == DateOrder::Unknown && (dotted || !day_first || !month_first)) {
    order_ = day_first ? DateOrder::DayFirst : DateOrder::MonthFirst;
    misread_dates_ = first_doubtful_date_ && order_ == DateOrder::DayFirst;
  }
  if (order_ == DateOrder::Unknown) {
    if (!first_doubtful_date_) first_doubtful_date_ = month_first;
    if (first_doubtful_date_ != month_first) second_doubtful_date_ = text;
  }
  return order_ == DateOrder::DayFirst ? day_first : month_first;
}

double TableClock::instant(std::string_view text, std::optional<double> unit) {
  const std::optional<double> count = numbers_.read(text);
  if (!count) {
    std::string_view rest = text;
    if (const std::optional<double> time = take_iso_instant(rest); time && rest.empty()) return *time;
    const std::optional<double> time = local_date(text);
    return time ? *time : span(text, unit);
  }

  constexpr std::size_t kDigitsToTheSecond = 11;
  if (*count > 1e8 && text.substr(0, kDigitsToTheSecond).find_first_of("eE") != std::string_view::npos) {
    throw InputError{excerpt(text) + " is an epoch time that has lost its last digits",
                     "format the column as a number in the spreadsheet, and save it again"};
  }
  has_plain_hundreds_ = has_plain_hundreds_ || (text.size() == 3 && *count >= 100);
  if (unit) return *count * *unit;
  earliest_bare_ = std::min(earliest_bare_, *count);
  return epoch_seconds(*count);
}

std::optional<DateOrder> TableClock::settle() const {
  // Beside 250, a 1.250 may well be the next thousand.
  numbers_.settle(has_plain_hundreds_ ? ".," : "");
  constexpr double kDayOf2009 = 40'000;  // As a spreadsheet counts days.
  constexpr double kDayOf2064 = 60'000;
  if (earliest_bare_ > kDayOf2009 && earliest_bare_ < kDayOf2064) {
    throw InputError{
        fmt::format("times from {} on may be seconds, or a spreadsheet's dates in days", earliest_bare_),
        "add --time-unit s or --time-unit d"};
  }
  if (order_ == DateOrder::Unknown && !second_doubtful_date_.empty()) {
    throw InputError{fmt::format("{} may have its day or its month first", excerpt(second_doubtful_date_)),
                     "add --dates day-first or --dates month-first"};
  }
  return misread_dates_ ? std::optional{order_} : std::nullopt;
}

}  // namespace acksim::validation
