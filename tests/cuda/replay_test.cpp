// A replayed step must have the whole effect of a plain one, or else run plainly and say why.
#include "reel/train/replay.h"

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/core/layout.h"
#include "reel/core/step_graph.h"
#include "reel/nn/description.h"
#include "reel/nn/layers.h"
#include "reel/nn/replayable.h"
#include "reel/train/recipe.h"

#include "data/made_rows.h"
#include "fixture.h"
#include "ops/cases.h"
#include "support/errors.h"
#include "tiny_chess.h"
#include "train/measured_peak.h"
#include "train/weighted_losses.h"

namespace reel::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

constexpr const char* layers = "linear(6) batchnorm relu dropout(0.3) linear(3)";

/// A small model with every kind of state that moves from step to step.
struct Student {
  explicit Student(Device device) : model(nn::build_model({layers, {5}}, {.device = device})) {
    optimizer.set_schedule(nn::LinearLr{.total_steps = 30, .warmup_steps = 5});
  }

  Batch batch(int number, std::int64_t rows = 4) const {
    return {noise({rows, 5}, {.device = model.device()}, number),
            noise({rows, 3}, {.device = model.device()}, 100 + number)};
  }

  Tensor step(const Batch& rows, double factor = 1) {
    Tape tape;
    const Var loss = mse_loss(model(rows.x), rows.y) * factor;
    tape.backward(loss);
    optimizer.step();
    return loss.value();
  }

  nn::Model model;
  nn::Optimizer optimizer = nn::Adam(model.parameters(), {.lr = 0.05});
};

Tensors state_of(const nn::Model& model, const nn::Optimizer& optimizer) {
  Tensors all{full({}, optimizer.lr(), {DType::float64}), full({}, double(optimizer.steps()))};
  for (const auto& state : {model.state_dict(), model.training_state(), optimizer.state_dict()}) {
    for (const auto& entry : state) all.push_back(entry.second);
  }
  return all;
}

void expect_same_bits(const Tensors& actual, const Tensors& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(is_near(actual[i], expected[i], 0)) << "tensor " << i;
  }
}

class Replayed : public GpuTest {
 protected:
  using Step = std::function<Tensor(Student&, const Batch&, int number)>;
  using Between = std::function<void(Student&, Batch&, int number)>;

  /// Holds a loop under Replay to the same loop without, and returns why_plain() of each step.
  std::vector<std::string> compare(int steps, const Step& step, const Between& between = {}) {
    std::vector<std::string> reasons;
    const auto loop = [&](bool wrapped) {
      Student student(gpu);
      int number = 0;
      Replay replay([&](const Batch& batch) { return step(student, batch, number); });
      Tensors results;
      for (; number < steps; ++number) {
        Batch batch = student.batch(number);
        if (between) between(student, batch, number);
        results.push_back(wrapped ? replay(batch) : step(student, batch, number));
        if (wrapped) reasons.emplace_back(replay.why_plain());
      }
      for (const Tensor& kept : state_of(student.model, student.optimizer)) results.push_back(kept);
      return results;
    };
    expect_same_bits(loop(true), loop(false));
    return reasons;
  }

  /// Holds fit to the same run with replay off.
  FitResult compare_fit(const nn::Description& description, const Loss& loss, const Dataset& data,
                        FitOptions options) {
    FitResult result;
    const auto train = [&](bool replay) {
      nn::Model model = nn::build_model(description, {.device = gpu});
      nn::Adam optimizer(model.parameters(), {.lr = 0.05});
      options.replay = replay;
      result = fit(model, optimizer, loss, data, options);
      Tensors results = state_of(model, optimizer);
      results.push_back(full({}, result.train_loss, {DType::float64}));
      results.push_back(full({}, double(result.samples_seen)));
      return results;
    };
    const Tensors plain = train(false);
    EXPECT_THAT(result.plain_steps, ElementsAre(Pair("replay is turned off", result.steps)));
    expect_same_bits(train(true), plain);
    return result;
  }

  const Step usual = [](Student& student, const Batch& batch, int) { return student.step(batch); };
};

