#include "study/run/as_json.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

#include "study/text/fields.hpp"

namespace acksim {

nlohmann::ordered_json finite_or_null(double value) {
  return std::isfinite(value) ? nlohmann::ordered_json(value) : nullptr;
}

nlohmann::ordered_json as_json(const Estimate& estimate) {
  return {{"mean", finite_or_null(estimate.mean)},
          {"low", finite_or_null(estimate.low)},
          {"high", finite_or_null(estimate.high)}};
}

nlohmann::ordered_json as_json(std::span<const Parameter> parameters) {
  auto json = nlohmann::ordered_json::object();
  for (const auto& [path, value] : parameters) json[path] = as_json(value);
  return json;
}

std::string json_page(const nlohmann::ordered_json& json) { return text::json_dump(json, 2) + '\n'; }

}  // namespace acksim
