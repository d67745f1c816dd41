#pragma once

#include <optional>
#include <string>
#include <vector>

#include "study/sweep/tidy.hpp"

namespace acksim {

/// One column of the tidy table. Its kind says which list is filled.
struct ResultColumn {
  Field field;
  std::vector<double> numbers;                 // Number, Integer and Flag. NaN is no sample.
  std::vector<std::string> texts;              // Text.
  std::vector<std::optional<Value>> settings;  // Setting. Unset is the default.
};

struct ResultColumns {
  std::vector<ResultColumn> columns;
  RunSummary summary;
};

/// Runs `options.cells` into the columns of the CSV. Every range gives the same columns, so the ranges of
/// many machines join end to end.
ResultColumns run_columns(const Document& document, const RunOptions& options);

/// The same columns, of results that are already there.
std::vector<ResultColumn> columns_of(const SweepHeader& header, std::span<const CellResult> results);

}  // namespace acksim