TEST_F(Replayed, TwentyStepsOfALoopGiveThePlainBits) {
  int calls = 0;
  const auto reasons = compare(22, [&](Student& student, const Batch& batch, int) {
    ++calls;
    return student.step(batch);
  });
  EXPECT_THAT(reasons.front(), HasSubstr("warming up"));
  EXPECT_EQ(std::ranges::count(reasons, ""), 21);
  EXPECT_EQ(calls, 22 + 2);
}

TEST_F(Replayed, TwentyStepsOfFitGiveThePlainBits) {
  const TensorDataset data(noise({30, 5}, {}, 1), noise({30, 3}, {}, 2));
  const FitResult result =
      compare_fit({layers, {5}}, mse_loss, data,
                  {.batch_size = 4,
                   .epochs = 3,
                   .schedule = {.kind = ScheduleOptions::Kind::cosine, .warmup = 0.2},
                   .clip_norm = 0.5,
                   .evaluate = [&](const nn::Model& model) {
                     return evaluate(model, mse_loss, data, {.classification = false});
                   }});
  EXPECT_EQ(result.replayed_steps, 20);
  EXPECT_THAT(result.plain_steps,
              ElementsAre(Pair(HasSubstr("size of its own"), 3), Pair(HasSubstr("warming up"), 1)));
}

TEST_F(Replayed, FitTakesStreamedRowsAndMicroBatches) {
  const Loss loss = [](const Var& logits, const Var& target) {
    return cross_entropy(logits, target);
  };
  const FitResult result = compare_fit({"linear(12) dropout(0.5)", {2}}, loss, MadeRows(12),
                                       {.batch_size = 4, .micro_batch_size = 2, .epochs = 2});
  EXPECT_EQ(result.replayed_steps, 5);
}

TEST_F(Replayed, FitWeighsMicroBatchesWithinTheGraph) {
  const TensorDataset data(noise({4, 2}, {}), Tensor::from<std::int64_t>({0, 1, 2, 1}));
  for (const auto& [name, loss] : weighted_losses({.device = gpu})) {
    const FitOptions options{.batch_size = 4, .micro_batch_size = 2, .epochs = 3};
    EXPECT_EQ(compare_fit({"linear(3)", {2}}, loss, data, options).replayed_steps, 2) << name;
  }
}

TEST_F(Replayed, UnaskedFitReplaysOnlyCodeThatItKnows) {
  const Batch batch{noise({4, 2}, {}, 1), noise({4, 2}, {}, 2)};
  const auto replayed_steps = [&](nn::Model model, const Loss& loss) {
    nn::Sgd optimizer(model.parameters());
    return fit(model, optimizer, loss, batch, {.steps = 4}).replayed_steps;
  };
  int calls = 0;
  const auto counted = [&](const Var& x) {
    calls += x.device() == gpu ? 1 : 0;
    return x;
  };
  const auto before = [&](const nn::Layer& last) {
    return nn::Model(
        [&](const nn::Scope& scope) { return nn::Sequential{nn::Linear(scope, 2, 2), last}; },
        {.device = gpu});
  };
  EXPECT_EQ(replayed_steps(before(relu), mse_loss), 3);
  EXPECT_EQ(replayed_steps(before(counted), mse_loss), 0);
  EXPECT_EQ(calls, 4);
  EXPECT_EQ(replayed_steps(before(nn::replayable(counted)), l1_loss.with({})), 3);

  const Loss own_loss = [](const Var& x, const Var& y) { return mse_loss(x, y); };
  EXPECT_EQ(replayed_steps(before(relu), own_loss), 0);
  EXPECT_EQ(replayed_steps(before(relu), replayable(own_loss)), 3);

  nn::Vocabulary words = nn::standard_words();
  words["counted"] = [&](nn::Word&) { return counted; };
  const auto described = [&](const char* text) {
    return nn::build_model({text, {2}}, {.device = gpu}, words);
  };
  EXPECT_EQ(replayed_steps(described("linear(2) residual[leakyrelu]"), mse_loss), 3);
  EXPECT_EQ(replayed_steps(described("linear(2) residual[counted]"), mse_loss), 0);
}

