#include "models/frameworks/celery/translation/names.hpp"

#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "models/formats/suggest.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"

namespace acksim::celery {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;  // Today's, and the old in lower case.

// Celery's table of old names, in celery/app/defaults.py: each group of settings has a prefix, and these
// settings have names of their own.
constexpr auto kOldPrefixes = std::to_array<Renaming>({
    {"task_", "celery_"},
    {"worker_", "celeryd_"},
    {"beat_", "celerybeat_"},
    {"result_", "celery_result_"},
    {"event_", "celery_event_"},
    {"redis_", "celery_redis_"},
    {"cache_", "celery_cache_"},
    {"security_", "celery_security_"},
    {"elasticsearch_", "celery_elasticsearch_"},
    {"couchbase_", "celery_couchbase_"},
    {"arangodb_", "celery_arangodb_"},
    {"mongodb_", "celery_mongodb_"},
});

constexpr auto kOldNames = std::to_array<Renaming>({
    {"accept_content", "celery_accept_content"},
    {"imports", "celery_imports"},
    {"include", "celery_include"},
    {"timezone", "celery_timezone"},
    {"result_accept_content", "result_accept_content"},
    {"result_cache_max", "celery_max_cached_results"},
    {"result_expires", "celery_task_result_expires"},
    {"database_url", "celery_result_dburi"},
    {"database_engine_options", "celery_result_engine_options"},
    {"database_short_lived_sessions", "celery_result_db_short_lived_sessions"},
    {"database_table_names", "celery_result_db_tablenames"},
    {"task_compression", "celery_message_compression"},
    {"task_eager_propagates", "celery_eager_propagates_exceptions"},
    {"task_protocol", "celery_task_protocol"},
    {"task_publish_retry", "celery_task_publish_retry"},
    {"task_publish_retry_policy", "celery_task_publish_retry_policy"},
    {"task_send_sent_event", "celery_send_task_sent_event"},
    {"task_serializer", "celery_task_serializer"},
    {"task_soft_time_limit", "celeryd_task_soft_time_limit"},
    {"task_time_limit", "celeryd_task_time_limit"},
    {"worker_direct", "celery_worker_direct"},
    {"worker_disable_rate_limits", "celery_disable_rate_limits"},
    {"worker_enable_remote_control", "celery_enable_remote_control"},
    {"worker_lost_wait", "celeryd_worker_lost_wait"},
    {"worker_redirect_stdouts", "celery_redirect_stdouts"},
    {"worker_redirect_stdouts_level", "celery_redirect_stdouts_level"},
    {"worker_send_task_events", "celery_send_events"},
});

constexpr std::string_view kDjangoPrefix = "celery_";

/// A name that differs by no more than this share of its letters is a slip, and not the application's own.
constexpr double kSlip = 0.1;

bool is_real(std::string_view name) {
  if (is_among(name, declared_settings())) return true;
  // Those that are refused with any value are there only to say what is meant.
  const reading::PastedKeys* keys = pasted_settings().find(name);
  return keys != nullptr && !keys->harmless.empty();
}

bool can_matter(std::string_view name) {
  const reading::PastedKeys* keys = pasted_settings().find(name);
  return keys == nullptr || keys->harmless != "*" || is_among(name, declared_settings());
}

std::string old_name(const std::string& modern) {
  const auto* own = std::ranges::find(kOldNames, modern, &Renaming::first);
  if (own != kOldNames.end()) return std::string{own->second};
  for (const auto& [prefix, old] : kOldPrefixes) {
    if (modern.starts_with(prefix)) return std::string{old} + modern.substr(prefix.size());
  }
  return modern;
}

/// The names that a key in capitals could stand for, whether or not they are real.
std::vector<std::string> readings_of(const std::string& lower) {
  std::vector<std::string> names;
  for (const auto& [modern, old] : kOldNames) {
    if (lower == old) names.emplace_back(modern);
  }
  for (const auto& [prefix, old] : kOldPrefixes) {
    if (lower.starts_with(old)) names.push_back(std::string{prefix} + lower.substr(old.size()));
  }
  names.push_back(lower);
  return names;
}

/// `celery inspect conf` always gives these two, and the application's own keys among Celery's.
bool is_whole_conf(const Value& settings) {
  return settings.find("deprecated_settings") != nullptr && settings.find("include") != nullptr;
}

/// Every application that works names its broker in a way that it reads.
Spelling spelling_of(const Value& settings) {
  const bool is_old = settings.find("BROKER_URL") != nullptr;
  if (is_old == (settings.find("CELERY_BROKER_URL") != nullptr)) return Spelling::Any;
  return is_old ? Spelling::Old : Spelling::Django;
}

void refuse_slip(const reading::Input& entry) {
  const std::string lower = boost::to_lower_copy(std::string{entry.key()});
  std::vector<std::string> names = readings_of(lower);
  if (lower.starts_with(kDjangoPrefix)) names.push_back(lower.substr(kDjangoPrefix.size()));
  for (const std::string& name : names) {
    if (const auto meant = nearest(name, declared_settings(), kSlip))
      entry.fail("Celery has no such setting", fmt::format("did you mean {}? If not, remove it", *meant));
  }
}

}  // namespace

