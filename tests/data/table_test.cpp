#include <array>
#include <cmath>
#include <fstream>
#include <numeric>

#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <fmt/format.h>

#include "reel/data/open.h"

#include "all_rows.h"
#include "opened_table.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Tables : public OpenedTable {
 protected:
  TrainingData open_whole(std::string_view text, DataOptions options = {}) const {
    if (!options.test_ratio) options.test_ratio = 0;
    return OpenedTable::open(text, options);
  }
  auto opening(const std::string& text, const DataOptions& options = {}) const {
    return [this, text, options] { open_whole(text, options); };
  }

  // The number that a cell is read as, beside a 0 and a 1 that show the scale.
  double number(const std::string& cell, const TableFormat& format = {}) const {
    const TrainingData data =
        open_whole("x\ty\n0\ta\n1\tb\n" + cell + "\ta\n", {.read = {.table = format}});
    const std::vector<double> x = values_of(all_rows(*data.train).x);
    return (x[2] - x[0]) / (x[1] - x[0]);
  }

  const std::string pets =
      "size,colour,kind\n1.5,red,cat\n1.5,blue,dog\n5.5,red,dog\n5.5,blue,cat\n";
  const std::vector<double> pet_inputs{-1, 0, 1, -1, 1, 0, 1, 0, 1, 1, 1, 0};
};

TEST_F(Tables, StandardiseNumbersAndEncodeCategories) {
  const TrainingData data = open_whole(pets);
  EXPECT_EQ(data.input, Shape{3});
  EXPECT_EQ(data.task, Task::classification);
  EXPECT_THAT(data.class_names, ElementsAre("cat", "dog"));
  EXPECT_THAT(values_of(all_rows(*data.train).x), are(pet_inputs));
  EXPECT_THAT(values_of(all_rows(*data.train).y), are({0, 1, 1, 0}));
  EXPECT_THAT(data.report.notes, Contains(HasSubstr("size    numbers, mean 3.5, scale 2")));
  EXPECT_THAT(data.report.notes, Contains(HasSubstr("colour  2 categories: 'blue', 'red'")));
  EXPECT_THAT(data.report.warnings, IsEmpty());
}

TEST_F(Tables, ReadTheSameHoweverTheyAreSaved) {
  const std::string rows = pets.substr(pets.find('\n') + 1);
  const std::string saved[] = {
      rows,
      "\ufeff" + pets,
      "size,colour,kind\r\n1.5,red,cat\r1.5,blue,dog\n\n  \n5.5,red,dog\r\n5.5,blue,cat\n,,\n,,",
      "size;colour;kind\n1,5;red;cat\n1,5;blue;dog\n5,5;red;dog\n5,5;blue;cat\n",
      "1,5;red;cat\n1,5;blue;dog\n5,5;red;dog\n5,5;blue;cat\n",
      "\"1,5\",red,cat\n\"1,5\",\"blue\",dog\n\"5,5\", red ,dog\n\"5,5\", \"blue\",cat\n",
      "a, b\tc\td\n1.5\tred\tcat\n1.5\tblue\tdog\n5.5\tred\tdog\n5.5\tblue\tcat\n",
      "  1.5 red   cat\n  1.5 blue  dog\n  5.5 red   dog\n  5.5 blue  cat \n",
      "sep=|\n1.5|red|cat|\n1.5|blue|dog|\n5.5|red|dog|\n5.5|blue|cat|\n",
      "size,colour,kind\n1.5,red,cat,\n1.5,blue,dog,\n5.5,red,dog,\n5.5,blue,cat,\n",
      "Pets,,\n,,\n" + pets,
      "Pets, as of May\n# Source: the shop\n" + pets,
      "Pets\n" + rows,
      "```csv\n" + pets + "```\n",
      "\"size\nin cm\",\"the \"\"colour\"\"\",kind\n" + rows,
      pets + "Total,,\n",
      "size,colour,kind\n1.5,red,cat\n1.5,blue,dog\nsize,colour,kind\n5.5,Red,dog\n5.5,blue,CAT\n",
  };
  for (const std::string& text : saved) {
    SCOPED_TRACE(text);
    const Batch batch = all_rows(*open_whole(text).train);
    EXPECT_THAT(values_of(batch.x), are(pet_inputs));
    EXPECT_THAT(values_of(batch.y), are({0, 1, 1, 0}));
  }
}

