// Where each format keeps its arrays. `start` is a file's first 16 bytes, unpacked.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stored_array.h"

namespace reel {

bool is_npy(std::string_view start);
StoredArray open_npy(std::shared_ptr<ByteSource> source);

bool is_idx(std::string_view start);
bool has_idx_name(const std::filesystem::path& path);
StoredArray open_idx(const std::filesystem::path& path);
/// An IDX file, with the labels that are named to match it if they are there.
ArrayPair open_idx_pair(const std::filesystem::path& path);
bool holds_idx_files(const std::filesystem::path& folder);
ArraySets open_idx_folder(const std::filesystem::path& folder);

bool is_mnist_mini(const std::filesystem::path& path);
ArrayPair open_mnist_mini(const std::filesystem::path& path);

/// An array is opened only if it is needed, so those of other types may lie beside it.
using NamedArrays = std::map<std::string, std::function<StoredArray()>>;
NamedArrays open_npz(const std::filesystem::path& path);
NamedArrays open_safetensors(const std::filesystem::path& path);
/// Tells inputs from labels, and training from test, by name. `left` gets the other names.
ArraySets pick_arrays(NamedArrays arrays, const std::filesystem::path& path, int version,
                      std::vector<std::string>& left);

}  // namespace reel
