#include "models/formats/value.hpp"

#include <atomic>
#include <utility>
#include <variant>

#include "models/formats/quantity.hpp"

namespace acksim {

struct Value::Node {
  using Content =
      std::variant<bool, std::int64_t, double, std::string, List, Table>;  // In the order of Kind.

  Node(Content what, Place where) : content(std::move(what)), place(std::move(where)) {}
  Node(const Node&) = delete;
  Node(Node&&) = delete;
  Node& operator=(const Node&) = delete;
  Node& operator=(Node&&) = delete;
  ~Node() { const std::unique_ptr<const std::any> owned{memory.load(std::memory_order_relaxed)}; }

  Content content;
  Place place;
  mutable std::atomic<const std::any*> memory = nullptr;
};

Value::Value(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
Value::Value() : Value(table({})) {}
Value::Value(bool flag, Place place) : node_(std::make_shared<Node>(flag, std::move(place))) {}
Value::Value(std::int64_t number, Place place) : node_(std::make_shared<Node>(number, std::move(place))) {}
Value::Value(double number, Place place) : node_(std::make_shared<Node>(number, std::move(place))) {}
Value::Value(std::string text, Place place)
    : node_(std::make_shared<Node>(std::move(text), std::move(place))) {}

Value Value::list(List items, Place place) {
  return Value{std::make_shared<const Node>(std::move(items), std::move(place))};
}

Value Value::table(Table entries, Place place) {
  return Value{std::make_shared<const Node>(std::move(entries), std::move(place))};
}

Value Value::spelled(Time time) { return spell_time(time); }

Value::Kind Value::kind() const { return static_cast<Kind>(node_->content.index()); }
bool Value::boolean() const { return std::get<bool>(node_->content); }
std::int64_t Value::integer() const { return std::get<std::int64_t>(node_->content); }
const std::string& Value::text() const { return std::get<std::string>(node_->content); }
const Value::List& Value::items() const { return std::get<List>(node_->content); }
const Value::Table& Value::entries() const { return std::get<Table>(node_->content); }
const Value::Place& Value::place() const { return node_->place; }

double Value::number() const {
  return is(Kind::Integer) ? static_cast<double>(integer()) : std::get<double>(node_->content);
}

const Value* Value::find(std::string_view key) const {
  if (!is(Kind::Table)) return nullptr;
  for (const Entry& entry : entries()) {
    if (entry.key == key) return &entry.value;
  }
  return nullptr;
}

const std::any* Value::recall() const { return node_->memory.load(std::memory_order_acquire); }

const std::any* Value::remember(std::any result) const {
  auto mine = std::make_unique<const std::any>(std::move(result));
  const std::any* first = nullptr;
  return node_->memory.compare_exchange_strong(first, mine.get()) ? mine.release() : first;
}

bool operator==(const Value& left, const Value& right) { return left.node_->content == right.node_->content; }

}  // namespace acksim
