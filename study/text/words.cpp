#include "study/text/words.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/format.h>

namespace acksim::text {
namespace {

constexpr std::string_view kDash = "-";

std::string without_trailing_zeros(double value, int decimals) {
  std::string digits = fmt::format("{:.{}f}", value, decimals);
  if (decimals > 0) digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.back() == '.') digits.pop_back();
  return digits == "-0" ? "0" : digits;
}

std::string with_thousands(std::string digits) {
  const std::size_t first = digits.front() == '-' ? 1 : 0;
  for (std::size_t end = std::min(digits.find('.'), digits.size()); end > first + 3; end -= 3) {
    digits.insert(end - 3, 1, ',');
  }
  return digits;
}

/// A unit as it is shown.
struct Scale {
  double size = 1;
  std::string_view suffix;
};

Scale scale_of_time(double seconds) {
  // The steps are just short of round figures, so that rounding never gives "1,000 ms".
  const double size = std::abs(seconds);
  if (size == 0) return {1, " s"};
  if (size < 0.9995e-3) return {1e-6, " us"};
  if (size < 0.9995) return {1e-3, " ms"};
  if (size < 299.5) return {1, " s"};
  if (size < 7170) return {60, " min"};
  return size < 172'620 ? Scale{3600, " h"} : Scale{86'400, " d"};
}

Scale scale_of(double value, Unit unit) {
  switch (unit) {
    case Unit::Seconds: return scale_of_time(value);
    case Unit::PerSecond: return {1, "/s"};
    case Unit::Share: return {0.01, "%"};
    case Unit::Count:
    case Unit::Amount: break;
  }
  return {};
}

std::string moment(Time time, std::string (*digits)(double value, int decimals)) {
  if (time >= kNever) return "never";
  const auto rounded = std::chrono::round<std::chrono::milliseconds>(time);
  if (rounded < 1h) return digits(seconds(time), 3) + " s";
  return fmt::format("{:02}:{:02}:{}{}{}", rounded % 24h / 1h, rounded % 1h / 1min,
                     rounded % 1min < 10s ? "0" : "", digits(seconds(rounded % 1min), 3),
                     rounded < 24h ? "" : fmt::format(" on day {}", rounded / 24h + 1));
}

}  // namespace

std::string number(double value) {
  if (std::isnan(value)) return std::string{kDash};
  if (value == 0) return "0";
  const double size = std::abs(value);
  if (size < 1e-6 || size >= 1e15) return fmt::format("{:.3g}", value);
  const int decimals = std::max(0, 2 - static_cast<int>(std::floor(std::log10(size))));
  return with_thousands(without_trailing_zeros(value, decimals));
}

std::string duration(double seconds) {
  if (std::isnan(seconds)) return std::string{kDash};
  const Scale scale = scale_of_time(seconds);
  return number(seconds / scale.size).append(scale.suffix);
}

std::string duration(Time time) { return time >= kNever ? "never" : duration(seconds(time)); }

std::string instant(Time time) { return moment(time, without_trailing_zeros); }

std::string instant_in_column(Time time) {
  return moment(time, [](double value, int decimals) { return fmt::format("{:.{}f}", value, decimals); });
}

std::string rate(double per_second) {
  return std::isnan(per_second) ? std::string{kDash} : number(per_second) + "/s";
}

std::string percent(double share) {
  if (std::isnan(share)) return std::string{kDash};
  const double size = std::abs(share);
  if (size > 0 && size < 0.001) return number(100 * share) + "%";
  const bool near_an_end = size < 0.1 || (size > 0.99 && size < 1);
  return with_thousands(without_trailing_zeros(100 * share, near_an_end ? 1 : 0)) + "%";
}

std::string quantity(double value, Unit unit) {
  switch (unit) {
    case Unit::Seconds: return duration(value);
    case Unit::PerSecond: return rate(value);
    case Unit::Share: return percent(value);
    case Unit::Count:
    case Unit::Amount: break;
  }
  return number(value);
}

std::string with_margin(double value, double margin, Unit unit) {
  const double size = std::max(std::abs(value), margin);
  if (!(margin > size * 1e-4)) return quantity(value, unit);
  const Scale scale = scale_of(size, unit);
  // One digit of the margin, or two if it begins with 1 or 2.
  const int decimals = std::clamp(-static_cast<int>(std::floor(std::log10(margin / scale.size / 3))), 0, 9);
  const auto digits = [&](double figure) {
    return with_thousands(fmt::format("{:.{}f}", figure / scale.size, decimals));
  };
  return fmt::format("{} ± {}{}", digits(value), digits(margin), scale.suffix);
}

std::string counted(double count, std::string_view noun, std::string_view plural) {
  const std::string figure = number(count);
  if (figure == "1") return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", figure, noun) : fmt::format("{} {}", figure, plural);
}

std::string sentence(std::string text) {
  if (!text.empty()) text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text + '.';
}

std::string times(std::int64_t count) {
  if (count == 1) return "once";
  return count == 2 ? "twice" : number(count) + " times";
}

std::string listed(std::span<const std::string> items, std::string_view conjunction) {
  std::string list;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) list += i + 1 < items.size() ? ", " : fmt::format(" {} ", conjunction);
    list += items[i];
  }
  return list;
}

}  // namespace acksim::text
