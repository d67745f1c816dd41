#pragma once

#include <cstdint>
#include <future>
#include <span>
#include <string>
#include <vector>

#include "study/run/attempt_rows.hpp"
#include "study/run/run.hpp"
#include "study/text/output.hpp"
#include "study/trace/attempts.hpp"

namespace acksim {

/// Writes the attempts table of a document as its rows come, in constant memory.
class AttemptsWriter {
 public:
  /// `name_cells` adds the `cell` column, for a document with several.
  /// With several `jobs`, the rows of a long run are spelled out and handed over on another thread.
  AttemptsWriter(TextSink sink, bool name_cells, std::size_t jobs = 1);

  /// A cell's rows come together, replication by replication.
  void write(const Cell& cell, std::int64_t replication, std::span<const Attempt> rows);

  /// Hands over what is still held.
  void flush();

 private:
  void catch_up();

  AttemptRows rows_;
  bool has_thread_;
  std::string cell_name_;
  std::int64_t replication_ = 0;
  std::vector<Attempt> waiting_;
  std::vector<Attempt> handed_over_;
  std::future<void> writing_;  // It stands last, so that it is waited for before the rest goes.
};

/// The attempts table of a document's run, as a file that appears only once it is whole.
class AttemptsFile {
 public:
  AttemptsFile(const std::filesystem::path& path, const Document& document, std::size_t jobs = 1);

  /// For `RunOptions::attempts`.
  AttemptSink sink();
  void commit();

 private:
  OutputFile file_;
  AttemptsWriter writer_;
};

}  // namespace acksim
