#include "sim/raw_block.hpp"

#include <new>

#include <boost/align/aligned_alloc.hpp>
#include <sys/mman.h>

namespace acksim {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

}  // namespace

RawBlock::RawBlock(std::size_t bytes)
    : memory_(
          boost::alignment::aligned_alloc(bytes < kHugePage ? alignof(std::max_align_t) : kHugePage, bytes),
          boost::alignment::aligned_free) {
  if (!memory_) throw std::bad_alloc{};
#if defined(MADV_HUGEPAGE) && !defined(__EMSCRIPTEN__)
  if (bytes >= kHugePage) madvise(memory_.get(), bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace acksim
