// Makes a test suite of each case in the table, named like Conv_2x3x4x4_2x3x3x3. The heavy ones
// start with "Large", so a slow device can leave them out with --gtest_filter=-Large*.
#include <algorithm>
#include <bit>
#include <memory>
#include <optional>
#include <set>

#include <gtest/gtest.h>

#include "reel/autograd/gradcheck.h"
#include "reel/core/random.h"

#include "support/device.h"
#include "support/simd.h"
#include "trial.h"

namespace reel::testing {
namespace {

using std::int64_t;

constexpr std::array dtypes{DType::float32, DType::float64};

int64_t input_elements(const Case& op_case) {
  int64_t count = 0;
  for (const Input& input : op_case.inputs) count += input.shape.numel();
  return count;
}

bool is_large(const Case& op_case) { return input_elements(op_case) > 16384; }

bool is_variable(const Input& input) { return input.kind == Input::Kind::variable; }

Values draw(const Input& input, RandomStream stream) {
  RandomSequence random(stream);
  Values values = {input.shape, std::vector<double>(input.shape.numel())};
  for (double& element : values.elements) {
    const double number = input.low + (input.high - input.low) * random.uniform();
    element = input.whole ? std::floor(number) : static_cast<float>(number);
  }
  return values;
}

/// The largest error that is allowed, as a share of the largest expected value.
double tolerance(DType dtype) { return dtype == DType::float32 ? 2e-5 : 1e-12; }

::testing::AssertionResult is_close(const Values& actual, const Values& expected, double share) {
  if (actual.shape != expected.shape || actual.elements.size() != expected.elements.size()) {
    return ::testing::AssertionFailure() << "shape " << actual.shape << ", not " << expected.shape;
  }
  double scale = 1e-2;  // what cancels to zero leaves some rounding behind
  for (const double element : expected.elements) scale = std::max(scale, std::abs(element));
  for (std::size_t i = 0; i < actual.elements.size(); ++i) {
    const double got = actual.elements[i];
    const double wanted = expected.elements[i];
    if (std::abs(got - wanted) <= share * scale || (std::isnan(got) && std::isnan(wanted)))
      continue;
    return ::testing::AssertionFailure()
           << "element " << i << " of " << actual.shape << " is " << got << ", not " << wanted
           << ": off by " << std::abs(got - wanted) / scale << " of the largest";
  }
  return ::testing::AssertionSuccess();
}

bool have_same_bits(const Values& a, const Values& b) {
  return std::ranges::equal(a.elements, b.elements, [](double x, double y) {
    return std::bit_cast<std::uint64_t>(x) == std::bit_cast<std::uint64_t>(y);
  });
}

/// A case with its numbers and their right outcome, and the checks that it goes through.
class Subject {
 public:
  explicit Subject(Case op_case) : case_(std::move(op_case)) {
    for (const Input& input : case_.inputs) {
      problem_.inputs.push_back(draw(input, random_ / problem_.inputs.size()));
    }
    const reference::Array y = case_.reference(arrays());
    problem_.dy = draw({y.shape, -1, 1.5}, random_ / "dy");
    expected_.y.shape = y.shape;
    for (std::size_t i = 0; i < y.values.size(); ++i) {
      expected_.y.elements.push_back(y.values[i].value);
      if (y.values[i].at_corner) problem_.dy.elements[i] = 0;
    }
    // These are trusted only because gradients_match_the_reference() holds them to account.
    const Context context(test_context());
    expected_.gradients = run_trial(case_, problem_, {.dtype = DType::float64}).gradients;
  }

  /// Along a random direction, a gradient must give the slope that the reference computes. In
  /// float64 that is sharp enough to expose one wrong element among millions.
  void gradients_match_the_reference() const {
    for (std::size_t i = 0; i < case_.inputs.size(); ++i) {
      if (!is_variable(case_.inputs[i])) continue;
      ASSERT_EQ(expected_.gradients[i].shape, case_.inputs[i].shape);
      if (case_.inputs[i].shape.numel() == 0) continue;

      const Values direction = draw({case_.inputs[i].shape}, random_ / "direction");
      Arrays inputs = arrays();
      double slope = 0;
      double magnitude = 1;
      for (std::size_t j = 0; j < direction.elements.size(); ++j) {
        inputs[i].values[j].slope = direction.elements[j];
        slope += expected_.gradients[i].elements[j] * direction.elements[j];
        magnitude += std::abs(expected_.gradients[i].elements[j]);
      }
      const reference::Array y = case_.reference(inputs);
      double expected_slope = 0;
      for (std::size_t j = 0; j < y.values.size(); ++j) {
        expected_slope += y.values[j].slope * problem_.dy.elements[j];
      }
      EXPECT_NEAR(slope, expected_slope, 1e-12 * magnitude) << "the gradient of input " << i;
    }
  }

