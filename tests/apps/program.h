#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "support/temp_folder.h"

namespace reel::testing {

/// Runs a program in a folder of its own. `arguments` go through the shell.
class Program : public ::testing::Test {
 protected:
  explicit Program(std::string path) : program(std::move(path)) {}

  struct Result {
    int status;
    std::string out, err;
  };
  /// `environment` stands before the program: "PATH=/nowhere".
  Result run(const std::string& arguments, const std::string& environment = "") const;

  /// The numbers of a --json summary; null is NaN, and a list gives "key.0", "key.1"...
  using Summary = std::map<std::string, double>;
  Summary summary(const std::string& arguments) const;

  /// Expects a failing status, no output, and one line that holds all of `parts`.
  void expect_failure(const std::string& arguments, const std::vector<std::string>& parts) const;

  bool exists(const std::string& name) const { return std::filesystem::exists(folder / name); }
  bool is_picture(const std::string& name) const {
    return folder.read(name).starts_with("\x89PNG");
  }

  std::string program;
  TempFolder folder;
};

class ReelChess : public Program {
 protected:
  ReelChess() : Program(REEL_CHESS) {}

  /// A training run of a moment.
  const std::string tiny =
      "train --model 'conv(4, padding=1) batchnorm relu movehead' --positions 1500 --steps 4 "
      "--games 4 --device cpu ";
};

}  // namespace reel::testing
