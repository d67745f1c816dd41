#include "study/text/table.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace acksim::text {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kNarrowestHeading = 8;
constexpr std::size_t kNarrowestText = 28;

/// A column as it stands in one block.
struct Place {
  std::size_t column;
  std::size_t width;
  Align align;
};

enum class Anchor : std::uint8_t { Top, Bottom };

std::size_t total_of(std::span<const std::size_t> widths) {
  return std::accumulate(widths.begin(), widths.end(), kGap * (widths.size() - 1));
}

/// Narrows the widest columns first, none below its floor, until the page holds them all.
void narrow(std::vector<std::size_t>& widths, std::span<const std::size_t> floors, std::size_t page) {
  for (std::size_t most = std::ranges::max(widths); most > 0 && total_of(widths) > page; --most) {
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::min(widths[i], std::max(floors[i], most - 1));
  }
}

std::size_t longest_word(std::string_view text) {
  std::size_t longest = 0;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    longest = std::max(longest, width_of(word));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return longest;
}

void append_line(std::string& out, std::span<const Place> places, const auto& part_at) {
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::string& part = part_at(i);
    const std::size_t padding = places[i].width - std::min(places[i].width, width_of(part));
    const std::size_t before = places[i].align == Align::Right ? padding : 0;
    out.append(before, ' ').append(part).append(padding - before + kGap, ' ');
  }
  out.erase(out.find_last_not_of(' ') + 1);
  out += '\n';
}

void append_row(std::string& out, std::span<const std::string> fields, std::span<const Place> places,
                Anchor anchor) {
  const auto fits = [&](const Place& place) { return width_of(fields[place.column]) <= place.width; };
  if (std::ranges::all_of(places, fits)) {
    append_line(out, places, [&](std::size_t i) -> const std::string& { return fields[places[i].column]; });
    return;
  }
  std::vector<std::vector<std::string>> lines;
  std::size_t height = 1;
  for (const Place& place : places) {
    lines.push_back(lines_of(fields[place.column], place.width));
    height = std::max(height, lines.back().size());
  }
  for (auto& field : lines) {
    field.insert(anchor == Anchor::Top ? field.end() : field.begin(), height - field.size(), "");
  }
  for (std::size_t level = 0; level < height; ++level) {
    append_line(out, places, [&](std::size_t i) -> const std::string& { return lines[i][level]; });
  }
}

}  // namespace

void Table::add_row(std::vector<std::string> fields) {
  fields.resize(columns_.size());
  for (std::string& field : fields) field = printable(field);
  rows_.push_back(std::move(fields));
}

std::vector<std::size_t> Table::column_widths(std::size_t page) const {
  const std::size_t half = (page - kGap) / 2;
  std::vector<std::size_t> widths;
  std::vector<std::size_t> heading_wrapped;
  std::vector<std::size_t> text_wrapped;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::string& heading = columns_[i].heading;
    std::size_t body = 1;
    for (const auto& row : rows_) body = std::max(body, width_of(row[i]));
    widths.push_back(std::min(page, std::max(body, width_of(heading))));
    heading_wrapped.push_back(std::max({body, longest_word(heading), kNarrowestHeading}));
    text_wrapped.push_back(
        std::min(heading_wrapped[i], columns_[i].align == Align::Left ? kNarrowestText : half));
  }
  narrow(widths, heading_wrapped, page);
  std::vector<std::size_t> narrowest = widths;
  narrow(narrowest, text_wrapped, page);
  if (total_of(narrowest) <= page) return narrowest;
  // There will be several blocks anyway, so text need only leave room for one neighbour.
  for (std::size_t& width : widths) width = std::min(width, half);
  return widths;
}

bool Table::fits(std::size_t width) const {
  return columns_.empty() || total_of(column_widths(width)) <= width;
}

std::string Table::render(std::size_t width) const {
  if (columns_.empty()) return {};
  const std::vector<std::size_t> widths = column_widths(width);
  std::vector<std::string> headings;
  std::vector<std::string> rules;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    headings.push_back(printable(columns_[i].heading));
    rules.emplace_back(widths[i], '-');
  }
  const bool has_headings = !std::ranges::all_of(headings, &std::string::empty);

  std::vector<Place> keys{{0, widths[0], columns_[0].align}};
  std::size_t keys_width = widths[0];
  const std::size_t widest = std::ranges::max(widths);
  for (std::size_t i = 1; i < std::min(key_columns_, columns_.size()); ++i) {
    if (keys_width + widths[i] + widest + 2 * kGap > width) break;
    keys.push_back({i, widths[i], columns_[i].align});
    keys_width += kGap + widths[i];
  }

  std::string out;
  std::size_t next = keys.size();
  while (out.empty() || next < columns_.size()) {
    std::vector<Place> places = keys;
    for (std::size_t used = keys_width; next < columns_.size(); ++next) {
      used += kGap + widths[next];
      if (used > width && places.size() > keys.size()) break;
      places.push_back({next, widths[next], columns_[next].align});
    }
    if (!out.empty()) out += '\n';
    if (has_headings) {
      append_row(out, headings, places, Anchor::Bottom);
      append_row(out, rules, places, Anchor::Top);
    }
    for (const auto& row : rows_) append_row(out, row, places, Anchor::Top);
    if (out.empty()) break;
  }
  return out;
}

}  // namespace acksim::text
