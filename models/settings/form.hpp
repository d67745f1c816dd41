#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sim/time.hpp"

/// The forms that a setting's value may take. A struct of settings lists its keys in a static `declare`:
///
///     key("prefetch", &Settings::prefetch, form::Whole{.most = 65535}, "What it means.");
///
/// The member's initialiser is the default. That one line drives the reader, the writer, the JSON Schema and
/// the reference page; see models/reading/section.hpp. An optional member also takes "none".
namespace acksim::form {

inline constexpr std::int64_t kBillion = 1'000'000'000;

struct Flag {};
struct Text {};

struct Whole {
  std::int64_t least = 0;
  std::int64_t most = kBillion;
  bool or_none = false;  // "none" is kUnlimited.
};

struct Number {
  double least = 0;
  double most = 1e9;
};

/// One time.
struct Span {
  Time least{};
  bool or_never = false;
  Time bare{};  // The unit of a bare number, if one is allowed.
  bool zero_is_never = false;
};

/// One of these words, which stand in the order of an enum's values.
struct Choice {
  std::array<std::string_view, 8> words;
};

/// The words that `name_of` has for an enum.
template <class Enum>
Choice words_up_to(Enum last) {
  Choice choice;
  for (std::size_t index = 0; index <= static_cast<std::size_t>(last); ++index) {
    choice.words.at(index) = name_of(static_cast<Enum>(index));
  }
  return choice;
}

/// A version, no older than this.
struct Release {
  int major = 0;
  int minor = 0;
};

/// A time for each message: one, a list that repeats, or a distribution.
struct Times {
  bool or_never = false;
};

// One value or a list of them.
struct Spans {};
struct Wholes {
  Whole each;
};

// A list, or a column of a file.
struct Numbers {};
struct Instants {
  bool or_never = false;
};

/// The name of something that the scenario declares; it is read into an index.
enum class Name : std::uint8_t { Queue, Resource, Group, Task, Workflow, Worker, Profile };
struct QueueNames {};
struct TaskNames {};

// A struct with keys of its own, a list of them, or a table of them by name.
struct Table {};
struct Tables {};
struct Named {};

// Values with a syntax of their own. A model can add such forms in its own folder.
struct Arrivals {};
struct CostValue {};
struct Steps {};
struct Keys {};
struct BeatSchedule {};
struct WallClock {};
struct Uses {};
struct Rate {};
struct Amount {};

// Keys that fill several members, and so are given the whole struct.
struct During {};
struct Moment {};

}  // namespace acksim::form
