#pragma once

#include <functional>
#include <string>

#include <gmock/gmock.h>

#include "reel/io/safetensors.h"

#include "formats/jobs.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel::testing {

/// Tests work on copies of the samples, since continuing a job writes beside them.
class SampleCopy : public ::testing::Test {
 protected:
  std::filesystem::path copy_of(const std::string& sample, const std::string& name) const {
    namespace fs = std::filesystem;
    fs::remove_all(folder / name);
    fs::create_directories((folder / name).parent_path());
    fs::copy(samples::path_of(sample), folder / name);
    return folder / name;
  }

  /// A sample in safetensors with one other entry in its metadata, or one other tensor.
  std::filesystem::path changed(const std::string& sample, const std::string& key,
                                const std::string& text) const {
    TensorFile file = load_safetensors(samples::path_of(sample));
    file.metadata.at(key) = text;
    save_safetensors(folder / sample, file);
    return folder / sample;
  }
  std::filesystem::path changed(const std::string& sample, const std::string& key,
                                const Tensor& tensor) const {
    TensorFile file = load_safetensors(samples::path_of(sample));
    file.tensors.at(key) = tensor;
    save_safetensors(folder / sample, file);
    return folder / sample;
  }

  /// Continues the sample sweep, with a change to the text of one entry.
  auto sweeping_with(int entry, const std::string& from, const std::string& to) const {
    copy_of("journal-v1", "sweep/journal");
    const std::string name = "sweep/journal/00000" + std::to_string(entry) + ".json";
    std::string text = folder.read(name);
    folder.write(name, text.replace(text.find(from), from.size(), to));
    return [this] {
      std::vector<double> calls;
      samples::sweep_parabola(folder / "sweep", {0, 0.5}, calls);
    };
  }

  static auto resuming(const std::filesystem::path& checkpoint) {
    return [=] { samples::train_flowers(samples::flowers(), checkpoint); };
  }

  TempFolder folder;
};

}  // namespace reel::testing
