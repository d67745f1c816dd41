#include "study/run/table_writer.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/format.h>

namespace acksim {
namespace {

using text::Align;

constexpr std::size_t kMostCasesSideBySide = 12;
constexpr std::size_t kMostSweptSideBySide = 4;
constexpr std::size_t kCellsOnPage = 100;

/// Sections below one another, and a column for each cell.
text::Table in_columns(std::span<const SummaryRow> rows, const std::vector<std::string>& headings,
                       bool in_sections) {
  std::vector<text::Column> columns{{"", Align::Left}};
  for (const std::string& heading : headings) columns.push_back({heading});
  text::Table table{std::move(columns)};
  const SummaryRow* previous = nullptr;
  for (const SummaryRow& row : rows) {
    if (previous == nullptr || previous->section != row.section) {
      if (in_sections && previous != nullptr) table.add_row({});
      if (in_sections || row.section == SummarySection::Differences)
        table.add_row({std::string{name_of(row.section)}});
    }
    std::vector<std::string> fields{(in_sections ? "  " : "") + row.subject +
                                    (row.subject.empty() ? "" : " ") + row.label};
    fields.insert(fields.end(), row.figures.begin(), row.figures.end());
    table.add_row(std::move(fields));
    previous = &row;
  }
  return table;
}

/// One section of one cell, with a line for each task, queue or worker.
text::Table by_subject(std::span<const SummaryRow> rows) {
  std::vector<text::Column> columns{{std::string{name_of(rows.front().section)}, Align::Left}};
  std::vector<std::vector<std::string>> lines;
  for (const SummaryRow& row : rows) {
    if (lines.empty() || lines.back().front() != row.subject) lines.push_back({row.subject});
    if (lines.size() == 1) columns.push_back({row.label});
    lines.back().push_back(row.figures.front());
  }
  text::Table table{std::move(columns)};
  for (std::vector<std::string>& line : lines) table.add_row(std::move(line));
  return table;
}

/// Takes out the rows that pass the test, and keeps the order of both kinds.
std::vector<SummaryRow> take_out(std::vector<SummaryRow>& rows, bool (*test)(const SummaryRow&)) {
  std::vector<SummaryRow> taken;
  std::ranges::copy_if(rows, std::back_inserter(taken), test);
  std::erase_if(rows, test);
  return taken;
}

std::string of_one_cell(std::vector<SummaryRow> rows, bool in_sections, text::Style style) {
  const std::vector<SummaryRow> parts =
      take_out(rows, [](const SummaryRow& row) { return !row.subject.empty(); });
  std::string out = style.table(in_columns(rows, {""}, in_sections));
  for (auto first = parts.begin(); first != parts.end();) {
    const auto last = std::find_if(first, parts.end(),
                                   [&](const SummaryRow& row) { return row.section != first->section; });
    out += '\n' + style.table(by_subject({first, last}));
    first = last;
  }
  return out;
}

/// Side by side, three lines for each worker would be most of the table.
void join_busy_and_utilization(std::vector<SummaryRow>& rows) {
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (rows[i].section != SummarySection::Workers || rows[i].label != "utilization") continue;
    std::vector<std::string>& busy = rows[i - 1].figures;
    if (std::ranges::none_of(busy,
                             [](const std::string& figure) { return std::ranges::count(figure, ' ') > 1; })) {
      for (std::size_t cell = 0; cell < busy.size(); ++cell) {
        if (!busy[cell].empty()) busy[cell] += fmt::format(" ({})", rows[i].figures[cell]);
      }
    }
    rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

}  // namespace

TableWriter::TableWriter(const Document& document, const RunOptions& options, TextSink sink,
                         std::string explain_command, text::Style style)
    : sink_(std::move(sink)),
      style_(style),
      hint_(document, std::move(explain_command)),
      parameters_(document),
      cases_(document.case_names()),
      swept_(swept_paths(document)),
      several_(document.cell_count() > 1),
      side_by_side_(options.cells.within(document.cell_count()).size() <=
                    (swept_.empty() ? kMostCasesSideBySide : kMostSweptSideBySide)),
      chosen_(!options.metrics.empty()),
      baseline_(options.baseline ? document.cell(*options.baseline).name : ""),
      notes_(side_by_side_, options.interrupt) {}

void TableWriter::add(CellResult result) {
  if (page_.size() == kCellsOnPage) write_page();
  notes_.add(result);
  page_.push_back(std::move(result));
}

bool TableWriter::is_swept(const SummaryRow& row) const {
  return row.section == SummarySection::Settings && std::ranges::find(swept_, row.label) != swept_.end();
}

/// The title, and under it the settings that all cells share, which it takes out of the rows.
std::string TableWriter::heading(std::vector<SummaryRow>& rows) const {
  const bool sees_all = cases_.empty() || page_.size() < kCellsOnPage;
  std::vector<std::string> shared;
  std::erase_if(rows, [&](const SummaryRow& row) {
    const bool is_shared = row.section == SummarySection::Settings && sees_all &&
                           (!is_swept(row) || page_.size() == 1) &&
                           std::ranges::count(row.figures, row.figures.front()) == std::ssize(row.figures);
    if (is_shared) shared.push_back(row.label + " = " + row.figures.front());
    return is_shared;
  });
  if (pages_written_ > 0) return "\n";
  const Cell& cell = page_.front().cell;
  const bool names_case = page_.size() == 1 && !cases_.empty();
  return style_.title(cell.scenario.title + (names_case ? ": " + cases_[cell.case_index] : "")) +
         (shared.empty() ? "" : style_.paragraph(text::listed(shared), "with ")) + '\n';
}

/// A row that continues in a second block is hard to follow, so minor figures may be left out.
std::string TableWriter::line_by_line(std::vector<SummaryRow> rows) const {
  const text::Table whole = lines_table(rows);
  if (chosen_ || style_.is_markdown || whole.fits()) return style_.table(whole);
  for (const std::string_view metric : {"wait_p95", "latency_p50", "latency_samples", "latency_mean"}) {
    std::erase_if(rows, [&](const SummaryRow& row) { return row.metric == metric; });
    if (const text::Table shorter = lines_table(rows); shorter.fits()) return shorter.render();
  }
  return whole.render();
}

text::Table TableWriter::lines_table(const std::vector<SummaryRow>& rows) const {
  std::vector<text::Column> columns;
  std::vector<const SummaryRow*> shown;
  if (!cases_.empty()) columns.push_back({"case", Align::Left});
  const std::size_t keys = columns.size() + swept_.size();
  for (const SummaryRow& row : rows) {
    if (row.section == SummarySection::Settings && !is_swept(row)) continue;
    shown.push_back(&row);
    if (is_swept(row)) {
      // With spaces, a long name can wrap.
      std::string name = short_label(row.label, swept_, true);
      std::ranges::replace_if(name, [](char letter) { return letter == '_' || letter == '.'; }, ' ');
      columns.push_back({std::move(name)});
    } else {
      columns.push_back(
          {row.label + (row.section == SummarySection::Differences ? " against baseline" : "")});
    }
  }
  text::Table table{std::move(columns), keys};
  for (std::size_t cell = 0; cell < page_.size(); ++cell) {
    std::vector<std::string> fields;
    fields.reserve(shown.size() + 1);
    if (!cases_.empty()) fields.push_back(cases_[page_[cell].cell.case_index]);
    for (const SummaryRow* row : shown) fields.push_back(row->figures[cell]);
    table.add_row(std::move(fields));
  }
  return table;
}

void TableWriter::write_page() {
  const SummaryDepth depth = side_by_side_ ? SummaryDepth::Full : SummaryDepth::Brief;
  std::vector<SummaryRow> rows = summary_rows(parameters_, page_, chosen_ ? SummaryDepth::Chosen : depth);
  std::string out = heading(rows);
  if (chosen_ && side_by_side_) {
    // On a line each difference follows its metric; below one another, they form a section.
    std::ranges::move(
        take_out(rows, [](const SummaryRow& row) { return row.section == SummarySection::Differences; }),
        std::back_inserter(rows));
  }
  if (!side_by_side_) {
    out += line_by_line(std::move(rows));
  } else if (page_.size() == 1) {
    out += of_one_cell(std::move(rows), !chosen_, style_);
  } else {
    for (SummaryRow& row : rows) {
      if (row.section == SummarySection::Settings)
        row.label = short_label(row.label, parameters_.paths(), false);
    }

    join_busy_and_utilization(rows);
    std::vector<std::string> names;
    names.reserve(page_.size());
    for (const CellResult& result : page_) names.push_back(result.cell.name);
    out += style_.table(in_columns(rows, names, !chosen_));
  }
  page_.clear();
  ++pages_written_;
  sink_(out);
}

std::string TableWriter::remarks() const {
  std::string out;
  bool has_hint = style_.is_markdown;
  for (const CellRemark& about : notes_.remarks()) {
    std::string place;
    for (std::size_t i = 0; several_ && i < about.cells.size(); ++i)
      place += (i > 0 ? "; " : "") + about.cells[i];
    if (about.replication > 0) place += fmt::format("{} {}", several_ ? ", run" : "Run", about.replication);
    out += style_.paragraph(place + (place.empty() ? "" : ": ") + about.remark.text, "- ");
    if (has_hint || about.remark.message == 0) continue;
    has_hint = true;
    const std::string command = hint_.for_run(about.case_index, about.parameters, about.replication);
    if (!command.empty())
      out += text::shell_lines(fmt::format("{} {}", command, about.remark.message), "  Step by step: ");
  }
  return out;
}

void TableWriter::finish() {
  if (!page_.empty()) write_page();
  if (pages_written_ == 0) return;
  std::string out = remarks();
  if (!out.empty()) out.insert(0, "\n");
  const std::vector<std::string> misses = notes_.misses();
  if (!misses.empty()) out += '\n';
  for (const std::string& miss : misses)
    out += style_.paragraph(miss, style_.is_markdown ? "- **Missed:** " : "MISSED  ");
  std::vector<std::string> sentences = notes_.labels();
  if (!baseline_.empty()) {
    sentences.insert(sentences.begin() + 1,
                     fmt::format("Differences are from {}, taken run by run on the same random numbers.",
                                 excerpt(baseline_)));
  }
  std::string labels = notes_.verdict();
  for (const std::string& sentence : sentences) labels += (labels.empty() ? "" : " ") + sentence;
  sink_(out + '\n' + style_.paragraph(labels));
}

}  // namespace acksim
