#include "models/formats/crontab.hpp"

#include <algorithm>
#include <ctime>
#include <iomanip>
#include <iterator>
#include <sstream>
#include <vector>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/input_error.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"

namespace acksim {
namespace {

struct CronField {
  std::string_view name;
  std::int64_t least = 0;
  std::int64_t most = 0;

  [[noreturn]] void refuse(std::string_view part) const {
    throw InputError(
        fmt::format("{} is no {} of a crontab", excerpt(part), name),
        fmt::format("use {} to {}, a range such as 1-5, * or */2, or several with commas", least, most));
  }

  /// A name counts by its first three letters.
  [[nodiscard]] std::int64_t number_in(std::string_view word) const {
    constexpr auto kNames =
        syntax::words("sun", "mon", "tue", "wed", "thu", "fri", "sat", "jan", "feb", "mar", "apr", "may",
                      "jun", "jul", "aug", "sep", "oct", "nov", "dec");
    std::int64_t number = parse_whole(word).value_or(-1);
    for (std::int64_t index = 0; const std::string_view each : kNames) {
      if (same_letters(word.substr(0, 3), each)) number = index < 7 ? index : index - 6;
      ++index;
    }
    if (number < least || number > most) refuse(word);
    return number;
  }

  void add(std::string_view part, std::bitset<60>& values) const {
    const std::string_view range = part.substr(0, part.find('/'));
    const std::size_t dash = range.find('-');
    const bool is_one = range != "*" && dash == std::string_view::npos;
    const std::int64_t step = range == part ? 1 : parse_whole(part.substr(range.size() + 1)).value_or(0);
    if (step < 1 || (is_one && range != part)) refuse(part);
    const std::int64_t first = range == "*" ? least : number_in(range.substr(0, dash));
    const std::int64_t last = range == "*" ? most : is_one ? first : number_in(range.substr(dash + 1));
    const std::int64_t size = most - least + 1;
    for (std::int64_t offset = 0; offset <= (last - first + size) % size; offset += step)
      values.set(static_cast<std::size_t>(least + (first - least + offset) % size));
  }

  [[nodiscard]] std::bitset<60> values_of(const std::string& text) const {
    std::vector<std::string> parts;
    std::bitset<60> values;
    for (const std::string& part : boost::split(parts, text, boost::is_any_of(","))) add(part, values);
    return values;
  }
};

}  // namespace

Crontab::Crontab(std::string_view text) {
  std::istringstream stream{std::string{text}};
  const std::vector<std::string> words{std::istream_iterator<std::string>{stream}, {}};
  if (words.size() != 5) {
    throw InputError(fmt::format("a crontab has five fields, not {}", words.size()),
                     R"(write the minute, hour, day, month and weekday, as in "30 4 * * mon-fri")");
  }
  text_ = fmt::to_string(fmt::join(words, " "));
  minutes_ = CronField{"minute", 0, 59}.values_of(words[0]);
  hours_ = CronField{"hour", 0, 23}.values_of(words[1]);
  days_ = CronField{"day", 1, 31}.values_of(words[2]);
  months_ = CronField{"month", 1, 12}.values_of(words[3]);
  weekdays_ = CronField{"weekday", 0, 6}.values_of(words[4]);
  for (unsigned month = 1; month <= 12; ++month) {
    for (unsigned day = 1; day <= 31; ++day) {
      if (months_[month] && days_[day] && (std::chrono::month{month} / std::chrono::day{day}).ok()) return;
    }
  }
  throw InputError("none of these months has such a day", "change the third or the fourth field");
}

Time Crontab::next_after(Time time) const {
  using std::chrono::days, std::chrono::floor, std::chrono::minutes;
  for (minutes next = floor<minutes>(time) + 1min;;) {
    const std::chrono::sys_days day{floor<days>(next)};
    const std::chrono::year_month_day date{day};
    const auto minute = static_cast<std::size_t>((next - day.time_since_epoch()).count());
    if (!months_[unsigned{date.month()}] || !days_[unsigned{date.day()}] ||
        !weekdays_[std::chrono::weekday{day}.c_encoding()]) {
      next = day.time_since_epoch() + days{1};
    } else if (!hours_[minute / 60]) {
      next = floor<std::chrono::hours>(next) + 1h;
    } else if (!minutes_[minute % 60]) {
      ++next;
    } else {
      return next;
    }
  }
}

Time parse_wall_clock(std::string_view text) {
  std::string whole{trimmed(text)};
  std::ranges::replace(whole, 'T', ' ');
  if (whole.find(':') == std::string::npos) whole += " 00:00";
  if (std::ranges::count(whole, ':') == 1) whole += ":00";
  std::istringstream stream{whole};
  std::tm fields{};
  stream >> std::get_time(&fields, "%Y-%m-%d %H:%M:%S");
  const auto date = std::chrono::year{fields.tm_year + 1900} / (fields.tm_mon + 1) / fields.tm_mday;
  if (stream.fail() || stream.peek() != EOF || !date.ok() || fields.tm_year < 70 || fields.tm_year > 199) {
    throw InputError(fmt::format("{} is no date and time from 1970 to 2099", excerpt(text)),
                     R"(write it as "2024-01-05 08:30", in the time zone of the schedules)");
  }
  return std::chrono::sys_days{date}.time_since_epoch() + fields.tm_hour * 1h + fields.tm_min * 1min +
         fields.tm_sec * 1s;
}

std::string spell_wall_clock(Time time) {
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::floor<std::chrono::days>(time)}};
  return fmt::format("{}-{:02}-{:02} {:02}:{:02}:{:02}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, time / 1h % 24, time / 1min % 60, time / 1s % 60);
}

}  // namespace acksim
