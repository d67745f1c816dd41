#pragma once

#include <span>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "study/estimate/estimate.hpp"
#include "study/text/fields.hpp"

namespace acksim {

/// Times are in seconds. A figure that is infinite is null, and says `"endless": true`.
nlohmann::ordered_json to_json(std::span<const CellTheory> cells);

std::string render(std::span<const CellTheory> cells, text::Format format);

}  // namespace acksim
