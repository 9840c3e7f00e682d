#include "family.h"

namespace reel::testing {

void add_pooling(Table& table) {
  struct Entry {
    Shape x;
    Size2d kernel;
    Pool2dOptions options;
  };
  for (const Entry& e : std::initializer_list<Entry>{{{1, 1, 1, 1}, 1, {}},
                                                     {{2, 3, 4, 4}, 2, {}},
                                                     {{1, 17, 5, 7}, 2, {}},
                                                     {{2, 2, 7, 6}, 3, {.stride = 2}},
                                                     {{1, 9, 5, 4}, 3, {.stride = 1, .padding = 1}},
                                                     {{1, 4, 8, 9}, 2, {.stride = 3}},
                                                     {{2, 2, 6, 7}, {3, 2}, {}},
                                                     {{1, 5, 6, 7}, {2, 5}, {{1, 2}, {0, 2}}},
                                                     {{2, 65, 8, 8}, 8, {}},
                                                     {{1, 2, 17, 17}, 17, {}},
                                                     {{0, 3, 4, 4}, 2, {}},
                                                     {{7, 33, 15, 14}, 3, {2, 1}}}) {
    const Size2d stride = e.options.stride.height == 0 ? e.kernel : e.options.stride;
    const auto max_pool = [=](const Var& v) { return max_pool2d(v, e.kernel, e.options); };
    const auto max_reference = [=](const ref::Array& a) {
      return ref::max_pool2d(a, e.kernel, stride, e.options.padding);
    };
    // Negative, so that padding would win if it counted as zero.
    table.push_back(unary("MaxPool", {e.x, -9, -1}, max_pool, max_reference));
    table.push_back(
        unary("MaxPoolTies", {.shape = e.x, .high = 2, .whole = true}, max_pool, max_reference));
    table.push_back(unary(
        "AvgPool", {e.x, -1, 2}, [=](const Var& v) { return avg_pool2d(v, e.kernel, e.options); },
        [=](const ref::Array& a) {
          return ref::avg_pool2d(a, e.kernel, stride, e.options.padding);
        }));
  }
}

}  // namespace reel::testing
