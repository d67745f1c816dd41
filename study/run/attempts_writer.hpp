#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "study/run/run.hpp"
#include "study/text/output.hpp"
#include "study/trace/attempts.hpp"

namespace acksim {

/// Writes the attempts table as its rows come, in constant memory.
class AttemptsWriter {
 public:
  /// `name_cells` adds the `cell` column, for a document with several.
  AttemptsWriter(TextSink sink, bool name_cells);

  /// A cell's rows come together, replication by replication.
  void write(const Cell& cell, std::int64_t replication, std::span<const Attempt> rows);

  /// Hands over what is still held.
  void flush();

 private:
  void begin_run(const Cell& cell, std::int64_t replication);
  char* write_row(char* out, const Attempt& row) const;

  TextSink sink_;
  bool name_cells_;
  std::vector<char> buffer_;
  std::size_t used_ = 0;

  // The fields of the current run, already as CSV.
  std::string cell_name_;
  std::int64_t replication_ = 0;
  std::string opening_;
  std::vector<std::string> workers_;
  std::vector<std::string> tasks_;
  std::vector<std::string> queues_;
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
