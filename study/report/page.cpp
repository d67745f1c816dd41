#include "study/report/page.hpp"

#include <algorithm>
#include <unordered_set>

#include "study/explain/narrator.hpp"
#include "study/run/parameters.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"

namespace acksim::report {
namespace {

constexpr std::size_t kLeastStoryBytes = 600;

/// About what it takes as JSON.
std::size_t bytes_of(const Story& story) {
  std::size_t bytes =
      120 + story.headline.size() + story.broker.size() + story.state.size() + story.store.size();
  for (const Step& step : story.steps) bytes += 24 + step.text.size() + step.setting.size();
  for (const std::string& text : story.workflow) bytes += text.size();
  for (const std::string& text : story.disagreements) bytes += text.size();
  return bytes;
}

/// The notable ones, the lost and doubled ones, those with anything but a plain success, and the rest.
std::vector<std::uint32_t> messages_to_tell(const Timeline& timeline, std::size_t most) {
  std::vector<std::uint32_t> messages;
  std::unordered_set<std::uint32_t> known{0};
  const auto add = [&](std::uint32_t message) {
    if (messages.size() < most && known.insert(message).second) messages.push_back(message);
  };
  for (const std::uint32_t message : timeline.notable) add(message);
  for (const HarmedMessage& harmed : timeline.harmed) add(harmed.message);
  for (const Item& item : timeline.items) {
    if (item.kind != ItemKind::Ok && item.kind <= ItemKind::Running) add(item.message);
  }
  for (const Item& item : timeline.items) add(item.message);
  return messages;
}

}  // namespace

Panel panel_of(const Scenario& scenario, const NotableRun& run, const Allowance& allowance,
               const std::atomic<bool>* interrupt) {
  Panel panel{.timeline = record_timeline(scenario, run, allowance.room, interrupt)};
  const std::vector<std::uint32_t> messages =
      messages_to_tell(panel.timeline, allowance.story_bytes / kLeastStoryBytes);
  if (messages.empty()) return panel;
  Narrator narrator{scenario, messages};
  Simulation{scenario, interrupt}.run(run.replication, narrator);
  std::size_t bytes = 0;
  for (const std::uint32_t message : messages) {
    std::optional<Story> story = narrator.story(message, run.result.ending);
    if (!story) continue;
    bytes += bytes_of(*story);
    if (bytes > allowance.story_bytes) break;
    panel.stories.push_back(std::move(*story));
  }
  return panel;
}

std::string_view name_of(Trouble trouble) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"", "stuck", "loops", "cut short", "overloaded", "work undone"});
  return kNames.at(static_cast<std::size_t>(trouble));
}

std::string option_for(const Parameter& setting) {
  return "--set " + text::shell_word(setting.path + '=' + to_text(setting.value));
}

Page with_options(Page page, const Document& document, const std::optional<std::string>& only_case) {
  const auto assignments_in = [&](std::size_t cell) {
    std::vector<std::string> assignments;
    const std::vector<std::string> swept = swept_paths(document);
    for (const Parameter& setting : document.cell(cell).parameters) {
      if (std::ranges::count(swept, setting.path) == 0) assignments.push_back(option_for(setting));
    }
    return assignments;
  };
  page.options = assignments_in(0);
  for (const std::string& name : document.case_names()) {
    const std::vector<std::string> own = assignments_in(document.find_cell(name));
    std::erase_if(page.options, [&](const std::string& one) { return std::ranges::count(own, one) == 0; });
  }
  if (only_case) page.options.push_back("--case " + text::shell_word(*only_case));
  return page;
}

Notes notes_of(const std::vector<std::string>& sentences, Tone tone) {
  Notes notes{tone};
  for (const std::string& sentence : sentences) notes.notes.push_back({.text = sentence});
  return notes;
}

}  // namespace acksim::report
