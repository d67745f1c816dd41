#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/fuzz/readers.hpp"
#include "tests/support/catch.hpp"

namespace acksim::fuzz {

TEST_CASE("each kept input, whole or cut short, is refused or read as promised", "[fuzz]") {
  for (const Kind& kind : kKinds) {
    CAPTURE(kind.name);
    int taken = 0;
    const auto folder = std::filesystem::path{ACKSIM_SOURCE_DIR} / "tests/fuzz/inputs" / kind.name;
    for (const auto& entry : std::filesystem::directory_iterator{folder}) {
      std::ifstream file{entry.path(), std::ios::binary};
      const std::string text{std::istreambuf_iterator{file}, {}};
      for (std::size_t length = text.size(); length > 0; length = length * 3 / 4) {
        CAPTURE(entry.path(), length);
        CHECK_NOTHROW(taken += kind.read(text.substr(0, length)) ? 1 : 0);
      }
    }
    CHECK(taken > 0);
  }
}

}  // namespace acksim::fuzz
