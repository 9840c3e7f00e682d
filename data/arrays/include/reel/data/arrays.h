// Data sets stored as arrays: .npy, .npz, safetensors, IDX and MNIST_mini.dat.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reel/data/stored_data.h"

namespace reel {

/// How open_arrays reads.
struct ArrayOptions {
  enum class Targets : std::uint8_t {
    automatic,  ///< classes if the labels are one-hot, or whole numbers that recur; else values
    classes,
    values,  ///< as they are, in float32; [N] becomes [N, 1]
    none,    ///< the labels are not read
    masks,   ///< a class for each pixel of the images, from up to 256 whole numbers
  };

  /// An .npy or IDX file with the labels, for inputs that come without.
  std::filesystem::path labels = {};
  Targets targets = Targets::automatic;
  /// Number the classes as here, such as a model's; any other label is an error. The default is
  /// the labels that occur, in rising order.
  std::vector<std::string> class_names = {};
  /// Whether inputs of four dimensions are [N, H, W, C]. By default their sizes tell.
  std::optional<bool> channels_last = {};
  /// Larger arrays stream from disk. The default is a quarter of the context's memory limit, or of
  /// the machine's memory.
  std::optional<std::int64_t> memory_bytes = {};
  /// With as many classes as class_names, new ones take the numbers of those that are absent.
  bool new_classes = false;
  /// As in DataOptions.
  int version = data_version;
  /// Automatic targets are masks if they can be, with up to 32 classes.
  bool prefer_masks = false;
};

/// Whether open_arrays is the reader for this file or folder, by its first bytes or else its name.
bool holds_arrays(const std::filesystem::path& path);

/// Opens an .npy or IDX file, an .npz or safetensors file with arrays x and y (or x_train, y_test
/// and so on), a folder of IDX files, or MNIST_mini.dat. Bytes are divided by 255, and other
/// numbers are used as they are. Images come as [N, C, H, W]; [N, H, W] has one channel.
StoredData open_arrays(const std::filesystem::path& path, const ArrayOptions& options = {});

/// A contiguous CPU tensor. float16 becomes float32, and integers of a type that reel lacks int64.
Tensor load_npy(const std::filesystem::path& path);
/// Replaces the file atomically.
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace reel
