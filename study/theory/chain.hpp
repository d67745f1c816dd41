#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

namespace acksim::theory {

/// A step of a Markov chain, with its probability or its rate.
struct Transition {
  std::size_t from = 0;
  std::size_t to = 0;
  double weight = 0;
};

/// Numbers the states of a chain as they are found. Walk it by index: it grows meanwhile.
template <class State>
class StateSpace {
 public:
  std::size_t index_of(const State& state) {
    const auto [entry, is_new] = indices_.try_emplace(state, states_.size());
    if (is_new) states_.push_back(&entry->first);
    return entry->second;
  }

  [[nodiscard]] std::size_t size() const { return states_.size(); }
  [[nodiscard]] const State& operator[](std::size_t index) const { return *states_[index]; }

 private:
  std::map<State, std::size_t> indices_;
  std::vector<const State*> states_;
};

/// The traffic equations: how often each state is visited, given how often it is entered from outside.
/// What a state's probabilities lack of 1 leaves the chain. A state that is never left gets infinity, and so
/// does any from which there is no way out.
std::vector<double> expected_visits(const std::vector<Transition>& steps, const std::vector<double>& entries);

// The long-run probability of each state of an irreducible chain in continuous time, in two ways.

/// For a lattice of few dimensions, whose factors stay sparse. Its first state must not be vanishingly rare.
std::vector<double> stationary_by_factors(const std::vector<Transition>& rates, std::size_t states);

/// For a lattice of many. Empty if the iteration does not converge.
std::optional<std::vector<double>> stationary_by_iteration(const std::vector<Transition>& rates,
                                                           std::size_t states);

}  // namespace acksim::theory
