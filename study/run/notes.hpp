#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "study/explain/remarks.hpp"
#include "study/run/cell_result.hpp"
#include "study/run/labels.hpp"

namespace acksim {

/// A remark, and the cells that it is true of word for word.
struct CellRemark {
  Remark remark;
  std::vector<std::string> cells;
  std::size_t case_index = 0;  // Of the first of them, as are the parameters.
  std::vector<Parameter> parameters;
  std::int64_t replication = 0;  // Which it is about; 0 if there is but one, or all are the same.
};

/// What is said under a table of results. Its memory does not grow with the cells.
class RunNotes {
 public:
  /// Finding a cause takes a second run. Of many cells, that is spent only on the first with each kind of
  /// trouble.
  RunNotes(bool remark_on_all, const std::atomic<bool>* interrupt)
      : remark_on_all_(remark_on_all), interrupt_(interrupt) {}

  void add(const CellResult& result);

  [[nodiscard]] const std::vector<CellRemark>& remarks() const { return remarks_; }

  /// The first few lines of `[expect]` that failed, each after its cell's name if there are several.
  [[nodiscard]] std::vector<std::string> misses() const;

  /// How `[expect]` fared, in one sentence; empty without it.
  [[nodiscard]] std::string verdict() const;

  /// How to read the figures: their chance, the rules that ran, and the kind of work.
  [[nodiscard]] std::vector<std::string> labels() const;

 private:
  void add_remarks(const CellResult& result);
  [[nodiscard]] std::vector<std::string> on_chance() const;

  bool remark_on_all_;
  const std::atomic<bool>* interrupt_;
  std::vector<CellRemark> remarks_;
  std::vector<unsigned> troubles_told_;

  std::size_t cells_ = 0;
  std::size_t random_cells_ = 0;
  std::int64_t fewest_runs_ = INT64_MAX;  // Of the random cells, as are the next three.
  std::int64_t most_runs_ = 0;
  bool never_lost_ = false;
  bool misses_samples_ = false;
  bool is_unsteady_ = false;
  bool baseline_unsteady_ = false;
  std::size_t imprecise_ = 0;
  Time warmup_{};
  std::size_t expectations_ = 0;
  std::size_t missed_ = 0;
  std::vector<std::pair<std::string, std::string>> misses_;  // The cell, and the sentence.
  std::vector<RuleSet> rules_;
  std::string_view work_;
};

}  // namespace acksim
