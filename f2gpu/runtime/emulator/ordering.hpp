// Whether CUDA guarantees that an earlier access is over before the running thread's next one.
#ifndef F2GPU_EMULATOR_ORDERING_HPP
#define F2GPU_EMULATOR_ORDERING_HPP

#include <algorithm>
#include <vector>

#include "report.hpp"
#include "state.hpp"

namespace f2gpu::emu {

// An atomic write after a fence publishes what came before to whoever next uses that atomic.
class Handovers {
 public:
  void start_launch() { releases_.clear(); }

  void start_block() {
    acquires_.clear();
    block_has_fenced_ = false;
  }

  void fence() {
    now.has_fine_order = block_has_fenced_ = true;
    now.thread->fence_epoch = advance_epoch();
    refresh_identity();
  }

  void acquire(Address flag) {
    if (releases_.empty() || flag < lowest_flag_ || flag > highest_flag_) return;
    if (!acquires_.empty() && acquires_.back().flag == flag &&
        acquires_.back().thread == now.thread->number && acquires_.back().epoch == now.epoch)
      acquires_.pop_back();
    acquires_.push_back({flag, now.thread->number, now.epoch, releases_.size()});
  }

  void release(Address flag) {
    Thread& thread = *now.thread;
    if (!block_has_fenced_ || thread.release_epoch == now.epoch) return;
    thread.release_epoch = now.epoch;
    lowest_flag_ = releases_.empty() ? flag : std::min(flag, lowest_flag_);
    highest_flag_ = releases_.empty() ? flag : std::max(flag, highest_flag_);
    releases_.push_back(
        {flag, thread.number, now.block_epoch, now.barrier_epoch, thread.fence_epoch});
  }

  bool has_acquired() const { return std::any_of(acquires_.begin(), acquires_.end(), is_visible); }

  bool orders(Stamp earlier) const {
    Epoch block = launch.block_epochs[turn_of(earlier)];
    auto release = std::partition_point(releases_.begin(), releases_.end(),
                                        [&](const Release& item) { return item.block < block; });
    for (; release != releases_.end() && release->block == block; ++release)
      if (covers(*release, earlier) && is_acquired(release - releases_.begin())) return true;
    return false;
  }

 private:
  struct Release {
    Address flag;
    unsigned thread;
    Epoch block, barrier, fence;
  };

  struct Acquire {
    Address flag;
    unsigned thread;
    Epoch epoch;
    size_t releases_before;
  };

  static bool covers(const Release& release, Stamp access) {
    if (access.epoch() < release.barrier) return true;
    return access.thread() == release.thread && (access.atomic() || access.epoch() < release.fence);
  }

  static bool is_visible(const Acquire& acquire) {
    return acquire.thread == now.thread->number || acquire.epoch < now.barrier_epoch;
  }

  bool is_acquired(size_t release) const {
    return std::any_of(acquires_.rbegin(), acquires_.rend(), [&](const Acquire& acquire) {
      return acquire.flag == releases_[release].flag && release < acquire.releases_before &&
             is_visible(acquire);
    });
  }

  std::vector<Release> releases_;  // of the launch
  std::vector<Acquire> acquires_;  // of the block
  Address lowest_flag_ = 0, highest_flag_ = 0;
  bool block_has_fenced_ = false;
};

static Handovers& handovers = immortal<Handovers>();

inline bool is_before_warp_barrier(Stamp earlier) {
  const Thread& thread = *now.thread;
  unsigned width = f2gpu_emu_warp_size;
  return earlier.epoch() >= now.block_epoch && earlier.epoch() < thread.warp_epoch &&
         earlier.thread() / width == thread.number / width &&
         thread.warp_lanes >> earlier.thread() % width & 1;
}

inline bool is_own(Stamp earlier) {
  return earlier.epoch() >= now.block_epoch && earlier.thread() == now.thread->number;
}

[[gnu::noinline]] inline bool is_finely_ordered(Stamp earlier) {
  if (is_before_warp_barrier(earlier)) return true;
  // Of several threads only one is remembered. If it is this one, the others cannot be looked up.
  return is_own(earlier) ? handovers.has_acquired() : handovers.orders(earlier);
}

// For a stamp that stands for several threads, this asks about all of them.
inline bool is_ordered(Stamp earlier) {
  if (earlier.epoch() >= now.block_epoch) {
    if (earlier.epoch() < now.barrier_epoch) return true;
    if (earlier.thread() == now.thread->number && !earlier.several()) return true;
  }
  return now.has_fine_order && is_finely_ordered(earlier);
}

}  // namespace f2gpu::emu

#endif