TEST_F(Replayed, FitExpandsChessBatchesWithinTheGraph) {
  const auto train = [&](bool replay) {
    TinyChess chess({.device = gpu});
    nn::Model& model = chess.network.model;
    nn::Adam optimizer(model.parameters());
    const FitOptions options{.batch_size = 2, .steps = 3, .replay = replay};
    EXPECT_EQ(fit(model, optimizer, chess.loss, chess.data, options).replayed_steps, 2 * replay);
    return state_of(model, optimizer);
  };
  expect_same_bits(train(true), train(false));
}

TEST_F(Replayed, AShortBatchRunsPlainlyAndKeepsTheGraph) {
  const auto reasons = compare(5, usual, [](Student& student, Batch& batch, int number) {
    if (number == 3) batch = student.batch(number, 2);
  });
  EXPECT_THAT(reasons[3], HasSubstr("size of its own"));
  EXPECT_EQ(reasons[4], "");
}

TEST_F(Replayed, ChangesBetweenStepsTakeEffect) {
  const auto expect_followed = [&](const std::function<void(Student&)>& change, bool keeps_graph) {
    const auto reasons = compare(6, usual, [&](Student& student, Batch&, int number) {
      if (number == 3) change(student);
    });
    EXPECT_EQ(reasons[3].empty(), keeps_graph);
    EXPECT_EQ(reasons[5], "");
  };
  expect_followed([](Student& student) { student.optimizer.set_lr(0.5); }, true);
  expect_followed([](Student& student) { student.model.eval(); }, false);
  expect_followed([](Student& student) { student.model.freeze("0"); }, false);
  expect_followed(
      [](Student& student) { student.optimizer.set_schedule(nn::LinearLr{.total_steps = 4}); },
      false);
  expect_followed(
      [](Student& student) {
        const Parameter weight = student.model.parameters().front();
        weight.assign(ones(weight.value().shape(), weight.value().options()));
      },
      false);
}

TEST_F(Replayed, AStepThatAGraphCannotHoldRunsPlainlyAndSaysWhy) {
  const auto expect_plain = [&](const char* why, const Step& step) {
    EXPECT_THAT(compare(5, step).back(), HasSubstr(why));
  };
  expect_plain("reads a value", [](Student& student, const Batch& batch, int) {
    student.step(batch).item();
    return student.step(batch);
  });
  expect_plain("copies from the host", [&](Student& student, const Batch& batch, int number) {
    return student.step({batch.x, noise(batch.y.shape(), {.device = gpu}, number)});
  });
  expect_plain("changes from call to call", [](Student& student, const Batch& batch, int number) {
    return student.step(batch, 2 + number);
  });
  Tensors kept;
  expect_plain("keeps a tensor", [&](Student& student, const Batch& batch, int) {
    return kept.emplace_back(student.step(batch));
  });
}

TEST_F(Replayed, AnyArgumentThatChangesKeepsTheStepsPlain) {
  const Tensor table = noise({4, 3}, {.device = gpu});
  const Tensors rows{noise({3}, {.device = gpu}, 1), noise({3}, {.device = gpu}, 2)};
  const std::function<Var(const Var&, int)> changes[] = {
      [](const Var& x, int number) { return clamp(x, 0.1 * number); },
      [](const Var& x, int number) { return leaky_relu(x, 0.1 * number); },
      [](const Var& x, int number) { return softplus(x, 1 + number); },
      [](const Var& x, int number) { return pow(x, 2 + number); },
      [](const Var& x, int number) { return number % 2 == 0 ? sin(x) : cos(x); },
      [](const Var& x, int number) { return x + select(x, 0, number); },
      [](const Var& x, int number) {
        return matmul(slice(x, 0, number, number + 1), x.value().slice(0, 0, 3)) + x;
      },
      [&](const Var& x, int number) { return x + table.select(0, number); },
      [&](const Var& x, int number) { return x + rows[number % 2]; }};
  for (const auto& change : changes) {
    const auto reasons = compare(4, [&](Student& student, const Batch& batch, int number) {
      return student.step({batch.x, change(batch.y, number).value()});
    });
    EXPECT_THAT(reasons.back(), HasSubstr("changes from call to call")) << &change - changes;
  }
}

