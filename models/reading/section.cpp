#include "models/reading/section.hpp"

#include <algorithm>

#include <boost/container/small_vector.hpp>
#include <fmt/format.h>

#include "models/formats/conflict_error.hpp"
#include "models/formats/suggest.hpp"
#include "models/formats/syntax.hpp"

namespace acksim::reading {
namespace {

const void* member_of(const void* object, const Field& field) {
  return static_cast<const std::byte*>(field.place.get(object)) + field.offset;
}

void* member_of(void* object, const Field& field) {
  return static_cast<std::byte*>(field.place.edit(object)) + field.offset;
}

bool applies(const Field& field, const Scenario& scenario, const WorkerGroup* group) {
  return field.owner == nullptr || field.owner == scenario.broker.kind ||
         (group != nullptr && field.owner == group->kind);
}

[[noreturn]] void refuse_for_other_kind(const ModelKind& owner, const Input& entry) {
  const Context& context = entry.context();
  if (std::ranges::count(context.brokers, &owner) > 0) {
    entry.fail(fmt::format("it applies only to {}, and the broker is {}", owner.name(),
                           context.scenario.broker.kind->name()),
               "remove it");
  }
  const FrameworkKind& framework = *context.group->kind;
  const std::string_view own_key = framework.own_key_for(entry.key());
  entry.fail(fmt::format("it applies only to {}, and this is a {}", owner.name(), framework.noun()),
             !own_key.empty()             ? fmt::format("use {} instead", own_key)
             : entry.parent().has("kind") ? "remove it"
                                          : fmt::format(R"(add kind = "{}", or remove it)", owner.key()));
}

void read_alias(const Field& field, const Input& entry, void* member) {
  const Output output{entry.scenario()};
  const Written before = field.write(member, output);
  field.read(entry, member);
  if (entry.parent().parent().has(field.original) && field.write(member, output) != before) {
    entry.fail(fmt::format("it contradicts {}", field.original), "keep one of the two");
  }
}

/// The path from this table to a key that belongs in a table below it.
std::string path_below(const Section& section, std::string_view key) {
  for (const Field& field : section.fields()) {
    if (field.section == nullptr) continue;
    const auto& below = field.section->fields();
    const bool has_it = std::ranges::find(below, key, &Field::key) != below.end();
    const std::string rest = has_it ? std::string{key} : path_below(*field.section, key);
    const char* between = field.nesting == Nesting::ByName ? ".NAME."
                          : field.nesting == Nesting::List ? ".0."
                                                           : ".";
    if (!rest.empty()) return fmt::format("{}{}{}", field.key, between, rest);
  }
  return "";
}

}  // namespace

Field& Field::required() {
  is_required = true;
  return *this;
}

Field& Field::decisive() {
  is_decisive = true;
  return *this;
}

Field& Field::translated() {
  is_translated = true;
  return *this;
}

Field& Field::unset(std::string_view words) {
  default_words = words;
  return *this;
}

Field& Field::only(const ModelKind& kind) {
  owner = &kind;
  return *this;
}

Field& Field::alias_of(std::string_view other) {
  original = other;
  return *this;
}

Field& Section::add(std::string_view key, std::string_view help, Place place, const void* member) {
  keys_.push_back(key);
  const std::ptrdiff_t offset =
      static_cast<const std::byte*>(member) - static_cast<const std::byte*>(place.defaults);
  return fields_.emplace_back(Field{.key = key, .help = help, .place = place, .offset = offset});
}

Section& Section::add_table(std::string_view key, std::string_view help) {
  Section* table = tables_.emplace_back(std::make_unique<Section>(defaults_)).get();
  Field& field = add(key, help, {defaults_}, defaults_);
  field.read = [table](const Input& input, void* object) { table->read(input, object); };
  field.write = [table](const void* object, const Output& output) { return table->write(object, output); };
  field.nesting = Nesting::Table;
  field.section = table;
  return *table;
}

std::size_t Section::index_of(std::string_view key, const Scenario& scenario,
                              const WorkerGroup* group) const {
  std::size_t found = keys_.size();
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    if (keys_[index] != key) continue;
    if (applies(fields_[index], scenario, group) || (found == keys_.size() && !is_pasted(key))) found = index;
  }
  return found;
}

void Section::read(const Input& table, void* object) const {
  table.expect(Value::Kind::Table, "a table");
  Context& context = table.context();
  boost::container::small_vector<const Value::Entry*, 32> given(keys_.size(), nullptr);
  for (const Value::Entry& entry : table->entries()) {
    const std::size_t index = index_of(entry.key, table.scenario(), context.group);
    if (index == keys_.size()) {
      context.attempt([&] { read_other(table.entry(entry)); });
    } else {
      given[index] = &entry;
    }
  }
  std::size_t index = 0;
  for (const Field& field : fields_) {
    const Value::Entry* found = given[index++];
    if (found == nullptr && !field.is_required) continue;
    if (!context.attempt([&] { read_field(field, table, found, object); }) && field.is_decisive)
      context.has_given_up = true;
  }
}

void Section::read_field(const Field& field, const Input& table, const Value::Entry* found, void* object) {
  if (found == nullptr) {
    const std::string words = field.key == "duration" ? R"(a time such as "200ms")" : field.shape().words;
    table.fail(fmt::format("{} is missing", field.key), fmt::format("add {}: {}", field.key, words));
  }
  const Input entry = table.entry(*found);
  if (!applies(field, table.scenario(), table.context().group))
    check_for_conflict([&] { refuse_for_other_kind(*field.owner, entry); });
  if (field.original.empty()) {
    field.read(entry, member_of(object, field));
  } else {
    read_alias(field, entry, member_of(object, field));
  }
}

void Section::read_other(const Input& entry) const {
  std::vector<std::string_view> known = keys_;
  if (this == entry.context().root)
    known.insert(known.end(), syntax::kDocumentKeys.begin(), syntax::kDocumentKeys.end());
  if (const std::string below = path_below(*this, entry.key());
      !below.empty() && !nearest(entry.key(), known)) {
    entry.fail("unknown key", fmt::format("did you mean {}?", below));
  }
  if (pasted_ != nullptr) {
    pasted_->check(entry, entry.key(), to_text(*entry), std::move(known));
    return;
  }
  // TOML puts a line at the end of a file into the table before it.
  if (this != entry.context().root && is_among(entry.key(), entry.context().root->keys_) &&
      !nearest(entry.key(), known)) {
    entry.fail("unknown key", "it belongs at the top level: move it above the first [table]");
  }
  entry.unknown(known);
}

Written Section::plain_default(const Field& field) const {
  const bool has_none =
      field.is_required || field.is_translated || !field.original.empty() || field.section != nullptr;
  if (has_none || !field.default_words.empty()) return std::nullopt;
  return field.write(member_of(defaults_, field), Output{Scenario{}});
}

Value Section::write(const void* object, const Output& output) const {
  Value::Table entries;
  for (const Field& field : fields_) {
    if (field.is_translated || !field.original.empty() || !applies(field, output.scenario, output.group) ||
        &fields_[index_of(field.key, output.scenario, output.group)] != &field)
      continue;
    const Written value = field.write(member_of(object, field), output);
    const auto is_default = [&] { return value == field.write(member_of(defaults_, field), output); };
    if (output.resolved || (value && (field.is_required || field.is_name || !is_default()))) {
      entries.push_back({std::string{field.key}, value ? *value : output.none()});
    }
  }
  return Value::table(std::move(entries));
}

}  // namespace acksim::reading
