#include "models/formats/path.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "models/formats/limits.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"

namespace acksim {
namespace {

/// Whether `added` takes the place of `present` in the table that the setting `owner` holds.
bool displaces(std::string_view owner, std::string_view added, std::string_view present) {
  if (owner == "arrivals")
    return is_among(added, syntax::kArrivalKinds) && is_among(present, syntax::kArrivalKinds);
  if (!is_among(added, syntax::kDistributionKinds)) return false;
  const bool reads_a_file = added == "file" || added == "samples";
  return is_among(present, syntax::kDistributionKinds) ||
         (!reads_a_file && is_among(present, syntax::kFileKeys));
}

Value placed(const Value* parent, std::span<const std::string> path, std::size_t depth, const Value& value) {
  if (depth == path.size()) return value;
  const PathStep step = parent != nullptr ? first_step(*parent, path.subspan(depth)) : PathStep{};
  const bool in_list = parent != nullptr && parent->is(Value::Kind::List);
  const bool in_table = parent != nullptr && parent->is(Value::Kind::Table);
  const std::string& key = path[depth];
  const bool is_new_kind = is_among(key, syntax::kArrivalKinds) || is_among(key, syntax::kDistributionKinds);
  if (in_list && step.value == nullptr && (!is_new_kind || path[depth - 1] == "faults")) {
    const std::string list = spell_path(path.first(depth));
    throw InputError(value.origin(), fmt::format("{} has no entry {}", list, excerpt(key)),
                     parent->items().empty() ? "set the whole list"
                                             : fmt::format("pick one by its number, from {0}.0 to {0}.{1}",
                                                           list, parent->items().size() - 1));
  }
  Value child = placed(step.value, path, depth + step.keys, value);
  if (in_list && step.value != nullptr) {
    Value::List items = parent->items();
    items[step.index] = std::move(child);
    return Value::list(std::move(items), parent->place());
  }
  Value::Table entries = in_table ? parent->entries() : Value::Table{};
  if (step.value != nullptr) {
    entries[step.index].value = std::move(child);
  } else {
    // At depth 1 a key is a name, which may be any word.
    if (depth > 1)
      std::erase_if(entries, [&](const auto& entry) { return displaces(path[depth - 1], key, entry.key); });
    entries.push_back({key, std::move(child)});
  }
  return Value::table(std::move(entries), (in_table ? *parent : value).place());
}

bool is_escape(std::string_view text) { return text.starts_with("\\\"") || text.starts_with("\\\\"); }

std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_escape(text.substr(at))) ++at;
    plain += text[at];
  }
  return plain;
}

}  // namespace

std::size_t closing_quote(std::string_view text, std::size_t opening) {
  for (std::size_t at = opening + 1; at < text.size(); ++at) {
    if (text[at] == text[opening]) return at;
    if (text[opening] == '"' && is_escape(text.substr(at))) ++at;
  }
  return std::string_view::npos;
}

Path parse_path(std::string_view text) {
  const auto refuse = [&] {
    return InputError(excerpt(text) + " is not the path of a key",
                      "write it as workers.w.prefetch or faults.0.at");
  };
  Path path;
  std::string_view rest = trimmed(text);
  do {
    if (!path.empty() && rest.starts_with('.')) rest.remove_prefix(1);
    const bool is_enclosed = rest.find_first_of("\"'[") == 0;
    const std::size_t end = is_enclosed ? (rest[0] == '[' ? rest.find(']') : closing_quote(rest, 0))
                                        : std::min(rest.find_first_of(".["), rest.size());
    if (end == 0 || end == std::string_view::npos || path.size() == limits::kNesting) throw refuse();
    path.emplace_back(is_enclosed ? rest.substr(1, end - 1) : rest.substr(0, end));
    if (rest.starts_with('"')) path.back() = unescaped(path.back());
    rest.remove_prefix(is_enclosed ? end + 1 : end);
  } while (!rest.empty());
  return path;
}

std::string spell_path(std::span<const std::string> path) {
  std::string text;
  for (const std::string& key : path) {
    if (!text.empty()) text += '.';
    const bool is_plain =
        !key.empty() && key.find_first_of(".[=") == std::string::npos && key.find_first_of("\"'") != 0;
    text += is_plain ? key : toml_key(key);
  }
  return text;
}

PathStep first_step(const Value& parent, std::span<const std::string> path) {
  if (parent.is(Value::Kind::List)) {
    const auto index = static_cast<std::uint64_t>(parse_whole(path.front()).value_or(-1));
    if (index >= parent.items().size()) return {};
    return {&parent.items()[static_cast<std::size_t>(index)], static_cast<std::size_t>(index)};
  }
  if (!parent.is(Value::Kind::Table)) return {};
  const Value::Table& entries = parent.entries();
  std::string joined;
  for (std::size_t keys = 1; keys <= path.size(); ++keys) {
    if (keys > 1) joined = (keys == 2 ? path.front() : joined) + '.' + path[keys - 1];
    const auto entry = std::ranges::find(entries, keys == 1 ? path.front() : joined, &Value::Entry::key);
    if (entry != entries.end())
      return {&entry->value, static_cast<std::size_t>(entry - entries.begin()), keys};
  }
  return {};
}

const Value* value_at(const Value& root, std::span<const std::string> path) {
  if (path.empty()) return &root;
  const PathStep step = first_step(root, path);
  return step.value != nullptr ? value_at(*step.value, path.subspan(step.keys)) : nullptr;
}

Value with_value(const Value& root, std::span<const std::string> path, const Value& value) {
  return placed(&root, path, 0, value);
}

Value without_value(const Value& root, std::span<const std::string> path) {
  const PathStep step = first_step(root, path);
  if (step.value == nullptr) return root;
  if (step.keys < path.size()) {
    return with_value(root, path.first(step.keys), without_value(*step.value, path.subspan(step.keys)));
  }
  const auto erased = [&](auto children) {
    children.erase(children.begin() + static_cast<std::ptrdiff_t>(step.index));
    return children;
  };
  return root.is(Value::Kind::List) ? Value::list(erased(root.items()), root.place())
                                    : Value::table(erased(root.entries()), root.place());
}

}  // namespace acksim
