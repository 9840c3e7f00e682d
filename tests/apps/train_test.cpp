// What reel-train and reel-predict do.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include "reel/data/arrays.h"
#include "reel/io/safetensors.h"

#include "program.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

const std::string fixtures = REEL_FIXTURES "/conv_net_";
const std::string on_images = "--data '" + fixtures + "data.safetensors' ";

class ReelTrain : public Program {
 protected:
  // Three kinds of fruit, sorted by kind. The price follows from the weight and the colour.
  ReelTrain() : Program(REEL_TRAIN) {
    std::string text = "id,weight,colour,price,fruit\n";
    for (int i = 0; i < 90; ++i) {
      const int weight = 100 + 100 * (i / 30) + i * 7 % 30;
      text += fmt::format("{},{},{},{},{}\n", i, weight, i % 2 == 0 ? "red" : "green",
                          1000 + 2.5 * weight + 100 * (i % 2), fruits[i / 30]);
    }
    folder.write("fruit.csv", text);
  }

  Result predict(const std::string& arguments) {
    program = REEL_PREDICT;
    return run(arguments);
  }

  static constexpr const char* fruits[] = {"=fig", "apple", "\"melon, large\""};
  const std::string on_fruit = "--data fruit.csv --device cpu --no-plots ";
};

TEST_F(ReelTrain, SaysWhatItComputesInBf16) {
  const std::string job =
      "--model 'linear(64) gelu linear(3)' --data fake --input-shape 40 --batch-size 32 --steps 3 "
      "--device cpu --no-plots --precision bf16 --out ";
  EXPECT_THAT(run(job + "a", "REEL_EMULATE_BF16=1").err,
              HasSubstr("bf16, but float32 in layers that are too small to gain: 2\n"));
  EXPECT_THAT(run(job + "b", "REEL_SIMD=AVX2").err, HasSubstr("gains nothing from bf16"));
  EXPECT_NE(folder.read("a/model.safetensors"), folder.read("b/model.safetensors"));
}

TEST_F(ReelTrain, TakesFakeBatchesInTurn) {
  for (const std::string model : {"digits-mlp", "lstm --batch-size 2"}) {
    const auto loss_of = [&](int step, int batches) {
      return summary(
                 fmt::format(
                     "--model {} --data fake --lr 1e-30 --no-plots --steps {} --fake-batches {} "
                     "--out run --overwrite",
                     model, step, batches))
          .at("train_loss");
    };
    EXPECT_NEAR(loss_of(2, 1), loss_of(1, 1), 1e-9);
    EXPECT_GT(std::abs(loss_of(2, 2) - loss_of(1, 2)), 1e-5);
    EXPECT_NEAR(loss_of(4, 2), loss_of(2, 2), 1e-9);
  }
}

TEST_F(ReelTrain, ClassifiesATableAndPredictsForNewRows) {
  const Summary trained = summary("--data fruit.csv --ignore price --out run");
  EXPECT_EQ(trained.at("test_accuracy"), 1);
  EXPECT_THAT(folder.read("stderr"), ContainsRegex("colour +2 categories"));
  EXPECT_THAT(folder.read("stderr"), HasSubstr("'id' is left out"));
  EXPECT_THAT(folder.read("stderr"), HasSubstr("model: tabular"));
  for (const char* name : {"loss", "accuracy", "confusion", "resources"}) {
    EXPECT_TRUE(is_picture(fmt::format("run/{}.png", name))) << name;
  }
  for (const char* name : {"metrics.csv", "resources.csv", "graph.dot", "tensorboard"}) {
    EXPECT_TRUE(exists(fmt::format("run/{}", name))) << name;
  }

  folder.write("new.csv", "colour;weight\nred;310,5\nblue;105\n");
  const Result fresh = predict("run new.csv");
  EXPECT_THAT(fresh.out, StartsWith("prediction,'=fig,apple,\"melon, large\"\n\"melon, large\","));
  EXPECT_THAT(fresh.out, HasSubstr("\n'=fig,"));
  EXPECT_EQ(std::ranges::count(fresh.out, '\n'), 3);
  EXPECT_THAT(fresh.err, HasSubstr("'blue'"));

  EXPECT_THAT(predict("run fruit.csv").err, HasSubstr("accuracy 1 on 90"));
  EXPECT_EQ(summary("run/model.safetensors fruit.csv -o all.csv").at("accuracy"), 1);
  EXPECT_EQ(std::ranges::count(folder.read("all.csv"), '\n'), 91);
  expect_failure("run fruit.csv -o all.csv", {"all.csv", "--overwrite"});
  expect_failure("run '" + fixtures + "data.safetensors'", {"expected a table"});
}

