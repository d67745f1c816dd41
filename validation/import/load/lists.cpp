#include "validation/import/load/lists.hpp"

#include <array>
#include <bit>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "study/text/fields.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostInline = 2000;

void append_field(std::string& text, Time time) {
  std::array<char, text::kLongestNumber> digits{};
  if (time != kNever) text.append(digits.data(), text::write_seconds(digits.data(), time));
}
void append_field(std::string& text, std::int64_t number) { text += std::to_string(number); }
void append_field(std::string& text, std::string_view name) { text += text::csv_text(name); }

/// Fewer times with the same mean and tail. Those that differ by less than a thousandth count as their mean,
/// so that nothing has to be sorted.
std::vector<Time> means_of_equal_shares(std::span<const Time> times) {
  constexpr unsigned kDroppedBits = 13;  // Of a float's 23.
  const auto bin_of = [](Time time) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(std::max(time, Time{1us}).count())) >>
           kDroppedBits;
  };
  struct Bin {
    double sum = 0;
    std::size_t count = 0;
  };
  const auto [shortest, longest] = std::ranges::minmax(times);
  std::vector<Bin> bins(bin_of(longest) - bin_of(shortest) + 1);
  for (const Time time : times) {
    Bin& bin = bins[bin_of(time) - bin_of(shortest)];
    bin.sum += seconds(time);
    ++bin.count;
  }
  std::vector<Time> means;
  auto bin = bins.begin();
  std::size_t used = 0;  // Of that bin.
  for (std::size_t share = 0; share < kMostInline; ++share) {
    const std::size_t size = (share + 1) * times.size() / kMostInline - share * times.size() / kMostInline;
    double sum = 0;
    for (std::size_t wanted = size; wanted > 0;) {
      for (; used == bin->count; used = 0) ++bin;
      const std::size_t taken = std::min(wanted, bin->count - used);
      sum += bin->sum * static_cast<double>(taken) / static_cast<double>(bin->count);
      used += taken;
      wanted -= taken;
    }
    means.emplace_back(
        std::chrono::round<std::chrono::microseconds>(from_seconds(sum / static_cast<double>(size))));
  }
  return means;
}

}  // namespace

Value Lists::list(const std::string& heading, Column values) {
  const std::size_t length = std::visit([](const auto& items) { return items.size(); }, values);
  if (stem_.empty() || length <= kMostInline)
    return std::visit([](const auto& items) { return Value::list({items.begin(), items.end()}); }, values);
  const auto [table, is_new] = open_.try_emplace(length, Table{.file = files_.size()});
  if (is_new) files_.push_back({.name = fmt::format("{}-{}.csv", stem_, files_.size() + 1)});
  table->second.columns.emplace_back(heading, std::move(values));
  return Value::table({{"file", files_[table->second.file].name}, {"column", heading}});
}

void Lists::close_files() {
  for (const auto& [length, table] : std::exchange(open_, {})) {
    std::string& text = files_[table.file].text;
    for (const auto& [heading, values] : table.columns) text += heading + ',';
    text.back() = '\n';
    for (std::size_t row = 0; row < length; ++row) {
      for (const auto& column : table.columns) {
        std::visit([&](const auto& items) { append_field(text, items[row]); }, column.second);
        text += ',';
      }
      text.back() = '\n';
    }
  }
}

std::size_t Lists::stride_for(std::size_t length) const { return by_rates_ ? 1 + length / kMostInline : 1; }

Value Lists::times(const std::string& heading, std::vector<Time> values) {
  if (!by_rates_ || std::ranges::count(values, values.front()) == std::ssize(values))
    return repeating(heading, std::move(values));
  if (values.size() > kMostInline) values = means_of_equal_shares(values);
  return Value::table({{"samples", Value::list({values.begin(), values.end()})}});
}

double in_three_digits(double number) { return parse_number(fmt::format("{:.3g}", number)).value_or(number); }

}  // namespace acksim::validation
