#include "app/web/engine/setup.hpp"

#include <algorithm>
#include <fstream>
#include <optional>

#include <fmt/format.h>

#include "models/formats/path.hpp"
#include "study/text/words.hpp"

namespace acksim::web {
namespace {

std::vector<Parameter> parameters_in(const Json& set) {
  std::vector<Parameter> parameters;
  for (const auto& [path, value] : set.items())
    parameters.push_back(parse_parameter(path + "=" + value.get<std::string>()));
  return parameters;
}

/// A lone worker is called "w", and "w1" once its group has a count. Either name finds it.
std::optional<std::string> present_name(const Scenario& scenario, const std::string& name) {
  if (std::ranges::count(scenario.workers, name, &WorkerName::name) > 0) return name;
  for (const WorkerName& worker : scenario.workers) {
    const std::string& group = scenario.groups[worker.group].name;
    if (name == group || name == group + "1") return worker.name;
  }
  return {};
}

Value fault_of(const Json& kill, const std::string& worker) {
  const auto read = [](const Json& part) { return parse_value(part.dump(), "a kill"); };
  Value::Table fault{{"worker", worker}, {"signal", "KILL"}};
  if (const auto point = kill.find("point"); point != kill.end()) {
    fault.push_back({"at", Value::table({{"message", read(point->at("message"))},
                                         {"execution", read(point->at("execution"))},
                                         {"point", read(point->at("point"))}})});
  } else {
    fault.push_back({"at", std::clamp(from_seconds(kill.at("time")), Time{}, kLongestTime)});
  }
  if (kill.at("message") != 0) {
    fault.push_back({"target", "child"});
    fault.push_back({"message", read(kill.at("message"))});
  }
  return Value::table(std::move(fault));
}

/// The table of a case, with these overrides in place of any that it has for the same keys.
Value with_overrides(const Value& written, const std::string& name, const std::vector<Parameter>& overrides) {
  Value::Table sets;
  if (const Value* own = written.find("set")) sets = own->entries();
  for (const Parameter& change : overrides) {
    std::erase_if(sets, [&](const Value::Entry& set) {
      return set.key == change.path || set.key.starts_with(change.path + ".");
    });
    sets.push_back({change.path, change.value});
  }
  return Value::table({{"name", name}, {"set", Value::table(std::move(sets))}});
}

}  // namespace

DroppedFiles::DroppedFiles(const Json& files) : files_(files) {
  for (const auto& file : files.items()) write(std::filesystem::path{file.key()}.filename());
}

DroppedFiles::~DroppedFiles() {
  std::error_code ignored;
  for (const std::filesystem::path& path : written_) std::filesystem::remove(path, ignored);
}

void DroppedFiles::write(const std::filesystem::path& path) {
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path());
  std::ofstream{path, std::ios::binary} << files_.at(path.filename().string()).get_ref<const std::string&>();
  written_.push_back(path);
}

void DroppedFiles::supply(const Document& document) {
  std::vector<std::string> missing;
  for (const std::filesystem::path& path : document.input_files()) {
    const std::string name = path.filename().string();
    if (!files_.contains(name)) {
      if (std::ranges::count(missing, name) == 0) missing.push_back(name);
    } else if (std::ranges::count(written_, path) == 0) {
      write(path);
    }
  }
  if (missing.empty()) return;
  throw InputError(
      fmt::format("The scenario reads {}, which this page has not been given.", text::listed(missing)),
      missing.size() == 1 ? "drop it on the page" : "drop them on the page");
}

std::size_t first_cell_of(const Document& document, std::size_t case_index) {
  return case_index * (document.cell_count() / std::max<std::size_t>(document.case_names().size(), 1));
}

