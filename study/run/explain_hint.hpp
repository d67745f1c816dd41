#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"

namespace acksim {

/// Writes the `acksim explain` command for one run of a cell. It names the cell by its settings, since
/// `explain` does not know a sweep from the command line.
class ExplainHint {
 public:
  /// `command` is "acksim explain FILE --set ...". Without one, every hint is empty.
  ExplainHint(const Document& document, std::string command);

  /// All but the message's number. `replication` is 0 where all are the same.
  [[nodiscard]] std::string for_run(std::size_t case_index, std::span<const Parameter> parameters,
                                    std::int64_t replication) const;

 private:
  std::string command_;
  std::vector<std::string> cases_;
  std::vector<std::string> swept_;
};

}  // namespace acksim
