#include "validation/import/load/lists.hpp"

#include <array>
#include <numeric>

#include <boost/sort/spreadsort/integer_sort.hpp>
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

Value samples_of(std::vector<Time> times) {
  if (std::ranges::count(times, times.front()) == std::ssize(times)) return times.front();
  if (times.size() > kMostInline) {
    boost::sort::spreadsort::integer_sort(times.begin(), times.end(),
                                          [](Time time, unsigned bits) { return time.count() >> bits; });
    std::vector<Time> means;
    for (std::size_t share = 0; share < kMostInline; ++share) {
      const std::size_t begin = share * times.size() / kMostInline;
      const std::span part =
          std::span{times}.subspan(begin, (share + 1) * times.size() / kMostInline - begin);
      const std::chrono::duration<double> sum =
          std::accumulate(part.begin(), part.end(), std::chrono::duration<double>{});
      means.emplace_back(std::chrono::round<std::chrono::microseconds>(sum / part.size()));
    }
    times = std::move(means);
  }
  return Value::table({{"samples", Value::list({times.begin(), times.end()})}});
}

double in_three_digits(double number) { return parse_number(fmt::format("{:.3g}", number)).value_or(number); }

}  // namespace acksim::validation
