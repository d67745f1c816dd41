#pragma once

#include <string_view>

// What the analyses call a model and its settings, and what they advise about them. A phrase is empty where
// the model has no such thing. For the words that depend on a scenario, see words.hpp.
namespace acksim {

/// The keys of KEDA's scaler for one of a broker's queues.
struct ScalerPhrases {
  std::string_view type;
  std::string_view queue;  // Empty if its name will not do.
  std::string_view target;
  std::string_view activation;
  std::string_view counting_ready;    // Further lines of its metadata.
  std::string_view counting_unacked;  // Instead of those. Empty if it cannot count them.
  bool takes_fractions = false;       // For the target and the activation.
};

/// How `explain` tells of a broker from which workers pull. In the whole sentences, {worker} and {queue}
/// stand for names, and {reason} for a clause.
struct PullPhrases {
  std::string_view fetch_unread;     // A sentence: a fetch has taken it, and the worker has yet to read it.
  std::string_view given_back;       // A sentence: a worker that stops returns it.
  std::string_view requeued;         // A sentence: a worker returns it for another reason.
  std::string_view timed_out;        // A sentence: the ack timeout makes it ready again.
  std::string_view came_back;        // The same as a clause: "a sweep put it back".
  std::string_view comes_back;       // The same as the cause of a loop, after "each time".
  std::string_view abandoned;        // After "it was still": unacked, and its worker is gone.
  std::string_view none_left;        // After "it stays unacked, because": no worker can return it.
  std::string_view none_will;        // The same, though some that have the pool {pool} are left.
  std::string_view slow_fetch;       // After "a gevent worker": why it fetches late, if it does.
  bool tells_requeue_apart = false;  // From the reject that asked for it.
};

struct BrokerPhrases {
  std::string_view subject;            // At the start of a sentence: "The broker".
  std::string_view ack_timeout;        // After "within": "the visibility timeout".
  std::string_view single_consumer;    // The setting, with its value.
  std::string_view ordered_groups;     // The setting.
  std::string_view message_ttl;        // The setting: "x-message-ttl".
  std::string_view max_length;         // Likewise.
  std::string_view dead_letter_count;  // Where a consumer can read how often a message was dead-lettered.
  std::string_view limit_deliveries;   // Advice: "use a quorum queue with an x-delivery-limit".
  std::string_view queue_for_shared_window;  // One that accepts it: "a classic queue".
  std::string_view permit_transient_queues;  // Advice.
  ScalerPhrases scaler;
  PullPhrases pull;
};

struct FrameworkPhrases {
  std::string_view subject;        // As in "Celery requeues it".
  std::string_view program;        // One worker that runs the code of `tune`: "pika consumer".
  std::string_view worker;         // After a number: "consumer".
  std::string_view retry_limit;    // The setting: "max_retries".
  std::string_view heartbeat;      // Likewise.
  std::string_view widest_window;  // Likewise.

  // Advice.
  std::string_view lower_prefetch;
  std::string_view stop_blocking;
  std::string_view stop_sharing_window;  // Leads up to a kind of queue: "turn global_qos off, or use".

  /// Why queueing formulas are not exact for it even where nothing but the work takes time.
  std::string_view approximation;
};

}  // namespace acksim
