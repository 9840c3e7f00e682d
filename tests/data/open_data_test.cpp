// What open_data and open_new_data must carry from one set of rows, or one run, to the next.
#include <numeric>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reel/data/open.h"
#include "reel/data/registered.h"
#include "reel/io/safetensors.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

// Ten visits of each patient. A row's input is its number.
class PatientVisits final : public Dataset {
 public:
  std::int64_t size() const override { return 200; }
  std::optional<std::int64_t> group_of(std::int64_t row) const override { return row / 10; }
  Batch empty_batch(std::int64_t count, Device device) const override {
    return {Tensor::empty({count, 1}, {.device = device}),
            Tensor::empty({count, 1}, {.device = device})};
  }

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    std::ranges::copy(rows, batch.x.data<float>());
    std::ranges::copy(rows, batch.y.data<float>());
  }
};

std::string sizes_and_colours(int first) {
  std::string text = "size,colour,kind\n";
  for (int row = first; row < first + 100; ++row) {
    text += fmt::format("{},{},{}\n", row * 37 % 1009 + 0.5, row % 3 == 0 ? "red" : "blue",
                        row % 2 == 0 ? "a" : "b");
  }
  return text;
}

TEST(OpenData, KeepsTheGroupsOfRegisteredDataTogether) {
  register_data("visits",
                [](const auto&) { return StoredData{.train = std::make_shared<PatientVisits>()}; });
  const TrainingData data = open_data("visits");
  std::vector<std::int64_t> rows(data.test->size());
  std::iota(rows.begin(), rows.end(), 0);
  std::set<std::int64_t> patients;
  for (const float row : data.test->batch(rows).x.to_vector())
    patients.insert(std::lround(row) / 10);
  EXPECT_EQ(data.test->size(), 40);
  EXPECT_EQ(patients.size(), 4);
}

TEST(OpenData, WarnsOfTestRowsThatAreTrainedOnThoughTheyHaveCategories) {
  const testing::TempFolder folder;
  const auto warnings = [&](int first) {
    return open_data(folder.write("train.csv", sizes_and_colours(0)),
                     {.test_data = folder.write("test.csv", sizes_and_colours(first))})
        .report.warnings;
  };
  const auto overlap = ::testing::Contains(::testing::HasSubstr("training rows too"));
  EXPECT_THAT(warnings(50), overlap);
  EXPECT_THAT(warnings(100), ::testing::Not(overlap));
}

TEST(OpenData, RemembersAMissingWordThatCameWithInit) {
  const testing::TempFolder folder;
  const auto file = folder.write("train.csv", sizes_and_colours(0));
  const TrainingData first = open_data(file);
  const Shape input{first.train->empty_batch(1, {}).x.size(1)};
  DataOptions options{.init = DataSchema{.input = input,
                                         .preprocessing = first.preprocessing,
                                         .class_names = first.class_names}};
  options.read.table.missing = {"-999"};
  const TrainingData second = open_data(file, options);
  const NewData fresh = open_new_data(folder.write("new.csv", "size,colour\n-999,red\n,red\n"),
                                      input, second.preprocessing, second.class_names);
  const Tensor x = fresh.rows->batch(std::vector<std::int64_t>{0, 1}).x;
  EXPECT_EQ(x.select(0, 0).to_vector(), x.select(0, 1).to_vector());
}

TEST(OpenData, PredictsATestSetThatHasNoLabels) {
  const testing::TempFolder folder;
  const RandomStream random(0);
  save_safetensors(folder / "a.safetensors", {{{"x_train", normal({30, 4}, 0, 1, random / 0)},
                                               {"y_train", randint({30}, 0, 2, random / 1)},
                                               {"x_test", normal({7, 4}, 0, 1, random / 2)}}});
  const TrainingData data = open_data(folder / "a.safetensors");
  EXPECT_EQ(open_new_data(folder / "a.safetensors", {4}, data.preprocessing, data.class_names)
                .rows->size(),
            7);
}

TEST(OpenData, RefusesANegativeShareOfAText) {
  const testing::TempFolder folder;
  const auto file = folder.write("a.txt", std::string(5000, 'a'));
  EXPECT_THAT([&] { open_data(file, {.task = Task::language, .test_ratio = -0.5}); },
              testing::fails_with("ratio"));
}

}  // namespace
}  // namespace reel
