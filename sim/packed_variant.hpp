#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <type_traits>

#include <boost/integer.hpp>
#include <boost/mp11/algorithm.hpp>

namespace acksim {

template <class... Types>
using TypeList = boost::mp11::mp_list<Types...>;

/// One value of any of these structs. Unlike std::variant it stays in two registers, which the event loop
/// depends on for its speed. Each struct has at most three fields and 15 bytes, the widest field first.
template <class... Types>
class PackedVariant {
 public:
  PackedVariant() = default;

  template <class Type>
    requires(std::is_same_v<Type, Types> || ...)
  PackedVariant(Type value) : low_(kIndex<Type>) {  // NOLINT(google-explicit-constructor): as std::variant.
    for_each_field(value, [&]<class Field>(const Field& field, unsigned position) {
      (position < 64 ? low_ : high_) |= std::uint64_t{std::bit_cast<Bits<Field>>(field)} << position % 64;
    });
  }

  /// The value, which must be of this type.
  template <class Type>
  [[nodiscard]] Type get() const {
    Type value{};
    for_each_field(value, [&]<class Field>(Field& field, unsigned position) {
      field = std::bit_cast<Field>(static_cast<Bits<Field>>((position < 64 ? low_ : high_) >> position % 64));
    });
    return value;
  }

  /// Calls `visitor` with the value if its type is in the list, trying them in order. False otherwise.
  template <class... Some>
  bool visit(TypeList<Some...> /*types*/, auto visitor) const {
    return ((static_cast<std::uint8_t>(low_) == kIndex<Some> && (visitor(get<Some>()), true)) || ...);
  }

  void visit(auto visitor) const { visit(TypeList<Types...>{}, visitor); }

 private:
  template <class Type>
  static constexpr std::uint8_t kIndex = boost::mp11::mp_find<TypeList<Types...>, Type>::value;

  template <class Field>
  using Bits = typename boost::uint_t<8 * sizeof(Field)>::exact;

  struct AnyField {
    template <class Field>
    operator Field() const;  // NOLINT(google-explicit-constructor): it stands in for any field.
  };

  template <class Type>
  static void for_each_field(Type& value, auto visitor) {
    const auto place = [&](auto&... fields) {
      static_assert((sizeof(decltype(fields)) + ...) < 16, "one byte has to be left for the type");
      static_assert(std::ranges::is_sorted(std::array{sizeof(decltype(fields))...}, std::greater{}),
                    "with the widest first, no field lies across two words");
      unsigned position = 128;
      (visitor(fields, position -= 8 * sizeof(decltype(fields))), ...);
    };
    if constexpr (requires { Type{AnyField{}, AnyField{}, AnyField{}}; }) {
      auto& [first, second, third] = value;
      place(first, second, third);
    } else if constexpr (requires { Type{AnyField{}, AnyField{}}; }) {
      auto& [first, second] = value;
      place(first, second);
    } else if constexpr (!std::is_empty_v<Type>) {
      auto& [first] = value;
      place(first);
    }
  }

  std::uint64_t low_ = 0;  // Its lowest byte is the index of the type.
  std::uint64_t high_ = 0;
};

}  // namespace acksim
