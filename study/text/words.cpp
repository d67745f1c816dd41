#include "study/text/words.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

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
    digits.insert(end - 3, ",");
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
    case Unit::Count: break;
  }
  return {};
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

/// The bytes of the longest beginning that fits; one character at least.
std::size_t fitting_bytes(std::string_view text, std::size_t width) {
  std::size_t fitting = 0;
  for (std::size_t used = 0; fitting < text.size();) {
    std::size_t end = fitting + 1;
    while (end < text.size() && continues_character(text[end])) ++end;
    used += width_of(text.substr(fitting, end - fitting));
    if (used > width && fitting > 0) break;
    fitting = end;
  }
  return fitting;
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

std::string instant(Time time) {
  return time >= kNever ? "never" : without_trailing_zeros(seconds(time), 3) + " s";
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
    case Unit::Count: break;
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

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool ends_c1_control = code >= 0x80 && code < 0xa0 && safe.ends_with('\xc2');
    if (ends_c1_control) safe.pop_back();
    safe += code < 0x20 || code == 0x7f || ends_c1_control ? ' ' : byte;
  }
  return safe;
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 ||
           std::string_view{"_-./=,:"}.find(byte) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string{word};
  std::string quoted = "'";
  for (const char byte : word) quoted += byte == '\'' ? "'\\''" : std::string(1, byte);
  return quoted + '\'';
}

std::string shell_lines(std::string_view command, std::string_view lead) {
  constexpr std::string_view kContinued = " \\\n";
  const std::string safe = printable(command);
  std::string lines;
  std::string line{lead};
  std::size_t start = 0;
  bool quoted = false;
  for (std::size_t at = 0; at <= safe.size(); ++at) {
    if (safe[at] == '\'' && (quoted || at == 0 || safe[at - 1] != '\\')) quoted = !quoted;
    if (at < safe.size() && (quoted || safe.compare(at, 3, " --") != 0)) continue;
    const std::string option = safe.substr(start, at - start);
    if (start > 0 && width_of(line + option) + 2 > kPageWidth) {
      lines += std::exchange(line, std::string(width_of(lead) + 1, ' ')).append(kContinued);
    }
    line += option;
    start = at;
  }
  return lines + line + '\n';
}

std::size_t width_of(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return static_cast<unsigned char>(byte) < 0x80; })) {
    return text.size();
  }
  // fmt pads by columns and knows the wide characters, so the padding tells the width.
  const std::size_t field = 2 * text.size();
  return field - (fmt::formatted_size("{:<{}}", text, field) - text.size());
}

std::vector<std::string> lines_of(std::string_view text, std::size_t width) {
  const std::string safe = printable(text);
  std::vector<std::string> lines;
  for (std::string_view rest = safe; !rest.empty();) {
    std::size_t end = fitting_bytes(rest, width);
    if (const std::size_t space = rest.substr(0, end + 1).rfind(' ');
        end < rest.size() && space != std::string_view::npos && space > 0) {
      end = space;
    }
    lines.emplace_back(rest.substr(0, end));
    rest.remove_prefix(std::min(rest.find_first_not_of(' ', end), rest.size()));
  }
  return lines;
}

std::string paragraph(std::string_view text, std::string_view lead, std::size_t width) {
  const std::size_t indent = width_of(lead);
  std::string wrapped;
  for (const std::string& line : lines_of(text, width - std::min(indent, width))) {
    wrapped += (wrapped.empty() ? std::string{lead} : std::string(indent, ' ')) + line + '\n';
  }
  return wrapped;
}

std::string bullets(std::span<const std::string> sentences) {
  std::string out;
  for (const std::string& each : sentences) out += paragraph(each, "- ");
  return out;
}

}  // namespace acksim::text
