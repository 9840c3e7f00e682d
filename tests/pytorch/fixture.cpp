#include "fixture.h"

#include <cmath>
#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "reel/io/safetensors.h"
#include "reel/kernels/tensors.h"

#include "support/device.h"
#include "support/simd.h"

namespace reel::testing {
namespace {

using Tensors = std::map<std::string, Tensor>;

// REEL_TEST_FIXTURES names the folder for a program that runs away from the sources.
const Tensors& contents_of(const std::string& file) {
  static std::map<std::string, Tensors> loaded;
  if (!loaded.contains(file)) {
    const char* moved = std::getenv("REEL_TEST_FIXTURES");
    const std::filesystem::path folder = moved != nullptr ? moved : REEL_FIXTURES;
    const Context own;  // so that no test counts this memory
    loaded[file] = load_safetensors(folder / (file + ".safetensors")).tensors;
  }
  return loaded[file];
}

Tensors with_prefix(const Tensors& tensors, const std::string& prefix) {
  Tensors found;
  for (auto at = tensors.lower_bound(prefix); at != tensors.end(); ++at) {
    if (!at->first.starts_with(prefix)) break;
    found[at->first.substr(prefix.size())] = at->second;
  }
  return found;
}

double relative_error(const std::vector<double>& actual, const std::vector<double>& expected) {
  double error = 0;
  double magnitude = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double difference = std::abs(actual[i] - expected[i]);
    if (std::isnan(difference)) return difference;
    error = std::max(error, difference);
    magnitude = std::max(magnitude, std::abs(expected[i]));
  }
  return error == 0 ? 0 : error / magnitude;
}

class InEachDtype : public ::testing::Test {
 public:
  explicit InEachDtype(std::function<void(TensorOptions)> body) : body_(std::move(body)) {}

  void TestBody() override {
    const Context context(test_context());
    for_each_target(test_device(), [&] {
      for (const DType dtype : {DType::float32, DType::float64}) {
        SCOPED_TRACE(to_string(dtype));
        body_({dtype, test_device()});
      }
    });
  }

 private:
  std::function<void(TensorOptions)> body_;
};

}  // namespace

Fixture::Fixture(const std::string& file, const std::string& name, TensorOptions options)
    : tensors_(with_prefix(contents_of(file), name + "/")), options_(options) {
  if (tensors_.empty())
    throw std::runtime_error("add " + name + " to make_fixtures.py, and run it");
}

std::set<std::string> Fixture::names_in(const std::string& file) {
  std::set<std::string> names;
  for (const auto& [key, tensor] : contents_of(file)) names.insert(key.substr(0, key.find('/')));
  return names;
}

Tensor Fixture::operator[](const std::string& key) const {
  const Tensor& stored = tensors_.at(key);
  const DType dtype = is_floating(stored.dtype()) ? options_.dtype : stored.dtype();
  return clone(cast(stored, dtype)).to(options_.device);
}

Tensors Fixture::starting_with(const std::string& prefix) const {
  Tensors found = with_prefix(tensors_, prefix);
  for (auto& [rest, tensor] : found) tensor = (*this)[prefix + rest];
  return found;
}

void Fixture::expect(const std::string& key, const Tensor& actual) const {
  SCOPED_TRACE(key);
  const Tensor& expected = tensors_.at(key);
  const bool floating = is_floating(expected.dtype());
  EXPECT_EQ(actual.device(), options_.device);
  EXPECT_EQ(actual.dtype(), floating ? options_.dtype : expected.dtype());
  ASSERT_EQ(actual.shape(), expected.shape());
  if (options_.device.is_dry_run()) return;

  const std::vector<double> ours = actual.to_vector<double>();
  const std::vector<double> theirs = expected.to_vector<double>();
  const double error = relative_error(ours, theirs);
  const double tolerance = options_.dtype == DType::float64 ? 1e-10 : 1e-4;
  EXPECT_LE(error, floating ? tolerance : 0) << "reel:    " << ::testing::PrintToString(ours)
                                             << "\nPyTorch: " << ::testing::PrintToString(theirs);
  ::testing::Test::RecordProperty(fmt::format("{} {}", to_string(options_.dtype), key),
                                  fmt::format("{:.2e}", error));
}

void add_test(const std::string& suite, const std::string& name,
              const std::function<void(TensorOptions)>& body) {
  ::testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [body]() -> InEachDtype* { return new InEachDtype(body); });
}

}  // namespace reel::testing
