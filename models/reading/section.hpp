#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string_view>

#include "models/reading/forms.hpp"

namespace acksim::reading {

class Section;

/// What stands under a key that has keys of its own.
enum class Nesting : std::uint8_t { None, Table, List, ByName };

/// One declared key.
struct Field {
  std::string_view key;
  std::string_view help;
  std::ptrdiff_t offset = 0;  // Of its member in the section's struct.
  std::function<void(const Input&, void* member)> read;
  std::function<Written(const void* member, const Output&)> write;
  std::function<Shape()> shape;
  Nesting nesting = Nesting::None;
  const Section* section = nullptr;

  form::Scope scope = form::Scope::Everywhere;
  bool is_required = false;
  bool is_name = false;      // Its default index means nothing, so it is always written.
  bool is_optional = false;  // It takes "none".
  std::string_view default_words;
  std::string_view original;

  Field& required();
  /// Describes a default that is no plain value.
  Field& unset(std::string_view words);
  Field& only(form::Scope where);
  /// It is the real system's name for this key of the table around it. It is read, and never written.
  Field& alias_of(std::string_view other);
};

/// The keys of one table, and so the way between that table and a struct.
class Section {
 public:
  /// `defaults` is the struct as its initialisers leave it, and outlives the section.
  explicit Section(const void* defaults) : defaults_(defaults) {}

  /// Reads the entries in the order of their declarations.
  void read(const Input& table, void* object) const;
  [[nodiscard]] Value write(const void* object, const Output& output) const;

  [[nodiscard]] const std::deque<Field>& fields() const { return fields_; }
  [[nodiscard]] form::Pasted pasted() const { return pasted_; }
  /// For the manual: nothing where the default is no one value, or is described in words.
  [[nodiscard]] Written plain_default(const Field& field) const;

  /// `member` lies inside the defaults.
  Field& add(std::string_view key, std::string_view help, const void* member);
  /// A table whose keys fill this same struct.
  Section& add_table(std::string_view key, std::string_view help);
  Field& last() { return fields_.back(); }
  void accept(form::Pasted pasted) { pasted_ = pasted; }

 private:
  void read_other(const Input& entry) const;

  const void* defaults_;
  std::deque<Field> fields_;
  std::vector<std::string_view> keys_;
  std::vector<std::unique_ptr<Section>> tables_;
  form::Pasted pasted_ = form::Pasted::None;
};

/// The keys of a whole scenario; see declarations.cpp.
const Section& scenario_section();

/// Reads and checks one cell. Sample files are looked for in `folder`.
void read_scenario(const Value& root, const std::filesystem::path& folder, Scenario& scenario);

}  // namespace acksim::reading
