#pragma once

#include <string_view>

namespace acksim::test {

/// Reads the bytes as `acksim import` and a recording's events.csv would. An InputError is a fine answer;
/// any other exception, or a table that breaks the promises of `Measurements`, is a fault.
void read_anything(std::string_view bytes);

}  // namespace acksim::test