  void passes_gradcheck() const {
    std::vector<Tensor> variables;
    Vars vars;
    for (std::size_t i = 0; i < case_.inputs.size(); ++i) {
      const bool indices = case_.inputs[i].kind == Input::Kind::indices;
      vars.emplace_back(make_tensor(problem_.inputs[i], {indices ? DType::int64 : DType::float64}));
      if (is_variable(case_.inputs[i])) variables.push_back(vars.back().value());
    }
    const auto op_of_variables = [&](const Vars& given) {
      Vars all = vars;
      std::ranges::copy(given, all.begin());  // constants come last
      return case_.op(all);
    };
    EXPECT_NO_THROW(gradcheck(op_of_variables, variables));
  }

  /// Every block that the op takes starts as NaN, and the dry run has foreseen each of them.
  void matches_the_reference() const {
    for_each_setting([&](const Trial& trial) {
      Context context(test_context(2));
      const int64_t predicted_peak = poison_pool(case_, problem_, trial);
      context.reset_peak(device_);
      const MemoryUse before = context.memory(device_);
      expect_outcome(trial, expected_);
      const MemoryUse after = context.memory(device_);
      EXPECT_EQ(after.peak, predicted_peak);
      EXPECT_EQ(after.live, 0);
      if (context.options().reuse_memory) {
        EXPECT_EQ(after.system_allocations, before.system_allocations);
      }
    });
  }

  void dry_run_gives_the_shapes() const {
    const Outcome outcome = run_trial(case_, problem_, {.device = device_.dry_run()});
    EXPECT_EQ(outcome.y.shape, expected_.y.shape);
    for (std::size_t i = 0; i < outcome.gradients.size(); ++i) {
      EXPECT_EQ(outcome.gradients[i].shape, expected_.gradients[i].shape) << "input " << i;
    }
  }

  /// Each operand takes each layout: beside others of the same, and beside different ones.
  void ignores_layout() const {
    constexpr int layouts = static_cast<int>(Layout::broadcast);
    const Context context(test_context());
    for_each_setting([&](Trial trial) {
      if (trial.dtype == DType::float64 && !is_cheap()) return;
      for (int shift = is_cheap() ? 0 : 1; shift <= 1; ++shift) {
        for (int first = 0; first < layouts; ++first) {
          trial.layouts.clear();
          for (int i = 0; i <= std::ssize(case_.inputs); ++i) {
            trial.layouts.push_back(static_cast<Layout>((first + i * shift) % layouts));
          }
          expect_outcome(trial, expected_);
        }
      }
    });
  }

  void takes_broadcast_operands() const {
    const Context context(test_context());
    for (std::size_t i = 0; i <= case_.inputs.size(); ++i) {
      Problem problem = problem_;
      Values& values = i < problem.inputs.size() ? problem.inputs[i] : problem.dy;
      if (values.elements.size() < 2) continue;
      const std::size_t period = values.elements.size() / values.shape[0];
      for (std::size_t j = period; j < values.elements.size(); ++j) {
        values.elements[j] = values.elements[j - period];
      }
      Trial trial = {.dtype = DType::float64, .device = device_};
      const Outcome packed = run_trial(case_, problem, trial);
      trial.layouts.resize(i, Layout::packed);
      trial.layouts.push_back(Layout::broadcast);
      SCOPED_TRACE("operand " + std::to_string(i));
      expect_close(run_trial(case_, problem, trial), packed, trial.dtype);
    }
  }

  /// Into parameters as kernels want them, into ones that need a copy, and into ops' results.
  void accumulates_gradients() const {
    Outcome doubled = expected_;
    for (Values& gradient : doubled.gradients) {
      for (double& element : gradient.elements) element *= 2;
    }
    const Context context(test_context());
    for_each_setting([&](Trial trial) {
      if (trial.dtype == DType::float64 && !is_cheap()) return;
      const auto check = [&](Repeat repeat, std::vector<Layout> layouts) {
        trial.repeat = repeat;
        trial.layouts = std::move(layouts);
        SCOPED_TRACE("Repeat " + std::to_string(static_cast<int>(repeat)));
        expect_outcome(trial, repeat == Repeat::after_zero_grad ? expected_ : doubled);
      };
      check(Repeat::on_two_tapes, {Layout::channels_last, Layout::filter});
      check(Repeat::twice_on_one_tape, {});
      check(Repeat::twice_on_one_tape, {Layout::stepped, Layout::stepped, Layout::stepped});
      check(Repeat::after_zero_grad, {Layout::channels_last, Layout::filter});
    });
  }

  void gives_each_gradient_alone() const {
    const Context context(test_context());
    for (int only = 0; only < std::ssize(case_.inputs); ++only) {
      Outcome expected = {expected_.y, std::vector<Values>(case_.inputs.size())};
      expected.gradients[only] = expected_.gradients[only];
      expect_outcome({.device = device_, .only = only}, expected);
    }
  }