SettingName setting_name(std::string_view written) {
  if (!is_in_capitals(written)) return {std::string{written}};
  const std::string lower = boost::to_lower_copy(std::string{written});
  if (boost::to_upper_copy(lower) != written) return {lower, Spelling::Unknown};
  const bool is_django = lower.starts_with(kDjangoPrefix) && is_real(lower.substr(kDjangoPrefix.size()));
  for (std::string& name : readings_of(lower)) {
    if (is_real(name) && old_name(name) == lower)
      return {std::move(name), is_django ? Spelling::Any : Spelling::Old};
  }
  if (is_django) return {lower.substr(kDjangoPrefix.size()), Spelling::Django};
  return {lower, Spelling::Unknown};
}

bool has_other_names(const Value& settings) {
  return std::ranges::any_of(settings.entries(), is_in_capitals, &Value::Entry::key) ||
         is_whole_conf(settings);
}

std::optional<InputError> why_unread(std::string_view key, const Value& settings) {
  const auto [modern, spelling] = setting_name(key);
  if (spelling == Spelling::Unknown || (is_whole_conf(settings) && !is_real(modern)))
    return InputError{"acksim knows no such setting of Celery's", "remove it"};
  const Spelling in_use = spelling_of(settings);
  if (spelling == Spelling::Any || in_use == Spelling::Any || spelling == in_use || !can_matter(modern))
    return std::nullopt;
  return InputError{
      in_use == Spelling::Old
          ? "an application that reads BROKER_URL ignores Django's names"
          : "an application that reads CELERY_BROKER_URL ignores the names from before Celery 4",
      fmt::format("write {}", modern)};
}

Value with_modern_names(const reading::Input& settings) {
  Value::Table kept;
  const Value::Entry* first_of_one_spelling = nullptr;
  for (const Value::Entry& written : settings->entries()) {
    const reading::Input entry = settings.entry(written);
    settings.context().attempt([&] {
      const auto [modern, spelling] = setting_name(written.key);
      if (const auto why = why_unread(written.key, *settings)) {
        if (!is_real(modern)) refuse_slip(entry);
        return entry.note(fmt::format("{}, so it changes nothing here", why->cause()));
      }
      if (spelling != Spelling::Any && can_matter(modern)) {
        if (first_of_one_spelling == nullptr) first_of_one_spelling = &written;
        if (setting_name(first_of_one_spelling->key).spelling != spelling) {
          entry.fail(fmt::format("Celery reads either this or {}, and never both old names and Django's",
                                 first_of_one_spelling->key),
                     fmt::format("remove those that your application ignores, or write {}", modern));
        }
      }
      const auto same = std::ranges::find(kept, modern, &Value::Entry::key);
      if (same == kept.end()) return kept.push_back({modern, written.value});
      if (same->value != written.value && can_matter(modern))
        entry.fail(fmt::format("{} has another value under another name", modern), "keep one of the two");
    });
  }
  return Value::table(std::move(kept), settings->place());
}

}  // namespace acksim::celery
