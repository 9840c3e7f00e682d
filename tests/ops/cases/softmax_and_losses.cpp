#include "family.h"

namespace reel::testing {

void add_softmax_and_losses(Table& table) {
  const auto add_softmax = [&](const Shape& shape, int dim) {
    table.push_back(unary(
        "Softmax", {shape, -3, 3}, [=](const Var& v) { return softmax(v, dim); },
        [=](const ref::Array& a) { return ref::softmax(a, dim); }));
  };
  for (const Shape& shape : Shapes{{3, 1},
                                   {1, 2},
                                   {5, 7},
                                   {4, 16},
                                   {33, 17},
                                   {3, 31},
                                   {3, 33},
                                   {2, 65},
                                   {257, 10},
                                   {2, 257},
                                   {2, 1025},
                                   {0, 5},
                                   {9, 4096},
                                   {3301, 10}}) {
    const int64_t classes = shape[1];
    add_softmax(shape, -1);
    table.push_back(binary("CrossEntropy", wide(shape),
                           {{shape[0]}, 0, double(classes), Kind::indices, true}, cross_entropy,
                           [=](const ref::Array& logits, const ref::Array& target) {
                             return ref::cross_entropy(logits, ref::one_hot(target, classes));
                           }));
    // The rows of these targets do not sum to one.
    table.push_back(binary("CrossEntropy", wide(shape), constant(shape, 0, 1), cross_entropy,
                           ref::cross_entropy));
  }
  add_softmax({9}, 0);
  add_softmax({4, 3}, 0);
  add_softmax({2, 5, 3, 4}, 1);
  add_softmax({2, 5, 3}, -2);
  add_softmax({3, 0}, 1);

  for (const Shape& shape : Shapes{{}, {0, 2}, {7}, {5, 13}, {2, 3, 4, 5}, {1025}, {9, 4096}}) {
    table.push_back(binary("Bce", wide(shape), constant(shape, 0, 1),
                           binary_cross_entropy_with_logits, ref::binary_cross_entropy));
    table.push_back(binary("Mse", {shape}, positive(shape), mse_loss, ref::mse_loss));
  }
}

}  // namespace reel::testing
