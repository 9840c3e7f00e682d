#pragma once

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "reel/data/dataset.h"

#include "support/temp_folder.h"

namespace reel::fuzz {

using testing::TempFolder;
using Inputs = std::vector<std::string>;

struct Target {
  std::string name;
  /// Takes the input as far as a user's program would. It may throw Error, and nothing else.
  void (*run)(std::string_view input, const TempFolder& scratch);
  /// Inputs that `run` takes to its end.
  Inputs (*seeds)(const TempFolder& scratch);
};

std::vector<Target> array_targets();
std::vector<Target> folder_targets();
std::vector<Target> language_targets();
std::vector<Target> text_targets();
std::vector<Target> training_targets();
std::vector<Target> all_targets();

/// In an empty folder, on one thread, with little memory, and with an allocation for each tensor.
void run(const Target& target, std::string_view input);

/// For what must hold of all input that a reader accepts.
inline void expect(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// Removes the text up to the first `separator`, and returns it.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(front.size() + 1, text.size()));
  return front;
}

/// Removes the first byte, which chooses what a user would choose by flags.
inline unsigned take_choice(std::string_view& input) {
  if (input.empty()) return 0;
  const auto choice = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return choice;
}

/// The first rows and the last.
inline Batch read_rows(const Dataset& data) {
  std::vector<std::int64_t> rows(std::min<std::int64_t>(data.size(), 16));
  std::iota(rows.begin(), rows.end(), 0);
  if (!rows.empty()) rows.push_back(data.size() - 1);
  return data.batch(rows);
}

/// The whole numbers at the start of `text`, with spaces between them.
Shape shape_from(std::string_view text);
std::string contents_of(const std::filesystem::path& file);
std::string gzip(std::string_view plain);
std::string zstd(std::string_view plain);

}  // namespace reel::fuzz
