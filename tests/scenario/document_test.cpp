#include <fstream>
#include <random>
#include <thread>

#include <nlohmann/json.hpp>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/brokers/redis/settings.hpp"
#include "models/formats/file_text.hpp"
#include "models/formats/limits.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "models/scenario/schema.hpp"
#include "models/scenario/writer.hpp"
#include "tests/scenario/reading.hpp"

namespace acksim::testing {
namespace {

constexpr const char* kEverything = ACKSIM_SOURCE_DIR "/tests/fuzz/inputs/scenarios/everything.toml";

const std::string kVaried = kSmallScenario + R"(
prefetch = 1
[[cases]]
name = "one"
[[cases]]
name = "three"
set.workers.w.count = 3
set.tasks.job.duration = { uniform = ["1s", "2s"] }
expect.lost = 1
[sweep]
workers.w.prefetch = [5, 10]
"tasks.job.count" = "1..3"
[expect]
lost = 0
tasks.job.latency_p95 = "<2s"
)";

/// A folder with one sample file in it.
class SampleFolder {
 public:
  explicit SampleFolder(std::string_view csv)
      : path_(std::filesystem::temp_directory_path() /
              ("acksim-samples-" + std::to_string(std::random_device{}()))) {
    std::filesystem::create_directory(path_);
    std::ofstream{path_ / "trace.csv", std::ios::binary} << csv;
  }
  SampleFolder(const SampleFolder&) = delete;
  SampleFolder(SampleFolder&&) = delete;
  SampleFolder& operator=(const SampleFolder&) = delete;
  SampleFolder& operator=(SampleFolder&&) = delete;
  ~SampleFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  [[nodiscard]] Document with(std::string_view set) const {
    Document document = Document::parse(kSmallScenario, "small.toml", path_);
    document.set(set);
    return document;
  }

  [[nodiscard]] std::vector<Time> durations(std::string_view form) const {
    const Distribution times =
        with("tasks.job.duration=" + std::string{form}).cell(0).scenario.tasks[0].duration;
    return {times.values().begin(), times.values().end()};
  }

 private:
  std::filesystem::path path_;
};

}  // namespace

TEST_CASE("every kind of key reaches its member", "[scenario]") {
  const Scenario scenario = Document::load(kEverything).cell(0).scenario;
  CHECK(scenario.title == "everything");
  CHECK(scenario.broker.models.get<rabbitmq::Settings>().version == Version{4, 1, 3});
  CHECK(scenario.timing.costs[static_cast<std::size_t>(Cost::JobGap)].value().after(5ms) == 3ms);
  REQUIRE(scenario.queues.size() == 3);
  CHECK(scenario.queues[1].name == "jobs");
  CHECK(scenario.queues[1].dead_letter_queue == 0);
  CHECK(scenario.queues[1].models.get<rabbitmq::QueueOptions>().arguments.message_ttl == 1500ms);

  const Task& task = scenario.tasks[0];
  CHECK(task.name == "app.send");
  REQUIRE(task.arrivals.size() == 5);
  CHECK(task.arrivals[0].gap == 2e8);
  CHECK(task.arrivals[1].length == 10s);
  CHECK(task.arrivals[2].count == 100);
  CHECK(task.duration.mean() == Approx(0.75 * 1 + 0.25 * 5));
  CHECK(task.models.get<celery::TaskOptions>().default_retry_delay == 1500ms);
  CHECK(task.models.get<celery::TaskOptions>().rate_limit == 2.0);
  CHECK(task.failures[0].messages == std::vector<std::int64_t>{2, 7});
  CHECK(task.failures[0].to == 1h);

  std::vector<std::string> workers;
  for (const WorkerName& worker : scenario.workers) workers.push_back(worker.name);
  CHECK(workers == std::vector<std::string>{"c1", "c2", "c3", "plain", "c+1", "c+2", "c+3"});
  CHECK(scenario.groups[0].count == 1);
  CHECK(scenario.groups[0].models.get<redis::TransportOptions>().visibility_timeout == 100s);
  CHECK(scenario.groups[0].models.get<celery::Launch>().term_means_quit);
  CHECK(scenario.groups[1].queues == std::vector<QueueId>{2, 2});
  CHECK(scenario.faults[0].worker == kNone);
  CHECK(scenario.faults[0].at_point.value().point == Point::BeforeCommit);
  CHECK(scenario.faults[1].worker == 3);
  CHECK(scenario.deploys[0].batch == 2);

  const nlohmann::ordered_json settings = as_json(to_resolved_value(scenario));
  CHECK(settings["workers"]["c"]["settings"]["broker_heartbeat"] == 120.0);
  CHECK(settings["workers"]["plain"]["restart_after"].is_null());
  CHECK_FALSE(settings["workers"]["plain"].contains("settings"));
}

