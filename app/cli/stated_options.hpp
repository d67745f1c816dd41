#pragma once

#include <string>
#include <vector>

#include "app/cli/command.hpp"

namespace acksim::cli {

/// The options that a command was given, such as "--set workers.w.count=2". Those that only say where the
/// output goes, or how many threads make it, are left out.
std::vector<std::string> stated_options(const Usage& usage);

}  // namespace acksim::cli
