#include <algorithm>
#include <array>

#include "reel/core/fail.h"
#include "reel/io/half.h"
#include "reel/io/input_file.h"
#include "reel/io/memory_budget.h"
#include "reel/io/safetensors.h"
#include "reel/io/safetensors_header.h"
#include "reel/io/text.h"

namespace reel {
namespace {

void read_widened(InputFile& file, std::span<float> values, float (*widen)(std::uint16_t)) {
  std::array<std::uint16_t, 8192> buffer;
  while (!values.empty()) {
    const std::span narrow(buffer.data(), std::min(buffer.size(), values.size()));
    file.read(std::as_writable_bytes(narrow));
    std::ranges::transform(narrow, values.begin(), widen);
    values = values.subspan(narrow.size());
  }
}

Tensor read_tensor(InputFile& file, const safetensors::Entry& entry) {
  Tensor tensor = Tensor::empty(entry.shape, {.dtype = entry.type.dtype});
  if (entry.type.bytes == 2) {
    read_widened(file, std::span(tensor.data<float>(), tensor.numel()),
                 entry.type.name == "F16" ? from_float16 : from_bfloat16);
    return tensor;
  }
  const std::span bytes(static_cast<std::byte*>(tensor.raw_data()), entry.end - entry.begin);
  file.read(bytes);
  if (tensor.dtype() == DType::boolean) {  // a C++ bool must be 0 or 1
    for (std::byte& value : bytes) value = std::min(value, std::byte{1});
  }
  return tensor;
}

// What a file that is not in this format most likely is.
std::string_view diagnose(std::string_view start) {
  if (start.empty()) return "it is empty";
  if (start.starts_with("version h")) return "it is a Git LFS pointer; run `git lfs pull`";
  if (start.starts_with("PK\x03\x04") || start.starts_with("\x80\x02")) {
    return "it is a zip archive or a pickle, as torch.save writes; use safetensors.torch.save_file";
  }
  return "it does not start with a length and a JSON header";
}

}  // namespace

void safetensors::refuse_type(const InputFile& file, const Entry& entry) {
  fail(
      "{}: tensor {}: the dtype {} is not supported; convert it to F64, F32, F16, BF16, I64, I32, "
      "U8 or BOOL",
      file.name(), excerpt(entry.name), excerpt(entry.type.name));
}

safetensors::Header safetensors::read_header(InputFile& file) {
  const std::int64_t size = file.size();
  std::array<char, 9> start{};  // the length, and the header's first byte
  const std::size_t got = file.read_some(std::as_writable_bytes(std::span(start)));
  std::uint64_t length = 0;
  std::copy_n(start.data(), sizeof length, reinterpret_cast<char*>(&length));
  if (start.back() != '{' || length == 0) {
    fail("{}: not a safetensors file: {}", file.name(), diagnose({start.data(), got}));
  }
  if (length > safetensors::max_header_bytes) {
    fail("{}: the header claims {} bytes, and the limit is {}", file.name(), length,
         safetensors::max_header_bytes);
  }
  const std::int64_t data_bytes = size - static_cast<std::int64_t>(sizeof length + length);
  if (data_bytes < 0) {
    fail("{}: the file is truncated within its header of {} bytes", file.name(), length);
  }
  std::string text(length, '{');
  file.read(std::as_writable_bytes(std::span(text).subspan(1)));
  try {
    return safetensors::parse_header(text, data_bytes);
  } catch (const Error& cause) {
    fail("{}: {}", file.name(), cause.what());
  }
}

std::map<std::string, std::string> load_safetensors_metadata(const std::filesystem::path& path) {
  InputFile file(path);
  return safetensors::read_header(file).metadata;
}

TensorFile load_safetensors(const std::filesystem::path& path) {
  InputFile file(path);
  safetensors::Header header = safetensors::read_header(file);
  std::int64_t bytes = 0;
  for (const safetensors::Entry& entry : header.entries) {
    if (entry.type.support != safetensors::Support::tensor) safetensors::refuse_type(file, entry);
    bytes += entry.shape.numel() * size_of(entry.type.dtype);
  }
  expect_host_room(bytes, file.name() + ": the file", "it is loaded whole");
  TensorFile contents{.metadata = std::move(header.metadata)};
  for (const safetensors::Entry& entry : header.entries) {
    contents.tensors[entry.name] = read_tensor(file, entry);
  }
  return contents;
}

}  // namespace reel