TEST_F(Replayed, AnErrorDuringTheCaptureLeavesTheStreamUsable) {
  Student student(gpu);
  bool fails = false;
  Replay replay(
      [&](const Batch& batch) { return student.step({batch.x, fails ? batch.x : batch.y}); });
  replay(student.batch(0));
  fails = true;
  EXPECT_THAT([&] { replay(student.batch(1)); }, fails_with("mse_loss"));
  fails = false;
  for (int number = 0; number < 3; ++number) EXPECT_GT(replay(student.batch(number)).item(), 0);
  EXPECT_EQ(replay.why_plain(), "");
}

TEST_F(Replayed, GivesItsMemoryUpWhenTheLimitIsNear) {
  constexpr std::int64_t limit = 1 << 20;
  Context limited({.threads = 1, .memory_limit = limit});
  const auto reasons = compare(6, usual, [&](Student&, Batch&, int number) {
    if (number != 3) return;
    Tensors hoard;  // all that the limit leaves
    for (std::int64_t bytes = limit; bytes >= 1024; bytes /= 2) {
      while (limited.memory(gpu).live + bytes <= limit) {
        hoard.push_back(Tensor::empty({bytes}, {DType::uint8, gpu}));
      }
    }
  });
  EXPECT_THAT(reasons[3], HasSubstr("warming up"));
  EXPECT_EQ(reasons[5], "");
}

TEST_F(Replayed, OnTheCpuTheStepIsJustCalled) {
  Replay replay([](const Batch& batch) { return sum(batch.x).value(); });
  for (const int rows : {2, 2, 2, 3}) EXPECT_EQ(replay({ones({rows})}).item(), rows);
  EXPECT_THAT(replay.why_plain(), HasSubstr("not on a GPU"));
}

using EveryOp = GpuTest;

// An argument with an unset part, or with an address that is no tensor's, would seem to change.
TEST_F(EveryOp, GivesItsKernelsTheSameArgumentsAtEachCall) {
  for (const Case& op_case : op_cases()) {
    Vars inputs;
    std::int64_t elements = 0;
    for (const Input& input : op_case.inputs) elements += input.shape.numel();
    if (elements > 2048) continue;
    std::vector<Parameter> parameters;
    for (const Input& input : op_case.inputs) {
      const bool counts = input.kind == Input::Kind::indices;
      const Tensor value = full(input.shape, counts ? input.low : (input.low + input.high) / 2,
                                {counts ? DType::int64 : DType::float32, gpu});
      const bool varies = input.kind == Input::Kind::variable;
      inputs.push_back(varies ? Var(parameters.emplace_back(value)) : Var(value));
    }
    StepGraph graph(gpu);
    Tensors held;  // so that the second call's temporaries lie elsewhere
    for (int call = 0; call < 2; ++call) {
      graph.run([&] {
        Tape tape;
        if (const Var y = op_case.op(inputs); y.requires_grad()) tape.backward(y, y.value());
        for (const Parameter& parameter : parameters) parameter.zero_grad();
        return Tensor();
      });
      for (const Var& input : inputs) held.push_back(empty_like(input.value()));
    }
    EXPECT_THAT(graph.why_plain(), ::testing::Not(HasSubstr("changes"))) << op_case.name;
  }
}

using NamedModels = GpuTest;

TEST_F(NamedModels, AreReplayedFromTheSecondStep) {
  for (const std::string name : seven_models) {
    SmallRun run(name, name == "alexnet" ? Shape{2, 11, 11} : Shape{2, 4, 4}, 6, 1);
    run.narrow();
    run.recipe.fit.batch_size = 2;
    nn::Model model = make_model(run.recipe, run.data, {.device = gpu});
    EXPECT_EQ(train(model, run.recipe, run.data).replayed_steps, 2) << name;
  }
}

}  // namespace
}  // namespace reel::testing
