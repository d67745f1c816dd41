#include "validation/import/clock.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include <boost/spirit/home/x3.hpp>
#include <fmt/format.h>

#include "models/scenario/input_error.hpp"
#include "models/scenario/quantity.hpp"

namespace acksim::validation {
namespace {

namespace x3 = boost::spirit::x3;

struct Stamp {
  int year = 0;
  int month = 0;
  int day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  double fraction = 0;
  int half_day = -1;  // 0 for AM, 1 for PM.
  int zone_sign = 0;
  int zone_hours = 0;
  int zone_minutes = 0;
};

template <int Least, int Most>
constexpr auto digits_into(int& field) {
  return x3::uint_parser<unsigned, 10, Least, Most>{}[(
      [&field](auto& context) { field = static_cast<int>(x3::_attr(context)); })];
}

constexpr auto setting(int& field, int value) {
  return [&field, value](auto& /*context*/) { field = value; };
}

/// What may follow a time of day: " PM", "+01:00", "Z", " UTC".
void take_half_day_and_zone(const char*& position, const char* end, Stamp& stamp) {
  const auto half_day =
      (x3::lit("AM") | "am")[setting(stamp.half_day, 0)] | (x3::lit("PM") | "pm")[setting(stamp.half_day, 1)];
  const auto sign = x3::lit('+')[setting(stamp.zone_sign, 1)] | x3::lit('-')[setting(stamp.zone_sign, -1)];
  const auto offset = sign >> digits_into<2, 2>(stamp.zone_hours) >>
                      -(-x3::lit(':') >> digits_into<2, 2>(stamp.zone_minutes));
  if (x3::parse(position, end, 'Z' >> x3::eoi) || x3::parse(position, end, offset)) return;
  x3::parse(position, end, (x3::lit(' ') | "\u202f" | x3::eps) >> half_day);
  x3::parse(position, end, -x3::lit(' ') >> (offset | ((x3::lit('Z') | 'z' | "UTC" | "GMT") >> -offset)));
}

/// "10:00", "10:00:00,250", "1:00:00 PM", "10:00:00.25+01:00".
bool take_time_of_day(const char*& position, const char* end, Stamp& stamp) {
  if (!x3::parse(position, end, digits_into<1, 2>(stamp.hour) >> ':' >> digits_into<2, 2>(stamp.minute)))
    return false;
  if (x3::parse(position, end, ':' >> digits_into<2, 2>(stamp.second))) {
    double place = 1;
    const auto add_digit = [&](auto& context) {
      place *= 0.1;
      stamp.fraction += place * (x3::_attr(context) - '0');
    };
    x3::parse(position, end, (x3::lit('.') | ',') >> +x3::char_('0', '9')[add_digit]);
  }
  if (position != end && *position != ':') take_half_day_and_zone(position, end, stamp);
  return true;
}

std::optional<double> seconds_into_day(const Stamp& stamp) {
  if (stamp.hour > (stamp.half_day < 0 ? 24 : 12) || stamp.minute > 59 || stamp.second > 60)
    return std::nullopt;
  const int hour = stamp.half_day < 0 ? stamp.hour : stamp.hour % 12 + 12 * stamp.half_day;
  const int minutes =
      60 * hour + stamp.minute - stamp.zone_sign * (60 * stamp.zone_hours + stamp.zone_minutes);
  return 60.0 * minutes + stamp.second + stamp.fraction;
}

std::optional<double> since_1970(const Stamp& stamp) {
  const std::chrono::year_month_day date = std::chrono::year{stamp.year} / stamp.month / stamp.day;
  const std::optional<double> time = seconds_into_day(stamp);
  if (!date.ok() || !time) return std::nullopt;
  return 86'400.0 * static_cast<double>(std::chrono::sys_days{date}.time_since_epoch().count()) + *time;
}

/// "5 Jan 2026", "05-Jan-2026", "January 5, 2026".
bool take_worded_date(const char*& position, const char* end, Stamp& stamp) {
  const auto set_month = [&](auto& context) {
    constexpr std::array<std::string_view, 12> kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                                                       "jul", "aug", "sep", "oct", "nov", "dec"};
    std::string word{x3::_attr(context).begin(), x3::_attr(context).end()};
    for (char& letter : word) letter |= 'a' - 'A';
    stamp.month = 1 + static_cast<int>(std::ranges::find(kMonths, word.substr(0, 3)) - kMonths.begin());
  };
  const auto word = +(x3::char_('a', 'z') | x3::char_('A', 'Z'));
  const auto month = x3::raw[word][set_month];
  const auto gap = +(x3::lit(' ') | '-' | ',' | '.');
  const auto day = digits_into<1, 2>(stamp.day);
  return x3::parse(position, end,
                   -(word >> ", ") >> ((day >> gap >> month) | (month >> gap >> day)) >> gap >>
                       digits_into<2, 4>(stamp.year));
}

}  // namespace

