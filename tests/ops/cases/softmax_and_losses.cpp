#include "family.h"

namespace reel::testing {
namespace {

using ref::Array;

constexpr std::array reductions{Reduction::mean, Reduction::sum, Reduction::none};

std::string named(const std::string& name, Reduction reduction) {
  return name + std::array{"Mean", "Sum", "None"}[static_cast<int>(reduction)];
}

Array reduce(const Array& losses, Reduction reduction) {
  if (reduction == Reduction::none) return losses;
  const Dims all = ref::all_dims(losses.shape);
  return reduction == Reduction::sum ? ref::sum(losses, all) : ref::mean(losses, all);
}

Array logs_of_softmax(const Array& x, int dim) {
  return ref::map(ref::softmax(x, dim), [](Real p) { return log(p); });
}

/// Of log-probabilities [N, C, ...], against class indices [N, ...] or probabilities.
Array class_loss(const Array& logs, const Array& target, const Array& weight,
                 const CrossEntropyOptions& options) {
  const bool by_index = target.shape != logs.shape;
  const double smoothing = options.label_smoothing;
  Shape rows = logs.shape;
  rows.erase(1);
  Array losses(rows);
  Real total_weight = 0;
  ref::for_each_index(logs.shape, [&](const ref::Index& at) {
    ref::Index row = at;
    row.erase(1);
    if (by_index && static_cast<int64_t>(target[row].value) == options.ignore_index) return;
    const Real wanted = by_index ? Real(target[row].value == double(at[1]) ? 1 : 0) : target[at];
    const Real smoothed = (1 - smoothing) * wanted + smoothing / double(logs.shape[1]);
    losses[row] = losses[row] - weight[{at[1]}] * smoothed * logs[at];
    total_weight = total_weight + weight[{at[1]}] * wanted;
  });
  if (!by_index || options.reduction != Reduction::mean) return reduce(losses, options.reduction);
  return ref::map(reduce(losses, Reduction::sum), [&](Real sum) { return sum / total_weight; });
}

enum class Classes : std::uint8_t { indices, probabilities, nll };

Case class_case(const Shape& shape, Classes kind, bool weighted,
                const CrossEntropyOptions& options) {
  Shape rows = shape;
  rows.erase(1);
  std::vector<Input> inputs{{shape, -3, 3}, {rows, 0, double(shape[1]), Kind::indices, true}};
  if (kind == Classes::probabilities) inputs[1] = constant(shape, 0, 1);
  if (weighted) inputs.push_back(constant({shape[1]}, 0.5, 2));
  const std::string name = std::string(kind == Classes::nll ? "Nll" : "CrossEntropy") +
                           (options.label_smoothing > 0 ? "Smoothed" : "") +
                           (options.ignore_index ? "Ignoring" : "");
  return {named(name, options.reduction), inputs,
          [=](const Vars& v) {
            CrossEntropyOptions all = options;
            if (weighted) all.weight = v[2].value();
            if (kind != Classes::nll) return cross_entropy(v[0], v[1], all);
            return nll_loss(v[0], v[1], {all.weight, all.ignore_index, all.reduction});
          },
          [=](const Arrays& a) {
            Array one(Shape{});
            one.values[0] = 1;
            return class_loss(kind == Classes::nll ? a[0] : logs_of_softmax(a[0], 1), a[1],
                              weighted ? a[2] : one, options);
          }};
}

void add_class_losses(Table& table) {
  for (const Classes kind : {Classes::indices, Classes::probabilities, Classes::nll}) {
    const double smoothing = kind == Classes::nll ? 0 : 0.2;
    for (const Reduction reduction : reductions) {
      table.push_back(class_case({5, 7}, kind, true, {.reduction = reduction}));
      table.push_back(class_case({2, 17, 3, 2}, kind, reduction != Reduction::sum,
                                 {.reduction = reduction, .label_smoothing = smoothing}));
      if (kind == Classes::probabilities) continue;
      table.push_back(
          class_case({6, 3, 2}, kind, reduction == Reduction::none,
                     {.ignore_index = 1, .reduction = reduction, .label_smoothing = smoothing}));
    }
    table.push_back(class_case({0, 4}, kind, true, {.reduction = Reduction::sum}));
    table.push_back(class_case({3, 300}, kind, false, {.label_smoothing = smoothing}));
    table.push_back(class_case({70, 513}, kind, true, {.label_smoothing = smoothing}));
  }
}

void add_elementwise_losses(Table& table, const Shape& shape, Reduction reduction) {
  const auto add_distance = [&](const std::string& name, const auto& loss,
                                const std::function<Real(Real, Real)>& formula) {
    table.push_back(binary(named(name, reduction), {shape}, {shape},
                           loss.with({.reduction = reduction}),
                           [=](const Array& x, const Array& y) {
                             return reduce(ref::zip(x, y, formula), reduction);
                           }));
  };
  add_distance("Mse", mse_loss, [](Real x, Real y) { return (x - y) * (x - y); });
  add_distance("L1", l1_loss, [](Real x, Real y) { return x.value < y.value ? y - x : x - y; });
  add_distance("Huber", huber_loss, [](Real x, Real y) {
    const Real distance = x.value < y.value ? y - x : x - y;
    return distance.value < 1 ? distance * distance / 2 : distance - 0.5;
  });

  const Input target = constant(shape, 0, 1);
  const Input for_each_class = constant(shape.empty() ? shape : Shape{shape[1]}, 0.5, 3);
  const auto bce = [=](const Array& p, const Array& y, const Array& weight, const Array* positive) {
    Array hits = times(y, ref::map(p, [](Real value) { return log(value); }));
    if (positive != nullptr) hits = times(hits, *positive);
    const Array misses = ref::zip(p, y, [](Real a, Real b) { return (1 - b) * log(1 - a); });
    const Array losses = ref::zip(hits, misses, [](Real a, Real b) { return -(a + b); });
    return reduce(times(losses, weight), reduction);
  };
  const auto probabilities = [](const Array& x) { return ref::activate(x, Activation::sigmoid); };
  table.push_back(
      {named("ProbabilityBce", reduction),
       {{shape, 0.02, 0.98}, target, for_each_class},
       [=](const Vars& v) { return binary_cross_entropy(v[0], v[1], {v[2].value(), reduction}); },
       [=](const Arrays& a) { return bce(a[0], a[1], a[2], nullptr); }});
  table.push_back({named("WeightedBce", reduction),
                   {{shape, -5, 5}, target, for_each_class},
                   [=](const Vars& v) {
                     return binary_cross_entropy_with_logits(v[0], v[1], {v[2].value(), reduction});
                   },
                   [=](const Arrays& a) { return bce(probabilities(a[0]), a[1], a[2], nullptr); }});
  table.push_back({named("TiltedBce", reduction),
                   {{shape, -5, 5}, target, constant(shape, 0, 2), for_each_class},
                   [=](const Vars& v) {
                     return binary_cross_entropy_with_logits(
                         v[0], v[1], {v[2].value(), reduction, v[3].value()});
                   },
                   [=](const Arrays& a) { return bce(probabilities(a[0]), a[1], a[2], &a[3]); }});
}

}  // namespace

void add_softmax_and_losses(Table& table) {
  add_class_losses(table);
  for (const Reduction reduction : reductions) add_elementwise_losses(table, {5, 13}, reduction);
  add_elementwise_losses(table, {}, Reduction::mean);
  add_elementwise_losses(table, {0, 3}, Reduction::sum);
  add_elementwise_losses(table, {9, 4099}, Reduction::none);

  const auto add_softmax = [&](const Shape& shape, int dim) {
    table.push_back(unary(
        "Softmax", {shape, -3, 3}, [=](const Var& v) { return softmax(v, dim); },
        [=](const ref::Array& a) { return ref::softmax(a, dim); }));
    table.push_back(unary(
        "LogSoftmax", {shape, -3, 3}, [=](const Var& v) { return log_softmax(v, dim); },
        [=](const Array& a) { return logs_of_softmax(a, dim); }));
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
