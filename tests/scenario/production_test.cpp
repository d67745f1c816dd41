#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

#include <fmt/format.h>

#include "models/scenario/writer.hpp"
#include "tests/engine/simulated.hpp"
#include "tests/scenario/reading.hpp"
#include "tests/support/catch.hpp"

namespace acksim::testing {
namespace {

const std::string kProfiled = "tasks.job.count=none;tasks.job.arrivals={poisson=2/s,profile=p};";

/// Each stage as "RATE for SECONDS".
std::string stages_of(const Document& document) {
  const Cell cell = document.cell(0);
  std::string text;
  for (const workload::ArrivalStage& stage : cell.scenario.tasks[0].arrivals)
    text += fmt::format("{}{:g} for {:g}", text.empty() ? "" : ", ", 1e9 / stage.gap, seconds(stage.length));
  return text;
}

}  // namespace

TEST_CASE("a profile shapes a rate, and the scale multiplies it", "[scenario]") {
  const auto stages = [](const std::string& more) {
    return stages_of(small_with(kProfiled + "until=50s;profiles.p={factors=[1,0,3],step=10s};" + more));
  };
  CHECK(stages("") == "2 for 10, 0 for 10, 6 for 10, 2 for 10, 0 for 10");
  CHECK(stages("traffic_scale=5;profiles.p.repeat=false") == "10 for 10, 0 for 10, 30 for 10");
  CHECK(stages("until=40s;profiles.p.days=[1,0.5]") == "2 for 10, 0 for 10, 6 for 10, 1 for 10");
  CHECK(stages("profiles.p={factors=[1,2],times=[5s,25s],repeat=false}") == "0 for 5, 2 for 20, 4 for 20");
  // A profile keeps to the clock, whenever its stage begins.
  CHECK(stages("tasks.job.arrivals=[{pause=25s},{poisson=1/s,profile=p,for=10s},{every=1s,for=1s}]") ==
        "0 for 25, 3 for 5, 1 for 5, 1 for 1");
}

TEST_CASE("a scenario that is written out has its traffic scaled once", "[scenario]") {
  const Document document = small_with(kProfiled + "until=2h;traffic_scale=4;profiles.p.factors=[1,2]");
  CHECK(stages_of(Document::parse(to_toml(document.cell(0).scenario), "copy")) == "8 for 3600, 16 for 3600");
}

TEST_CASE("tasks and workflows share a profile", "[scenario]") {
  const Simulated run{R"(
    until = "200s"
    profiles.day = { factors = [1, 3], step = "100s" }
    queues.jobs = {}
    tasks.job = { arrivals = { poisson = "5/s", profile = "day" }, duration = "1ms" }
    workflows.flow = { arrivals = { poisson = "5/s", profile = "day" }, steps = ["job"] }
    workers.w = { kind = "celery" })",
                      {}};
  const Times published = run.times(FactKind::Published);
  const auto early = std::ranges::count_if(published, [](Time time) { return time < 100s; });
  CHECK(static_cast<double>(early) == Approx(1000).margin(100));
  CHECK(static_cast<double>(std::ssize(published) - early) == Approx(3000).margin(170));
}

TEST_CASE("a histogram gives times evenly within each bucket", "[scenario]") {
  const auto duration = [](const std::string& histogram) {
    return small_with("tasks.job.duration={histogram={" + histogram + "}}")
        .cell(0)
        .scenario.tasks[0]
        .duration;
  };
  const Distribution plain = duration("bounds=[1s,2s,10s],counts=[3,0,1]");
  CHECK(plain.mean() == Approx(0.75 * 0.5 + 0.25 * 6));
  CHECK(plain.longest() == 10s);
  CHECK(duration("bounds=[1s,2s,10s,never],counts=[3,3,4,4],cumulative=true").mean() == Approx(plain.mean()));
}

TEST_CASE("curves and histograms come from files as people save them", "[scenario]") {
  const auto file =
      std::filesystem::temp_directory_path() / fmt::format("acksim-curve-{}.csv", std::random_device{}());
  std::ofstream{file} << "\xEF\xBB\xBFTime;Rate;le;n\r\n0;0,5;1;3\r\n60;1,5;+Inf;3\r\n";
  const auto column = [&](const char* name) {
    return fmt::format("{{file='{}',column={}}}", file.string(), name);
  };
  const Document document = small_with(
      kProfiled + fmt::format("profiles.p={{repeat=false,times={},factors={}}};"
                              "tasks.job.duration={{histogram={{cumulative=true,bounds={},counts={}}}}}",
                              column("time"), column("rate"), column("le"), column("n")));
  CHECK(stages_of(document) == "1 for 60, 3 for 60");
  CHECK(document.cell(0).scenario.tasks[0].duration.mean() == Approx(0.5));
  std::filesystem::remove(file);
}

TEST_CASE("settings of production that make no sense are refused", "[scenario]") {
  const std::string day = "until=1h;profiles.p.factors=[1];";
  const auto [sets, words] = GENERATE_COPY(table<std::string, std::string>({
      {"deploys=[{at=1s,batch=1,max_surge=1}]", "in place instead"},
      {"deploys=[{at=1s,max_surge=0,max_unavailable='0%'}]", "Kubernetes refuses 0"},
      {"deploys=[{at=1s,max_surge=0.25}]", "25%"},
      {"deploys=[{at=1s}];workers.w.autoscale={max=2,kind=direct}", "add batch = 1"},
      {"workers.w.autoscale={max=2,kind=direct,sync=1s}", "only to kind"},
      {"workers.w.autoscale={max=2,scale_up={policies=[{period=1s}]}}", "one of pods and percent"},
      {"workers.w.restart_backoff=true", "never restart"},
      {"faults=[{at=1s,signal=KILL,worker=w,workers=w}]", "keep one"},
      {"faults=[{at=1s,signal=STOP,notice=1s}]", "death of whole workers"},
      {"faults=[{at=1s,signal=KILL,startup=1s}]", "only with notice"},
      {kProfiled + "profiles.p.factors=[1]", "never ends"},
      {kProfiled + "until=1h", "no profile is called"},
      {kProfiled + day + "profiles.p.times=[0s,1s]", "2 times and 1 factors"},
      {kProfiled + day + "until=1000d;profiles.p.step=1s", "limit of 2000000 steps"},
      {day + "tasks.job.arrivals={every=1s,profile=p}", "only poisson"},
      {day + "tasks.job.arrivals=[{burst=1},{poisson=1/s,profile=p}]", "do not say when it begins"},
      {"tasks.job.duration={histogram={bounds=[2s,1s],counts=[1,1]}}", "not after the one before"},
      {"tasks.job.duration={histogram={bounds=[1s,never],counts=[1,1]}}", "last bucket is not empty"},
      {"resources.db={kind=rate}", "needs a rate"},
      {"resources.db={kind=cpu,timeout=1s}", "does not apply to a CPU"},
      {"resources.db={};resources.db.outages=[{during=[0s,2s],slowdown=2},{during=[1s,3s],down=fail}]",
       "overlap at 1s"},
      {"resources.db={};tasks.job.uses=[{resource=db},{resource=db}]", "twice"},
  }));
  INFO(sets);
  const InputError error = error_of([&, sets = sets] { small_with(sets).check(); });
  INFO(error.what());
  CHECK(mentions(error, words));
}

}  // namespace acksim::testing
