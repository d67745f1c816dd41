#include "study/explain/loops.hpp"

#include <fmt/format.h>

#include "study/text/words.hpp"

namespace acksim::explain {

std::string loop_clause(const Loop& loop, const Wording& wording) {
  const FrameworkKind* framework = wording.framework_of(loop.task);
  const std::string_view ending = loop.ending == Reason::ChildKilled     ? "the child that runs it dies"
                                  : loop.ending == Reason::WorkerKilled  ? "the worker that runs it dies"
                                  : loop.ending == Reason::HardTimeLimit ? "it passes its hard time limit"
                                                                         : "";
  const std::string then = ending.empty() ? "" : fmt::format("{}, and ", ending);
  switch (loop.cause) {
    case Reason::RetryPublish:
      return fmt::format("it asks for a retry, and {} sets no limit", text_of(loop.cause).setting);
    case Reason::DeadLettered: return "it is rejected, and the dead-letter route brings it back";
    case Reason::ConsumerTimeout: return "the broker takes it back before it is acked (consumer_timeout)";
    case Reason::MissedHeartbeats: return "its worker misses its heartbeats, and the broker takes it back";
    case Reason::VisibilityTimeout: return then + std::string{wording.broker().pull.comes_back};
    case Reason::Rejected:
      if (const std::string_view settings =
              framework != nullptr ? framework->words().requeue_settings(loop.ending) : "";
          !settings.empty())
        return fmt::format("{}{} requeues it ({})", then, framework->phrases().subject, settings);
      return "it is rejected with requeue";
    default:
      return ending.empty() ? "its worker goes away before the ack, and the broker requeues it"
                            : then + "the broker requeues it";
  }
}

std::string loop_headline(const Loop& loop, const Wording& wording) {
  const std::string message = wording.message(loop.message, loop.task);
  if (loop.cause == Reason::PublishesItself) {
    return text::sentence(
        fmt::format("task {} goes round without end: {}, and message {} is in generation {}",
                    wording.scenario().tasks[loop.task].name, text_of(loop.cause).clause, loop.message,
                    loop.executions + 1));
  }
  if (wording.scenario().tasks[loop.task].polls_chords && loop.cause == Reason::RetryPublish)
    return text::sentence(
        message + " goes round without end: it polls for a result of its chord's header that does not come");
  const FrameworkKind* framework = wording.framework_of(loop.task);
  std::string headline = text::sentence(
      fmt::format("{} goes round without end: each time {}", message, loop_clause(loop, wording)));
  if (framework != nullptr && loop.cause != Reason::RetryPublish)
    headline += fmt::format(" A redelivery is not a retry, so {} does not stop it.",
                            framework->phrases().retry_limit);
  return headline;
}

}  // namespace acksim::explain
