#pragma once

#include <memory>
#include <vector>

#include "app/cli/command.hpp"

namespace acksim::cli {

/// Each is defined in the file of its name.
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> explain_command();
std::unique_ptr<Command> check_command();
std::unique_ptr<Command> tune_command();
std::unique_ptr<Command> estimate_command();
std::unique_ptr<Command> validate_command();
std::unique_ptr<Command> calibrate_command();
std::unique_ptr<Command> import_command();
std::unique_ptr<Command> examples_command();
std::unique_ptr<Command> schema_command();

/// In the order of the help.
std::vector<std::unique_ptr<Command>> all_commands();

}  // namespace acksim::cli
