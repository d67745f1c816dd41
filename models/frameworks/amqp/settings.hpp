#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/protocol/answer.hpp"
#include "models/settings/form.hpp"
#include "sim/time.hpp"

namespace acksim::amqp {

inline constexpr std::int64_t kMostPrefetch = 65535;

enum class AckMode : std::uint8_t { Late, Early, Auto };

constexpr std::string_view name_of(AckMode mode) {
  return std::array{"late", "early", "auto"}.at(static_cast<std::size_t>(mode));
}

constexpr std::string_view word_for(Answer answer) {
  return std::array{"ack", "requeue", "reject"}.at(static_cast<std::size_t>(answer));
}

enum class OnTerm : std::uint8_t { Die, Finish, Drain };

constexpr std::string_view name_of(OnTerm choice) {
  return std::array{"die", "finish", "drain"}.at(static_cast<std::size_t>(choice));
}

/// Where a message waits for its countdown or its retry.
enum class Delays : std::uint8_t { Consumer, Broker };

/// What a client library does about an exception. By default the handler catches it, logs it and acks.
struct Recovery {
  Answer on_exception = Answer::Ack;
  std::optional<std::string> error_queue;  // By name, since parts of a scenario number their queues anew.
  std::int64_t immediate_retries = 0;
  Time immediate_retry_delay{};
  std::int64_t max_retries = 0;
  std::optional<std::vector<Time>> retry_delay;
  double retry_backoff = 1;
  Time retry_delay_max = kNever;
  std::optional<std::vector<double>> retry_jitter;
  bool reject_retried = false;
  bool redelivery_fails = false;
  Time time_limit = kNever;
  bool time_limit_exits = false;

  friend bool operator==(const Recovery&, const Recovery&) = default;

  [[nodiscard]] bool has_retries() const { return immediate_retries > 0 || max_retries > 0; }

  static void declare(auto& key) {
    using S = Recovery;
    key("on_exception", &S::on_exception, form::Choice{{"ack", "requeue", "reject"}},
        "Its answer to an exception, once any retries are used up.");
    key("error_queue", &S::error_queue, form::Text{},
        "Before it gives up on a message, it publishes a copy to this queue.");
    key("immediate_retries", &S::immediate_retries, form::Whole{.most = 20},
        "After an exception it runs the job again in the same slot, up to N times for each delivery.");
    key("immediate_retry_delay", &S::immediate_retry_delay, form::Span{},
        "A sleep in the slot before each immediate retry. It counts as part of the failed execution.");
    key("max_retries", &S::max_retries, form::Whole{.most = 1000},
        "After the immediate retries, it publishes the message again and acks the original, up to N times.");
    key("retry_delay", &S::retry_delay, form::Spans{}, "The delay of each of those retries, in order.")
        .unset("no delay");
    key("retry_backoff", &S::retry_backoff, form::Number{.least = 1, .most = 100},
        "Past the end of `retry_delay`, each delay is so many times the last.");
    key("retry_delay_max", &S::retry_delay_max, form::Span{.or_never = true},
        "The longest delay of a retry.");
    key("retry_jitter", &S::retry_jitter, form::Numbers{},
        "Two factors, such as `[1, 2]`. Each delay is multiplied by one drawn between them.");
    key("reject_retried", &S::reject_retried, form::Flag{},
        "Having published a retry, it rejects the original instead of acking it.");
    key("redelivery_fails", &S::redelivery_fails, form::Flag{},
        "A redelivered message is not run, and counts as an exception.");
    key("time_limit", &S::time_limit, form::Span{.least = 1ms, .or_never = true},
        "An execution that takes longer raises an exception.");
    key("time_limit_exits", &S::time_limit_exits, form::Flag{},
        "The time limit ends the process instead. It answers first only if no retry is left.");
  }
};

/// With late acks.
constexpr Verdict verdict_on(TaskEnd end, Answer on_exception = Answer::Ack) {
  switch (end) {
    case TaskEnd::Succeeded: return {Answer::Ack, Reason::LateAck};
    case TaskEnd::Requeued: return {Answer::Requeue, Reason::RequeueRequested};
    case TaskEnd::Rejected: return {Answer::Discard, Reason::RejectRequested};
    case TaskEnd::Quarantined: return {Answer::Discard, Reason::Quarantined};
    default: return {on_exception, Reason::Raised};
  }
}

struct Client;

struct Settings {
  const Client* client = nullptr;  // Whose defaults these began as. It decides nothing further.
  std::int64_t prefetch = 0;
  bool global_qos = false;
  std::int64_t consumer_priority = 0;
  AckMode ack = AckMode::Late;
  std::int64_t ack_batch = 1;
  Time ack_flush_after = kNever;
  Time heartbeat = 60s;
  std::optional<bool> blocking;  // Unset: at concurrency 1.
  std::optional<Time> connect;   // Unset: at its start.
  Time reconnect_after = kNever;
  Time poll = kNever;
  Delays delays = Delays::Consumer;
  OnTerm on_term = OnTerm::Die;
  bool cancel_on_term = true;
  Time shutdown_timeout = kNever;
  Recovery recovery;

  static void declare(auto& key) {
    using S = Settings;
    key("prefetch", &S::prefetch, form::Whole{.most = kMostPrefetch},
        "How many unacked messages each consumer may hold. 0 is no limit.");
    key("global_qos", &S::global_qos, form::Flag{}, "The consumers of the channel share one window.");
    key("consumer_priority", &S::consumer_priority, form::Whole{.least = -form::kBillion},
        "While a consumer with a higher one has room, it gets every message.");
    key("ack", &S::ack, form::Choice{{"late", "early", "auto"}},
        "When it acks: after the work, as the work starts, or not at all.");
    key("ack_batch", &S::ack_batch, form::Whole{.least = 1}, "One ack for every N messages.");
    key("ack_flush_after", &S::ack_flush_after, form::Span{.or_never = true},
        "Sends an incomplete batch of acks this long after its first. Without it, the batch waits until it "
        "is full.");
    key("heartbeat", &S::heartbeat, form::Span{}, "The connection's heartbeat timeout. \"0s\" turns it off.");
    key("blocking", &S::blocking, form::Flag{},
        "The work runs on the connection's thread, as in a pika callback, so no heartbeat is sent meanwhile.")
        .unset("true at concurrency 1");
    key("connect", &S::connect, form::Span{.least = -kLongestTime},
        "When its connection and channel open. The broker's periodic checks count from this time.")
        .unset("its start");
    key("reconnect_after", &S::reconnect_after, form::Span{.or_never = true},
        "From learning that its channel is gone until it opens a new connection.");
    key("poll", &S::poll, form::Span{.least = 1ms, .or_never = true},
        "It fetches one message at a time with `basic.get`, and sleeps this long when its queues are empty.");
    key("delays", &S::delays, form::Choice{{"consumer", "broker"}},
        "Where a countdown or a retry waits: unacked in the consumer's window, or in a queue with a TTL.");
    key("on_term", &S::on_term, form::words_up_to(OnTerm::Drain),
        "At TERM it dies at once, finishes what is running, or drains its buffer too.");
    key("cancel_on_term", &S::cancel_on_term, form::Flag{},
        "It cancels its consumers first. Otherwise the broker goes on filling its window.");
    key("shutdown_timeout", &S::shutdown_timeout, form::Span{.or_never = true},
        "It exits this long after TERM, whatever is running.");
    key.include(&S::recovery);
  }
};

}  // namespace acksim::amqp
