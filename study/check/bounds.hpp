#pragma once

#include <span>
#include <string>
#include <vector>

#include "study/check/search.hpp"

namespace acksim::checker {

/// What a search tried and what it did not, in whole sentences.
std::vector<std::string> bounds_of(const Scenario& scenario, std::span<const Bench> benches,
                                   const SearchResult& result, const CheckOptions& options);

}  // namespace acksim::checker
