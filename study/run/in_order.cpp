#include "study/run/in_order.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace acksim {
namespace {

/// Long enough that handing a batch over costs nothing, short enough that threads finish together.
constexpr std::chrono::milliseconds kBatchTime{2};
constexpr std::size_t kBatchesAheadPerJob = 16;

/// One thread's batches, and the size that suits them.
class Worker {
 public:
  Worker(const BatchWork& work, std::size_t thread, std::size_t largest_batch)
      : work_(&work), thread_(thread), largest_batch_(std::max<std::size_t>(largest_batch, 1)) {}

  [[nodiscard]] std::size_t batch_size() const { return batch_size_; }

  BatchDelivery run(std::size_t first, std::size_t last) {
    const auto began = std::chrono::steady_clock::now();
    BatchDelivery delivery;
    try {
      delivery = (*work_)(thread_, first, last);
    } catch (...) {
      delivery = [error = std::current_exception()]() -> bool { std::rethrow_exception(error); };
    }
    const bool quick = std::chrono::steady_clock::now() - began < kBatchTime;
    batch_size_ = quick ? std::min(2 * batch_size_, largest_batch_) : (batch_size_ + 1) / 2;
    return delivery;
  }

 private:
  const BatchWork* work_;
  std::size_t thread_;
  std::size_t largest_batch_;
  std::size_t batch_size_ = 1;
};

class Crew {
 public:
  Crew(std::size_t count, std::size_t jobs) : count_(count), jobs_(jobs) {}
  Crew(const Crew&) = delete;
  Crew(Crew&&) = delete;
  Crew& operator=(const Crew&) = delete;
  Crew& operator=(Crew&&) = delete;

  ~Crew() {
    {
      const std::scoped_lock lock{mutex_};
      next_ = count_;
    }
    room_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  /// False if the system has no thread to give. Fewer than asked for only take longer.
  bool start(const BatchWork& work, std::size_t largest_batch) {
    try {
      while (threads_.size() < jobs_)
        threads_.emplace_back(&Crew::serve, this, Worker{work, threads_.size(), largest_batch});
    } catch (const std::system_error&) {
      return !threads_.empty();
    }
    return true;
  }

  /// Empty after the last.
  BatchDelivery next_delivery() {
    std::unique_lock lock{mutex_};
    ready_.wait(lock, [&] { return batches_.empty() ? next_ == count_ : batches_.front() != nullptr; });
    if (batches_.empty()) return nullptr;
    BatchDelivery delivery = std::move(batches_.front());
    batches_.pop_front();
    room_.notify_all();
    return delivery;
  }

 private:
  void serve(Worker worker) {
    std::unique_lock lock{mutex_};
    while (true) {
      room_.wait(lock, [&] { return next_ == count_ || batches_.size() < kBatchesAheadPerJob * jobs_; });
      if (next_ == count_) return;
      const std::size_t first = next_;
      const std::size_t fair_share = (count_ - first + jobs_ - 1) / jobs_;
      const std::size_t last = next_ += std::min(worker.batch_size(), fair_share);
      BatchDelivery& place = batches_.emplace_back();
      lock.unlock();
      BatchDelivery delivery = worker.run(first, last);
      lock.lock();
      place = std::move(delivery);
      if (&place == &batches_.front()) ready_.notify_one();
    }
  }

  std::size_t count_;
  std::size_t jobs_;
  std::size_t next_ = 0;
  std::deque<BatchDelivery> batches_;  // Begun and not yet delivered; empty while being worked on.
  std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable ready_;
  std::vector<std::thread> threads_;
};

}  // namespace

void run_in_order(std::size_t count, std::size_t jobs, std::size_t largest_batch, const BatchWork& work) {
  if (std::min(jobs, count) > 1) {
    if (Crew crew{count, std::min(jobs, count)}; crew.start(work, largest_batch)) {
      for (BatchDelivery deliver = crew.next_delivery(); deliver && deliver();)
        deliver = crew.next_delivery();
      return;
    }
  }
  Worker worker{work, 0, largest_batch};
  for (std::size_t next = 0; next < count;) {
    const std::size_t first = std::exchange(next, std::min(count, next + worker.batch_size()));
    if (!worker.run(first, next)()) return;
  }
}

std::size_t available_cores() {
#ifdef __linux__
  // A batch system or a container may grant fewer cores than the machine has.
  if (cpu_set_t granted; sched_getaffinity(0, sizeof granted, &granted) == 0) {
    return static_cast<std::size_t>(CPU_COUNT(&granted));
  }
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace acksim
