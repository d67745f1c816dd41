#pragma once

#include "models/contract/kinds.hpp"

namespace acksim::amqp {

class Kind final : public FrameworkKind {
 public:
  [[nodiscard]] std::string_view key() const override { return "amqp"; }
  [[nodiscard]] std::string_view name() const override { return "plain consumers"; }
  [[nodiscard]] std::string_view noun() const override { return "plain consumer"; }

  // keys.cpp
  void declare(reading::Declarer<Task>& /*key*/) const override {}
  void declare(reading::Declarer<WorkerGroup>& key,
               std::span<const BrokerKind* const> brokers) const override;
  [[nodiscard]] std::string_view own_key_for(std::string_view /*foreign_key*/) const override { return {}; }
  void translate(Value& /*root*/, reading::Context& /*context*/) const override {}
  void make_way(Value& /*root*/, std::span<const std::string> /*path*/,
                const Value& /*value*/) const override {}
  void finish(const reading::Input& input, WorkerGroup& group) const override;
  void add_own_tasks(const reading::Input& /*root*/, Scenario& /*scenario*/) const override {}
  void check(const reading::Input& root, const Description& description) const override;

  // describe.cpp
  [[nodiscard]] WorkerRules describe(const Description& description, const WorkerGroup& group) const override;
  void describe_publishing(const Description& description, QueueRules& queue) const override;
  void let_messages_wait(Scenario& scenario) const override;
  void set_prefetch(WorkerGroup& group, std::int64_t prefetch) const override;
  void make_reconnect(WorkerGroup& group, Time delay) const override;

  // words.cpp
  [[nodiscard]] const FrameworkPhrases& phrases() const override;
  [[nodiscard]] const FrameworkWords& words() const override;

  // knobs.cpp
  [[nodiscard]] const FrameworkKnobs& knobs() const override;
};

const Kind& kind();

}  // namespace acksim::amqp
