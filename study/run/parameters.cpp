#include "study/run/parameters.hpp"

#include <algorithm>

#include "models/formats/path.hpp"

namespace acksim {
namespace {

bool lies_within(std::string_view path, std::string_view table) {
  return path.size() > table.size() && path.starts_with(table) && path[table.size()] == '.';
}

}  // namespace

ParameterColumns::ParameterColumns(const Document& document)
    : paths_(document.parameter_paths()), of_file_(paths_.size()) {
  // A sweep sets its paths in every cell; only a case can leave one at its default.
  if (document.case_names().empty()) return;
  const Value tree = document.tree();
  const Value translated = document.translated_tree();
  for (std::size_t column = 0; column < paths_.size(); ++column) {
    for (const Value* table : {&tree, &translated}) {
      if (const Value* found = value_at(*table, parse_path(paths_[column]))) of_file_[column] = *found;
    }
  }
}

const Value* ParameterColumns::value(const Cell& cell, std::size_t column) const {
  const std::string& path = paths_[column];
  const auto own = std::ranges::find(cell.parameters, path, &Parameter::path);
  if (own != cell.parameters.end()) return &own->value;
  for (const Parameter& parameter : cell.parameters) {
    if (lies_within(path, parameter.path))
      return value_at(parameter.value, parse_path(path.substr(parameter.path.size() + 1)));
  }
  const std::optional<Value>& inherited = of_file_[column];
  return inherited ? &*inherited : nullptr;
}

std::vector<std::string> swept_paths(const Document& document) {
  std::vector<std::string> paths;
  for (const Axis& axis : document.axes()) paths.push_back(axis.path);
  return paths;
}

std::string short_label(const std::string& path, const std::vector<std::string>& paths, bool is_heading) {
  const std::size_t dot = path.rfind('.');
  if (dot == std::string::npos) return path;
  const std::string_view table = std::string_view{path}.substr(0, dot);
  const auto ends_alike = [&](const std::string& other) { return other.ends_with(path.substr(dot)); };
  if (std::ranges::count_if(paths, ends_alike) > 1) return path;
  if (table.ends_with(".settings") || table.ends_with(".options") || table.ends_with(".arguments") ||
      table.ends_with("_options")) {
    return path.substr(dot + 1);
  }
  if (!is_heading) return path;
  // "count" alone would not say of what.
  return path.ends_with(".count") ? path.substr(0, path.find('.')) + " count" : path.substr(dot + 1);
}

}  // namespace acksim
