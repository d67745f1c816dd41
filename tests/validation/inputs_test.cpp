#include <filesystem>

#include "models/scenario/file_text.hpp"
#include "tests/support/catch.hpp"
#include "tests/validation/read_anything.hpp"

TEST_CASE("Odd measurements and settings are read whole, or refused") {
  for (const auto& entry :
       std::filesystem::directory_iterator{ACKSIM_SOURCE_DIR "/tests/validation/inputs"}) {
    INFO(entry.path());
    const std::string text = acksim::read_file_text(entry.path(), 1 << 20);
    for (std::size_t length = text.size(); length > 0; length = length * 7 / 8) {
      REQUIRE_NOTHROW(acksim::test::read_anything(text.substr(0, length)));
    }
  }
}
