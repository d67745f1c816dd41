#include "app/cli/commands.hpp"

namespace acksim::cli {

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(run_command());
  commands.push_back(explain_command());
  commands.push_back(check_command());
  commands.push_back(tune_command());
  commands.push_back(estimate_command());
  commands.push_back(validate_command());
  commands.push_back(calibrate_command());
  commands.push_back(import_command());
  commands.push_back(examples_command());
  commands.push_back(schema_command());
  return commands;
}

}  // namespace acksim::cli
