#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"

namespace acksim {

/// The cell that `--case` names, or else every cell. A sweep too large to read in prose is refused.
std::vector<Cell> chosen_cases(const Document& document, const std::optional<std::string>& name);

}  // namespace acksim
