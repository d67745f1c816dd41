#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/protocol/names.hpp"

// One queue with Poisson arrivals and exponential work, and no time spent on anything else.
namespace acksim::theory {

/// Workers that are all alike.
struct ServerGroup {
  std::int64_t workers = 1;
  std::int64_t slots = 1;
  std::int64_t room = 1;  // The most messages that one has, running or buffered; at least `slots`.
  double rate = 1;        // At which one busy slot finishes.
};

struct Station {
  double arrival_rate = 0;
  std::vector<ServerGroup> groups;
  bool full_consumers_keep_their_place = true;  // Until their turn comes, as on a classic queue.
  std::int64_t max_length = kUnlimited;

  [[nodiscard]] std::int64_t slots() const;
  /// Finishes a second when every slot is busy.
  [[nodiscard]] double capacity() const;
};

/// Long-run means.
struct Occupancy {
  double waiting = 0;  // Ready, or in a worker's buffer.
  double running = 0;
  double overflow = 0;  // The share of arrivals that find the queue full.
};

// All of these need arrivals below the capacity, unless the queue has a maximum length.

/// If every slot took its messages from one line, at the slots' mean rate: Erlang C.
Occupancy with_one_line(const Station& station);

/// What multiplies that line when the variance of the work over its mean squared is not 1. It is Kimura's
/// interpolation between fixed and exponential work, and exact for one slot.
double line_factor(const Station& station, double variation);

/// By the Markov chain over the broker's rotation and what each worker holds. Empty if it is too large.
std::optional<Occupancy> with_windows(const Station& station);

struct BlindDeal {
  Occupancy occupancy;
  double window_full = 0;  // Roughly how often a message would find its worker without room.
};

/// If messages were dealt strictly in turn, as they are while no window fills. Empty if a worker could not
/// keep up with its turns.
std::optional<BlindDeal> with_blind_turns(const Station& station);

/// An approximation for any number of workers: the chain of one of them, whose turns come as often as the
/// others leave it. `variation`, from 1 up, is the variance of the work over its mean squared. Empty if even
/// that chain is too large.
std::optional<Occupancy> by_mean_field(const Station& station, double variation);

}  // namespace acksim::theory