TEST_F(Tables, MayBeGzipped) {
  {
    std::ofstream file(folder / "t.csv.gz", std::ios::binary);
    boost::iostreams::filtering_ostream packed;
    packed.push(boost::iostreams::gzip_compressor());
    packed.push(file);
    packed << pets;
  }
  const TrainingData data = open_data(folder / "t.csv.gz", {.test_ratio = 0});
  EXPECT_THAT(values_of(all_rows(*data.train).x), are(pet_inputs));
}

TEST_F(Tables, TellTheHeaderFromTheRows) {
  const auto rows = [&](const std::string& text) { return open_whole(text).train->size(); };
  EXPECT_EQ(rows("a,b\nred,yes\nblue,no\nred,no\n"), 3);
  EXPECT_EQ(rows("red,yes\nblue,no\nred,no\n"), 3);
  EXPECT_EQ(rows("1,2,3\n4,5,6\n7,8,9\n"), 3);
  EXPECT_EQ(rows("0,1,2,3\n4,9,6,0\n7,1,9,1\n"), 2);
  EXPECT_EQ(rows("0,1,kind\n4,9,a\n7,1,b\n2,2,b\n3,7,a\n"), 4);
  EXPECT_EQ(rows("Size,,\nw,h,kind\ncm,cm,\n4,9,a\n7,1,b\n2,2,b\n3,7,a\n"), 4);

  const std::string doubtful = "5.1,abc,a\n4.9,3.0,b\n4.7,3.2,a\n4.6,3.1,b\n";
  EXPECT_THAT(opening(doubtful), fails_with("t.csv:1", "'abc'", "--header"));
  EXPECT_EQ(open_whole(doubtful, {.read = {.table = {.header = true}}}).train->size(), 3);
  EXPECT_EQ(open_whole(doubtful, {.read = {.table = {.skip_lines = 2}}}).train->size(), 2);
}

TEST_F(Tables, ReadNumbersAsSpreadsheetsWriteThem) {
  const std::pair<std::string, double> cases[] = {
      {"1,234.5", 1234.5},    {"1.234,5", 1234.5}, {"1 234,5", 1234.5}, {"1'234", 1234},
      {"\u22122.5", -2.5},    {"+.5", 0.5},        {"2,5E-1", 0.25},    {"-$3.50", -3.5},
      {"4,5 €", 4.5},         {"250%", 2.5},       {"0,125", 0.125},    {"1.234", 1.234},
      {"(1,234.50)", -1234.5}};
  for (const auto& [cell, value] : cases) {
    EXPECT_NEAR(number(cell), value, 1e-3 * std::abs(value)) << cell;
  }
  EXPECT_THAT([&] { number("1,234"); }, fails_with("t.csv:4", "'1,234'", "--decimal"));
  EXPECT_NEAR(number("1,234", {.decimal = ','}), 1.234, 1e-5);
  EXPECT_NEAR(number("1,234", {.decimal = '.'}), 1234, 1);
  EXPECT_THAT(opening("x;y\n1.5;a\n2.5;b\n3,5;a\n"), fails_with("t.csv:4", "'3,5'", "'1.5'"));
  EXPECT_THAT(open_whole("x;y;z\n1.000;0,5;a\n3.000;1,5;b\n").report.notes,
              Contains(HasSubstr("mean 2000")));
}

