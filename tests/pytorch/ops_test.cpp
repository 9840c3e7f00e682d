// Every public op agrees with PyTorch, with any strides, and refuses operands that do not match.
#include "ops.h"

#include <gmock/gmock.h>

#include "reel/autograd/tape.h"
#include "reel/core/error.h"
#include "reel/core/random.h"
#include "reel/kernels/tensors.h"

#include "fixture.h"

namespace reel::testing {
namespace {

using ::testing::HasSubstr;

std::vector<Tensor> operands_of(const Fixture& fixture) {
  std::vector<Tensor> operands;
  while (fixture.has(std::to_string(operands.size()))) {
    operands.push_back(fixture[std::to_string(operands.size())]);
  }
  return operands;
}

/// The same values with their dimensions in a random order, at an offset and with gaps.
Tensor scattered(const Tensor& tensor, RandomSequence& random) {
  Strides strides = tensor.strides();
  std::int64_t span = 1;
  for (const std::int64_t dim : random.permutation(tensor.dim())) {
    strides[dim] = span + random.below(3);
    span = strides[dim] * tensor.shape()[dim];
  }
  const std::int64_t offset = random.below(4);
  const double garbage = is_floating(tensor.dtype()) ? NAN : 1;
  Tensor view =
      full({offset + span}, garbage, tensor.options()).as_strided(tensor.shape(), strides, offset);
  copy(view, tensor);
  return view;
}

/// `arrange` lays out each operand, and the output's gradient.
void expect_agreement(const Op& op, const Fixture& fixture,
                      const std::function<Tensor(const Tensor&)>& arrange = std::identity()) {
  Tape tape;
  Operands operands;
  std::map<std::string, Parameter> variables;
  int i = 0;
  for (const Tensor& value : operands_of(fixture)) {
    const std::string key = std::to_string(i) + ".grad";
    Var& operand = operands.at(i++) = arrange(value);
    if (!fixture.has(key)) continue;
    // A parameter would pack the tensor, so that reaches the op through an op of ours.
    const Var leaf = variables[key] = Parameter(value);
    operand = record("arrange", operand.value(), {leaf},
                     [](const Tensor& dy, std::span<const Gradient> in) { in[0].add(dy); });
  }
  const Var y = op.call(operands);
  fixture.expect("y", y.value());
  ASSERT_EQ(y.requires_grad(), fixture.has("dy"));
  if (y.requires_grad()) tape.backward(y, arrange(fixture["dy"]));
  for (const auto& [key, variable] : variables) fixture.expect(key, variable.grad());
}

/// With operand number `odd` replaced by `replacement`.
void expect_error_naming(const Op& op, const std::vector<Tensor>& values, std::size_t odd,
                         const Tensor& replacement, std::string_view first,
                         std::string_view second) {
  Operands operands;
  std::ranges::copy(values, operands.begin());
  operands.at(odd) = replacement;
  try {
    op.call(operands);
    ADD_FAILURE() << "operand " << odd << " was taken: " << first << " with " << second;
  } catch (const Error& error) {
    std::string message = error.what();
    ASSERT_THAT(message, HasSubstr(std::string(first))) << "operand " << odd;
    message.erase(message.find(first), first.size());  // a twin's name holds its device's
    EXPECT_THAT(message, HasSubstr(std::string(second))) << error.what();
  }
}

void expect_no_mixing(const Op& op, const Fixture& fixture) {
  const auto [dtype, device] = fixture.options();
  const DType other = dtype == DType::float32 ? DType::float64 : DType::float32;
  const std::vector<Tensor> values = operands_of(fixture);
  const auto floats =
      std::ranges::count_if(values, [](const Tensor& x) { return is_floating(x.dtype()); });
  for (std::size_t i = 0; values.size() > 1 && i < values.size(); ++i) {
    expect_error_naming(op, values, i, values[i].to(device.dry_run()), to_string(device.dry_run()),
                        to_string(device));
    if (floats < 2 || !is_floating(values[i].dtype())) continue;
    expect_error_naming(op, values, i, cast(values[i], other), to_string(other), to_string(dtype));
  }
}

const bool registered = [] {
  for (const Op& op : public_ops()) {
    const auto add = [&op](const char* suite, void (*check)(const Op&, const Fixture&)) {
      add_test(suite, op.name,
               [=](TensorOptions options) { check(op, Fixture("ops", op.name, options)); });
    };
    add("PyTorchOp", [](const Op& op, const Fixture& fixture) { expect_agreement(op, fixture); });
    add("PyTorchOpWithRandomStrides", [](const Op& op, const Fixture& fixture) {
      RandomSequence random(RandomStream(0) / op.name);
      for (int round = 0; round < 4; ++round) {
        expect_agreement(op, fixture, [&](const Tensor& x) { return scattered(x, random); });
      }
    });
    add("OpRefusesMixedOperands", expect_no_mixing);
    // Whatever an op made on the default device would not mix with the twin.
    add_test("OpStaysOnItsDevice", op.name, [&op](TensorOptions options) {
      expect_agreement(op, Fixture("ops", op.name, {options.dtype, options.device.dry_run()}));
    });
  }
  return true;
}();

TEST(PyTorchFixtures, EachOpHasACase) {
  std::vector<std::string> names;
  for (const Op& op : public_ops()) names.emplace_back(op.name);
  EXPECT_THAT(names, ::testing::UnorderedElementsAreArray(Fixture::names_in("ops")));
}

}  // namespace
}  // namespace reel::testing
