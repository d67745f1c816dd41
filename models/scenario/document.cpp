#include "models/scenario/document.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "models/scenario/examples.hpp"
#include "models/scenario/file_text.hpp"
#include "models/scenario/limits.hpp"
#include "models/scenario/overrides.hpp"
#include "models/scenario/section.hpp"
#include "models/scenario/suggest.hpp"
#include "models/scenario/syntax.hpp"

namespace acksim {
namespace {

using reading::Edit;
using reading::Override;
using reading::SweptKey;
using Expectations = std::shared_ptr<const std::vector<Expectation>>;

void put_parameter(std::vector<Parameter>& parameters, const std::string& path, const Value& value) {
  const auto same = std::ranges::find(parameters, path, &Parameter::path);
  if (same == parameters.end()) {
    parameters.push_back({path, value});
  } else {
    same->value = value;
  }
}

/// A copy in which `change` has been applied to the name of every sample file.
template <class Change>
Value with_sample_files(const Value& value, const Change& change, bool names_a_file = false) {
  if (value.is(Value::Kind::Text) && names_a_file) return {change(value.text()), value.place()};
  if (value.is(Value::Kind::List)) {
    Value::List items = value.items();
    for (Value& item : items) item = with_sample_files(item, change, names_a_file);
    return Value::list(std::move(items), value.place());
  }
  if (!value.is(Value::Kind::Table)) return value;
  Value::Table entries = value.entries();
  for (auto& [key, item] : entries) {
    const std::string_view last = std::string_view{key}.substr(key.rfind('.') + 1);
    const bool is_swept = last.size() < key.size();
    if (last == "samples" && item.is(Value::Kind::List) && !is_swept) continue;
    item = with_sample_files(item, change, last == "file" || last == "samples");
  }
  return Value::table(std::move(entries), value.place());
}

/// Splits "PATH=REST". Versions are text, or 3.10 would be the number 3.1.
std::pair<std::string, std::string> split_assignment(std::string_view text, const std::string& origin,
                                                     std::string_view example) {
  const std::size_t sign = text.find('=');
  if (sign == std::string_view::npos || trimmed(text.substr(sign + 1)).empty()) {
    throw InputError({origin}, "the value is missing", fmt::format("write it as {}", example));
  }
  const std::string path{trimmed(text.substr(0, sign))};
  const std::string_view rest = trimmed(text.substr(sign + 1));
  if (!path.ends_with(".version") || rest.find_first_of("\"'") != std::string_view::npos)
    return {path, std::string{rest}};
  std::string versions;
  for (const std::string_view version : split_values(rest))
    versions += (versions.empty() ? "" : ",") + to_inline_toml(version);
  return {path, versions};
}

std::string origin_of(std::string_view option, std::string_view text) {
  const std::string shown = excerpt(text);
  return fmt::format("{} {}", option, shown.substr(1, shown.size() - 2));
}

}  // namespace

struct Document::State {
  std::string name;
  std::shared_ptr<const std::string> source = std::make_shared<const std::string>();
  std::filesystem::path folder;
  std::optional<std::filesystem::path> file;
  std::string title;  // For a scenario that states none.

  Value base;  // Without the keys that the members below stand for.
  std::vector<reading::Case> cases;
  std::vector<SweptKey> axes;
  std::vector<Edit> edits;
  std::optional<Value> expect_table;
  Expectations expect = std::make_shared<const std::vector<Expectation>>();
  std::optional<Value> tune_table;
  std::string_view expect_skipped_under;  // The option, if any.
  std::size_t combinations = 1;

  void add_axis(const Axis& axis, bool is_from_the_file) {
    if (axis.values.empty()) throw InputError(axis.path + " has no values to sweep", "list at least one");
    const Override first{axis.path, axis.values.front()};
    SweptKey key{first.path, first.name, std::make_shared<const Value::List>(axis.values), is_from_the_file};
    const auto same = std::ranges::find(axes, key.name, &SweptKey::name);
    if (same == axes.end()) {
      axes.push_back(std::move(key));
    } else {
      *same = std::move(key);
    }
    count_cells();
  }

