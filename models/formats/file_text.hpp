#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace acksim {

/// The bytes of a file or pipe, without a UTF-8 byte order mark. Refuses one of more than `limit` bytes.
std::string read_file_text(const std::filesystem::path& path, std::size_t limit);

/// For the opening of a file. Refuses one that is UTF-16.
void remove_byte_order_mark(std::string& text, const std::filesystem::path& path);

}  // namespace acksim
