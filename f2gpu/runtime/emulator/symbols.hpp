// From a kernel's machine code to the loaded file that holds it, and to its source lines.
#ifndef F2GPU_EMULATOR_SYMBOLS_HPP
#define F2GPU_EMULATOR_SYMBOLS_HPP

#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <vector>

#include "state.hpp"

namespace f2gpu::emu {

struct Range {
  Address start, bytes;

  bool holds(Address address, size_t size = 1) const {
    return address - start < bytes && size <= bytes - (address - start);
  }
};

struct Image {
  const char* path;  // empty for the main program
  Address base;
  Range thread_locals;           // where __shared__ variables lie
  std::vector<Range> constants;  // initialised data
};

inline Image image_of(Code code) {
  struct Search {
    Code code;
    Image found;
  } search{code, {"", 0, {}, {}}};
  auto visit = [](dl_phdr_info* info, size_t, void* data) {
    Search& search = *static_cast<Search*>(data);
    Image image{info->dlpi_name, info->dlpi_addr, {}, {}};
    bool holds_code = false;
    for (int i = 0; i < info->dlpi_phnum; ++i) {
      const auto& segment = info->dlpi_phdr[i];
      if (segment.p_type == PT_TLS && info->dlpi_tls_data)
        image.thread_locals = {Address(info->dlpi_tls_data), segment.p_memsz};
      if (segment.p_type != PT_LOAD) continue;
      image.constants.push_back({image.base + segment.p_vaddr, segment.p_filesz});
      holds_code |= image.constants.back().holds(search.code);
    }
    if (holds_code) search.found = image;
    return int(holds_code);
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

// What a command prints, or nothing if it cannot run.
inline std::string output_of(const char* const* command) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return "";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child;
  int failed =
      posix_spawnp(&child, command[0], &actions, nullptr, const_cast<char**>(command), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string text;
  char buffer[1024];
  for (ssize_t count; (count = read(ends[0], buffer, sizeof buffer)) != 0;) {
    if (count > 0)
      text.append(buffer, count);
    else if (errno != EINTR)
      break;
  }
  close(ends[0]);
  if (!failed) waitpid(child, nullptr, 0);
  return text;
}

// "file:line" of a call and of each call that it was inlined into, innermost first.
inline std::vector<std::string> source_lines(Code code) {
  Image image = image_of(code);
  std::string path = *image.path ? image.path : "/proc/" + std::to_string(getpid()) + "/exe";
  char offset[32];
  snprintf(offset, sizeof offset, "%#zx", size_t(code - 1 - image.base));
  const char* command[] = {"addr2line", "-i", "-e", path.c_str(), offset, nullptr};
  std::string text = output_of(command);
  std::vector<std::string> lines;
  for (size_t start = 0, end; (end = text.find('\n', start)) != text.npos; start = end + 1) {
    std::string line = text.substr(start, end - start);
    line = line.substr(0, line.rfind(" (discriminator"));
    if (!line.empty() && line.back() != '?' && line.compare(0, 2, "??") != 0) lines.push_back(line);
  }
  return lines;
}

// The user's own line, or nothing if the kernel has no debugging information.
inline std::string user_line(Code code) {
  for (std::string line : source_lines(code)) {
    if (line.find(".hpp:") != line.npos) continue;
    // The compiler put its own folder before a relative name, and that folder may be a cache.
    std::string file = line.substr(0, line.rfind(':'));
    if (access(file.c_str(), F_OK) != 0) return line.substr(file.rfind('/') + 1);
    while (line.compare(0, 2, "./") == 0) line.erase(0, 2);
    return line;
  }
  return "";
}

}  // namespace f2gpu::emu

#endif