TEST_CASE("cells go case by case, and the last axis changes fastest", "[scenario]") {
  const Document document = Document::parse(kVaried);
  REQUIRE(document.cell_count() == 12);
  CHECK(document.cell(1).name == "one, prefetch=5, count=2");
  const Cell cell = document.cell(9);
  CHECK(cell.name == "three, prefetch=10, count=1");
  CHECK(cell.case_index == 1);
  CHECK(cell.scenario.workers.size() == 3);
  CHECK(cell.scenario.groups[0].models.get<amqp::Settings>().prefetch == 10);
  CHECK(cell.scenario.tasks[0].count == 1);
  CHECK(document.parameter_paths() == std::vector<std::string>{"workers.w.prefetch", "tasks.job.count",
                                                               "workers.w.count",
                                                               "tasks.job.duration.uniform"});
  CHECK(document.find_cell("three") == 6);
  CHECK(document.find_cell(cell.name) == 9);
  CHECK(document.find_cell("2") == 1);
  CHECK(mentions(error_of([&] { std::ignore = document.find_cell("tree"); }), "\"three\""));
  CHECK(document.only(9).cell_count() == 1);
  CHECK(to_toml(document.only(9).cell(0).scenario) == to_toml(cell.scenario));

  REQUIRE(cell.expect->size() == 2);
  CHECK(cell.expect->front().metric == "tasks.job.latency_p95");
  CHECK(cell.expect->back().bound.holds(1));
  CHECK(document.cell(0).expect->front().bound.holds(0));
}

TEST_CASE("--set is stronger than cases and the sweep, and skips [expect]", "[scenario]") {
  const Document original = Document::parse(kVaried);
  Document document = original;
  document.put("seed", 7);
  CHECK(document.cell(0).expect->size() == 2);
  CHECK(document.notes().empty());
  document.set("workers.w.prefetch=99");
  document.set("workers.w.count=2");
  document.set("tasks.job.duration.exponential=5ms");
  document.set("broker.version=3.10");
  REQUIRE(document.cell_count() == 6);
  const Cell cell = document.cell(5, std::vector<Parameter>{{"workers.w.prefetch", 4}});
  CHECK(cell.scenario.seed == 7);
  CHECK(cell.scenario.workers.size() == 2);
  CHECK(cell.scenario.groups[0].models.get<amqp::Settings>().prefetch == 4);
  CHECK(cell.scenario.tasks[0].duration.kind() == Distribution::Kind::Exponential);
  CHECK(cell.scenario.broker.models.get<rabbitmq::Settings>().version == Version{3, 10});
  CHECK(cell.expect->empty());
  CHECK(document.notes() ==
        std::vector<std::string>{"[expect] is skipped under --set; --keep-expect keeps it",
                                 "--set overrides the cases' own workers.w.count"});
  CHECK(mentions(error_of([&] { document.sweep("workers.w.count=1,2"); }), "both set and swept"));
  CHECK(original.cell_count() == 12);
}

TEST_CASE("a program can edit a document and save it", "[scenario]") {
  Document document = Document::parse(kVaried);
  document.put("faults", parse_value("[{at={point=before_ack}, signal=KILL}]", "test"));
  document.put("faults[0].signal", "TERM");
  document.erase("workers.w.count");
  document.sweep("broker.version=3.10,4.2");
  const Document saved = Document::parse(document.to_toml());
  REQUIRE(saved.cell_count() == 24);
  for (std::size_t index = 0; index < saved.cell_count(); ++index) {
    const Scenario scenario = saved.cell(index).scenario;
    CHECK(to_toml(scenario) == to_toml(document.cell(index).scenario));
    CHECK(scenario.faults.at(0).signal == Signal::Term);
    CHECK(scenario.workers.size() == 1);
  }
  document.erase("cases");
  document.erase("sweep");
  CHECK(document.cell_count() == 1);
}

TEST_CASE("a name with dots can be set, with or without quotes", "[scenario]") {
  Document document = Document::load(kEverything);
  document.set("tasks.app.send.count=5");
  document.set(R"(tasks."app.send".unique_key=false)");
  CHECK(document.cell(0).scenario.tasks[0].count == 5);
  CHECK_FALSE(document.cell(0).scenario.tasks[0].unique_key);
}

TEST_CASE("a table from JSON reads as its TOML does", "[scenario]") {
  const Document document = Document::parse(kVaried);
  const Document converted{value_from_json(as_json(document.tree()), "dict")};
  CHECK(to_toml(converted.cell(11).scenario) == to_toml(document.cell(11).scenario));
}

TEST_CASE("threads can make cells of one document at once", "[scenario][threads]") {
  const Document document = Document::parse(kVaried);
  std::array<std::string, 2> written;
  const auto write_all = [&](std::string& text) {
    for (std::size_t index = 0; index < document.cell_count(); ++index)
      text += to_toml(document.cell(index).scenario);
  };
  std::thread other{write_all, std::ref(written[0])};
  write_all(written[1]);
  other.join();
  CHECK(written[0] == written[1]);
}

