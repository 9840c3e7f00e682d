// No held-out row may give itself away: by a copy, its group, its number or an earlier run.
#include "reel/data/split.h"

#include <algorithm>
#include <set>

#include "reel/chess/games.h"
#include "reel/data/subset.h"
#include "reel/io/safetensors.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

#include "all_rows.h"
#include "opened_table.h"
#include "support/errors.h"
#include "support/noise.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Le;
using Samples = std::set<std::vector<double>>;
using Splits = OpenedTable;

// The different ones, by their first `width` numbers.
Samples samples_of(const Dataset& data, std::int64_t width = 0) {
  const std::vector<double> x = values_of(all_rows(data).x);
  const std::int64_t each = std::ssize(x) / data.size();
  Samples samples;
  for (auto row = x.begin(); row != x.end(); row += each) {
    samples.emplace(row, row + (width > 0 ? width : each));
  }
  return samples;
}

std::int64_t shared(const Dataset& one, const Dataset& other, std::int64_t width = 0) {
  const Samples first = samples_of(one, width);
  return std::ranges::count_if(samples_of(other, width),
                               [&](const auto& sample) { return first.contains(sample); });
}

void expect_apart(const TrainingData& data, std::int64_t width = 0) {
  EXPECT_EQ(shared(*data.train, *data.test, width), 0);
  EXPECT_EQ(shared(*data.train, *data.validation, width), 0);
  EXPECT_EQ(shared(*data.validation, *data.test, width), 0);
}

TEST_F(Splits, HoldOutValidationRowsBesideTheSameTestRows) {
  const std::string text = noise_table(noise_rows(200));
  const TrainingData plain = open(text);
  const TrainingData data = open(text, {.validation_ratio = 0.1});
  EXPECT_EQ(plain.validation, nullptr);
  EXPECT_EQ(data.train->size(), 140);
  EXPECT_EQ(data.validation->size(), 20);
  EXPECT_EQ(data.held_out, 60);
  EXPECT_EQ(dynamic_cast<const Subset&>(*data.test).rows(),
            dynamic_cast<const Subset&>(*plain.test).rows());
  expect_apart(data);
  EXPECT_THAT([&] { open(text, {.test_ratio = 0.5, .validation_ratio = 0.5}); },
              fails_with("leave no rows"));
}

TEST_F(Splits, RefuseToValidateOnTheTestSet) {
  const auto other = folder.write("other.csv", noise_table(noise_rows(30, 1)));
  const std::string text = noise_table(noise_rows(100));
  EXPECT_EQ(open(text, {.validation_data = other}).validation->size(), 30);
  EXPECT_THAT([&] { open(text, {.test_data = other, .validation_data = other}); },
              fails_with("is the test set too"));
  EXPECT_THAT(open(text, {.test_data = other}).report.warnings, IsEmpty());
  EXPECT_THAT(open(text, {.test_data = folder / "t.csv"}).report.warnings,
              Contains(HasSubstr("100% of the test rows are training rows")));
}

TEST_F(Splits, KeepCopiesTogetherWhateverTheirIdentifiers) {
  const std::vector<std::string> rows = noise_rows(100);
  std::string text = "id," + noise_header;
  for (int i = 0; i < 300; ++i) text += fmt::format("{},{}", i, rows[i % 100]);
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const TrainingData data = open(text, {.validation_ratio = 0.1, .seed = seed});
    expect_apart(data);
    EXPECT_EQ(data.test->size(), 60);
    EXPECT_EQ(data.validation->size(), 30);
  }
  const TrainingData old = open(text, {.version = 1});
  EXPECT_GT(shared(*old.train, *old.test), 30);
}

TEST_F(Splits, HoldOutNoGroupThatWouldBeMostOfTheScore) {
  std::vector<std::string> rows = noise_rows(200);
  rows.resize(300, std::string(rows[0]));
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_EQ(samples_of(*open(noise_table(rows), {.seed = seed}).test).size(), 60);
  }
}

TEST_F(Splits, KeepCopiesOfArraysTogether) {
  for (const Shape& shape : {Shape{50, 6}, Shape{50, 1, 4, 4}}) {
    const Tensor x = uniform(shape, 0, 1, RandomStream(1));
    std::vector<std::int64_t> rows(200);
    for (int i = 0; i < 200; ++i) rows[i] = i % 50;
    const TensorDataset once(x, zeros({50}, {DType::int64}));
    const Subset copies(once, rows);
    const RowSplit split = split_rows(copies, 0.2);
    EXPECT_EQ(split.test.size(), 40);
    EXPECT_EQ(shared(Subset(copies, split.train), Subset(copies, split.test)), 0);
  }
}

