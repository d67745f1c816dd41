#include "models/scenario/document.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "models/formats/file_text.hpp"
#include "models/formats/limits.hpp"
#include "models/formats/syntax.hpp"
#include "models/scenario/declarations.hpp"
#include "models/scenario/document_base.hpp"
#include "models/scenario/document_state.hpp"
#include "models/scenario/examples.hpp"

namespace acksim {
namespace {

[[noreturn]] void refuse_set_and_swept(const reading::Override& change) {
  throw InputError(change.value.origin(), change.name + " is both set and swept", "keep one of the two");
}

}  // namespace

void Document::State::add_axis(const Axis& axis, bool is_from_the_file) {
  if (axis.values.empty()) throw InputError(axis.path + " has no values to sweep", "list at least one");
  const reading::Override first{axis.path, axis.values.front()};
  reading::SweptKey key{first.path, first.name, std::make_shared<const Value::List>(axis.values),
                        is_from_the_file};
  const auto same = std::ranges::find(axes, key.name, &reading::SweptKey::name);
  if (same == axes.end()) {
    axes.push_back(std::move(key));
  } else {
    *same = std::move(key);
  }
  count_cells();
}

void Document::State::count_cells() {
  combinations = 1;
  for (reading::SweptKey& axis : axes) {
    if (axis.values->size() > limits::kCells / (combinations * std::max<std::size_t>(cases.size(), 1))) {
      throw InputError(axis.values->front().origin(),
                       fmt::format("the sweep has more than {} cells", limits::kCells),
                       "sweep fewer keys or values");
    }
    combinations *= axis.values->size();
    const auto ends_alike = [&](const reading::SweptKey& other) {
      return other.path.back() == axis.path.back();
    };
    axis.label = std::ranges::count_if(axes, ends_alike) == 1 ? axis.path.back() : axis.name;
  }
}

void Document::State::edit(reading::Override change, bool is_parameter) {
  std::erase_if(axes, [&](const reading::SweptKey& axis) { return axis.name == change.name; });
  count_cells();
  edits.push_back({std::move(change), is_parameter});
}

Document::Document(const Value& root, const std::string& name, const std::filesystem::path& folder) {
  if (!root.is(Value::Kind::Table))
    throw InputError({name}, "a scenario is a table", "give it queues, tasks and workers");
  State state{.name = name, .folder = folder, .title = std::filesystem::path{name}.stem().string()};
  const Value whole = reading::with_bases(root, folder, state.bases);
  Value::Table entries = whole.entries();
  std::erase_if(entries,
                [](const Value::Entry& entry) { return is_among(entry.key, syntax::kDocumentKeys); });
  state.base = Value::table(std::move(entries), whole.place().file ? whole.place() : Value::Place::of(name));
  if (const Value* expect = whole.find("expect")) {
    state.expect_table = *expect;
    state.expect =
        std::make_shared<const std::vector<Expectation>>(reading::read_expectations(*expect, "expect"));
  }
  if (const Value* cases = whole.find("cases"))
    state.cases = reading::read_cases(*cases, state.base, *state.expect);
  if (const Value* sweep = whole.find("sweep")) {
    for (const Axis& axis : reading::read_axes(*sweep, "sweep")) state.add_axis(axis, true);
  }
  if (const Value* tune = whole.find("tune")) {
    reading::read_tune(*tune);
    state.tune_table = *tune;
  }
  state_ = std::make_shared<const State>(std::move(state));
}

Document Document::parse(std::string_view text, const std::string& name,
                         const std::filesystem::path& folder) {
  Document document{parse_toml(text, name), name, folder};
  const std::string whole =
      document.state_->bases.empty() ? std::string{text} : acksim::to_toml(document.tree());
  document.change([&](State& state) { state.source = std::make_shared<const std::string>(whole); });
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
    const reading::Override set{parameter.path, parameter.value};
    const auto axis = std::ranges::find(state.axes, set.name, &reading::SweptKey::name);
    if (axis != state.axes.end() && !axis->is_from_the_file) refuse_set_and_swept(set);
    state.edit(set, true);
    state.expect_skipped_under = "--set";
  });
}

void Document::put(std::string_view path, const Value& value) {
  change([&](State& state) { state.edit({path, value}, false); });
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
    state.edit({path, Value{}, reading::Override::Action::Erase}, false);
  });
}

void Document::sweep(const Axis& axis) {
  change([&](State& state) {
    state.add_axis(axis, false);
    const reading::Override first{axis.path, axis.values.front()};
    const auto sets_it = [&](const reading::Edit& edit) { return edit.change.name == first.name; };
    if (std::ranges::any_of(state.edits,
                            [&](const reading::Edit& edit) { return edit.is_parameter && sets_it(edit); })) {
      refuse_set_and_swept(first);
    }
    std::erase_if(state.edits, sets_it);
    if (state.expect_skipped_under.empty()) state.expect_skipped_under = "--sweep";
  });
}

void Document::keep_expectations() {
  change([](State& state) { state.expect_skipped_under = {}; });
}

const std::string& Document::name() const { return state_->name; }
const std::string& Document::source() const { return *state_->source; }
const std::filesystem::path& Document::folder() const { return state_->folder; }

std::vector<std::string> Document::notes() const {
  const State& state = *state_;
  std::vector<std::string> notes = notes_on_settings();
  const auto expects = [](const reading::Case& each) { return each.expect_table.has_value(); };
  if (!state.expect_skipped_under.empty() &&
      (state.expect_table || std::ranges::any_of(state.cases, expects))) {
    notes.push_back(
        fmt::format("[expect] is skipped under {}; --keep-expect keeps it", state.expect_skipped_under));
  }
  const auto note_if_cases_set = [&](const std::string& name, std::string_view what) {
    const auto sets_it = [&](const reading::Case& each) {
      return std::ranges::find(each.sets, name, &reading::Override::name) != each.sets.end();
    };
    if (std::ranges::any_of(state.cases, sets_it))
      notes.push_back(fmt::format("{} overrides the cases' own {}", what, name));
  };
  for (const reading::SweptKey& axis : state.axes) note_if_cases_set(axis.name, "the sweep");
  for (const reading::Edit& edit : state.edits) {
    if (edit.is_parameter) note_if_cases_set(edit.change.name, "--set");
  }
  return notes;
}

std::vector<std::string> Document::notes_on_settings() const {
  const State& state = *state_;
  std::vector<std::string> notes;
  // Of the first cell of each case; what is wrong with one is told when it is read.
  constexpr std::size_t kMostCases = 100;
  for (std::size_t index = 0; index < std::min(cell_count(), kMostCases * state.combinations);
       index += state.combinations) {
    Cell cell;
    std::vector<std::string> found;
    reading::translated(state.resolve(index, {}, cell), &found);
    for (std::string& note : found) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
    }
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
  for (const reading::SweptKey& axis : state_->axes) axes.push_back({axis.name, *axis.values});
  return axes;
}

TuneTable Document::tune() const {
  return state_->tune_table ? reading::read_tune(*state_->tune_table) : TuneTable{};
}

}  // namespace acksim
