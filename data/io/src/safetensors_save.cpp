#include <algorithm>

#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"
#include "reel/io/pack.h"
#include "reel/io/safetensors.h"
#include "reel/io/safetensors_header.h"
#include "reel/io/text.h"

namespace reel {
namespace {

constexpr std::int64_t max_piece_bytes = 1 << 20;

// Widest type first and then by name, which aligns every tensor for readers that map the file.
safetensors::Header lay_out(const TensorFile& contents) {
  safetensors::Header header{.metadata = contents.metadata};
  for (const auto& [name, tensor] : contents.tensors) {
    if (!tensor.defined()) fail("tensor {} is undefined", excerpt(name));
    if (tensor.device().is_dry_run()) fail("tensor {} is from a dry run", excerpt(name));
    header.entries.push_back({name, safetensors::stored_type(tensor.dtype()), tensor.shape()});
  }
  std::ranges::sort(header.entries, {}, [](const safetensors::Entry& entry) {
    return std::pair(-entry.type.bytes, std::string_view(entry.name));
  });
  std::int64_t offset = 0;
  for (safetensors::Entry& entry : header.entries) {
    entry.begin = offset;
    offset += entry.shape.numel() * entry.type.bytes;
    entry.end = offset;
  }
  return header;
}

// Halves the tensor until the pieces are small enough to download or pack.
void write_values(AtomicFile& file, const Tensor& tensor) {
  const std::int64_t bytes = tensor.numel() * size_of(tensor.dtype());
  if (bytes > max_piece_bytes && tensor.size(0) == 1) {
    write_values(file, tensor.select(0, 0));
  } else if (bytes > max_piece_bytes) {
    const std::int64_t half = tensor.size(0) / 2;
    write_values(file, tensor.slice(0, 0, half));
    write_values(file, tensor.slice(0, half, tensor.size(0)));
  } else if (tensor.is_contiguous()) {
    const Tensor host = tensor.to(Device::cpu());
    file.write(std::span(static_cast<const std::byte*>(host.raw_data()), bytes));
  } else {
    std::vector<std::byte> packed(bytes);
    pack(tensor.to(Device::cpu()), packed.data());
    file.write(packed);
  }
}

}  // namespace

void save_safetensors(const std::filesystem::path& path, const TensorFile& contents) {
  safetensors::Header header;
  std::string text;
  try {
    header = lay_out(contents);
    text = safetensors::format_header(header);
  } catch (const Error& cause) {
    fail("cannot write {}: {}", path.string(), cause.what());
  }
  const std::uint64_t length = text.size();

  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(text);
  for (const safetensors::Entry& entry : header.entries) {
    const Tensor& tensor = contents.tensors.at(entry.name);
    // The pieces of a permuted tensor interleave in memory, so it is downloaded once, whole.
    write_values(file, tensor.is_contiguous() ? tensor : tensor.to(Device::cpu()));
  }
  file.commit();
}

}  // namespace reel