TEST_F(Splits, TakeRepeatsAsChanceWhereFewRowsArePossible) {
  const TrainingData data = open("deck,sex,adult,lived\n" + lines(480, [](int i) {
                                   return fmt::format("d{},{},{},{}", i % 4, i / 4 % 2, i / 8 % 2,
                                                      i % 3 == 0 ? "yes" : "no");
                                 }));
  EXPECT_EQ(data.test->size(), 96);
  EXPECT_EQ(samples_of(*data.train).size(), 16);
  EXPECT_EQ(shared(*data.train, *data.test), samples_of(*data.test).size());
}

TEST_F(Splits, KeepGroupsTogetherAndLeaveTheirColumnOut) {
  // The first input tells the patient.
  const std::string text = "height,pulse,ill,patient\n" + lines(300, [](int i) {
                             return fmt::format("{}.5,{}.25,{},p{}", i % 30, i * 37 % 101,
                                                i % 30 < 15 ? "yes" : "no", i % 30);
                           });
  const TrainingData data = open(text, {.columns = {.group = "patient"}, .validation_ratio = 0.2});
  EXPECT_EQ(data.input, Shape{2});
  EXPECT_EQ(data.test->size(), 60);
  expect_apart(data, 1);

  const RowSplit again = split_rows(*data.train, 0.5);
  EXPECT_EQ(shared(Subset(data.train, again.train), Subset(data.train, again.test), 1), 0);
}

TEST_F(Splits, LeaveEveryClassATrainingRow) {
  const std::string text =
      "x,site,y\n" + lines(60, [](int i) {
        return fmt::format("{}.5,s{},{}", i * 7 % 60, i % 3, i == 4 ? "rare" : "common");
      });
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const TrainingData data = open(text, {.columns = {.group = "site"}, .seed = seed});
    EXPECT_EQ(data.test->size(), 20);
    EXPECT_THAT(values_of(all_rows(*data.train).y), Contains(1));
  }
}

