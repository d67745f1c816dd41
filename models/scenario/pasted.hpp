#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "models/reading/input.hpp"

namespace acksim::reading {

/// In which scenarios a value that is not harmless changes the outcome.
enum class Matters : std::uint8_t {
  Always,
  RetryMeetsCut,
  RetryMeetsCutBefore53,  // Since then task_publish_retry_policy overrides these.
  RetryMeetsFullQueue,
  GroupsDiffer,
  Deduplication,
};

/// "workers on Redis differ in it"; empty for Always.
std::string_view words_for(Matters matters);

/// Real keys of RabbitMQ or Celery that are not modelled. They may be pasted into a scenario only where
/// they cannot change its outcome.
struct PastedKeys {
  form::Pasted table;
  std::string_view names;     // Parted by blanks. One that ends in "*" stands for all that begin so.
  std::string_view harmless;  // The values that change nothing, parted by blanks; "*" is any.
  std::string_view fix;       // For any other value.
  Matters matters = Matters::Always;
  bool is_local = false;  // An address, secret, file or piece of code, which no other machine may be given.
};

std::span<const PastedKeys> pasted_keys();

/// Null if the key is modelled or not real.
const PastedKeys* find_pasted(form::Pasted table, std::string_view key);
bool is_harmless(const PastedKeys& keys, std::string_view value);

/// The words of `names` or `harmless`.
std::vector<std::string_view> split_words(std::string_view text);

/// These three are for the tables of queue arguments, task options, settings and transport options. A key
/// that only stands for another, or that holds a table, does not count as modelled.
bool is_modelled(form::Pasted table, std::string_view key);
bool is_real(form::Pasted table, std::string_view key);
/// It is modelled, or it would have to be.
bool changes_outcomes(form::Pasted table, std::string_view key, const Value& value);

/// Fails at `input` if the key is not real, or always matters with this value. `modelled` are the table's
/// other keys.
void check_pasted(form::Pasted table, const Input& input, std::string_view key, std::string_view value,
                  std::vector<std::string_view> modelled);

/// A flag and its value, however they were joined: "--pool=solo", "-Psolo", "--pool solo", or two items.
struct Flag {
  std::string_view name;
  std::string_view value;
  std::size_t item = 0;
};

std::vector<Flag> split_flags(const Value& list);

/// What a table or a list of flags that has been read holds beside its modelled and its local keys, for a
/// real worker. `given` may be null.
Value portable_keys(form::Pasted table, const Value* given);

/// "redis://" for a result backend's address, without what may hold a password. "disabled" for none.
std::string backend_scheme(std::string_view address);

}  // namespace acksim::reading
