#pragma once

#include <string_view>

#include "models/reading/pasted.hpp"

// What the reader would make of a real system's key, for the importers. A key that only stands for another,
// or that holds a table, does not count as modelled.
namespace acksim::reading {

bool is_modelled(const PastedTable& table, std::string_view key);
bool is_real(const PastedTable& table, std::string_view key);

/// It is modelled, or it would have to be.
bool changes_outcomes(const PastedTable& table, std::string_view key, const Value& value);

}  // namespace acksim::reading