TEST_F(Splits, LeaveOutSerialNumbers) {
  const auto table = [](auto number) {
    return "case,x,y\n" + lines(100, [&](int i) {
             return fmt::format("{},{}.5,{}", number(i), i * 7 % 13, i < 50 ? "ill" : "well");
           });
  };
  const std::string rising = table([](int i) { return 1000 + 97 * i + i * i % 50; });
  EXPECT_THAT(open(rising).report.warnings, Contains(HasSubstr("'case' is left out")));
  EXPECT_EQ(open(rising).input, Shape{1});
  EXPECT_EQ(open(table([](int i) { return 90'000 - 311 * i; })).input, Shape{1});
  EXPECT_EQ(open(table([](int i) { return i / 50 * -20'000 + 311 * i; })).input, Shape{1});
  EXPECT_EQ(open(table([](int i) { return i * 37 % 100; })).input, Shape{1});  // shuffled
  EXPECT_EQ(open(rising + rising.substr(rising.find('\n') + 1)).input, Shape{1});

  EXPECT_EQ(open(rising, {.columns = {.numeric = {"case"}}}).input, Shape{2});
  EXPECT_EQ(open(rising, {.version = 1}).input, Shape{2});
  EXPECT_EQ(open(table([](int i) { return 20 + i / 3; })).input, Shape{2});  // sorted by age
  EXPECT_EQ(open(table([](int i) { return i % 24; })).input, Shape{2});
  EXPECT_EQ(open(table([](int i) { return i * 7919 % 100'003 * 613 % 100'003; })).input, Shape{2});
}

TEST_F(Splits, KeepAMeasurementByWhichTheFileIsSorted) {
  const auto inputs = [&](auto target) {
    const auto line = [&](int i) {
      return fmt::format("{},{}.5,{}", 900 + 713 * i + i * i % 400, i * 7 % 13, target(i));
    };
    return open("income,x,y\n" + lines(100, line)).input;
  };
  EXPECT_EQ(inputs([](int i) { return i + i * 17 % 40 > 70 ? "yes" : "no"; }), Shape{2});
  EXPECT_EQ(inputs([](int i) { return i + i * 17 % 5 + 0.5; }), Shape{2});
  EXPECT_EQ(inputs([](int i) { return i * i + 0.5; }), Shape{1});  // sorted by the target itself
}

TEST_F(Splits, TellCopiesOfCategoriesFromChance) {
  const std::string rows = lines(300, [](int i) {
    const int cell = i * 337 % 1000;
    return fmt::format("a{},b{},c{},{}", cell % 10, cell / 10 % 10, cell / 100, i % 2);
  });
  const TrainingData data = open("a,b,c,y\n" + rows + rows + rows);
  EXPECT_EQ(shared(*data.train, *data.test), 0);
}

TEST_F(Splits, RememberAnEarlierModelsGroups) {
  const auto visits = [](int year, int first_patient) {
    return "height,pulse,patient,ill\n" + lines(2000, [&](int i) {
             return fmt::format("{}.5,{}.25,p{},{}", i % 20, year + i, first_patient + i % 20,
                                i % 2);
           });
  };
  const TrainingData first = open(visits(0, 0), {.columns = {.group = "patient"}});
  const DataOptions later{.seed = 3, .init = schema_of(first)};
  EXPECT_EQ(samples_of(*open(visits(5000, 0), later).test, 1), samples_of(*first.test, 1));
  EXPECT_FALSE(open(visits(5000, 100), later).is_known);
}

TEST_F(Splits, MakeThoseOfVersionOneAgain) {
  std::vector<std::string> rows = noise_rows(200);
  rows.push_back(rows.front());
  const TrainingData old = open(noise_table(rows), {.test_ratio = 0.1, .seed = 5, .version = 1});
  DataSchema schema = schema_of(old);
  schema.split_seed = 5;
  schema.test_ratio = 0.1;
  const TrainingData later = open(noise_table(rows), {.init = schema});
  EXPECT_THAT(later.test->size(), Ge(19));
  EXPECT_EQ(shared(*later.test, *old.train), 0);
}

TEST_F(Splits, KeepAnEarlierModelsSplit) {
  std::vector<std::string> rows = noise_rows(400);
  const TrainingData first = open(noise_table(rows), {.validation_ratio = 0.1});
  const DataOptions later{.validation_ratio = 0.1, .seed = 7, .init = schema_of(first)};
  std::ranges::reverse(rows);
  const TrainingData same = open(noise_table(rows), later);
  EXPECT_EQ(samples_of(*same.test), samples_of(*first.test));
  EXPECT_EQ(samples_of(*same.validation), samples_of(*first.validation));
  EXPECT_EQ(same.preprocessing, first.preprocessing);

  for (const std::string& row : noise_rows(400, 1)) rows.push_back(row);
  const TrainingData grown = open(noise_table(rows), later);
  EXPECT_EQ(grown.test->size(), 160);
  EXPECT_EQ(shared(*grown.test, *first.train) + shared(*grown.test, *first.validation), 0);
  EXPECT_EQ(shared(*grown.validation, *first.train), 0);

  const TrainingData third = open(noise_table(rows), {.seed = 8, .init = schema_of(grown)});
  EXPECT_EQ(samples_of(*third.test), samples_of(*grown.test));
}

TEST_F(Splits, ShareWhatAnEarlierModelHasLeft) {
  const std::string text = noise_table(noise_rows(200));
  const TrainingData first = open(text);
  const TrainingData later = open(text, {.validation_ratio = 0.2, .init = schema_of(first)});
  EXPECT_EQ(shared(*later.test, *first.test), 20);
  EXPECT_EQ(shared(*later.validation, *first.test), 20);

  const DataOptions after_all{.init = schema_of(open(text, {.test_ratio = 0}))};
  EXPECT_EQ(open(text, after_all).test, nullptr);
  EXPECT_THAT(open(text, after_all).report.warnings, Contains(HasSubstr("has seen all rows")));
  EXPECT_THAT(open(text, {.validation_ratio = 0.1, .init = after_all.init}).report.warnings,
              Contains(HasSubstr("trained on the validation rows")));
  EXPECT_EQ(open(noise_table(noise_rows(200, 1)), after_all).test->size(), 40);
}

TEST_F(Splits, PreferTheTrainingArraysToTheWhole) {
  const Tensor x = uniform({10, 3}, 0, 1, RandomStream(0));
  const Tensor y = Tensor::from<std::int64_t>({0, 1, 0, 1, 0, 1, 0, 1, 0, 1}, {10});
  const auto file = folder / "all.safetensors";
  save_safetensors(file, {{{"x", x},
                           {"y", y},
                           {"x_train", x.slice(0, 0, 6)},
                           {"y_train", y.slice(0, 0, 6)},
                           {"x_test", x.slice(0, 6, 10)},
                           {"y_test", y.slice(0, 6, 10)}}});
  const TrainingData data = open_data(file);
  EXPECT_EQ(data.train->size(), 6);
  EXPECT_THAT(data.report.warnings, Contains(HasSubstr("passed over the arrays 'x', 'y'")));
  EXPECT_EQ(open_data(file, {.version = 1}).train->size(), 10);
}

TEST(GameSplits, KeepCopiesTogetherAndSeenGamesOut) {
  chess::Games games = chess::random_games(40, 0);
  games.append(games);
  const auto are_apart = [](const chess::Games& one, const chess::Games& other) {
    for (std::int64_t i = 0; i < one.game_count() * other.game_count(); ++i) {
      if (std::ranges::equal(one.game(i % one.game_count()), other.game(i / one.game_count())))
        return false;
    }
    return true;
  };
  const auto [train, test] = split_by_game(games, 0.25, 0);
  EXPECT_THAT(test.game_count(), AllOf(Ge(20), Le(21)));
  EXPECT_TRUE(are_apart(train, test));
  EXPECT_EQ(split_by_game(games, 0.25, 1, with_seen_games("", train, test)).test, test);
}

}  // namespace
}  // namespace reel::testing