TEST_F(ReelTrain, PredictsQuantitiesInTheirOwnUnits) {
  const Summary trained = summary(on_fruit + "--target price --out run");
  EXPECT_TRUE(std::isnan(trained.at("test_accuracy")));
  EXPECT_LT(trained.at("test_rmse"), 20);
  EXPECT_GT(trained.at("test_r2"), 0.99);

  folder.write("new.csv", "weight,colour,fruit\n210,green,apple\n");
  const Result result = predict("run new.csv");
  ASSERT_THAT(result.out, StartsWith("prediction\n"));
  EXPECT_NEAR(std::stod(result.out.substr(11)), 1625, 30);
}

TEST_F(ReelTrain, EveryLossLearnsClasses) {
  for (const char* flags :
       {"--loss bce", "--loss mse", "--model 'linear(16) relu linear(3) softmax' --loss mse"}) {
    program = REEL_TRAIN;
    const Summary trained = summary(on_fruit + flags + " --lr 0.01 --out run --overwrite");
    EXPECT_EQ(trained.at("test_accuracy"), 1) << flags;
    EXPECT_THAT(predict("run fruit.csv").err, HasSubstr("accuracy 1 ")) << flags;
  }
  program = REEL_TRAIN;
  const std::string two = on_fruit + "--target colour --model 'linear(1)' --lr 0.2 --out two";
  EXPECT_EQ(summary(two).at("test_accuracy"), 1);
  EXPECT_THAT(predict("two fruit.csv").out, StartsWith("prediction,green,red\nred,"));
}

TEST_F(ReelTrain, RefusesAModelThatDoesNotSuitTheData) {
  const std::string known = on_fruit + "--ignore id ";
  expect_failure(known + "--model 'linear(2)'", {"3 classes", "linear(classes)"});
  expect_failure(known + "--model small-cnn", {"small-cnn", "--input-shape"});
  expect_failure(known + "--model resnet", {"resnet", "alexnet"});
  expect_failure(known + "--target price --loss cross-entropy", {"--task"});
  expect_failure(known + "--target size", {"--target", "'size'", "'weight'"});
  expect_failure(known + "--memory-limit 64KiB", {"memory", "64"});
  expect_failure("--data absent.csv", {"absent.csv"});
  expect_failure("--data fake --model 'linear(3)'", {"--input-shape"});
  EXPECT_FALSE(exists("runs"));
}

TEST_F(ReelTrain, ItsConfigurationRepeatsARun) {
  summary(on_fruit + "--ignore id price --separator , --header yes --epochs 2 --seed 3 --out a");
  summary("--config a/config.toml --threads 1 --out b");
  EXPECT_EQ(folder.read("a/model.safetensors"), folder.read("b/model.safetensors"));
}

TEST_F(ReelTrain, FlattensAndReshapesArrays) {
  save_npy(folder / "x.npy", counting({20, 64}));
  save_npy(folder / "y.npy", Tensor::from<std::int64_t>({3, 5, 3, 5, 3, 5, 3, 5, 3, 5,  //
                                                         3, 5, 3, 5, 3, 5, 3, 5, 3, 5}));
  const std::string brief = "--steps 2 --no-plots ";
  summary(brief + "--data x.npy --labels y.npy --input-shape 1,8,8 --flip --out square");
  EXPECT_THAT(folder.read("stderr"), HasSubstr("model: cnn"));
  EXPECT_EQ(summary(brief + on_images + "--model 'linear(classes)' --out flat").at("parameters"),
            387);
  expect_failure("--data x.npy", {"x.npy", "--labels"});

  EXPECT_THAT(predict("square x.npy").out, StartsWith("prediction,3,5\n"));
  EXPECT_THAT(predict("flat '" + fixtures + "data.safetensors'").err, HasSubstr("on 44 labelled"));
  expect_failure("flat x.npy", {"x.npy", "[64]", "[2, 8, 8]"});
}

