#include "symbols.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <span>
#include <string_view>

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include "diagnosis.h"

namespace reel::sim {
namespace {

constexpr std::string_view kernel_tag = "[abi:cuda_kernel]";
constexpr std::string_view shared_tag = "[abi:cuda_shared]";

// The loader has no name for the program itself.
std::string file_named(const char* name) {
  return *name != 0 ? name : fmt::format("/proc/{}/exe", getpid());
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as numbers
const void* as_pointer(std::uintptr_t address) { return reinterpret_cast<const void*>(address); }

template <class T>
std::vector<T> read_array(std::ifstream& file, std::size_t offset, std::size_t bytes) {
  std::vector<T> values(bytes / sizeof(T));
  file.seekg(offset).read(reinterpret_cast<char*>(values.data()), bytes);
  if (!file) diagnose("cannot read a symbol table");
  return values;
}

struct SymbolTable {
  std::vector<Elf64_Sym> symbols;
  std::vector<char> names;
};

// Empty for a library that is stripped, as the system's are, or that is in no file.
SymbolTable read_symbol_table(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return {};
  const Elf64_Ehdr header = read_array<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr))[0];
  const auto sections =
      read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const Elf64_Shdr& names = sections[section.sh_link];
    return {read_array<Elf64_Sym>(file, section.sh_offset, section.sh_size),
            read_array<char>(file, names.sh_offset, names.sh_size)};
  }
  return {};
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

void Symbols::update() {
  const auto take = [](dl_phdr_info* object, std::size_t, void* symbols) {
    Symbols& self = *static_cast<Symbols*>(symbols);
    const auto [file, is_new] = self.files_.insert(object->dlpi_name);
    if (!is_new) return 0;
    self.read(file_named(file->c_str()), object->dlpi_addr);
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      self.images_.emplace_back(as_pointer(object->dlpi_addr + segment.p_vaddr), segment.p_filesz);
    }
    return 0;
  };
  dl_iterate_phdr(take, this);
}

void Symbols::read(const std::string& file, std::uintptr_t offset) {
  const SymbolTable table = read_symbol_table(file);
  for (const Elf64_Sym& symbol : table.symbols) {
    const std::string_view mangled = &table.names[symbol.st_name];
    if (symbol.st_shndx == SHN_UNDEF || !mangled.starts_with("_Z")) continue;
    if (mangled.find("B11cuda_") == std::string_view::npos) continue;

    // After a dot comes the compiler's name for a piece that it has split off.
    const std::string_view whole = mangled.substr(0, mangled.find('.'));
    const std::string name = demangled(std::string(whole));
    const void* address = as_pointer(offset + symbol.st_value);
    if (name.ends_with(shared_tag) && !name.starts_with("guard variable")) {
      const std::string scope = name.substr(0, name.rfind("::"));
      const bool is_in_kernel = without_brackets(scope).ends_with(kernel_tag);
      by_kernel_.emplace(is_in_kernel ? tidied(scope) : "",
                         shared_variables_.emplace_back(address, symbol.st_size));
    } else if (whole == mangled && without_brackets(name).ends_with(kernel_tag)) {
      kernels_[address] = tidied(name);
    }
  }
}

std::string Symbols::kernel_name(const void* kernel) const {
  const auto found = kernels_.find(kernel);
  if (found != kernels_.end()) return found->second;
  return fmt::format("the kernel at {:#x}", address_in_file(kernel).address);
}

std::vector<Range> Symbols::shared_variables_of(const std::string& kernel) const {
  std::vector<Range> variables;
  for (const std::string& scope : {std::string(), kernel}) {
    for (auto [at, end] = by_kernel_.equal_range(scope); at != end; ++at)
      variables.push_back(at->second);
  }
  return variables;
}

bool Symbols::is_in_image(Range bytes) const {
  return std::ranges::any_of(images_, [&](Range image) { return image.contains(bytes); });
}

FileAddress address_in_file(const void* address) {
  Dl_info info{};
  void* found = nullptr;
  if (dladdr1(address, &info, &found, RTLD_DL_LINKMAP) == 0) return {};
  const auto& object = *static_cast<const link_map*>(found);
  return {file_named(object.l_name), std::uintptr_t(address) - object.l_addr};
}

}  // namespace reel::sim
