// The readers of what programs save.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "study/sweep/write.hpp"
#include "tests/fuzz/readers.hpp"
#include "validation/import/import.hpp"

namespace acksim::fuzz {
namespace {

namespace fs = std::filesystem;

/// The readers take paths, so each input is saved first.
class Scratch {
 public:
  Scratch() { demand(mkdtemp(folder_.data()) != nullptr, "there is a temporary folder"); }
  Scratch(const Scratch&) = delete;
  Scratch(Scratch&&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  static fs::path save(const char* name, std::string_view text) {
    static const Scratch kScratch;
    fs::path path = fs::path{kScratch.folder_} / name;
    fs::remove(path);  // Some file systems write a file out at once if it was cut to nothing.
    std::ofstream{path, std::ios::binary} << text;
    return path;
  }

 private:
  std::string folder_ = (fs::temp_directory_path() / "acksim-fuzz-XXXXXX").string();
};

void check_promises(const validation::Measurements& measurements) {
  const auto names = [](const std::vector<std::string>& list, std::uint32_t id) {
    return id == kNone || id < list.size();
  };
  const auto is_sane = [](Time time) { return time == kNever || abs(time) <= kLongestTime; };
  for (const validation::MeasuredRun& run : measurements.runs) {
    demand(!run.attempts.empty() && std::ranges::is_sorted(run.attempts, {}, &Attempt::message),
           "a run has rows, in order");
    demand(std::ranges::all_of(run.depths, is_sane, &validation::DepthSample::time),
           "depths have sane times");
    for (const Attempt& row : run.attempts) {
      demand(
          std::ranges::all_of(std::array{row.published, row.started, row.committed, row.finished}, is_sane),
          "rows have sane times");
      demand(row.message >= 1 && row.message <= run.messages.size() &&
                 names(measurements.workers, row.worker) && names(measurements.tasks, row.task) &&
                 names(measurements.queues, row.queue),
             "every index of a row has its entry");
    }
  }
}

std::size_t count_rows(const validation::Measurements& measurements) {
  std::size_t rows = 0;
  for (const validation::MeasuredRun& run : measurements.runs) rows += run.attempts.size();
  return rows;
}

void check_imported(const validation::Imported& imported) {
  std::string written;
  validation::write(imported, [&](std::string_view text) { written += text; });
  try {
    if (!imported.measurements) {
      parse_toml(written, "imported.toml");
      return;
    }
    check_promises(*imported.measurements);
    const auto again = validation::read_measurements(std::array{Scratch::save("imported.csv", written)});
    demand(count_rows(again) == count_rows(*imported.measurements), "every row reads back", written);
  } catch (const InputError& error) {
    demand(false, error.what(), written);
  }
}

bool try_run_events(std::string_view text) {
  const std::array files{Scratch::save("table.csv", "message,started,outcome\n1,0,ok\n3,0,failed\n"),
                         Scratch::save("events.csv", text)};
  return if_accepted([&] { return validation::read_measurements(files); }, check_promises);
}

bool try_sample_file(std::string_view text) {
  const fs::path folder = Scratch::save("samples.csv", text).parent_path();
  const auto reads = [&](const char* set) {
    return is_accepted([&] {
      static const Document kSmall =
          Document::parse("[queues.jobs]\n[tasks.t]\ncount = 1\nduration = '1s'", "small", folder);
      return kSmall.cell(0, std::array{parse_parameter(set)});
    });
  };
  return std::ranges::count_if(std::array{"tasks.t.arrivals={at={file=samples.csv,column=time,unit=ms}}",
                                          "tasks.t.duration={samples=samples.csv}",
                                          "tasks.t.expires={file=samples.csv,column=time}",
                                          "tasks.t.priority={file=samples.csv,column=number}",
                                          "tasks.t.queue={file=samples.csv,column=queue}"},
                               reads) > 0;
}

/// Stored results bear a fingerprint that no fuzzer would guess. So the text is a number, which stands for
/// that many bytes of true results, and then what follows them: JSON if it opens with a brace.
bool try_resume(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<std::int64_t> length = parse_whole(text.substr(0, digits));
  if (!length) return false;
  static const Document kSweep = Document::parse(
      "[queues.q]\n[tasks.t]\ncount = 1\nduration = '1s'\n[sweep]\nseed = '1..20'\n[expect]\nlost = 1");
  static const std::atomic<bool> kRaised = true;
  const RunOptions options{.metrics = {"lost"}};
  static const std::vector<CellResult> kResults = run(kSweep, options).cells;
  static const std::string kJson = render_results(kSweep, options, text::Format::Json, kResults);
  static const std::string kCsv = render_results(kSweep, options, text::Format::Csv, kResults);

  const bool is_json = text.substr(digits).starts_with('{');
  const std::string stored =
      (is_json ? kJson : kCsv).substr(0, static_cast<std::size_t>(*length)).append(text.substr(digits));
  const fs::path path = Scratch::save("results", stored);
  const bool taken = is_accepted([&] {
    return resume_results(kSweep, {.interrupt = &kRaised, .metrics = options.metrics},
                          is_json ? text::Format::Json : text::Format::Csv, path);
  });
  demand(taken || fs::file_size(path) == stored.size(), "a file that is refused is left alone");
  return taken;
}

}  // namespace

bool try_import(std::string_view text) {
  const std::array files{Scratch::save("input", text)};
  const auto takes = [&](const validation::ImportOptions& options) {
    return if_accepted([&] { return validation::import_files(files, options); }, check_imported);
  };
  const bool as_it_is = takes({});
  return takes({.answers = {.concurrency = 2, .prefetch_multiplier = 1, .ack = "late"},
                .rates = text.size() % 2 == 0}) ||
         as_it_is;
}

bool try_tables(std::string_view text) {
  const auto mentions = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  if (text.find_first_of("0123456789") == 0) return try_resume(text);
  if (mentions("detail")) return try_run_events(text);
  return mentions("time") ? try_sample_file(text) : try_import(text);
}

}  // namespace acksim::fuzz
