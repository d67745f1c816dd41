#include <fmt/format.h>

#include "study/explain/step_writer.hpp"
#include "study/text/words.hpp"

namespace acksim::explain {
namespace {

class DeliverySteps : StepWriter {
 public:
  explicit DeliverySteps(const StepWriter& writer) : StepWriter(writer) {}

  void tell() {
    using enum FactKind;
    switch (fact().kind) {
      case Delivered:
        if (of_delivery(Received) != nullptr) return;
        return say(fmt::format("The broker sends it to {}, which does not read it.", worker()));
      case Received: return received();
      case Deferred: return deferred();
      case Due:
        if (fact().reason == Reason::TimersPiledUp) {
          return say(fmt::format("The rate limit lets it through only now, because {}.{}", because(),
                                 place_in_line()),
                     wording_.setting(Reason::RateLimit, fact()));
        }
        if (of_delivery(Deferred) == nullptr) return;  // It was due on arrival.
        if (const std::string wait = place_in_line(); !wait.empty()) say("It is due." + wait, "");
        return;
      case AckSent: return ack_sent();
      case RejectSent: return reject_sent();
      case AckLost: return absorb("The ack never reaches the broker.");
      default:
        if (fact().reason == Reason::StalePop)
          return absorb("The unread answer, the only copy, goes with it.");
        if (fact().reason == Reason::CutPop) return say(fmt::format("This copy is gone: {}.", because()));
        if (fact().reason == Reason::WorkerKilled && follows(Signalled))
          return absorb(fmt::format("Message {} had not started.", fact().message));
        return say(fmt::format("{} lets go of it without running it, because {}.", worker(), because()));
    }
  }

 private:
  /// Empty if it does not have to wait.
  [[nodiscard]] std::string place_in_line() const {
    const RecordedFact* start = of_delivery(FactKind::Started);
    if (start != nullptr && start->waited < kNoticeable) return {};
    if (recorded().ahead == 0) return {};
    return fmt::format(" It waits in the worker, behind message {}{}.", recorded().behind,
                       recorded().ahead == 1 ? "" : " and " + text::counted(recorded().ahead - 1, "other"));
  }

  void received() {
    if (fact().reason == Reason::RetryInProcess) return;
    std::string text = fmt::format("{} {} it{}", worker(), broker_rules().is_pulled ? "fetches" : "receives",
                                   fact().redelivered ? ", marked redelivered" : "");
    const bool queued = recorded().waited >= kNoticeable;
    if (queued) text += fmt::format(", after {} in the queue", text::duration(recorded().waited));
    const std::string wait = of_delivery(FactKind::Deferred) == nullptr ? place_in_line() : "";
    const bool auto_ack = !worker_rules().acks;
    say(text + '.' + wait, auto_ack || !wait.empty() ? wording_.window_setting(fact()) : "");
  }

  void deferred() {
    const std::string until = fact().until == kNever ? "" : " until " + text::instant(fact().until);
    say(fmt::format("{} holds it, unacked,{} for {}.", worker(), until,
                    fact().reason == Reason::RateLimit ? "the task's rate limit" : "its countdown"));
  }

  /// With the reason, unless the execution's end has just given it.
  void answer(std::string_view what) {
    const RecordedFact* end = of_delivery(FactKind::Ended);
    if (fact().reason == Reason::None || (end != nullptr && end->fact.reason == fact().reason)) {
      return say(fmt::format("{} {}.", worker(), what),
                 fact().reason == Reason::Raised ? wording_.setting(Reason::Raised, fact()) : "");
    }
    say(fmt::format("{} {}, because {}.", worker(), what, because()));
  }

  void reject_sent() { answer(fact().requeue ? "rejects it with requeue" : "rejects it without requeue"); }

  /// Whether the ack was owed for a while, because nothing woke the worker's loop.
  [[nodiscard]] bool has_waited_for_loop() const {
    const RecordedFact* cause =
        of_delivery(fact().reason == Reason::EarlyAck ? FactKind::Started : FactKind::Ended);
    return !worker_rules().has_children && worker_rules().has_own_loop && cause != nullptr &&
           fact().time - cause->fact.time >= kNoticeable;
  }

  void ack_sent() {
    if (has_waited_for_loop()) {
      return say(fmt::format("{} acks it only now: the ack had to wait for the worker's loop.", worker()),
                 fmt::format("pool = {}", worker_rules().pool));
    }
    switch (fact().reason) {
      case Reason::EarlyAck: return say(fmt::format("{} acks it as the work starts.", worker()));
      case Reason::LateAck: return say(fmt::format("{} acks it, now that the work is over.", worker()));
      case Reason::BatchAck: return say(fmt::format("{} acks it, in a batch with others.", worker()));
      default: return answer("acks it");
    }
  }
};

}  // namespace

void tell_of_delivery(const StepWriter& writer) { DeliverySteps{writer}.tell(); }

}  // namespace acksim::explain
