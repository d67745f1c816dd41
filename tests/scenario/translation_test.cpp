// Celery's settings as people write them. test_as_celery_reads_it.py holds the same against Celery itself.
#include <utility>
#include <vector>

#include "models/formats/path.hpp"
#include "models/scenario/writer.hpp"
#include "tests/scenario/reading.hpp"

namespace acksim::testing {
namespace {

/// Three lines, and the last table is the worker's.
const std::string kNoQueues =
    "tasks.'shop.mail' = { count = 3, duration = '1s' }\ntasks.'shop.export' = { count = 1, duration = '1s' "
    "}\n[workers.w]\n";

Document written(const std::string& worker, const std::vector<std::string>& sets = {}) {
  Document document = Document::parse(kNoQueues + worker, "app.toml");
  for (const std::string& set : sets) document.set(set);
  return document;
}

std::string in_force(const Document& document, std::string_view path, std::size_t cell = 0) {
  const Value all = to_resolved_value(document.cell(cell).scenario);
  const Value* value = value_at(all, parse_path(path));
  return value != nullptr ? to_text(*value) : "missing";
}

bool has_note(const Document& document, std::string_view words) {
  return std::ranges::any_of(document.notes(), [&](const std::string& note) { return says(note, words); });
}

}  // namespace

TEST_CASE("a command line reads the same however it is launched and spelled", "[scenario]") {
  const std::string plain = to_toml(
      written("kind = 'celery'\nconcurrency = 8\nqueues = ['a', 'celery']\nflags = ['--without-gossip']\n"
              "[queues.a]\n[queues.celery]",
              {"tasks.shop.mail.queue=celery", "tasks.shop.export.queue=celery"})
          .cell(0)
          .scenario);
  const std::string line = GENERATE(
      as<std::string>{}, "command = 'celery -A shop worker -c 8 -Q a,celery --without-gossip'",
      "command = 'worker: C_FORCE_ROOT=1 OWN=x exec /venv/bin/celery --app=shop worker -c8 -Qa,celery "
      "--without-gossip'",
      "command = 'newrelic-admin run-program python -m celery -A shop worker -Ec 8 --queues \"a,celery\" "
      "--without-gossip 2>&1 | tee log'",
      "command = '''celery -A shop worker \\\n  --concurrency=2 --concurrency=8 \\\n  -Q a,b,celery -X b -n "
      "\"w 1@%h\" --without-gossip'''",
      "command = 'sh -c \"migrate && celery -A shop worker -c 8 -Q a,celery --without-gossip -l $LEVEL\"'",
      "command = ['celery', '-A', 'shop', 'worker', '-c', 8, '-Q', 'a,celery', '--without-gossip']",
      "command = 'celery worker -c 2 -Q a,celery'\nflags = '-c 8 --without-gossip'",
      "flags = ['-c 8', '-Q', 'a,celery', '--without-gossip']");
  CAPTURE(line);
  const Document document = written(line);
  CHECK(in_force(document, "workers.w.queues") == R"(["a", "celery"])");
  if (!says(line, "-X")) CHECK(to_toml(document.cell(0).scenario) == plain);
}

TEST_CASE("an override takes effect, however the file spells that setting", "[scenario]") {
  struct Row {
    const char* worker;
    const char* set;
    const char* path;
    const char* value;
  };
  const auto row = GENERATE(
      Row{"command = 'celery worker -c 4'", "workers.w.concurrency=9", "workers.w.concurrency", "9"},
      Row{"command = 'celery worker -c 4'", "workers.w.settings.CELERYD_CONCURRENCY=9",
          "workers.w.concurrency", "9"},
      Row{"flags = []\nconcurrency = 4", "workers.w.settings.worker_concurrency=9", "workers.w.concurrency",
          "9"},
      Row{"flags = []\nconcurrency = 4", "workers.w.flags=-c 9", "workers.w.concurrency", "9"},
      Row{"flags = []\nsettings.CELERY_WORKER_CONCURRENCY = 4", "workers.w.concurrency=9",
          "workers.w.concurrency", "9"},
      Row{"flags = '-c 2 --prefetch-multiplier=8'", "workers.w.settings.worker_prefetch_multiplier=1",
          "workers.w.settings.worker_prefetch_multiplier", "1"},
      Row{"flags = '-c 2 --prefetch-multiplier=8'", "workers.w.settings={worker_prefetch_multiplier=1}",
          "workers.w.settings.worker_prefetch_multiplier", "1"},
      Row{"flags = '-c 2 --prefetch-multiplier=8'", "workers.w.settings.worker_prefetch_multiplier=1",
          "workers.w.concurrency", "2"},
      Row{"flags = []\nsettings.CELERY_ACKS_LATE = false", "workers.w.settings.task_acks_late=true",
          "workers.w.settings.task_acks_late", "true"},
      Row{"flags = []\nsettings.task_acks_late = false", "workers.w.settings.CELERY_TASK_ACKS_LATE=true",
          "workers.w.settings.task_acks_late", "true"},
      Row{"flags = []\nsettings.BROKER_TRANSPORT_OPTIONS = { visibility_timeout = 5 }",
          "workers.w.settings.broker_transport_options.queue_order_strategy=sorted",
          "workers.w.settings.broker_transport_options.visibility_timeout", "5.0"},
      Row{"flags = '-Q a,celery'", "workers.w.queues=[a]", "workers.w.queues", R"(["a"])"},
      Row{"flags = '-Q a,celery'", "queues.a.type=quorum", "queues.a.type", "quorum"},
      Row{"flags = '--autoscale=8,2'", "workers.w.pool_autoscale.max=4", "workers.w.pool_autoscale",
          "{ max = 4, min = 2 }"},
      Row{"flags = '-P threads'", "workers.w.pool=prefork", "workers.w.pool", "prefork"},
      Row{"flags = []\nsettings.worker_pool = 'threads'", "workers.w.pool=prefork", "workers.w.pool",
          "prefork"},
      Row{"flags = []\nsettings.task_annotations.'*'.max_retries = 7",
          "tasks.shop.mail.options.max_retries=1", "tasks.shop.mail.options.max_retries", "1"},
      Row{"flags = []\nsettings.task_annotations.'*'.max_retries = 7",
          "tasks.shop.mail.options.max_retries=1", "tasks.shop.export.options.max_retries", "7"},
      Row{"flags = []\nsettings.CELERY_ANNOTATIONS.'*' = { autoretry_for = ['OSError'], "
          "retry_kwargs.max_retries = 7 }",
          "tasks.shop.mail.options.max_retries=1", "tasks.shop.mail.options.max_retries", "1"},
      Row{"flags = []\nsettings.task_routes.'shop.*' = 'slow'", "tasks.shop.mail.queue=celery",
          "tasks.shop.mail.queue", R"(["celery"])"});
  CAPTURE(row.worker, row.set);
  const Document document = written(row.worker, {row.set});
  CHECK(in_force(document, row.path) == row.value);
  CHECK(in_force(Document::parse(document.to_toml()), row.path) == row.value);
}

TEST_CASE("cases and sweeps outrank a command line too", "[scenario]") {
  const Document document = written(
      "command = 'celery worker -c 4 --prefetch-multiplier 8'\n[[cases]]\nname = 'a'\n"
      "set.workers.w.settings.worker_prefetch_multiplier = 1\n[sweep]\nworkers.w.concurrency = [2, 3]");
  CHECK(in_force(document, "workers.w.concurrency", 1) == "3");
  CHECK(in_force(document, "workers.w.settings.worker_prefetch_multiplier", 1) == "1");
}

TEST_CASE("what cannot be translated is refused, with its line", "[scenario]") {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"command = './start.sh'", "does not start a celery worker"},
      {"command = 'celery -A shop beat'", "starts a scheduler"},
      {"command = 'celery worker & celery beat'", "twice"},
      {"command = 'celery worker -- worker.prefetch_multiplier=1'", "unknown flag"},
      {"command = 'celery worker -c $CORES'", "is a variable"},
      {"command = 'celery worker -c many'", "takes a number"},
      {"command = 'celery worker -c'", "takes a value"},
      {"command = 'celery worker --concurency=4'", R"(did you mean "--concurrency"?)"},
      {"command = 'celery worker --autoscale=1,2,3'", "one or two numbers"},
      {"command = 'celery worker -X celery'", "leaves it no queue"},
      {"command = 4", "expected a command line"},
      {"settings.CELERY_TASK_ACK_LATE = true", "did you mean task_acks_late?"},
      {"settings = { CELERY_ACKS_LATE = true, CELERY_TASK_TIME_LIMIT = 5 }", "never both"},
      {"settings = { CELERY_ACKS_LATE = true, task_acks_late = false }", "another value under another name"},
      {"settings.worker_pool = 'gevent'", "only if its command line names that pool"},
      {"settings.task_routes = ['shop.route']", "code decides where"},
      {"settings.task_routes.shop.mail = 'slow'", "unknown key"},
      {"settings.task_routes.'app.shop.mail' = 'slow'", "options.name"},
      {"settings.task_routes.'shop.mail' = { exchange = 'e', routing_key = 'k' }", "bindings"},
      {"settings = { task_routes.'shop.mail' = 'slow', task_create_missing_queues = false }",
       "refuses the queue"},
      {"settings.task_annotations = ['shop.Annotate']", "is code"},
      {"settings.task_queues = [{ name = 'a', auto_delete = true }]", "auto_delete would change"},
      {"settings.task_queues = [{ name = 'a', exchange = { name = 'e', type = 'fanout' } }]", "fanout"},
      {"settings.task_queues = { a = { exchange = 'e', exchange_type = 'topic' }, b = { exchange = 'e', "
       "exchange_type = 'topic' } }",
       "may copy messages"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    const InputError error = error_of([&] { written("kind = 'celery'\n" + row.first).check(); });
    CAPTURE(error.what());
    CHECK(mentions(error, row.second));
    CHECK(error.line() == 5);
    CHECK_FALSE(error.fix().empty());
  }
}

