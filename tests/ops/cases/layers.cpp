// The ops of layers: those on sequences, adaptive and global pooling, layer norm, dropout,
// embedding.
#include "family.h"

namespace reel::testing {
namespace {

using ref::Array;
using ref::Index;

/// A sequence [N, C, L] as an image of one row, and back.
Array as_row(const Array& x) { return ref::reshape(x, {x.shape[0], x.shape[1], 1, x.shape[2]}); }
Array as_sequence(const Array& x) { return ref::reshape(x, {x.shape[0], x.shape[1], x.shape[3]}); }

void add_conv1d(Table& table) {
  struct Entry {
    Shape x, weight;
    Conv1dOptions options;
  };
  for (const Entry& e : std::initializer_list<Entry>{
           {{1, 1, 1}, {1, 1, 1}, {}},
           {{2, 3, 9}, {4, 3, 3}, {.padding = 1, .activation = Activation::relu}},
           {{2, 4, 17}, {6, 2, 4}, {.stride = 2, .padding = 3, .dilation = 3, .groups = 2}},
           {{1, 17, 70}, {17, 1, 5}, {.stride = 3, .groups = 17}},
           {{0, 2, 5}, {3, 2, 2}, {}}}) {
    const Conv2dOptions in_rows{.stride = {1, e.options.stride},
                                .padding = {0, e.options.padding},
                                .dilation = {1, e.options.dilation},
                                .groups = e.options.groups};
    table.push_back(
        {"Conv1d",
         {{e.x}, {e.weight}, {{e.weight[0]}}},
         [=](const Vars& v) { return conv1d(v[0], v[1], v[2], e.options); },
         [=](const Arrays& a) {
           const Array y = as_sequence(ref::conv2d(as_row(a[0]), as_row(a[1]), in_rows));
           return ref::activate(plus(y, ref::per_channel(a[2], y)), e.options.activation);
         }});
  }
}

void add_pool1d(Table& table) {
  struct Entry {
    Shape x;
    int64_t kernel;
    Pool1dOptions options;
  };
  for (const Entry& e : std::initializer_list<Entry>{
           {{2, 3, 9}, 2, {}}, {{1, 17, 11}, 5, {.stride = 2, .padding = 2}}, {{0, 2, 4}, 3, {}}}) {
    const Size2d kernel(1, e.kernel);
    const Size2d stride(1, e.options.stride == 0 ? e.kernel : e.options.stride);
    const Size2d padding(0, e.options.padding);
    table.push_back(unary(
        "MaxPool1d", {e.x, -9, -1},
        [=](const Var& v) { return max_pool1d(v, e.kernel, e.options); },
        [=](const Array& a) {
          return as_sequence(ref::max_pool2d(as_row(a), kernel, stride, padding));
        }));
    table.push_back(unary(
        "AvgPool1d", {e.x}, [=](const Var& v) { return avg_pool1d(v, e.kernel, e.options); },
        [=](const Array& a) {
          return as_sequence(ref::avg_pool2d(as_row(a), kernel, stride, padding));
        }));
  }
}

/// Along one dimension, output i is the mean of the inputs that reach into its share of the length.
Array adaptive_mean(const Array& x, int dim, int64_t size) {
  Shape shape = x.shape;
  shape[dim] = size;
  Array y(shape);
  ref::for_each_index(shape, [&](const Index& out) {
    Real total = 0;
    double count = 0;
    Index in = out;
    for (int64_t j = 0; j < x.shape[dim]; ++j) {
      if ((j + 1) * size <= out[dim] * x.shape[dim]) continue;
      if (j * size >= (out[dim] + 1) * x.shape[dim]) continue;
      in[dim] = j;
      total = total + x[in];
      ++count;
    }
    y[out] = total / count;
  });
  return y;
}

void add_adaptive_and_global_pools(Table& table) {
  for (const auto& [x, size] : ShapePairs{{{2, 3, 7, 5}, {3, 2}},
                                          {{1, 17, 8, 8}, {4, 1}},
                                          {{2, 2, 2, 3}, {5, 7}},
                                          {{1, 2, 3, 3}, {3, 3}},
                                          {{0, 2, 3, 3}, {2, 2}},
                                          {{5, 65, 13, 9}, {6, 6}}}) {
    table.push_back(unary(
        "AdaptiveAvgPool", {x},
        [size = size](const Var& v) { return adaptive_avg_pool2d(v, {size[0], size[1]}); },
        [size = size](const Array& a) {
          return adaptive_mean(adaptive_mean(a, 2, size[0]), 3, size[1]);
        }));
  }
  table.push_back(unary(
      "AdaptiveAvgPool", {{2, 3, 10}}, [](const Var& v) { return adaptive_avg_pool1d(v, 4); },
      [](const Array& a) { return adaptive_mean(a, 2, 4); }));

  for (const Shape& x : Shapes{{2, 3, 5}, {2, 17, 3, 4}, {1, 2, 2, 3, 2}, {0, 3, 2, 2}}) {
    const int64_t pixels = Shape(std::span(x.begin() + 2, x.end())).numel();
    const auto in_a_row = [=](const Array& a) { return ref::reshape(a, {x[0], x[1], 1, pixels}); };
    const auto largest = [=](const Array& a) {
      return ref::reshape(ref::max_pool2d(in_a_row(a), {1, pixels}, 1, 0), {x[0], x[1]});
    };
    table.push_back(unary("GlobalAvgPool", {x}, global_avg_pool,
                          [=](const Array& a) { return ref::mean(in_a_row(a), {2, 3}); }));
    table.push_back(unary("GlobalMaxPool", {x, -9, -1}, global_max_pool, largest));
    table.push_back(unary("GlobalMaxPoolTies", {.shape = x, .high = 2, .whole = true},
                          global_max_pool, largest));
  }
}

Array standardise(const Array& x, int last_dims, double eps) {
  Dims dims;
  for (int d = x.shape.size() - last_dims; d < x.shape.size(); ++d) dims.push_back(d);
  const Array centred = ref::zip(x, ref::mean(x, dims, true), std::minus<>());
  return ref::zip(centred, ref::mean(times(centred, centred), dims, true),
                  [=](Real value, Real variance) { return value / sqrt(variance + eps); });
}

void add_layer_norm(Table& table) {
  constexpr double eps = 0.01;
  for (const auto& [x, normalized] : ShapePairs{{{7}, {7}},
                                                {{3, 1}, {1}},
                                                {{5, 16}, {16}},
                                                {{2, 3, 33}, {33}},
                                                {{2, 3, 4, 5}, {3, 4, 5}},
                                                {{3, 1025}, {1025}},
                                                {{0, 4}, {4}},
                                                {{2049, 5}, {5}},
                                                {{67, 600}, {600}}}) {
    table.push_back({"LayerNorm",
                     {{x, 1, 4}, {normalized, -2, 2}, {normalized}},
                     [](const Vars& v) { return layer_norm(v[0], v[1].shape(), v[1], v[2], eps); },
                     [](const Arrays& a) {
                       return plus(times(standardise(a[0], a[1].shape.size(), eps), a[1]), a[2]);
                     }});
  }
  table.push_back(unary(
      "LayerNorm", {{4, 3, 6}}, [](const Var& v) { return layer_norm(v, {3, 6}); },
      [](const Array& a) { return standardise(a, 2, 1e-5); }));
  table.push_back(unary(
      "LayerNorm", {{2, 0}}, [](const Var& v) { return layer_norm(v, {0}); },
      [](const Array& a) { return a; }));
}

// Both outputs count, or only one.
void add_residual_norms(Table& table) {
  for (const Shape& x : Shapes{{7}, {2, 3, 33}, {0, 4}, {67, 600}}) {
    const Shape row{x[x.size() - 1]};
    table.push_back({"AddLayerNorm",
                     {{x, 1, 4}, {x}, {row, -2, 2}, {row}},
                     [=](const Vars& v) {
                       const auto both = reel::add_layer_norm(v[0], v[1], row, v[2], v[3], 0.01);
                       return both[0] * both[1];
                     },
                     [](const Arrays& a) {
                       const Array sum = plus(a[0], a[1]);
                       return times(sum, plus(times(standardise(sum, 1, 0.01), a[2]), a[3]));
                     }});
    table.push_back(binary(
        "AddRmsNorm", {x}, {x},
        [=](const Var& a, const Var& b) { return add_rms_norm(a, b, row, {}, 0.3)[1]; },
        [=](const Array& a, const Array& b) {
          const Array sum = plus(a, b);
          const Array squares = ref::mean(times(sum, sum), {x.size() - 1}, true);
          return ref::zip(sum, squares, [](Real v, Real s) { return v / sqrt(s + 0.3); });
        }));
  }
  table.push_back(binary(
      "SumBesideNorm", {{3, 5}}, {{3, 5}},
      [](const Var& a, const Var& b) { return add_rms_norm(a, b, {5})[0]; }, plus));
  table.push_back(unary(
      "ResidualAroundNorm", {{5, 37}}, [](const Var& v) { return v * v + layer_norm(v, {37}); },
      [](const Array& a) { return plus(times(a, a), standardise(a, 1, 1e-5)); }));
}

void add_llama_parts(Table& table) {
  for (const Shape& x : Shapes{{7}, {3, 1}, {2, 3, 33}, {0, 4}, {67, 600}}) {
    const int last = x.size() - 1;
    table.push_back(binary(
        "RmsNorm", {x, -1, 3}, {{x[last]}, -2, 2},
        [](const Var& v, const Var& weight) { return rms_norm(v, weight.shape(), weight, 0.3); },
        [=](const Array& a, const Array& weight) {
          const Array squares = ref::mean(times(a, a), {last}, true);
          return times(ref::zip(a, squares, [](Real v, Real s) { return v / sqrt(s + 0.3); }),
                       weight);
        }));
    table.push_back(binary("Swiglu", {x, -5, 5}, {x}, swiglu, [](const Array& a, const Array& b) {
      return ref::zip(a, b, [](Real gate, Real value) { return gate * sigmoid(gate) * value; });
    }));
  }
  for (const auto& [x, weight] :
       ShapePairs{{{2, 3, 5}, {5, 7}}, {{1, 70}, {70, 65}}, {{0, 2}, {2, 1}}}) {
    table.push_back({"LinearTransposed",
                     {{x}, {weight}, {{weight[1]}}},
                     [](const Vars& v) { return linear(v[0], v[1], v[2], {.transposed = true}); },
                     [](const Arrays& a) {
                       return plus(ref::linear(a[0], ref::permute(a[1], {1, 0})), a[2]);
                     }});
  }
}

/// Row r of the whole batch takes word r % 4 of the blocks that it shares with three other rows.
Array dropped(Array x, double p, RandomStream stream, int64_t first_row) {
  const int64_t count = x.shape.numel();
  const int64_t row_size = x.shape.empty() || count == 0 ? 1 : count / x.shape[0];
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = first_row + i / row_size;
    const double draw = stream.block(row / 4 * row_size + i % row_size)[row % 4] / 0x1p32;
    x.values[i] = draw < p ? 0 : x.values[i] / (1 - p);
  }
  return x;
}

void add_dropout(Table& table) {
  const auto add = [&](const Shape& shape, double p, int64_t first_row) {
    const RandomStream stream(7);
    constexpr int64_t step = 5;
    table.push_back(unary(
        "Dropout", {shape},
        [=](const Var& v) {
          return dropout(
              v, p, stream,
              {.step = full({}, step, {DType::int64, v.device()}), .first_row = first_row});
        },
        [=](const Array& a) { return dropped(a, p, stream / step, first_row); }));
  };
  for (const Shape& shape :
       Shapes{{}, {9}, {0, 3}, {1, 17}, {5, 257}, {3, 4, 5}, {6, 19, 4, 5}, {9, 3, 41, 40}}) {
    add(shape, 0.25, 0);
  }
  add({2, 33}, 0.5, 3);
  add({7, 2, 3, 3}, 0.75, (int64_t{1} << 33) + 2);
  add({3, 5}, 0, 0);
  add({3, 6}, 1, 0);
}

void add_embedding(Table& table) {
  for (const Shape& indices : Shapes{{}, {9}, {3, 4}, {0, 2}}) {
    table.push_back(binary(
        "Embedding", {{5, 17}}, {indices, 0, 5, Kind::indices, true},
        [](const Var& weight, const Var& picks) { return embedding(picks, weight); },
        [](const Array& weight, const Array& picks) {
          Shape shape = picks.shape;
          shape.push_back(17);
          Array y(shape);
          for (int64_t i = 0; i < shape.numel(); ++i) {
            y.values[i] = weight[{static_cast<int64_t>(picks.values[i / 17].value), i % 17}];
          }
          return y;
        }));
  }
}

}  // namespace

void add_layers(Table& table) {
  add_conv1d(table);
  add_pool1d(table);
  add_adaptive_and_global_pools(table);
  add_layer_norm(table);
  add_residual_norms(table);
  add_llama_parts(table);
  add_dropout(table);
  add_embedding(table);
}

}  // namespace reel::testing