  void count_cells() {
    combinations = 1;
    for (SweptKey& axis : axes) {
      if (axis.values->size() > limits::kCells / (combinations * std::max<std::size_t>(cases.size(), 1))) {
        throw InputError(axis.values->front().origin(),
                         fmt::format("the sweep has more than {} cells", limits::kCells),
                         "sweep fewer keys or values");
      }
      combinations *= axis.values->size();
      const auto ends_alike = [&](const SweptKey& other) { return other.path.back() == axis.path.back(); };
      axis.label = std::ranges::count_if(axes, ends_alike) == 1 ? axis.path.back() : axis.name;
    }
  }

  void edit(Override change, bool is_parameter) {
    if (change.action != Override::Action::Append) {
      std::erase_if(axes, [&](const SweptKey& axis) { return axis.name == change.name; });
      count_cells();
    }
    edits.push_back({std::move(change), is_parameter});
  }

  [[nodiscard]] Value edited(Value root) const {
    for (const auto& [change, is_parameter] : edits) {
      if (change.action == Override::Action::Set) reading::check_name_exists(root, change.path, change.value);
      root = change.apply(root);
    }
    return root;
  }

  [[nodiscard]] Value of_case(const reading::Case& which) const {
    Value root = base;
    for (const Override& set : which.sets) root = set.apply(root);
    return root;
  }

  /// The table of one cell. It fills the cell's name and parameters on the way.
  Value resolve(std::size_t index, std::span<const Parameter> extra, Cell& cell) const {
    cell.case_index = index / combinations;
    cell.parameters.reserve(axes.size() + edits.size() + extra.size() + 2);
    Value root = base;
    if (!cases.empty()) {
      const reading::Case& which = cases.at(cell.case_index);
      root = of_case(which);
      cell.name = which.name;
      for (const Override& set : which.sets) put_parameter(cell.parameters, set.name, set.value);
    }
    std::size_t stride = combinations;
    for (const SweptKey& axis : axes) {
      stride /= axis.values->size();
      const Value& value = (*axis.values)[index / stride % axis.values->size()];
      reading::check_name_exists(root, axis.path, value);
      root = with_value(root, axis.path, value);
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
      const Override change{path, value};
      reading::check_name_exists(root, change.path, value);
      root = change.apply(root);
      put_parameter(cell.parameters, change.name, value);
    }
    return root;
  }

