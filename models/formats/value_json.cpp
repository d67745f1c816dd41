#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/formats/limits.hpp"
#include "models/formats/value.hpp"

namespace acksim {
namespace {

Value from_json_at(const nlohmann::ordered_json& json, const Value::Place& place, std::size_t depth) {
  if (depth > limits::kNesting) {
    throw InputError(place.origin(),
                     fmt::format("a scenario may have at most {} levels of nesting", limits::kNesting),
                     "simplify it");
  }
  if (json.is_object()) {
    Value::Table entries;
    for (const auto& [key, item] : json.items())
      entries.push_back({key, from_json_at(item, place, depth + 1)});
    return Value::table(std::move(entries), place);
  }
  if (json.is_array()) {
    Value::List items;
    for (const auto& item : json) items.push_back(from_json_at(item, place, depth + 1));
    return Value::list(std::move(items), place);
  }
  if (json.is_string()) return {json.get<std::string>(), place};
  if (json.is_boolean()) return {json.get<bool>(), place};
  const bool overflows = json.is_number_unsigned() && json.get<std::uint64_t>() > INT64_MAX;
  if (json.is_number_float() || overflows) return {json.get<double>(), place};
  if (json.is_number()) return {json.get<std::int64_t>(), place};
  return {std::string{"none"}, place};
}

}  // namespace

nlohmann::ordered_json as_json(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Boolean: return value.boolean();
    case Value::Kind::Integer: return value.integer();
    case Value::Kind::Real:
      return std::isfinite(value.number()) ? nlohmann::ordered_json(value.number()) : nullptr;
    case Value::Kind::Text: return value.text();
    case Value::Kind::List: {
      auto array = nlohmann::ordered_json::array();
      for (const Value& item : value.items()) array.push_back(as_json(item));
      return array;
    }
    case Value::Kind::Table: break;
  }
  auto object = nlohmann::ordered_json::object();
  for (const auto& [key, item] : value.entries()) object[key] = as_json(item);
  return object;
}

Value value_from_json(const nlohmann::ordered_json& json, const std::string& name) {
  return from_json_at(json, Value::Place::of(name), 0);
}

}  // namespace acksim
