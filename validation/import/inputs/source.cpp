#include "validation/import/source.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "models/formats/quantity.hpp"
#include "validation/import/events/readers.hpp"
#include "validation/import/inputs/folder.hpp"
#include "validation/import/text_stream.hpp"
#include "validation/import/traces/dashboard.hpp"
#include "validation/import/traces/metric_series.hpp"
#include "validation/import/traces/tables.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostSourceBytes = std::size_t{1} << 30;

constexpr std::size_t kOpeningBytes = 1 << 20;
constexpr int kMostLinesAboveJson = 10;

std::string_view name_of(SourceKind kind) {
  constexpr std::array<std::string_view, 8> kNames{"table",      "Celery events", "Celery event dump",
                                                   "worker log", "Flower tasks",  "dashboards",
                                                   "settings",   "nothing"};
  return kNames.at(static_cast<std::size_t>(kind));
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
  if (source.is_whole && trimmed(opening).empty()) return SourceKind::Empty;
  const std::optional<std::size_t> json = find_json(opening);
  if (json) {
    source.json_begins = *json;
    if (opens_with_celery_event(source)) return SourceKind::CeleryEvents;
    if (opens_with_flower_task(source)) return SourceKind::Flower;
  }
  if (has_metrics(source)) return SourceKind::Dashboard;
  if (json && has_log_line(opening)) return SourceKind::WorkerLog;
  if (has_table_header(opening)) return SourceKind::Table;
  if (has_dumped_event(opening)) return SourceKind::EventDump;
  if (has_log_line(opening)) return SourceKind::WorkerLog;
  return json ? SourceKind::Settings : SourceKind::Table;
}

/// Leaves out dashboards, and empty files such as the log of a child that had no work.
std::vector<const Source*> of_one_kind(std::span<const Source> all) {
  if (all.empty()) throw InputError{"there is no file of measurements", "name at least one"};
  std::vector<const Source*> sources;
  for (const Source& source : all) {
    if (source.kind == SourceKind::Empty || source.kind == SourceKind::Dashboard) continue;
    if (source.kind == SourceKind::Settings) {
      throw InputError{{source.name()},
                       "this JSON holds neither Celery events nor Flower's tasks",
                       "give a record of executions; settings go to `acksim import`"};
    }
    if (!sources.empty() && source.kind != sources.front()->kind) {
      throw InputError{{source.name()},
                       fmt::format("its format is {}, but that of {} is {}", name_of(source.kind),
                                   sources.front()->name(), name_of(sources.front()->kind)),
                       "give files of one kind, so that no execution counts twice"};
    }
    sources.push_back(&source);
  }
  return sources;
}

Measurements read_tables(std::span<const Source* const> sources, const ReadOptions& options,
                         const std::atomic<bool>* interrupt) {
  std::vector<DateOrder> orders(sources.size(), options.date_order);
  for (;;) {
    Draft draft{sources.front()->name(), interrupt};
    bool is_misread = false;
    for (std::size_t index = 0; index < sources.size(); ++index) {
      const std::optional<DateOrder> order = read_table(*sources[index], options, orders[index], draft);
      orders[index] = order.value_or(orders[index]);
      is_misread = is_misread || order;
    }
    if (!is_misread) return draft.finish();
  }
}

Measurements read_celerys_records(std::span<const Source* const> sources,
                                  const std::atomic<bool>* interrupt) {
  Draft draft{sources.front()->name(), interrupt};
  TaskEvents events{draft};
  std::vector<bool> seen;
  if (sources.front()->kind == SourceKind::WorkerLog) read_worker_logs(sources, events);
  for (const Source* source : sources) {
    if (source->kind == SourceKind::CeleryEvents) read_celery_events(*source, events);
    if (source->kind == SourceKind::EventDump) read_event_dump(*source, events);
    if (source->kind == SourceKind::Flower) read_flower(*source, seen, draft);
  }
  events.finish();
  Measurements measurements = draft.finish();
  measurements.from_celery = true;
  measurements.may_miss_receipts = true;  // A worker that is stopping reports none.
  return measurements;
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
  TextStream text{file};
  Source source{.path = file, .text = std::string{text.piece()}, .is_whole = text.is_last()};
  const auto read_whole = [&](std::size_t limit) {
    if (!std::exchange(source.is_whole, true)) source.text = text.rest(limit);
  };
  if (!is_regular_file(file, unreadable)) read_whole(kMostPipedBytes);  // It cannot be opened again.
  source.kind = tell_kind(source);
  if (source.kind == SourceKind::Settings || source.kind == SourceKind::Dashboard)
    read_whole(kMostSourceBytes);
  return source;
}

Measurements read_sources(std::span<const Source> given, const ReadOptions& options,
                          const std::atomic<bool>* interrupt) {
  const std::vector<const Source*> sources = of_one_kind(given);
  std::vector<const Source*> dashboards;
  for (const Source& source : given) {
    if (source.kind == SourceKind::Dashboard) dashboards.push_back(&source);
  }
  if (sources.empty() && dashboards.empty())
    throw InputError{{given.front().name()}, "the file is empty", "check the command that wrote it"};
  const SourceKind kind = sources.empty() ? SourceKind::Dashboard : sources.front()->kind;
  Measurements measurements = kind == SourceKind::Dashboard ? read_dashboards(dashboards, options)
                              : kind == SourceKind::Table   ? read_tables(sources, options, interrupt)
                                                            : read_celerys_records(sources, interrupt);
  measurements.format = name_of(kind);
  for (const Source* source : sources) measurements.files.push_back(source->path);
  if (!sources.empty() && !dashboards.empty()) add_depths(read_dashboards(dashboards, options), measurements);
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
    read_run_events({.path = run_events, .text = TextStream{run_events}.rest(kMostSourceBytes)},
                    measurements);
    measurements.files.push_back(run_events);
  }
  return measurements;
}

}  // namespace acksim::validation
