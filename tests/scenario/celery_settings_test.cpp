#include <utility>
#include <vector>

#include "models/scenario/writer.hpp"
#include "study/run/labels.hpp"
#include "study/theory/analysis.hpp"
#include "study/topology/hazards.hpp"
#include "tests/scenario/reading.hpp"

namespace acksim::testing {
namespace {

/// `sets` may write S. for the worker's settings, T. for its transport options and O. for the task's options.
Document celery_with(std::string sets) {
  for (const auto& [letter, path] : {std::pair{"T.", "S.broker_transport_options."},
                                     {"S.", "workers.w.settings."},
                                     {"O.", "tasks.job.options."}}) {
    for (std::size_t at = sets.find(letter); at != std::string::npos; at = sets.find(letter, at))
      sets.replace(at, 2, path);
  }
  return small_with("workers.w.kind=celery;" + sets);
}

}  // namespace

TEST_CASE("a setting is refused where it matters and has no model, and only there", "[scenario]") {
  struct Row {
    std::string harmless;
    std::string more;  // What makes it matter.
    std::string words;
  };
  const std::string cut = "faults=[{at=1s,disconnect=1s}]";
  const std::string retries = "O.autoretry_for=[OSError];";
  const std::string dedupe = "S.worker_deduplicate_successful_tasks=true";
  const std::string topic = "queues.jobs.exchange_type=topic;tasks.job.queue=jobs;tasks.job.countdown=500ms;";
  const std::vector<Row> rows{
      {retries + "S.task_publish_retry=false", cut, "where a task retries and a fault cuts"},
      {cut + ";S.task_publish_retry=false", retries, "task_publish_retry would change"},
      {retries + cut +
           ";S.task_publish_retry_policy={max_retries=3,interval_start=0,interval_step=0.2,interval_max=1}",
       "S.task_publish_retry_policy.max_retries=30", "task_publish_retry_policy would change"},
      {retries + cut + ";T.max_retries=2", "workers.w.version=5.2", "before Celery 5.3"},
      {retries + "T.confirm_publish=true;queues.jobs.arguments.x-max-length=5",
       "queues.jobs.arguments.x-overflow=reject-publish", "confirm_publish would change"},
      {"broker.kind=redis;T.global_keyprefix=shop", "workers.v={kind=celery}", "give all workers the same"},
      {"S.result_backend=none", dedupe, "every redelivered task fail"},
      {"S.result_backend=cache+memory://", dedupe, "each child's memory"},
      {"O.backend=other", dedupe, "result_backend alone"},
      {"S.result_backend=rpc://", "broker.version=4.3", "the reply queue"},
      {"S.accept_content=[json]", "S.task_serializer=pickle", "accept_content lacks it"},
      {"S.accept_content=[application/json]", "O.serializer=pickle", "accept_content lacks it"},
      {"workers.w.flags=[--beat]", "workers.w.pool=gevent", "does not start this pool"},
      {"O.base=Task", "O.base=QueueOnce", "the options that the class sets"},
      {"S.broker_transport=pyamqp", "S.broker_transport=kafka", "only RabbitMQ"},
      {"S.broker_read_url=amqp://host", "S.broker_write_url=redis://host", "another broker"},
      {"S.control_queue_ttl=5", "S.control_queue_exclusiv=true", "control_queue_exclusive"},
      {"S.control_queue_durable=true", "workers.w.version=5.7", "both durable and exclusive"},
      {"S.control_queue_exclusive=true;workers.w.version=5.5", "broker.version=4.3", R"(version = "5.6")"},
      {"broker.permit_transient_nonexcl_queues=false", "broker.version=3.12", "before 3.13"},
      {"S.worker_enable_prefetch_count_reduction=false;workers.w.version=5.4.0", "workers.w.version=5.3.6",
       R"(version = "5.4")"},
      {"S.task_acks_on_timeout=false;workers.w.version=5.7", "workers.w.version=5.6", R"(version = "5.7")"},
      {"O.acks_on_failure=false;workers.w.version=5.7", "workers.w.version=5.6", "does not have this option"},
      {"O.retry_backoff=0.5;workers.w.version=5.3.1", "workers.w.version=5.3.0", "a backoff under 1"},
      {"O.soft_time_limit=9;O.time_limit=5;workers.w.version=5.4", "workers.w.version=5.5", "ValueError"},
      {"O.soft_time_limit=9;S.task_time_limit=5", "workers.w.version=5.7", "ValueError"},
      {topic + "queues.other={};workers.w.queues=[jobs]", "queues.other.type=quorum", "ValueError"},
      {topic + "queues.other={};workers.w.queues=[other]", "queues.jobs.type=quorum", "ValueError"},
  };
  for (const Row& row : rows) {
    CAPTURE(row.harmless, row.more);
    CHECK_NOTHROW(celery_with(row.harmless).check());
    const InputError error = error_of(
        [&] { celery_with(row.harmless + (row.harmless.ends_with(';') ? "" : ";") + row.more).check(); });
    CAPTURE(error.what());
    CHECK(mentions(error, row.words));
    CHECK_FALSE(error.fix().empty());
  }
}

TEST_CASE("of a result backend's address only the kind is kept", "[scenario]") {
  const std::string text = to_toml(celery_with("S.result_backend=redis://:secret@host").cell(0).scenario);
  CHECK(says(text, R"(result_backend = "redis://")"));
  CHECK_FALSE(says(text, "secret"));
}

TEST_CASE("only the very release that was run is called measured", "[scenario]") {
  const auto label = [](const std::string& version) {
    return describe(rule_sets(celery_with("workers.w.version=" + version).cell(0).scenario).back());
  };
  CHECK(label("5.6") == "Celery 5.6 (measured)");
  CHECK(label("5.6.3") == "Celery 5.6.3 (measured)");
  CHECK(label("5.6.1") == "Celery 5.6.1 (not measured)");
  CHECK(label("5.6.0rc1") == "Celery 5.6.0 (not measured)");
  CHECK(label("5.7") == "Celery 5.7 (not measured)");
  CHECK(label("5.8") == "Celery 5.8 (rules of 5.7, not measured)");
  CHECK_FALSE(rule_sets(small_with("broker.version=4.2.0").cell(0).scenario).front().measured);
}

TEST_CASE("theory counts the retries that autoretry_for makes", "[scenario]") {
  const auto executions = [](const std::string& sets) {
    return theory::analyse(celery_with("S.task_acks_late=true;" + sets).cell(0).scenario)
        .tasks.front()
        .executions;
  };
  CHECK(executions("O.soft_time_limit=0.5;O.autoretry_for=[Exception]") == 4);
  CHECK(executions("O.soft_time_limit=0.5;O.autoretry_for=[OSError]") == 1);
  CHECK(executions("tasks.job.failures=[{kind=raise}];O.autoretry_for=[SoftTimeLimitExceeded]") == 1);
  CHECK(executions("tasks.job.failures=[{kind=reject}];O.autoretry_for=[Exception]") == 4);
  CHECK(executions("tasks.job.failures=[{kind=requeue,times=5}];O.autoretry_for=[Exception]") == 6);
}

TEST_CASE("a worker whose control queue is refused is a hazard, with the settings that mend it",
          "[scenario]") {
  const auto hazards = topology::find_hazards(celery_with("broker.version=4.3").cell(0).scenario);
  REQUIRE(hazards.size() == 1);
  CHECK(says(hazards[0].remedy, "set control_queue_exclusive and event_queue_exclusive"));
}

}  // namespace acksim::testing
