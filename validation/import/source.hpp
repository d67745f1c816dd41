#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "validation/import/measurements.hpp"

namespace acksim::validation {

enum class SourceKind : std::uint8_t {
  Table,
  CeleryEvents,
  EventDump,
  WorkerLog,
  Flower,
  Dashboard,
  Settings,
  Empty
};

/// A file, with the kind that its content shows.
struct Source {
  std::filesystem::path path;
  std::string text;  // Of a long file of measurements, only the opening: a TextStream gives it all.
  bool is_whole = true;
  SourceKind kind = SourceKind::Table;
  std::size_t json_begins = 0;  // Past any lines that a tool printed first.

  [[nodiscard]] std::string name() const { return path.string(); }
};

/// A folder stands for its attempts.csv.
Source load_source(const std::filesystem::path& path);

/// Sources of one kind, and any dashboards, as one set of measurements.
Measurements read_sources(std::span<const Source> given, const ReadOptions& options = {},
                          const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim::validation
