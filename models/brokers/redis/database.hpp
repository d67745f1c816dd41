#pragma once

#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>
#include <vector>

#include "models/brokers/redis/queue.hpp"
#include "models/protocol/fact.hpp"
#include "sim/pool.hpp"

namespace acksim::redis {

/// What Redis stores: the lists, and the index of unacked messages. An entry lives while a list, the index,
/// a pop's answer or a worker's window refers to it.
class Database {
 public:
  Database(std::size_t queue_count, std::span<const std::int64_t> priority_steps) : steps_(priority_steps) {
    while (queues_.size() < queue_count) queues_.emplace_back(std::max<std::size_t>(steps_.size(), 1));
  }

  void reset() {
    entries_.clear();
    unacked_.clear();
    listed_ = packed_ = 0;
    snapshot_.clear();
    for (Queue& queue : queues_) queue.reset();
  }

  void finish(auto port) {
    for (Queue& queue : queues_) {
      queue.shelf.finish(port,
                         [&](std::size_t level, Shelved shelved) { queue.push(shelved.copy, level, false); });
      while (queue.ready() > 0) port.count_ready(*queue.pop(queue.first_level()).entry->envelope.job);
    }
  }

  [[nodiscard]] const Queue& queue(QueueId id) const { return queues_[id]; }
  [[nodiscard]] std::size_t copies() const { return std::max(entries_.in_use(), listed_ - packed_); }

  /// In order of fetching.
  [[nodiscard]] List<Entry>& unacked() { return unacked_; }
  [[nodiscard]] const List<Entry>& unacked() const { return unacked_; }

  /// Whether any message is outside the lists: on its way, popped or unacked.
  [[nodiscard]] bool has_unlisted() const {
    return !unacked_.empty() || entries_.in_use() + packed_ > listed_;
  }

  /// The caller has its one reference.
  Entry& create(auto port, const Envelope envelope) {
    port.hold(*envelope.job);
    return make(envelope, port.new_stamp());
  }

  void unreference(auto port, Entry& entry) {
    port.assert_that(entry.references > 0, "a released entry is not used");
    if (--entry.references > 0) return;
    entry.ticket = 0;
    entries_.give_back(entry);
    port.release(*entry.envelope.job);
  }

  /// The entry may be gone afterwards, until it is near the front.
  void push(auto port, Copy copy, bool to_front) {
    const Envelope& envelope = copy.entry->envelope;
    std::size_t level = 0;
    while (level + 1 < steps_.size() && steps_[level + 1] <= envelope.job->priority) ++level;
    ++listed_;
    Queue& queue = queues_[envelope.queue];
    if (queue.is_far_back(level) && !to_front) [[unlikely]] {
      return shelve(port, queue, level, copy);
    }
    queue.push(copy, level, to_front);
  }

  /// The queue that a pop would take from, if any: it compares levels first, and then takes the first named.
  [[nodiscard]] QueueId choose(std::span<const QueueId> queues) const {
    QueueId best = kNone;
    std::size_t best_level = listed_ == 0 ? 0 : SIZE_MAX;
    for (auto id = queues.begin(); id != queues.end() && best_level > 0; ++id) {
      if (queues_[*id].ready() == 0 || queues_[*id].first_level() >= best_level) continue;
      best = *id;
      best_level = queues_[best].first_level();
    }
    return best;
  }

  Copy pop(auto port, QueueId id) {
    --listed_;
    Queue& queue = queues_[id];
    const std::size_t level = queue.first_level();
    const Copy copy = queue.pop(level);
    if (queue.shelf.size() > 0 && !queue.has_listed(level)) [[unlikely]] {
      refill(port, id, level);
    }
    return copy;
  }

  /// The index takes over the caller's reference. A fresh fetch resets the age.
  void enter_unacked(auto port, Entry& entry) {
    if (remove_unacked(entry)) unreference(port, entry);
    entry.fetched = port.now();
    unacked_.push_back(entry);
    ++queues_[entry.envelope.queue].unacked;
  }

  /// False if it was not there. Otherwise the caller takes over the index's reference.
  bool remove_unacked(Entry& entry) {
    if (entry.fetched == kNever) return false;
    unlink(entry);
    entry.fetched = kNever;
    --queues_[entry.envelope.queue].unacked;
    return true;
  }

