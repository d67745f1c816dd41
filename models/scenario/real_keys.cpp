#include "models/scenario/real_keys.hpp"

#include <algorithm>

#include "models/scenario/declarations.hpp"

namespace acksim::reading {
namespace {

/// The section that takes these real keys: this one, or one below it.
const Section* section_taking(const PastedTable& table, const Section& section) {
  if (section.pasted() == &table) return &section;
  for (const Field& field : section.fields()) {
    if (const Section* found = field.section != nullptr ? section_taking(table, *field.section) : nullptr)
      return found;
  }
  return nullptr;
}

}  // namespace

bool is_modelled(const PastedTable& table, std::string_view key) {
  return std::ranges::any_of(section_taking(table, scenario_section())->fields(), [&](const Field& field) {
    return field.key == key && field.original.empty() && field.section == nullptr;
  });
}

bool is_real(const PastedTable& table, std::string_view key) {
  return is_modelled(table, key) || table.find(key) != nullptr;
}

bool changes_outcomes(const PastedTable& table, std::string_view key, const Value& value) {
  if (is_modelled(table, key)) return true;
  const PastedKeys* keys = table.find(key);
  return keys != nullptr && !keys->is_harmless(to_text(value)) &&
         (keys->matters_if == nullptr || !keys->is_local);
}

}  // namespace acksim::reading
