#pragma once

#include <string>
#include <string_view>

#include "models/formats/value.hpp"

namespace acksim {

/// The value as Python writes it. A time becomes a number of `unit`, and "none" and "never" become None.
std::string python_literal(const Value& value, Time unit = 1s);

/// In quotes, whatever it says.
std::string python_string(std::string_view text);

}  // namespace acksim
