#include "study/theory/chain.hpp"

#include <limits>

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseLU>

namespace acksim::theory {
namespace {

using Matrix = Eigen::SparseMatrix<double>;

/// Collects the coefficients of a square system; those at one place add up.
class Equations {
 public:
  void add(std::size_t row, std::size_t column, double value) {
    entries_.emplace_back(static_cast<int>(row), static_cast<int>(column), value);
  }

  [[nodiscard]] Matrix matrix(Eigen::Index size) const {
    Matrix matrix(size, size);
    matrix.setFromTriplets(entries_.begin(), entries_.end());
    return matrix;
  }

 private:
  std::vector<Eigen::Triplet<double>> entries_;
};

/// The balance of each state, in units of its own rate. One of them says nothing new, so the first row only
/// picks out the first state.
Equations balance_equations(const std::vector<Transition>& rates, std::size_t states) {
  std::vector<double> leaving(states);
  for (const Transition& rate : rates) leaving[rate.from] += rate.weight;
  Equations equations;
  for (std::size_t state = 0; state < states; ++state) equations.add(state, state, 1);
  for (const Transition& rate : rates) {
    if (rate.to != 0) equations.add(rate.to, rate.from, -rate.weight / leaving[rate.to]);
  }
  return equations;
}

std::vector<bool> can_leave(const std::vector<Transition>& steps, std::size_t states) {
  constexpr double kRounding = 1e-12;
  std::vector<double> staying(states);
  std::vector<std::vector<std::size_t>> sources(states);
  for (const Transition& step : steps) {
    staying[step.from] += step.weight;
    sources[step.to].push_back(step.from);
  }
  std::vector<bool> leaves(states);
  std::vector<std::size_t> open;
  for (std::size_t state = 0; state < states; ++state) {
    if (staying[state] < 1 - kRounding) open.push_back(state);
  }
  while (!open.empty()) {
    const std::size_t state = open.back();
    open.pop_back();
    if (leaves[state]) continue;
    leaves[state] = true;
    open.insert(open.end(), sources[state].begin(), sources[state].end());
  }
  return leaves;
}

}  // namespace

std::vector<double> expected_visits(const std::vector<Transition>& steps,
                                    const std::vector<double>& entries) {
  if (steps.empty()) return entries;
  const std::vector<bool> leaves = can_leave(steps, entries.size());
  Equations equations;
  for (std::size_t state = 0; state < entries.size(); ++state) equations.add(state, state, 1);
  for (const Transition& step : steps) {
    if (leaves[step.from]) equations.add(step.to, step.from, -step.weight);
  }

  const auto size = static_cast<Eigen::Index>(entries.size());
  const Eigen::SparseLU<Matrix> solver{equations.matrix(size)};
  const Eigen::VectorXd solution = solver.solve(Eigen::Map<const Eigen::VectorXd>(entries.data(), size));
  std::vector<double> visits(solution.begin(), solution.end());
  for (std::size_t state = 0; state < visits.size(); ++state) {
    if (!leaves[state]) visits[state] = std::numeric_limits<double>::infinity();
  }
  return visits;
}

std::vector<double> stationary_by_factors(const std::vector<Transition>& rates, std::size_t states) {
  const auto size = static_cast<Eigen::Index>(states);
  const Eigen::SparseLU<Matrix> solver{balance_equations(rates, states).matrix(size)};
  Eigen::VectorXd solution = solver.solve(Eigen::VectorXd{Eigen::VectorXd::Unit(size, 0)});
  solution /= solution.sum();
  return {solution.begin(), solution.end()};
}

std::optional<std::vector<double>> stationary_by_iteration(const std::vector<Transition>& rates,
                                                           std::size_t states) {
  Equations equations = balance_equations(rates, states);
  for (std::size_t state = 1; state < states; ++state) equations.add(0, state, 1);  // They add up to 1.

  constexpr double kTolerance = 1e-11;
  constexpr Eigen::Index kMostIterations = 5000;
  const auto size = static_cast<Eigen::Index>(states);
  const Matrix matrix = equations.matrix(size);
  const Eigen::VectorXd total = Eigen::VectorXd::Unit(size, 0);
  Eigen::BiCGSTAB<Matrix, Eigen::IdentityPreconditioner> solver{matrix};
  solver.setTolerance(kTolerance).setMaxIterations(kMostIterations);
  const Eigen::VectorXd solution =
      solver.solveWithGuess(total, Eigen::VectorXd::Constant(size, 1 / static_cast<double>(size)));
  if (!solution.allFinite() || (matrix * solution - total).norm() > 100 * kTolerance) return std::nullopt;
  return std::vector<double>(solution.begin(), solution.end());
}

}  // namespace acksim::theory
