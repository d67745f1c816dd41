#include "models/contract/knobs.hpp"

#include "models/brokers/redis/kind.hpp"
#include "models/brokers/redis/settings.hpp"

namespace acksim::redis {
namespace {

class Knobs final : public BrokerKnobs {
 public:
  void add_to(KnobList& list) const override {
    list.add({}, {Purpose::Broker, "kind", kind().key(), "rabbitmq",
                  "No setting closes this gap in Celery's Redis transport: it takes another broker."});
    if (list.description.scenario.broker.models.get<Settings>().persistence != Persistence::Aof) {
      list.add({}, {Purpose::Durability, "persistence", "not aof", "aof",
                    "That is `appendonly yes`. If the machine fails, and not only the process, the last "
                    "second is still lost."});
    }
    const std::vector<WorkerGroup>& groups = list.description.scenario.groups;
    for (std::uint32_t group = 0; group < groups.size(); ++group) {
      list.add({KnobOwner::Table::Group, group},
               {.purpose = Purpose::AckTimeout,
                .key = "settings.broker_transport_options.visibility_timeout",
                .value = groups[group].models.get<TransportOptions>().visibility_timeout,
                .price = "The messages of a killed worker then wait that long to come back.",
                .unit = 1s,
                .concerns_all = true});  // Any worker sweeps for all.
    }
  }
};

}  // namespace

const BrokerKnobs& Kind::knobs() const {
  static const Knobs kKnobs;
  return kKnobs;
}

}  // namespace acksim::redis
