#include "app/python/columns.hpp"

#include <algorithm>
#include <map>

#include <pybind11/numpy.h>

#include "models/formats/input_error.hpp"

namespace acksim::python {
namespace {

using Setting = std::optional<Value>;

enum class BlockType : std::uint8_t { Real, Integer, Flag, Object };

BlockType type_of(const ResultColumn& column) {
  const auto all = [&](auto test) {
    return std::ranges::all_of(column.settings, [&](const Setting& value) { return value && test(*value); });
  };
  switch (column.field.kind) {
    case FieldKind::Number: return BlockType::Real;
    case FieldKind::Integer: return BlockType::Integer;
    case FieldKind::Flag: return BlockType::Flag;
    case FieldKind::Text: return BlockType::Object;
    case FieldKind::Setting: break;
  }
  if (all([](const Value& value) { return value.is(Value::Kind::Integer); })) return BlockType::Integer;
  if (all([](const Value& value) { return value.is(Value::Kind::Boolean); })) return BlockType::Flag;
  return all([](const Value& value) { return value.is_number(); }) ? BlockType::Real : BlockType::Object;
}

/// Lists and tables become text, which pandas can group by.
py::object python_setting(const Setting& value) {
  if (!value) return py::none();
  switch (value->kind()) {
    case Value::Kind::Boolean: return py::bool_(value->boolean());
    case Value::Kind::Integer: return py::int_(value->integer());
    case Value::Kind::Real: return py::float_(value->number());
    default: return python_text(to_text(*value));
  }
}

template <class Number>
void fill(Number* out, const ResultColumn& column) {
  for (const double number : column.numbers) *out++ = static_cast<Number>(number);
  for (const Setting& value : column.settings) {
    if (value->is(Value::Kind::Boolean)) {
      *out++ = static_cast<Number>(value->boolean());
    } else {
      *out++ = value->is(Value::Kind::Integer) ? static_cast<Number>(value->integer())
                                               : static_cast<Number>(value->number());
    }
  }
}

void fill(py::object* out, const ResultColumn& column) {
  for (std::size_t row = 0; row < column.texts.size(); ++row) {
    const bool repeats = row > 0 && column.texts[row] == column.texts[row - 1];
    out[row] = repeats ? out[row - 1] : python_text(column.texts[row]);
  }
  std::ranges::transform(column.settings, out, python_setting);
}

/// The array takes the vector's memory over.
template <class Item>
py::array array_of(std::vector<Item>& items) {
  auto kept = std::make_unique<std::vector<Item>>(std::move(items));
  const py::capsule owner(kept.get(), [](void* vector) { delete static_cast<std::vector<Item>*>(vector); });
  const std::vector<Item>& owned = *kept.release();
  return py::array_t<Item>(std::ssize(owned), owned.data(), owner);
}

template <class Item>
void add_block(py::list& blocks, std::span<const ResultColumn> columns, std::vector<py::ssize_t>& positions) {
  if (positions.empty()) return;
  const auto rows = std::ssize(columns.front().texts);
  // pybind11 2.10 knows no array of objects, so NumPy is told the type by name.
  py::dtype type("O");
  if constexpr (std::is_arithmetic_v<Item>) type = py::dtype::of<Item>();
  py::array block(type, {std::ssize(positions), rows});
  auto* out = static_cast<Item*>(block.mutable_data());
  for (const py::ssize_t position : positions) {
    fill(out, columns[static_cast<std::size_t>(position)]);
    out += rows;
  }
  blocks.append(py::make_tuple(block, array_of(positions)));
}

double seconds_or_nan(Time time) {
  return time < kNever ? std::chrono::duration<double>(time).count() : kNoSample;
}

template <class Enum>
std::vector<std::string_view> names_up_to(Enum last) {
  std::vector<std::string_view> names;
  for (int value = 0; value <= static_cast<int>(last); ++value)
    names.push_back(name_of(static_cast<Enum>(value)));
  return names;
}

}  // namespace

std::optional<double> number_in(std::string_view path, std::string_view text) {
  const std::string_view key = path.substr(path.rfind('.') + 1);
  const bool is_name =
      key == "title" || key == "name" || key.ends_with("queue") || key == "worker" || key == "workers";
  if (text == "never" && !is_name) return HUGE_VAL;
  if (is_name || text.find_first_of("-.0123456789") != 0 || parse_number(text)) return std::nullopt;
  try {
    return text.find('/') == text.npos ? seconds(parse_time(text)) : parse_rate(text);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

py::tuple blocks_of(std::vector<ResultColumn> columns) {
  for (ResultColumn& column : columns) {
    for (Setting& value : column.settings) {
      if (!value || !value->is(Value::Kind::Text)) continue;
      if (const auto number = number_in(column.field.name, value->text())) value = Value{*number};
    }
  }
  py::tuple names(columns.size());
  std::map<BlockType, std::vector<py::ssize_t>> positions;
  for (std::size_t position = 0; position < columns.size(); ++position) {
    names[position] = python_text(columns[position].field.name);
    positions[type_of(columns[position])].push_back(static_cast<py::ssize_t>(position));
  }
  py::list blocks;
  add_block<double>(blocks, columns, positions[BlockType::Real]);
  add_block<std::int64_t>(blocks, columns, positions[BlockType::Integer]);
  add_block<bool>(blocks, columns, positions[BlockType::Flag]);
  add_block<py::object>(blocks, columns, positions[BlockType::Object]);
  return py::make_tuple(names, blocks);
}

std::int32_t AttemptColumns::Category::code_of(const std::string& name) {
  const auto [entry, is_new] = known.try_emplace(name, static_cast<std::int32_t>(names.size()));
  if (is_new) names.push_back(name);
  return entry->second;
}

void AttemptColumns::begin_cell(const Cell& cell) {
  const auto learn = [](Category& category, const auto& named) {
    category.by_id.clear();
    for (const auto& item : named) category.by_id.push_back(category.code_of(item.name));
  };
  cell_name_ = cell.name;
  learn(cell_, std::span{&cell, 1});
  learn(worker_, cell.scenario.workers);
  learn(task_, cell.scenario.tasks);
  learn(queue_, cell.scenario.queues);
}

void AttemptColumns::add(const Cell& cell, std::int64_t replication, std::span<const Attempt> rows) {
  if (replication < replication_ || cell.name != cell_name_) begin_cell(cell);
  replication_ = replication;
  for (const Attempt& row : rows) {
    cell_.add(0);
    run_.push_back(replication);
    message_.push_back(row.message);
    worker_.add(row.worker);
    retries_.push_back(row.retries);
    redelivered_.push_back(row.redelivered ? 1 : 0);
    published_.push_back(seconds_or_nan(row.published));
    started_.push_back(seconds_or_nan(row.started));
    committed_.push_back(seconds_or_nan(row.committed));
    finished_.push_back(seconds_or_nan(row.finished));
    outcome_.push_back(static_cast<std::int8_t>(row.outcome));
    task_.add(row.task);
    queue_.add(row.queue);
    parent_.push_back(row.parent != 0 ? row.parent : std::nan(""));
    fate_.push_back(static_cast<std::int8_t>(row.fate));
  }
}

py::dict AttemptColumns::release(bool name_cells) {
  const auto coded = [](Category& category) {
    return py::make_tuple(array_of(category.codes), category.names);
  };
  py::dict columns;
  if (name_cells) columns["cell"] = coded(cell_);
  columns["run"] = array_of(run_);
  columns["message"] = array_of(message_);
  columns["worker"] = coded(worker_);
  columns["retries"] = array_of(retries_);
  columns["redelivered"] = array_of(redelivered_).view("bool");
  columns["published"] = array_of(published_);
  columns["started"] = array_of(started_);
  columns["committed"] = array_of(committed_);
  columns["finished"] = array_of(finished_);
  columns["outcome"] = py::make_tuple(array_of(outcome_), names_up_to(Outcome::Killed));
  columns["task"] = coded(task_);
  columns["queue"] = coded(queue_);
  columns["fate"] = py::make_tuple(array_of(fate_), names_up_to(Fate::Lost));
  columns["parent"] = array_of(parent_);
  return columns;
}

}  // namespace acksim::python
