#include "family.h"

namespace reel::testing {
namespace {

using A = const ref::Array&;
using V = const Var&;
using Mode = PadOptions::Mode;

Input indices(const Shape& shape, int64_t below) {
  return {shape, 0, double(below), Kind::indices, true};
}

Case index_select_case(const Shape& shape, int dim, int64_t picks) {
  return binary(
      "IndexSelect", {shape}, indices({picks}, shape[dim]),
      [=](V x, V index) { return index_select(x, dim - shape.size(), index); },
      [=](A x, A index) {
        Shape result = shape;
        result[dim] = picks;
        return ref::tabulate(result, [&](ref::Index at) {
          at[dim] = int64_t(index.values[at[dim]].value);
          return x[at];
        });
      });
}

Case gather_case(const Shape& shape, int dim, const Shape& picks) {
  return binary(
      "Gather", {shape}, indices(picks, shape[dim]),
      [=](V x, V index) { return gather(x, dim, index); },
      [=](A x, A index) {
        return ref::tabulate(picks, [&](ref::Index at) {
          at[dim] = int64_t(index[at].value);
          return x[at];
        });
      });
}

Case cat_case(const Shape& shape, int dim, const Shape& sizes) {
  std::vector<Input> inputs;
  Shape whole = shape;
  whole[dim] = 0;
  for (const int64_t size : sizes) {
    inputs.emplace_back(shape).shape[dim] = size;
    whole[dim] += size;
  }
  return {"Cat", inputs, [=](const Vars& parts) { return cat(parts, dim); },
          [=](const Arrays& parts) {
            return ref::tabulate(whole, [&](ref::Index at) {
              int part = 0;
              for (; at[dim] >= sizes[part]; ++part) at[dim] -= sizes[part];
              return parts[part][at];
            });
          }};
}

Case stack_case(const Shape& shape, int dim) {
  Shape whole = shape;
  whole.insert(dim, 3);
  return {"Stack", std::vector<Input>(3, {shape}),
          [=](const Vars& parts) { return stack(parts, dim - whole.size()); },
          [=](const Arrays& parts) {
            return ref::tabulate(whole, [&](ref::Index at) {
              const int64_t part = at[dim];
              at.erase(dim);
              return parts[part][at];
            });
          }};
}

/// The input's place for `place` in the padded tensor; -1 for the constant.
int64_t source_of(int64_t place, int64_t size, int64_t before, int64_t after, Mode mode) {
  const int64_t at = place - before;
  const int64_t uncropped = size + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
  if (at >= 0 && at < size) return at;
  switch (mode) {
    case Mode::reflect: return at < 0 ? -at : size - 1 - (at - (size - 1));
    case Mode::replicate: return at < 0 ? 0 : size - 1;
    case Mode::circular: return at < 0 ? at + uncropped : at - uncropped;
    default: return -1;
  }
}

Case pad_case(const Shape& shape, const std::vector<int64_t>& amounts, Mode mode) {
  const int pairs = static_cast<int>(amounts.size() / 2);
  const int last = shape.size() - 1;
  Shape padded = shape;
  for (int p = 0; p < pairs; ++p) padded[last - p] += amounts[2 * p] + amounts[2 * p + 1];
  return unary(
      "Pad", {shape}, [=](V x) { return pad(x, amounts, {mode, 0.5}); },
      [=](A x) {
        return ref::tabulate(padded, [&](ref::Index at) -> Real {
          for (int p = 0; p < pairs; ++p) {
            at[last - p] =
                source_of(at[last - p], shape[last - p], amounts[2 * p], amounts[2 * p + 1], mode);
            if (at[last - p] < 0) return 0.5;
          }
          return x[at];
        });
      });
}

void add_small_views(Table& table) {
  const Input x = {{2, 1, 4}};
  table.push_back(unary(
      "Squeeze", x, [](V v) { return unsqueeze(squeeze(squeeze(v, 1), 0), -1); },
      [](A a) { return ref::reshape(a, {2, 4, 1}); }));
  table.push_back(unary(
      "Select", x, [](V v) { return select(v, 2, -1); },
      [](A a) { return ref::reshape(ref::take(a, 2, 3, 1, 1), {2, 1}); }));
  table.push_back(unary(
      "Expand", x, [](V v) { return expand(v, {3, 2, 5, 4}); },
      [](A a) { return ref::tabulate({3, 2, 5, 4}, [&](const ref::Index& i) { return a[i]; }); }));
  table.push_back(unary(
      "Cast", x, [](V v) { return cast(cast(v, DType::float64) * 3, v.dtype()); },
      [](A a) { return ref::map(a, [](Real r) { return r * 3; }); }));
}

}  // namespace

void add_indexing(Table& table) {
  table.insert(table.end(), {index_select_case({7}, 0, 20), index_select_case({5, 67}, 0, 9),
                             index_select_case({5, 6}, 1, 3), index_select_case({2, 5, 3, 4}, 1, 7),
                             index_select_case({2, 5, 3, 4}, 3, 1), index_select_case({3, 4}, 0, 0),
                             index_select_case({0, 4}, 1, 2), index_select_case({301, 130}, 0, 257),
                             index_select_case({300, 70}, 1, 129)});
  table.insert(table.end(), {gather_case({7}, 0, {20}), gather_case({5, 6}, 1, {5, 1}),
                             gather_case({5, 6}, 0, {9, 6}), gather_case({3, 5, 4}, 1, {2, 7, 3}),
                             gather_case({3, 4}, 1, {3, 0}), gather_case({33, 700}, 0, {51, 700})});
  table.insert(table.end(), {cat_case({1}, 0, {3}), cat_case({1, 5}, 0, {2, 0, 3}),
                             cat_case({4, 1}, 1, {1, 1}), cat_case({2, 1, 3, 4}, 1, {5, 17}),
                             cat_case({0, 1}, 1, {2, 3}), cat_case({130, 1}, 1, {129, 257}),
                             stack_case({}, 0), stack_case({2, 5}, 0), stack_case({2, 5}, 2)});
  for (const Mode mode : {Mode::constant, Mode::reflect, Mode::replicate, Mode::circular}) {
    table.push_back(pad_case({5}, {4, 1}, mode));
    table.push_back(pad_case({2, 3, 4, 5}, {1, 2, 3, 0}, mode));
    table.push_back(pad_case({6, 5}, {-1, 2, 1, -2}, mode));
  }
  table.push_back(pad_case({0, 2}, {0, 0, 1, 1}, Mode::constant));
  add_small_views(table);
}

}  // namespace reel::testing
