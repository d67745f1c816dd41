#include "models/scenario/document_base.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/formats/file_text.hpp"
#include "models/formats/limits.hpp"
#include "models/formats/suggest.hpp"
#include "models/formats/syntax.hpp"
#include "models/reading/sample_file.hpp"
#include "models/scenario/examples.hpp"
#include "models/scenario/overrides.hpp"

namespace acksim::reading {
namespace {

constexpr std::size_t kMostBases = 32;

/// After a fresh import has renamed a group, its old name would otherwise add a plain consumer, unnoticed.
void refuse_stray_worker(const Value& root, const std::string& name, const Value& worker) {
  const Value* workers = root.find("workers");
  const auto is_stated = [&](std::string_view key) { return worker.find(key) != nullptr; };
  if (workers == nullptr || !workers->is(Value::Kind::Table) || workers->entries().empty() ||
      std::ranges::any_of(syntax::words("kind", "queues", "command", "flags"), is_stated))
    return;
  std::vector<std::string> names;
  for (const Value::Entry& entry : workers->entries()) names.push_back(entry.key);
  throw InputError(worker.origin(),
                   fmt::format("the file that this one extends has no workers called {}", excerpt(name)),
                   suggest(name, names) + " (to add a group, set its kind or its queues too)");
}

/// Whether the table changes only some keys of what is at the path, and does not replace it.
bool changes_parts(const Value* present, const Path& path, const Value& table) {
  if (!table.is(Value::Kind::Table) || present == nullptr) return false;
  // A bare header such as [queues.mail] empties nothing.
  if (present->is(Value::Kind::Table)) return !table.entries().empty() || path.size() <= 2;
  return present->is(Value::Kind::List) && !table.entries().empty() &&
         parse_whole(table.entries().front().key);
}

void lay_over(Value& root, Path& path, const Value& table) {
  for (const auto& [key, value] : table.entries()) {
    path.push_back(key);
    const bool is_new_table = value.is(Value::Kind::Table) && value_at(root, path) == nullptr;
    if (is_new_table && path.size() == 2 && path.front() == "workers") refuse_stray_worker(root, key, value);
    // Each option of a task is set by itself, so that it takes the place of an annotation.
    if (is_new_table && path.front() == "tasks" && (path.size() <= 2 || key == "options"))
      root = with_value(root, path, Value::table({}, value.place()));
    if (changes_parts(value_at(root, path), path, value)) {
      lay_over(root, path, value);
    } else {
      root = overridden(root, path, value);
    }
    path.pop_back();
  }
}

Value read_base(const Value& name, const std::filesystem::path& folder,
                std::vector<std::filesystem::path>& bases) {
  const auto refusal = [&](const std::string& cause, std::string fix) {
    return InputError(name.origin(), "extends: " + cause, std::move(fix));
  };
  if (!name.is(Value::Kind::Text) || name.text().empty())
    throw refusal("expected the name of one file", R"(write extends = "base.toml")");
  const std::filesystem::path file = folder / name.text();
  std::error_code unknown;
  if (!is_regular_file(file, unknown)) {
    if (const Example* example = find_example(name.text()); example != nullptr && !file.has_extension())
      return parse_toml(example->text, std::string{example->name});
    throw refusal(fmt::format("there is no file {}", excerpt(file.string())),
                  "name it from the folder of the file that extends it");
  }
  if (std::ranges::any_of(bases, [&](const auto& base) { return equivalent(base, file, unknown); }))
    throw refusal(fmt::format("{} leads back to this file", excerpt(name.text())),
                  "remove one extends of the circle");
  if (bases.size() == kMostBases)
    throw refusal(fmt::format("a chain of more than {} files is past the limit", kMostBases),
                  "merge some of them");
  bases.push_back(file);
  const Value base = with_bases(parse_toml(read_file_text(file, limits::kFileBytes), file.string()),
                                file.parent_path(), bases);
  const std::filesystem::path its_folder = std::filesystem::path{name.text()}.parent_path();
  return its_folder.empty() ? base : with_sample_files(base, [&](const std::string& sample) {
    return (its_folder / sample).generic_string();
  });
}

}  // namespace

Value with_bases(const Value& root, const std::filesystem::path& folder,
                 std::vector<std::filesystem::path>& bases) {
  const Value* name = root.find("extends");
  if (name == nullptr) return root;
  Value merged = read_base(*name, folder, bases);
  Path path;
  lay_over(merged, path, without_value(root, Path{"extends"}));
  return Value::table(merged.entries(), root.place());
}

}  // namespace acksim::reading
