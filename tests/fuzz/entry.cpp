// What libFuzzer calls, and what the targets share. scripts/fuzz runs:
//
//   fuzzer --list                                the targets' names
//   fuzzer --target=NAME --seeds=FOLDER          writes the target's seeds
//   fuzzer --target=NAME [-flag...] FOLDER|FILE  fuzzes from a corpus, or repeats one input
#include <cstdint>
#include <iostream>
#include <span>

#include "reel/core/context.h"
#include "reel/core/fail.h"

#include "fuzz/target.h"
#include "support/compress.h"

namespace reel::fuzz {

std::vector<Target> all_targets() {
  std::vector<Target> all;
  for (const auto& some : {text_targets(), language_targets(), array_targets(), training_targets(),
                           folder_targets()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

void run(const Target& target, std::string_view input) {
  const Context context({.threads = 1, .memory_limit = 16 << 20, .reuse_memory = false});
  target.run(input, TempFolder());
}

Shape shape_from(std::string_view text) {
  std::istringstream numbers{std::string(text)};
  Shape shape;
  for (std::int64_t size = 0; numbers >> size;) shape.push_back(size);
  return shape;
}

std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream contents;
  contents << std::ifstream(file, std::ios::binary).rdbuf();
  return contents.str();
}

std::string gzip(std::string_view plain) { return testing::gzip(plain); }
std::string zstd(std::string_view plain) { return testing::zstd(plain); }

namespace {

Target chosen;

void write_seeds(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  int number = 0;
  for (const std::string& seed : chosen.seeds(TempFolder())) {
    std::ofstream(folder / fmt::format("seed-{}", ++number), std::ios::binary) << seed;
  }
}

// libFuzzer passes over flags with two hyphens. False if there is nothing left to do.
bool take_flags(std::span<char*> arguments) {
  for (std::string_view value : arguments) {
    const std::string_view flag = take_until(value, '=');
    for (const Target& target : all_targets()) {
      if (flag == "--list") std::cout << target.name << '\n';
      if (flag == "--target" && value == target.name) chosen = target;
    }
    if (flag == "--seeds" && chosen.run != nullptr) write_seeds(value);
    if (flag == "--list" || (flag == "--seeds" && chosen.run != nullptr)) return false;
  }
  if (chosen.run == nullptr) fail("expected --target=NAME, with a name from --list");
  return true;
}

}  // namespace
}  // namespace reel::fuzz

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's own
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  try {
    if (!reel::fuzz::take_flags({*arguments, *arguments + *count})) std::exit(0);
  } catch (const reel::Error& error) {
    std::cerr << error.what() << '\n';
    std::exit(1);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try {
    reel::fuzz::run(reel::fuzz::chosen, {reinterpret_cast<const char*>(bytes), size});
  } catch (const reel::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is no finding
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