  /// Remembers what it holds now, for `roll_back`.
  [[gnu::noinline]] void save(auto port) {
    snapshot_ = take_all(port);
    for (const Saved& saved : snapshot_) ++saved.copy.entry->references;
    put_all(port, snapshot_);
  }

  /// Goes back to the snapshot, or to nothing without one. No pop may be waiting.
  [[gnu::noinline]] void roll_back(auto port) {
    const std::vector<Saved> before = take_all(port);
    std::unordered_set<const Entry*> was_ready;
    std::unordered_set<const Entry*> is_ready;
    std::unordered_set<const Entry*> is_unacked;
    for (const auto& [copy, fetched] : snapshot_)
      (fetched == kNever ? is_ready : is_unacked).insert(copy.entry);
    for (const auto& [copy, fetched] : before) {
      if (fetched == kNever) was_ready.insert(copy.entry);
      if (is_ready.contains(copy.entry) || (fetched != kNever && is_unacked.contains(copy.entry))) continue;
      const Envelope& envelope = copy.entry->envelope;
      port.note(FactKind::Dropped, *envelope.job, {.reason = Reason::NotSaved, .queue = envelope.queue});
    }
    for (const auto& [copy, fetched] : snapshot_) {
      if (fetched != kNever || was_ready.contains(copy.entry)) continue;
      const Envelope& envelope = copy.entry->envelope;
      port.note(FactKind::Enqueued, *envelope.job,
                {.reason = Reason::RolledBack,
                 .queue = envelope.queue,
                 .retries = envelope.retries,
                 .until = envelope.eta});
    }
    put_all(port, std::exchange(snapshot_, {}));
    for (const Saved& saved : before) unreference(port, *saved.copy.entry);
    for (QueueId id = 0; id < queues_.size(); ++id) note_depth(port, id);
  }

  void note_depth(auto port, QueueId id) {
    port.note(FactKind::Depth, {.queue = id, .ready = queues_[id].ready(), .unacked = queues_[id].unacked});
  }

 private:
  /// An element of a list, or with a time one of the index. It has a reference.
  struct Saved {
    Copy copy;
    Time fetched = kNever;
  };

  Entry& make(const Envelope& envelope, Stamp ticket) {
    Entry& entry = *new (&entries_.take()) Entry;
    entry.envelope.assign(envelope);
    entry.ticket = ticket;
    entry.references = 1;
    return entry;
  }

  [[gnu::noinline, gnu::flatten]] void shelve(auto port, Queue& queue, std::size_t level, Copy copy) {
    Entry& entry = *copy.entry;
    if (!port.can_pack(entry.envelope) || copy.redelivered)
      return queue.shelf.put(port, level, nullptr, {copy});
    queue.shelf.put(port, level, entry.envelope.job, {.ticket = std::exchange(entry.ticket, 0)});
    entries_.give_back(entry);
    ++packed_;
  }

  [[gnu::noinline, gnu::flatten]] void refill(auto port, QueueId id, std::size_t level) {
    queues_[id].shelf.take_some(port, level, [&](Job* job, Shelved shelved) {
      if (job != nullptr) {
        shelved.copy.entry = &make({.job = job, .queue = id}, shelved.ticket);
        --packed_;
      }
      queues_[id].push(shelved.copy, level, false);
    });
  }

  std::vector<Saved> take_all(auto port) {
    std::vector<Saved> all;
    for (QueueId id = 0; id < queues_.size(); ++id) {
      while (queues_[id].ready() > 0) all.push_back({pop(port, id)});
    }
    while (!unacked_.empty()) {
      all.push_back({{&unacked_.front()}, unacked_.front().fetched});
      remove_unacked(unacked_.front());
    }
    return all;
  }

  void put_all(auto port, const std::vector<Saved>& all) {
    for (const auto& [copy, fetched] : all) {
      if (fetched == kNever) {
        push(port, copy, false);
        continue;
      }
      copy.entry->fetched = fetched;
      unacked_.push_back(*copy.entry);
      ++queues_[copy.entry->envelope.queue].unacked;
    }
  }

  std::vector<Saved> snapshot_;
  std::span<const std::int64_t> steps_;
  std::vector<Queue> queues_;
  List<Entry> unacked_;
  std::size_t listed_ = 0;
  std::size_t packed_ = 0;  // Of those.
  Pool<Entry> entries_;
};

}  // namespace acksim::redis
