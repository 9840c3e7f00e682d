#include "reel/train/load_plugin.h"

#include <algorithm>
#include <cstring>
#include <set>

#include <dlfcn.h>
#include <elf.h>

#include "reel/core/fail.h"
#include "reel/core/interface.h"
#include "reel/core/registry.h"
#include "reel/io/input_file.h"
#include "reel/io/text.h"

namespace reel {
namespace {

constexpr std::string_view stamp_section = ".reel_plugin";
constexpr std::string_view for_simulator = ", simulated";

// Reads a part of a shared library, as its headers describe it.
template <class T>
std::vector<T> read_part(const InputFile& file, std::uint64_t offset, std::uint64_t count) {
  const auto size = static_cast<std::uint64_t>(file.size());
  if (offset > size || count > (size - offset) / sizeof(T)) {
    fail("{} is cut short or damaged; build it again", file.name());
  }
  std::vector<T> part(count);
  file.read_some_at(std::int64_t(offset), std::as_writable_bytes(std::span(part)));
  return part;
}

// The text that REEL_PLUGIN() leaves in a section of its own. Loading the file would run its code.
std::string stamp_of(const std::filesystem::path& path) {
  const InputFile file(path);
  Elf64_Ehdr header{};
  file.read_some_at(0, std::as_writable_bytes(std::span(&header, 1)));
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_DYN ||
      header.e_ident[EI_CLASS] != ELFCLASS64) {
    fail("{} is not a plugin: expected a shared library, as reel_add_plugin builds it",
         file.name());
  }
  const auto sections = read_part<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  const auto text_of = [&](const Elf64_Shdr& section) {
    const auto text = read_part<char>(file, section.sh_offset, section.sh_size);
    return std::string(text.begin(), text.end());
  };
  const std::string names =
      header.e_shstrndx < sections.size() ? text_of(sections[header.e_shstrndx]) : "";
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_name >= names.size() || names.c_str() + section.sh_name != stamp_section)
      continue;
    const std::string stamp = text_of(section);
    return stamp.substr(0, stamp.find('\0'));
  }
  fail("{} is not a plugin: none of its sources has REEL_PLUGIN()", file.name());
}

void expect_fitting(const std::string& name, std::string_view stamp) {
  const bool is_simulated = stamp.ends_with(for_simulator);
  if (is_simulated) stamp.remove_suffix(for_simulator.size());
  constexpr std::string_view own = REEL_VERSION " (interface " REEL_INTERFACE ")";
  if (stamp != own) {
    fail("{} was built for another version of reel, {}, and this is {}; build it again", name,
         shortened(stamp, 60), own);
  }
  if (dlopen(REEL_LIBRARY, RTLD_LAZY | RTLD_NOLOAD) == nullptr) {
    fail("cannot load {}: this program links reel statically, and a plugin must share it", name);
  }
  const bool simulates = dlsym(RTLD_DEFAULT, "reel_simulator") != nullptr;
  if (is_simulated && !simulates) {
    fail("{} was built for the simulated GPU; put reel-simulate before the command", name);
  }
  if (simulates && !is_simulated) {
    fail("{} was not built for the simulated GPU; configure it with -DREEL_SIMULATOR=ON", name);
  }
}

}  // namespace

void load_plugin(const std::filesystem::path& file) {
  const std::string name = file.string();
  if (std::filesystem::exists(file) && !std::filesystem::is_regular_file(file)) {
    fail("{} is not a plugin: expected the file of a shared library", name);
  }
  expect_fitting(name, stamp_of(file));

  Registration registration(name);
  // The loader would search for a bare name. The library stays, since the registries call into it.
  void* library = dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "reel_register_plugin") : nullptr;
  if (entry == nullptr) fail("cannot load {}: {}", name, dlerror());
  static std::set<void*> loaded;  // under the registration's lock
  if (loaded.contains(library)) return;
  try {
    reinterpret_cast<void (*)()>(entry)();
  } catch (const std::exception& error) {
    fail("{}: {}", name, error.what());
  }
  loaded.insert(library);
  registration.keep();
}

}  // namespace reel
