#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/text/output.hpp"
#include "validation/import/measurements.hpp"

namespace acksim::validation {

enum class ImportTarget : std::uint8_t {
  Natural,  // A scenario if there are settings or answers; otherwise an attempts table.
  Attempts,
  Scenario,
};

/// What a scenario needs and the files may not say. An answer overrides the files.
struct Answers {
  std::optional<std::int64_t> workers;
  std::optional<std::int64_t> concurrency;
  std::optional<std::int64_t> prefetch;             // Of plain consumers.
  std::optional<std::int64_t> prefetch_multiplier;  // Of Celery workers.
  std::string ack;                                  // "late", "early" or "auto".
  std::string vhost;                                // Of a definitions export that has several.
  std::string duration;  // Of one message for each listed task that no trace shows.
  std::string client;    // The library of plain consumers.
};

struct ImportOptions {
  ImportTarget target = ImportTarget::Natural;
  ReadOptions read;
  Answers answers;
  std::vector<Parameter> overrides;  // Of the scenario that is made.
  bool rates = false;                // The trace gives rates and distributions, instead of being replayed.
  std::string sample_stem;           // If set, long lists go to STEM-1.csv and so on, beside the scenario.
  bool overwrite = false;            // Whether files that exist already may be replaced.
};

/// Sets the kind of the result by the extension of `output`. Refuses early an output that `save` would
/// refuse.
void aim_at(const std::filesystem::path& output, ImportOptions& options);

/// A file that a scenario names, to be saved beside it.
struct SampleFile {
  std::string name;
  std::string text;
};

/// Either a scenario or measurements.
struct Imported {
  std::optional<std::string> scenario;  // The text of its file.
  std::vector<SampleFile> samples;
  std::optional<Measurements> measurements;
  std::vector<std::string> notes;
  std::vector<std::filesystem::path> inputs;
};

/// Tells each file's kind from its content, and reads a folder's files. A missing answer is an InputError
/// that asks for it.
Imported import_files(std::span<const std::filesystem::path> files, const ImportOptions& options = {},
                      const std::atomic<bool>* interrupt = nullptr);

/// The scenario's text, or the attempts table, handed over in large pieces.
void write(const Imported& imported, const TextSink& sink);

/// Also saves the sample files. Each appears whole or not at all, and none replaces an input. Without
/// `overwrite`, nothing is written if one of them exists already.
void save(const Imported& imported, const std::filesystem::path& output, bool overwrite);

}  // namespace acksim::validation
