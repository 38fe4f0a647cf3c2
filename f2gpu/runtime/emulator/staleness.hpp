// Finds a kernel's read of a value that the host has changed since, and not sent. For each device
// byte it keeps what the host held when that byte was last transferred or written.
#ifndef F2GPU_EMULATOR_STALENESS_HPP
#define F2GPU_EMULATOR_STALENESS_HPP

#include <cstring>
#include <map>
#include <vector>

#include "memory.hpp"
#include "symbols.hpp"

namespace f2gpu::emu {

class HostCopies {
 public:
  void note_upload(Address device, Address host, size_t bytes) {
    memcpy(pair(device, host).at(device), pointer(device), bytes);
  }

  // A download to some other buffer tells nothing about the host's copy.
  void note_download(Address device, Address host, size_t bytes) {
    auto found = copies_.find(allocator.before(device).first);
    if (found != copies_.end() && found->second.host_offset == host - device)
      memcpy(found->second.at(device), pointer(device), bytes);
  }

  void forget(Address allocation) {
    copies_.erase(allocation);
    watched_.clear();
  }

  // The host's copy is known to be valid memory only while it is watched.
  void watch(Address device, Address host, size_t bytes) {
    watched_.push_back({{device, bytes}, &pair(device, host)});
  }

  void stop_watching() { watched_.clear(); }

  void note_write(Address device, size_t bytes) {
    if (Copy* copy = watched(device, bytes))
      memcpy(copy->at(device), pointer(device + copy->host_offset), bytes);
  }

  bool is_stale(Address device, size_t bytes) {
    Copy* copy = watched(device, bytes);
    if (!copy) return false;
    const void* host = pointer(device + copy->host_offset);
    return memcmp(host, copy->at(device), bytes) && memcmp(host, pointer(device), bytes) &&
           !is_poisoned(Address(copy->at(device)), bytes);
  }

 private:
  struct Copy {
    Address start, host_offset;
    std::vector<uint32_t> words;  // poison where nothing is known

    char* at(Address device) { return reinterpret_cast<char*>(words.data()) + (device - start); }
  };

  static const void* pointer(Address address) { return reinterpret_cast<const void*>(address); }

  Copy& pair(Address device, Address host) {
    auto [start, bytes] = allocator.before(device);
    Copy& copy = copies_[start];
    if (copy.words.empty() || copy.host_offset != host - device)
      copy = {start, host - device, std::vector<uint32_t>(bytes / 4 + 1, poison_word)};
    return copy;
  }

  Copy* watched(Address device, size_t bytes) const {
    for (const auto& [range, copy] : watched_)
      if (range.holds(device, bytes)) return copy;
    return nullptr;
  }

  std::map<Address, Copy> copies_;  // by allocation
  std::vector<std::pair<Range, Copy*>> watched_;
};

static HostCopies& host_copies = immortal<HostCopies>();

}  // namespace f2gpu::emu

#endif
