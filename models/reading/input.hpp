#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "models/formats/value.hpp"
#include "models/settings/scenario.hpp"

/// The inside of the scenario reader and writer.
namespace acksim::reading {

class Section;

/// What is known while one cell is read.
struct Context {
  Scenario& scenario;                                      // As far as it has been read.
  const std::filesystem::path& folder;                     // Of its sample files.
  const Section* root = nullptr;                           // The keys of the top level.
  std::span<const BrokerKind* const> brokers;              // All that there are.
  const WorkerGroup* group = nullptr;                      // Whose table is being read.
  std::unordered_map<std::string_view, WorkerId> workers;  // Filled when the first one is looked up.
  double messages = 0;                                     // These are totals so far, for the limits.
  std::size_t sample_rows = 0;
  std::size_t profile_steps = 0;
  std::size_t slots = 0;
  std::size_t consumers = 0;
  std::vector<std::string>* notes = nullptr;  // For standard error, if anybody asks for them.
  std::vector<InputError> errors;
  bool has_only_conflicts = true;
  bool has_given_up = false;  // Whatever it read next would go wrong only because of these errors.

  /// Takes one step of reading. Its error is kept, so that all can be told at once. False if it fails.
  template <class Step>
  bool attempt(Step step) {
    try {
      if (!has_given_up) step();
      return !has_given_up;
    } catch (const InputError& error) {
      keep(error);
      return false;
    }
  }

  void keep(const InputError& error);
  /// Throws the errors that were kept, in the order of their lines.
  void raise_errors();
};

/// A value, and the way to it for the sake of errors. It must not outlive the input that it came from.
class Input {
 public:
  Input(const Value& root, Context& context) : value_(&root), context_(&context) {}

  const Value& operator*() const { return *value_; }
  const Value* operator->() const { return value_; }
  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] const Scenario& scenario() const { return context_->scenario; }
  [[nodiscard]] const Input& parent() const { return *parent_; }
  [[nodiscard]] const Input& root() const { return parent_ != nullptr ? parent_->root() : *this; }
  [[nodiscard]] std::string_view key() const { return key_; }

  /// "tasks.job.failures.0.kind", as `--set` takes it.
  [[nodiscard]] std::string path() const;

  [[nodiscard]] Input entry(const Value::Entry& entry) const { return {entry.value, *this, entry.key, 0}; }
  [[nodiscard]] Input item(std::size_t index) const { return {value_->items()[index], *this, {}, index}; }
  [[nodiscard]] std::optional<Input> find(std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const { return value_->find(key) != nullptr; }
  /// The entry, which the table must have. `example` is a value for it.
  [[nodiscard]] Input require(std::string_view key, std::string_view example) const;

  [[nodiscard]] bool is_none() const;
  /// Fails unless the value is of this kind. `wanted` describes it: "a list of times".
  void expect(Value::Kind kind, std::string_view wanted) const;
  /// Fails unless the value is a table with none but these keys.
  void expect_keys(std::span<const std::string_view> keys, std::span<const std::string_view> more = {}) const;
  /// The one entry whose key is among `kinds`.
  [[nodiscard]] Input one_of(std::span<const std::string_view> kinds) const;

  /// What `parse` gives, with this place added to its errors.
  template <class Parse>
  auto parsed(Parse parse) const {
    try {
      return parse();
    } catch (const InputError& error) {
      fail(error.cause(), error.fix());
    }
  }

  /// Tells the user "PATH: REMARK", without refusing anything.
  void note(std::string_view remark) const;

  /// The error reads "PATH: CAUSE".
  [[noreturn]] void fail(std::string_view cause, std::string_view fix) const;
  /// At the value that `below` leads to, or as far as that path exists.
  [[noreturn]] void fail_at(std::initializer_list<std::string_view> below, std::string_view cause,
                            std::string_view fix) const;
  /// "expected WANTED, not VALUE".
  [[noreturn]] void mismatch(std::string_view wanted, std::string_view fix = {}) const;
  /// For an entry whose key is not among `known`.
  [[noreturn]] void unknown(std::span<const std::string_view> known) const;

 private:
  Input(const Value& value, const Input& parent, std::string_view key, std::size_t index)
      : value_(&value), context_(parent.context_), parent_(&parent), key_(key), index_(index) {}

  const Value* value_;
  Context* context_;
  const Input* parent_ = nullptr;
  std::string_view key_;
  std::size_t index_ = 0;
};

/// Calls `use` on each item of a list, which must not be empty, or else on the value itself.
template <class Use>
void for_one_or_each(const Input& input, Use use) {
  if (!input->is(Value::Kind::List)) {
    use(input);
    return;
  }
  if (input->items().empty()) input.fail("the list is empty", "list at least one value, or remove the key");
  for (std::size_t index = 0; index < input->items().size(); ++index) use(input.item(index));
}

/// Calls `use` with each table under `key` that was read into `list`, and with its index there.
template <class Named, class Use>
void for_each_named(const Input& root, std::string_view key, const std::vector<Named>& list, Use use) {
  const std::optional<Input> tables = root.find(key);
  if (!tables) return;
  for (const Value::Entry& entry : (*tables)->entries()) {
    const auto found = std::ranges::lower_bound(list, entry.key, {}, &Named::name);
    use(tables->entry(entry), static_cast<std::uint32_t>(found - list.begin()));
  }
}

/// How a scenario is being written.
struct Output {
  const Scenario& scenario;
  bool resolved = false;  // With the defaults, and in seconds; see `to_resolved_value`.
  const WorkerGroup* group = nullptr;

  [[nodiscard]] Value time(Time time) const;
  [[nodiscard]] Value times(std::span<const Time> times) const;
  [[nodiscard]] Value none() const;
};

}  // namespace acksim::reading
