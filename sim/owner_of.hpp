#pragma once

#include <boost/intrusive/parent_from_member.hpp>

namespace acksim {

/// The object whose `member` this is. Unlike a stored reference, it costs no load. As with one, the owner is
/// not const just because the part is.
template <class Owner, class Part>
Owner& owner_of(const Part& part, Part Owner::* member) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): see above.
  return *boost::intrusive::get_parent_from_member(const_cast<Part*>(&part), member);
}

}  // namespace acksim
