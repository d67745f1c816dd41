#pragma once

#include <span>
#include <string>
#include <vector>

#include "validation/compare/output/wording.hpp"

namespace acksim::validation {

/// The table that the report of an experiment needs: every case side by side, as predicted and as measured.
struct WriteUp {
  std::string caption;
  std::vector<std::string> headings;  // After the column of labels.
  Rows rows;
};

/// Without rows for a single run of a single case, or for more cases than an experiment has.
WriteUp write_up(std::span<const Validation> validations);

/// The standard deviation over the real runs; NaN for one.
double deviation_of(const Figure& figure);

}  // namespace acksim::validation