TEST_F(ReelTrain, WarnsOfBytesThatAreOnlyZeroAndOne) {
  save_npy(folder / "y.npy", Tensor::from<std::int64_t>({0, 1, 0, 1}));
  for (const std::uint8_t white : {1, 255}) {
    save_npy(folder / "x.npy", Tensor::from<std::uint8_t>({0, white, 0, white}, {4, 1}));
    summary("--data x.npy --labels y.npy --steps 1 --no-plots");
    EXPECT_EQ(folder.read("stderr").find("only 0 and 1") != std::string::npos, white == 1);
  }
}

TEST_F(ReelTrain, TrainsOnFakeDataAndProfiles) {
  const Summary result = summary("--data fake --model digits-mlp --no-plots --profile --out run");
  EXPECT_EQ(result.at("parameters"), 13'924);
  EXPECT_EQ(result.at("samples_seen"), 6400);
  EXPECT_THAT(folder.read("run/profile.txt"), HasSubstr("linear"));
  EXPECT_THAT(folder.read("run/trace.json"), HasSubstr("linear"));
}

TEST_F(ReelTrain, TwentyStepsOfMomentumSgdAgreeWithPyTorch) {
  summary(on_images + "--init '" + fixtures +
          "before.safetensors' --model 'conv(4, padding=1) "
          "batchnorm relu maxpool(2) conv(6) batchnorm relu avgpool(2) flatten linear(classes)' "
          "--no-shuffle --test-ratio 0 --steps 20 --batch-size 8 --optimizer sgd --lr 0.05 "
          "--momentum 0.9 --weight-decay 1e-3 --no-plots --out run");
  const TensorFile expected = load_safetensors(fixtures + "after.safetensors");
  const TensorFile saved = load_safetensors(folder / "run/model.safetensors");
  ASSERT_EQ(saved.tensors.size(), expected.tensors.size());
  for (const auto& [name, tensor] : expected.tensors) {
    EXPECT_EQ(saved.tensors.at(name).shape(), tensor.shape()) << name;
    EXPECT_THAT(values_of(saved.tensors.at(name)), are(values_of(tensor), 1e-4)) << name;
  }
}

TEST_F(ReelTrain, AKilledRunResumesToTheSameBits) {
  const std::string flags =
      on_images +
      "--model 'conv(4) batchnorm relu dropout(0.2) flatten linear(classes)' --flip "
      "--batch-size 8 --steps 900 --schedule cosine --threads 1 --no-plots --resume ";
  summary(flags + "--out whole");

  // Each time, once it has written a checkpoint of its own.
  const std::string kill = fmt::format(
      "cd '{}'; touch started; '" REEL_TRAIN
      "' {} --checkpoint-every 7 --out cut >log 2>&1 & "
      "while kill -0 $! && [ -z \"$(find cut/checkpoint.safetensors -newer started)\" ]; "
      "do sleep 0.002; done 2>/dev/null; kill -KILL $! 2>/dev/null; wait",
      folder.path().string(), flags);
  // NOLINTNEXTLINE(bugprone-command-processor): a user's shell is what is tested
  for (int i = 0; i < 3; ++i) ASSERT_EQ(std::system(kill.c_str()), 0);

  EXPECT_GT(summary(flags + "--out cut").at("resumed_steps"), 0);
  EXPECT_EQ(folder.read("cut/model.safetensors"), folder.read("whole/model.safetensors"));
  EXPECT_EQ(folder.read("cut/metrics.csv"), folder.read("whole/metrics.csv"));
  expect_failure(flags + "--out cut --lr 0.5", {"lr", "0.5"});
  expect_failure(flags + "--out cut --test-ratio 0.5", {"data"});
}

}  // namespace
}  // namespace reel::testing
