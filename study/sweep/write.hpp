#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "study/sweep/sweep_header.hpp"
#include "study/text/fields.hpp"
#include "study/text/output.hpp"

namespace acksim {

/// Is handed each cell once it is written, in order, on the calling thread.
using CellKeeper = std::function<void(CellResult&&)>;

struct Presentation {
  text::Format format = text::Format::Table;
  /// How the command that explains this scenario begins, if the table is to offer one.
  std::string explain_command;
};

/// Runs the cells and writes them as they finish, in memory that does not grow with their number. What was
/// written is whole and well formed also after an interrupt, or bad input in a later cell.
RunSummary write_results(const Document& document, const RunOptions& options,
                         const Presentation& presentation, const TextSink& sink,
                         const CellKeeper& keep = nullptr);

/// Like `write_results`, as JSON or CSV into a file. If that holds the first cells of this very run, even cut
/// off in mid-line, it goes on after them; if it holds anything else, it is left alone and InputError says
/// so. The summary counts the earlier cells too.
RunSummary resume_results(const Document& document, const RunOptions& options, text::Format format,
                          const std::filesystem::path& path);

/// JSON or CSV if the name ends so, and otherwise Table.
text::Format format_by_extension(const std::filesystem::path& path);

/// The same text, of results that `run` gave with these options.
std::string render_results(const Document& document, const RunOptions& options, text::Format format,
                           std::span<const CellResult> results);

}  // namespace acksim
