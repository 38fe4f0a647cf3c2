// Thread numbers, barriers and reductions.
//
// A block has a power of two of threads, at least 64, so it is whole warps of either width. Its rows
// are OpenACC's workers, and the threads of a row are vector lanes. Every thread of a block must
// reach a collective together. Values combine in an order that only the launch shape decides.
#ifndef F2GPU_COLLECTIVES_HPP
#define F2GPU_COLLECTIVES_HPP

#include "kernel_atomics.hpp"
#include "wide.hpp"

namespace f2gpu {

F2GPU_INLINE int64 lane() { return threadIdx.x; }
F2GPU_INLINE int64 lanes() { return blockDim.x; }
F2GPU_INLINE int64 worker() { return threadIdx.y; }
F2GPU_INLINE int64 workers() { return blockDim.y; }
F2GPU_INLINE int64 block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
F2GPU_INLINE int64 block_thread() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

// No grid has 2^32 threads along one axis.
#define F2GPU_AXIS(axis)                                                                          \
  F2GPU_INLINE int64 block_##axis() { return blockIdx.axis; }                                     \
  F2GPU_INLINE int64 blocks_##axis() { return gridDim.axis; }                                     \
  F2GPU_INLINE int64 thread_##axis() { return blockIdx.axis * blockDim.axis + threadIdx.axis; } \
  F2GPU_INLINE int64 threads_##axis() { return gridDim.axis * blockDim.axis; }
F2GPU_AXIS(x)
F2GPU_AXIS(y)
F2GPU_AXIS(z)
#undef F2GPU_AXIS

F2GPU_INLINE unsigned grid_block() {
  return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}
F2GPU_INLINE unsigned grid_blocks() { return gridDim.x * gridDim.y * gridDim.z; }

F2GPU_INLINE void barrier() { __syncthreads(); }

F2GPU_INLINE void block_any(int& result, int vote) { result = __syncthreads_or(vote) != 0; }

namespace detail {

constexpr int most_warps = 32;
constexpr int partial_bytes = 16;

// The value held by another lane of the warp, moved a word at a time.
template <class T>
F2GPU_INLINE T from_lane(T value, int source) {
  int words[(sizeof(T) + 3) / 4] = {};
  copy_bytes(words, &value, sizeof(T));
  for (int& word : words) {
#if defined(__HIP__)
    word = __shfl(word, source);
#elif defined(F2GPU_EMU)
    word = __shfl_sync(~0ull, word, source);
#else
    word = __shfl_sync(~0u, word, source);
#endif
  }
  copy_bytes(&value, words, sizeof(T));
  return value;
}

// One slot for each warp. All users of a type share it, so each ends with a barrier.
template <class T>
F2GPU_INLINE T* warp_slots() {
  __shared__ T slots[most_warps];
  return slots;
}

// Over each run of `width` consecutive threads. All of them get the same bits.
template <class Operation, class T>
F2GPU_INLINE T reduce(T value, unsigned width) {
  const unsigned warp = warpSize, thread = block_thread(), place = thread & (warp - 1);
  for (unsigned distance = 1; distance < width && distance < warp; distance *= 2) {
    const T other = from_lane(value, place ^ distance);
    value = place & distance ? Operation::apply(other, value) : Operation::apply(value, other);
  }
  if (width <= warp) return value;
  T* const slots = warp_slots<T>();
  if (place == 0) slots[thread / warp] = value;
  barrier();
  const unsigned first = (thread & -width) / warp;
  value = slots[first];
  for (unsigned next = 1; next < width / warp; ++next) {
    value = Operation::apply(value, slots[first + next]);
  }
  barrier();
  return value;
}

// From the first of each run of `width` consecutive threads to the others.
template <class T>
F2GPU_INLINE T broadcast(T value, unsigned width) {
  const unsigned warp = warpSize, thread = block_thread(), first = thread & -width;
  if (width <= warp) return from_lane(value, first & (warp - 1));
  T* const slots = warp_slots<T>();
  if (thread == first) slots[first / warp] = value;
  barrier();
  value = slots[first / warp];
  barrier();
  return value;
}

template <class T>
F2GPU_INLINE T& partial(const Context& context, int64 slot, unsigned block) {
  static_assert(sizeof(T) <= partial_bytes);
  return reinterpret_cast<T*>(context.partials + slot * grid_blocks() * partial_bytes)[block];
}

}  // namespace detail

template <class Operation, class T>
F2GPU_INLINE void row_reduce(T& result, Exactly<T> value) {
  result = detail::reduce<Operation>(value, lanes());
}

template <class Operation, class T>
F2GPU_INLINE void block_reduce(T& result, Exactly<T> value) {
  result = detail::reduce<Operation>(value, block_threads());
}

template <class T>
F2GPU_INLINE void row_broadcast(T& value) {
  value = detail::broadcast(value, lanes());
}

template <class T>
F2GPU_INLINE void block_broadcast(T& value) {
  value = detail::broadcast(value, block_threads());
}

// A reduction across the grid takes three steps, all in one launch. Each block stores its result in
// a slot of its own; the block that finishes last learns so; and that block combines the slots.
template <class Operation, class T>
F2GPU_INLINE void store_block_result(T value, const Context& context, int64 slot) {
  value = detail::reduce<Operation>(value, block_threads());
  if (block_thread() == 0) detail::partial<T>(context, slot, grid_block()) = value;
}

F2GPU_INLINE void last_block(int& is_last, const Context& context) {
  bool last = false;
  if (block_thread() == 0) {
    __threadfence();
    last = atomicInc(context.arrivals, grid_blocks() - 1) == grid_blocks() - 1;
    __threadfence();
  }
  block_any(is_last, last);
}

template <class Operation, class T>
F2GPU_INLINE void combine_block_results(T& result, const Context& context, int64 slot) {
  T value = Operation::template identity<T>();
  for (unsigned block = block_thread(); block < grid_blocks(); block += block_threads()) {
    // Volatile, so that no cache of this multiprocessor can supply an older value.
    using Piece = Word<char[alignof(T)]>;
    const auto* const stored =
        reinterpret_cast<volatile Piece*>(&detail::partial<T>(context, slot, block));
    Piece pieces[sizeof(T) / sizeof(Piece)];
    for (unsigned n = 0; n < sizeof(T) / sizeof(Piece); ++n) pieces[n] = stored[n];
    T other;
    copy_bytes(&other, pieces, sizeof(T));
    value = Operation::apply(value, other);
  }
  result = detail::reduce<Operation>(value, block_threads());
}

}  // namespace f2gpu

#endif
