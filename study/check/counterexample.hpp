#pragma once

#include <span>

#include "study/check/full_search.hpp"

namespace acksim::check {

/// The simplest run that either search found for the flaw, with its story.
Counterexample counterexample_of(const Flaw& flaw, std::span<const ReducedScenario> reductions,
                                 const SearchResult& reduced, const FullSearchResult& full);

}  // namespace acksim::check
