#include "io/simd/split_row.hpp"

#include <cstdint>

#include "runtime/simd.hpp"

namespace kernfit::io {
namespace {

// Has a bit for each byte of a block, the first lowest.
using Marks = std::uint64_t;
constexpr int block_bytes = 64;

KERNFIT_INLINE Marks marks_of(const char* block, char letter) {
  using Bytes = simd::Vector<std::int8_t>;
  Marks marks = 0;
#pragma GCC unroll 4
  for (int at = 0; at < block_bytes; at += simd::lanes<std::int8_t>) {
    const Bytes bytes = Bytes::load_unaligned(reinterpret_cast<const std::int8_t*>(block + at));
    const auto equal = (bytes == Bytes(static_cast<std::int8_t>(letter))).data;
#ifdef __AVX512BW__
    marks = equal;
#elif defined(__AVX2__)
    marks |= Marks{static_cast<std::uint32_t>(_mm256_movemask_epi8(equal))} << at;
#elif defined(__SSE2__)
    marks |= Marks{static_cast<std::uint32_t>(_mm_movemask_epi8(equal))} << at;
#else
    const uint8x16_t bits = vandq_u8(equal, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)));
    marks |= Marks{vaddv_u8(vget_low_u8(bits))} << at | Marks{vaddv_u8(vget_high_u8(bits))} << (at + 8);
#endif
  }
  return marks;
}

// Marks the bytes that follow those in `marks`. `carry` takes the last one's mark over to the next block.
KERNFIT_INLINE Marks following(Marks marks, Marks& carry) {
  const Marks next = marks << 1 | carry;
  carry = marks >> 63;
  return next;
}

// Follows the quotes of one row from block to block.
class Quoting {
 public:
  // Clears the separators that are in quotes. False unless each pair of quotes is round a whole cell or doubled in one.
  KERNFIT_INLINE bool hide(Marks quotes, Marks line_end, Marks& separators) {
    if ((quotes | is_open_ | has_closed_) == 0) {
      may_open_ = separators >> 63;
      return true;
    }
    Marks inside = quotes ^ is_open_;
    for (int span = 1; span < block_bytes; span *= 2) inside ^= inside << span;
    is_open_ = inside >> 63;
    const Marks edges = separators | quotes;
    separators &= ~inside;
    const Marks stray_opening = quotes & inside & ~following(edges, may_open_);
    const Marks stray_closing = following(quotes & ~inside, has_closed_) & ~edges;
    return (stray_opening | stray_closing | (line_end & inside)) == 0;
  }

 private:
  Marks is_open_ = 0;
  Marks may_open_ = 1;
  Marks has_closed_ = 0;
};

// Writes eight at a time, needed or not, as a loop of the exact length would be mispredicted in most blocks.
KERNFIT_INLINE const char** write_fences(const char* block, Marks marks, const char** fences) {
  const char** const end = fences + __builtin_popcountll(marks);
  for (; fences < end; fences += 8) {
#pragma GCC unroll 8
    for (int at = 0; at < 8; ++at, marks &= marks - 1) fences[at] = block + __builtin_ctzll(marks | Marks{1} << 63);
  }
  return end;
}

}  // namespace

template <Isa Set>
const char* split_row(const char* row, const char* end, char delimiter, std::size_t width, const char** fences) {
  const char** const last_fence = fences + width;
  Quoting quoting;
  Marks after_blank = 1;
  for (const char* block = row; end - block >= block_bytes && fences <= last_fence; block += block_bytes) {
    const Marks line_ends = marks_of(block, '\n');
    const Marks in_row = line_ends ^ (line_ends - 1);
    Marks separators = marks_of(block, delimiter) | line_ends;
    if (delimiter == ' ') separators |= marks_of(block, '\t');
    separators &= in_row;
    if (!quoting.hide(marks_of(block, '"') & in_row, line_ends & in_row, separators)) return nullptr;
    // Only the first blank of a run ends a cell. The others lead the next.
    if (delimiter == ' ') separators &= ~following(separators, after_blank);
    fences = write_fences(block, separators, fences);
    if (line_ends != 0) return fences == last_fence ? block + __builtin_ctzll(line_ends) + 1 : nullptr;
  }
  return nullptr;
}

template const char* split_row<Isa::KERNFIT_ISA>(const char*, const char*, char, std::size_t, const char**);

}  // namespace kernfit::io
