#pragma once

#include "models/contract/kinds.hpp"

namespace acksim::redis {

class Kind final : public BrokerKind {
 public:
  [[nodiscard]] std::string_view key() const override { return "redis"; }
  [[nodiscard]] std::string_view name() const override { return "Redis"; }
  [[nodiscard]] std::string_view address_schemes() const override { return "redis sentinel"; }

  // keys.cpp
  void declare(reading::Declarer<BrokerSettings>& key) const override;
  void declare(reading::Declarer<QueueSettings>& /*key*/) const override {}
  void declare_client_options(reading::Declarer<WorkerGroup>& key) const override;
  void check(const reading::Input& root) const override;

  // describe.cpp
  void describe(Description& description) const override;
  void let_messages_wait(Scenario& scenario) const override;

  // words.cpp
  [[nodiscard]] const BrokerPhrases& phrases() const override;
  [[nodiscard]] const BrokerWords& words() const override;

  // knobs.cpp
  [[nodiscard]] const BrokerKnobs& knobs() const override;
};

const Kind& kind();

}  // namespace acksim::redis
