#pragma once

#include <algorithm>
#include <span>

#include "study/explain/record.hpp"

// Searches in the life of one message. They return null if they find nothing.
namespace acksim::explain {

using RecordedFacts = std::span<const RecordedFact>;

template <class Matches>
const RecordedFact* last_such(RecordedFacts facts, Matches matches) {
  const auto found =
      std::find_if(facts.rbegin(), facts.rend(), [&](const RecordedFact& e) { return matches(e.fact); });
  return found == facts.rend() ? nullptr : &*found;
}

template <class... Kinds>
const RecordedFact* last_of(RecordedFacts facts, Kinds... kinds) {
  return last_such(facts, [&](const Fact& fact) { return ((fact.kind == kinds) || ...); });
}

inline RecordedFacts before(RecordedFacts facts, const RecordedFact& recorded) {
  return {facts.data(), &recorded};
}

}  // namespace acksim::explain
