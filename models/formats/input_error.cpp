#include "models/formats/input_error.hpp"

#include <utility>

#include <fmt/format.h>

namespace acksim {
namespace {

std::string message(const Origin& origin, const std::string& cause, const std::string& fix) {
  std::string text = origin.file;
  if (origin.line > 0) text += fmt::format("{}{}", text.empty() ? "line " : ":", origin.line);
  if (!text.empty()) text += ": ";
  text += cause;
  if (!fix.empty()) text += "\n  fix: " + fix;
  return text;
}

std::string message(const std::vector<InputError>& all) {
  std::string text;
  for (const InputError& error : all) text.append(text.empty() ? "" : "\n").append(error.what());
  return text;
}

bool continues_a_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

}  // namespace

InputError::InputError(Origin origin, std::string cause, std::string fix)
    : std::runtime_error(message(origin, cause, fix)),
      origin_(std::move(origin)),
      cause_(std::move(cause)),
      fix_(std::move(fix)) {}

InputError::InputError(std::string cause, std::string fix)
    : InputError(Origin{}, std::move(cause), std::move(fix)) {}

InputError::InputError(const std::vector<InputError>& all)
    : std::runtime_error(message(all)),
      origin_(all.front().origin_),
      cause_(all.front().cause_),
      fix_(all.front().fix_),
      others_(all.begin() + 1, all.end()) {}

InputError InputError::at(Origin origin) const { return {std::move(origin), cause_, fix_}; }

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::size_t length = text.size() > kLongest ? kLongest : text.size();
  while (length > 0 && length < text.size() && continues_a_character(text[length])) --length;
  std::string shown = "\"";
  for (const char letter : text.substr(0, length)) {
    const auto code = static_cast<unsigned char>(letter);
    shown += code < 0x20 || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return shown + (length < text.size() ? "...\"" : "\"");
}

}  // namespace acksim
