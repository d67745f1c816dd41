#include "models/contract/words.hpp"

#include <algorithm>

namespace acksim {

std::string assignment(std::string_view key, const Value& value) {
  return std::string{key} + " = " + to_text(value);
}

std::string window_assignment(std::string_view key, std::int64_t size) {
  return assignment(key, size) + (size == 0 ? ", which is no limit" : "");
}

Value::Table keys_below(const Value::Table& keys, std::string_view prefix) {
  Value::Table found;
  for (const auto& [key, value] : keys) {
    if (key.starts_with(prefix)) found.push_back({key.substr(prefix.size()), value});
  }
  return found;
}

bool has_key(const Value::Table& keys, std::string_view key) {
  return std::ranges::count(keys, key, &Value::Entry::key) > 0;
}

}  // namespace acksim