TEST_F(Tables, RefuseWhatIsMalformed) {
  EXPECT_THAT(opening(pets + "2.5,red\n"), fails_with("t.csv:6", "2 cells", "has 3"));
  EXPECT_THAT(opening(pets + "2,5,red,cat\n"), fails_with("t.csv:6", "4 cells", "quotes"));
  EXPECT_THAT(opening("1,a\n1,2,a\n3,4,b\n5,6,a\n"), fails_with("t.csv:1", "2 cells"));
  EXPECT_THAT(opening(pets + "2.5,\"red,cat\n1.5,\"red\",cat\n"), fails_with("t.csv:6", "quote"));
  EXPECT_THAT(opening(pets + "2.5,\"red,cat\n"), fails_with("t.csv:6", "quote"));
  EXPECT_THAT(opening(pets + "2.5,gr\xfcn,cat\n"), fails_with("t.csv:6", "UTF-8"));
  EXPECT_THAT(opening(""), fails_with("t.csv", "empty"));
  EXPECT_THAT(opening("a,b\n"), fails_with("t.csv", "no rows"));
  EXPECT_THAT(opening("a\n1\n2\n"), fails_with("t.csv", "only one"));
  EXPECT_THAT(opening("a,b\n1,x\n2,x\n"), fails_with("'b'", "1 class"));
  EXPECT_THAT(opening(std::string(200'000, ',').insert(0, "1")), fails_with("100000 columns"));
}

TEST_F(Tables, RefuseAStrayWordAmongNumbers) {
  for (const std::string word : {"abc", "inf", "1e999", "#DIV/0!", "12 kg"}) {
    EXPECT_THAT(opening(pets + word + ",red,cat\n"),
                fails_with("t.csv:6", "'size'", word, "--missing"));
  }
  const std::string text = pets + "abc,red,cat\n";
  EXPECT_EQ(open_whole(text, {.read = {.table = {.missing = {"abc"}}}}).input, Shape{4});
  EXPECT_EQ(open_whole(text, {.columns = {.categorical = {"size"}}}).input, Shape{5});
  EXPECT_THAT(opening("x,y\n1,2.5\n2,3.5\n3,oops\n4,1.5\n"), fails_with("t.csv:4", "'oops'"));
  EXPECT_THAT(opening(lines(30, [](int i) { return fmt::format("{} kg,{}", i / 2, i % 2); })),
              fails_with("units", "'0 kg'"));

  const auto doors = [](int i) { return fmt::format("{},{}", i % 3 == 2 ? "5more" : "2", i % 2); };
  EXPECT_EQ(open_whole(lines(30, doors)).input, Shape{2});
}

TEST_F(Tables, MarkMissingValues) {
  const TrainingData data = open_whole("x,c,y\n1,u,a\nNA,v,b\n3,,a\n,?,b\n2,u,\n");
  EXPECT_THAT(values_of(all_rows(*data.train).x),
              are({-1, 0, 1, 0, 0, 1, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0}));
  EXPECT_THAT(data.report.warnings, ElementsAre(HasSubstr("t.csv:6")));
}

TEST_F(Tables, LeaveOutIdentifiersAloud) {
  const std::string text = ",PatientId,name,day,step,x,y\n" + lines(30, [](int i) {
                             return fmt::format("{0},{1},p{0},2024-01-{2:02},{0},{3},{4}", i, 7 * i,
                                                i % 3 + 1, i % 7, i % 2);
                           });
  const TrainingData data = open_whole(text);
  EXPECT_EQ(data.input, Shape{10});  // x, and the day with its cycles
  EXPECT_THAT(data.report.warnings,
              ElementsAre(HasSubstr("column 1 is left out"), HasSubstr("'PatientId' is left out"),
                          HasSubstr("'name' is left out"), HasSubstr("'step' is left out")));
  EXPECT_THAT(open_whole("Date,y\n45292,a\n45299,b\n").report.warnings,
              ElementsAre(HasSubstr("'Date'")));
  EXPECT_EQ(open_whole(text, {.columns = {.categorical = {"day"}, .numeric = {"2"}}}).input,
            Shape{5});
  EXPECT_THAT(opening(text, {.columns = {.target = "name"}}),
              fails_with("identifiers", "--target"));
}

TEST_F(Tables, KeepManyCategoriesAndPointOutSlips) {
  const auto town = [](int i) { return fmt::format("t{},{}", i % 300, i % 2); };
  EXPECT_EQ(open_whole(lines(900, town)).input, Shape{300});

  const auto row = [](int i) { return fmt::format("{},{}", i % 5, i % 2 == 0 ? "a" : "A"); };
  const TrainingData data = open_whole(lines(40, row) + "1,aa\n");
  EXPECT_THAT(data.class_names, ElementsAre("A", "a", "aa"));
  EXPECT_THAT(data.report.warnings, ElementsAre(HasSubstr("t.csv:41")));
}

TEST_F(Tables, ChooseColumnsByNameOrNumber) {
  EXPECT_THAT(open_whole(pets, {.columns = {.target = "Colour"}}).class_names,
              ElementsAre("blue", "red"));
  EXPECT_EQ(open_whole(pets, {.columns = {.target = "2", .ignore = {"kind"}}}).input, Shape{1});
  EXPECT_THAT(open_whole(pets, {.columns = {.ignore = {"3"}}}).class_names,
              ElementsAre("blue", "red"));
  EXPECT_THAT(opening(pets, {.columns = {.ignore = {"size,2"}}}), fails_with("no column is left"));
  EXPECT_THAT(opening(pets, {.columns = {.target = "3", .ignore = {"2-3"}}}), fails_with("target"));
  EXPECT_THAT(opening(pets, {.columns = {.target = "4"}}),
              fails_with("--target", "1 to 3", "'kind'"));
}

TEST_F(Tables, TellClassesFromQuantities) {
  const auto targets = [](const auto& target) {
    return lines(200, [&](int i) { return fmt::format("{},{}", i % 7, target(i)); });
  };
  const std::string grades =
      targets([](int i) { return std::array{"10", "9", "10", "9.0"}[i % 4]; });
  EXPECT_THAT(open_whole(grades).class_names, ElementsAre("9", "10"));
  EXPECT_EQ(open_whole(targets([](int i) { return i % 26; })).outputs, 26);
  EXPECT_EQ(open_whole(targets([](int i) { return 18 + i % 50; })).task, Task::regression);
  EXPECT_EQ(open_whole(targets([](int i) { return 0.5 * (i % 3); })).task, Task::regression);
  EXPECT_THAT(opening(pets, {.task = Task::regression}), fails_with("t.csv:2", "'cat'"));

  const TrainingData data = open_whole(grades, {.task = Task::regression});
  EXPECT_THAT(values_of(all_rows(*data.train).y.slice(0, 0, 2)), are({1, -1}, 1e-6));
  EXPECT_NEAR(target_scale(data.preprocessing).mean, 9.5, 1e-12);
  EXPECT_NEAR(target_scale(data.preprocessing).scale, 0.5, 1e-12);
}

TEST_F(Tables, SplitEachClassAndLearnFromTheTrainingRowsOnly) {
  const auto row = [](int i) { return fmt::format("{}.5,c{}", i * i, i / 10); };
  const TrainingData data = open_whole(lines(30, row), {.test_ratio = 0.2});
  EXPECT_THAT(values_of(all_rows(*data.test).y), are({0, 0, 1, 1, 2, 2}));
  const std::vector<double> x = values_of(all_rows(*data.train).x);
  EXPECT_NEAR(std::reduce(x.begin(), x.end()), 0, 1e-5);
  EXPECT_NEAR(std::inner_product(x.begin(), x.end(), x.begin(), 0.0), 24, 1e-4);
}

TEST_F(Tables, TestDataIsReadWithWhatTrainingLearnt) {
  const auto with_test = [&](std::string_view text) {
    return DataOptions{.test_data = folder.write("test.csv", text)};
  };
  const TrainingData data = open_whole(pets, with_test("kind;size;colour\ndog;6,5;red\n;1;red\n"));
  EXPECT_THAT(values_of(all_rows(*data.test).x), are({1.5, 0, 1}));
  EXPECT_THAT(values_of(all_rows(*data.test).y), are({1}));
  EXPECT_THAT(opening(pets, with_test("1,red,eel\n")), fails_with("test.csv:1", "'eel'"));
  EXPECT_THAT(opening(pets, with_test("size,colour\n1,red\n")), fails_with("test.csv", "'kind'"));
}

TEST_F(Tables, NewRowsMayDifferInOrderAndLackTheTarget) {
  const TrainingData data = open_whole(pets);
  for (const char* text : {"Colour,note,SIZE\nRed,x,6.5\n", "6.5,red\n", "6.5,red,\n",
                           "size,colour,kind\n6.5,red,?\n"}) {
    const Batch batch = all_rows(*reopen(data, text).rows);
    EXPECT_THAT(values_of(batch.x), are({1.5, 0, 1})) << text;
    EXPECT_FALSE(batch.y.defined()) << text;
  }
  const NewData odd = reopen(data, "size,colour,kind\n,green,eel\n3.5,red,\n1.5,red,dog\n");
  EXPECT_THAT(values_of(all_rows(*odd.rows).x), are({0, 0, 0, 0, 0, 1, -1, 0, 1}));
  EXPECT_THAT(values_of(all_rows(*odd.rows).y), are({2, -1, 1}));
  EXPECT_THAT(odd.report.warnings, ElementsAre(HasSubstr("'size' has no value"),
                                               HasSubstr("'green'"), HasSubstr("'eel'")));

  EXPECT_THAT([&] { reopen(data, "size,kind\n1,cat\n"); }, fails_with("new.csv", "'colour'"));
  EXPECT_THAT([&] { reopen(data, "1,red,cat,2\n"); }, fails_with("new.csv", "4 columns"));
  EXPECT_THAT([&] { reopen(data, "size,colour\nbig,red\n"); }, fails_with("new.csv:2", "'big'"));
}

TEST_F(Tables, DamagedPreprocessingIsRefused) {
  TrainingData data = open_whole(pets);
  data.input = {4};
  EXPECT_THAT([&] { reopen(data, pets); }, fails_with("damaged preprocessing"));
  data.preprocessing["table"] = R"({"columns": [], "target": 0, "missing": []})";
  EXPECT_THAT([&] { reopen(data, pets); }, fails_with("damaged preprocessing"));
}

}  // namespace
}  // namespace reel::testing
