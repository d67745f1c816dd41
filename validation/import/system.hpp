#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "models/formats/value.hpp"
#include "validation/import/source.hpp"

namespace acksim::validation {

/// Keys of a scenario with their values, in order of name.
using Keys = std::map<std::string, Value, std::less<>>;

Value table_of(const Keys& keys);

struct QueueFacts {
  Keys keys;
  Keys arguments;
  std::vector<std::string> notes;
};

struct WorkerFacts {
  std::optional<std::int64_t> concurrency;
  std::optional<Keys> settings;  // Unset until its configuration has been read.
  std::vector<std::string> queues;
  std::string pool;  // Empty if no file says.
  std::optional<Keys> pool_autoscale;
  std::optional<std::int64_t> window;  // As it stood.
};

/// What the files of settings say of a system. It holds only keys that a scenario has, so no secret.
struct SystemFacts {
  Keys broker;
  std::map<std::string, QueueFacts> queues;
  std::map<std::string, WorkerFacts> workers;
  std::map<std::string, Keys> task_options;                 // By task; "*" is all.
  std::vector<std::pair<std::string, std::string>> routes;  // A task, or a pattern with *, and its queue.
  std::string default_queue = "celery";
  std::vector<std::string> declared_queues;  // What a worker consumes unless it is told otherwise.
  bool has_definitions = false;
  std::vector<std::string> notes;
};

/// Where the configuration sends a task.
std::string queue_of_task(const SystemFacts& facts, const std::string& task);

/// What the files of settings give a task as its `options`.
Keys options_of_task(const SystemFacts& facts, const std::string& task);

/// A definitions export, or the output of `celery inspect`. `vhost` picks one of an export's several.
void read_settings(const Source& source, const std::string& vhost, SystemFacts& facts);

void read_definitions(const nlohmann::json& definitions, const std::string& vhost, SystemFacts& facts);

bool is_celery_conf(const nlohmann::json& reply);

/// One worker's reply to `inspect conf`, `stats` or `active_queues`. False if it is none of them.
bool read_inspect_reply(const std::string& worker, const nlohmann::json& reply, SystemFacts& facts);

/// A setting's value. One that is no plain number, flag, text or list of those is left out, since it may
/// hold anything.
Value setting_from(const nlohmann::json& json);

/// "4.2.5" for "4.2.5+rc.1".
std::string release_of(std::string_view version);

}  // namespace acksim::validation