std::optional<double> take_iso_instant(std::string_view& text) {
  Stamp stamp;
  const char* position = text.data();
  const char* const end = text.data() + text.size();
  const auto dash = x3::lit('-') | '/' | '.';
  if (!x3::parse(position, end,
                 digits_into<4, 4>(stamp.year) >> dash >> digits_into<1, 2>(stamp.month) >> dash >>
                     digits_into<1, 2>(stamp.day) >> (x3::lit('T') | 't' | +x3::lit(' '))) ||
      !take_time_of_day(position, end, stamp)) {
    return std::nullopt;
  }
  text = {position, end};
  return since_1970(stamp);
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
  Stamp stamp;
  const char* position = text.data();
  const char* const end = text.data() + text.size();
  if (std::ranges::count(text, ':') >= 2 && take_time_of_day(position, end, stamp) && position == end) {
    if (const std::optional<double> time = seconds_into_day(stamp)) return *time;
  }
  try {
    if (const Time time = parse_time(text); time != kNever) return seconds(time);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the error below fits a table better.
  }
  throw InputError{excerpt(text) + " is not a time",
                   "write seconds, an epoch time, or a date with its time such as 2026-01-05T10:00:00.250Z"};
}

std::optional<double> TableClock::local_date(std::string_view text) {
  Stamp stamp;
  const char* position = text.data();
  const char* const end = text.data() + text.size();
  const auto dash = x3::lit('/') | '.' | '-';
  const bool numeric = x3::parse(position, end,
                                 digits_into<1, 2>(stamp.month) >> dash >> digits_into<1, 2>(stamp.day) >>
                                     dash >> digits_into<2, 4>(stamp.year));
  if (!numeric) position = text.data();
  if (!(numeric || take_worded_date(position, end, stamp)) ||
      !x3::parse(position, end, +(x3::lit(' ') | ',')) || !take_time_of_day(position, end, stamp) ||
      position != end) {
    return std::nullopt;
  }
  if (stamp.year < 100) stamp.year += 2000;
  if (!numeric) return since_1970(stamp);

  const bool dotted = text[1] == '.' || text[2] == '.';  // No country writes the month first with dots.
  if (order_ == DateOrder::Unknown && (dotted || stamp.month > 12 || stamp.day > 12)) {
    order_ = stamp.day > 12 ? DateOrder::MonthFirst : DateOrder::DayFirst;
    misread_dates_ = first_doubtful_date_ && order_ == DateOrder::DayFirst;
  }
  if (order_ == DateOrder::Unknown) {
    const std::array date{stamp.month, stamp.day};
    if (first_doubtful_date_.value_or(date) != date) second_doubtful_date_ = text;
    first_doubtful_date_ = first_doubtful_date_.value_or(date);
  }
  if (order_ == DateOrder::DayFirst) std::swap(stamp.day, stamp.month);
  return since_1970(stamp);
}

double TableClock::instant(std::string_view text, std::optional<double> unit) {
  std::string_view rest = text;
  if (const std::optional<double> time = take_iso_instant(rest); time && rest.empty()) return *time;
  const std::optional<double> count = numbers_.read(text);
  if (!count) {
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
  constexpr double kYear5138 = 1e11;
  double time = *count;
  for (int step = 0; step < 3 && time > kYear5138; ++step) time /= 1000;
  return time;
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
