#pragma once

#include <string>
#include <vector>

#include "study/run/explain_hint.hpp"
#include "study/run/notes.hpp"
#include "study/run/run.hpp"
#include "study/run/summary_rows.hpp"
#include "study/text/output.hpp"
#include "study/text/table.hpp"

namespace acksim {

/// Results for people. A few cells stand side by side; many get a line each, and come out page by page.
class TableWriter {
 public:
  /// With `explain_command`, the first remark about a message has the command that tells its story.
  TableWriter(const Document& document, const RunOptions& options, TextSink sink,
              std::string explain_command = {}, text::Style style = {});

  void add(CellResult result);

  /// The last page, and the sentences.
  void finish();

 private:
  void write_page();
  [[nodiscard]] std::string heading(std::vector<SummaryRow>& rows) const;
  [[nodiscard]] std::string line_by_line(std::vector<SummaryRow> rows) const;
  [[nodiscard]] text::Table lines_table(const std::vector<SummaryRow>& rows) const;
  [[nodiscard]] std::string remarks() const;

  [[nodiscard]] bool is_swept(const SummaryRow& row) const;

  TextSink sink_;
  text::Style style_;
  ExplainHint hint_;
  ParameterColumns parameters_;
  std::vector<std::string> cases_;
  std::vector<std::string> swept_;
  bool several_;  // The document has more than one cell.
  bool side_by_side_;
  bool chosen_;
  std::string baseline_;
  RunNotes notes_;
  std::vector<CellResult> page_;
  std::size_t pages_written_ = 0;
};

}  // namespace acksim
