#pragma once

#include <atomic>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <string_view>

namespace acksim::cli {

/// Where a command's words go: results to one stream, all else to the other.
class Console {
 public:
  Console(std::FILE* results, std::FILE* messages, const std::atomic<bool>* interrupt);
  Console(const Console&) = delete;
  Console(Console&&) = delete;
  Console& operator=(const Console&) = delete;
  Console& operator=(Console&&) = delete;
  ~Console() { erase_bar(); }

  /// Results, as they are. Throws OutputError on a full disk or a closed pipe.
  void print(std::string_view text);

  /// Throws OutputError if the shell has pointed the results at this file.
  void refuse_to_print_into(const std::filesystem::path& file) const;

  /// One sentence each, for standard error; it is labelled and wrapped here.
  void note(std::string_view sentence);
  void warn(std::string_view sentence);
  void finding(std::string_view sentence);
  void error(std::string_view message);

  /// Moves the progress bar, which shows only on a terminal and only once the work has lasted a while.
  void progress(double done, double total, std::string_view things);

  /// Raised by Ctrl-C.
  [[nodiscard]] const std::atomic<bool>* interrupt() const { return interrupt_; }
  [[nodiscard]] bool interrupted() const { return interrupt_->load(); }

 private:
  using Clock = std::chrono::steady_clock;

  void say(std::string_view text);
  void erase_bar();

  std::FILE* results_;
  std::FILE* messages_;
  const std::atomic<bool>* interrupt_;
  bool results_on_terminal_;
  bool messages_on_terminal_;
  bool bar_shows_ = false;
  Clock::time_point began_ = Clock::now();
  Clock::time_point next_bar_;
};

}  // namespace acksim::cli
