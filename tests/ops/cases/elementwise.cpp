#include "family.h"

namespace reel::testing {

void add_elementwise(Table& table) {
  for (const auto& [a, b] : ShapePairs{{{}, {}},
                                       {{67}, {67}},
                                       {{5, 17}, {17}},
                                       {{4, 1}, {1, 3}},
                                       {{}, {3, 5}},
                                       {{2, 9, 3, 5}, {9, 1, 1}},
                                       {{2, 1, 3, 1, 2}, {4, 1, 5, 1}},
                                       {{0, 3}, {3}},
                                       {{3, 2001, 7}, {3, 1, 7}},
                                       {{131, 257}, {131, 1}}}) {
    table.push_back(elementwise("Add", {a}, {b}, std::plus()));
    table.push_back(elementwise("Subtract", {a}, {b}, std::minus()));
    table.push_back(elementwise("Multiply", {a}, {b}, std::multiplies()));
    table.push_back(elementwise("Divide", {a}, positive(b), std::divides()));
  }
  for (const int64_t n : {1,  3,  4,  5,   7,   8,   9,    15,   16,   17,    31,    32,    33,
                          63, 64, 65, 255, 256, 257, 1023, 1024, 1025, 32767, 32769, 100003}) {
    table.push_back(elementwise("Multiply", {{n}}, {{n}}, std::multiplies()));
  }
  const Shape rank_8 = {2, 1, 2, 3, 1, 2, 2, 3};
  table.push_back(elementwise("Add", {rank_8}, {{3, 2, 1, 2, 1, 2, 1}}, std::plus()));

  const Input x = positive({3, 7});
  table.insert(table.end(), {elementwise("PlusNumber", x, [](const auto& v) { return v + 1.5; }),
                             elementwise("MinusNumber", x, [](const auto& v) { return v - 1.5; }),
                             elementwise("TimesNumber", x, [](const auto& v) { return v * -0.3; }),
                             elementwise("OverNumber", x, [](const auto& v) { return v / 0.3; }),
                             elementwise("NumberPlus", x, [](const auto& v) { return 1.5 + v; }),
                             elementwise("NumberMinus", x, [](const auto& v) { return 1.5 - v; }),
                             elementwise("NumberTimes", x, [](const auto& v) { return -0.3 * v; }),
                             elementwise("NumberOver", x, [](const auto& v) { return 0.3 / v; }),
                             elementwise("Negate", x, [](const auto& v) { return -v; }),
                             elementwise("Doubled", x, [](const auto& v) { return v + v; }),
                             elementwise("Squared", x, [](const auto& v) { return v * v; })});
  // A sum hands one gradient to both operands; neither may then add into it.
  table.push_back(elementwise("Diamond", x, x, [](const auto& a, const auto& b) {
    const auto left = a * b;
    const auto right = a / b;
    const auto both = left * right;
    return (left + right) + both + left;
  }));
}

}  // namespace reel::testing
