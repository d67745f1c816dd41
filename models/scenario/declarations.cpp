// Turns each struct's `declare` into a Section, and reads and writes the forms that hold other structs.
#include "models/scenario/declarations.hpp"

#include <algorithm>
#include <type_traits>

#include <fmt/format.h>

#include "models/catalog/kinds.hpp"
#include "models/formats/conflict_error.hpp"
#include "models/formats/limits.hpp"
#include "models/reading/declarer.hpp"
#include "models/scenario/consistency.hpp"
#include "models/scenario/writer.hpp"

namespace acksim::reading {
namespace {

template <class Struct>
const Section& section_of();

void check_size(const Input& input, std::size_t size) {
  if (size > limits::kEntries) {
    input.fail(fmt::format("{} entries are past the limit of {}", size, limits::kEntries), "use fewer");
  }
}

void check_name(const Input& entry) {
  const std::string_view name = entry.key();
  const auto is_control = [](char letter) { return static_cast<unsigned char>(letter) < 0x20; };
  if (name.empty() || name.size() > limits::kNameBytes || std::ranges::any_of(name, is_control)) {
    entry.fail(fmt::format("a name has 1 to {} bytes, and no control characters", limits::kNameBytes),
               "rename it");
  }
}

}  // namespace

template <class Struct>
void read(form::Table /*form*/, const Input& input, Struct& object) {
  section_of<Struct>().read(input, &object);
  if (input.context().errors.empty()) check_for_conflict([&] { finish(input, object); });
}

template <class Struct>
Written write(form::Table /*form*/, const Struct& object, const Output& output) {
  return section_of<Struct>().write(&object, output);
}

template <class Struct>
void read(form::Tables /*form*/, const Input& input, std::vector<Struct>& list) {
  if (!input->is(Value::Kind::List)) {
    input.mismatch("a list of tables",
                   fmt::format("head each one with double brackets: [[{}]]", input.path()));
  }
  check_size(input, input->items().size());
  list.resize(input->items().size());
  for (std::size_t index = 0; index < list.size(); ++index)
    input.context().attempt([&] { read(form::Table{}, input.item(index), list[index]); });
}

template <class Struct>
Written write(form::Tables /*form*/, const std::vector<Struct>& list, const Output& output) {
  Value::List items;
  for (const Struct& item : list) items.push_back(section_of<Struct>().write(&item, output));
  return Value::list(std::move(items));
}

template <class Struct>
void read(form::Named /*form*/, const Input& input, std::vector<Struct>& list) {
  const auto refuse = [&](const Input& wrong) {
    wrong.mismatch("a table with a name", fmt::format("head each one with its name: [{}.NAME]", input.key()));
  };
  if (!input->is(Value::Kind::Table)) refuse(input);
  check_size(input, input->entries().size());
  std::vector<const Value::Entry*> sorted;
  sorted.reserve(input->entries().size());
  for (const Value::Entry& entry : input->entries()) sorted.push_back(&entry);
  std::ranges::sort(sorted, {}, &Value::Entry::key);
  // All names come first, since a queue may refer to a later one.
  list.resize(sorted.size());
  for (std::size_t index = 0; index < list.size(); ++index) list[index].name = sorted[index]->key;
  for (std::size_t index = 0; index < list.size(); ++index) {
    const Input entry = input.entry(*sorted[index]);
    if (!entry->is(Value::Kind::Table)) refuse(entry);
    check_name(entry);
    if constexpr (std::is_same_v<Struct, WorkerGroup>) {
      list[index].kind = catalog::framework_kinds().front();
      input.context().group = &list[index];
    }
    input.context().attempt([&] { read(form::Table{}, entry, list[index]); });
  }
}

template <class Struct>
Written write(form::Named /*form*/, const std::vector<Struct>& list, Output output) {
  Value::Table entries;
  for (const Struct& item : list) {
    if constexpr (std::is_same_v<Struct, WorkerGroup>) output.group = &item;
    entries.push_back({item.name, section_of<Struct>().write(&item, output)});
  }
  return Value::table(std::move(entries));
}

template <class Struct>
void nest(form::Table /*form*/, std::type_identity<Struct> /*held*/, Field& field) {
  field.nesting = Nesting::Table;
  field.section = &section_of<Struct>();
}

template <class Form, class Struct>
  requires std::is_same_v<Form, form::Tables> || std::is_same_v<Form, form::Named>
void nest(Form /*form*/, std::type_identity<std::vector<Struct>> /*held*/, Field& field) {
  field.nesting = std::is_same_v<Form, form::Tables> ? Nesting::List : Nesting::ByName;
  field.section = &section_of<Struct>();
}

static void nest(form::Moment /*form*/, std::type_identity<Fault> /*held*/, Field& field) {
  field.shape = [] { return Shape{"a time, or a point in a message's life", shape(form::Span{}).schema}; };
  field.section = &section_of<FaultPoint>();
}

static void read(form::Moment /*form*/, const Input& input, Fault& fault) {
  if (input->is(Value::Kind::Table)) {
    read(form::Table{}, input, fault.at_point.emplace());
  } else {
    fault.at = read_as<Time>(form::Span{}, input);
  }
}

static Written write(form::Moment /*form*/, const Fault& fault, const Output& output) {
  if (fault.at) return output.time(*fault.at);
  if (!fault.at_point) return std::nullopt;
  // With its defaults, since a point is hard to read without them.
  return write(form::Table{}, *fault.at_point, Output{.scenario = output.scenario, .resolved = true});
}

using Uses = std::vector<workload::ResourceUse>;

static void nest(form::Uses /*form*/, std::type_identity<Uses> /*held*/, Field& field) {
  field.shape = [] { return Shape{"a table, or a list of them", R"({"type": "array"})"}; };
  field.is_optional = true;
  field.section = &section_of<workload::ResourceUse>();
}

static void read(form::Uses /*form*/, const Input& input, Uses& uses) {
  if (input->is(Value::Kind::List)) return read(form::Tables{}, input, uses);
  if (!input.is_none()) read(form::Table{}, input, uses.emplace_back());
}

static Written write(form::Uses /*form*/, const Uses& uses, const Output& output) {
  if (uses.empty()) return std::nullopt;
  return uses.size() == 1 ? write(form::Table{}, uses.front(), output) : write(form::Tables{}, uses, output);
}

namespace {

template <class Kind>
struct KindForm {
  std::span<const Kind* const> kinds;

