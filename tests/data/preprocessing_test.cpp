// New data means to a model what its training data did.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "reel/io/safetensors.h"
#include "reel/kernels/tensors.h"

#include "all_rows.h"
#include "opened_table.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::vector<double> inputs_of(const Dataset& rows) { return values_of(all_rows(rows).x); }

class Preprocessed : public OpenedTable {
 protected:
  // The inputs are (size - 3) / 2, age / 100 - 2, and blue, red, total.
  const TrainingData pets =
      open("size,age,colour,kind\n1,100,red,cat\n1,300,blue,dog\n5,100,total,dog\n5,300,red,cat\n",
           {.test_ratio = 0});
  const DataOptions from_pets{.test_ratio = 0, .init = schema_of(pets)};
};

TEST_F(Preprocessed, EveryRowGetsAnAnswer) {
  const auto sizes = [&](const std::string& rows) {
    return values_of(all_rows(*reopen(pets, rows).rows).x.select(1, 0));
  };
  const std::string header = "size,age,colour\n";
  EXPECT_THAT(sizes(header + ",,\n1,100,red\n,,\n\n5,100,red\n,,\n"), are({0, -1, 0, 1, 0}));
  EXPECT_THAT(sizes("size\tage\tcolour\n1\t100\tred\n\t\t\n5\t100\tred\n"), are({-1, 0, 1}));
  EXPECT_THAT(sizes(",,\n1,100,red\n5,100,red\n"), are({0, -1, 1}));
  EXPECT_THAT(sizes("colour,size,age\nred,1,100\ntotal,5,100\n"), are({-1, 1}));
  EXPECT_THAT(sizes(header + "1,100,red\n5,100,red\nTotal,200,\n"), are({-1, 1}));
  EXPECT_THAT(sizes("colour,size,age\nred,1,100\nred,1,100\nred,5,100\nTotal,7,300\n"),
              are({-1, -1, 1}));

  const TrainingData line = open("x,y\n1,a\n3,b\n", {.test_ratio = 0});
  EXPECT_THAT(inputs_of(*reopen(line, "x\n1\n\n\n\"\"\n3\n\n").rows), are({-1, 0, 0, 0, 1}));
}

TEST_F(Preprocessed, FarValuesAreClampedAndNamed) {
  const NewData data = reopen(pets, "size,age,colour\n5.5,200,red\n500,-9000,red\n");
  EXPECT_THAT(inputs_of(*data.rows), are({1.25, 0, 0, 1, 0, 1.5, -1.5, 0, 1, 0}));
  EXPECT_THAT(data.report.warnings,
              ElementsAre(HasSubstr("new.csv:3: column 'size' has '500', far outside the training "
                                    "rows' 1 to 5"),
                          HasSubstr("column 'age'")));
}

TEST_F(Preprocessed, AConstantColumnHasNoEffect) {
  const TrainingData data = open("pool,x,y\n7,1,a\n7,3,b\n", {.test_ratio = 0});
  const NewData fresh = reopen(data, "pool,x\n480,3\n");
  EXPECT_THAT(inputs_of(*fresh.rows), are({0, 1}));
  EXPECT_THAT(fresh.report.warnings, ElementsAre(HasSubstr("was always 7 in training")));
}

TEST_F(Preprocessed, FineTuningKeepsScalesCategoriesAndClasses) {
  const TrainingData data =
      open("kind,colour,age,size\ndog,red,200,9\ndog,green,300,3\n", from_pets);
  EXPECT_THAT(inputs_of(*data.train), are({3, 0, 0, 1, 0, 0, 1, 0, 0, 0}));
  EXPECT_THAT(values_of(all_rows(*data.train).y), are({1, 1}));
  EXPECT_EQ(data.class_names, pets.class_names);
  EXPECT_THAT(reopen(data, "size,age,colour\n9,100,red\n1,100,red\n").report.warnings, IsEmpty());
}

TEST_F(Preprocessed, FineTuningPutsANewClassInThePlaceOfAnAbsentOne) {
  const std::string text = "size,age,colour,kind\n1,100,red,dog\n5,100,red,fox\n";
  EXPECT_THAT(open(text, from_pets).class_names, ElementsAre("fox", "dog"));
  EXPECT_THAT([&] { open(text + "1,100,red,cat\n", from_pets); }, fails_with("'fox'", "classes"));
}

