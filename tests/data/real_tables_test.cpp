// Tables as people really have them.
#include <cmath>
#include <numbers>
#include <set>

#include <fmt/format.h>

#include "reel/core/context.h"
#include "reel/data/subset.h"

#include "all_rows.h"
#include "opened_table.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using namespace std::string_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class RealTables : public OpenedTable {
 protected:
  TrainingData whole(std::string_view text, TableFormat format = {}) const {
    return open(text, {.read = {.table = std::move(format)}, .test_ratio = 0});
  }
  static std::vector<double> inputs(const Dataset& rows) { return values_of(all_rows(rows).x); }

  // A column of these cells, beside one of numbers and the classes.
  template <class Cell>
  static std::string column(int rows, const Cell& cell) {
    return "v,x,y\n" + lines(rows, [&](int i) {
             return fmt::format("{},{}.5,{}", cell(i), i * 7 % 11, i % 2 == 0 ? "p" : "q");
           });
  }
};

TEST_F(RealTables, AQuoteThatClosesEarlySwallowsNoRows) {
  const TrainingData data =
      whole("x,y\n1,\"Up\" live\n2,b\n3,7\"\n4,\"c, \"\"d\"\"\"\n5,\"e \"f\" g\"\n");
  EXPECT_THAT(data.class_names, ElementsAre("\"Up\" live", "7\"", "b", "c, \"d\"", "e \"f\" g"));
}

TEST_F(RealTables, MissingNumbersAreMatchedByValue) {
  const TrainingData data = whole("x,y\n1,a\n3,b\n-99.0,a\n-9.9e1,b\n", {.missing = {"-99", "77"}});
  EXPECT_THAT(inputs(*data.train), are({-1, 0, 1, 0, 0, 1, 0, 1}));
  EXPECT_THAT(data.report.warnings, ElementsAre(HasSubstr("no cell has --missing '77'")));
}

TEST_F(RealTables, IdentifiersMayStartWithADigit) {
  for (const char* pattern : {"{}-QX{}", "{}{}.png", "{} Oak{} Road", "{}{} Mill Lane"}) {
    const auto cell = [&](int i) {
      return fmt::format(fmt::runtime(pattern), 1000 + 37 * i, i % 3);
    };
    EXPECT_EQ(whole(column(60, cell)).input, Shape{1}) << pattern;
  }
  const auto ticket = [](int i) {
    return fmt::format("{}{}", i % 4 == 0 ? "SC " : "", 5000 + 91 * i);
  };
  EXPECT_EQ(whole(column(60, ticket)).input, Shape{1});
  const auto weight = [](int i) { return fmt::format("{} {}", 50 + i, i % 3 == 0 ? "lb" : "kg"); };
  EXPECT_THAT([&] { whole(column(60, weight)); }, fails_with("units"));
}

TEST_F(RealTables, RangesBesideNumbersAreCategories) {
  const auto row = [](int i) {
    const char* usual = i % 9 == 0 ? "1 - 49%" : "0%";
    return fmt::format("{},{}", i == 0 ? "50 - 99%" : usual, i % 2);
  };
  EXPECT_EQ(whole("share,y\n" + lines(90, row)).input, Shape{3});
}

TEST_F(RealTables, ANameMayBeOneOfItsColumnsValues) {
  const auto row = [](int i) {
    return fmt::format("{},{}", i % 3 == 0 ? "low" : "high", i % 2 == 0 ? "fraud" : "ok");
  };
  EXPECT_EQ(whole("risk,fraud\n" + lines(12, row)).train->size(), 12);
  EXPECT_EQ(whole(lines(12, row)).train->size(), 12);
  EXPECT_EQ(whole("sum,fraud\n1,fraud\n2,ok\n4,fraud\n").train->size(), 3);
}

