#pragma once

namespace acksim {

/// Runs loops that the compiler vectorises with the widest vectors that this processor has. The program stays
/// portable, and the results are the same on all.
template <class Work>
auto with_wide_vectors(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq")) {
    return [&]() __attribute__((target("avx512dq"), flatten)) { return work(); }();
  }
  if (__builtin_cpu_supports("avx2"))
    return [&]() __attribute__((target("avx2"), flatten)) { return work(); }();
#endif
  return work();
}

}  // namespace acksim
