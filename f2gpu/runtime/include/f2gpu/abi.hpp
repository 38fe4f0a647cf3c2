// What hosts and kernels agree on. It includes nothing, because NVRTC has no standard headers.
//
// A kernel NAME has two extern "C" entries with one signature, on every target:
//   NAME          the fast variant;
//   NAME_general  for any strides, sizes and overlap.
// A host may call the fast one only if
//   - each array that is present has adjacent elements along its first dimension (or at most one),
//     and strides that are multiples of its element size;
//   - for each such array, every bound and the sum of |stride| * max(|lower|, |upper|, extent)
//     over its dimensions, counted in elements, are below 2^31;
//   - nothing written shares an address with another argument passed by reference.
//
// For each parameter in order an entry takes
//   a scalar by value      T
//   a scalar by reference  T*
//   an array or a table    T* (the element at the lower bounds), then Shape<rank>
// and last a Context. An address is null only if the argument is absent or unallocated, so an
// empty array has some other address. A LOGICAL is an integer of its kind that holds 0 or 1.
#ifndef F2GPU_ABI_HPP
#define F2GPU_ABI_HPP

namespace f2gpu {

template <int Rank>
struct Shape {
  long long lower[Rank];
  long long extent[Rank];
  long long stride[Rank];  // bytes, of either sign
};

// An element of a table of views.
template <int Rank>
struct View {
  void* data;
  Shape<Rank> shape;
};

template <>
struct View<0> {
  void* data;
};

// The first thread to stop fills this in. The host reads it after a kernel that may stop, and
// then zeroes it and the context's arrivals.
struct Status {
  int stopped;
  int is_error;
  int exit_status;
  char message[500];  // ends with a zero byte; starts with the Fortran file and line
};

constexpr long long partials_bytes = 1 << 20;

// Device addresses. Launches that may run at the same time need separate contexts. The cpu target
// uses only the status.
struct Context {
  Status* status;            // starts zeroed
  unsigned* arrivals;        // one counter that starts at zero; kernels leave it at zero
  char* partials;            // partials_bytes, undefined, for reductions across blocks
  char* scratch;             // blocks * (block_scratch + threads * thread_scratch) bytes, undefined
  long long thread_scratch;  // bytes for each thread
  long long block_scratch;   // bytes for each block
};

}  // namespace f2gpu

#endif
