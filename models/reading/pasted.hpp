#pragma once

#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "models/reading/input.hpp"

namespace acksim {
class Description;
}

namespace acksim::reading {

/// Something about the whole scenario.
struct Condition {
  std::string_view words;  // Reads on from "where": "a task retries and a fault cuts a connection".
  bool (*holds)(const Input& entry, const Description& description, std::uint32_t group);
};

/// Real keys of a broker or a framework that are not modelled. They may be pasted into a scenario only where
/// they cannot change its outcome.
struct PastedKeys {
  std::string_view names;     // Parted by blanks. One that ends in "*" stands for all that begin so.
  std::string_view harmless;  // The values that change nothing, parted by blanks; "*" is any.
  std::string_view fix;       // For any other value.
  const Condition* matters_if = nullptr;  // Null is always.
  bool is_local = false;  // An address, secret, file or piece of code, which no other machine may be given.
  bool names_broker = false;  // Its value has to be an address of the scenario's broker.

  [[nodiscard]] bool is_harmless(std::string_view value) const;
};

/// The real keys that one table of a scenario takes beside its declared ones.
class PastedTable {
 public:
  PastedTable(std::string_view name, std::span<const PastedKeys> rows);

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] std::span<const PastedKeys> rows() const { return rows_; }

  /// Null if the key is modelled or not real.
  [[nodiscard]] const PastedKeys* find(std::string_view key) const;

  /// Fails at `input` if the key is not real, or always matters with this value. `modelled` are the table's
  /// other keys.
  void check(const Input& input, std::string_view key, std::string_view value,
             std::vector<std::string_view> modelled) const;

  /// Fails for an entry of `table` that matters to this group in this scenario.
  void check_conditions(const Input& table, const Description& description, std::uint32_t group) const;

  /// Whether a real worker on another machine may be given it.
  [[nodiscard]] bool is_portable(std::string_view key) const;

 private:
  std::string_view name_;
  std::span<const PastedKeys> rows_;
  std::unordered_map<std::string_view, const PastedKeys*> index_;
};

inline constexpr std::string_view kRemoveIt = "remove it; the prediction is then for a system without it";

/// The broker that an address such as "redis://host" names, if it is one of these.
const BrokerKind* broker_at(std::string_view address, std::span<const BrokerKind* const> brokers);

/// The words of `names` or `harmless`.
std::vector<std::string_view> split_words(std::string_view text);

}  // namespace acksim::reading
