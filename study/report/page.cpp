#include "study/report/page.hpp"

#include <algorithm>

#include "study/run/parameters.hpp"
#include "study/text/words.hpp"

namespace acksim::report {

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
