#include "reel/autograd/sequence.h"

#include "family.h"

namespace reel::testing {
namespace {

struct Recurring {
  Shape x;  // [N, L, in]
  int64_t width;
  bool reverse = false, has_lengths = false;
};

Real affine(const ref::Array& weight, const ref::Array& bias, int64_t row,
            std::span<const Real> x) {
  Real sum = bias.values[row];
  for (int64_t k = 0; k < std::ssize(x); ++k)
    sum = sum + weight.values[row * std::ssize(x) + k] * x[k];
  return sum;
}

// The operands are x, the four weights, h, an LSTM's c, and any lengths. The result has the last h
// and c behind the steps' outputs.
ref::Array naive_recurrence(const Recurring& e, bool is_lstm, const Arrays& a) {
  const int64_t steps = e.x[1];
  const int64_t width = e.width;
  ref::Array out({e.x[0], steps + (is_lstm ? 2 : 1), width});
  for (int64_t n = 0; n < e.x[0]; ++n) {
    std::vector<Real> h(width);
    std::vector<Real> c(width);
    for (int64_t j = 0; j < width; ++j) {
      h[j] = a[5][{n, j}];
      if (is_lstm) c[j] = a[6][{n, j}];
    }
    const int64_t length = e.has_lengths ? int64_t(a.back().values[n].value) : steps;
    for (int64_t turn = 0; turn < length; ++turn) {
      const int64_t step = e.reverse ? length - 1 - turn : turn;
      const std::vector<Real> before = h;
      const auto input = std::span(a[0].values).subspan((n * steps + step) * e.x[2], e.x[2]);
      for (int64_t j = 0; j < width; ++j) {
        const auto of_input = [&](int gate) { return affine(a[1], a[3], gate * width + j, input); };
        const auto of_state = [&](int gate) {
          return affine(a[2], a[4], gate * width + j, before);
        };
        const auto gate = [&](int number) { return sigmoid(of_input(number) + of_state(number)); };
        if (is_lstm) {
          c[j] = gate(1) * c[j] + gate(0) * tanh(of_input(2) + of_state(2));
          h[j] = gate(3) * tanh(c[j]);
        } else {
          h[j] = (1 - gate(1)) * tanh(of_input(2) + gate(0) * of_state(2)) + gate(1) * before[j];
        }
        out[{n, step, j}] = h[j];
      }
    }
    for (int64_t j = 0; j < width; ++j) {
      out[{n, steps, j}] = h[j];
      if (is_lstm) out[{n, steps + 1, j}] = c[j];
    }
  }
  return out;
}

Case recurrent_case(const Recurring& e, bool is_lstm) {
  const int64_t gates = (is_lstm ? 4 : 3) * e.width;
  const Input state{{e.x[0], e.width}};
  std::vector<Input> inputs{{e.x},     {{gates, e.x[2]}}, {{gates, e.width}, -0.3, 0.3},
                            {{gates}}, {{gates}},         state};
  if (is_lstm) inputs.push_back(state);
  if (e.has_lengths) inputs.push_back({{e.x[0]}, 0, double(e.x[1] + 1), Kind::indices, true});
  const auto op = [=](const Vars& v) {
    const auto [output, last] = (is_lstm ? lstm : gru)(
        v[0], {v[1], v[2], v[3], v[4]},
        {{v[5], is_lstm ? v[6] : Var()}, e.has_lengths ? v.back().value() : Tensor(), e.reverse});
    Vars parts{output, unsqueeze(last.h, 1)};
    if (is_lstm) parts.push_back(unsqueeze(last.c, 1));
    return cat(parts, 1);
  };
  return {is_lstm ? "Lstm" : "Gru", inputs, op,
          [=](const Arrays& a) { return naive_recurrence(e, is_lstm, a); }};
}

}  // namespace

void add_recurrent(Table& table) {
  for (const Recurring& e : std::initializer_list<Recurring>{{{1, 1, 1}, 1},
                                                             {{2, 3, 2}, 3, /*reverse=*/true},
                                                             {{7, 4, 3}, 17, false, true},
                                                             {{5, 3, 2}, 2, true, true},
                                                             {{2, 0, 3}, 2},
                                                             {{0, 2, 3}, 2},
                                                             {{13, 3, 5}, 75, true, true}}) {
    for (const bool is_lstm : {true, false}) table.push_back(recurrent_case(e, is_lstm));
  }
}

}  // namespace reel::testing
