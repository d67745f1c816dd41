#pragma once

#include <algorithm>
#include <ranges>
#include <utility>

#include "models/contract/connection.hpp"
#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/app.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::celery {

struct Connect {
  WorkerId worker;
  Stamp life;
  bool prepares;  // It has yet to mingle and to declare its queues for delays.
};

/// A worker's connection to its broker: making it, losing it, and trying again.
template <class Worker>
class Connection {
 public:
  Connection(const WorkerSpec& spec, const App& app, Worker& worker)
      : spec_(spec), app_(app), worker_(worker), subscription_{.worker = spec.id} {}

  void reset() { stamp_ = 0; }

  /// 0 while there is none.
  [[nodiscard]] Stamp stamp() const { return stamp_; }

  void start(auto port, Time head_start) {
    head_start_ = head_start;
    failures_ = 0;
    has_connected_ = false;
    connect(port, false);
  }

  /// A worker's start is the moment after its first mingle.
  [[gnu::noinline]] void connect(auto port, bool prepares) {
    if (port.refused_for(spec_.id) > 0s) {
      if (++failures_ > app_.most_reconnects(!has_connected_))
        return worker_.shutdown_.after_error(port, Reason::ConnectionCut);
      return reconnect_after(port, std::min(failures_ * kReconnectStep, kLongestReconnectGap));
    }
    has_connected_ = true;
    if (const Time takes = prepares ? preparation(port) : 0s; takes > 0s)
      return port.at(port.now() + takes, Connect{spec_.id, worker_.life_, false});
    stamp_ = port.new_stamp();
    subscription_.opened = port.now() - head_start_;
    subscription_.window = worker_.set_up_loop(port, subscription_.opened);
    port.open(subscription_, stamp_);
    worker_.on_connected(port);
  }

  /// By the worker's own choice.
  void close(auto port, Reason reason) {
    if (std::exchange(stamp_, 0) != 0) port.close(spec_.id, Reason::ChannelClosed);
    worker_.on_disconnected(port, reason);
  }

  [[gnu::noinline]] void lose(auto port, Reason reason) {
    // The loop ends by trying the answers that it owes, each of which can open a connection of its own.
    if constexpr (port.kIsPulled) worker_.send_answers(port);
    close(port, reason);
    if (reason == Reason::GlobalQosOnQuorum || reason == Reason::TransientQueue)
      return port.on_refused(spec_.id);
    const Settings& settings = *app_.settings;
    auto& shutdown = worker_.shutdown_;
    const bool retries_error = settings.broker_channel_error_retry && app_.release.can_retry_channel_errors;
    if (reason == Reason::ConsumerTimeout && !retries_error) return shutdown.after_error(port, reason);
    if (shutdown.has_begun()) return shutdown.on_wake(port);
    if (!settings.broker_connection_retry) return shutdown.after_error(port, reason);

    if (settings.worker_cancel_long_running_tasks_on_connection_loss) {
      if (!app_.pool->can_cancel && runs_late_ack()) return shutdown.after_error(port, reason);
      worker_.pool().cancel(port, Reason::CancelledOnConnectionLoss, true);
      worker_.inbox_.forget(port, reason, app_.pool->is_green);
    }
    if (app_.release.reduces_window_on_reconnect && settings.worker_enable_prefetch_count_reduction &&
        (app_.asks_to_share_window || !app_.release.reduces_only_shared_window))
      worker_.window_.reduce(worker_.slots_for_window(), worker_.pool().running());
    failures_ = 0;
    // A cut has ended remote control's own connection too.
    const Time left =
        reason == Reason::ConnectionCut ? port.now() : worker_.wakes_.end_of_remote_control(port.now());
    reconnect_after(port, left - port.now() + port.cost(*spec_.costs, Cost::Reconnect));
  }

 private:
  static constexpr Time kReconnectStep = 2s;
  static constexpr Time kLongestReconnectGap = 32s;

  [[nodiscard]] bool runs_late_ack() const {
    return std::ranges::any_of(std::views::iota(0U, spec_.concurrency), [&](std::uint32_t slot) {
      const Delivery* const delivery = worker_.delivery_in(slot);
      return delivery != nullptr && app_.rules_of(*delivery).acks_late;
    });
  }

  [[nodiscard]] Time preparation(auto port) const {
    const Time declaring = app_.asks_to_share_window ? 0s : port.cost(*spec_.costs, Cost::DelayQueues);
    return spec_.rules->listens_for_peers + declaring;
  }

  void reconnect_after(auto port, Time delay) {
    port.at(port.now() + delay, Connect{spec_.id, worker_.life_, true});
  }

  Stamp stamp_ = 0;
  std::uint32_t failures_ = 0;
  const WorkerSpec& spec_;
  const App& app_;
  Worker& worker_;
  bool has_connected_ = false;  // In this life.
  Time head_start_{};
  Subscription subscription_;
};

}  // namespace acksim::celery
