#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "app/cli/console.hpp"

namespace acksim::cli {

/// The program's exit status.
enum class Status : std::uint8_t {
  Done = 0,
  Finding = 1,
  BadInput = 2,  // Also output that cannot be written.
  Interrupted = 130,
};

/// An argument, and the member that receives it.
struct Option {
  /// A bool is a flag. A vector may be repeated; as a positional argument it takes all that are left.
  using Target = std::variant<bool*, std::string*, std::optional<std::string>*, std::vector<std::string>*,
                              std::optional<std::int64_t>*>;

  std::string name;   // "--attempts" or "-o,--output"; without dashes it is positional: "SCENARIO".
  std::string value;  // What the help calls its value: "FILE.csv".
  std::string help;
  Target target;
  std::int64_t least = INT64_MIN;  // The range of an integer.
  std::int64_t most = INT64_MAX;
  std::vector<std::string> choices;  // If any, a text must be one of them, in any letter case.
  bool required = false;
};

struct Usage {
  std::string name;
  std::string summary;  // One line, for the list of commands.
  std::vector<Option> options;
  std::vector<std::string> examples;  // Whole command lines.
};

/// A command keeps its arguments in members, and is listed in commands.cpp. It reports trouble by throwing
/// InputError or OutputError.
class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command(Command&&) = delete;
  Command& operator=(const Command&) = delete;
  Command& operator=(Command&&) = delete;
  virtual ~Command() = default;

  virtual Usage usage() = 0;

  /// After Ctrl-C the program says so and exits as interrupted, whatever this returns.
  virtual Status execute(Console& console) = 0;
};

}  // namespace acksim::cli
