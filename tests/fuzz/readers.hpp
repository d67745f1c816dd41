#pragma once

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "models/formats/input_error.hpp"

// Each function gives its text to the readers of one kind of input, and is true if one of them took it. A
// reader may refuse with an InputError. Any other exception is a fault, and so is a result that breaks the
// reader's promises or does not read back the same once written.
namespace acksim::fuzz {

bool try_times(std::string_view text);
/// Also what is built from rates: bounds, ranges, margins and goals.
bool try_rates(std::string_view text);
/// A file, or one line as `--set` and `--sweep` take it.
bool try_scenarios(std::string_view text);
/// Whatever `acksim import` makes of it: logs, events, tables and settings differ only in their seeds.
bool try_import(std::string_view text);
/// Attempts, a recording's events, a sample file, and results to be resumed.
bool try_tables(std::string_view text);

struct Kind {
  std::string_view name;  // Its seeds, and the inputs that once found a fault, are in inputs/NAME.
  bool (*read)(std::string_view);
};

inline constexpr auto kKinds = std::to_array<Kind>({{"times", try_times},
                                                    {"rates", try_rates},
                                                    {"scenarios", try_scenarios},
                                                    {"logs", try_import},
                                                    {"settings", try_import},
                                                    {"tables", try_tables}});

inline void demand(bool holds, std::string_view promise, std::string_view evidence = {}) {
  if (!holds) throw std::logic_error{std::string{promise} + ":\n" + std::string{evidence}};
}

/// Only `read` may refuse.
bool if_accepted(auto read, auto verify) {
  std::optional<decltype(read())> result;
  try {
    result.emplace(read());
  } catch (const InputError& error) {
    demand(!error.cause().empty() && !error.fix().empty(), "a refusal has a cause and a fix", error.what());
    return false;
  }
  verify(*result);
  return true;
}

bool is_accepted(auto read) {
  return if_accepted(read, [](const auto& /*result*/) {});
}

}  // namespace acksim::fuzz
