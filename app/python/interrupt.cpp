#include <csignal>
#include <future>

#include "app/python/binding.hpp"

namespace acksim::python {
namespace {

using Work = std::function<void(Interrupt)>;

constexpr auto kBetweenSignalChecks = 20ms;

/// While it lives, SIGINT raises a flag before it reaches Python as usual. For the main thread only.
class CtrlCFlag {
 public:
  CtrlCFlag() {
    raised = false;
    sigaction(SIGINT, nullptr, &pythons_);
    struct sigaction ours = pythons_;
    ours.sa_flags &= ~SA_SIGINFO;
    ours.sa_handler = [](int number) {
      raised = true;
      PyErr_SetInterruptEx(number);
    };
    sigaction(SIGINT, &ours, nullptr);
  }
  CtrlCFlag(const CtrlCFlag&) = delete;
  CtrlCFlag& operator=(const CtrlCFlag&) = delete;
  ~CtrlCFlag() { sigaction(SIGINT, &pythons_, nullptr); }

  static inline std::atomic<bool> raised{false};

 private:
  struct sigaction pythons_{};
};

/// Python's own handler is sure to raise, so the work may stop without asking it.
void until_ctrl_c(const Work& work) {
  std::exception_ptr error;
  try {
    const CtrlCFlag flag;
    const py::gil_scoped_release released;
    work(&CtrlCFlag::raised);
  } catch (...) {
    error = std::current_exception();
  }
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  if (error) std::rethrow_exception(error);
}

/// Any other handler must be run to see whether it raises, and only the main thread can run it. So the work
/// gets a thread of its own, which on a busy machine may wait milliseconds for its turn.
void until_a_handler_raises(const Work& work) {
  std::atomic<bool> interrupt{false};
  std::future<void> done = std::async(std::launch::async, std::cref(work), &interrupt);
  const auto ends_soon = [&] {
    const py::gil_scoped_release released;
    return done.wait_for(kBetweenSignalChecks) == std::future_status::ready;
  };
  while (!ends_soon()) {
    if (PyErr_CheckSignals() == 0) continue;
    interrupt = true;
    while (!ends_soon()) continue;
    throw py::error_already_set();
  }
  done.get();
}

}  // namespace

void without_gil(const Work& work) {
  const auto threading = py::module_::import("threading");
  const auto signal = py::module_::import("signal");
  if (!threading.attr("current_thread")().is(threading.attr("main_thread")())) {
    const std::atomic<bool> never{false};  // Python gives signals to its main thread alone.
    const py::gil_scoped_release released;
    work(&never);
  } else if (signal.attr("getsignal")(SIGINT).is(signal.attr("default_int_handler"))) {
    until_ctrl_c(work);
  } else {
    until_a_handler_raises(work);
  }
}

}  // namespace acksim::python
