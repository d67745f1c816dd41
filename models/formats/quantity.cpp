#include "models/formats/quantity.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <locale>
#include <sstream>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"

namespace acksim {
namespace {

struct TimeUnit {
  std::string_view name;
  Time length;
};

constexpr auto kTimeUnits = std::to_array<TimeUnit>(
    {{"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}, {"us", 1us}, {"µs", 1us}, {"min", 1min}});
constexpr const char* kTimeFix =
    R"(write a number with a unit, one of us, ms, s, m, h and d: "200ms", "1.5s")";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Removes the leading decimal number from the text, and returns it.
std::string_view take_number(std::string_view& text) {
  std::size_t end = 0;
  while (end < text.size() && (is_digit(text[end]) || text[end] == '.')) ++end;
  if (end > 0 && end + 1 < text.size() && text[end] == 'e') {
    const std::size_t digits = end + (text[end + 1] == '-' || text[end + 1] == '+' ? 2 : 1);
    for (std::size_t next = digits; next < text.size() && is_digit(text[next]); ++next) end = next + 1;
  }
  const std::string_view number = text.substr(0, end);
  text = trimmed(text.substr(end));
  return number;
}

/// Whole units and the fraction are taken apart, since a double cannot hold years in nanoseconds.
Time times_unit(std::string_view digits, double number, Time unit) {
  const auto length = static_cast<double>(unit.count());
  const std::size_t point = digits.find('.');
  if (number * length < 1e15 || number * length > 1e18 || digits.find('e') != std::string_view::npos) {
    return from_nanoseconds(number * length);
  }
  const auto whole = static_cast<Time::rep>(parse_number(digits.substr(0, point)).value_or(0));
  const double fraction =
      point == std::string_view::npos ? 0 : parse_number(digits.substr(point)).value_or(0);
  return whole * unit + from_nanoseconds(fraction * length);
}

struct Quantity {
  double value = 0;
  Dimension dimension = Dimension::Plain;
};

Quantity parse_quantity(std::string_view text) {
  text = trimmed(text);
  if (const auto number = parse_number(text)) return {*number, Dimension::Plain};
  if (text.ends_with('%')) {
    const auto percent = parse_number(text.substr(0, text.size() - 1));
    if (percent) return {*percent / 100, Dimension::Share};
  }
  if (text.empty() || (!is_digit(text[0]) && text[0] != '.') || text.ends_with('%')) {
    throw InputError(fmt::format("{} is not a number, a time or a rate", excerpt(text)),
                     R"(write a bound such as 0, "<2s", ">=10/s", "<80%" or "1s..2s")");
  }
  if (text.find('/') != std::string_view::npos) return {parse_rate(text), Dimension::PerSecond};
  return {seconds(parse_time(text)), Dimension::Seconds};
}

Bound parse_interval(std::string_view from, std::string_view to) {
  const Quantity low = parse_quantity(from);
  const Quantity high = parse_quantity(to);
  const std::string text = fmt::format("{}..{}", trimmed(from), trimmed(to));
  if (low.dimension != high.dimension && low.value != 0) {
    throw InputError(fmt::format("the ends of {} are of different kinds", excerpt(text)),
                     R"(give each its unit: "1s..2s")");
  }
  if (low.value > high.value) throw InputError(excerpt(text) + " is empty", "put the lower end first");
  return {.low = low.value, .high = high.value, .dimension = high.dimension, .text = text};
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool same_letters(std::string_view left, std::string_view right) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  return std::ranges::equal(left, right, {}, lower, lower);
}

std::optional<double> parse_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
#ifdef __cpp_lib_to_chars
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
#else
  // libc++ before release 20 has no from_chars for a double.
  if (text.find_first_not_of("0123456789.eE+-") != std::string_view::npos) return std::nullopt;
  std::istringstream stream{std::string{text}};
  stream.imbue(std::locale::classic());
  if (!(stream >> number) || !stream.eof()) return std::nullopt;
#endif
  return std::isfinite(number) ? std::optional{number} : std::nullopt;
}

std::optional<std::int64_t> parse_whole(std::string_view text) {
  text = trimmed(text);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

std::optional<Time> parse_time_unit(std::string_view name) {
  const auto* unit = std::ranges::find(kTimeUnits, name, &TimeUnit::name);
  return unit != kTimeUnits.end() ? std::optional{unit->length} : std::nullopt;
}

Time parse_time(std::string_view text) {
  std::string_view rest = trimmed(text);
  if (same_letters(rest, "never") || same_letters(rest, "+Inf")) return kNever;  // Prometheus has the second.
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  Time total{};
  Time last_unit = kNever;
  do {
    const std::string_view digits = take_number(rest);
    const std::size_t unit_end = std::min(rest.find_first_of("0123456789 "), rest.size());
    const std::optional<double> number = parse_number(digits);
    const std::optional<Time> unit = parse_time_unit(rest.substr(0, unit_end));
    if (number && rest.empty()) throw InputError(excerpt(text) + " has no unit", kTimeFix);
    if (!number || !unit || *unit >= last_unit) throw InputError(excerpt(text) + " is not a time", kTimeFix);
    total += times_unit(digits, *number, *unit);
    if (total > kLongestTime) {
      throw InputError(fmt::format("{} is past the limit of {}", excerpt(text), spell_time(kLongestTime)),
                       "use a shorter time");
    }
    last_unit = *unit;
    rest = trimmed(rest.substr(unit_end));
  } while (!rest.empty());
  return negative ? -total : total;
}

std::string spell_time(Time time) {
  if (time >= kNever) return "never";
  if (time == 0s) return "0s";
  const char* sign = time < 0s ? "-" : "";
  const Time size = std::chrono::abs(time);
  for (const auto& [name, length] : {TimeUnit{"d", 24h}, TimeUnit{"h", 1h}, TimeUnit{"m", 1min}}) {
    if (size % length == 0s) return fmt::format("{}{}{}", sign, size / length, name);
  }
  const auto [name, length] = size >= 1s    ? TimeUnit{"s", 1s}
                              : size >= 1ms ? TimeUnit{"ms", 1ms}
                                            : TimeUnit{"us", 1us};
  std::string fraction = std::to_string((size % length + length).count());
  fraction.front() = '.';
  while (fraction.ends_with('0') || fraction.ends_with('.')) fraction.pop_back();
  return fmt::format("{}{}{}{}", sign, size / length, fraction, name);
}

double parse_rate(std::string_view text) {
  const auto refuse = [&](const char* cause) {
    return InputError(fmt::format("{} {}", excerpt(text), cause), R"(write it as "24/s", "100/m" or "1/5s")");
  };
  const std::size_t slash = text.find('/');
  const std::optional<double> count = parse_number(text.substr(0, slash));
  if (!count || *count < 0) throw refuse("is not a rate");
  if (slash == std::string_view::npos) throw refuse("has no unit");
  const std::string_view per = trimmed(text.substr(slash + 1));
  std::optional<Time> period = parse_time_unit(per);
  if (!period && !per.empty() && is_digit(per.front())) period = parse_time(per);
  if (!period || *period <= 0s) throw refuse("is not a rate");
  const double rate = *count / seconds(*period);
  if (rate > 1e9) throw InputError(excerpt(text) + " is more than one a nanosecond", "use a lower rate");
  return std::abs(rate);
}

std::string spell_rate(double rate) {
  for (const auto& [name, length] :
       {TimeUnit{"s", 1s}, TimeUnit{"m", 1min}, TimeUnit{"h", 1h}, TimeUnit{"d", 24h}}) {
    const std::string count = fmt::format("{:.9g}", rate * seconds(length));
    if (parse_number(count).value_or(0) / seconds(length) == rate) return fmt::format("{}/{}", count, name);
  }
  return fmt::format("{}/s", rate);
}

bool Bound::holds(double value) const {
  const auto slack = [&](double end) { return std::isfinite(end) ? std::abs(end) * 1e-12 : 0; };
  if (strict) return value > low + slack(low) && value < high - slack(high);
  return value >= low - slack(low) && value <= high + slack(high);
}

Bound parse_bound(std::string_view text) {
  text = trimmed(text);
  std::string_view sign = "=";
  for (const std::string_view known : {"<=", ">=", "==", "<", ">", "="}) {
    if (!text.starts_with(known)) continue;
    sign = known == "==" ? "=" : known;
    text = trimmed(text.substr(known.size()));
    break;
  }
  if (const std::size_t dots = text.find(".."); sign == "=" && dots != std::string_view::npos) {
    return parse_interval(text.substr(0, dots), text.substr(dots + 2));
  }
  const auto [value, dimension] = parse_quantity(text);
  Bound bound{
      .strict = !sign.ends_with('='), .dimension = dimension, .text = fmt::format("{} {}", sign, text)};
  if (!sign.starts_with('<')) bound.low = value;
  if (!sign.starts_with('>')) bound.high = value;
  return bound;
}

MetricBound parse_metric_bound(std::string_view text) {
  const std::size_t sign = text.find_first_of("<>=");
  const std::string_view metric = trimmed(text.substr(0, sign));
  if (sign == std::string_view::npos || metric.empty()) {
    throw InputError(excerpt(text) + " is not a bound on a metric",
                     R"(write it as "latency_p95<2s" or "lost=0")");
  }
  return {std::string{metric}, parse_bound(text.substr(sign))};
}

}  // namespace acksim
