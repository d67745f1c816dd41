#include "app/cli/console.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "study/text/output.hpp"
#include "study/text/words.hpp"

namespace acksim::cli {
namespace {

constexpr auto kBeforeBar = 500ms;
constexpr auto kBetweenBars = 100ms;
constexpr std::size_t kBarWidth = 24;
constexpr std::string_view kEraseLine = "\r\x1b[K";

void say(std::string_view text) {
  // If this stream fails too, there is nowhere left to say so.
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

}  // namespace

Console::Console(const std::atomic<bool>* interrupt)
    : interrupt_(interrupt),
      results_on_terminal_(isatty(STDOUT_FILENO) != 0),
      messages_on_terminal_(isatty(STDERR_FILENO) != 0),
      next_bar_(began_ + kBeforeBar) {}

void Console::print(std::string_view text) {
  if (results_on_terminal_ && !text.empty()) {
    erase_bar();
    // A bar would wipe out a line that is not finished.
    next_bar_ = text.ends_with('\n') ? Clock::now() + kBetweenBars : Clock::time_point::max();
  }
  write_to_stream(stdout, "to standard output", text);
}

void Console::refuse_to_print_into(const std::filesystem::path& file) {
  if (is_same_file(file, "/dev/fd/1")) {
    throw OutputError{fmt::format(
        "standard output goes to {}, which this command also uses. Choose another name", file.string())};
  }
}

void Console::tell(std::string_view label, std::string_view sentence) {
  erase_bar();
  say(text::paragraph(sentence, label));
}

void Console::error(std::string_view message) {
  erase_bar();
  // Not wrapped, so that an editor can follow FILE:LINE and a fix can be pasted.
  std::string lines = "error: ";
  while (!message.empty()) {
    const std::string_view line = message.substr(0, message.find('\n'));
    lines += text::printable(line) + '\n';
    message.remove_prefix(std::min(line.size() + 1, message.size()));
  }
  say(lines);
}

void Console::progress(double done, double total, std::string_view things) {
  if (!messages_on_terminal_ || total <= 0) return;
  const Clock::time_point now = Clock::now();
  if (now < next_bar_) return;
  next_bar_ = now + kBetweenBars;
  const double share = std::clamp(done / total, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(share * kBarWidth), '#');
  std::string bar = fmt::format("{}[{:.<{}}] {:3.0f}%  {} of {} {}", kEraseLine, filled, kBarWidth,
                                100 * share, text::number(std::floor(done)), text::number(total), things);
  if (share > 0) {
    const double spent = std::chrono::duration<double>(now - began_).count();
    bar += fmt::format(", {} left", text::duration(std::ceil(spent * (1 - share) / share)));
  }
  say(bar);
  bar_shows_ = true;
}

void Console::erase_bar() {
  if (std::exchange(bar_shows_, false)) say(kEraseLine);
}

}  // namespace acksim::cli