TEST_F(RealTables, SpellingsOfAClassMergeOnlyWhereTheyMeanTheSame) {
  const TrainingData data = whole("x,y\n1,no\n2,yes\n3,yes.\n4,yes\n");
  EXPECT_THAT(data.class_names, ElementsAre("no", "yes"));
  EXPECT_THAT(values_of(all_rows(*reopen(data, "x,y\n1,yes.\n2,no.\n").rows).y), are({1, 0}));

  const TrainingData sections =
      open("x,y\n1,2.1\n2,2.10\n3,3\n4,3.0\n", {.task = Task::classification, .test_ratio = 0});
  EXPECT_THAT(sections.class_names, ElementsAre("2.1", "2.10", "3"));
  EXPECT_THAT(values_of(all_rows(*reopen(sections, "x,y\n1,2.10\n").rows).y), are({1}));
}

TEST_F(RealTables, AClassMayBeCalledNA) {
  const std::string text = "x,y\n1,NA\n2,EU\n3,AS\n";
  EXPECT_THAT(whole(text).report.warnings, Contains(HasSubstr("--not-missing 'NA'")));
  const TrainingData data = whole(text, {.not_missing = {"NA"}});
  EXPECT_THAT(data.class_names, ElementsAre("AS", "EU", "NA"));
  EXPECT_THAT(values_of(all_rows(*reopen(data, text).rows).y), are({2, 1, 0}));
}

TEST_F(RealTables, AccountantsNumbersAreRead) {
  const auto read = [&](const std::string& cells) {
    return inputs(*whole("x\ty\n" + cells).train);
  };
  EXPECT_EQ(read(" $-   \ta\n$(12.50)\tb\nUS$1,200.00\ta\n(R$ 3)\tb\n7 EUR\ta\n- €\tb\n"),
            read("0\ta\n-12.5\tb\n1200\ta\n-3\tb\n7\ta\n0\tb\n"));
}

TEST_F(RealTables, OtherEncodingsAreNamed) {
  const std::string latin = "x,y\n1,\xe9t\xe9\n2,z\n";
  EXPECT_THAT([&] { whole(latin); }, fails_with("--encoding"));
  EXPECT_THAT(whole(latin, {.encoding = "windows-1252"}).class_names, ElementsAre("z", "été"));
  EXPECT_THAT([&] { whole(latin, {.encoding = "klingon"}); }, fails_with("no encoding"));
  std::string wide = "\xff\xfe";
  for (const char c :
       "x,y\n" + lines(9000, [](int i) { return i % 2 == 0 ? "1,\xe9t\xe9"s : "2,z"s; }))
    (wide += c) += '\0';
  EXPECT_THAT(whole(wide).class_names, ElementsAre("z", "été"));
  EXPECT_THAT([&] { whole(wide + 'x'); }, fails_with("ends within a character"));
  EXPECT_THAT([&] { whole("PK\x03\x04....xl/workbook.xml"); }, fails_with("Excel", "CSV"));
  EXPECT_THAT([&] { whole("PAR1\x15\x04"); }, fails_with("Parquet", "CSV"));
}

TEST_F(RealTables, DatesAreTheSameInAnySpelling) {
  constexpr const char* months[] = {"Jan", "February", "MAR"};
  const auto spelled = [&](const char* pattern) {
    return column(20, [=](int i) {
      return fmt::format(fmt::runtime(pattern), fmt::arg("d", 1 + i), fmt::arg("m", 1 + i % 3),
                         fmt::arg("name", months[i % 3]), fmt::arg("h", i),
                         fmt::arg("half", (i + 11) % 12 + 1), fmt::arg("am", i < 12 ? "AM" : "PM"));
    });
  };
  const TrainingData iso = whole(spelled("2024-{m:02}-{d:02} {h:02}:30"));
  ASSERT_EQ(iso.input, Shape{10});
  for (const char* pattern :
       {"2024-{m:02}-{d:02}T{h:02}:30:00Z", "{d}.{m}.2024 {h}:30", "{d}/{m}/24 {h}:30",
        "{m}/{d}/2024 {half}:30 {am}", "\"{name} {d}, 2024 {h}:30\"", "{d}-{name}-24 {h}:30"}) {
    EXPECT_EQ(inputs(*whole(spelled(pattern)).train), inputs(*iso.train)) << pattern;
    EXPECT_EQ(inputs(*reopen(iso, spelled(pattern)).rows), inputs(*iso.train)) << pattern;
  }
  const std::vector<double> x = inputs(*iso.train);  // rows 0 and 3 are 3 days and 3 hours apart
  EXPECT_NEAR(x[7], std::sin(2 * std::numbers::pi / 48), 1e-3);
  EXPECT_NEAR(x[37], std::sin(2 * std::numbers::pi * 7 / 48), 1e-3);
}

