#include "models/formats/python_literal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "models/formats/quantity.hpp"

namespace acksim {

std::string python_string(std::string_view text) {
  return nlohmann::ordered_json(text).dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

std::string python_literal(const Value& value, Time unit) {
  std::vector<std::string> parts;
  switch (value.kind()) {
    case Value::Kind::Boolean: return value.boolean() ? "True" : "False";
    case Value::Kind::Integer:
    case Value::Kind::Real: return to_text(value);
    case Value::Kind::List:
      for (const Value& item : value.items()) parts.push_back(python_literal(item, unit));
      return fmt::format("[{}]", fmt::join(parts, ", "));
    case Value::Kind::Table:
      for (const auto& [key, item] : value.entries())
        parts.push_back(fmt::format("{}: {}", python_string(key), python_literal(item, unit)));
      return fmt::format("{{{}}}", fmt::join(parts, ", "));
    case Value::Kind::Text: break;
  }
  if (same_letters(value.text(), "none")) return "None";
  try {
    const Time time = parse_time(value.text());
    if (time == kNever) return "None";
    return fmt::to_string(static_cast<double>(time.count()) / static_cast<double>(unit.count()));
  } catch (const InputError&) {
    return python_string(value.text());
  }
}

}  // namespace acksim
