#include "models/contract/words.hpp"

#include "models/brokers/redis/kind.hpp"
#include "models/brokers/redis/settings.hpp"
#include "models/contract/phrases.hpp"

namespace acksim::redis {
namespace {

/// The release of Celery with which Redis was measured.
constexpr Version kMeasuredClient{5, 6, 3};

class Words final : public BrokerWords {
 public:
  void add_rule_set(const Scenario& /*scenario*/, std::vector<RuleSet>& sets) const override {
    for (RuleSet& set : sets) {
      set.product += " on Redis";
      set.measured = set.version.stands_for(kMeasuredClient);
    }
  }

  [[nodiscard]] std::string setting(Reason reason, const Description& description,
                                    QueueId /*queue*/) const override {
    if (reason != Reason::NotSaved && reason != Reason::RolledBack) return {};
    const auto& settings = description.scenario.broker.models.get<Settings>();
    return settings.persistence == Persistence::None
               ? R"(persistence = "off")"
               : R"(persistence = "rdb", )" + assignment("snapshot_every", settings.snapshot_every);
  }

  // Its queues have no settings.
  [[nodiscard]] std::string code(const QueueSettings& /*queue*/,
                                 const Value::Table& /*keys*/) const override {
    return {};
  }
};

}  // namespace

const BrokerPhrases& Kind::phrases() const {
  static constexpr BrokerPhrases kPhrases{
      .subject = "Redis",
      .ack_timeout = "the visibility timeout",
      .scaler = {"redis", "listName", "listLength", "activationListLength", "addressFromEnv: BROKER_ADDRESS",
                 ""},
      .pull = {.fetch_unread = "A pop that {worker} has under way takes it off the list. Until {worker} "
                               "reads the answer, it is not entered as unacked.",
               .given_back = "{worker} puts it back in {queue}.",
               .requeued = "{worker} puts it back in {queue}.",
               .timed_out = "A sweep by {worker} finds it unacked past the visibility timeout, and puts it "
                            "back in {queue}.",
               .came_back = "a sweep put it back",
               .comes_back = "a sweep puts it back before it is acked (visibility_timeout)",
               .abandoned = "unacked and waiting for a sweep",
               .none_left = "no worker is left to sweep it back",
               .none_will =
                   "no worker will sweep it back: one with pool = {pool} does not sweep while it is idle"}};
  return kPhrases;
}

const BrokerWords& Kind::words() const {
  static const Words kWords;
  return kWords;
}

}  // namespace acksim::redis
