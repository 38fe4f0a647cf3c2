// What a CUDA programmer would write for programs/workloads.f90: a kernel for each loop, a thread
// for each element, and blocks of 256 threads. Arrays are in Fortran's order.
#if defined(__HIPCC__)
#include <hip/hip_runtime.h>
#define SHUFFLE_DOWN(value, offset) __shfl_down(value, offset)
#elif defined(F2GPU_EMU)
#define SHUFFLE_DOWN(value, offset) __shfl_down_sync(~0ull, value, offset)
#else
#define SHUFFLE_DOWN(value, offset) __shfl_down_sync(~0u, value, offset)
#endif
#ifndef F2GPU_EXPORT
#define F2GPU_EXPORT(name)
#endif

#define KERNEL extern "C" __global__ void __launch_bounds__(256)
#define IN const double* __restrict__
#define OUT double* __restrict__

static __device__ int thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
static __device__ int thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

// Thread 0 gets the result for its block, which has one dimension.
template <bool Maximum>
static __device__ double block_reduce(double value) {
  __shared__ double of_warp[8];
  for (int offset = warpSize / 2; offset > 0; offset /= 2) {
    const double other = SHUFFLE_DOWN(value, offset);
    value = Maximum ? fmax(value, other) : value + other;
  }
  if (threadIdx.x % warpSize == 0) of_warp[threadIdx.x / warpSize] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < 256 / warpSize; ++warp) {
      value = Maximum ? fmax(value, of_warp[warp]) : value + of_warp[warp];
    }
  }
  return value;
}

KERNEL stream_copy(int n, IN a, OUT c) {
  const int i = thread_x();
  if (i < n) c[i] = a[i];
}
F2GPU_EXPORT(stream_copy)

KERNEL stream_mul(int n, double scalar, IN c, OUT b) {
  const int i = thread_x();
  if (i < n) b[i] = scalar * c[i];
}
F2GPU_EXPORT(stream_mul)

KERNEL stream_add(int n, IN a, IN b, OUT c) {
  const int i = thread_x();
  if (i < n) c[i] = a[i] + b[i];
}
F2GPU_EXPORT(stream_add)

KERNEL stream_triad(int n, double scalar, IN b, IN c, OUT a) {
  const int i = thread_x();
  if (i < n) a[i] = b[i] + scalar * c[i];
}
F2GPU_EXPORT(stream_triad)

// The host adds up the blocks' partial sums.
KERNEL stream_dot(int n, IN a, IN b, OUT partial) {
  double total = 0;
  for (int i = thread_x(); i < n; i += gridDim.x * blockDim.x) total += a[i] * b[i];
  total = block_reduce<false>(total);
  if (threadIdx.x == 0) partial[blockIdx.x] = total;
}
F2GPU_EXPORT(stream_dot)

KERNEL stencil2d(int nx, int ny, double sign, IN u, OUT v) {
  const int i = thread_x() + 1, j = thread_y() + 1, at = i + nx * j;
  if (i < nx - 1 && j < ny - 1) {
    v[at] = sign * (u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx] - 4 * u[at]);
  }
}
F2GPU_EXPORT(stencil2d)

KERNEL stencil3d(int nx, int ny, int nz, IN u, OUT v) {
  const int i = thread_x() + 1, j = thread_y() + 1, k = blockIdx.z + 1;
  const int plane = nx * ny, at = i + nx * j + plane * k;
  if (i < nx - 1 && j < ny - 1 && k < nz - 1) {
    v[at] = u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx] + u[at - plane] + u[at + plane] -
            6 * u[at];
  }
}
F2GPU_EXPORT(stencil3d)

// Blocks of 32 by 8 threads, each for a tile of 32 by 32.
KERNEL transposed(int n, IN a, OUT b) {
  __shared__ double tile[32][33];
  const int x = 32 * blockIdx.x, y = 32 * blockIdx.y, lane = threadIdx.x;
  for (int row = threadIdx.y; row < 32; row += 8) {
    if (x + lane < n && y + row < n) tile[row][lane] = a[x + lane + n * (y + row)];
  }
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8) {
    if (y + lane < n && x + row < n) b[y + lane + n * (x + row)] = tile[lane][row];
  }
}
F2GPU_EXPORT(transposed)

