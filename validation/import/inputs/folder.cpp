#include "validation/import/inputs/folder.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "validation/import/settings/inspect.hpp"
#include "validation/import/traces/tables.hpp"

namespace acksim::validation {
namespace {

using Paths = std::vector<std::filesystem::path>;

constexpr std::size_t kMostFilesInFolder = 10'000;

/// From the one that shows most.
constexpr std::array kTracesByWorth{SourceKind::CeleryEvents, SourceKind::Table, SourceKind::EventDump,
                                    SourceKind::Flower, SourceKind::WorkerLog};

Paths files_below(const std::filesystem::path& folder) {
  Paths files;
  std::error_code error;
  std::size_t seen = 0;
  for (std::filesystem::recursive_directory_iterator entry{folder, error}, end; !error && entry != end;
       entry.increment(error)) {
    if (++seen > kMostFilesInFolder)
      throw InputError{
          {folder.string()}, "it holds more than 10,000 files", "name a folder of exports alone"};
    if (std::error_code unknown; entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(unknown)) {
      files.push_back(entry->path());
    }
  }
  if (error)
    throw InputError{
        {folder.string()}, "it cannot be listed: " + error.message(), "check the permissions in it"};
  std::ranges::sort(files);
  return files;
}

/// A fault in a file of a known kind is told when that is read.
bool is_known_settings(const Source& source) {
  try {
    SystemFacts unused;
    return read_settings(source, "", unused);
  } catch (const InputError&) {
    return true;
  }
}

/// Nothing if acksim does not know it.
std::optional<SourceKind> kind_of_file(const std::filesystem::path& file) {
  if (file.extension() == ".py" || file.extension() == ".pyc" || file.extension() == ".toml" ||
      file.extension() == ".md" || file.extension() == ".html")
    return std::nullopt;
  const Source source = load_source(file);
  if (source.kind == SourceKind::Empty) return std::nullopt;
  if (may_hold_settings(source))
    return is_known_settings(source) ? std::optional{SourceKind::Settings} : std::nullopt;
  return source.kind != SourceKind::Table || has_table_header(source.text) ? std::optional{source.kind}
                                                                           : std::nullopt;
}

void add_folder(const std::filesystem::path& folder, Wanted wanted, InputFiles& inputs) {
  // A recording of the lab.
  if (std::error_code unknown;
      exists(folder / "attempts.csv", unknown) && exists(folder / "scenario.toml", unknown))
    return inputs.files.push_back(folder / "attempts.csv");

  const auto note = [&](std::string_view reason, const Paths& files) {
    std::vector<std::string> names;
    for (const std::filesystem::path& file : files) names.push_back(file.lexically_relative(folder).string());
    if (!names.empty()) inputs.notes.push_back(fmt::format("not read, {}: {}", reason, some_names(names)));
  };
  std::map<std::optional<SourceKind>, Paths> by_kind;
  std::exception_ptr first_fault;
  for (const std::filesystem::path& file : files_below(folder)) {
    try {
      const std::optional<SourceKind> kind = kind_of_file(file);
      by_kind[kind].push_back(file);
    } catch (const InputError& error) {
      note("since " + error.cause(), {file});
      if (!first_fault) first_fault = std::current_exception();
    }
  }
  note("since they are empty or acksim does not know them", by_kind[std::nullopt]);
  by_kind.erase(std::nullopt);
  if (wanted == Wanted::Measurements) by_kind.erase(SourceKind::Settings);

  Paths lesser;
  if (const auto tables = by_kind.find(SourceKind::Table);
      tables != by_kind.end() && std::erase(tables->second, folder / "attempts.csv") > 0) {
    lesser = std::exchange(tables->second, {folder / "attempts.csv"});
    std::erase(lesser, folder / "events.csv");  // It is read with that table.
  }
  bool has_trace = false;
  for (const SourceKind kind : kTracesByWorth) {
    if (by_kind.contains(kind) && std::exchange(has_trace, true))
      std::ranges::copy(by_kind.extract(kind).mapped(), std::back_inserter(lesser));
  }
  note("since another trace there shows more", lesser);
  if (by_kind.empty()) {
    if (first_fault) std::rethrow_exception(first_fault);
    throw InputError{
        {folder.string()},
        wanted == Wanted::Measurements ? "no file in it holds measurements" : "acksim knows no file in it",
        "see `acksim import --help` for what can be read"};
  }
  for (const auto& [kind, files] : by_kind)
    inputs.files.insert(inputs.files.end(), files.begin(), files.end());
}

}  // namespace

InputFiles expand_folders(std::span<const std::filesystem::path> paths, Wanted wanted) {
  InputFiles inputs;
  for (const std::filesystem::path& path : paths) {
    if (std::error_code unknown; is_directory(path, unknown)) {
      add_folder(path, wanted, inputs);
    } else {
      inputs.files.push_back(path);
    }
  }
  return inputs;
}

}  // namespace acksim::validation
