#include <fmt/format.h>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/formats/limits.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "tests/scenario/reading.hpp"

namespace acksim::testing {
namespace {

InputError error_in(const std::string& text) {
  return error_of([&] { Document::parse(text, "bad.toml").check(); });
}

std::string repeated(std::string_view piece, std::size_t times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

}  // namespace

TEST_CASE("an error gives the file, the line, the cause and the fix", "[scenario]") {
  struct Row {
    const char* added;
    std::int64_t line;
    const char* cause;
    const char* fix;
  };
  const auto row = GENERATE(
      Row{"prefech = 1", 6, "workers.w.prefech: unknown key", R"(did you mean "prefetch"?)"},
      Row{"task_acks_late = true", 6, "unknown key", "settings.task_acks_late"},
      Row{"until = \"1s\"", 6, "unknown key", "above the first [table]"},
      Row{"[worker.x]", 6, "worker: unknown key", "\"workers\""},
      Row{"\nrestart_after = 5", 7, "5 has no unit", "\"5s\""},
      Row{"restart_after = \"5\"", 6, "has no unit", "us, ms, s"},
      Row{"restart_after = 5s", 6, "not valid TOML", "quotes"},
      Row{"ack = “early”", 6, "curly quote", "straight quotes"},
      Row{"# old Mac\rack = 1", 6, "carriage return", "LF"},
      Row{"start = 10:00:00", 6, "no dates", "time zero"},
      Row{"prefetch = \"10\"", 6, "expected a whole number", "remove the quotes"},
      Row{"prefetch = 1.5", 6, "not 1.5", "whole number"}, Row{"count = -1", 6, "not -1", "0 or more"},
      Row{"slowdown = nan", 6, "not nan", "a number"}, Row{"ack = \"erly\"", 6, "not \"erly\"", "\"early\""},
      Row{"queues = [\n\"jobs\",\n\"jbos\"]", 8, "no queue is called \"jbos\"", "\"jobs\""},
      Row{"[broker]\nversion = 3.10", 7, "expected a version", "quotes"},
      Row{"[tasks.other]\ncount = 1", 6, "duration is missing", "200ms"},
      Row{"[faults]\nat = \"1s\"", 6, "a list of tables", "[[faults]]"},
      Row{"[[faults]]\nworker = \"w1\"", 7, "no worker is called \"w1\"", "\"w\""},
      Row{"[[cases]]\nname = \"a\"\nset.workers.w.count = -1", 8, "workers.w.count", "0 or more"},
      Row{"[[cases]]\nname = \"a\"\nset.workers.nobody.count = 1", 8, "no table called \"nobody\"",
          "its kind"},
      Row{"[[cases]]\nname = \"a\"\nworkers.w.count = 1", 8, "unknown key", "set.workers"},
      Row{"[[cases]]\nname = \"a\"\n[[cases]]\nname = \"a\"", 9, "two cases", "rename"},
      Row{"[sweep]\nworkers.w.count = [1,\n-2]", 8, "not -2", "0 or more"},
      Row{"[sweep]\nworkers.w.count = 3", 7, "a list of values", "[1, 2, 4]"},
      Row{"[expect]\nlost = \"few\"", 7, "expect.lost", "<2s"},
      Row{"[tune]\nminimise = \"x\"", 7, "unknown key", "minimize"});
  const InputError error = error_in(kSmallScenario + row.added);
  CAPTURE(row.added, error.what());
  CHECK(error.file() == "bad.toml");
  CHECK(error.line() == row.line);
  CHECK(error.cause().find(row.cause) != std::string::npos);
  CHECK(error.fix().find(row.fix) != std::string::npos);
}

TEST_CASE("an error in an override names the option or the case", "[scenario]") {
  const InputError error = error_of([] { small_with("workers.w.prefetch=-1").check(); });
  CHECK(error.file() == "--set workers.w.prefetch=-1");
  CHECK(error.line() == 0);
  CHECK(mentions(
      error_in(
          kSmallScenario +
          "prefetch = 1\n[[cases]]\nname = \"a\"\n[[cases]]\nname = \"b\"\nset.workers.w.kind = \"celery\""),
      "bad.toml:6: workers.w.prefetch: it applies only to plain consumers, and this is a Celery worker (in "
      "\"b\")"));
}

TEST_CASE("what does not apply, or is not modelled, is refused by name", "[scenario]") {
  const std::string celery = "workers.w.kind=celery;";
  const std::string redis = celery + "broker.kind=redis;";
  const std::string quorum = "queues.jobs.type=quorum;";
  const std::string argument = "queues.jobs.arguments.";
  const std::vector<std::pair<std::string, std::string>> rows{
      {"workers.x.prefetch=1", "no table called \"x\""},
      {"workers.w.prefetch", "the value is missing"},
      {"workers..w=1", "not the path"},
      {"expect.lost=1", "not a setting of one cell"},
      {"faults=[];faults.0.at=1s", "has no entry"},
      {"queues.other={}", "several queues"},
      {"workers.w.count=11;workers.w1={count=1}", "two workers are called \"w11\""},
      {"warmup=1m;until=1m", "warmup"},
      {"workers.w.settings={}", "only to Celery"},
      {"workers.w.blocking=true;workers.w.concurrency=2", "one job at a time"},
      {"workers.w.connect=1s", "after the worker's start"},
      {"workers.w.autoscale={min=3,max=2}", "above max"},
      {"workers.w.autoscale={max=2};workers.w.count=3", "outside the autoscaler's range"},
      {"workers.w.client=rascal", "use one of aio-pika, bunny"},
      {"workers.w.poll=1s;workers.w.concurrency=2", "fetches one message"},
      {"workers.w.on_exception=requeue;workers.w.max_retries=1", "given up on is not modelled"},
      {"workers.w.client=dramatiq;workers.w.on_term=drain", "draining without a cancel"},
      {"workers.w.retry_jitter=[2,1]", "the least factor"},
      {"workers.w.error_queue=errors", "no queue is called"},
      {"workers.w.client=bunny;workers.w.ack=late;tasks.job.failures=[{kind=raise}]", "to your handler"},
      {"tasks.job.options.max_retries=1", "options: it applies only to Celery"},
      {"tasks.job.failures=[{kind=retry}]", "retry applies only to Celery"},
      {"tasks.job.failures=[{kind=raise,countdown=1s}]", "only to kind"},
      {"tasks.job.failures=[{kind=raise,messages=[]}]", "the list is empty"},
      {"tasks.job.failures=[{kind=raise,during=[2s,1s]}]", "ends before it begins"},
      {"tasks.job.uses={resource=db}", "no resource is called"},
      {"resources.db={capacity=1.5}", "whole number of holders"},
      {"tasks.job.duration=never", "a time that comes"},
      {"tasks.job.duration={exponential=1s,uniform=[1s,2s]}", "cannot stand beside"},
      {"tasks.job.duration={lognormal={median=2s,p95=1s}}", "below the median"},
      {"tasks.job.duration={mixture=[{weight=0,time=1s}]}", "every weight is 0"},
      {"tasks.job.count=none", "a burst needs one"},
      {"tasks.job.count=none;tasks.job.arrivals={poisson=5/s}", "never end"},
      {"tasks.job.arrivals={every=0s}", "arrivals.every"},
      {"tasks.job.arrivals={poisson=0/s}", "no message ever comes"},
      {"tasks.job.arrivals={at=[0s,1s]}", "only 2 messages"},
      {"tasks.job.arrivals={at=[0s,2s,1s]}", "time number 3"},
      {"tasks.job.arrivals=[{every=1s},{burst=1}]", "arrivals.0: this stage never ends"},
      {"timing.job_gap=[1ms,2ms]", "one time or four"},
      {"faults=[{signal=KILL}]", "one of at and every"},
      {"faults=[{at=1s}]", "one of signal, disconnect, raise and broker"},
      {"faults=[{every=0s,signal=KILL}]", "must average"},
      {"faults=[{at=1s,signal=KILL,target=child}]", "no child processes"},
      {"faults=[{at=1s,signal=KILL,grace=1s}]", "only to TERM and QUIT"},
      {"faults=[{at=1s,raise=true}]", "before or after a commit"},
      {"workers.w.count=2;faults=[{at=1s,signal=KILL}]", "worker is missing"},
      {"broker.version=3.7", "release 3.7"},
      {quorum + "broker.version=3.9", "before 3.10"},
      {argument + "x-delivery-limit=3", "on a classic queue"},
      {argument + "x-expires=1000", "x-expires would change the outcome"},
      {argument + "x-dead-letter-exchange=dlx", "no queue is bound"},
      {argument + "x-dead-letter-routing-key=jobs", "without an exchange"},
      {argument + "x-consumer-timeout=1000;broker.version=3.10", "RabbitMQ 3.10 does not have"},
      {argument + "x-consumer-timeout=1000;broker.version=4.3", "no consumer timeout on classic"},
      {quorum + argument + "x-queue-type=classic", "contradicts type"},
      {quorum + argument + "x-max-priority=5", "on a quorum queue"},
      {quorum + argument + "x-queue-mode=lazy", "on a quorum queue"},
      {quorum + argument + "x-overflow=reject-publish-dlx", "do not have"},
      {quorum + argument + "x-delivery-limit=-1;broker.version=3.13", "the first return"},
      {celery + quorum + "queues.jobs.exchange_type=topic;tasks.job.countdown=[2s,0.5s]", "ValueError"},
      {celery + "workers.w.prefetch=1", "settings.worker_prefetch_multiplier"},
      {celery + "workers.w.version=4.4", "release 4.4"},
      {celery + "workers.w.version=5.5;workers.w.settings.worker_eta_task_limit=5", R"(version = "5.6")"},
      {celery + "workers.w.settings.task_always_eager=true", "task_always_eager would change"},
      {celery + "workers.w.settings.task_serialiser=json", R"(did you mean "task_serializer"?)"},
      {celery + "broker.kind=rabbitmq;workers.w.settings.broker_url=redis://host", "another broker"},
      {celery + "workers.w.flags=[--heartbeat-interval, 9]", "--heartbeat-interval would change"},
      {celery + "workers.w.flags=[--without-mingel]", R"(did you mean "--without-mingle"?)"},
      {celery + "tasks.job.options.retry_kwargs={eta=5}", "retry_kwargs.eta: unknown key"},
      {"broker.kind=redis", "only as Celery's broker"},
      {redis + quorum, "no quorum queues"},
      {redis + argument + "x-max-length=5", "no queue arguments"},
      {redis + "broker.consumer_timeout=1h", "only to RabbitMQ"},
      {redis + "faults=[{at=1s,broker=memory_alarm,for=1s}]", "a full memory is not modelled on Redis"},
      {"faults=[{at=1s,broker=kill}]", "for is missing"},
      {"faults=[{at=1s,broker=failover,for=1s}]", "no replica to take over"},
      {"faults=[{every=1m,broker=kill,for=1s}]", "needs a run that ends"},
      {"faults=[{at=1s,broker=kill,for=5s},{at=2s,broker=restart,for=1s}]", "at once are not modelled"},
      {"queues.jobs.type=quorum;queues.jobs.durable=false", "not durable"},
      {redis + "workers.w.settings.broker_transport_options.priority_steps=[3,6]", "ascend from 0"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    const InputError error = error_of([&] { small_with(row.first).check(); });
    CHECK(mentions(error, row.second));
    CHECK_FALSE(error.fix().empty());
  }
}

TEST_CASE("real settings that change nothing may be pasted", "[scenario]") {
  const Scenario scenario = Document::parse(kSmallScenario + R"(
kind = "celery"
flags = ["-A", "app", "--loglevel=INFO", "-Ofair", "-E", "--pool prefork", "--without-gossip"]
environment = { C_FORCE_ROOT = "1", PYTHONPATH = "." }
[workers.w.settings]
broker_url = "amqp://guest@host//"
result_backend = "redis://host"
task_always_eager = false
task_time_limit = "None"
task_reject_on_worker_lost = "none"
broker_heartbeat = "none"
worker_concurrency = 8
broker_transport_options = { confirm_publish = true }
[queues.jobs.arguments]
x-queue-type = "quorum"
x-quorum-initial-group-size = 3
[tasks.job.options]
bind = true
max_retries = "none"
)")
                                .cell(0)
                                .scenario;
  CHECK(scenario.groups[0].concurrency == 8);
  CHECK(scenario.groups[0].models.get<celery::Settings>().broker_heartbeat == 0s);
  CHECK(scenario.groups[0].models.get<celery::Launch>().without_gossip);
  CHECK(scenario.groups[0].models.get<celery::Settings>().task_time_limit == kNever);
  CHECK(scenario.queues[0].models.get<rabbitmq::QueueOptions>().type == rabbitmq::QueueType::Quorum);
  CHECK(scenario.tasks[0].models.get<celery::TaskOptions>().max_retries == kUnlimited);
}

TEST_CASE("input past a limit is refused", "[scenario]") {
  for (const char* sets : {"tasks.job.count=1000000000000000000", "tasks.job.count=1e30", "replications=1e18",
                           "until=4000d", "workers.w.count=100001", "workers.w.autoscale.max=1000000000",
                           "workers.w.count=2000;workers.w.concurrency=2000",
                           "tasks.job.count=none;tasks.job.arrivals={poisson=1000000/s};until=1d",
                           "tasks.job.count=1000000;tasks.job.arrivals={every=1d}",
                           "queues.jobs.arguments.x-message-ttl=1e30"}) {
    CAPTURE(sets);
    CHECK(mentions(error_of([&] { small_with(sets).check(); }), "past the limit"));
  }
  CHECK(mentions(error_in("a = " + repeated("[", 100'000)), "levels of nesting"));
  CHECK(mentions(error_in(repeated("\"a,b\".", 100'000) + "z = 1"), "levels of nesting"));
  CHECK(mentions(error_in(repeated("[[a]]\n", limits::kTables + 1)), "tables"));
  CHECK(mentions(error_in("a = [" + repeated("1,", limits::kValues)), "values"));
  CHECK(mentions(error_in(std::string(limits::kFileBytes + 1, ' ')), "bytes"));
  CHECK(mentions(error_in(kSmallScenario + "[sweep]\nseed = \"1..20000\"\nreplications = \"1..20000\""),
                 "cells"));
  CHECK_NOTHROW(
      Document::parse(fmt::format("# {0}\ntitle = '{0}'\n{1}", repeated("[.", 200), kSmallScenario)).check());
}

}  // namespace acksim::testing
