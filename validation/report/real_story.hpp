#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "study/text/fields.hpp"
#include "validation/import/measurements.hpp"

// What happened to a real message, as far as the records tell. They show no setting, so none is quoted.
namespace acksim::validation {

struct RealStory {
  struct Step {
    Time time{};
    std::string text;
  };
  std::uint32_t message = 0;
  std::string id;  // Empty where the records have only numbers.
  std::string task;
  std::string headline;
  std::vector<Step> steps;
};

struct RealStories {
  std::string name;  // Of the file.
  std::string run;
  std::vector<RealStory> stories;
};

struct StoryOptions {
  std::vector<std::int64_t>
      messages;                     // With no ids either: the first of each kind of trouble, and the slowest.
  std::vector<std::string> ids;     // Each may be only the beginning of one.
  std::optional<std::int64_t> run;  // From 1, among those of the case.
  std::optional<std::string> case_name;
};

/// Whether a path names measurements, as against a scenario: by being a folder, or by its ending.
bool names_measurements(const std::filesystem::path& path);

/// Throws InputError for a message or a run that the records do not have.
RealStories tell_stories(const Measurements& measurements, const StoryOptions& options = {});

/// The CSV has one row for each step. Times are seconds.
std::string render(const RealStories& stories, text::Format format);

}  // namespace acksim::validation
