// Weights as PyTorch programs save them.
#pragma once

#include <filesystem>
#include <vector>

#include "reel/io/safetensors.h"

namespace reel {

/// The safetensors file itself, or the shards that an index names. A folder stands for its
/// model.safetensors, or else for its model.safetensors.index.json.
std::vector<std::filesystem::path> weight_files(const std::filesystem::path& path);

/// Those of all the files, with the names that a tied weight was not saved under.
TensorFile load_weight_files(const std::filesystem::path& path);

/// `given` under the names of `own`: without the scopes that wrappers add, such as torch.compile's
/// "_orig_mod.", and with the counters of batch norm that older programs do not save.
std::map<std::string, Tensor> unwrapped(const std::map<std::string, Tensor>& given,
                                        const std::map<std::string, Tensor>& own);

}  // namespace reel
