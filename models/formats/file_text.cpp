#include "models/formats/file_text.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"

namespace acksim {

void remove_byte_order_mark(std::string& text, const std::filesystem::path& path) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw InputError({path.string()}, "the file is UTF-16", "save it as UTF-8");
}

std::string read_file_text(const std::filesystem::path& path, std::size_t limit) {
  const Origin origin{path.string()};
  const auto too_large = [&] {
    return InputError(origin, fmt::format("the file is larger than the limit of {} MiB", limit >> 20U),
                      "use a shorter one");
  };
  std::error_code no_size;
  if (std::filesystem::is_directory(path, no_size))
    throw InputError(origin, "this is a folder", "name a file in it");
  const std::uintmax_t size = std::filesystem::file_size(path, no_size);
  if (!no_size && size > limit) throw too_large();

  std::ifstream file{path, std::ios::binary};
  std::string text;
  std::string block(std::size_t{1} << 16U, '\0');
  if (!no_size) text.reserve(static_cast<std::size_t>(size));
  while (file) {
    const auto count = static_cast<std::size_t>(file.read(block.data(), std::ssize(block)).gcount());
    if (text.size() + count > limit) throw too_large();
    text.append(block, 0, count);
  }
  if (!file.eof())
    throw InputError(origin, "cannot read it: " + std::generic_category().message(errno), "check the path");
  remove_byte_order_mark(text, path);
  return text;
}

}  // namespace acksim
