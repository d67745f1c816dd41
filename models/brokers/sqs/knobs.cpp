#include "models/contract/knobs.hpp"

#include "models/brokers/sqs/kind.hpp"
#include "models/brokers/sqs/settings.hpp"

namespace acksim::sqs {
namespace {

class Knobs final : public BrokerKnobs {
 public:
  void add_to(KnobList& list) const override {
    for (QueueId queue = 0; queue < list.description.queues.size(); ++queue) {
      list.add({KnobOwner::Table::Queue, queue},
               {.purpose = Purpose::AckTimeout,
                .key = "attributes.VisibilityTimeout",
                .value = list.description.queues[queue].ack_timeout.limit,
                .price = "The messages of a killed worker then wait that long to come back. Change it on the "
                         "queue: Celery's visibility_timeout does nothing to a queue that exists.",
                .unit = 1s,
                .longest = kLongestVisibilityTimeout});
    }
  }
};

}  // namespace

const BrokerKnobs& Kind::knobs() const {
  static const Knobs kKnobs;
  return kKnobs;
}

}  // namespace acksim::sqs
