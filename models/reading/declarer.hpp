#pragma once

#include <functional>
#include <optional>
#include <type_traits>

#include "models/reading/section.hpp"

namespace acksim::reading {

template <class Member>
struct Optional : std::false_type {
  using Inner = Member;
};

template <class Held>
struct Optional<std::optional<Held>> : std::true_type {
  using Inner = Held;
};

/// Joins a field to the `read`, `write` and `shape` of its form. One that holds tables has `nest` for
/// `shape`.
template <class Member, class Form>
Field& bind(Field& field, const Form& form) {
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
  field.is_name = std::is_same_v<Form, form::Name>;
  field.is_optional = Optional<Member>::value;
  const std::type_identity<typename Optional<Member>::Inner> held;
  if constexpr (requires { nest(form, held, field); }) {
    nest(form, held, field);
  } else {
    field.shape = [form] { return shape(form); };
  }
  return field;
}

/// The `key` that a struct's `declare` is given.
template <class Struct>
class Declarer {
 public:
  /// `place` leads from the section's struct to one whose defaults hold `defaults`.
  Declarer(Section& section, const Struct& defaults, Place place, const ModelKind* owner = nullptr)
      : section_(section), defaults_(defaults), place_(place), owner_(owner) {}

  template <class Reach, class Form>
  Field& operator()(std::string_view key, Reach reach, const Form& form, std::string_view help) {
    const auto& member = std::invoke(reach, defaults_);
    return bind<std::remove_cvref_t<decltype(member)>>(add(key, help, &member), form);
  }

  /// For a form that is given the whole struct.
  template <class Form>
  Field& operator()(std::string_view key, const Form& form, std::string_view help) {
    return bind<Struct>(add(key, help, &defaults_), form);
  }

  /// The keys of a member stand in this same table.
  template <class Member>
  void include(Member Struct::* member) {
    Declarer<Member> key{section_, defaults_.*member, place_, owner_};
    Member::declare(key);
  }

  /// For the keys of a struct that a model keeps among this one's `models`.
  template <class Settings>
  Declarer<Settings> of_model() {
    static const Settings kDefaults{};
    const Place place{.defaults = &kDefaults,
                      .edit = [](void* outer) -> void* {
                        return &static_cast<Struct*>(outer)->models.template edit<Settings>();
                      },
                      .get = [](const void* outer) -> const void* {
                        return &static_cast<const Struct*>(outer)->models.template get<Settings>();
                      }};
    return {section_, kDefaults, place, owner_};
  }

  /// All its keys stand in this same table.
  template <class Settings>
  void include() {
    Declarer<Settings> key = of_model<Settings>();
    Settings::declare(key);
  }

  /// For keys that are refused with any other broker or framework.
  Declarer only(const ModelKind& owner) { return {section_, defaults_, place_, &owner}; }

  /// A table whose keys fill this same struct.
  template <class Declare>
  Field& table(std::string_view name, std::string_view help, Declare declare) {
    Declarer key{section_.add_table(name, help), defaults_, place_};
    Field& field = section_.last();
    field.owner = owner_;
    declare(key);
    return field;
  }

  void accept(const PastedTable& pasted) { section_.accept(pasted); }
  void accept_translated(std::string_view pattern) { section_.translated_names = pattern; }

 private:
  Field& add(std::string_view key, std::string_view help, const void* member) {
    Field& field = section_.add(key, help, place_, member);
    field.owner = owner_;
    return field;
  }

  Section& section_;
  const Struct& defaults_;
  Place place_;
  const ModelKind* owner_;
};

}  // namespace acksim::reading
