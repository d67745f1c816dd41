#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "models/scenario/document.hpp"
#include "tests/support/catch.hpp"

namespace acksim::testing {

/// The text with overrides as `--set` takes them.
inline Document document_with(std::string_view text, const std::vector<std::string>& overrides = {}) {
  Document document = Document::parse(text);
  for (const std::string& assignment : overrides) document.set(assignment);
  return document;
}

inline Scenario scenario_with(std::string_view text, const std::vector<std::string>& overrides = {}) {
  return document_with(text, overrides).cell(0).scenario;
}

/// Whether the text has these words; if not, a failure shows it.
inline bool says(std::string_view text, std::string_view words) {
  UNSCOPED_INFO(text);
  return text.find(words) != std::string_view::npos;
}

inline bool says(const std::vector<std::string>& sentences, std::string_view words) {
  return std::ranges::any_of(sentences, [&](const std::string& sentence) { return says(sentence, words); });
}

}  // namespace acksim::testing
