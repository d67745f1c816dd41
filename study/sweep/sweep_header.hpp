#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "study/run/parameters.hpp"
#include "study/run/run.hpp"

namespace acksim {

/// Raised when a stored result could no longer be read as before. New keys and columns do not raise it.
inline constexpr int kResultsFormat = 1;

/// What must be known of all cells before the first is written. It is the same for every range of cells.
struct SweepHeader {
  ParameterColumns parameters;
  std::vector<std::string> metrics;  // Those shown by any cell.
  bool intervals = false;            // Some cell has several replications.
  bool differences = false;
  bool precision = false;
  bool has_0_1_columns = false;  // Later metrics are left out of `metrics`, and of the rows.
  std::string version;           // Of the program that began the results.
  std::string title;
  std::string baseline;  // Its name, if there is one.
  std::size_t cell_count = 0;
  /// Of all that the results follow from: the program, the settings, the sample files and the options.
  std::string fingerprint;
};

/// Reads a few cells and simulates nothing. Most bad input throws here, before any work is spent.
SweepHeader sweep_header(const Document& document, const RunOptions& options);

/// The header that release 0.1 wrote for the same study, so that a file which it began can be finished.
SweepHeader sweep_header_of_0_1(const Document& document, const RunOptions& options);

/// Reads each swept value once, if that is quick, so that a bad one does not stop a long sweep midway.
void check_swept_values(const Document& document);

/// The flaws that the settings show, as sentences: of every cell of a small study, and some of a large one.
std::vector<std::string> warnings_about(const Document& document);

/// The first cell, if there are several and it is replicated: then only paired differences tell them apart.
std::optional<std::size_t> usual_baseline(const Document& document, const RunOptions& options);

/// All cells of the case with this name, or else the one cell with this name or number.
CellRange cells_of_case(const Document& document, std::string_view name);

/// "2/8": the second of eight stretches of nearly equal length.
CellRange parse_shard(std::string_view text, std::size_t cell_count);

}  // namespace acksim