  [[nodiscard]] Value case_table(const reading::Case& which) const {
    const Value root = edited(of_case(which));
    Value::Table sets;
    for (const Override& set : which.sets) {
      if (const Value* value = value_at(root, set.path)) sets.push_back({set.name, *value});
    }
    Value::Table entries{{"name", which.name}};
    if (!sets.empty()) entries.push_back({"set", Value::table(std::move(sets))});
    if (which.expect_table && expect_skipped_under.empty())
      entries.push_back({"expect", *which.expect_table});
    return Value::table(std::move(entries));
  }
};

Parameter parse_parameter(std::string_view text, std::string_view option) {
  const std::string origin = origin_of(option, text);
  const auto [path, rest] = split_assignment(text, origin, "PATH=VALUE, such as workers.w.prefetch=10");
  return {path, parse_value(rest, origin)};
}

Axis parse_axis(std::string_view text, std::string_view option) {
  const std::string origin = origin_of(option, text);
  const auto [path, rest] =
      split_assignment(text, origin, "PATH=VALUES, such as workers.w.count=1,2,4 or workers.w.count=1..64");
  return {path, parse_values(rest, origin)};
}

Document::Document(const Value& root, const std::string& name, const std::filesystem::path& folder) {
  if (!root.is(Value::Kind::Table))
    throw InputError({name}, "a scenario is a table", "give it queues, tasks and workers");
  State state{.name = name, .folder = folder, .title = std::filesystem::path{name}.stem().string()};
  Value::Table entries = root.entries();
  std::erase_if(entries,
                [](const Value::Entry& entry) { return is_among(entry.key, syntax::kDocumentKeys); });
  state.base = Value::table(std::move(entries), root.place().file ? root.place() : Value::Place::of(name));
  if (const Value* expect = root.find("expect")) {
    state.expect_table = *expect;
    state.expect =
        std::make_shared<const std::vector<Expectation>>(reading::read_expectations(*expect, "expect"));
  }
  if (const Value* cases = root.find("cases"))
    state.cases = reading::read_cases(*cases, state.base, *state.expect);
  if (const Value* sweep = root.find("sweep")) {
    for (const Axis& axis : reading::read_axes(*sweep, "sweep")) state.add_axis(axis, true);
  }
  if (const Value* tune = root.find("tune")) {
    reading::read_tune(*tune);
    state.tune_table = *tune;
  }
  state_ = std::make_shared<const State>(std::move(state));
}

Document Document::parse(std::string_view text, const std::string& name,
                         const std::filesystem::path& folder) {
  Document document{parse_toml(text, name), name, folder};
  document.change([&](State& state) { state.source = std::make_shared<const std::string>(text); });
  return document;
}

Document Document::load(const std::string& path_or_example) {
  const std::filesystem::path path{path_or_example};
  std::error_code unknown;
  const std::filesystem::file_type type = std::filesystem::status(path, unknown).type();
  if (type == std::filesystem::file_type::not_found || type == std::filesystem::file_type::directory) {
    if (const Example* example = find_example(path_or_example))
      return parse(example->text, std::string{example->name});
  }
  if (type == std::filesystem::file_type::not_found) {
    throw InputError({path_or_example}, "there is no such file or example", suggest_example(path_or_example));
  }
  Document document = parse(read_file_text(path, limits::kFileBytes), path_or_example, path.parent_path());
  document.change([&](State& state) { state.file = path; });
  return document;
}

void Document::change(const std::function<void(State&)>& how) {
  State state = *state_;
  how(state);
  state_ = std::make_shared<const State>(std::move(state));
}

void Document::set(const Parameter& parameter) {
  change([&](State& state) {
    const Override set{parameter.path, parameter.value};
    const auto axis = std::ranges::find(state.axes, set.name, &SweptKey::name);
    if (axis != state.axes.end() && !axis->is_from_the_file) {
      throw InputError(set.value.origin(), set.name + " is both set and swept", "keep one of the two");
    }
    state.edit(set, true);
    state.expect_skipped_under = "--set";
  });
}

void Document::put(std::string_view path, const Value& value) {
  change([&](State& state) { state.edit({path, value}, false); });
}

void Document::append(std::string_view path, const Value& item) {
  change([&](State& state) { state.edit({path, item, Override::Action::Append}, false); });
}

void Document::erase(std::string_view path) {
  change([&](State& state) {
    if (path == "cases") state.cases.clear();
    if (path == "sweep") state.axes.clear();
    if (path == "tune") state.tune_table.reset();
    if (path == "expect") {
      state.expect = State{}.expect;
      state.expect_table.reset();
      for (reading::Case& each : state.cases) each = {each.name, each.sets};
    }
    state.edit({path, Value{}, Override::Action::Erase}, false);
  });
}

void Document::sweep(const Axis& axis) {
  change([&](State& state) {
    state.add_axis(axis, false);
    const Override first{axis.path, axis.values.front()};
    const auto sets_it = [&](const Edit& edit) { return edit.change.name == first.name; };
    if (std::ranges::any_of(state.edits,
                            [&](const Edit& edit) { return edit.is_parameter && sets_it(edit); })) {
      throw InputError(first.value.origin(), first.name + " is both set and swept", "keep one of the two");
    }
    std::erase_if(state.edits, sets_it);
    if (state.expect_skipped_under.empty()) state.expect_skipped_under = "--sweep";
  });
}

const std::string& Document::name() const { return state_->name; }
const std::string& Document::source() const { return *state_->source; }
const std::filesystem::path& Document::folder() const { return state_->folder; }

std::vector<std::filesystem::path> Document::input_files() const {
  std::vector<std::filesystem::path> files;
  if (state_->file) files.push_back(*state_->file);
  with_sample_files(tree(), [&](const std::string& file) {
    files.push_back(state_->folder / file);
    return file;
  });
  return files;
}

std::vector<std::string> Document::notes() const {
  const State& state = *state_;
  std::vector<std::string> notes;
  const auto expects = [](const reading::Case& each) { return each.expect_table.has_value(); };
  if (!state.expect_skipped_under.empty() &&
      (state.expect_table || std::ranges::any_of(state.cases, expects))) {
    notes.push_back(fmt::format("[expect] is skipped under {}", state.expect_skipped_under));
  }
  const auto note_if_cases_set = [&](const std::string& name, std::string_view what) {
    const auto sets_it = [&](const reading::Case& each) {
      return std::ranges::find(each.sets, name, &Override::name) != each.sets.end();
    };
    if (std::ranges::any_of(state.cases, sets_it))
      notes.push_back(fmt::format("{} overrides the cases' own {}", what, name));
  };
  for (const SweptKey& axis : state.axes) note_if_cases_set(axis.name, "the sweep");
  for (const Edit& edit : state.edits) {
    if (edit.is_parameter) note_if_cases_set(edit.change.name, "--set");
  }
  return notes;
}

std::vector<std::string> Document::case_names() const {
  std::vector<std::string> names;
  for (const reading::Case& each : state_->cases) names.push_back(each.name);
  return names;
}

std::vector<Axis> Document::axes() const {
  std::vector<Axis> axes;
  for (const SweptKey& axis : state_->axes) axes.push_back({axis.name, *axis.values});
  return axes;
}

TuneTable Document::tune() const {
  return state_->tune_table ? reading::read_tune(*state_->tune_table) : TuneTable{};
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
  static const Expectations kNoExpectations = State{}.expect;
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
    throw InputError({error.file(), error.line()},
                     fmt::format("{} (in {})", error.cause(), excerpt(cell.name)), error.fix());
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
    for (const SweptKey& axis : state_->axes) {
      const std::size_t size = axis.values->size();
      stride /= size;
      for (std::size_t value = size > kMostTried ? size - 1 : 1; value < size; ++value)
        std::ignore = cell(first + value * stride);
    }
  }
}