TEST_CASE("sample files are read as people save them", "[scenario]") {
  const char* csv =
      GENERATE("id,duration\n1,1.5\n2,250ms\n", "\xEF\xBB\xBFId;Duration\r\n1;1,5\r\n\r\n2;0,25\r\n",
               "Export of Monday\n\nid\tduration\n1\t1.5\n2\t0.25", "duration\n\"1,5\"\n\"0,25\"\n");
  CHECK(SampleFolder{csv}.durations("{file=trace.csv, column=duration}") == std::vector<Time>{1500ms, 250ms});
}

TEST_CASE("a sample file may group its digits and spell out what is missing", "[scenario]") {
  const char* csv =
      GENERATE("t\n\"1,200.5\"\nNaN\n0.25\n", "t\n\"1.200,5\"\nn/a\n\"0,25s\"\n", "t\n1 200.5\n0.25\n");
  CHECK(SampleFolder{csv}.durations("{samples=trace.csv}") == std::vector<Time>{1'200'500ms, 250ms});
}

TEST_CASE("only a sweep lists sample files", "[scenario]") {
  const Document document = Document::parse(kSmallScenario + R"(
[[cases]]
name = "listed"
set.tasks.job.duration.samples = ["1s", "2s"]
[tune.vary]
tasks.job.duration.samples = ["a.csv", "b.csv"]
)");
  CHECK(document.input_files() == std::vector<std::filesystem::path>{"a.csv", "b.csv"});
}

TEST_CASE("too many rows in all are refused before the first is read", "[scenario]") {
  const SampleFolder folder{"t\nunreadable" + std::string(limits::kSampleRows / 2, '\n') + "1"};
  Document document = folder.with("tasks.job.duration={file=trace.csv}");
  document.set("tasks.job.commit_at={file=trace.csv}");
  CHECK(mentions(error_of([&] { document.check(); }), "past the limit"));
}

TEST_CASE("a trace gives each message its values", "[scenario]") {
  const SampleFolder folder{"at,took,queue,priority,wait\n0,10,jobs,1,\n2.5,20,jobs,9,7\n3,30,jobs,0,\n"};
  CHECK(folder.durations("{samples=trace.csv, column=wait, unit=ms}") == std::vector<Time>{7ms});
  Document document = folder.with("tasks.job.arrivals.at={file=trace.csv, column=at}");
  document.set("tasks.job.queue={file=trace.csv, column=queue}");
  document.set("tasks.job.priority={file=trace.csv, column=priority}");
  const Task task = document.cell(0).scenario.tasks[0];
  CHECK(task.arrivals[0].times == std::vector<Time>{0s, 2500ms, 3s});
  CHECK(task.queue.size() == 3);
  CHECK(task.priority == std::vector<std::int64_t>{1, 9, 0});
  CHECK(document.input_files().front() == folder.path() / "trace.csv");

  const std::filesystem::path below = folder.path() / "below";
  std::filesystem::create_directory(below);
  CHECK(Document::parse(document.to_toml(below), "copy", below).cell(0).scenario.tasks[0].priority ==
        task.priority);
}

TEST_CASE("a bad sample file is refused at its line", "[scenario]") {
  const auto error = [](std::string_view csv, std::string_view form = "{file=trace.csv, column=took}") {
    return error_of([&] { std::ignore = SampleFolder{csv}.durations(form); });
  };
  CHECK(mentions(error("took\n1\nsoon\n"), "trace.csv:3: \"soon\" is not a time"));
  CHECK(mentions(error("id,took\n1,\n"), "trace.csv:2: the value is missing"));
  CHECK(mentions(error("took\n-1\n"), "not between 0"));
  CHECK(mentions(error("id,took\n1,1,5\n"), "trace.csv:2: this row has 3 fields"));
  CHECK(mentions(error("id;took\n1;1,234\n"), "part thousands"));
  CHECK(mentions(error("id;took\n1;1,234ms\n"), "part thousands"));
  CHECK(mentions(error("id;took\n1;0,25\n2;1.200\n"), "part thousands"));
  CHECK(mentions(error("id,tok\n1,1\n"), "did you mean \"tok\"?"));
  CHECK(mentions(error("took\n"), "has no rows"));
  CHECK(mentions(error("1\n2\n", "{file=trace.csv}"), "no header"));
  CHECK(mentions(error("", "{file=other.csv}"), "cannot read it"));
}

TEST_CASE("the reference page is up to date", "[scenario]") {
  INFO("run: acksim schema --reference > docs/scenario-reference.md");
  const bool is_current = read_file_text(ACKSIM_SOURCE_DIR "/docs/scenario-reference.md",
                                         limits::kFileBytes) == scenario_reference();
  CHECK(is_current);
}

}  // namespace acksim::testing
