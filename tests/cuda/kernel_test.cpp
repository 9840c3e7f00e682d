// What the table of ops does not reach: kernels without an op, and the GPU's own thresholds.
#include <array>
#include <functional>
#include <numeric>
#include <variant>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/kernels/clip.h"
#include "reel/kernels/compute.h"
#include "reel/kernels/formulas.h"
#include "reel/kernels/functions.h"
#include "reel/kernels/index.h"
#include "reel/kernels/loss_formulas.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/sum.h"
#include "reel/kernels/update.h"
#include "reel/kernels/update_rules.h"

#include "fixture.h"

namespace reel::testing {
namespace {

using namespace kernels;
using Kernel = GpuTest;
using LargeKernel = GpuTest;

constexpr std::array all_dtypes{DType::float32, DType::float64, DType::int32,
                                DType::int64,   DType::uint8,   DType::boolean};

/// Whole numbers from 0 to 99, which every dtype but boolean keeps.
Tensor whole_numbers(const Shape& shape, TensorOptions options) {
  const Tensor numbers = cast(uniform(shape, 0, 100, RandomStream(1)), DType::int32);
  return cast(numbers, options.dtype).to(options.device);
}

TEST_F(Kernel, CopiesBetweenAllDtypes) {
  for (const DType from : all_dtypes) {
    for (const DType to : all_dtypes) {
      SCOPED_TRACE(std::string(to_string(from)) + " to " + std::string(to_string(to)));
      expect_same_as_cpu([&](Device device) {
        const Tensor source = whole_numbers({7, 45}, {from, device});
        const Tensor with_gaps = ones({7, 90}, {to, device});
        copy(with_gaps.slice(1, 0, 90, 2), source);
        return Tensors{clone(cast(source, to)), with_gaps};
      });
    }
  }
}

TEST_F(Kernel, TransposesWholeAndPartialTiles) {
  for (const DType dtype : all_dtypes) {
    SCOPED_TRACE(to_string(dtype));
    expect_same_as_cpu([&](Device device) {
      const Tensor source = whole_numbers({2, 33, 3, 70}, {dtype, device});
      return Tensors{contiguous(source.permute({0, 3, 2, 1})),
                     contiguous(source.slice(3, 1, 9).permute({3, 2, 0, 1}))};
    });
  }
}

TEST_F(Kernel, GathersColumnsAndFillsTheRest) {
  expect_near_cpu(
      [](TensorOptions options) {
        const Tensor index = Tensor::from(std::vector<std::int32_t>{4, -1, 0, 0, 5, 2, 99});
        Tensors results;
        for (const std::int64_t rows : {0, 90}) {
          results.push_back(Tensor::empty({rows, 7}, options));
          launch(options.device, GatherColumns{results.back(), noise({rows, 5}, options),
                                               index.to(options.device), -30});
        }
        return results;
      },
      0);
}

TEST_F(Kernel, DrawsTheSameUniformBitsAsTheCpu) {
  const RandomStream stream = RandomStream(7) / "weights";
  expect_near_cpu(
      [&](TensorOptions options) {
        Tensors results;
        for (const std::int64_t count : {0, 1, 3, 2051}) {
          results.push_back(uniform({count}, -0.3, 1.7, stream, options));
        }
        return results;
      },
      0);
  expect_near_cpu(
      [&](TensorOptions options) { return Tensors{normal({2051}, 1, 0.5, stream, options)}; }, 32);
}

template <int Inputs, class Formula>
void map_packed_and_strided(TensorOptions options, Formula formula, Tensors& results) {
  constexpr kernels::detail::Signature signature = kernels::detail::signature_of<Formula>;
  std::vector dtypes{options.dtype};
  if (signature.takes != Takes::floats) dtypes.insert(dtypes.end(), {DType::int32, DType::int64});
  if (signature.takes == Takes::anything) dtypes.push_back(DType::uint8);

  for (const DType dtype : dtypes) {
    for (const std::int64_t step : {1, 2}) {
      constexpr std::int64_t count = 1027;
      Map<Formula, Inputs> map{formula, {}, {}};
      for (int k = 0; k < Inputs; ++k) {
        const bool is_mask = k == 0 && signature.starts_with_mask;
        const double high = is_floating(dtype) && !is_mask ? 0.9 : 2.5;
        Tensor numbers = uniform({count * step}, 0.5, high, RandomStream(k), options);
        numbers =
            is_mask ? cast(cast(numbers, DType::int32), DType::boolean) : cast(numbers, dtype);
        map.in[k] = numbers.slice(0, 0, numbers.numel(), step);
      }
      const bool in_place = step == 1 && !signature.gives_mask;
      map.out = in_place ? map.in.back() : kernels::detail::empty_result(map.in, signature);
      launch(options.device, map);
      results.push_back(cast(map.out, options.dtype));
    }
  }
}

template <class Formula>
Formula with_settings() {
  if constexpr (std::is_empty_v<Formula>) {
    return {};
  } else if constexpr (std::is_same_v<Formula, Compare>) {
    return {.less = 1, .equal = 1};
  } else if constexpr (requires { Formula::inputs; }) {
    return {{}, 0.75};
  } else if constexpr (sizeof(Formula) == sizeof(double)) {
    return {0.75};
  } else {
    return {0.625, 0.75};
  }
}

TEST_F(Kernel, MapsEveryFormulaPackedAndStrided) {
  expect_near_cpu(
      [](TensorOptions options) {
        Tensors results;
#define REEL_MAP(F) \
  map_packed_and_strided<kernels::F::inputs>(options, with_settings<kernels::F>(), results);
        REEL_FOR_EACH_FORMULA(REEL_MAP)
        REEL_FOR_EACH_LOSS_FORMULA(REEL_MAP)
#undef REEL_MAP
#define REEL_MAP(F)                                                \
  map_packed_and_strided<1>(options, with_settings<F>(), results); \
  map_packed_and_strided<2>(options, GradientOf<F>{with_settings<F>()}, results);
        REEL_FOR_EACH_FUNCTION(REEL_MAP)
#undef REEL_MAP
        return results;
      },
      16);
}

TEST_F(Kernel, SumsColumnsWholeAndInParts) {
  expect_near_cpu(
      [](TensorOptions options) {
        Tensors results;
        for (const Shape& shape :
             {Shape{2, 0, 3}, {3, 9, 5}, {2, 8195, 1}, {2, 391, 35}, {3, 9, 4}, {2, 391, 36}}) {
          const Tensor out = ones({shape[0], shape[2]}, options);
          launch(options.device, Sum{out, noise(shape, options), 1.0 / 64, /*accumulate=*/true});
          results.push_back(out);
        }
        return results;
      },
      16);
}

TEST_F(Kernel, NormalizesABatchInParts) {
  expect_near_cpu(
      [](TensorOptions options) {
        Tensors results;
        for (const std::int64_t channels : {35, 36}) {  // singly, and in packs
          const Parameter x(noise({391, channels}, options, 1));
          const Parameter weight(noise({channels}, options, 2));
          const Parameter bias(noise({channels}, options, 3));
          Tape tape;
          const Var y = batch_norm(x, weight, bias, {}, {.activation = Activation::sigmoid});
          tape.backward(y, noise(y.shape(), options, 4));
          results.insert(results.end(), {y.value(), x.grad(), weight.grad(), bias.grad()});
        }
        return results;
      },
      256);
}

// The table of ops gives backward a gradient of its own, so it never gets the forward pass's.
TEST_F(Kernel, LossesMakeTheirGradientInTheForwardPass) {
  expect_near_cpu(
      [](TensorOptions options) {
        Tensors results;
        for (const Shape& shape : {Shape{5, 3}, {36, 130}}) {
          const Parameter x(noise(shape, options, 1));
          const Tensor shares = softmax(noise(shape, options, 2)).value();
          const Tensor classes = randint({shape[0]}, 0, shape[1], RandomStream(3), options.device);
          const std::array<std::function<Var()>, 7> losses{
              [&] { return cross_entropy(x, classes); },
              [&] { return cross_entropy(x, shares, {.label_smoothing = 0.1}); },
              [&] {
                return nll_loss(x, classes, {.ignore_index = 1, .reduction = Reduction::sum});
              },
              [&] { return mse_loss(x, shares) + cross_entropy(x, classes); },
              [&] { return mse_loss(x, shares) * 3.0; },
              [&] { return l1_loss(x, shares, {.reduction = Reduction::sum}); },
              [&] { return binary_cross_entropy_with_logits(x, shares); }};
          for (const auto& make_loss : losses) {
            Tape tape;
            const Var loss = make_loss();
            tape.backward(loss);
            results.insert(results.end(), {loss.value(), clone(x.grad())});
            x.zero_grad();
          }
        }
        return results;
      },
      16);
}

TEST_F(Kernel, AddsPickedRowsInTheOrderOfThePicks) {
  expect_near_cpu(
      [](TensorOptions options) {
        Tensors results;
        for (const Shape& shape : {Shape{1, 5, 40}, {1, 33, 9}, {3, 2, 8}}) {
          const Tensor index = randint({300}, -1, shape[1] + 1, RandomStream(1), options.device);
          results.push_back(noise(shape, options, 2));
          launch(options.device,
                 ScatterAdd{results.back(), noise({shape[0], index.numel(), shape[2]}, options, 3),
                            index});
        }
        return results;
      },
      0);
}

/// Takes steps of every rule. The last slot has no gradient at the first step, so its count lags.
Tensors update_by_every_rule(const std::vector<std::int64_t>& sizes, TensorOptions options,
                             int step_count) {
  // A small epsilon would magnify the rounding of gradients near zero.
  using UpdateRule = std::variant<SgdRule, MomentumRule, AdamRule, RmspropRule>;
  const std::array<UpdateRule, 4> rules{SgdRule{0.1}, MomentumRule{0.9, 0.1, true},
                                        AdamRule{0.9, 0.95, 0.05, 0.1, 0.2},
                                        RmspropRule{0.9, 0.05, 0.5, 0.1}};
  const RateCurve curve{.kind = RateCurve::Kind::one_cycle,
                        .steps = 5,
                        .cycle = {0.5, 0.1, 0.01, /*sets_momentum=*/true, 0.9, 0.7}};
  const Tensor rate = full({}, 0.01, {DType::float64, options.device});
  const std::int64_t total = std::reduce(sizes.begin(), sizes.end());
  Tensors results;
  for (const UpdateRule& rule : rules) {
    const int states = std::visit([](const auto& chosen) { return chosen.states; }, rule);
    const Tensor weights = noise({total}, options, 1);
    const Tensor gradients = noise({total}, options, 2);
    const Tensor state = zeros({2, total}, options);
    const Tensor steps = zeros({std::ssize(sizes) + 1}, {DType::int64, options.device});

    std::vector<UpdateSlot> slots;
    for (std::int64_t first = 0; const std::int64_t size : sizes) {
      const auto part = [&](const Tensor& all) { return all.slice(0, first, first + size); };
      UpdateSlot slot{part(weights), part(gradients), {}, std::ssize(sizes) - std::ssize(slots)};
      for (int k = 0; k < states; ++k) slot.state[k] = part(state.select(0, k));
      slots.push_back(slot);
      first += size;
    }
    for (int step = 0; step < step_count; ++step) {
      const auto with_gradient = std::span(slots).first(slots.size() - (step == 0 ? 1 : 0));
      const UpdateStep arguments{rate, curve, steps, with_gradient};
      std::visit([&](auto chosen) { launch(options.device, Update{arguments, chosen}); }, rule);
    }
    results.insert(results.end(), {weights, state, steps});
  }
  return results;
}

TEST_F(Kernel, UpdatesByEveryRule) {
  expect_near_cpu(
      [](TensorOptions options) {
        return update_by_every_rule({0, 1, 2049, 0, 0, 2048, 0, 300}, options, 3);
      },
      64);
}

TEST_F(Kernel, CountsAStepWithoutSlots) {
  expect_near_cpu([](TensorOptions options) { return update_by_every_rule({5}, options, 1); }, 0);
}

TEST_F(Kernel, UpdatesMoreSlotsThanOneLaunchHolds) {
  // A launch holds 576. Most are left empty here, because each block is slow to simulate.
  std::vector<std::int64_t> sizes(1160);
  for (const int slot : {0, 575, 576, 1159}) sizes[slot] = 3 + slot % 7;
  expect_near_cpu([&](TensorOptions options) { return update_by_every_rule(sizes, options, 2); },
                  64);
}

TEST_F(Kernel, ClipsMoreTensorsThanOneLaunchHolds) {
  expect_near_cpu(
      [](TensorOptions options) {
        Tensors tensors(520, Tensor::empty({0}, options));  // a launch holds 256
        for (const int i : {0, 255, 256, 519})
          tensors[i] = noise({i == 255 ? 2049 : 7}, options, i);
        const Tensor norm = Tensor::empty({}, {DType::float64, options.device});
        launch(options.device, Clip{tensors, 0.8, {}});
        launch(options.device, JointNorm{norm, tensors});
        for (const double limit : {1e3, 5.0}) launch(options.device, Clip{tensors, limit, norm});
        const Tensor of_nothing = Tensor::empty({}, norm.options());
        launch(options.device, JointNorm{of_nothing, {}});
        return Tensors{norm, of_nothing, tensors[0], tensors[255], tensors[256], tensors[519]};
      },
      16);
}

TEST_F(LargeKernel, AddsPickedRowsOfAVocabularyThatWarpsShare) {
  expect_same_as_cpu([](Device device) {
    const Tensor out = noise({1, 5000, 9}, {.device = device});
    const Tensor index = randint({40}, 0, 10, RandomStream(1), device);
    const Tensor rows = (Var(index) * 512).value();  // 0 and 4096 have one owner
    launch(device, ScatterAdd{out, noise({1, 40, 9}, out.options(), 2), rows});
    return Tensors{out};
  });
}

TEST_F(LargeKernel, LoopsOverWhatLiesBeyondTheGrid) {
  expect_same_as_cpu(
      [](Device device) {
        // The largest grid has 4096 blocks of 256 threads.
        const Var tall = noise({4100, 257}, {.device = device});
        const Var narrow = tall.value().slice(1, 0, 3);
        const Tensor tiles = tall.value().slice(1, 0, 64).view({4100, 8, 8});
        return Tensors{(tall * slice(tall, 1, 0, 1)).value(), softmax(narrow).value(),
                       sum(narrow, {1}).value(), contiguous(tiles.transpose(1, 2))};
      },
      1e-6);
}

}  // namespace
}  // namespace reel::testing
