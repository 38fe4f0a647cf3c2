// Finds two accesses to one word, one of them a write, that nothing orders.
#ifndef F2GPU_EMULATOR_RACES_HPP
#define F2GPU_EMULATOR_RACES_HPP

#include <cstring>
#include <vector>

#include "memory.hpp"
#include "ordering.hpp"
#include "report.hpp"

namespace f2gpu::emu {

struct Conflict {
  Address address;
  Stamp mine, other;
  bool i_write, other_writes;
};

[[noreturn, gnu::cold]] inline void fail_race(const Conflict& race) {
  std::string other =
      is_own(race.other) ? "another thread" : describe(race.other) + at_line(code_of(race.other));
  const char* fix =
      "if iterations depend on each other, make the loop an ordinary DO, or read "
      "from one array and write to another";
  if (race.i_write && race.other_writes)
    fix = "make the variable private or a reduction, or update it atomically";
  fail({"race", code_of(race.mine),
        "race on " + describe(race.address) + ": this thread " +
            (race.i_write ? "writes" : "reads") + " it and another " +
            (race.other_writes ? "writes" : "reads") + " it, in no fixed order",
        "the other access is by " + other, fix});
}

// A racing write that changes nothing is harmless, but a hook runs before its store. So the old
// value is kept and compared when the thread next writes or stops running.
struct PendingWrite {
  Conflict conflict;
  size_t bytes;
  uint64_t old;
};

static std::vector<PendingWrite>& pending_writes = immortal<std::vector<PendingWrite>>();

[[gnu::noinline]] inline void compare_pending_writes() {
  for (const PendingWrite& write : pending_writes)
    if (memcmp(reinterpret_cast<void*>(write.conflict.address), &write.old, write.bytes) != 0)
      fail_race(write.conflict);
  pending_writes.clear();
  now.has_pending_writes = false;
}

inline void settle_writes() {
  if (now.has_pending_writes) compare_pending_writes();
}

[[gnu::noinline]] inline void suspect(const Conflict& conflict, size_t bytes) {
  PendingWrite write{conflict, bytes, 0};
  memcpy(&write.old, reinterpret_cast<void*>(conflict.address), bytes);
  pending_writes.push_back(write);
  now.has_pending_writes = true;
}

[[gnu::noinline]] inline void check_read_after(Stamp writer, Address address, Stamp mine) {
  if (writer.atomic() && mine.atomic()) return;
  // Several plain writers got this far only by all writing one value.
  if (is_own(writer) || (writer.several() && !writer.atomic())) return;
  fail_race({address, mine, writer, false, true});
}

[[gnu::always_inline]] inline void record_read(Cell& cell, Address address, Stamp mine) {
  if (cell.writer && !is_ordered(cell.writer)) check_read_after(cell.writer, address, mine);
  // A reader that is not ordered before this one stays, since a later write races with it too.
  if (!cell.reader || is_ordered(cell.reader))
    cell.reader = mine;
  else if (cell.reader.atomic() && !mine.atomic())
    cell.reader.bits = mine.bits | Stamp::several_bit;
  else
    cell.reader.bits |= Stamp::several_bit;
}

inline bool may_conflict(Stamp earlier, Stamp write) {
  return !write.atomic() || !(earlier.atomic() || is_own(earlier));
}

[[gnu::always_inline]] inline void record_write(Cell& cell, Address address, size_t bytes,
                                                Stamp mine) {
  if (cell.writer && !is_ordered(cell.writer)) {
    if (may_conflict(cell.writer, mine)) suspect({address, mine, cell.writer, true, true}, bytes);
    mine.bits |= Stamp::several_bit;
  }
  if (cell.reader && !is_ordered(cell.reader) && may_conflict(cell.reader, mine))
    suspect({address, mine, cell.reader, true, false}, bytes);
  cell.writer = mine;
}

}  // namespace f2gpu::emu

#endif
