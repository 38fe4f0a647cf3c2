// Loads and stores of several adjacent elements in one instruction.
#ifndef F2GPU_WIDE_HPP
#define F2GPU_WIDE_HPP

#include "kernel_arrays.hpp"

namespace f2gpu {

// Only the fast variant has adjacent elements, and arrays that do not overlap.
template <class Memory, int Rank, bool Unit, bool Even, class T>
F2GPU_INLINE int is_wide(const Array<Memory, Rank, Unit, Even>&, const T& first, int count) {
  return Unit && (reinterpret_cast<unsigned long long>(&first) & (count * sizeof(T) - 1)) == 0;
}

// How many elements lie between this one and the next that is aligned for `count` of them.
template <class T>
F2GPU_INLINE int64 before_wide(const T& first, int count) {
  return -(reinterpret_cast<unsigned long long>(&first) / sizeof(T)) & (count - 1);
}

#ifdef F2GPU_EMU
template <int Bytes>
using Wide = Choose<Bytes == 16, __int128, int64>;
#else
template <int Bytes>
using Wide = Choose<Bytes == 16, int4, int2>;
#endif

template <int Count, class Parts, class T>
F2GPU_INLINE void load_wide(const Parts& parts, const T& first) {
  const auto bits = reinterpret_cast<const Wide<Count * sizeof(T)>&>(first);
  copy_bytes(&parts.flat(0), &bits, sizeof bits);
}

template <int Count, class T, class Parts>
F2GPU_INLINE void store_wide(T& first, const Parts& parts) {
  Wide<Count * sizeof(T)> bits;
  copy_bytes(&bits, &parts.flat(0), sizeof bits);
  reinterpret_cast<decltype(bits)&>(first) = bits;
}

}  // namespace f2gpu

#endif
