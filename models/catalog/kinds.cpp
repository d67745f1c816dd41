#include "models/catalog/kinds.hpp"

#include <array>

#include "models/catalog/models.hpp"

namespace acksim::catalog {
namespace {

template <class Base, class... Models>
const auto& kinds_of(TypeList<Models...> /*models*/) {
  static const std::array<const Base*, sizeof...(Models)> kKinds{&Models::kind()...};
  return kKinds;
}

}  // namespace

std::span<const BrokerKind* const> broker_kinds() { return kinds_of<BrokerKind>(Brokers{}); }
std::span<const FrameworkKind* const> framework_kinds() { return kinds_of<FrameworkKind>(Frameworks{}); }

}  // namespace acksim::catalog
