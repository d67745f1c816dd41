#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "study/report/grid.hpp"
#include "study/report/page.hpp"
#include "study/run/notes.hpp"
#include "study/run/run.hpp"

namespace acksim::report {

/// The cells that get a timeline: all of a few, and of many the first, the last and two between.
std::vector<std::size_t> cells_to_draw(const Document& document, CellRange range = {});

/// Then `RunOptions::for_charts` is worth its cost.
bool draws_every_cell(const Document& document, CellRange range = {});

struct RunPageOptions {
  bool stories = true;
  bool dashboards = true;  // For long runs.
  bool bare = false;       // The timelines alone, for a notebook.
  std::string explain;     // "acksim explain FILE --set ...", for the stories that the page has no room for.
  CellRange cells;
  const std::atomic<bool>* interrupt = nullptr;
};

/// Keeps what a page needs of the cells as they go by, in memory that does not grow with their number.
class RunPage {
 public:
  explicit RunPage(const Document& document, RunPageOptions options = {});

  void add(const CellResult& result);

  [[nodiscard]] std::span<const CellResult> drawn() const { return drawn_; }

  /// Runs each drawn cell's notable replication again, observed.
  [[nodiscard]] Page page() const;

 private:
  [[nodiscard]] Timelines timelines(Dashboards& dashboards) const;
  [[nodiscard]] Page::Verdict verdict() const;
  [[nodiscard]] Section sweep() const;
  [[nodiscard]] Section remarks() const;

  Document document_;
  RunPageOptions options_;
  std::vector<std::size_t> to_draw_;
  std::vector<CellResult> drawn_;
  std::optional<GridMaker> grid_;
  RunNotes notes_;
  std::size_t cells_ = 0;
};

/// Runs the cells that a page needs, and returns it as HTML. A bare one needs only those that it draws.
std::string run_report(const Document& document, RunOptions options = {}, bool bare = false);

}  // namespace acksim::report
