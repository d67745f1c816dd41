#pragma once

#include <cstdio>
#include <string>
#include <vector>

namespace acksim::cli {

/// The whole program; returns its exit status. The arguments are those after its name. While it runs it
/// handles Ctrl-C itself, and afterwards it puts the earlier signal handlers back.
int run_program(const std::vector<std::string>& arguments, std::FILE* results = stdout,
                std::FILE* messages = stderr);

}  // namespace acksim::cli
