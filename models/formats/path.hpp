#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/formats/value.hpp"

namespace acksim {

/// The keys that lead to a value. In a list, a key is an index from 0.
using Path = std::vector<std::string>;

/// "workers.w.prefetch", "faults.0.at" or "faults[0].at". A name with dots may stand in quotes.
Path parse_path(std::string_view text);

/// Where the quoted key that begins at `opening` ends; npos if it never does. Inside double quotes, a
/// backslash escapes a double quote or another backslash.
std::size_t closing_quote(std::string_view text, std::size_t opening);

/// The key as TOML writes it: in quotes unless it is a plain word.
std::string toml_key(std::string_view key);

std::string spell_path(std::span<const std::string> path);

/// The entry that the path begins with, and how many keys that takes: "app.send" may be one name.
struct PathStep {
  const Value* value = nullptr;
  std::size_t index = 0;
  std::size_t keys = 1;
};
PathStep first_step(const Value& parent, std::span<const std::string> path);

/// Null if nothing is there.
const Value* value_at(const Value& root, std::span<const std::string> path);

/// A copy with `value` at the path, and with the tables made that lead to it.
/// Setting one kind of distribution or arrivals removes the kind that was there.
Value with_value(const Value& root, std::span<const std::string> path, const Value& value);

Value without_value(const Value& root, std::span<const std::string> path);

}  // namespace acksim
