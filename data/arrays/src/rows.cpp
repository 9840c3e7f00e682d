#include "rows.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "reel/io/memory_budget.h"

#include "fortran_order.h"

namespace reel {
namespace {

constexpr std::int64_t most_read_bytes = 1 << 18;  // unless one row is longer
constexpr std::size_t rows_ahead = 5;
constexpr std::int64_t longest_short_row = 1024;  // bytes
constexpr std::int64_t most_fingerprinted_bytes = 256 << 20;

}  // namespace

void expect_room(const StoredArray& array, std::int64_t bytes) {
  expect_room(bytes, array.name() + ": the array",
              "as a data set it streams from disk if it is stored uncompressed");
}

Rows::Rows(StoredArray array, std::int64_t& budget)
    : array_(std::move(array)), row_bytes_(array_.bytes() / size()) {
  if (array_.bytes() <= budget || !array_.source->seekable()) {
    load();
    budget -= array_.bytes();
  } else if (array_.fortran_order) {
    array_ = copy_in_row_order(array_);
  }
}

void Rows::load() {
  expect_room(array_, array_.bytes());
  memory_ = Tensor::empty({array_.bytes()}, {DType::uint8});
  const std::span bytes(static_cast<std::byte*>(memory_.raw_data()), array_.bytes());
  if (array_.fortran_order) {
    read_in_row_order(array_, bytes);
  } else {
    array_.source->read(array_.offset, bytes);
  }
  make_native(array_.element, bytes);
}

std::span<const std::byte> Rows::bytes(std::int64_t begin, std::int64_t end,
                                       std::vector<std::byte>& scratch) const {
  const std::size_t count = (end - begin) * row_bytes_;
  if (in_memory()) return {static_cast<std::byte*>(memory_.raw_data()) + begin * row_bytes_, count};
  scratch.resize(count);
  array_.source->read(array_.offset + begin * row_bytes_, scratch);
  make_native(array_.element, scratch);
  return scratch;
}

void Rows::decode(std::span<const std::byte> stored, bool scale, float* out) const {
  if (scale && array_.element.is_byte()) {
    scale_bytes(stored, out);
  } else {
    convert(array_.element, stored, out);
  }
}

// A short row is mostly the slow end of a vector loop, so many are joined and converted as one.
void Rows::gather_short(std::span<const std::int64_t> rows, bool scale, float* out) const {
  alignas(64) std::array<std::byte, 16 * longest_short_row> joined;
  const auto* all = static_cast<const std::byte*>(memory_.raw_data());
  while (!rows.empty()) {
    const std::span part = rows.first(std::min(rows.size(), joined.size() / row_bytes_));
    for (const std::int64_t row : part) prefetch(row);
    std::byte* end = joined.data();
    for (const std::int64_t row : part) {
      std::memcpy(end, all + row * row_bytes_, row_bytes_);
      end += row_bytes_;
    }
    decode({joined.data(), end}, scale, out);
    out += std::ssize(part) * row_elements();
    rows = rows.subspan(part.size());
  }
}

void Rows::gather(std::span<const std::int64_t> rows, bool scale, float* out) const {
  if (in_memory() && row_bytes_ <= longest_short_row) {
    gather_short(rows, scale, out);
    return;
  }
  const std::int64_t longest_run = most_read_bytes / row_bytes_;
  const std::int64_t elements = row_elements();
  std::vector<std::byte> scratch;
  while (!rows.empty()) {
    if (in_memory() && rows.size() > rows_ahead) prefetch(rows[rows_ahead]);
    std::int64_t run = 1;  // of rows that follow each other, and so are one read
    while (run < std::min(std::ssize(rows), longest_run) && rows[run] == rows[0] + run) ++run;
    decode(bytes(rows[0], rows[0] + run, scratch), scale, out);
    out += run * elements;
    rows = rows.subspan(run);
  }
}

// Shuffled rows miss the cache. The processor finds the rest of a long row by itself.
void Rows::prefetch(std::int64_t row) const {
  constexpr std::int64_t line = 64;
  const auto* start = static_cast<const std::byte*>(memory_.raw_data()) + row * row_bytes_;
  const std::int64_t length = std::min(row_bytes_, 4 * line);
  for (std::int64_t at = 0; at < length; at += line) __builtin_prefetch(start + at);
  __builtin_prefetch(start + length - 1);
}

void Rows::add_to(Fingerprint& hash) const {
  hash.add(to_string(array_.shape));
  hash.add(static_cast<std::uint64_t>(array_.element.kind));
  std::vector<std::byte> scratch;
  sample_runs(
      size(), row_bytes_, most_fingerprinted_bytes,
      [&](std::int64_t begin, std::int64_t end) { hash.add_bytes(bytes(begin, end, scratch)); });
}

}  // namespace reel