  [[nodiscard]] form::Choice choice() const {
    form::Choice keys;
    std::ranges::transform(kinds, keys.words.begin(), &Kind::key);
    return keys;
  }

  friend void read(KindForm form, const Input& input, const Kind*& kind) {
    kind = form.kinds[read_choice(form.choice(), input)];
  }

  friend Written write(KindForm form, const Kind* kind, const Output& /*output*/) {
    return (kind != nullptr ? kind : form.kinds.front())->key();
  }

  friend Shape shape(KindForm form) { return reading::shape(form.choice()); }
};

template <class Struct>
void declare_keys(Declarer<Struct>& key) {
  Struct::declare(key);
}

void declare_keys(Declarer<BrokerSettings>& key) {
  key("kind", &BrokerSettings::kind, KindForm<BrokerKind>{catalog::broker_kinds()}, "Which broker it is.")
      .decisive();
  BrokerSettings::declare(key);
  for (const BrokerKind* broker : catalog::broker_kinds()) broker->declare(key);
}

void declare_keys(Declarer<QueueSettings>& key) {
  for (const BrokerKind* broker : catalog::broker_kinds()) broker->declare(key);
  QueueSettings::declare(key);
}

void declare_keys(Declarer<Task>& key) {
  Task::declare(key);
  for (const FrameworkKind* framework : catalog::framework_kinds()) framework->declare(key);
}

void declare_keys(Declarer<WorkerGroup>& key) {
  key("kind", &WorkerGroup::kind, KindForm<FrameworkKind>{catalog::framework_kinds()},
      "A plain consumer, or a framework's worker.")
      .decisive();
  WorkerGroup::declare(key);
  for (const FrameworkKind* framework : catalog::framework_kinds())
    framework->declare(key, catalog::broker_kinds());
}

template <class Struct>
const Section& section_of() {
  static Struct defaults;
  static const Section kSection = [] {
    Section section{&defaults};
    Declarer<Struct> key{section, defaults, {&defaults}};
    declare_keys(key);
    return section;
  }();
  return kSection;
}

}  // namespace

const Section& scenario_section() { return section_of<Scenario>(); }

void read_scenario(const Value& root, const std::filesystem::path& folder, Scenario& scenario) {
  Context context{.scenario = scenario,
                  .folder = folder,
                  .root = &scenario_section(),
                  .brokers = catalog::broker_kinds()};
  scenario.broker.kind = context.brokers.front();
  // Tasks and workflows name each other, and the tasks are read first.
  if (const Value* workflows = root.find("workflows");
      workflows != nullptr && workflows->is(Value::Kind::Table)) {
    for (const Value::Entry& entry : workflows->entries()) scenario.workflows.emplace_back().name = entry.key;
    std::ranges::sort(scenario.workflows, {}, &workload::Workflow::name);
  }
  Value plain = root;
  for (const FrameworkKind* framework : catalog::framework_kinds()) framework->translate(plain, context);
  context.attempt([&] { read(form::Table{}, Input{plain, context}, scenario); });
  context.raise_errors();
}

Value translated(Value root, std::vector<std::string>* notes) {
  Scenario unread;
  const std::filesystem::path folder;
  Context context{.scenario = unread, .folder = folder, .brokers = catalog::broker_kinds(), .notes = notes};
  for (const FrameworkKind* framework : catalog::framework_kinds()) framework->translate(root, context);
  return root;
}

}  // namespace acksim::reading

namespace acksim {

Value to_value(const Scenario& scenario) {
  Value::Table entries = reading::scenario_section().write(&scenario, {scenario}).entries();
  // These are part of the arrivals already.
  std::erase_if(entries, [](const Value::Entry& entry) {
    return entry.key == "traffic_scale" || entry.key == "profiles";
  });
  return Value::table(std::move(entries));
}

Value to_resolved_value(const Scenario& scenario) {
  return reading::scenario_section().write(&scenario, {.scenario = scenario, .resolved = true});
}

}  // namespace acksim
