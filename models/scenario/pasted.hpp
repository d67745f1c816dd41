#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "models/scenario/input.hpp"

namespace acksim::reading {

/// Real keys of RabbitMQ or Celery that are not modelled. They may be pasted into a scenario only where
/// they cannot change its outcome.
struct PastedKeys {
  form::Pasted table;
  std::string_view names;     // Parted by blanks. One that ends in "*" stands for all that begin so.
  std::string_view harmless;  // The values that change nothing, parted by blanks; "*" is any.
  std::string_view fix;       // For any other value.
};

std::span<const PastedKeys> pasted_keys();

/// The words of `names` or `harmless`.
std::vector<std::string_view> split_words(std::string_view text);

/// These three are for the tables of queue arguments, task options, settings and transport options. A key
/// that only stands for another, or that holds a table, does not count as modelled.
bool is_modelled(form::Pasted table, std::string_view key);
bool is_real(form::Pasted table, std::string_view key);
/// It is modelled, or it would have to be.
bool changes_outcomes(form::Pasted table, std::string_view key, const Value& value);

/// Fails at `input` unless the key is real and harmless with this value. `modelled` are the table's other
/// keys.
void check_pasted(form::Pasted table, const Input& input, std::string_view key, std::string_view value,
                  std::vector<std::string_view> modelled);

/// Whether the word after this flag of `celery worker` is its value.
bool takes_a_value(std::string_view flag);

}  // namespace acksim::reading
