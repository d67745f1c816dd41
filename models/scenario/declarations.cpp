// Turns each struct's `declare` into a Section, and reads and writes the forms that hold other structs.
#include <algorithm>
#include <type_traits>

#include <fmt/format.h>

#include "models/formats/conflict_error.hpp"
#include "models/formats/limits.hpp"
#include "models/reading/section.hpp"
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
  check_for_conflict([&] { finish(input, object); });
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
    read(form::Table{}, input.item(index), list[index]);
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
    if constexpr (std::is_same_v<Struct, WorkerGroup>) input.context().group = &list[index];
    read(form::Table{}, entry, list[index]);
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

namespace {

template <class Member>
struct Optional : std::false_type {
  using Inner = Member;
};

template <class Held>
struct Optional<std::optional<Held>> : std::true_type {
  using Inner = Held;
};

template <class Member, class Form>
void bind_value(Field& field, const Form& form) {
  field.read = [form](const Input& input, void* address) {
    Member& member = *static_cast<Member*>(address);
    if constexpr (!Optional<Member>::value) {
      read(form, input, member);
    } else if (!input.is_none()) {
      read(form, input, member.emplace());
    }
  };
  field.write = [form](const void* address, const Output& output) -> Written {
    const Member& member = *static_cast<const Member*>(address);
    if constexpr (Optional<Member>::value) {
      return member ? write(form, *member, output) : std::nullopt;
    } else {
      return write(form, member, output);
    }
  };
}

template <class Member, class Form>
Field& bind(Field& field, const Form& form) {
  bind_value<Member>(field, form);
  field.is_name = std::is_same_v<Form, form::Name>;
  field.is_optional = Optional<Member>::value;
  if constexpr (std::is_same_v<Form, form::Table>) {
    field.nesting = Nesting::Table;
    field.section = &section_of<typename Optional<Member>::Inner>();
  } else if constexpr (std::is_same_v<Form, form::Tables> || std::is_same_v<Form, form::Named>) {
    field.nesting = std::is_same_v<Form, form::Tables> ? Nesting::List : Nesting::ByName;
    field.section = &section_of<typename Member::value_type>();
  } else if constexpr (std::is_same_v<Form, form::Moment>) {
    field.shape = [] { return Shape{"a time, or a point in a message's life", shape(form::Span{}).schema}; };
    field.section = &section_of<FaultPoint>();
  } else {
    field.shape = [form] { return shape(form); };
  }
  return field;
}

/// The `key` that a struct's `declare` is given.
template <class Struct>
class Declarer {
 public:
  Declarer(Section& section, Struct& defaults, form::Scope scope)
      : section_(section), defaults_(defaults), scope_(scope) {}

  template <class Reach, class Form>
  Field& operator()(std::string_view key, Reach reach, const Form& form, std::string_view help) {
    auto& member = std::invoke(reach, defaults_);
    return bind<std::remove_reference_t<decltype(member)>>(section_.add(key, help, &member).only(scope_),
                                                           form);
  }

  /// For a form that is given the whole struct.
  template <class Form>
  Field& operator()(std::string_view key, const Form& form, std::string_view help) {
    return bind<Struct>(section_.add(key, help, &defaults_).only(scope_), form);
  }

  /// The keys of a member stand in this same table.
  template <class Member>
  void include(Member Struct::* member, form::Scope scope = form::Scope::Everywhere) {
    Declarer<Member> key{section_, defaults_.*member, scope};
    Member::declare(key);
  }

  /// A table whose keys fill this same struct.
  template <class Declare>
  Field& table(std::string_view name, std::string_view help, Declare declare) {
    Declarer key{section_.add_table(name, help), defaults_, form::Scope::Everywhere};
    declare(key);
    return section_.last();
  }

  void accept(form::Pasted pasted) { section_.accept(pasted); }

 private:
  Section& section_;
  Struct& defaults_;
  form::Scope scope_;
};

template <class Struct>
const Section& section_of() {
  static Struct defaults;
  static const Section kSection = [] {
    Section section{&defaults};
    Declarer<Struct> key{section, defaults, form::Scope::Everywhere};
    Struct::declare(key);
    return section;
  }();
  return kSection;
}

}  // namespace

const Section& scenario_section() { return section_of<Scenario>(); }

void read_scenario(const Value& root, const std::filesystem::path& folder, Scenario& scenario) {
  Context context{.scenario = scenario, .folder = folder};
  read(form::Table{}, Input{root, context}, scenario);
}

}  // namespace acksim::reading

namespace acksim {

Value to_value(const Scenario& scenario) { return reading::scenario_section().write(&scenario, {scenario}); }

Value to_resolved_value(const Scenario& scenario) {
  return reading::scenario_section().write(&scenario, {.scenario = scenario, .resolved = true});
}

}  // namespace acksim
