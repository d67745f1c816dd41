#pragma once

#include "study/report/page.hpp"

namespace acksim::report {

/// The gravest in any of its runs, but it is overloaded only if half of them are.
Trouble trouble_of(const CellResult& result);

/// Gathers the metrics of a sweep as its cells go by. Of a large one it keeps the main metrics, and of a huge
/// one every nth value of the longest axes.
class GridMaker {
 public:
  explicit GridMaker(const Document& document);

  void add(const CellResult& result);

  [[nodiscard]] bool is_thinned() const;
  [[nodiscard]] bool lacks_metrics() const { return lacks_metrics_; }

  /// But for the first, it leaves out the metrics that are zero, or have no sample, in every cell.
  [[nodiscard]] Grid grid() const;

 private:
  struct Dimension {
    std::size_t size = 1;
    std::size_t stride = 1;
  };

  std::vector<Dimension> dimensions_;  // One for each axis of the grid.
  std::size_t most_metrics_ = 0;
  bool lacks_metrics_ = false;
  Grid grid_;
};

}  // namespace acksim::report
