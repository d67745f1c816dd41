#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/scenario/document.hpp"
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
};

struct ImportOptions {
  ImportTarget target = ImportTarget::Natural;
  ReadOptions read;
  Answers answers;
  std::vector<Parameter> overrides;  // Of the scenario that is made.
};

/// Either a scenario or measurements.
struct Imported {
  std::optional<std::string> scenario;  // The text of its file.
  std::optional<Measurements> measurements;
  std::vector<std::string> notes;
};

/// Tells each file's kind from its content. A missing answer is an InputError that asks for it.
Imported import_files(std::span<const std::filesystem::path> files, const ImportOptions& options = {},
                      const std::atomic<bool>* interrupt = nullptr);

/// The measurements as an attempts table, handed over in large pieces.
void write_attempts(const Measurements& measurements, const std::function<void(std::string_view)>& write);

}  // namespace acksim::validation