// 32 threads for each row. The indices in the arrays count from 1.
KERNEL sparse_product(int rows, const int* __restrict__ row_start, const int* __restrict__ column,
                      IN value, IN x, OUT y) {
  const int row = thread_x() / 32, lane = threadIdx.x % 32;
  double total = 0;
  if (row < rows) {
    for (int k = row_start[row] - 1 + lane; k < row_start[row + 1] - 1; k += 32) {
      total += value[k] * x[column[k] - 1];
    }
  }
  for (int offset = 16; offset > 0; offset /= 2) total += SHUFFLE_DOWN(total, offset);
  if (row < rows && lane == 0) y[row] = total;
}
F2GPU_EXPORT(sparse_product)

KERNEL histogram(int n, IN x, int* counts) {
  __shared__ int own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_x(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[int(256 * x[i])], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}
F2GPU_EXPORT(histogram)

KERNEL gravity(int n, IN mass, IN position, OUT acceleration) {
  const int i = thread_x();
  if (i >= n) return;
  const double x = position[i], y = position[n + i], z = position[2 * n + i];
  double ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; ++j) {
    const double dx = position[j] - x, dy = position[n + j] - y, dz = position[2 * n + j] - z;
    const double r2 = dx * dx + dy * dy + dz * dz + 0.01;
    const double pull = mass[j] / (r2 * sqrt(r2));
    ax += pull * dx;
    ay += pull * dy;
    az += pull * dz;
  }
  acceleration[i] = ax;
  acceleration[n + i] = ay;
  acceleration[2 * n + i] = az;
}
F2GPU_EXPORT(gravity)

KERNEL chain_first(int n, IN a, OUT b) {
  const int i = thread_x();
  if (i < n) b[i] = 2 * a[i] + 1;
}
F2GPU_EXPORT(chain_first)

KERNEL chain_second(int n, IN a, IN b, OUT c) {
  const int i = thread_x();
  if (i < n) c[i] = a[i] * b[i];
}
F2GPU_EXPORT(chain_second)

KERNEL chain_third(int n, IN a, IN b, IN c, OUT d) {
  const int i = thread_x();
  if (i < n) d[i] = a[i] + b[i] - c[i];
}
F2GPU_EXPORT(chain_third)

// y = a x + b y, for the conjugate gradient's updates.
KERNEL combine(int n, double a, IN x, double b, OUT y) {
  const int i = thread_x();
  if (i < n) y[i] = a * x[i] + b * y[i];
}
F2GPU_EXPORT(combine)

constexpr double earth_gravity = 9.81;

KERNEL water_speed(int n, IN h, IN hu, IN hv, OUT partial) {
  double fastest = 0;
  for (int i = thread_x(); i < n; i += gridDim.x * blockDim.x) {
    fastest = fmax(fastest, fmax(fabs(hu[i]), fabs(hv[i])) / h[i] + sqrt(earth_gravity * h[i]));
  }
  fastest = block_reduce<true>(fastest);
  if (threadIdx.x == 0) partial[blockIdx.x] = fastest;
}
F2GPU_EXPORT(water_speed)

KERNEL water_step(int nx, int ny, double ratio, IN h, IN hu, IN hv, OUT h2, OUT hu2, OUT hv2) {
  const int i = thread_x(), j = thread_y();
  if (i >= nx || j >= ny) return;
  const int w = (i == 0 ? nx - 1 : i - 1) + nx * j, e = (i == nx - 1 ? 0 : i + 1) + nx * j;
  const int s = i + nx * (j == 0 ? ny - 1 : j - 1), n = i + nx * (j == ny - 1 ? 0 : j + 1);
  const auto along = [&](const double* q, int at) {
    return q[at] * q[at] / h[at] + earth_gravity / 2 * h[at] * h[at];
  };
  const auto across = [&](int at) { return hu[at] * hv[at] / h[at]; };
  const auto mean = [&](const double* q) { return (q[w] + q[e] + q[s] + q[n]) / 4; };
  h2[i + nx * j] = mean(h) - ratio * (hu[e] - hu[w] + hv[n] - hv[s]);
  hu2[i + nx * j] = mean(hu) - ratio * (along(hu, e) - along(hu, w) + across(n) - across(s));
  hv2[i + nx * j] = mean(hv) - ratio * (across(e) - across(w) + along(hv, n) - along(hv, s));
}
F2GPU_EXPORT(water_step)

KERNEL water_copy(int n, IN h2, IN hu2, IN hv2, OUT h, OUT hu, OUT hv) {
  const int i = thread_x();
  if (i >= n) return;
  h[i] = h2[i];
  hu[i] = hu2[i];
  hv[i] = hv2[i];
}
F2GPU_EXPORT(water_copy)
