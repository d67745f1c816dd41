#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "app/cli/command.hpp"

namespace acksim::cli {

/// What a command line asks for: a command, with its members filled in, or else help or the version.
struct Request {
  Command* command = nullptr;
  std::string answer;
};

/// Throws InputError. This is the one file that includes CLI11, which is slow to compile.
Request parse_arguments(const std::vector<std::string>& arguments,
                        std::span<const std::unique_ptr<Command>> commands);

}  // namespace acksim::cli