TEST_CASE("beat_schedule is read as Celery prints it", "[scenario]") {
  const auto [schedule, read] = GENERATE(table<std::string, std::string>({
      {"30", "30.0"},
      {"'1 day, 0:05:00'", "86700.0"},
      {"'<freq: 5.00 minutes>'", "300.0"},
      {"'<crontab: 30 4 1 * mon (m/h/dM/MY/d)>'", "30 4 1 * mon"},
      {"'<crontab: 30 4 mon 1 * (m/h/d/dM/MY)>'", "30 4 1 * mon"},
      {"'<crontab: [0, 30] (4,) * * {1, 2} (m/h/dM/MY/d)>'", "0,30 4 * * 1,2"},
  }));
  const Document document = written(
      "flags = '-c 1'\nsettings.CELERYBEAT_SCHEDULE.a = { task = 'shop.mail', "
      "options = { expires = 20, queue = 'slow' }, schedule = " +
      schedule + " }");
  CHECK(in_force(document, "tasks.shop.mail.arrivals.schedule") == read);
  CHECK(in_force(document, "tasks.shop.mail.expires") == "20.0");
  CHECK(in_force(document, "tasks.shop.mail.queue") == R"(["slow"])");
  CHECK(in_force(document, "tasks.shop.export.arrivals") == "burst");
  CHECK(in_force(Document::parse(to_toml(document.cell(0).scenario)), "tasks.shop.mail.arrivals.schedule") ==
        read);
}

