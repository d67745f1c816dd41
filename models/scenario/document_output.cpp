#include <utility>

#include "models/reading/sample_file.hpp"
#include "models/scenario/declarations.hpp"
#include "models/scenario/document_state.hpp"

namespace acksim {

Value Document::State::case_table(const reading::Case& which) const {
  const Value root = edited(of_case(which));
  Value::Table sets;
  for (const reading::Override& set : which.sets) {
    if (const Value* value = value_at(root, set.path)) sets.push_back({set.name, *value});
  }
  Value::Table entries{{"name", which.name}};
  if (!sets.empty()) entries.push_back({"set", Value::table(std::move(sets))});
  if (which.expect_table && expect_skipped_under.empty()) entries.push_back({"expect", *which.expect_table});
  return Value::table(std::move(entries));
}

Value Document::tree() const {
  const State& state = *state_;
  Value root = state.base;
  for (const reading::Edit& edit : state.edits) {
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
  for (const reading::SweptKey& axis : state.axes) axes.push_back({axis.name, Value::list(*axis.values)});
  if (!cases.empty()) entries.push_back({"cases", Value::list(std::move(cases))});
  if (!axes.empty()) entries.push_back({"sweep", Value::table(std::move(axes))});
  if (state.expect_table && state.expect_skipped_under.empty())
    entries.push_back({"expect", *state.expect_table});
  if (state.tune_table) entries.push_back({"tune", *state.tune_table});
  return Value::table(std::move(entries), root.place());
}

Value Document::translated_tree() const { return reading::translated(tree()); }

std::string Document::to_toml(const std::filesystem::path& folder) const {
  return acksim::to_toml(reading::with_sample_files(tree(), [&](const std::string& file) {
    if (std::filesystem::path{file}.is_absolute()) return file;
    const std::filesystem::path from = std::filesystem::absolute(folder.empty() ? "." : folder);
    return std::filesystem::proximate(std::filesystem::absolute(state_->folder / file), from)
        .generic_string();
  }));
}

std::vector<std::filesystem::path> Document::input_files() const {
  std::vector<std::filesystem::path> files = state_->bases;
  if (state_->file) files.insert(files.begin(), *state_->file);
  reading::with_sample_files(tree(), [&](const std::string& file) {
    files.push_back(state_->folder / file);
    return file;
  });
  return files;
}

}  // namespace acksim
