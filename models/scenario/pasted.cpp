#include "models/scenario/pasted.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/formats/suggest.hpp"
#include "models/formats/syntax.hpp"
#include "models/reading/section.hpp"

namespace acksim::reading {
namespace {

using form::Pasted;

/// The section that takes these real keys: this one, or one below it.
const Section* section_taking(Pasted table, const Section& section) {
  if (section.pasted() == table) return &section;
  for (const Field& field : section.fields()) {
    if (const Section* found = field.section != nullptr ? section_taking(table, *field.section) : nullptr)
      return found;
  }
  return nullptr;
}

/// A pasted address says which broker the real workers use. It may hold a password, so it is never shown.
void check_broker_url(const Input& input, std::string_view url) {
  const bool is_redis = input.scenario().broker.kind == BrokerKind::Redis;
  const auto names = [&](std::string_view kind) {
    return url.substr(0, url.find(':')).find(kind) != std::string_view::npos;
  };
  const bool names_redis = names("redis") || names("sentinel");
  const bool names_amqp = names("amqp") || names("librabbitmq");
  if (url.find("://") == std::string_view::npos || (is_redis ? names_redis : names_amqp)) return;
  if (!names_redis && !names_amqp) input.fail("only RabbitMQ and Redis are modelled", "remove it");
  input.fail(
      "it names another broker than the scenario's",
      fmt::format(R"(use kind = "{}" under [broker], or remove it)", names_redis ? "redis" : "rabbitmq"));
}

/// Whether the word after this flag of `celery worker` is its value.
bool takes_a_value(std::string_view flag) {
  return !flag.starts_with("--without-") &&
         !is_among(flag, syntax::words("-E", "--events", "--task-events", "-D", "--detach", "-B", "--beat",
                                       "-q", "--quiet", "-C", "--no-color"));
}

}  // namespace

const PastedKeys* find_pasted(Pasted table, std::string_view key) {
  // Built once, since a sweep reads the same pasted keys for every cell.
  static const auto kIndex = [] {
    std::unordered_multimap<std::string_view, const PastedKeys*> index;
    for (const PastedKeys& keys : pasted_keys()) {
      for (const std::string_view name : split_words(keys.names)) index.emplace(name, &keys);
    }
    return index;
  }();
  const auto find = [&](std::string_view name) -> const PastedKeys* {
    const auto [first, last] = kIndex.equal_range(name);
    const auto found =
        std::find_if(first, last, [&](const auto& entry) { return entry.second->table == table; });
    return found != last ? found->second : nullptr;
  };
  constexpr std::size_t kLongestPrefix = 16;
  const PastedKeys* keys = find(key);
  for (std::size_t length = 1; keys == nullptr && length <= std::min(key.size(), kLongestPrefix); ++length) {
    keys = find(std::string{key.substr(0, length)} + '*');
  }
  return keys;
}

bool is_harmless(const PastedKeys& keys, std::string_view value) {
  return keys.harmless == "*" || std::ranges::any_of(split_words(keys.harmless), [&](std::string_view word) {
           return same_letters(word, value);
         });
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trimmed(text); !text.empty(); text = trimmed(text.substr(words.back().size()))) {
    words.push_back(text.substr(0, text.find(' ')));
  }
  return words;
}

bool is_modelled(Pasted table, std::string_view key) {
  return std::ranges::any_of(section_taking(table, scenario_section())->fields(), [&](const Field& field) {
    return field.key == key && field.original.empty() && field.section == nullptr;
  });
}

bool is_real(Pasted table, std::string_view key) {
  return is_modelled(table, key) || find_pasted(table, key) != nullptr;
}

bool changes_outcomes(Pasted table, std::string_view key, const Value& value) {
  if (is_modelled(table, key)) return true;
  const PastedKeys* keys = find_pasted(table, key);
  return keys != nullptr && !is_harmless(*keys, to_text(value)) &&
         (keys->matters == Matters::Always || !keys->is_local);
}

void check_pasted(Pasted table, const Input& input, std::string_view key, std::string_view value,
                  std::vector<std::string_view> modelled) {
  if (const PastedKeys* keys = find_pasted(table, key)) {
    if (is_among(key, syntax::words("broker_url", "broker_read_url", "broker_write_url", "CELERY_BROKER_URL",
                                    "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL", "--broker", "-b")))
      check_broker_url(input, value);
    if (key == "broker_transport" && !input.is_none()) check_broker_url(input, fmt::format("{}://", value));
    if (keys->matters != Matters::Always || is_harmless(*keys, value)) return;
    input.fail(
        fmt::format("{} would change the outcome, and is not modelled{}", key,
                    keys->fix.starts_with("use") || keys->fix.starts_with("move") ? " under this name" : ""),
        keys->fix);
  }
  for (const PastedKeys& keys : pasted_keys()) {
    if (keys.table != table) continue;
    for (const std::string_view name : split_words(keys.names)) {
      if (!name.ends_with('*')) modelled.push_back(name);
    }
  }
  if (table == Pasted::Flags)
    input.fail(fmt::format("unknown flag {}", excerpt(key)), suggest(key, modelled));
  input.unknown(modelled);
}

std::vector<Flag> split_flags(const Value& list) {
  std::vector<Flag> flags;
  for (std::size_t item = 0; item < list.items().size(); ++item) {
    for (const std::string_view word : split_words(list.items()[item].text())) {
      if (!word.starts_with('-') && !flags.empty() && flags.back().value.empty() &&
          takes_a_value(flags.back().name)) {
        flags.back().value = word;
        continue;
      }
      const bool is_short = word.size() > 1 && word[0] == '-' && word[1] != '-';
      const std::string_view name = word.substr(0, is_short ? 2 : word.find('='));
      const std::string_view value = word.substr(name.size());
      flags.push_back({name, value.substr(value.starts_with('=') ? 1 : 0), item});
    }
  }
  return flags;
}

Value portable_keys(Pasted table, const Value* given) {
  const auto is_portable = [&](std::string_view key) {
    const PastedKeys* keys = find_pasted(table, key);
    return keys != nullptr && !keys->is_local;
  };
  if (table == Pasted::Flags) {
    Value::List words;
    for (const Flag& flag : given != nullptr ? split_flags(*given) : std::vector<Flag>{}) {
      if (!is_portable(flag.name)) continue;
      words.emplace_back(flag.name);
      if (!flag.value.empty()) words.emplace_back(flag.value);
    }
    return Value::list(std::move(words));
  }
  Value::Table entries;
  if (given != nullptr) {
    std::ranges::copy_if(given->entries(), std::back_inserter(entries),
                         [&](const Value::Entry& entry) { return is_portable(entry.key); });
  }
  return Value::table(std::move(entries));
}

std::string backend_scheme(std::string_view address) {
  if (address.empty() || same_letters(address, "none")) return "disabled";
  const std::size_t colon = address.find("://");
  return std::string{colon == std::string_view::npos ? address : address.substr(0, colon + 3)};
}

}  // namespace acksim::reading
