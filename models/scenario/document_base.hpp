#pragma once

#include <filesystem>
#include <vector>

#include "models/formats/value.hpp"

namespace acksim::reading {

/// A scenario's table with the files that it `extends` worked in, which are added to `bases`. Every value
/// keeps its file and line, and sample files are named from `folder`.
Value with_bases(const Value& root, const std::filesystem::path& folder,
                 std::vector<std::filesystem::path>& bases);

}  // namespace acksim::reading