TEST_F(Preprocessed, FineTuningScalesAnotherQuantityAnew) {
  const TrainingData first = open("x,y\n0,1.5\n1,3.5\n", {.test_ratio = 0});
  const DataOptions later{.test_ratio = 0, .init = schema_of(first)};
  EXPECT_EQ(target_scale(open("x,y\n0,2.5\n1,4.5\n", later).preprocessing).mean, 2.5);
  EXPECT_EQ(target_scale(open("x,y\n0,1500\n1,3500\n", later).preprocessing).mean, 2500);
}

TEST_F(Preprocessed, FineTuningRefusesAnotherReading) {
  DataOptions options = from_pets;
  EXPECT_THAT([&] { open("size,colour,kind\n1,red,dog\n", options); },
              fails_with("lacks", "'age'"));
  options.columns.ignore = {"age"};
  EXPECT_THAT([&] { open("size,age,colour,kind\n1,100,red,dog\n", options); },
              fails_with("takes numbers from column 'age'"));
}

TEST_F(Preprocessed, ColumnsWithoutNamesAreToldByTheirValues) {
  const auto table = [](int scale) {
    return lines(8, [&](int i) {
      return fmt::format("{},{},{},{}", i, scale + i % 2 * 2, scale * scale + i / 4 * 2, i % 2);
    });
  };
  const DataOptions options{.columns = {.ignore = {"1"}}, .test_ratio = 0};
  const TrainingData data = open(table(100), options);
  EXPECT_THAT(inputs_of(*reopen(data, "102,10000,1\n").rows), are({1, -1}));
  EXPECT_THAT(inputs_of(*reopen(data, "77,102,10000\n").rows), are({1, -1}));
  EXPECT_THAT([&] { reopen(data, "10000,102\n"); }, fails_with("column 1 looks like", "column 3"));

  const TrainingData alike = open(table(0), options);
  EXPECT_THAT([&] { reopen(alike, "2,0,1\n"); }, fails_with("ambiguous"));
}

class ArrayScales : public ::testing::Test {
 protected:
  std::filesystem::path file(const std::vector<float>& x, DType dtype) const {
    const std::filesystem::path path = folder / "a.safetensors";
    save_safetensors(path, {{{"x", cast(Tensor::from(x, {2, 2}), dtype)},
                             {"y", Tensor::from<std::int64_t>({0, 1}, {2})}}});
    return path;
  }
  TrainingData open(const std::vector<float>& x, DType dtype) const {
    return open_data(file(x, dtype), {.test_ratio = 0});
  }
  NewData reopen(const TrainingData& data, const std::vector<float>& x, DType dtype) const {
    return open_new_data(file(x, dtype), data.input, data.preprocessing, data.class_names);
  }

  const std::vector<float> levels{0, 51, 102, 255}, shares{0, 0.2F, 0.4F, 1};
  TempFolder folder;
};

TEST_F(ArrayScales, TheSameNumbersGiveTheSameInputs) {
  for (const DType trained : {DType::uint8, DType::float32, DType::int64}) {
    const TrainingData data = open(levels, trained);
    for (const DType given : {DType::uint8, DType::float32, DType::int64}) {
      EXPECT_EQ(inputs_of(*reopen(data, levels, given).rows), inputs_of(*data.train));
      const DataOptions later{.test_ratio = 0, .init = schema_of(data)};
      EXPECT_EQ(inputs_of(*open_data(file(levels, given), later).train), inputs_of(*data.train));
    }
  }
  const TrainingData bits = open({0, 1, 1, 0}, DType::float32);
  EXPECT_THAT(inputs_of(*reopen(bits, {1, 0, 0, 1}, DType::uint8).rows), are({1, 0, 0, 1}));
}

TEST_F(ArrayScales, BytesAndSharesAreTheSameImages) {
  const std::vector<double> expected(shares.begin(), shares.end());
  EXPECT_EQ(inputs_of(*reopen(open(levels, DType::uint8), shares, DType::float32).rows), expected);
  EXPECT_EQ(inputs_of(*reopen(open(shares, DType::float32), levels, DType::uint8).rows), expected);
}

TEST_F(ArrayScales, OtherUnitsAreClampedAndNamed) {
  const NewData data =
      reopen(open({0.5, 0, 1.5, 400}, DType::float32), {1, 0, 51, 9}, DType::float32);
  EXPECT_THAT(inputs_of(*data.rows), are({1, 0, 1.75, 9}));
  EXPECT_THAT(data.report.warnings, ElementsAre(HasSubstr("column 1 goes from 1 to 51")));

  const NewData tokens = reopen(open({0, 0, 0, 40}, DType::int64), {9, 0, 900, 0}, DType::int64);
  EXPECT_THAT(inputs_of(*tokens.rows), are({9, 0, 50, 0}));
}

}  // namespace
}  // namespace reel::testing
