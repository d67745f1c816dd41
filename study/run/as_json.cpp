#include "study/run/as_json.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

namespace acksim {

nlohmann::ordered_json as_json(const Estimate& estimate) {
  const auto number = [](double value) {
    return std::isfinite(value) ? nlohmann::ordered_json(value) : nullptr;
  };
  return {{"mean", number(estimate.mean)}, {"low", number(estimate.low)}, {"high", number(estimate.high)}};
}

nlohmann::ordered_json as_json(std::span<const Parameter> parameters) {
  auto json = nlohmann::ordered_json::object();
  for (const auto& [path, value] : parameters) json[path] = as_json(value);
  return json;
}

std::string json_page(const nlohmann::ordered_json& json) {
  return json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace acksim
