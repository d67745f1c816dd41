#include "models/brokers/rabbitmq/release.hpp"

namespace acksim::rabbitmq {

// Beside the measured releases, from the source of 3.9.9, and the source and notes of 4.3.
Release release_for(Version version) {
  Release release{.name = "3.10",
                  .measured = version.stands_for({3, 10, 8}) || version.stands_for({3, 12, 13}) ||
                              version.stands_for({3, 13, 7}) || version.stands_for({4, 1, 3}) ||
                              version.stands_for({4, 2, 5})};
  if (version >= Version{3, 12}) {
    release.name = "3.12";
    release.per_queue_consumer_timeout = true;
  }
  if (version >= Version{4, 0}) {
    release.name = "4.2";
    release.default_delivery_limit = 20;
    release.quorum_priorities = QuorumPriorities::TwoHighForOneNormal;
    release.priority_displaces_active_consumer = true;
    release.dead_letter_keeps_redelivered = true;
  }
  if (version >= Version{4, 3}) {
    release.name = "4.3";
    release.quorum_priorities = QuorumPriorities::Strict;
    release.global_qos = false;
    release.permits_transient_queues = false;
    release.timeout_closes_channel = false;
    release.nack_counts_as_delivery = false;
  }
  return release;
}

}  // namespace acksim::rabbitmq
