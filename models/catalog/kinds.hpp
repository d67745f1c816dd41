#pragma once

#include <span>

#include "models/contract/kinds.hpp"

// The lists of models.hpp, for code that needs only what the models provide outside a run.
namespace acksim::catalog {

std::span<const BrokerKind* const> broker_kinds();
std::span<const FrameworkKind* const> framework_kinds();

}  // namespace acksim::catalog
