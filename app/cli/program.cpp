#include "app/cli/program.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <new>

#include "app/cli/arguments.hpp"
#include "app/cli/commands.hpp"

namespace acksim::cli {
namespace {

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a signal handler can reach nothing else.
std::atomic<bool> interrupted{false};
std::atomic<std::chrono::steady_clock::time_point> first_interrupt;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

/// Asks the work to stop. Asked again a second later, it ends the process; tools that signal a process and
/// then its group ask twice at once.
void interrupt(int signal) {
  const auto now = std::chrono::steady_clock::now();
  if (!interrupted.exchange(true)) {
    first_interrupt = now;
  } else if (now - first_interrupt.load() > std::chrono::seconds{1}) {
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
  }
}

/// While it lives, a request to stop raises the flag, and a write that cannot succeed fails instead of
/// killing.
class SignalHandlers {
 public:
  SignalHandlers() {
    interrupted = false;
    for (std::size_t i = 0; i < kSignals.size(); ++i) {
      const int signal = kSignals.at(i);
      sigaction(signal, nullptr, &earlier_.at(i));
      if (signal == SIGHUP && earlier_.at(i).sa_handler == SIG_IGN) continue;  // Under nohup.
      struct sigaction action{};
      action.sa_handler = signal == SIGPIPE || signal == SIGXFSZ ? SIG_IGN : interrupt;
      action.sa_flags = SA_RESTART;
      sigaction(signal, &action, nullptr);
    }
  }
  SignalHandlers(const SignalHandlers&) = delete;
  SignalHandlers(SignalHandlers&&) = delete;
  SignalHandlers& operator=(const SignalHandlers&) = delete;
  SignalHandlers& operator=(SignalHandlers&&) = delete;
  ~SignalHandlers() {
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals.at(i), &earlier_.at(i), nullptr);
  }

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
  std::array<struct sigaction, kSignals.size()> earlier_{};
};

Status dispatch(const std::vector<std::string>& arguments, Console& console) {
  try {
    const auto commands = all_commands();
    const Request request = parse_arguments(arguments, commands);
    if (request.command != nullptr) return request.command->execute(console);
    console.print(request.answer);
    return Status::Done;
  } catch (const std::bad_alloc&) {
    console.error("out of memory\n  fix: simulate fewer messages, or use fewer --jobs");
  } catch (const std::exception& error) {
    console.error(error.what());
  }
  return Status::BadInput;
}

}  // namespace

int run_program(const std::vector<std::string>& arguments, std::FILE* results, std::FILE* messages) {
  const SignalHandlers handlers;
  Console console{results, messages, &interrupted};
  const Status status = dispatch(arguments, console);
  if (!console.interrupted()) return static_cast<int>(status);
  console.error("interrupted");
  return static_cast<int>(Status::Interrupted);
}

}  // namespace acksim::cli
