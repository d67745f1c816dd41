#pragma once

#include <span>
#include <vector>

#include "models/contract/kinds.hpp"
#include "models/frameworks/celery/app.hpp"

namespace acksim::celery {

/// Celery outside a run, with these pools. The first is the default.
class Kind final : public FrameworkKind {
 public:
  explicit Kind(std::span<const PoolTraits> pools) : pools_(pools) {}

  [[nodiscard]] std::string_view key() const override { return "celery"; }
  [[nodiscard]] std::string_view name() const override { return "Celery workers"; }
  [[nodiscard]] std::string_view noun() const override { return "Celery worker"; }

  // keys.cpp
  void declare(reading::Declarer<Task>& key) const override;
  void declare(reading::Declarer<WorkerGroup>& key,
               std::span<const BrokerKind* const> brokers) const override;
  [[nodiscard]] std::string_view own_key_for(std::string_view foreign_key) const override;

  // translation/
  void translate(Value& root, reading::Context& context) const override;
  void make_way(Value& root, std::span<const std::string> path, const Value& value) const override;

  // checks.cpp
  void finish(const reading::Input& input, WorkerGroup& group) const override;
  void check(const reading::Input& root, const Description& description) const override;

  // chords.cpp
  void add_own_tasks(const reading::Input& root, Scenario& scenario) const override;

  // describe.cpp
  [[nodiscard]] WorkerRules describe(const Description& description, const WorkerGroup& group) const override;
  void describe_publishing(const Description& description, QueueRules& queue) const override;
  void let_messages_wait(Scenario& scenario) const override;
  void set_prefetch(WorkerGroup& group, std::int64_t prefetch) const override;
  // It reconnects or exits, and never stays disconnected.
  void make_reconnect(WorkerGroup& /*group*/, Time /*delay*/) const override {}

  // words.cpp
  [[nodiscard]] const FrameworkPhrases& phrases() const override;
  [[nodiscard]] const FrameworkWords& words() const override;

  // knobs.cpp
  [[nodiscard]] const FrameworkKnobs& knobs() const override;

  /// By group; empty for a group of another framework.
  [[nodiscard]] std::vector<App> apps(const Description& description) const;

 private:
  [[nodiscard]] const PoolTraits& pool_of(const WorkerGroup& group) const;

  std::span<const PoolTraits> pools_;
};

}  // namespace acksim::celery
