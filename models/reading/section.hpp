#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string_view>

#include "models/contract/kinds.hpp"
#include "models/reading/forms.hpp"
#include "models/reading/pasted.hpp"

namespace acksim::reading {

/// What stands under a key that has keys of its own.
enum class Nesting : std::uint8_t { None, Table, List, ByName };

/// The way from a section's struct to the one that holds a key's member: the same, or a model's settings.
struct Place {
  const void* defaults = nullptr;
  void* (*edit)(void* outer) = [](void* outer) { return outer; };
  const void* (*get)(const void* outer) = [](const void* outer) { return outer; };
};

/// One declared key.
struct Field {
  std::string_view key;
  std::string_view help;
  Place place;
  std::ptrdiff_t offset = 0;  // Of its member in that struct.
  std::function<void(const Input&, void* member)> read;
  std::function<Written(const void* member, const Output&)> write;
  std::function<Shape()> shape;
  Nesting nesting = Nesting::None;
  const Section* section = nullptr;

  const ModelKind* owner = nullptr;     // With any other broker or framework it is refused.
  const PastedTable* pasted = nullptr;  // The real words that its value may hold beside the modelled ones.
  bool is_required = false;
  bool is_name = false;      // Its default index means nothing, so it is always written.
  bool is_optional = false;  // It takes "none".
  bool is_decisive = false;
  bool is_translated = false;
  std::string_view default_words;
  std::string_view original;

  Field& required();
  /// Other keys mean different things by its value, so after an error in it no more is read.
  Field& decisive();
  /// Its framework's `translate` has put it into other keys, so it is never written.
  Field& translated();
  /// Describes a default that is no plain value.
  Field& unset(std::string_view words);
  Field& only(const ModelKind& kind);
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
  [[nodiscard]] const PastedTable* pasted() const { return pasted_; }
  /// For the manual: nothing where the default is no one value, or is described in words.
  [[nodiscard]] Written plain_default(const Field& field) const;

  /// `member` lies inside the defaults of `place`.
  Field& add(std::string_view key, std::string_view help, Place place, const void* member);
  /// A table whose keys fill this same struct.
  Section& add_table(std::string_view key, std::string_view help);
  Field& last() { return fields_.back(); }
  void accept(const PastedTable& pasted) { pasted_ = &pasted; }

  std::string_view translated_names;  // For the schema: a pattern for other spellings of its keys.

 private:
  static void read_field(const Field& field, const Input& table, const Value::Entry* found, void* object);
  void read_other(const Input& entry) const;
  /// Several brokers can declare one key, and the scenario's own then reads it. The count of keys if none
  /// does.
  [[nodiscard]] std::size_t index_of(std::string_view key, const Scenario& scenario,
                                     const WorkerGroup* group) const;
  [[nodiscard]] bool is_pasted(std::string_view key) const {
    return pasted_ != nullptr && pasted_->find(key) != nullptr;
  }

  const void* defaults_;
  std::deque<Field> fields_;
  std::vector<std::string_view> keys_;
  std::vector<std::unique_ptr<Section>> tables_;
  const PastedTable* pasted_ = nullptr;
};

}  // namespace acksim::reading
