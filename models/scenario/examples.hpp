#pragma once

#include <span>
#include <string>
#include <string_view>

namespace acksim {

/// A file of scenarios/, built into the program.
struct Example {
  std::string_view name;  // Its path there without ".toml": "prefetch-matrix", "incidents/retry-storm".
  std::string_view text;
};

/// Sorted by name, those in folders last.
std::span<const Example> examples();

/// By its name, with or without its folder and ".toml". Null if there is none.
const Example* find_example(std::string_view name);

/// The same, but it throws InputError if there is none.
const Example& example_called(std::string_view name);

/// The fix for a name that is no example's.
std::string suggest_example(std::string_view name);

std::string title_of(const Example& example);

}  // namespace acksim
