#pragma once

#include <string>
#include <vector>

#include "study/run/run.hpp"
#include "study/text/output.hpp"

namespace acksim {

/// Writes the figures behind the means of cells, as CSV: a row for each stretch, or for each replication.
class DetailWriter {
 public:
  /// The cells have to be run with these options, whose `detail` says which rows are meant.
  DetailWriter(const Document& document, const RunOptions& options, TextSink sink);

  void add(const CellResult& result);

 private:
  TextSink sink_;
  bool is_series_;
  bool names_cells_;
  std::vector<std::string> columns_;
};

}  // namespace acksim
