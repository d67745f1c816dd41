#pragma once

#include <span>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "models/scenario/document.hpp"
#include "study/run/tally.hpp"

// The pieces that the JSON of several commands shares.
namespace acksim {

nlohmann::ordered_json finite_or_null(double value);

/// {"mean": 1.5, "low": null, "high": null}
nlohmann::ordered_json as_json(const Estimate& estimate);

/// {"workers.w.count": 3}
nlohmann::ordered_json as_json(std::span<const Parameter> parameters);

/// Indented, and with a newline at its end. Bytes that are not UTF-8 become U+FFFD.
std::string json_page(const nlohmann::ordered_json& json);

}  // namespace acksim
