#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/time.hpp"
#include "study/metrics/metric.hpp"

// Figures and sentences as people read them. A figure that is NaN has no sample, and comes out as "-".
namespace acksim::text {

/// The columns that a table or a sentence may fill.
inline constexpr std::size_t kPageWidth = 100;

/// Whole numbers in full, others to three digits or more: "1,200,000", "29.5", "0.00123".
std::string number(double value);
std::string number(std::integral auto value) { return number(static_cast<double>(value)); }

/// Three digits and a fitting unit: "350 us", "2 s", "21.1 s", "30 min".
std::string duration(double seconds);
std::string duration(Time time);

/// A moment of a run, to the millisecond: "2.209 s". From the first hour on it reads as a clock that
/// began at midnight: "13:05:59.555", "09:00:00 on day 2".
std::string instant(Time time);

/// The same with all three decimals, so that several line up.
std::string instant_in_column(Time time);

/// "24/s", "1.42/s", "0.0167/s".
std::string rate(double per_second);

/// A share of 1: "87%", "99.7%", "0.3%".
std::string percent(double share);

/// The value of a metric, by one of the above.
std::string quantity(double value, Unit unit);

/// To the digits that the margin warrants: "212 ± 4 ms", "24.05 ± 0.12/s". One below 0.01% is left out.
std::string with_margin(double value, double margin, Unit unit);

/// "1 message", "1,200 messages". Without `plural`, it is the noun and an s.
std::string counted(double count, std::string_view noun, std::string_view plural = {});
std::string counted(std::integral auto count, std::string_view noun, std::string_view plural = {}) {
  return counted(static_cast<double>(count), noun, plural);
}

/// "once", "twice", "3 times".
std::string times(std::int64_t count);

/// The text with a capital and a full stop. It must open with a word of ours: a name keeps its case.
std::string sentence(std::string text);

/// "a", "a and b", "a, b and c".
std::string listed(std::span<const std::string> items, std::string_view conjunction = "and");

/// Control characters become spaces, so that a name can neither steer a terminal nor break a row.
std::string printable(std::string_view text);

/// One argument, as a POSIX shell must be given it.
std::string shell_word(std::string_view word);

/// Like `paragraph`, for a command made of such words: it breaks before options, and can still be pasted.
std::string shell_lines(std::string_view command, std::string_view lead);

/// The columns that the text fills on a terminal.
std::size_t width_of(std::string_view text);

/// Breaks printable text between words, and inside a word only where it is longer than a line.
std::vector<std::string> lines_of(std::string_view text, std::size_t width);

/// A paragraph that ends in a newline. `lead`, such as "- ", opens it, and later lines hang under its end.
std::string paragraph(std::string_view text, std::string_view lead = {}, std::size_t width = kPageWidth);

/// A paragraph for each sentence, after a dash.
std::string bullets(std::span<const std::string> sentences);

}  // namespace acksim::text
