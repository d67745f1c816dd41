#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "models/reading/input.hpp"

// The names of Celery's settings. It reads today's in every application, and beside them either those from
// before Celery 4 or, with `namespace="CELERY"` as in Django, today's in capitals behind that prefix.
namespace acksim::celery {

enum class Spelling : std::uint8_t { Any, Old, Django, Unknown };

struct SettingName {
  std::string modern;
  Spelling spelling = Spelling::Any;  // Of the applications that read it.
};

inline bool is_in_capitals(std::string_view key) { return !key.empty() && key[0] >= 'A' && key[0] <= 'Z'; }

/// It takes every name in lower case as today's.
SettingName setting_name(std::string_view written);

/// Whether a table of settings needs `with_modern_names`.
bool has_other_names(const Value& settings);

/// Why Celery would not read this key of that table, and what to write instead. Nothing if it would.
std::optional<InputError> why_unread(std::string_view key, const Value& settings);

/// The settings that Celery reads, each by today's name.
Value with_modern_names(const reading::Input& settings);

/// Today's names of all that acksim models; see keys.cpp.
std::span<const std::string_view> declared_settings();

}  // namespace acksim::celery