TEST_F(RealTables, ADateThatFitsBothOrdersIsNeverGuessed) {
  const std::string text =
      column(10, [](int i) { return fmt::format("{}/{}/2024", 1 + i, 1 + i % 3); });
  EXPECT_THAT(whole(text).report.warnings, Contains(HasSubstr("--day-first")));
  const TrainingData data = whole(text, {.day_first = true});
  EXPECT_EQ(inputs(*reopen(data, text).rows), inputs(*data.train));

  const TrainingData iso =
      whole(column(10, [](int i) { return fmt::format("2024-0{}-0{}", 1 + i % 3, 1 + i % 9); }));
  EXPECT_THAT([&] { reopen(iso, text); }, fails_with("--day-first"));
}

TEST_F(RealTables, AMistypedCellMovesNoScale) {
  const auto table = [](const char* x, const char* y) {
    return fmt::format("x,y\n{},{}\n", x, y) +
           lines(200, [](int i) { return fmt::format("{}.5,{}.25", i % 20, i % 30); });
  };
  const TrainingData data = whole(table("1e12", "1e9"));
  const Batch rows = all_rows(*data.train);
  EXPECT_LT(std::ranges::max(values_of(rows.x)), 3);
  EXPECT_LT(std::ranges::max(values_of(rows.y)), 3);
  EXPECT_NEAR(target_scale(data.preprocessing).scale, 8.5, 0.3);
  EXPECT_THAT(data.report.warnings, ElementsAre(HasSubstr("'1e9'"), HasSubstr("'1e12'")));
}

TEST_F(RealTables, ManyCategoriesTakeNoMemoryForEach) {
  Context context({.memory_limit = 1 << 20});
  const TrainingData data = whole(column(6000, [](int i) { return fmt::format("k{}", i % 2000); }));
  EXPECT_EQ(data.input, Shape{2001});
  const std::int64_t row = 2001;
  const std::vector<double> x = values_of(data.train->batch({&row, 1}).x);
  EXPECT_EQ(x[1], 1);
  EXPECT_EQ(std::ranges::count(x, 0), 1999);
}

TEST_F(RealTables, EachGroupIsTestedInExactlyOneFold) {
  const std::string text = "g,y\n" + lines(90, [](int i) {
                             return fmt::format("{},{}", i / 3, i / 3 % 3 == 0 ? "p" : "q");
                           });
  std::int64_t tested = 0;
  std::set<std::pair<std::int64_t, std::int64_t>> seen;
  for (std::int64_t fold = 0; fold < 5; ++fold) {
    const TrainingData data =
        open(text, {.columns = {.numeric = {"g"}, .group = "g"}, .folds = 5, .fold = fold});
    EXPECT_THAT(values_of(all_rows(*data.test).y), Contains(0).Times(6));
    for (const std::int64_t row : dynamic_cast<const Subset&>(*data.test).rows())
      seen.insert({row / 3, fold});
    tested += data.test->size();
  }
  EXPECT_EQ(tested, 90);
  EXPECT_EQ(seen.size(), 30);
}

}  // namespace
}  // namespace reel::testing
