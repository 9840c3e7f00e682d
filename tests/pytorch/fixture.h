// What PyTorch computed, as make_fixtures.py recorded it.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "reel/core/tensor.h"

namespace reel::testing {

/// The tensors of one case.
class Fixture {
 public:
  /// `file` is "ops", "layers" or "training". Floating-point tensors are given with `options`, and
  /// others on that device.
  Fixture(const std::string& file, const std::string& name, TensorOptions options);

  static std::set<std::string> names_in(const std::string& file);

  TensorOptions options() const { return options_; }
  bool has(const std::string& key) const { return tensors_.contains(key); }
  Tensor operator[](const std::string& key) const;
  /// The tensors whose keys start with `prefix`, by the rest of their keys.
  std::map<std::string, Tensor> starting_with(const std::string& prefix) const;

  /// Expects the shape, dtype and device of (*this)[key] and, unless in a dry run, its values: the
  /// largest error over the largest magnitude is at most 1e-10 in float64 and 1e-4 in float32.
  /// That ratio is recorded as a property of the test, for --gtest_output to show.
  void expect(const std::string& key, const Tensor& actual) const;

 private:
  std::map<std::string, Tensor> tensors_;  // on the CPU
  TensorOptions options_;
};

/// Registers the test `suite.name`, which calls `body` in each dtype on the test device.
void add_test(const std::string& suite, const std::string& name,
              const std::function<void(TensorOptions)>& body);

}  // namespace reel::testing
