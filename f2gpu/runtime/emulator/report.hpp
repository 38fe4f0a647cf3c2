// Faults, worded with the user's lines and variables.
#ifndef F2GPU_EMULATOR_REPORT_HPP
#define F2GPU_EMULATOR_REPORT_HPP

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "state.hpp"
#include "symbols.hpp"

namespace f2gpu::emu {

struct Dimension {
  long long lower, extent, stride;
};

struct Variable {
  const char* name;
  Address first;
  long long element_bytes;
  std::vector<Dimension> dimensions;
};

static std::vector<Variable>& variables = immortal<std::vector<Variable>>();

// "u(3, 7)" if the address is in an element of the variable, and otherwise nothing.
inline std::string element_at(const Variable& variable, Address address) {
  const std::vector<Dimension>& dimensions = variable.dimensions;
  long long offset = address - variable.first;
  for (const Dimension& dimension : dimensions)
    if (dimension.stride < 0) offset -= (dimension.extent - 1) * dimension.stride;
  if (offset < 0) return "";
  std::vector<long long> steps(dimensions.size(), -1);
  for (size_t done = 0; done < dimensions.size(); ++done) {
    size_t widest = std::find(steps.begin(), steps.end(), -1) - steps.begin();
    for (size_t i = widest; i < dimensions.size(); ++i)
      if (steps[i] < 0 && llabs(dimensions[i].stride) > llabs(dimensions[widest].stride))
        widest = i;
    const Dimension& dimension = dimensions[widest];
    if (dimension.extent <= 0) return "";
    long long stride = llabs(dimension.stride);
    steps[widest] = stride ? std::min(offset / stride, dimension.extent - 1) : 0;
    offset -= steps[widest] * stride;
  }
  if (offset >= variable.element_bytes) return "";
  std::string text = variable.name;
  for (size_t i = 0; i < dimensions.size(); ++i) {
    long long step = dimensions[i].stride < 0 ? dimensions[i].extent - 1 - steps[i] : steps[i];
    text += (i ? ", " : "(") + std::to_string(dimensions[i].lower + step);
  }
  return dimensions.empty() ? text : text + ")";
}

// Each name that the kernel has for an address.
inline std::string describe(Address address) {
  std::vector<std::string> names;
  for (const Variable& variable : variables) {
    std::string name = element_at(variable, address);
    if (!name.empty() && !std::count(names.begin(), names.end(), name)) names.push_back(name);
  }
  if (names.empty()) return "memory";
  std::string text = "'" + names[0] + "'";
  for (size_t i = 1; i < names.size(); ++i) text += " (also '" + names[i] + "')";
  return text;
}

inline std::string describe(uint3 index, uint3 size) {
  if (size.y == 1 && size.z == 1) return std::to_string(index.x);
  std::string text = "(" + std::to_string(index.x) + ", " + std::to_string(index.y);
  return text + (size.z == 1 ? "" : ", " + std::to_string(index.z)) + ")";
}

// How many blocks ran before the one that made an access.
inline size_t turn_of(Stamp stamp) {
  const std::vector<Epoch>& epochs = launch.block_epochs;
  return std::upper_bound(epochs.begin(), epochs.end(), stamp.epoch()) - epochs.begin() - 1;
}

inline std::string describe(const Thread& thread, uint3 block) {
  return "thread " + describe(thread.index, f2gpu_emu_block_size) + " of block " +
         describe(block, f2gpu_emu_grid_size);
}

inline std::string describe(Stamp stamp) {
  return describe(threads[stamp.thread()], block_at_turn(turn_of(stamp)));
}

inline std::string at_line(Code code) {
  std::string line = user_line(code);
  return line.empty() ? "" : " at " + line;
}

struct Fault {
  const char* code;
  Code where;
  std::string text;
  std::string detail = "";
  const char* fix = nullptr;
};

[[noreturn, gnu::cold]] inline void fail(const Fault& fault) {
  std::string line = fault.where ? user_line(fault.where) : "";
  launch.fault = (line.empty() ? "f2gpu" : line + ":1") + ": error: " + fault.text + " [" +
                 fault.code + "]\n  in " + describe(*now.thread, f2gpu_emu_block_index) +
                 " of kernel " + launch.name;
  if (!fault.detail.empty()) launch.fault += "\n  " + fault.detail;
  if (fault.fix) launch.fault += std::string("\n  fix: ") + fault.fix;
  end_launch();
}

}  // namespace f2gpu::emu

#endif
