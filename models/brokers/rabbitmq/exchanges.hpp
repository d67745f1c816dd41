#pragma once

#include "models/reading/declarer.hpp"

// Named dead-letter exchanges. They are followed as the scenario is read, so that a queue is left with the
// one queue that its dead letters reach.
namespace acksim::rabbitmq {

void declare_exchanges(reading::Declarer<BrokerSettings>& key);
void declare_bindings(reading::Declarer<QueueSettings>& key);

/// Sets the `dead_letter_queue` of each queue that has a dead-letter exchange, if any of them has a name.
void follow_bindings(const reading::Input& root);

}  // namespace acksim::rabbitmq
