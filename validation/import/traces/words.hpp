#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "models/protocol/vocabulary.hpp"

// The words in a table's fields, in any letter case. Errors are InputErrors without a place.
namespace acksim::validation {

/// Knows our outcomes, Celery's states, the usual words of other job queues, and those that the user gives.
class OutcomeWords {
 public:
  /// Each is "WORD=OUTCOME".
  explicit OutcomeWords(std::span<const std::string> mapping);
  Outcome operator()(std::string_view word);

 private:
  std::map<std::string, Outcome, std::less<>> meanings_;
};

/// Remembers what the short words of one column meant, since a few of them fill millions of rows.
template <class Meaning>
class WordCache {
 public:
  Meaning operator()(std::string_view word, auto&& read) {
    if (word.size() >= sizeof(Letters)) return read(word);
    Letters letters{.low = 1};  // So that no word is all zeros, like an empty slot.
    for (const char letter : word)
      letters = {letters.high << 8U | letters.low >> 56U,
                 letters.low << 8U | static_cast<unsigned char>(letter)};
    auto& [known, meaning] = slots_.at((letters.high ^ letters.low) * 0x9e37'79b9'7f4a'7c15 >> 56U);
    if (known != letters) {
      meaning = read(word);
      known = letters;
    }
    return meaning;
  }

 private:
  struct Letters {
    std::uint64_t high = 0;
    std::uint64_t low = 0;
    friend bool operator==(const Letters&, const Letters&) = default;
  };
  std::array<std::pair<Letters, Meaning>, 256> slots_{};
};

/// An empty field is false.
bool read_flag(std::string_view word);
/// A number loses its decimals, and an empty field is run 1.
std::string read_run_name(std::string_view field);
Fate read_fate(std::string_view word);
TaskState read_task_state(std::string_view word);

}  // namespace acksim::validation
