#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "reel/core/tensor.h"

namespace reel {

/// What a safetensors file holds.
struct TensorFile {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// Gives contiguous CPU tensors. F16 and BF16 become float32; other types that reel lacks are
/// refused by name. The whole header is checked before any tensor is allocated.
/// PyTorch: safetensors.torch.load_file
TensorFile load_safetensors(const std::filesystem::path& path);
/// Reads only the header.
std::map<std::string, std::string> load_safetensors_metadata(const std::filesystem::path& path);

/// Replaces the file atomically. Its bytes depend on the names and values alone, not on strides or
/// devices. Tensors are streamed, so there is never a second copy of them all.
/// PyTorch: safetensors.torch.save_file
void save_safetensors(const std::filesystem::path& path, const TensorFile& contents);

}  // namespace reel
