#include "validation/compare/runs/stretch.hpp"

#include <algorithm>
#include <cmath>

#include "models/formats/quantity.hpp"

namespace acksim::validation {

Time rounded(double seconds, int digits) {
  const double count = std::max(0.0, seconds * 1e9);
  const double grain = std::max(1e3, std::pow(10, std::floor(std::log10(count + 1)) + 1 - digits));
  return from_nanoseconds(std::round(count / grain) * grain);
}

Value stretched(const Value& value, double factor) {
  if (value.is(Value::Kind::Text)) {
    // Some distributions allow no time of zero.
    const Time time = parse_time(value.text());
    return std::max(rounded(seconds(time) * factor), std::min<Time>(time, 1us));
  }
  if (value.is(Value::Kind::List)) {
    Value::List items;
    for (const Value& item : value.items()) items.push_back(stretched(item, factor));
    return Value::list(std::move(items));
  }
  if (!value.is(Value::Kind::Table)) return value;
  Value::Table entries;
  for (const Value::Entry& entry : value.entries())
    entries.push_back({entry.key, stretched(entry.value, factor)});
  return Value::table(std::move(entries));
}

}  // namespace acksim::validation
