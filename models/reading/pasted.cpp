#include "models/reading/pasted.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/formats/conflict_error.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/suggest.hpp"

namespace acksim::reading {
namespace {

/// A pasted address says which broker the real workers use. It may hold a password, so it is never shown.
void check_broker_address(const Input& input, std::string_view key, std::string_view address) {
  const bool is_scheme_alone = key.ends_with("transport") && !input.is_none();
  if (!is_scheme_alone && address.find("://") == std::string_view::npos) return;
  const std::span<const BrokerKind* const> brokers = input.context().brokers;
  const BrokerKind* named = broker_at(fmt::format("{}://", address), brokers);
  if (named == input.scenario().broker.kind) return;
  if (named != nullptr) {
    input.fail("it names another broker than the scenario's",
               fmt::format(R"(use kind = "{}" under [broker], or remove it)", named->key()));
  }
  std::string names;
  for (const BrokerKind* kind : brokers)
    names += fmt::format("{}{}", names.empty() ? "" : kind == brokers.back() ? " and " : ", ", kind->name());
  input.fail(fmt::format("only {} are modelled", names), "remove it");
}

}  // namespace

const BrokerKind* broker_at(std::string_view address, std::span<const BrokerKind* const> brokers) {
  if (address.find("://") == std::string_view::npos) return nullptr;
  const std::string_view scheme = address.substr(0, address.find(':'));
  const auto named = std::ranges::find_if(brokers, [&](const BrokerKind* kind) {
    return std::ranges::any_of(split_words(kind->address_schemes()), [&](std::string_view word) {
      return scheme.find(word) != std::string_view::npos;
    });
  });
  return named != brokers.end() ? *named : nullptr;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trimmed(text); !text.empty(); text = trimmed(text.substr(words.back().size()))) {
    words.push_back(text.substr(0, text.find(' ')));
  }
  return words;
}

bool PastedKeys::is_harmless(std::string_view value) const {
  return harmless == "*" || std::ranges::any_of(split_words(harmless), [&](std::string_view word) {
           return same_letters(word, value);
         });
}

PastedTable::PastedTable(std::string_view name, std::span<const PastedKeys> rows) : name_(name), rows_(rows) {
  for (const PastedKeys& keys : rows) {
    for (const std::string_view key : split_words(keys.names)) index_.emplace(key, &keys);
  }
}

const PastedKeys* PastedTable::find(std::string_view key) const {
  constexpr std::size_t kLongestPrefix = 16;
  auto found = index_.find(key);
  for (std::size_t length = 1; found == index_.end() && length <= std::min(key.size(), kLongestPrefix);
       ++length)
    found = index_.find(std::string{key.substr(0, length)} + '*');
  return found != index_.end() ? found->second : nullptr;
}

void PastedTable::check(const Input& input, std::string_view key, std::string_view value,
                        std::vector<std::string_view> modelled) const {
  if (const PastedKeys* keys = find(key)) {
    if (keys->names_broker) check_broker_address(input, key, value);
    if (keys->matters_if != nullptr || keys->is_harmless(value)) return;
    input.fail(
        fmt::format("{} would change the outcome, and is not modelled{}", key,
                    keys->fix.starts_with("use") || keys->fix.starts_with("move") ? " under this name" : ""),
        keys->fix);
  }
  for (const PastedKeys& keys : rows_) {
    for (const std::string_view name : split_words(keys.names)) {
      if (!name.ends_with('*')) modelled.push_back(name);
    }
  }
  if (name_ == "flags") input.fail(fmt::format("unknown flag {}", excerpt(key)), suggest(key, modelled));
  input.unknown(modelled);
}

void PastedTable::check_conditions(const Input& table, const Description& description,
                                   std::uint32_t group) const {
  for (const Value::Entry& entry : table->entries()) {
    const PastedKeys* keys = find(entry.key);
    if (keys == nullptr || keys->matters_if == nullptr || keys->is_harmless(to_text(entry.value))) continue;
    const Input input = table.entry(entry);
    if (!keys->matters_if->holds(input, description, group)) continue;
    table.context().attempt([&] {
      check_for_conflict([&] {
        input.fail(fmt::format("{} would change the outcome where {}, and is not modelled", entry.key,
                               keys->matters_if->words),
                   keys->fix);
      });
    });
  }
}

bool PastedTable::is_portable(std::string_view key) const {
  const PastedKeys* keys = find(key);
  return keys != nullptr && !keys->is_local;
}

}  // namespace acksim::reading