Setup::Setup(const Json& question)
    : files_(question.at("files")),
      written_(Document::parse(question.at("scenario").get<std::string>(), std::string{kFileName})),
      changed_(written_),
      cases_(written_.case_names()) {
  files_.supply(written_);
  written_.check();
  const Value tree = written_.tree();
  Value::List cases = cases_.empty() ? Value::List{Value{}} : tree.find("cases")->items();
  if (cases_.empty()) cases_.emplace_back();

  const std::vector<Parameter> shared = parameters_in(question.at("set"));
  const Json unchanged{{"set", Json::object()}, {"kills", Json::array()}};
  bool differs = false;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const Json& all = question.at("cases");
    const auto own =
        std::ranges::find_if(all, [&](const Json& each) { return each.at("name") == cases_[index]; });
    const std::vector<Parameter> overrides = overrides_of(index, own == all.end() ? unchanged : *own, shared);
    if (overrides.empty()) continue;
    const std::string name = cases_[index].empty() ? "changed" : cases_[index] + " (changed)";
    cases[index] = with_overrides(cases[index], name, overrides);
    differs = true;
  }
  if (differs) {
    changed_ =
        Document{with_value(tree, Path{"cases"}, Value::list(std::move(cases))), std::string{kFileName}};
    changed_.erase("expect");
  }
  for (const Parameter& parameter : shared) changed_.set(parameter);
  if (differs || !shared.empty()) changed_.check();
}

std::vector<Parameter> Setup::overrides_of(std::size_t case_index, const Json& changes,
                                           const std::vector<Parameter>& shared) {
  std::vector<Parameter> overrides = parameters_in(changes.at("set"));
  const Json& kills = changes.at("kills");
  if (overrides.empty() && shared.empty() && kills.empty()) return {};
  const std::size_t first = first_cell_of(written_, case_index);
  const Value tree = written_.only(first).tree();
  const Value::List stated = tree.find("faults") != nullptr ? tree.find("faults")->items() : Value::List{};
  if (stated.empty() && kills.empty()) return overrides;

  std::vector<Parameter> settings = overrides;
  settings.insert(settings.end(), shared.begin(), shared.end());
  settings.push_back({"faults", Value::list({})});
  const Scenario before = written_.cell(first).scenario;
  Scenario after = written_.cell(first, settings).scenario;
  // A kill holds for the whole sweep of its case, so its worker has to be in the smallest fleet.
  constexpr std::size_t kMostCompared = 200;
  const std::size_t last = std::min(first_cell_of(written_, case_index + 1), first + kMostCompared);
  for (std::size_t index = first + 1; index < last && !kills.empty(); ++index) {
    Scenario other = written_.cell(index, settings).scenario;
    if (other.workers.size() < after.workers.size()) after = std::move(other);
  }

  Value::List faults = stated;
  for (std::size_t index = 0; index < faults.size(); ++index) {
    const WorkerId worker = before.faults[index].worker;
    if (worker == kNone) continue;
    const std::string& name = before.workers[worker].name;
    const std::optional<std::string> now = present_name(after, name);
    if (now && (*now != name || (faults[index].find("worker") == nullptr && after.workers.size() > 1)))
      faults[index] = with_value(faults[index], Path{"worker"}, *now);
  }
  for (const Json& kill : kills) {
    if (const auto worker = present_name(after, kill.at("worker"))) {
      faults.push_back(fault_of(kill, *worker));
    } else {
      idle_kills_.push_back({{"case", cases_[case_index]}, {"worker", kill.at("worker")}});
    }
  }
  if (faults != stated) overrides.push_back({"faults", Value::list(std::move(faults))});
  return overrides;
}

std::string Setup::case_of(const Cell& cell) const { return cases_[cell.case_index]; }

std::string Setup::key_of(const Cell& cell) const {
  if (changed_.axes().empty()) return case_of(cell);
  const std::vector<std::string> names = changed_.case_names();
  const std::string swept = names.empty() ? cell.name : cell.name.substr(names[cell.case_index].size() + 2);
  return case_of(cell).empty() ? swept : case_of(cell) + ", " + swept;
}

}  // namespace acksim::web
