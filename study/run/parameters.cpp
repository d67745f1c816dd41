#include "study/run/parameters.hpp"

#include <algorithm>
#include <charconv>

namespace acksim {
namespace {

/// A key may hold dots itself, so every dot is tried as the end of the first.
const Value* value_at(const Value& root, std::string_view path) {
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = path.find('.', end + 1);
    std::string_view key = path.substr(0, end);
    if (key.size() > 2 && key.starts_with('"') && key.ends_with('"')) key = key.substr(1, key.size() - 2);
    const Value* child = root.find(key);
    if (root.is(Value::Kind::List)) {
      std::size_t index = SIZE_MAX;
      std::from_chars(key.data(), key.data() + key.size(), index);
      if (index < root.items().size()) child = &root.items()[index];
    }
    if (child != nullptr)
      return end == std::string_view::npos ? child : value_at(*child, path.substr(end + 1));
  }
  return nullptr;
}

bool lies_within(std::string_view path, std::string_view table) {
  return path.size() > table.size() && path.starts_with(table) && path[table.size()] == '.';
}

}  // namespace

ParameterColumns::ParameterColumns(const Document& document)
    : paths_(document.parameter_paths()), of_file_(paths_.size()) {
  // Only a case can leave a parameter alone.
  if (document.case_names().empty()) return;
  const Value tree = document.tree();
  for (std::size_t column = 0; column < paths_.size(); ++column) {
    if (const Value* found = value_at(tree, paths_[column])) of_file_[column] = *found;
  }
}

const Value* ParameterColumns::value(const Cell& cell, std::size_t column) const {
  const std::string& path = paths_[column];
  const auto own = std::ranges::find(cell.parameters, path, &Parameter::path);
  if (own != cell.parameters.end()) return &own->value;
  for (const Parameter& parameter : cell.parameters) {
    if (lies_within(path, parameter.path))
      return value_at(parameter.value, std::string_view{path}.substr(parameter.path.size() + 1));
  }
  const std::optional<Value>& inherited = of_file_[column];
  return inherited ? &*inherited : nullptr;
}

}  // namespace acksim
