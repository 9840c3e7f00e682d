// Files that are well formed, but say what no writer would.
#include <limits>

#include "reel/kernels/tensors.h"

#include "formats/sample_copy.h"

namespace reel {
namespace {

using testing::fails_with;
using Damage = testing::SampleCopy;

const std::string model = "model-v1.safetensors";
const std::string checkpoint = "checkpoint-v1.safetensors";

TEST_F(Damage, ACountInAModelMustBeAWholeNumber) {
  for (const std::string number : {"1.5", "1e300", "18446744073709551615", "true"}) {
    EXPECT_THAT([&] { load_model(changed(model, "classes", number)); },
                fails_with(model, "'classes'", "whole number"));
    EXPECT_THAT([&] { load_model(changed(model, "input_shape", "[" + number + "]")); },
                fails_with(model, "'input_shape'", "whole number"));
    const std::string table = R"({"missing":[],"columns":[],"target":)" + number + "}";
    EXPECT_THAT([&] { target_scale({{"table", table}}); }, fails_with("whole number"));
  }
}

TEST_F(Damage, AHistoryIsNotMended) {
  const auto with_series = [&](const std::string& series) {
    return resuming(changed(checkpoint, "history", R"({"version":1,"series":[)" + series + "]}"));
  };
  EXPECT_THAT(with_series(R"({"name":"a","steps":[1.5],"values":["0"]})"),
              fails_with(checkpoint, "whole number"));
  EXPECT_THAT(with_series(R"({"name":"a","steps":[9223372036854775807],"values":["0"]})"),
              fails_with("too large"));
  EXPECT_THAT(with_series(R"({"name":"a","steps":[1],"values":["0","0"]})"),
              fails_with("1 steps and 2 values"));
  EXPECT_THAT(with_series(R"({"name":"a","steps":[1],"values":["0"]},)"
                          R"({"name":"a","steps":[2],"values":["0"]})"),
              fails_with("'a' twice"));
}

TEST_F(Damage, ACheckpointsTensorsAreNotConverted) {
  const TensorFile good = load_safetensors(samples::path_of(checkpoint));
  for (const auto& [name, tensor] : good.tensors) {
    EXPECT_THAT(resuming(changed(checkpoint, name, cast(tensor, DType::int32))),
                fails_with(checkpoint, name, "is int32"));
  }
}

TEST_F(Damage, ACheckpointsCountsLeaveRoomToCountOn) {
  const TensorFile good = load_safetensors(samples::path_of(checkpoint));
  for (const char* name :
       {"optimizer.counts", "model.1.num_batches_tracked", "training_state.3.step"}) {
    const Tensor counts = clone(good.tensors.at(name));
    *counts.data<std::int64_t>() = std::numeric_limits<std::int64_t>::max();
    EXPECT_THAT(resuming(changed(checkpoint, name, counts)), fails_with(name, "has counted to"));
  }
}

TEST_F(Damage, AJournalHoldsOnlyWhatAWorkerCouldWrite) {
  struct Case {
    int entry;
    const char *from, *to, *cause;
  };
  const Case cases[] = {
      {1, R"(,"version":1)", "", "no version"},
      {1, R"("version":1)", R"("version":0)", "version is 0"},
      {1, R"("define")", R"("retry")", "before the sweep's definition"},
      {1, R"("repeats":1)", R"("repeats":1e300)", "whole number"},
      {1, R"("seed":0)", R"("seed":-1)", "seed"},
      {1, R"("values":["0","0.5"])", R"("low":1,"high":0,"log":false,"integer":false)", "rise"},
      {2, R"(["0"])", R"(["7"])", "do not fit"},
      {2, R"(["0"])", R"(["0","0"])", "do not fit"},
      {2, R"("worker":")", R"("worker":"../)", "cannot name a worker"},
      {3, R"("inf")", R"("nan")", "stop after nan"},
      {3, R"("repeat":0)", R"("repeat":1)", "repeat 1"},
      {3, R"("seconds":)", R"("seconds":-1,"was":)", "-1 seconds"},
      {4, R"("run_num":2)", R"("run_num":1)", "not the next"},
      {5, "2.25", R"("2,25")", "expected a number"},
      {5, R"("event":"finish")",
       R"("event":"define","version":1,"command":[],"append":true,"objective":"loss",)"
       R"("maximize":false,"search":"grid","seed":0,"repeats":1,"settings":[])",
       "does not extend"},
  };
  for (const auto& [entry, from, to, cause] : cases) {
    EXPECT_THAT(sweeping_with(entry, from, to),
                fails_with(std::to_string(entry) + ".json is damaged", cause));
  }
}

}  // namespace
}  // namespace reel
