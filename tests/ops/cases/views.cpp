#include "family.h"

namespace reel::testing {

void add_views(Table& table) {
  using A = const ref::Array&;
  using V = const Var&;
  const Input x = {{2, 3, 4, 5}};
  const Input big = {{9, 65, 8, 8}};
  table.insert(table.end(), {
                                unary(
                                    "Reshape", x, [](V v) { return reshape(v, {6, -1, 2}); },
                                    [](A a) { return ref::reshape(a, {6, 10, 2}); }),
                                unary(
                                    "Reshape", {{1, 1}}, [](V v) { return reshape(v, {}); },
                                    [](A a) { return ref::reshape(a, {}); }),
                                unary(
                                    "Reshape", {{0, 4}}, [](V v) { return reshape(v, {2, 0, 2}); },
                                    [](A a) { return ref::reshape(a, {2, 0, 2}); }),
                                unary(
                                    "Flatten", x, [](V v) { return flatten(v); },
                                    [](A a) { return ref::reshape(a, {2, 60}); }),
                                unary(
                                    "Flatten", big, [](V v) { return flatten(v); },
                                    [](A a) { return ref::reshape(a, {9, 4160}); }),
                                unary(
                                    "Flatten", {{0, 3, 2}}, [](V v) { return flatten(v); },
                                    [](A a) { return ref::reshape(a, {0, 6}); }),
                                unary(
                                    "FlattenAll", x, [](V v) { return flatten(v, 0); },
                                    [](A a) { return ref::reshape(a, {120}); }),
                                unary(
                                    "FlattenLast", x, [](V v) { return flatten(v, -2); },
                                    [](A a) { return ref::reshape(a, {2, 3, 20}); }),
                                unary(
                                    "Permute", x, [](V v) { return permute(v, {2, 0, -1, 1}); },
                                    [](A a) { return ref::permute(a, {2, 0, 3, 1}); }),
                                unary(
                                    "Transpose", x, [](V v) { return transpose(v, -1, 1); },
                                    [](A a) { return ref::permute(a, {0, 3, 2, 1}); }),
                                unary(
                                    "Slice", x, [](V v) { return slice(v, 1, 1, 3); },
                                    [](A a) { return ref::take(a, 1, 1, 2, 1); }),
                                unary(
                                    "Slice", big, [](V v) { return slice(v, 1, 1, 64); },
                                    [](A a) { return ref::take(a, 1, 1, 63, 1); }),
                                unary(
                                    "SliceStepped", x, [](V v) { return slice(v, -1, -4, 99, 2); },
                                    [](A a) { return ref::take(a, 3, 1, 2, 2); }),
                                unary(
                                    "SliceEmpty", x, [](V v) { return slice(v, 2, 3, 1); },
                                    [](A a) { return ref::take(a, 2, 0, 0, 1); }),
                                unary(
                                    "SlicesOverlapping", {{7}},
                                    [](V v) { return slice(v, 0, 0, 5) * slice(v, 0, 2, 7); },
                                    [](A a) {
                                      return ref::zip(ref::take(a, 0, 0, 5, 1),
                                                      ref::take(a, 0, 2, 5, 1), std::multiplies());
                                    }),
                            });
}

}  // namespace reel::testing
