// Plain consumers, from the lists of RabbitMQ's management API.
#include <algorithm>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include "models/frameworks/amqp/clients.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "validation/import/settings/broker_export.hpp"
#include "validation/import/settings/fleet.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

constexpr std::string_view kCelerysLibrary = "py-amqp";
constexpr std::string_view kDramatiqsDelays = ".DQ";

std::string text_at(const Value& table, celery::Keys path) {
  const Value* value = celery::at(table, path);
  return value != nullptr && value->is(Value::Kind::Text) ? value->text() : "";
}

/// Empty where the properties name only a driver that many libraries share.
std::string client_of(const Value& properties) {
  const std::string api = text_at(properties, {"client_api"});
  const std::string product = text_at(properties, {"product"});
  if (api == "MassTransit") return "masstransit";
  if (api == "NServiceBus") return "nservicebus";
  if (product == "aiormq") return "aio-pika";
  if (product == "Bunny") return "bunny";
  // Spring names a connection after the bean that made it.
  return boost::icontains(text_at(properties, {"connection_name"}), "ConnectionFactory#") ? "spring-amqp"
                                                                                          : "";
}

void read_connection(const Value& connection, SystemFacts& facts) {
  const Value& properties = *connection.find("client_properties");
  ConnectionFacts& read = facts.connections[text_at(connection, {"name"})];
  read = {.product = text_at(properties, {"product"}), .client = client_of(properties)};
  if (const Value* timeout = connection.find("timeout");
      timeout != nullptr && timeout->is(Value::Kind::Integer))
    read.heartbeat = std::chrono::seconds{std::clamp<std::int64_t>(timeout->integer(), 0, UINT16_MAX)};
}

/// Returns its consumer timeout in milliseconds, or 0.
std::int64_t read_consumer(const Value& consumer, SystemFacts& facts) {
  const std::string queue = text_at(consumer, {"queue", "name"});
  if (is_plumbing(queue)) return 0;
  ChannelFacts& channel = facts.channels[text_at(consumer, {"channel_details", "name"})];
  channel.connection = text_at(consumer, {"channel_details", "connection_name"});
  channel.queues.push_back(queue);
  Keys keys;
  if (const Value* window = consumer.find("prefetch_count")) keys.emplace("prefetch", plain_setting(*window));
  if (const Value* priority = celery::at(consumer, {"arguments", "x-priority"}))
    keys.emplace("consumer_priority", plain_setting(*priority));
  if (*consumer.find("ack_required") == Value{false}) keys.emplace("ack", "auto");
  if (channel.queues.size() == 1) channel.keys = keys;
  if (channel.keys != keys) {
    facts.note(fmt::format(
        "the consumers of {} share a channel but differ in their settings; those of the first hold for all",
        some_names({channel.queues.front(), queue})));
  }
  const Value* timeout = consumer.find("consumer_timeout");
  return timeout != nullptr && timeout->is(Value::Kind::Integer) ? timeout->integer() : 0;
}

const amqp::Client* client_called(std::string_view key) {
  const auto found = std::ranges::find(amqp::clients(), key, &amqp::Client::key);
  return found != amqp::clients().end() ? &*found : nullptr;
}

}  // namespace

bool read_management_list(const Value& list, const std::string& vhost, SystemFacts& facts) {
  const auto all_have = [&](const char* key) {
    return !list.items().empty() &&
           std::ranges::all_of(list.items(), [&](const Value& item) { return item.find(key) != nullptr; });
  };
  if (all_have("client_properties")) {
    for (const Value& connection : list.items()) read_connection(connection, facts);
    return true;
  }
  if (!all_have("ack_required") || !all_have("channel_details")) return false;
  std::set<std::string> hosts;
  std::set<std::int64_t> timeouts;
  for (const Value& consumer : list.items()) {
    const std::string host = text_at(consumer, {"queue", "vhost"});
    if (!vhost.empty() && host != vhost) continue;
    hosts.insert(host);
    timeouts.insert(read_consumer(consumer, facts));
  }
  if (hosts.size() > 1)
    throw InputError{"it has consumers in several vhosts: " + some_names({hosts.begin(), hosts.end()}),
                     "choose one with --vhost"};
  // Where they differ, the queues' own arguments or policies are behind that.
  timeouts.erase(0);
  if (constexpr std::int64_t kLongest = kLongestTime / 1ms; timeouts.size() == 1)
    facts.broker.emplace(
        "consumer_timeout",
        Time{std::chrono::milliseconds{std::clamp<std::int64_t>(*timeouts.begin(), 1, kLongest)}});
  return true;
}

Fleet consumers_of(SystemFacts& facts) {
  std::set<std::string> delayed;
  for (const auto& [name, channel] : facts.channels) {
    for (const std::string& queue : channel.queues) {
      if (queue.ends_with(kDramatiqsDelays))
        delayed.insert(queue.substr(0, queue.size() - kDramatiqsDelays.size()));
    }
  }
  Fleet fleet;
  for (const auto& [name, channel] : facts.channels) {
    const auto found = facts.connections.find(channel.connection);
    const ConnectionFacts connection = found != facts.connections.end() ? found->second : ConnectionFacts{};
    const std::string& queue = channel.queues.front();
    // Dramatiq's defaults account for its queue of delayed messages.
    if (connection.product == kCelerysLibrary || queue.ends_with(kDramatiqsDelays)) continue;
    FleetWorker worker{.keys = channel.keys, .queues = channel.queues, .product = connection.product};
    std::ranges::sort(worker.queues);
    if (connection.heartbeat) worker.keys.emplace("heartbeat", *connection.heartbeat);
    if (const std::string client = delayed.contains(queue) ? "dramatiq" : connection.client; !client.empty())
      worker.keys.emplace("client", client);
    worker.acks_by_hand = !worker.keys.contains("ack");
    fleet.emplace(fmt::format("{}@{:06}", queue, fleet.size()), std::move(worker));
  }
  return fleet;
}

bool knows_when_it_acks(const FleetWorker& worker) {
  const Value* key = stated_in(worker.keys, "client");
  const amqp::Client* client = key != nullptr ? client_called(to_text(*key)) : nullptr;
  // Such a library's default says nothing of a consumer that acks by hand.
  const bool defaults_to_auto = client != nullptr && client->settings.ack == amqp::AckMode::Auto;
  return worker.keys.contains("ack") || (key != nullptr && (!worker.acks_by_hand || !defaults_to_auto));
}

}  // namespace acksim::validation
