#pragma once

#include <string>
#include <string_view>

#include "tests/support/scenarios.hpp"

namespace acksim::testing {

/// Five lines, and the last table is the worker's.
inline const std::string kSmallScenario =
    "[queues.jobs]\n[tasks.job]\ncount = 3\nduration = \"1s\"\n[workers.w]\n";

/// The small scenario under some `--set` options, parted by semicolons.
inline Document small_with(std::string_view sets) {
  Document document = Document::parse(kSmallScenario, "small.toml");
  while (!sets.empty()) {
    const std::string_view set = sets.substr(0, sets.find(';'));
    document.set(set);
    sets.remove_prefix(std::min(sets.size(), set.size() + 1));
  }
  return document;
}

template <class Action>
InputError error_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error;
  }
  FAIL("the input was accepted");
  return {"", ""};
}

inline bool mentions(const InputError& error, std::string_view words) { return says(error.what(), words); }

}  // namespace acksim::testing