  void gives_the_same_bits_at_any_thread_count() const {
    for_each_setting([&](Trial trial) {
      trial.layouts = {Layout::channels_last, Layout::filter};
      const auto run_with = [&](int threads) {
        const Context context(test_context(threads));
        return run_trial(case_, problem_, trial);
      };
      const Outcome alone = run_with(1);
      for (const int threads : {2, 3}) {
        const Outcome outcome = run_with(threads);
        EXPECT_TRUE(have_same_bits(outcome.y, alone.y)) << threads << " threads";
        EXPECT_TRUE(std::ranges::equal(outcome.gradients, alone.gradients, have_same_bits))
            << threads << " threads";
      }
    });
  }

 private:
  bool is_cheap() const { return device_.is_cpu() && !is_large(case_); }

  Arrays arrays() const {
    Arrays arrays;
    for (const Values& input : problem_.inputs) {
      std::ranges::copy(input.elements, arrays.emplace_back(input.shape).values.begin());
    }
    return arrays;
  }

  void for_each_setting(const std::function<void(const Trial&)>& check) const {
    for_each_target(device_, [&] {
      for (const DType dtype : dtypes) {
        SCOPED_TRACE(to_string(dtype));
        check({.dtype = dtype, .device = device_});
      }
    });
  }

  static void expect_close(const Outcome& actual, const Outcome& expected, DType dtype) {
    const double share = tolerance(dtype);
    EXPECT_TRUE(is_close(actual.y, expected.y, share)) << "the output";
    for (std::size_t i = 0; i < expected.gradients.size(); ++i) {
      EXPECT_TRUE(is_close(actual.gradients[i], expected.gradients[i], share))
          << "the gradient of input " << i;
    }
  }

  void expect_outcome(const Trial& trial, const Outcome& expected) const {
    if (::testing::Test::HasFailure()) return;
    std::string layouts = "layouts:";
    for (const Layout layout : trial.layouts) layouts += " " + to_string(layout) + ";";
    SCOPED_TRACE(layouts);
    expect_close(run_trial(case_, problem_, trial), expected, trial.dtype);
  }

  Case case_;
  RandomStream random_ = RandomStream(0) / case_.name;
  Device device_ = test_device();
  Problem problem_;
  Outcome expected_;
};

using Check = void (Subject::*)() const;

/// The tests of a case share its Subject, which the first of them to run makes.
struct Suite {
  std::string name;
  Case op_case;
  std::optional<Subject> subject;
};

class OpTest : public ::testing::Test {
 public:
  OpTest(std::shared_ptr<Suite> suite, Check check) : suite_(std::move(suite)), check_(check) {}

  void TestBody() override {
    std::optional<Subject>& subject = suite_->subject;
    std::invoke(check_, subject ? *subject : subject.emplace(suite_->op_case));
  }

 private:
  std::shared_ptr<Suite> suite_;
  Check check_;
};

std::string suite_name(const Case& op_case) {
  std::string name = (is_large(op_case) ? "Large" : "") + op_case.name;
  for (const Input& input : op_case.inputs) {
    std::string sizes;
    for (const int64_t size : input.shape)
      sizes += (sizes.empty() ? "" : "x") + std::to_string(size);
    name += "_" + (sizes.empty() ? "scalar" : sizes);
  }
  return name;
}

void register_suite(const std::shared_ptr<Suite>& suite) {
  const auto add = [&](const char* name, Check check) {
    ::testing::RegisterTest(suite->name.c_str(), name, nullptr, nullptr, __FILE__, __LINE__,
                            [=]() -> OpTest* { return new OpTest(suite, check); });
  };
  const Case& op_case = suite->op_case;
  const auto variables = std::ranges::count_if(op_case.inputs, is_variable);
  const bool smooth = std::ranges::none_of(
      op_case.inputs, [](const Input& input) { return is_variable(input) && input.whole; });

  add("MatchesTheReference", &Subject::matches_the_reference);
  add("DryRunGivesTheShapes", &Subject::dry_run_gives_the_shapes);
  add("IgnoresLayout", &Subject::ignores_layout);
  add("TakesBroadcastOperands", &Subject::takes_broadcast_operands);
  add("GivesTheSameBitsAtAnyThreadCount", &Subject::gives_the_same_bits_at_any_thread_count);
  if (variables == 0) return;
  add("GradientsMatchTheReference", &Subject::gradients_match_the_reference);
  add("AccumulatesGradients", &Subject::accumulates_gradients);
  if (variables > 1) add("GivesEachGradientAlone", &Subject::gives_each_gradient_alone);
  if (smooth && input_elements(op_case) <= 400) add("PassesGradcheck", &Subject::passes_gradcheck);
}

const bool registered = [] {
  std::set<std::string> names;
  for (Case& op_case : op_cases()) {
    std::string name = suite_name(op_case);
    while (!names.insert(name).second) name += "_again";
    register_suite(std::make_shared<Suite>(Suite{name, std::move(op_case), {}}));
  }
  return true;
}();

}  // namespace
}  // namespace reel::testing
