#pragma once

#include "study/report/page.hpp"

namespace acksim::report {

/// Gathers the main metrics of a sweep as its cells go by. Of a huge one it keeps every nth value of the
/// longest axes.
class GridMaker {
 public:
  explicit GridMaker(const Document& document);

  void add(const CellResult& result);

  [[nodiscard]] bool is_thinned() const;

  /// But for the first, it leaves out the metrics that are zero, or have no sample, in every cell.
  [[nodiscard]] Grid grid() const;

 private:
  struct Dimension {
    std::size_t size = 1;
    std::size_t stride = 1;
  };

  std::vector<Dimension> dimensions_;  // One for each axis of the grid.
  Grid grid_;
};

}  // namespace acksim::report
