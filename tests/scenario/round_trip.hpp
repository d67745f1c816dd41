#pragma once

#include <string_view>

namespace acksim::test {

/// Gives the text to every reader of times, rates, values and scenarios. Each must refuse it with an
/// InputError, or else what it read must read back the same once written; if not, this throws something else.
/// True if the text is a scenario.
bool try_every_reader(std::string_view text);

}  // namespace acksim::test
