#include "models/scenario/overrides.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "models/catalog/kinds.hpp"
#include "models/formats/limits.hpp"
#include "models/formats/suggest.hpp"
#include "models/formats/syntax.hpp"
#include "models/scenario/declarations.hpp"

namespace acksim::reading {
namespace {

[[noreturn]] void refuse_value(const Value& value, std::string_view where, std::string_view cause,
                               std::string_view fix) {
  throw InputError(value.origin(), fmt::format("{}: {}", where, cause), std::string{fix});
}

void check_keys(const Value& table, std::string_view where, std::span<const std::string_view> known) {
  if (!table.is(Value::Kind::Table))
    refuse_value(table, where, "expected a table", "write it as key = value lines");
  for (const auto& [key, value] : table.entries()) {
    if (is_among(key, known)) continue;
    const bool lacks_set = where == "cases" && !nearest(key, known);
    refuse_value(value, fmt::format("{}.{}", where, toml_key(key)), "unknown key",
                 lacks_set ? fmt::format("a case changes the scenario with set.{}", toml_key(key))
                           : suggest(key, known));
  }
}

/// TOML makes tables of `workers.w.count = 1`; this makes paths of them again.
void add_leaves(const Value& table, const std::string& prefix, std::vector<Parameter>& leaves) {
  for (const auto& [key, value] : table.entries()) {
    const std::string path = prefix.empty() ? key : prefix + '.' + spell_path(std::span{&key, 1});
    if (value.is(Value::Kind::Table) && !value.entries().empty()) {
      add_leaves(value, path, leaves);
    } else {
      leaves.push_back({path, value});
    }
  }
}

std::vector<Parameter> leaves_of(const Value& table, std::string_view where, std::size_t limit) {
  if (!table.is(Value::Kind::Table))
    refuse_value(table, where, "expected a table", "write it as PATH = VALUE lines");
  std::vector<Parameter> leaves;
  add_leaves(table, "", leaves);
  if (leaves.size() > limit) {
    refuse_value(table, where, fmt::format("{} entries are past the limit of {}", leaves.size(), limit),
                 "use fewer");
  }
  std::ranges::stable_sort(leaves, {}, [](const Parameter& leaf) { return leaf.value.place().line; });
  return leaves;
}

/// The names under the first key of the path, if it leads through one that is not there.
std::optional<std::vector<std::string_view>> names_beside_missing(const Value& root, const Path& path) {
  if (path.size() < 3 || !is_among(path[0], syntax::words("workers", "tasks", "queues", "resources")))
    return std::nullopt;
  std::vector<std::string_view> names;
  const Value* table = root.find(path[0]);
  const auto has_name = [&](const Value* named) {
    return named != nullptr && first_step(*named, std::span{path}.subspan(1)).value != nullptr;
  };
  // A framework may declare queues by itself.
  if (has_name(table) || (path[0] == "queues" && has_name(translated(root).find("queues"))))
    return std::nullopt;
  if (table == nullptr || !table->is(Value::Kind::Table)) return names;
  for (const Value::Entry& entry : table->entries()) names.emplace_back(entry.key);
  return names;
}

[[noreturn]] void refuse_name(const Path& path, const Value& value, std::span<const std::string_view> names,
                              std::string_view to_add) {
  refuse_value(value, spell_path(path), fmt::format("{} has no table called {}", path[0], excerpt(path[1])),
               fmt::format("{}{}to add one, {}", names.empty() ? "" : suggest(path[1], names),
                           names.empty()             ? ""
                           : nearest(path[1], names) ? " or, "
                                                     : "; or, ",
                           to_add));
}

/// A case may add a worker or a queue, if it shows that it means to.
void check_new_names(const Value& base, const std::vector<Override>& sets) {
  for (const Override& set : sets) {
    const auto names = names_beside_missing(base, set.path);
    if (!names) continue;
    const auto introduces = [&](const Override& other) {
      return other.path.size() >= 2 && other.path[0] == set.path[0] && other.path[1] == set.path[1] &&
             (other.path.size() == 2 || is_among(other.path[2], syntax::words("kind", "queues", "duration")));
    };
    if (std::ranges::any_of(sets, introduces)) continue;
    if (set.path[0] == "workers") refuse_name(set.path, set.value, *names, "set its kind or its queues too");
    if (nearest(set.path[1], *names))
      refuse_name(set.path, set.value, *names, "give it a name less like the others");
  }
}

Case read_case(const Value& table, const Value& base, const std::vector<Expectation>& shared) {
  check_keys(table, "cases", syntax::words("name", "set", "expect"));
  const Value* name = table.find("name");
  if (name == nullptr || !name->is(Value::Kind::Text) || name->text().empty()) {
    refuse_value(name != nullptr ? *name : table, "cases", "a case needs a name, as text",
                 R"(write name = "baseline")");
  }
  Case result{.name = name->text()};
  if (const Value* set = table.find("set"); set != nullptr) {
    for (const auto& [path, value] : leaves_of(*set, "cases.set", limits::kOverrides))
      result.sets.emplace_back(path, value);
    check_new_names(base, result.sets);
  }
  if (const Value* own = table.find("expect"); own != nullptr) {
    result.expect_table = *own;
    std::vector<Expectation> expect = shared;
    for (const Expectation& line : read_expectations(*own, "cases.expect")) {
      std::erase_if(expect, [&](const Expectation& other) { return other.metric == line.metric; });
      expect.push_back(line);
    }
    result.expect = std::make_shared<const std::vector<Expectation>>(std::move(expect));
  }
  return result;
}

}  // namespace

Override::Override(std::string_view path_text, Value new_value, Action what)
    : value(std::move(new_value)), action(what) {
  try {
    path = parse_path(path_text);
  } catch (const InputError& error) {
    throw error.at(value.origin());
  }
  name = spell_path(path);
  if (action != Action::Erase && is_among(path.front(), syntax::kDocumentKeys)) {
    refuse_value(value, name, fmt::format("{} is not a setting of one cell", path.front()),
                 "change it in the file");
  }
}

Value Override::apply(const Value& root) const {
  return action == Action::Set ? overridden(root, path, value) : without_value(root, path);
}

Value overridden(Value root, const Path& path, const Value& value) {
  for (const FrameworkKind* framework : catalog::framework_kinds()) framework->make_way(root, path, value);
  return with_value(root, path, value);
}

void check_name_exists(const Value& root, const Path& path, const Value& value) {
  if (const auto names = names_beside_missing(root, path)) {
    refuse_name(path, value, *names, fmt::format("first set {}={{}}", spell_path(std::span{path}.first(2))));
  }
}

std::vector<Expectation> read_expectations(const Value& table, std::string_view where) {
  std::vector<Expectation> lines;
  for (auto [metric, value] : leaves_of(table, where, limits::kExpectations)) {
    // Unlike a path, the name of a metric has no quotes.
    std::erase(metric, '"');
    try {
      lines.push_back({metric, parse_bound(to_text(value)), value.origin()});
    } catch (const InputError& error) {
      refuse_value(value, fmt::format("{}.{}", where, metric), error.cause(), error.fix());
    }
  }
  return lines;
}

std::vector<Axis> read_axes(const Value& table, std::string_view where) {
  std::vector<Axis> axes;
  std::size_t total = 0;
  for (const auto& [path, value] : leaves_of(table, where, limits::kOverrides)) {
    const bool is_range = value.is(Value::Kind::Text) && value.text().find("..") != std::string::npos;
    if (!is_range && (!value.is(Value::Kind::List) || value.items().empty())) {
      refuse_value(value, fmt::format("{}.{}", where, path), "expected a list of values or a range",
                   R"(write [1, 2, 4] or "1..64")");
    }
    axes.push_back(
        {Override{path, value}.name, is_range ? parse_values(value.text(), value.place()) : value.items()});
    total += axes.back().values.size();
    if (total > limits::kAxisValues) {
      refuse_value(value, where, fmt::format("it has more than {} values", limits::kAxisValues), "use fewer");
    }
  }
  return axes;
}

std::vector<Case> read_cases(const Value& list, const Value& base, const std::vector<Expectation>& shared) {
  if (!list.is(Value::Kind::List))
    refuse_value(list, "cases", "expected a list of tables", "head each one with double brackets: [[cases]]");
  if (list.items().size() > limits::kEntries) {
    refuse_value(list, "cases",
                 fmt::format("{} cases are past the limit of {}", list.items().size(), limits::kEntries),
                 "use a [sweep]");
  }
  std::vector<Case> cases;
  std::unordered_set<std::string> names;
  for (const Value& table : list.items()) {
    cases.push_back(read_case(table, base, shared));
    if (!names.insert(cases.back().name).second) {
      refuse_value(*table.find("name"), "cases",
                   fmt::format("two cases are called {}", excerpt(cases.back().name)), "rename one");
    }
  }
  return cases;
}

TuneTable read_tune(const Value& table) {
  check_keys(table, "tune", syntax::words("minimize", "maximize", "vary", "require", "faults"));
  TuneTable tune;
  for (const auto& [key, value] : table.entries()) {
    if (key == "vary") {
      tune.vary = read_axes(value, "tune.vary");
    } else if (key == "require") {
      tune.require = read_expectations(value, "tune.require");
    } else if (key == "faults") {
      if (!value.is(Value::Kind::Integer) || value.integer() < 0 || value.integer() > 3) {
        refuse_value(value, "tune.faults", "expected a whole number from 0 to 3", "write faults = 1");
      }
      tune.faults = value.integer();
    } else {
      for (const Value& name : value.is(Value::Kind::List) ? value.items() : Value::List{value}) {
        if (!name.is(Value::Kind::Text))
          refuse_value(name, "tune." + key, "expected a key or a metric", R"(write "workers.w.count")");
        tune.goals.push_back({name.text(), key == "maximize", name.origin()});
      }
    }
  }
  return tune;
}

}  // namespace acksim::reading
