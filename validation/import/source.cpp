#include "validation/import/source.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "models/formats/file_text.hpp"
#include "models/formats/input_error.hpp"
#include "models/formats/quantity.hpp"
#include "validation/import/folder.hpp"
#include "validation/import/readers.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostSourceBytes = std::size_t{1} << 30;
constexpr std::size_t kMostPipedBytes = 256 << 20;  // A pipe may never end.
constexpr std::size_t kOpeningBytes = 1 << 20;
constexpr int kMostLinesAboveJson = 10;

std::string_view name_of(SourceKind kind) {
  constexpr std::array<std::string_view, 6> kNames{"table",      "Celery events", "Celery event dump",
                                                   "worker log", "Flower tasks",  "settings"};
  return kNames.at(static_cast<std::size_t>(kind));
}

/// Celery colours its logs and replies on a terminal, such as that of `docker exec -t`.
void remove_colours(std::string& text) {
  constexpr std::string_view kOpening = "\x1b[";
  std::size_t kept = text.find(kOpening);
  if (kept == std::string::npos) return;
  for (std::size_t at = kept; at < text.size(); ++at) {
    const bool opens = text.compare(at, kOpening.size(), kOpening) == 0;
    const std::size_t end = opens ? text.find_first_not_of("0123456789;", at + kOpening.size()) : text.size();
    if (end < text.size() && text[end] == 'm') {
      at = end;
    } else {
      text[kept++] = text[at];
    }
  }
  text.resize(kept);
}

std::string read_source_text(const std::filesystem::path& path) {
  std::error_code unreadable;
  return read_file_text(path, is_regular_file(path, unreadable) ? kMostSourceBytes : kMostPipedBytes);
}

/// The first of the opening lines that begins an object or a list of objects.
std::optional<std::size_t> find_json(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  std::size_t start = text.find_first_not_of(kBlanks);
  for (int line = 0; line < kMostLinesAboveJson && start < text.size(); ++line) {
    const std::size_t second = text.find_first_not_of(kBlanks, start + 1);
    const char next = second < text.size() ? text[second] : ' ';
    if (text[start] == '{' && (next == '"' || next == '}')) return start;
    if (text[start] == '[' && (next == '{' || next == '[' || next == ']')) return start;
    start = text.find_first_not_of(kBlanks, text.find_first_of("\r\n", start));
  }
  return std::nullopt;
}

SourceKind tell_kind(Source& source) {
  const std::string_view opening = std::string_view{source.text}.substr(0, kOpeningBytes);
  const std::optional<std::size_t> json = find_json(opening);
  if (json) {
    source.json_begins = *json;
    if (opens_with_celery_event(source)) return SourceKind::CeleryEvents;
    if (opens_with_flower_task(source)) return SourceKind::Flower;
  }
  if (has_table_header(opening)) return SourceKind::Table;
  if (has_dumped_event(opening)) return SourceKind::EventDump;
  if (has_log_line(opening)) return SourceKind::WorkerLog;
  return json ? SourceKind::Settings : SourceKind::Table;
}

void require_one_kind_of_measurements(std::span<const Source> sources) {
  if (sources.empty()) throw InputError{"there is no file of measurements", "name at least one"};
  for (const Source& source : sources) {
    if (source.kind == SourceKind::Settings) {
      throw InputError{{source.name()},
                       "this JSON holds neither Celery events nor Flower's tasks",
                       "give a record of executions; settings go to `acksim import`"};
    }
    if (source.kind != sources.front().kind) {
      throw InputError{{source.name()},
                       fmt::format("its format is {}, but that of {} is {}", name_of(source.kind),
                                   sources.front().name(), name_of(sources.front().kind)),
                       "give files of one kind, so that no execution counts twice"};
    }
  }
}

}  // namespace

Source load_source(const std::filesystem::path& path) {
  std::error_code unreadable;
  const std::filesystem::path file = is_directory(path, unreadable) ? path / "attempts.csv" : path;
  if (file.extension() == ".py") {
    throw InputError{{file.string()},
                     "Python is not run here",
                     "import the output of `celery -A APP inspect conf` instead"};
  }
  Source source{.path = file, .text = read_source_text(file)};
  if (trimmed(source.text).empty())
    throw InputError{{source.name()}, "the file is empty", "check the command that wrote it"};
  remove_colours(source.text);
  source.kind = tell_kind(source);
  return source;
}

Measurements read_sources(std::span<const Source> sources, const ReadOptions& options,
                          const std::atomic<bool>* interrupt) {
  require_one_kind_of_measurements(sources);
  Draft draft{sources.front().name(), interrupt};
  TaskEvents events{draft};
  for (const Source& source : sources) {
    switch (source.kind) {
      case SourceKind::Table: read_table(source, options, draft); break;
      case SourceKind::CeleryEvents: read_celery_events(source, events); break;
      case SourceKind::EventDump: read_event_dump(source, events); break;
      case SourceKind::WorkerLog: read_worker_log(source, events); break;
      case SourceKind::Flower: read_flower(source, draft); break;
      case SourceKind::Settings: break;
    }
  }
  events.finish();
  Measurements measurements = draft.finish();
  measurements.format = name_of(sources.front().kind);
  measurements.from_celery = sources.front().kind != SourceKind::Table;
  for (const Source& source : sources) measurements.files.push_back(source.path);
  return measurements;
}

Measurements read_measurements(std::span<const std::filesystem::path> files, const ReadOptions& options,
                               const std::atomic<bool>* interrupt) {
  std::vector<Source> sources;
  std::filesystem::path run_events;
  const InputFiles inputs = expand_folders(files, Wanted::Measurements);
  for (const std::filesystem::path& file : inputs.files) {
    if (file.filename() == "events.csv" && inputs.files.size() > 1) {
      run_events = file;
    } else {
      sources.push_back(load_source(file));
    }
  }
  Measurements measurements = read_sources(sources, options, interrupt);
  measurements.notes.insert(measurements.notes.begin(), inputs.notes.begin(), inputs.notes.end());

  if (run_events.empty() && sources.size() == 1 && sources.front().path.filename() == "attempts.csv") {
    const std::filesystem::path beside = sources.front().path.parent_path() / "events.csv";
    std::error_code unreadable;
    if (exists(beside, unreadable)) run_events = beside;
  }
  if (!run_events.empty()) {
    read_run_events({.path = run_events, .text = read_source_text(run_events)}, measurements);
    measurements.files.push_back(run_events);
  }
  return measurements;
}

}  // namespace acksim::validation
