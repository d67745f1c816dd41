#include "validation/import/traces/name_table.hpp"

#include <utility>

namespace acksim::validation {

NameTable::Slot& NameTable::slot_of(std::uint32_t hash, const auto& is_match) {
  for (std::size_t index = hash;; ++index) {
    Slot& slot = slots_[index & (slots_.size() - 1)];
    if (slot.position == kNone || (slot.hash == hash && is_match(slot))) return slot;
  }
}

std::uint32_t NameTable::operator()(std::string_view name) {
  if (name.empty()) return kNone;
  if (last_ != kNone && names_[last_] == name) return last_;
  if (2 * names_.size() >= slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
      if (old.position != kNone) slot_of(old.hash, [](const Slot& /*taken*/) { return false; }) = old;
    }
  }
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>{}(name));
  Slot& slot = slot_of(hash, [&](const Slot& taken) { return names_[taken.position] == name; });
  if (slot.position == kNone) {
    slot = {hash, static_cast<std::uint32_t>(names_.size())};
    names_.emplace_back(name);
  }
  return last_ = slot.position;
}

}  // namespace acksim::validation
