#include "family.h"

namespace reel::testing {
namespace {

Case conv_case(const std::string& name, const Shape& x, int64_t out, Size2d kernel,
               const Conv2dOptions& options = {}, bool bias = true) {
  const Shape filter = {out, x[1] / options.groups, kernel.height, kernel.width};
  const double bound = 2 / std::sqrt(double(filter[1] * filter[2] * filter[3]));
  std::vector<Input> inputs = {{x}, {filter, -bound, bound}};
  if (bias) inputs.push_back({{out}});
  return {with("Conv" + name, options.activation), inputs,
          [=](const Vars& v) { return conv2d(v[0], v[1], bias ? v[2] : Var(), options); },
          [=](const Arrays& a) {
            ref::Array y = ref::conv2d(a[0], a[1], options);
            if (bias) y = ref::zip(y, ref::per_channel(a[2], y), std::plus());
            return ref::activate(y, options.activation);
          }};
}

}  // namespace

void add_convolutions(Table& table) {
  // N, in, H, W, out, padding: 3x3 at stride 1, which is Winograd's ground.
  for (const Shape& s :
       Shapes{{1, 1, 1, 1, 1, 1},      {2, 2, 1, 1, 3, 2},     {1, 1, 3, 3, 1, 0},
              {2, 3, 2, 5, 2, 1},      {2, 2, 4, 4, 3, 1},     {1, 3, 6, 6, 4, 0},
              {1, 4, 7, 5, 5, 0},      {2, 7, 8, 8, 16, 1},    {1, 8, 9, 3, 9, 2},
              {1, 16, 1, 9, 15, 1},    {1, 17, 5, 5, 8, 1},    {2, 16, 8, 8, 16, 1},
              {1, 15, 17, 13, 17, 1},  {1, 20, 11, 6, 33, 0},  {1, 33, 6, 7, 18, 2},
              {3, 70, 3, 3, 1, 1},     {3, 1, 5, 4, 70, 1},    {1, 16, 4, 4, 16, 3},
              {0, 16, 5, 5, 16, 1},    {2, 64, 8, 8, 64, 1},   {3, 70, 5, 9, 65, 1},
              {21, 17, 17, 13, 19, 1}, {101, 32, 8, 8, 16, 1}, {37, 16, 13, 14, 24, 0},
              {1, 270, 4, 5, 20, 1}}) {
    table.push_back(conv_case("Padding" + std::to_string(s[5]), {s[0], s[1], s[2], s[3]}, s[4], 3,
                              {.padding = s[5]}));
  }
  // The same for 5x5.
  for (const Shape& s : Shapes{{1, 8, 5, 5, 8, 0},
                               {2, 9, 6, 7, 17, 1},
                               {2, 5, 6, 7, 17, 1},
                               {1, 16, 3, 4, 6, 4},
                               {1, 4, 2, 2, 4, 5},
                               {5, 19, 12, 11, 66, 2}}) {
    table.push_back(conv_case("Padding" + std::to_string(s[5]), {s[0], s[1], s[2], s[3]}, s[4], 5,
                              {.padding = s[5]}));
  }
  for (const Activation activation : activations) {
    const bool bias = activation != Activation::none;
    table.insert(
        table.end(),
        {conv_case("", {2, 17, 5, 6}, 20, 3, {.padding = 1, .activation = activation}, bias),
         conv_case("", {2, 3, 4, 4}, 2, 3, {.padding = 1, .activation = activation}, !bias),
         conv_case("", {2, 9, 3, 4}, 17, 1, {.activation = activation}, bias),
         conv_case("", {1, 9, 6, 5}, 10, 5, {.padding = 2, .activation = activation}, bias),
         conv_case(
             "Depthwise", {2, 19, 6, 5}, 19, 3,
             {.stride = 2, .padding = 2, .dilation = 2, .groups = 19, .activation = activation},
             bias),
         conv_case("Groups", {2, 4, 5, 5}, 6, 2, {.groups = 2, .activation = activation}, bias)});
  }
  table.insert(
      table.end(),
      {conv_case("PaddingUneven", {2, 16, 6, 7}, 16, 3, {.padding = {0, 2}}),
       conv_case("Stride", {2, 3, 7, 8}, 4, 3, {.stride = 2, .padding = 1}),
       conv_case("Stride", {1, 16, 9, 9}, 17, 3, {.stride = 2}),
       conv_case("Stride", {2, 3, 23, 20}, 8, 11, {.stride = 4, .padding = 2}),
       conv_case("Stride", {0, 3, 5, 5}, 4, 2, {.stride = 2}),
       conv_case("StrideUneven", {1, 16, 6, 7}, 16, 3, {.stride = {1, 2}, .padding = 1}),
       conv_case("StridePastKernel", {2, 2, 8, 7}, 3, 2, {.stride = 3}),
       conv_case("Dilation", {1, 16, 7, 8}, 16, 3, {.padding = 2, .dilation = 2}),
       conv_case("DilationUneven", {1, 16, 5, 9}, 16, 3, {.dilation = {1, 3}}),
       conv_case("Groups", {1, 32, 5, 5}, 34, 3, {.padding = 1, .groups = 2}),
       conv_case("Groups", {2, 6, 3, 3}, 9, 1, {.groups = 3}),
       conv_case("Depthwise", {2, 9, 5, 4}, 9, 3, {.padding = 1, .groups = 9}),
       conv_case("Depthwise", {2, 3, 5, 4}, 6, 3, {.stride = 2, .groups = 3}),
       conv_case("Depthwise", {37, 8, 16, 17}, 8, 3, {.padding = 1, .groups = 8}),
       conv_case("LongRow", {2, 2, 2, 601}, 3, {1, 4}, {.padding = {0, 3}}),
       conv_case("LongRow", {2, 2, 3, 1100}, 3, 2, {.stride = 2}),
       conv_case("FarTaps", {2, 2, 9, 8}, 3, 3, {.stride = 7, .padding = 40, .dilation = 39}),
       conv_case("DeepPatch", {1, 50, 5, 5}, 70, 4, {.padding = 1}),
       conv_case("PointStride", {2, 5, 5, 6}, 3, 1, {.stride = 2}),
       conv_case("PointPadding", {2, 5, 2, 3}, 3, 1, {.padding = 1}),
       conv_case("Point", {9, 64, 8, 8}, 65, 1),
       conv_case("Row", {2, 5, 8, 8}, 7, {1, 8}),
       conv_case("Column", {2, 5, 8, 8}, 7, {15, 1}, {.padding = {7, 0}}),
       conv_case("WholeImage", {3, 4, 5, 6}, 7, {5, 6}),
       conv_case("Everything", {2, 4, 9, 8}, 6, {2, 3},
                 {.stride = {2, 1}, .padding = {1, 2}, .dilation = {3, 2}, .groups = 2}),
       conv_case("Five", {11, 12, 15, 14}, 18, 5, {.padding = 2, .activation = Activation::relu}),
       conv_case("Stride", {9, 6, 31, 29}, 10, 3, {.stride = 2, .padding = 1, .groups = 2})});
}

}  // namespace reel::testing
