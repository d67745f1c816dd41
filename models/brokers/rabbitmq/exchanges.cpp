#include "models/brokers/rabbitmq/exchanges.hpp"

#include <map>
#include <set>

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include "models/brokers/rabbitmq/kind.hpp"
#include "models/formats/syntax.hpp"

namespace acksim::rabbitmq {
namespace {

using reading::Input, reading::Output, reading::Shape, reading::Written;

enum class Routing : std::uint8_t { Direct, Topic, Fanout };
constexpr form::Choice kRoutings{{"direct", "topic", "fanout"}};
constexpr std::size_t kLongestRoutingKey = 255;

// These are checked where they stand, and used by `follow_bindings`. What they come to is written instead.
struct ExchangesForm {};
struct BindingsForm {};
struct RoutingKeyForm {};

std::string text_in(const Input& input) {
  auto text = reading::read_as<std::string>(form::Text{}, input);
  if (text.size() > kLongestRoutingKey) input.fail("AMQP allows it 255 bytes", "shorten it");
  return text;
}

void read(ExchangesForm /*form*/, const Input& input, BrokerSettings& /*broker*/) {
  input.expect(Value::Kind::Table, R"(a table such as { dlx = "fanout" })");
  for (const Value::Entry& entry : input->entries()) reading::read_choice(kRoutings, input.entry(entry));
}

void read(BindingsForm /*form*/, const Input& input, QueueSettings& /*queue*/) {
  reading::for_one_or_each(input, [](const Input& binding) {
    binding.expect_keys(syntax::words("exchange", "routing_key"));
    const Input exchange = binding.require("exchange", R"("dlx")");
    if (text_in(exchange).empty())
      exchange.fail("RabbitMQ refuses bindings to the default exchange", "name one");
    if (const auto key = binding.find("routing_key")) text_in(*key);
  });
}

void read(RoutingKeyForm /*form*/, const Input& input, QueueSettings& /*queue*/) { text_in(input); }

Written write(ExchangesForm /*form*/, const BrokerSettings& /*broker*/, const Output& /*output*/) {
  return {};
}
Written write(BindingsForm /*form*/, const QueueSettings& /*queue*/, const Output& /*output*/) { return {}; }
Written write(RoutingKeyForm /*form*/, const QueueSettings& /*queue*/, const Output& /*output*/) {
  return {};
}

Shape shape(ExchangesForm /*form*/) {
  return {R"(a table of "direct", "topic" or "fanout")",
          R"({"type": "object", "additionalProperties": {"enum": ["direct", "topic", "fanout"]}})"};
}

Shape shape(BindingsForm /*form*/) {
  return {"a list of `{ exchange, routing_key }`",
          R"({"type": ["array", "object"], "items": {"type": "object", "required": ["exchange"]}})"};
}

Shape shape(RoutingKeyForm /*form*/) { return reading::shape(form::Text{}); }

std::vector<std::string> words_in(const std::string& key) {
  std::vector<std::string> words;
  if (!key.empty()) boost::split(words, key, [](char letter) { return letter == '.'; });
  return words;
}

/// `*` stands for one word, and `#` for any number.
bool fits_topic(const std::string& pattern, const std::string& key) {
  const std::vector<std::string> words = words_in(key);
  std::vector<bool> fits(words.size() + 1);  // The pattern so far, to so many words.
  fits[0] = true;
  for (const std::string& part : words_in(pattern)) {
    std::vector<bool> next(fits.size());
    next[0] = part == "#" && fits[0];
    for (std::size_t count = 1; count < fits.size(); ++count) {
      next[count] = part == "#" ? fits[count] || next[count - 1]
                                : fits[count - 1] && (part == "*" || part == words[count - 1]);
    }
    fits = next;
  }
  return fits.back();
}

class Router {
 public:
  explicit Router(const Input& root)
      : root_(root), queues_(root.context().scenario.queues), keys_(queues_.size()) {
    if (const Value* broker = root->find("broker");
        broker != nullptr && broker->find("exchanges") != nullptr) {
      for (const Value::Entry& entry : broker->find("exchanges")->entries()) {
        const auto type = std::ranges::find(kRoutings.words, std::string_view{entry.value.text()});
        exchanges_[entry.key].routing = static_cast<Routing>(type - kRoutings.words.begin());
      }
    }
    for_each_named(root, "queues", queues_, [&](const Input& queue, QueueId id) { add_queue(queue, id); });
  }

  /// A message keeps its routing key from queue to queue, unless one of them gives it another.
  void follow_all() {
    if (std::ranges::all_of(routes_, [](const auto& route) { return route.second.exchange.empty(); })) return;
    for (const Task& task : root_.scenario().tasks) {
      for (const QueueId queue : task.queue) follow(queue, own_keys_[queue]);
      if (task.retry_queue != kNone) follow(task.retry_queue, own_keys_[task.retry_queue]);
    }
    for (const auto& [queue, route] : routes_) {
      if (keys_[queue].empty()) follow(queue, own_keys_[queue], false);
    }
  }

