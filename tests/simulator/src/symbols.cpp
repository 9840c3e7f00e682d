#include "symbols.h"

#include <cstdlib>
#include <fstream>
#include <memory>
#include <string_view>

#include <cxxabi.h>
#include <link.h>

#include "diagnosis.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): set by the linker
extern "C" char __executable_start[], edata[];

namespace reel::sim {
namespace {

constexpr std::string_view kernel_tag = "[abi:cuda_kernel]";
constexpr std::string_view shared_tag = "[abi:cuda_shared]";

std::uintptr_t load_offset() {
  std::uintptr_t offset = 0;
  const auto take_first = [](dl_phdr_info* object, std::size_t, void* result) {
    *static_cast<std::uintptr_t*>(result) = object->dlpi_addr;
    return 1;
  };
  dl_iterate_phdr(take_first, &offset);
  return offset;
}

template <class T>
std::vector<T> read_array(std::ifstream& file, std::size_t offset, std::size_t bytes) {
  std::vector<T> values(bytes / sizeof(T));
  file.seekg(offset).read(reinterpret_cast<char*>(values.data()), bytes);
  if (!file) diagnose("cannot read the program's own symbol table");
  return values;
}

struct SymbolTable {
  std::vector<Elf64_Sym> symbols;
  std::vector<char> names;
};

SymbolTable read_symbol_table() {
  std::ifstream file("/proc/self/exe", std::ios::binary);
  const Elf64_Ehdr header = read_array<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr))[0];
  const auto sections =
      read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const Elf64_Shdr& names = sections[section.sh_link];
    return {read_array<Elf64_Sym>(file, section.sh_offset, section.sh_size),
            read_array<char>(file, names.sh_offset, names.sh_size)};
  }
  diagnose("the program has no symbol table; do not strip it");
}

std::string demangled(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? text.get() : symbol;
}

/// Drops template arguments and parameters, which may mention a kernel without being one.
std::string without_brackets(std::string_view name) {
  std::string outside;
  int depth = 0;
  for (const char c : name) {
    if (c == '<' || c == '(') ++depth;
    if (depth == 0) outside += c;
    if (c == '>' || c == ')') --depth;
  }
  return outside;
}

/// "void a::(anonymous namespace)::f[abi:cuda_kernel]<int>(int*)" becomes "a::f<int>(int*)".
std::string tidied(std::string name) {
  for (const std::string_view noise : {kernel_tag, std::string_view("(anonymous namespace)::")}) {
    for (auto at = name.find(noise); at != std::string::npos; at = name.find(noise)) {
      name.erase(at, noise.size());
    }
  }
  constexpr std::string_view result = "void ";
  return name.starts_with(result) ? name.substr(result.size()) : name;
}

}  // namespace

Symbols::Symbols() {
  const SymbolTable table = read_symbol_table();
  const std::uintptr_t offset = load_offset();
  for (const Elf64_Sym& symbol : table.symbols) {
    const std::string_view mangled = &table.names[symbol.st_name];
    if (symbol.st_shndx == SHN_UNDEF || !mangled.starts_with("_Z")) continue;
    if (mangled.find("B11cuda_") == std::string_view::npos) continue;

    // After a dot comes the compiler's name for a piece that it has split off.
    const std::string_view whole = mangled.substr(0, mangled.find('.'));
    const std::string name = demangled(std::string(whole));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as numbers
    const auto* address = reinterpret_cast<const void*>(offset + symbol.st_value);
    if (name.ends_with(shared_tag) && !name.starts_with("guard variable")) {
      shared_variables_.emplace_back(address, symbol.st_size);
    } else if (whole == mangled && without_brackets(name).ends_with(kernel_tag)) {
      kernels_[address] = tidied(name);
    }
  }
}

std::string Symbols::kernel_name(const void* kernel) const {
  const auto found = kernels_.find(kernel);
  if (found != kernels_.end()) return found->second;
  return fmt::format("the kernel at {:#x}", address_in_file(kernel));
}

Range program_image() { return Range(__executable_start, edata - __executable_start); }

std::uintptr_t address_in_file(const void* address) {
  return std::uintptr_t(address) - load_offset();
}

}  // namespace reel::sim
