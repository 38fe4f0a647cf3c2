// What generated launchers use. It includes no standard header, so that they compile quickly.
#ifndef F2GPU_HOST_HPP
#define F2GPU_HOST_HPP

#include "abi.hpp"

namespace f2gpu::host {

using Int8 = signed char;
using Int64 = long long;

constexpr int max_rank = 15;

struct Counters;
struct Table;

// A region of the source.
struct Site {
  const char* place;  // "file:line"
  Counters* counters = nullptr;
};

// How a region uses a live-in.
enum Use : unsigned {
  reads = 1,
  writes = 2,
  overwrites = 4,       // every element of the footprint
  host_copy = 8,        // a copy that a directive put on the device is ignored
  declared = 16,        // on the device for the whole run, from its first use
  reached = 32,         // both ends of the footprint are surely used
  open_ended = 64,      // a dummy declared as x(1), which old codes write for x(*)
  needs_presence = 128  // DEFAULT(PRESENT) applies to it
};

struct Dimension {
  long long lower, extent;  // the extent of an assumed size is negative until it is worked out
  long long stride;         // bytes
  long long first, last;    // the subscripts that the region may use
};

// An array or a scalar that kernels take by reference.
struct Argument {
  const char* name;
  char* host;    // the element at the lower bounds; null if it is missing
  char* device;  // the same on the device
  long long element_bytes;
  int rank;
  unsigned use;
  bool keep;  // may stay on the device afterwards
  bool assumed_size;
  Table* table;
  long long answer;  // of an inquiry, which has no address
  Dimension dims[max_rank];

  long long lbound(int dim) const { return dims[dim].lower; }
  long long ubound(int dim) const { return dims[dim].lower + dims[dim].extent - 1; }
  long long size(int dim) const { return dims[dim].extent; }
  void footprint(int dim, long long first, long long last);
};

// Whether the parts that the region uses share an address.
bool overlap(const Argument& one, const Argument& other);

// Contiguous device memory that lasts until the end of its scope.
struct Temporary : Argument {
  Temporary(const char* name, long long element_bytes, int rank, const long long* bounds);
  Temporary(const Temporary&) = delete;
  ~Temporary();
};

// What the device layer can launch: see the files in src/device.
using Entry = void (*)();

enum Trait : unsigned { serial = 1, stops = 2, recurses = 4 };

struct Kernel {
  const char* name;
  const char* tuning_key;  // null if the launch shape is fixed
  Entry fast, general;
  int max_threads;
  unsigned traits;
  const void* tuned = nullptr;
};

struct Geometry {
  long long grid[3], block[3];
  long long thread_scratch, block_scratch;
  long long tunable_extents[3];
};

// One run of a launcher, over the live-ins that this thread has just passed. The destructor brings
// home what may not stay on the device.
class Region {
 public:
  Region(Site& site, int live_ins);
  Region(const Region&) = delete;
  ~Region();

  template <class T>
  T value(int slot, unsigned use) {
    T result{};
    read_value(slot, use, &result, sizeof result);
    return result;
  }

  // With an element size of 0, the host's own counts.
  Argument& reference(int slot, const char* name, int rank, long long element_bytes, unsigned use);

  // Call it once, after the footprints are set.
  void move_to_device();

  // The parameters of the next launch, in order.
  template <class T>
  void pass_value(T value) {
    pass_bytes(&value, sizeof value);
  }
  void pass(const Argument& argument, bool written);
  void launch(Kernel& kernel, Geometry geometry = {});

 private:
  void read_value(int slot, unsigned use, void* result, long long bytes);
  void pass_bytes(const void* value, long long bytes);
};

template <class Real>
struct Complex {
  Real re, im;
};

template <class T>
T minimum(T one, T other) {
  return other < one ? other : one;
}

template <class T>
T maximum(T one, T other) {
  return one < other ? other : one;
}

template <class T>
T absolute(T value) {
  return value < 0 ? -value : value;
}

// A launcher also evaluates the ranges of loops that never start, so these must not trap.
template <class T>
T quotient(T dividend, T divisor) {
  return divisor == 0 ? 0 : dividend / divisor;
}

template <class T>
T modulus(T dividend, T divisor) {
  if constexpr (T(0.5) != 0) {
    return __builtin_fmod(dividend, divisor);
  } else {
    return divisor == 0 || divisor == -1 ? 0 : dividend % divisor;
  }
}

template <class T>
T power(T base, long long exponent) {
  T result = 1;
  for (long long rest = absolute(exponent); rest > 0; rest /= 2) {
    if (rest % 2) result *= base;
    if (rest > 1) base *= base;
  }
  return exponent < 0 ? quotient<T>(1, result) : result;
}

template <int... Positions>
struct Unpack {
  template <class... Parameters>
  static void call(void (*kernel)(Parameters...), void** arguments) {
    if constexpr (sizeof...(Positions) == sizeof...(Parameters)) {
      kernel(*static_cast<Parameters*>(arguments[Positions])...);
    } else {
      Unpack<Positions..., sizeof...(Positions)>::call(kernel, arguments);
    }
  }
};

// Gives a cpu kernel the form that the emulator's entries have.
template <auto kernel>
void unpacked(void** arguments) {
  Unpack<>::call(kernel, arguments);
}

}  // namespace f2gpu::host

#endif
