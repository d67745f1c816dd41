// The entry point for libFuzzer. ACKSIM_FUZZ names the kind of input.
#include <algorithm>
#include <cstdlib>

#include "tests/fuzz/readers.hpp"

namespace acksim::fuzz {

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const auto kRead = [] {
    const char* name = std::getenv("ACKSIM_FUZZ");  // NOLINT(concurrency-mt-unsafe)
    const auto* kind = std::ranges::find(kKinds, std::string_view{name != nullptr ? name : ""}, &Kind::name);
    demand(kind != kKinds.end(), "ACKSIM_FUZZ names a kind of input");
    return kind->read;
  }();
  kRead({bytes, size});
  return 0;
}

}  // namespace acksim::fuzz
