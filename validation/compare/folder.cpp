#include "validation/compare/folder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/run/in_order.hpp"

namespace acksim::validation {
namespace {

std::vector<std::filesystem::path> find_recordings(const std::filesystem::path& folder) {
  std::error_code error;
  if (!is_directory(folder, error)) {
    throw InputError{{folder.string()},
                     "this is no folder of recordings",
                     "give a scenario and its measurements, or one folder"};
  }
  std::vector<std::filesystem::path> recordings;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{
           folder, std::filesystem::directory_options::skip_permission_denied}) {
    const std::filesystem::path parent = entry.path().parent_path();
    if (entry.path().filename() == "scenario.toml" && exists(parent / "attempts.csv", error))
      recordings.push_back(parent);
  }
  if (recordings.empty()) {
    throw InputError{{folder.string()},
                     "no folder here holds both a scenario.toml and an attempts.csv",
                     "give a scenario and its measurements as two arguments"};
  }
  std::ranges::sort(recordings);
  return recordings;
}

}  // namespace

std::vector<Validation> validate_folder(const std::filesystem::path& folder,
                                        std::span<const Parameter> overrides, const ReadOptions& read,
                                        const ValidateOptions& options, const std::atomic<bool>* interrupt) {
  const std::vector<std::filesystem::path> recordings = find_recordings(folder);
  const auto validate_recording = [&](const std::filesystem::path& recording) {
    Document document = Document::load((recording / "scenario.toml").string());
    for (const Parameter& parameter : overrides) document.set(parameter);
    std::vector<Validation> cells =
        validate(document, read_measurements({&recording, 1}, read, interrupt), options, interrupt);
    if (recordings.size() == 1) return cells;
    const std::string name = recording.lexically_relative(folder).string();
    for (Validation& cell : cells) {
      cell.name = cells.size() == 1 ? name : fmt::format("{}: {}", name, cell.name);
      cell.timelines.reset();
    }
    return cells;
  };

  std::vector<Validation> validations;
  run_in_order(recordings.size(), options.jobs, 1,
               [&](std::size_t /*thread*/, std::size_t first, std::size_t /*last*/) -> BatchDelivery {
                 return [&validations, cells = validate_recording(recordings[first])] {
                   validations.insert(validations.end(), cells.begin(), cells.end());
                   return true;
                 };
               });
  return validations;
}

std::vector<std::filesystem::path> recorded_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{
           folder, std::filesystem::directory_options::skip_permission_denied, error}) {
    if (entry.path().extension() == ".toml" || entry.path().extension() == ".csv")
      files.push_back(entry.path());
  }
  return files;
}

}  // namespace acksim::validation
