#include "tests/validation/read_anything.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>

#include "models/scenario/input_error.hpp"
#include "validation/import/readers.hpp"
#include "validation/import/system.hpp"

namespace acksim::test {
namespace {

void check_promises(const validation::Measurements& measurements) {
  const auto names = [](const std::vector<std::string>& list, std::uint32_t id) {
    return id == kNone || id < list.size();
  };
  for (const validation::MeasuredRun& run : measurements.runs) {
    const bool whole = std::ranges::all_of(run.attempts, [&](const Attempt& row) {
      const bool has_sane_times =
          std::ranges::all_of(std::array{row.published, row.started, row.committed, row.finished},
                              [](Time time) { return time == kNever || abs(time) <= kLongestTime; });
      return has_sane_times && row.message >= 1 && row.message <= run.messages.size() &&
             names(measurements.workers, row.worker) && names(measurements.tasks, row.task) &&
             names(measurements.queues, row.queue);
    });
    if (!whole || run.attempts.empty() || !std::ranges::is_sorted(run.attempts, {}, &Attempt::message)) {
      throw std::logic_error{"the measurements are not whole"};
    }
  }
}

}  // namespace

void read_anything(std::string_view bytes) {
  const validation::Source source = validation::make_source("input", std::string{bytes});
  try {
    if (source.kind == validation::SourceKind::Settings) {
      validation::SystemFacts facts;
      validation::read_settings(source, "", facts);
    } else if (bytes.find("detail") != std::string_view::npos) {
      const validation::Source table =
          validation::make_source("table", "message,started,outcome\n1,0,ok\n3,0,failed\n");
      validation::Measurements measurements = validation::read_sources({&table, 1});
      validation::read_run_events(source, measurements);
      check_promises(measurements);
    } else {
      check_promises(validation::read_sources({&source, 1}));
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace acksim::test

#ifdef ACKSIM_FUZZ_IMPORT
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  acksim::test::read_anything({bytes, size});
  return 0;
}
#endif
