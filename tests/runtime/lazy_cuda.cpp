// A stand-in for the CUDA runtime library that runs the emulator's kernels.
//
// Every stream, and even the reading of host memory for a copy, runs as late as CUDA allows. So a
// wait that the runtime forgets changes the result. LAZY_CUDA_FAIL names a call that is to fail.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "f2gpu/abi.hpp"
#include "f2gpu/emu.hpp"

using Work = std::function<void()>;

struct CUgraph_st {
  std::vector<Work> nodes;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  std::deque<Work> pending;
  size_t finished = 0;
  CUgraph_st* capture = nullptr;
};
struct CUevent_st {
  cudaStream_t stream;
  size_t mark;
};

namespace {

auto& streams = *new std::set<cudaStream_t>;
auto& blocks = *new std::map<const char*, const char*>;  // end to start

bool fails(const char* call) {
  const char* failing = std::getenv("LAZY_CUDA_FAIL");
  return failing && !std::strcmp(failing, call);
}

#define CALL(...)                                 \
  {                                               \
    if (fails(__func__)) return cudaErrorUnknown; \
    __VA_ARGS__;                                  \
    return cudaSuccess;                           \
  }

void require(const char* fault) {
  if (!fault) return;
  std::fprintf(stderr, "%s\n", fault);
  std::abort();
}

bool on_device(const void* address) {
  const auto block = blocks.upper_bound(static_cast<const char*>(address));
  return block != blocks.end() && block->second <= address;
}

void submit(cudaStream_t stream, const Work& work) {
  stream->capture ? stream->capture->nodes.push_back(work) : stream->pending.push_back(work);
}

size_t submitted(cudaStream_t stream) { return stream->finished + stream->pending.size(); }

void run_until(cudaStream_t stream, size_t mark) {
  while (stream->finished < mark) {
    const Work work = stream->pending.front();
    stream->pending.pop_front();
    ++stream->finished;
    work();
  }
}

void copy(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t rows,
          cudaMemcpyKind kind, cudaStream_t stream) {
  const bool upwards = kind == cudaMemcpyHostToDevice;
  if (kind != cudaMemcpyDefault && (on_device(to) != upwards || on_device(from) == upwards)) {
    require("a copy has the wrong direction");
  }
  if (width > to_pitch || width > from_pitch) require("a copy's rows overlap");
  submit(stream, [=] {
    for (size_t row = 0; row < rows; ++row) {
      require(f2gpu_emu_copy(static_cast<char*>(to) + row * to_pitch,
                             static_cast<const char*>(from) + row * from_pitch, width));
    }
  });
}

void launch(const void* entry, dim3 grid, dim3 block, void** arguments, cudaStream_t stream) {
  // CUDA knows each parameter's size. Here they lie in one buffer, which ends with the context.
  size_t count = 0;
  while (arguments[count]) ++count;
  const char* first = static_cast<char*>(arguments[0]);
  const char* end = static_cast<char*>(arguments[count - 1]) + sizeof(f2gpu::Context);
  std::vector<long> offsets;
  for (size_t n = 0; n < count; ++n) offsets.push_back(static_cast<char*>(arguments[n]) - first);
  submit(stream, [=, bytes = std::vector<char>(first, end)]() mutable {
    std::vector<void*> copies;
    for (long offset : offsets) copies.push_back(&bytes[offset]);
    require(f2gpu_emu_launch(reinterpret_cast<f2gpu_emu_entry>(entry), "kernel", &grid.x, &block.x,
                             copies.data(), nullptr));
  });
}

void release(void* address) {
  for (cudaStream_t stream : streams) run_until(stream, submitted(stream));
  blocks.erase(blocks.upper_bound(static_cast<char*>(address)));
  f2gpu_emu_free(address);
}

}  // namespace

const char* cudaGetErrorString(cudaError_t) { return "unknown error"; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaGetDeviceCount(int* count) CALL(*count = 1)
cudaError_t cudaSetDevice(int) CALL()
cudaError_t cudaDeviceSetLimit(cudaLimit, size_t) CALL()
cudaError_t cudaGetDevice(int* number) CALL(*number = 0)
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) CALL(*value = 0)
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* to, int) CALL(std::strcpy(to->name, "lazy"))
cudaError_t cudaMemGetInfo(size_t* free, size_t* total)
    CALL(*free = f2gpu_emu_free_memory(); *total = f2gpu_emu_total_memory())

cudaError_t cudaMalloc(void** address, size_t bytes) CALL(
    char* block = static_cast<char*>(*address = f2gpu_emu_allocate(bytes));
    if (!block) return cudaErrorMemoryAllocation;
    blocks[block + bytes] = block)
cudaError_t cudaFree(void* address) CALL(release(address))
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* to, const void* address)
    CALL(to->type = on_device(address) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered)

cudaError_t cudaStreamCreate(cudaStream_t* stream) CALL(streams.insert(*stream = new CUstream_st))
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) CALL(cudaStreamCreate(stream))
cudaError_t cudaStreamDestroy(cudaStream_t stream) CALL(streams.erase(stream); delete stream)
cudaError_t cudaStreamSynchronize(cudaStream_t stream) CALL(run_until(stream, submitted(stream)))
cudaError_t cudaStreamQuery(cudaStream_t stream) CALL(
    if (stream->pending.empty()) return cudaSuccess;
    run_until(stream, stream->finished + 1);
    return cudaErrorNotReady)

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) CALL(*event = new CUevent_st)
cudaError_t cudaEventDestroy(cudaEvent_t event) CALL(delete event)
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
    CALL(event->stream = stream; event->mark = submitted(stream))
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned)
    CALL(submit(stream, [awaited = *event] { run_until(awaited.stream, awaited.mark); }))

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
    CALL(copy(to, bytes, from, bytes, bytes, 1, kind, stream))
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t rows, cudaMemcpyKind kind, cudaStream_t stream)
    CALL(copy(to, to_pitch, from, from_pitch, width, rows, kind, stream))
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream)
    CALL(submit(stream, [=] { require(f2gpu_emu_fill(to, byte, bytes)); }))
cudaError_t cudaLaunchKernel(const void* entry, dim3 grid, dim3 block, void** arguments, size_t,
                             cudaStream_t stream)
    CALL(launch(entry, grid, block, arguments, stream))

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode)
    CALL(stream->capture = new CUgraph_st)
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph)
    CALL(*graph = stream->capture; stream->capture = nullptr)
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* to, cudaGraph_t graph,
                                          unsigned long long)
    CALL(*to = new CUgraphExec_st{*graph})
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream)
    CALL(for (const Work& node : graph->nodes) submit(stream, node))
cudaError_t cudaGraphDestroy(cudaGraph_t graph) CALL(delete graph)
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) CALL(delete graph)
