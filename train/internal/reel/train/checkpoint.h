// The checkpoint file: safetensors, whose names say which part of a run a value belongs to.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "reel/io/safetensors.h"
#include "reel/train/evaluate.h"

namespace reel {

using Tensors = std::map<std::string, Tensor>;
using Texts = std::map<std::string, std::string>;

/// Values by name. A map is stored as its entries, with "name." before their keys. Asking for a
/// single value that is missing or malformed is an error.
class Checkpoint {
 public:
  /// Leaves room to count on.
  static constexpr std::int64_t most_count = std::int64_t{1} << 62;

  Checkpoint();
  /// Refuses a file of another kind, or of a newer version. Its tensors are on the CPU, and
  /// outside the memory limit.
  static Checkpoint read(const std::filesystem::path& path);
  /// Atomically. Returns the file's size.
  std::int64_t write(const std::filesystem::path& path) const;

  void put(const std::string& name, std::string text);
  void put(const std::string& name, std::int64_t count);
  void put(const std::string& name, double number);
  void put(const std::string& name, const Texts& texts);
  void put(const std::string& name, const Scores& scores);
  /// Tensors are shared, not copied.
  void put(const std::string& name, const Tensors& tensors);

  const std::string& text(const std::string& name) const;
  /// 0 or more.
  std::int64_t count(const std::string& name) const;
  double number(const std::string& name) const;
  Texts texts(const std::string& name) const;
  Scores scores(const std::string& name) const;
  Tensors tensors(const std::string& name) const;

  Texts& all_texts() { return file_.metadata; }
  const Texts& all_texts() const { return file_.metadata; }
  Tensors& all_tensors() { return file_.tensors; }
  const Tensors& all_tensors() const { return file_.tensors; }

 private:
  TensorFile file_;
};

/// Overwrites each of `to` with the tensor of its name and shape in `from`, on any device.
void copy_all(const Tensors& to, const Tensors& from);

/// Fails, with each difference, unless a run has the settings that its checkpoint has.
void expect_same_settings(const Texts& before, const Texts& now);

}  // namespace reel
