#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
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
/// Null if the key is missing or None.
const Value* stated_in(const Keys& keys, std::string_view key);

struct QueueFacts {
  Keys keys;
  Keys arguments;
  std::vector<std::string> notes;
};

/// One worker's replies to `celery inspect`.
struct WorkerFacts {
  std::optional<Keys> settings;
  std::optional<Value> stats;
  std::optional<Value::List> active_queues;  // As `task_queues` has them.
  std::map<std::string, Keys> registered;    // The attributes of each task.
};

/// A line of a Procfile that starts a worker.
struct WorkerCommand {
  std::string name;
  Value line;
};

/// A task as `acksim-lab capture` found it in the application.
struct CapturedTask {
  Keys attributes;
  std::set<std::string> own;  // Those that it states, and does not take from the settings.
  std::string queue;          // Where the application's router sent it.
};

/// The consumers of one channel, as RabbitMQ's management API lists them.
struct ChannelFacts {
  std::string connection;
  std::vector<std::string> queues;
  Keys keys;  // Of a plain consumer: its prefetch, its priority, and `ack` if that is automatic.
};

struct ConnectionFacts {
  std::string product;  // As the library names itself.
  std::string client;   // The key of that library, if acksim has one.
  std::optional<Time> heartbeat;
};

/// What says which broker it is, from the weakest: a variable or a flag can override the settings.
enum class BrokerEvidence : std::uint8_t { Application, Settings, Command, Connection };

/// What the files of settings say of a system.
struct SystemFacts {
  Keys broker;
  std::map<BrokerEvidence, Value> transports;  // The scheme of an address, and no more of it.
  std::map<std::string, QueueFacts> queues;    // Of a definitions export.
  /// What that broker would make of a further queue, declared with these keys. Empty without an export.
  std::function<QueueFacts(const std::string& name, const Value& declared)> describe_queue;
  std::map<std::string, Keys> sqs_attributes;  // By the queue's name in SQS.
  Keys sqs_creation_attributes;                // Of the queues that Celery creates there.
  // The names of these two hold addresses, and are never written.
  std::map<std::string, ChannelFacts> channels;
  std::map<std::string, ConnectionFacts> connections;
  std::map<std::string, WorkerFacts> workers;
  std::vector<WorkerCommand> commands;
  std::int64_t schedulers = 0;      // The lines that start `celery beat`.
  std::optional<Keys> application;  // Its settings, where it was loaded without a worker.
  std::map<std::string, CapturedTask> tasks;
  std::string celery_version;
  std::map<std::string, std::string> answered_queues;  // By task, where no file tells.
  std::string default_queue = "celery";
  std::vector<std::string> notes;

  void note(std::string sentence);
  void name_broker(BrokerEvidence evidence, const Value& address);
  /// Those of the first worker that told them, or else the application's. Null if no file has any.
  [[nodiscard]] const Keys* usual_settings() const;
};

/// JSON that holds no measurements, a printed reply of `celery inspect`, or a Procfile.
bool may_hold_settings(const Source& source);

/// False for JSON of some other kind. `vhost` picks one of a definitions export's several.
bool read_settings(const Source& source, const std::string& vhost, SystemFacts& facts);

// definitions.cpp
void read_definitions(nlohmann::json definitions, const std::string& vhost, SystemFacts& facts);

// consumers.cpp
/// A reply of /api/consumers or /api/connections. False if it is neither.
bool read_management_list(const Value& list, const std::string& vhost, SystemFacts& facts);

// sqs_attributes.cpp
/// The output of `aws sqs get-queue-attributes`. False if it is something else.
bool read_sqs_attributes(const Value& reply, SystemFacts& facts);
/// Those that change the outcome, as a scenario has them.
Keys kept_sqs_attributes(const Value& attributes);

// procfile.cpp
bool is_procfile(const Source& source);
void read_procfile(const Source& source, SystemFacts& facts);

// routing.cpp
/// Where the settings send a task.
std::string queue_of_task(const SystemFacts& facts, const std::string& task);
/// Nothing if code decides, or a route that Celery has masked.
std::optional<std::string> route_of_task(const SystemFacts& facts, const std::string& task);
/// One of the application's settings, by today's name. Null if no file states it.
const Value* setting_of(const SystemFacts& facts, std::string_view key);

// registered.cpp
/// Every task that a worker or the application has listed.
std::set<std::string> known_tasks(const SystemFacts& facts);
/// What its decorator states. What it takes from the settings is left to them, so that they can be changed.
Keys options_of_task(const SystemFacts& facts, const std::string& task);

/// A setting's value. A table is left out, since it may hold anything.
Value plain_setting(const Value& value);

/// "4.2.5" for "4.2.5+rc.1".
std::string release_of(std::string_view version);

}  // namespace acksim::validation
