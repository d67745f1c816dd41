#pragma once

#include <span>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "study/text/fields.hpp"
#include "study/tune/tune.hpp"

namespace acksim {

/// Times are in seconds.
nlohmann::ordered_json to_json(std::span<const Tuning> tunings);

/// CSV has a row for the answer, its confirmation, the closest miss, and each point of the front.
std::string render(std::span<const Tuning> tunings, text::Format format);

}  // namespace acksim
