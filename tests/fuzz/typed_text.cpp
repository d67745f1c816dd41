// The readers of what people type.
#include <algorithm>
#include <cmath>
#include <sstream>

#include "models/scenario/document.hpp"
#include "models/scenario/examples.hpp"
#include "models/scenario/writer.hpp"
#include "study/sweep/sweep_header.hpp"
#include "study/tune/question.hpp"
#include "tests/fuzz/readers.hpp"
#include "validation/import/traces/clock.hpp"

namespace acksim::fuzz {
namespace {

constexpr std::string_view kReadsBack = "what is written reads back the same";

/// Shares of a mixture are scaled again when they are read, which may move their last digit.
bool nearly_equal(const Value& left, const Value& right) {
  if (left.kind() != right.kind()) return false;
  if (left.is(Value::Kind::List)) return std::ranges::equal(left.items(), right.items(), nearly_equal);
  if (left.is(Value::Kind::Table)) {
    return std::ranges::equal(left.entries(), right.entries(), [](const auto& one, const auto& other) {
      return one.key == other.key && nearly_equal(one.value, other.value);
    });
  }
  if (to_inline_toml(left) == to_inline_toml(right)) return true;
  return left.is(Value::Kind::Real) &&
         std::abs(left.number() - right.number()) <= std::abs(left.number()) * 1e-12;
}

bool try_document(auto make) {
  const auto last_cell = [](const Document& document) {
    return document.cell(document.cell_count() - 1).scenario;
  };
  const auto read = [&] {
    Document document = make();
    if (!document.input_files().empty()) throw InputError{"it names a file", "see try_tables"};
    return std::pair{document, last_cell(document)};
  };
  return if_accepted(read, [&](const std::pair<Document, Scenario>& pair) {
    for (const std::string& written : {to_toml(pair.second), pair.first.to_toml()}) {
      const Scenario again = last_cell(Document::parse(written, pair.first.name()));
      demand(nearly_equal(to_resolved_value(again), to_resolved_value(pair.second)), kReadsBack, written);
    }
  });
}

const Document& example_document() {
  static const Document kExample = Document::parse(example_called("profile-c").text);
  return kExample;
}

/// Each line is one field of a table's column.
bool try_table_clock(std::string_view text) {
  return is_accepted([&] {
    validation::TableClock clock{validation::DateOrder::Unknown};
    std::istringstream lines{std::string{text}};
    for (std::string line; std::getline(lines, line);) {
      demand(std::isfinite(clock.instant(line, std::nullopt)), "a time is finite", line);
    }
    return clock.settle();
  });
}

bool try_goal(std::string_view text) {
  return is_accepted([&] {
    const TuneTable table{
        .goals = {{std::string{text}}},
        .vary = {{"workers.w.count", {1}}, {"workers.w.concurrency", {2}}, {"workers.w.start", {"1s"}}}};
    static const Document kSmall =
        Document::parse("[queues.q]\n[tasks.t]\ncount = 1\nduration = '1s'\n[workers.w]");
    const tune::Question question{kSmall, 0, table};
    return question.cost(question.goals.front(), 0);
  });
}

}  // namespace

bool try_times(std::string_view text) {
  const bool is_time = if_accepted(
      [&] { return parse_time(text); },
      [](Time time) { demand(parse_time(spell_time(time)) == time, kReadsBack, spell_time(time)); });
  return try_table_clock(text) || is_time;
}

bool try_rates(std::string_view text) {
  constexpr std::size_t kCells = 1000;
  const auto reads_back = [](double rate) {
    demand(parse_rate(spell_rate(rate)) == rate, kReadsBack, spell_rate(rate));
  };
  const auto is_ordered = [&](const Bound& bound) {
    demand(bound.low <= bound.high, "a bound is not empty", text);
  };
  const auto is_inside = [&](CellRange shard) {
    demand(shard.first <= shard.last && shard.last <= kCells, "a shard lies among the cells", text);
  };
  const std::array taken{
      if_accepted([&] { return parse_rate(text); }, reads_back),
      if_accepted([&] { return parse_bound(text); }, is_ordered),
      if_accepted([&] { return parse_requirement(text).bound; }, is_ordered),
      if_accepted([&] { return parse_precision(text).margin; }, is_ordered),
      if_accepted([&] { return parse_shard(text, kCells); }, is_inside),
      if_accepted([&] { return parse_values(text, "--sweep"); },
                  [&](const Value::List& values) { demand(!values.empty(), "a range has values", text); }),
      // A goal takes a hundred times as long as the rest together.
      text.find("workers.w.") != std::string_view::npos && try_goal(text)};
  return std::ranges::count(taken, true) > 0;
}

bool try_scenarios(std::string_view text) {
  const auto try_override = [&](void (Document::*apply)(std::string_view)) {
    return try_document([&] {
      Document document = example_document();
      (document.*apply)(text);
      return document;
    });
  };
  const bool is_line = text.find('\n') == std::string_view::npos;
  const std::array taken{is_line && try_override(&Document::set), is_line && try_override(&Document::sweep),
                         try_document([&] { return Document::parse(text); })};
  return std::ranges::count(taken, true) > 0;
}

}  // namespace acksim::fuzz
