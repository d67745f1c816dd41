#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "study/run/attempt_rows.hpp"
#include "study/run/run.hpp"
#include "study/text/output.hpp"
#include "study/trace/attempts.hpp"

namespace acksim {

/// Writes the attempts table of a document as its rows come, in constant memory.
class AttemptsWriter {
 public:
  /// `name_cells` adds the `cell` column, for a document with several.
  AttemptsWriter(TextSink sink, bool name_cells);

  /// A cell's rows come together, replication by replication.
  void write(const Cell& cell, std::int64_t replication, std::span<const Attempt> rows);

  /// Hands over what is still held.
  void flush() { rows_.flush(); }

 private:
  AttemptRows rows_;
  std::string cell_name_;
  std::int64_t replication_ = 0;
};

/// The attempts table of a document's run, as a file that appears only once it is whole.
class AttemptsFile {
 public:
  AttemptsFile(const std::filesystem::path& path, const Document& document);

  /// For `RunOptions::attempts`.
  AttemptSink sink();
  void commit();

 private:
  OutputFile file_;
  AttemptsWriter writer_;
};

}  // namespace acksim
