#include <algorithm>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "models/formats/suggest.hpp"
#include "models/scenario/declarations.hpp"
#include "models/scenario/document_state.hpp"

namespace acksim {
namespace {

void put_parameter(std::vector<Parameter>& parameters, const std::string& path, const Value& value) {
  const auto same = std::ranges::find(parameters, path, &Parameter::path);
  if (same == parameters.end()) {
    parameters.push_back({path, value});
  } else {
    same->value = value;
  }
}

/// Long lists stay shared, so that each is still converted only once. `last` keeps the copy of a file's name.
Value deep_copy(const Value& value, Value::Place& last) {
  constexpr std::size_t kLongList = 1000;
  if (!value.place().file) return value;
  if (!last.file || *last.file != *value.place().file) last = Value::Place::of(*value.place().file);
  const Value::Place place{last.file, value.place().line};
  if (value.is(Value::Kind::Table)) {
    Value::Table entries = value.entries();
    for (Value::Entry& entry : entries) entry.value = deep_copy(entry.value, last);
    return Value::table(std::move(entries), place);
  }
  if (value.is(Value::Kind::List) && value.items().size() < kLongList)
    return Value::list(value.items(), place);
  if (value.is(Value::Kind::Integer)) return {value.integer(), place};
  return value;
}

}  // namespace

Value Document::State::of_case(const reading::Case& which) const {
  Value root = base;
  for (const reading::Override& set : which.sets) root = set.apply(root);
  return root;
}

Value Document::State::edited(Value root) const {
  for (const auto& [change, is_parameter] : edits) {
    if (change.action == reading::Override::Action::Set)
      reading::check_name_exists(root, change.path, change.value);
    root = change.apply(root);
  }
  return root;
}

Value Document::State::resolve(std::size_t index, std::span<const Parameter> extra, Cell& cell) const {
  cell.case_index = index / combinations;
  cell.parameters.reserve(axes.size() + edits.size() + extra.size() + 2);
  Value root = base;
  if (!cases.empty()) {
    const reading::Case& which = cases.at(cell.case_index);
    root = of_case(which);
    cell.name = which.name;
    for (const reading::Override& set : which.sets) put_parameter(cell.parameters, set.name, set.value);
  }
  std::size_t stride = combinations;
  for (const reading::SweptKey& axis : axes) {
    stride /= axis.values->size();
    const Value& value = (*axis.values)[index / stride % axis.values->size()];
    reading::check_name_exists(root, axis.path, value);
    root = reading::overridden(std::move(root), axis.path, value);
    put_parameter(cell.parameters, axis.name, value);
    cell.name.append(cell.name.empty() ? "" : ", ").append(axis.label).append("=").append(to_text(value));
  }
  root = edited(root);
  for (const auto& [change, is_parameter] : edits) {
    if (is_parameter) {
      put_parameter(cell.parameters, change.name, change.value);
    } else {
      std::erase_if(cell.parameters,
                    [&name = change.name](const Parameter& other) { return other.path == name; });
    }
  }
  for (const auto& [path, value] : extra) {
    const reading::Override change{path, value};
    reading::check_name_exists(root, change.path, value);
    root = change.apply(root);
    put_parameter(cell.parameters, change.name, value);
  }
  return root;
}

std::vector<std::string> Document::parameter_paths() const {
  std::vector<std::string> paths;
  std::unordered_set<std::string> seen;
  for (std::size_t index = 0; index < cell_count(); index += state_->combinations) {
    Cell cell;
    state_->resolve(index, {}, cell);
    for (const Parameter& parameter : cell.parameters) {
      if (seen.insert(parameter.path).second) paths.push_back(parameter.path);
    }
  }
  return paths;
}

std::size_t Document::cell_count() const {
  return std::max<std::size_t>(state_->cases.size(), 1) * state_->combinations;
}

Cell Document::cell(std::size_t index, std::span<const Parameter> extra) const {
  static const auto kNoExpectations = State{}.expect;
  const State& state = *state_;
  Cell cell;
  const Value root = state.resolve(index, extra, cell);
  if (root.find("title") == nullptr) cell.scenario.title = state.title;
  try {
    reading::read_scenario(root, state.folder, cell.scenario);
  } catch (const InputError& error) {
    if (cell_count() == 1 || error.line() == 0) throw;
    // The line alone does not tell, where it is wrong only beside what a case or the sweep sets.
    try {
      Scenario unvaried;
      reading::read_scenario(state.edited(state.base), state.folder, unvaried);
    } catch (const InputError& same) {
      if (same.cause() == error.cause()) throw;
    }
    std::vector<InputError> errors = error.others();
    errors.insert(errors.begin(),
                  InputError({error.file(), error.line()},
                             fmt::format("{} (in {})", error.cause(), excerpt(cell.name)), error.fix()));
    throw InputError{errors};
  }
  if (cell.name.empty()) cell.name = cell.scenario.title;
  const bool has_its_own = !state.cases.empty() && state.cases[cell.case_index].expect;
  cell.expect = has_its_own ? state.cases[cell.case_index].expect : state.expect;
  if (!state.expect_skipped_under.empty()) cell.expect = kNoExpectations;
  return cell;
}

std::size_t Document::find_cell(std::string_view name) const {
  constexpr std::size_t kMostSearched = 100'000;
  std::vector<std::string> names = case_names();
  if (const auto found = std::ranges::find(names, name); found != names.end()) {
    return static_cast<std::size_t>(found - names.begin()) * state_->combinations;
  }
  const std::int64_t number = parse_whole(name).value_or(0);
  if (number > 0 && std::cmp_less_equal(number, cell_count())) return static_cast<std::size_t>(number - 1);
  for (std::size_t index = 0; index < std::min(cell_count(), kMostSearched); ++index) {
    Cell each;
    state_->resolve(index, {}, each);
    if ((each.name.empty() ? cell(index).name : each.name) == name) return index;
  }
  throw InputError(
      {state_->name}, fmt::format("no case or cell is called {}", excerpt(name)),
      names.empty() ? fmt::format("use a number from 1 to {}", cell_count()) : suggest(name, names));
}

void Document::check() const {
  constexpr std::size_t kMostTried = 200;  // Of a long range, the ends are enough.
  for (std::size_t first = 0; first < cell_count(); first += state_->combinations) {
    std::ignore = cell(first);
    std::size_t stride = state_->combinations;
    for (const reading::SweptKey& axis : state_->axes) {
      const std::size_t size = axis.values->size();
      stride /= size;
      for (std::size_t value = size > kMostTried ? size - 1 : 1; value < size; ++value)
        std::ignore = cell(first + value * stride);
    }
  }
}

Document Document::unshared() const {
  Document copy = *this;
  copy.change([](State& state) {
    Value::Place file;
    state.base = deep_copy(state.base, file);
    state.expect = std::make_shared<const std::vector<Expectation>>(*state.expect);
  });
  return copy;
}

Document Document::only(std::size_t index) const {
  Cell cell;
  Document document{state_->resolve(index, {}, cell), state_->name, state_->folder};
  document.change([&](State& state) {
    state.file = state_->file;
    state.bases = state_->bases;
  });
  return document;
}

}  // namespace acksim