 private:
  struct Exchange {
    Routing routing = Routing::Direct;
    std::vector<std::pair<std::string, QueueId>> bindings;
  };

  struct Route {
    std::string exchange;
    std::optional<std::string> key;
  };

  void add_queue(const Input& queue, QueueId id) {
    const Value* own_key = queue->find("routing_key");
    own_keys_[id] = own_key != nullptr ? own_key->text() : queues_[id].name;
    if (const auto bindings = queue.find("bindings")) {
      reading::for_one_or_each(*bindings, [&](const Input& binding) {
        const Value* key = binding->find("routing_key");
        exchanges_[binding->find("exchange")->text()].bindings.emplace_back(
            key != nullptr ? key->text() : queues_[id].name, id);
      });
    }
    const Value* arguments = queue->find("arguments");
    const Value* exchange = arguments != nullptr ? arguments->find("x-dead-letter-exchange") : nullptr;
    if (exchange == nullptr) return;
    const Value* key = arguments->find("x-dead-letter-routing-key");
    routes_[id] = {exchange->text(), key != nullptr ? std::optional{key->text()} : std::nullopt};
  }

  [[noreturn]] void refuse(QueueId queue, std::string_view cause, std::string_view fix) const {
    root_.fail_at({"queues", queues_[queue].name, "arguments", "x-dead-letter-exchange"}, cause, fix);
  }

  void follow(QueueId queue, std::string key, bool goes_on = true) {
    while (routes_.contains(queue) && keys_[queue].insert(key).second) {
      const Route& route = routes_[queue];
      key = route.key.value_or(key);
      const QueueId target = target_of(queue, route.exchange, key);
      if (keys_[queue].size() > 1 && target != queues_[queue].dead_letter_queue) {
        refuse(queue, "its messages have different routing keys, and a choice of routes is not modelled",
               "add x-dead-letter-routing-key");
      }
      queue = queues_[queue].dead_letter_queue = target;
      if (!goes_on) return;
    }
  }

  [[nodiscard]] QueueId target_of(QueueId from, const std::string& name, const std::string& key) const {
    if (name.empty()) {
      const auto found = std::ranges::lower_bound(queues_, key, {}, &QueueSettings::name);
      return found != queues_.end() && found->name == key ? static_cast<QueueId>(found - queues_.begin())
                                                          : kNone;
    }
    if (!exchanges_.contains(name)) {
      refuse(
          from, fmt::format("no queue is bound to the exchange {}", excerpt(name)),
          "add bindings to the queue that it leads to, or list it in broker.exchanges if it leads nowhere");
    }
    const Exchange& exchange = exchanges_.at(name);
    std::set<QueueId> targets;
    for (const auto& [pattern, queue] : exchange.bindings) {
      const bool fits = exchange.routing == Routing::Topic ? fits_topic(pattern, key) : pattern == key;
      if (fits || exchange.routing == Routing::Fanout) targets.insert(queue);
    }
    if (targets.size() > 1) {
      refuse(
          from,
          fmt::format("it leads to {} queues, and copies of a dead letter are not modelled", targets.size()),
          "keep the binding of the queue that matters");
    }
    if (!targets.empty()) return *targets.begin();
    root_.note(fmt::format("no binding of {} fits the routing key {}, so {} discards its dead letters",
                           excerpt(name), excerpt(key), excerpt(queues_[from].name)));
    return kNone;
  }

  const Input& root_;
  std::vector<QueueSettings>& queues_;
  std::vector<std::set<std::string>> keys_;  // With which messages reach each queue.
  std::map<QueueId, std::string> own_keys_;
  std::map<QueueId, Route> routes_;
  std::map<std::string, Exchange> exchanges_;
};

}  // namespace

void declare_exchanges(reading::Declarer<BrokerSettings>& key) {
  key.only(kind())("exchanges", ExchangesForm{}, "The type of each dead-letter exchange, by name.")
      .unset(R"("direct")")
      .translated();
}

void declare_bindings(reading::Declarer<QueueSettings>& key) {
  key.only(kind())("bindings", BindingsForm{},
                   "The dead-letter exchanges that lead here. The default `routing_key` is the queue's name.")
      .unset("none")
      .translated();
  key.only(kind())("routing_key", RoutingKeyForm{},
                   "The routing key of the messages that are published to this queue.")
      .unset("its name")
      .translated();
}

void follow_bindings(const Input& root) { Router{root}.follow_all(); }

}  // namespace acksim::rabbitmq
