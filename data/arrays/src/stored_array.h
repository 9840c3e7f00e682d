// An array whose header has been read and checked, and whose elements have not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "reel/core/shape.h"
#include "reel/data/element.h"

namespace reel {

/// A file's contents, or those of an entry of an archive.
class ByteSource {
 public:
  explicit ByteSource(std::string name) : name_(std::move(name)) {}
  virtual ~ByteSource() = default;

  const std::string& name() const { return name_; }

  /// If so, threads may read anywhere at once. If not, each read starts where the last one ended.
  virtual bool seekable() const { return true; }
  /// Fills `bytes` as far as the contents go, and returns how far that was.
  virtual std::int64_t read_some(std::int64_t offset, std::span<std::byte> bytes) = 0;
  /// Refuses the contents unless they can be, and in the end are, as long as a header says.
  virtual void expect_size(std::int64_t /*bytes*/) {}

  /// Fills all of `bytes`.
  void read(std::int64_t offset, std::span<std::byte> bytes);

 protected:
  void check_size(std::int64_t expected, std::int64_t actual) const;

 private:
  std::string name_;
};

/// A plain, gzip or zstd file.
std::shared_ptr<ByteSource> open_bytes(const std::filesystem::path& path);
/// Its first bytes, unpacked; fewer if it is short.
std::string first_bytes(const std::filesystem::path& path, std::int64_t count);

struct StoredArray {
  std::shared_ptr<ByteSource> source;
  std::int64_t offset = 0;
  Element element{};
  Shape shape;
  bool fortran_order = false;

  const std::string& name() const { return source->name(); }
  std::int64_t bytes() const { return shape.numel() * element.bytes; }
};

void expect_numbers(const StoredArray& array);

/// Inputs and, if there are any, their labels.
struct ArrayPair {
  StoredArray x;
  std::optional<StoredArray> y;
};

struct ArraySets {
  ArrayPair train;
  std::optional<ArrayPair> test;
  std::optional<ArrayPair> validation = {};
};

}  // namespace reel
