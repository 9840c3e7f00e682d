#include "reel/train/checkpoint.h"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/io/format_version.h"
#include "reel/kernels/tensors.h"

namespace reel {
namespace {

constexpr std::int64_t format_version = 1;
constexpr const char* checkpoint_version_key = "reel_checkpoint_version";

std::string joined(const std::string& name, const std::string& key) { return name + '.' + key; }

template <class T>
std::map<std::string, T> entries_under(const std::map<std::string, T>& all,
                                       const std::string& name) {
  const std::string prefix = joined(name, "");
  std::map<std::string, T> entries;
  for (const auto& [key, value] : all) {
    if (key.starts_with(prefix)) entries[key.substr(prefix.size())] = value;
  }
  return entries;
}

[[noreturn]] void fail_damaged(const std::string& name, const std::string& text) {
  fail("damaged checkpoint: its metadata has '{:.60}' = '{:.60}'", name, text);
}

template <class T>
T parsed(const std::string& name, const std::string& text) {
  if (const std::optional<T> value = parse_number<T>(text)) return *value;
  fail_damaged(name, text);
}

}  // namespace

Checkpoint::Checkpoint() { put(checkpoint_version_key, format_version); }

Checkpoint Checkpoint::read(const std::filesystem::path& path) {
  Checkpoint checkpoint;
  {
    const Context unlimited;  // the file passes through memory once, before any step takes its own
    checkpoint.file_ = load_safetensors(path);
  }
  if (!checkpoint.file_.metadata.contains(checkpoint_version_key))
    fail("the file is not a checkpoint");
  expect_version("the checkpoint", checkpoint.count(checkpoint_version_key), format_version);
  return checkpoint;
}

std::int64_t Checkpoint::write(const std::filesystem::path& path) const {
  save_safetensors(path, file_);
  std::error_code gone;
  const std::uintmax_t bytes = std::filesystem::file_size(path, gone);
  return gone ? 0 : static_cast<std::int64_t>(bytes);
}

void Checkpoint::put(const std::string& name, std::string text) {
  file_.metadata[name] = std::move(text);
}

void Checkpoint::put(const std::string& name, std::int64_t count) {
  put(name, fmt::to_string(count));
}

// The shortest text that reads back to the same bits.
void Checkpoint::put(const std::string& name, double number) { put(name, fmt::to_string(number)); }

void Checkpoint::put(const std::string& name, const Texts& texts) {
  for (const auto& [key, text] : texts) put(joined(name, key), text);
}

void Checkpoint::put(const std::string& name, const Scores& scores) {
  for (const auto& [key, score] : scores) put(joined(name, key), score);
}

void Checkpoint::put(const std::string& name, const Tensors& tensors) {
  for (const auto& [key, tensor] : tensors) file_.tensors[joined(name, key)] = tensor;
}

const std::string& Checkpoint::text(const std::string& name) const {
  const auto found = file_.metadata.find(name);
  if (found == file_.metadata.end()) fail("damaged checkpoint: its metadata lacks '{}'", name);
  return found->second;
}

std::int64_t Checkpoint::count(const std::string& name) const {
  const auto value = parsed<std::int64_t>(name, text(name));
  if (value < 0 || value > most_count) fail_damaged(name, text(name));
  return value;
}

double Checkpoint::number(const std::string& name) const {
  return parsed<double>(name, text(name));
}

Texts Checkpoint::texts(const std::string& name) const {
  return entries_under(file_.metadata, name);
}

Scores Checkpoint::scores(const std::string& name) const {
  Scores scores;
  for (const auto& [key, text] : texts(name)) scores[key] = parsed<double>(joined(name, key), text);
  return scores;
}

Tensors Checkpoint::tensors(const std::string& name) const {
  return entries_under(file_.tensors, name);
}

void copy_all(const Tensors& to, const Tensors& from) {
  for (const auto& [name, tensor] : to) {
    const auto found = from.find(name);
    if (found == from.end() || found->second.shape() != tensor.shape()) {
      fail("there is no tensor '{}' of shape {}", name, to_string(tensor.shape()));
    }
    copy(tensor, found->second.to(tensor.device()));
  }
}

void expect_same_settings(const Texts& before, const Texts& now) {
  std::vector<std::string> changed;
  std::vector<std::string> one_sided;
  for (const auto& [name, value] : before) {
    const auto found = now.find(name);
    if (found == now.end()) {
      one_sided.push_back(fmt::format("{} was {}, and is now not set", name, value));
    } else if (found->second != value) {
      changed.push_back(fmt::format("{} was {}, and is now {}", name, value, found->second));
    }
  }
  for (const auto& [name, value] : now) {
    if (before.contains(name)) continue;
    one_sided.push_back(fmt::format("{} was not set, and is now {}", name, value));
  }
  // Another optimizer or schedule brings options of its own, which would only hide the cause.
  const std::vector<std::string>& differences = changed.empty() ? one_sided : changed;
  if (differences.empty()) return;
  fail("{}; use the earlier settings and data, or start a new run", fmt::join(differences, "; "));
}

}  // namespace reel