TEST_CASE("a schedule that cannot be run is refused", "[scenario][long]") {
  const std::string every = "tasks.job.arrivals={schedule=5};";
  const std::string embedded = every + "until=1h;workers.w.flags=-B;";
  const std::vector<std::pair<std::string, std::string>> rows{
      {"tasks.job.arrivals.schedule='* * * *'", "five fields"},
      {"tasks.job.arrivals.schedule='0 0 * * 7'", "is no weekday"},
      {"tasks.job.arrivals.schedule='0 0 30 feb *'", "such a day"},
      {"tasks.job.arrivals=[{burst=1},{schedule=5}]", "the only stage"},
      {every + "tasks.job.count=none", "never ends"},
      {every + "tasks.job.count=none;until=3000d", "limit of"},
      {every + "beat.count=0", "nobody would publish"},
      {every + "beat.clock='2024-02-30 08:00'", "is no date"},
      {every + "workers.w.flags=-B", "needs an end"},
      {embedded + "faults=[{at='1s',signal='STOP'}]", "frozen"},
      {embedded + "workers.w.settings.beat_scheduler=redbeat.RedBeatScheduler", "own scheduler"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    const InputError error = error_of([&] { small_with(row.first).check(); });
    CAPTURE(error.what());
    CHECK(mentions(error, row.second));
  }
}

TEST_CASE("what Celery ignores is told in a file, and refused in an override", "[scenario]") {
  const std::string django =
      "flags = '-c 2'\nsettings = { CELERY_BROKER_URL = 'redis://host', CELERY_ACKS_LATE = true, "
      "CELERY_OWN_KEY = 1 }";
  CHECK(in_force(written(django), "broker.kind") == "redis");
  CHECK(in_force(written(django), "workers.w.settings.task_acks_late") == "false");
  CHECK(has_note(written(django), "CELERY_ACKS_LATE: an application that reads CELERY_BROKER_URL ignores"));
  CHECK(has_note(written(django), "CELERY_OWN_KEY"));
  CHECK(has_note(written("command = 'celery worker'"), "number of cores"));
  CHECK(has_note(written("command = 'celery worker -c 2'\nconcurrency = 3"),
                 "-c on the command line outranks it"));
  CHECK(written("command = 'celery worker -c 2'").notes().empty());
  for (const char* set :
       {"workers.w.settings.CELERYD_PREFETCH_MULTIPLIER=1", "workers.w.settings.CELERY_OWN_KEY=2"})
    CHECK(error_of([&] { written(django, {set}).check(); }).file() == std::string{"--set "} + set);
  CHECK(mentions(error_of([] { written("flags = '--autoscale=4'", {"workers.w.concurrency=2"}).check(); }),
                 "pool_autoscale.max"));
}

TEST_CASE("all errors are told at once, in the order of their lines, and none that only follows from another",
          "[scenario]") {
  const InputError error = error_of([] {
    written(
        "command = 'celery worker --purge -c x'\nsettings.task_always_eager = true\nsettings.task_acks_late "
        "= 'yes'\n"
        "[tasks.late]\ncount = 1\n[[faults]]\nworker = 'w'\nat = '1s'\nsignal = 'KIL'")
        .check();
  });
  std::vector<std::int64_t> lines{error.line()};
  for (const InputError& other : error.others()) lines.push_back(other.line());
  CAPTURE(error.what());
  CHECK(lines == std::vector<std::int64_t>{4, 4, 5, 6, 7, 12});
  CHECK(mentions(error, "app.toml:12: faults.0.signal"));
  CHECK(error_of([] { written("kind = 'selery'\nsettings.task_acks_late = true\n[queues.a]").check(); })
            .others()
            .empty());
}

}  // namespace acksim::testing
