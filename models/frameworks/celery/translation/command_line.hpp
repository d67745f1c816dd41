#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/reading/input.hpp"

namespace acksim::celery {

/// A flag and its value, however they were joined: "--pool=solo", "-Psolo", "--pool solo", or two items.
struct Flag {
  std::string name;
  std::string value;
  std::size_t item = 0;  // Of the list that it was written in.
};

/// A worker's `command` or `flags`.
struct CommandLine {
  std::vector<std::string> launcher;  // Up to the word "celery": variables, and programs that wrap it.
  std::vector<Flag> flags;
  std::size_t global_flags = 0;  // How many of them stand before the word "worker".
  std::optional<InputError> problem;

  /// Text that reads back as this.
  [[nodiscard]] std::string spelled() const;
};

/// The keys of a worker that hold one. Where both have a flag, the later counts.
inline constexpr std::array<std::string_view, 2> kCommandKeys{"command", "flags"};

std::shared_ptr<const CommandLine> command_line(const Value& written);

/// Calls `use` with each flag of a worker's table, and the place where it stands.
void for_each_flag(const reading::Input& worker,
                   const std::function<void(const Flag&, const reading::Input&)>& use);

/// The key that a flag stands for: a setting, or one of the worker's own. Empty if there is none.
std::string_view key_of_flag(std::string_view name);

std::vector<std::string_view> flags_with_keys();

/// That key's value. Nothing where Celery falls back on its settings.
std::optional<Value> value_of_flag(const Flag& flag, const Value::Place& place);

}  // namespace acksim::celery
