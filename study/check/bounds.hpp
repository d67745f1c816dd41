#pragma once

#include <span>
#include <string>
#include <vector>

#include "study/check/full_search.hpp"

namespace acksim::check {

/// What a search tried and what it did not, in whole sentences.
std::vector<std::string> bounds_of(const Scenario& scenario, std::span<const ReducedScenario> reductions,
                                   const SearchResult& result, const FullSearchResult& full,
                                   const CheckOptions& options);

}  // namespace acksim::check