Document Document::only(std::size_t index) const {
  Cell cell;
  Document document{state_->resolve(index, {}, cell), state_->name, state_->folder};
  document.change([&](State& state) { state.file = state_->file; });
  return document;
}

Value Document::tree() const {
  const State& state = *state_;
  Value root = state.base;
  for (const Edit& edit : state.edits) {
    // An edit may lead through what only the cases have; `case_table` works it into them.
    const std::span<const std::string> path = edit.change.path;
    const PathStep top = first_step(root, path);
    const bool is_in_reach =
        state.cases.empty() || path.size() < 3 ||
        (top.value != nullptr && first_step(*top.value, path.subspan(1)).value != nullptr);
    if (is_in_reach) root = edit.change.apply(root);
  }
  Value::Table entries = root.entries();
  Value::List cases;
  for (const reading::Case& each : state.cases) cases.push_back(state.case_table(each));
  Value::Table axes;
  for (const SweptKey& axis : state.axes) axes.push_back({axis.name, Value::list(*axis.values)});
  if (!cases.empty()) entries.push_back({"cases", Value::list(std::move(cases))});
  if (!axes.empty()) entries.push_back({"sweep", Value::table(std::move(axes))});
  if (state.expect_table && state.expect_skipped_under.empty())
    entries.push_back({"expect", *state.expect_table});
  if (state.tune_table) entries.push_back({"tune", *state.tune_table});
  return Value::table(std::move(entries), root.place());
}

std::string Document::to_toml(const std::filesystem::path& folder) const {
  return acksim::to_toml(with_sample_files(tree(), [&](const std::string& file) {
    if (std::filesystem::path{file}.is_absolute()) return file;
    const std::filesystem::path from = std::filesystem::absolute(folder.empty() ? "." : folder);
    return std::filesystem::proximate(std::filesystem::absolute(state_->folder / file), from)
        .generic_string();
  }));
}

}  // namespace acksim
