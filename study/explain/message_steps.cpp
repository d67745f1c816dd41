#include <algorithm>

#include <fmt/format.h>

#include "study/explain/step_writer.hpp"
#include "study/text/words.hpp"

namespace acksim::explain {
namespace {

class MessageSteps : StepWriter {
 public:
  explicit MessageSteps(const StepWriter& writer) : StepWriter(writer) {}

  void tell() {
    using enum FactKind;
    if (recorded().children > 0) return children();
    switch (fact().kind) {
      case Published: return published();
      case Enqueued: return enqueued();
      case Delayed: return delayed();
      case Acked:
        if (follows(AckSent) || follows(Delivered)) return absorb();
        return say(fmt::format("{} gets the ack and forgets the message.", broker()));
      case Popped: return popped();
      case Requeued: return requeued();
      case Dropped: return dropped();
      case Stored: return absorb();
      default: return settled();
    }
  }

 private:
  void published() {
    if (fact().reason == Reason::None) return say(fmt::format("It is published to {}.", queue()));
    say(fmt::format(
            "{} to {}, because {}.{}",
            fact().parent == 0 ? "It is published" : fmt::format("Message {} publishes it", fact().parent),
            queue(), because(), fact().first ? "" : " Its job has been published before."),
        "");
  }

  void children() {
    const std::string& task = wording_.scenario().tasks[fact().task].name;
    say(fmt::format("It publishes {}{}.",
                    recorded().children == 1
                        ? fmt::format("message {} ({})", fact().message, task)
                        : fmt::format("{} of {}, from message {} on",
                                      text::counted(recorded().children, "message"), task, fact().message),
                    fact().first ? "" : ", as a repeat"),
        std::string{text_of(fact().reason).setting});
  }

  void enqueued() {
    const std::uint32_t ready = recorded().views.queue_ready;
    const std::string behind = ready > 1 ? text::counted(ready - 1, "other message") : "";
    if (fact().reason == Reason::PublishHeld)
      return say(fmt::format("It reaches {} only now, because {}.", queue(), because()), "");
    if (fact().reason == Reason::PublishedAgain)
      return say(fmt::format("It is published to {} a second time, because {}.", queue(), because()));
    if (fact().reason == Reason::RolledBack)
      return say(fmt::format("It is ready in {} again, because {}.", queue(), because()));
    const bool fresh =
        follows(FactKind::Published) || follows(FactKind::RetryPublished) || follows(FactKind::Dropped);
    if (fact().reason == Reason::MovedToErrorQueue)
      return say(fmt::format("A copy that the consumer has published comes to rest in {}.", queue()));
    if (fresh && fact().reason != Reason::DelayOver)
      return absorb(behind.empty() ? "" : fmt::format("It waits there with {}.", behind));
    const std::string what = fact().reason == Reason::RetryPublish ? "The retry" : "It";
    say(fmt::format("{} becomes ready in {}{}.", what, queue(), behind.empty() ? "" : ", with " + behind),
        "");
  }

  void delayed() {
    const std::string until = text::instant(fact().until);
    say(fact().worker == kNone ? fmt::format("The broker holds it back until {}, for its countdown.", until)
                               : fmt::format("{} keeps it hidden until {}.", broker(), until));
  }

  void popped() {
    const auto is_read = [&](const RecordedFact& next) {
      return next.fact.kind == FactKind::Delivered && next.fact.time - fact().time < kNoticeable;
    };
    if (std::ranges::any_of(facts_.subspan(index_), is_read)) return;
    say_of_pull(wording_.broker().pull.fetch_unread);
  }

  void say_of_pull(std::string_view sentence) {
    say(fmt::format(fmt::runtime(sentence), fmt::arg("worker", fact().worker == kNone ? "" : worker()),
                    fmt::arg("queue", queue()), fmt::arg("reason", because())));
  }

  void requeued() {
    const PullPhrases& pull = wording_.broker().pull;
    if (follows(FactKind::RejectSent) && !pull.tells_requeue_apart) return absorb();
    if (broker_rules().is_pulled) {
      if (fact().reason == Reason::VisibilityTimeout) return say_of_pull(pull.timed_out);
      return say_of_pull(fact().reason == Reason::ChannelClosed ? pull.given_back : pull.requeued);
    }
    const bool explained = std::ranges::any_of(facts_.first(index_), [&](const RecordedFact& other) {
      return other.fact.kind == FactKind::Disconnected && other.fact.reason == fact().reason &&
             other.fact.time == fact().time;
    });
    if (explained || fact().reason == Reason::SocketClosed)
      return say(fmt::format("It was not acked, so the broker puts it back in {}.", queue()), "");
    say(fmt::format("The broker puts it back in {}, because {}.", queue(), because()));
  }

  void dropped() {
    if (fact().reason == Reason::LockDropsPublish) return;
    if (fact().reason == Reason::PublishFailed)
      return say(fmt::format("The publish ends in an error, because {}.", because()));
    if (is_lost_by_broker(fact().reason))
      return say(fmt::format("This copy is gone, because {}.", because()));
    const std::string what = fact().target_queue == kNone
                                 ? "discards it"
                                 : "dead-letters it to " + wording_.queue(fact().target_queue);
    if (follows(FactKind::RejectSent) && fact().reason == Reason::Rejected)
      return absorb(fmt::format("{} {}.", broker(), what));
    say(fmt::format("{} {}, because {}.", broker(), what, because()));
  }

  void settled() {
    if (fact().fate == Fate::Unfinished) say("Observation ends.");
  }
};

}  // namespace

void tell_of_message(const StepWriter& writer) { MessageSteps{writer}.tell(); }

}  // namespace acksim::explain
