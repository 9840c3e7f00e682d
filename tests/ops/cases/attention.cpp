// Sizes lie on both sides of the tiles: 64 queries and 96 keys on the CPU, and 32 on a GPU.
#include "reel/autograd/sequence.h"

#include "family.h"

namespace reel::testing {
namespace {

struct Attending {
  Shape q;  // [N, heads, queries, width]
  int64_t key_heads, keys, value_width;
  bool causal = false;
  int64_t first_query = 0;
  Shape mask = {};  // if boolean, it lets through where it is above -0.5
  bool is_boolean = false;
  double p = 0;
};

constexpr int64_t first_row_in_batch = 3;

double kept_factor(const Attending& e, int64_t n, int64_t head, int64_t query, int64_t key) {
  if (e.p == 0) return 1;
  const int64_t row = ((first_row_in_batch + n) * e.q[1] + head) * e.q[2] + query;
  const auto words = (RandomStream(7) / 0).block(row * ((e.keys + 3) / 4) + key / 4);
  return words[key % 4] >= e.p * 0x1p32 ? 1 / (1 - e.p) : 0;
}

ref::Array naive_attention(const Attending& e, const Arrays& a) {
  ref::Array out({e.q[0], e.q[1], e.q[2], e.value_width});
  ref::for_each_index({e.q[0], e.q[1], e.q[2]}, [&](const ref::Index& at) {
    const int64_t n = at[0];
    const int64_t head = at[1];
    const int64_t query = at[2];
    const int64_t shared = head / (e.q[1] / e.key_heads);
    std::vector<Real> weights(e.keys);
    Real total = 0;
    for (int64_t key = 0; key < e.keys && (!e.causal || key <= e.first_query + query); ++key) {
      Real score = 0;
      for (int64_t j = 0; j < e.q[3]; ++j) {
        score = score + a[0][{n, head, query, j}] * a[1][{n, shared, key, j}];
      }
      const double masked = e.mask.empty() ? 0 : a[3][{n, head, query, key}].value;
      if (e.is_boolean && masked <= -0.5) continue;
      weights[key] = exp(score / std::sqrt(double(e.q[3])) + (e.is_boolean ? 0 : masked));
      total = total + weights[key];
    }
    for (int64_t key = 0; key < e.keys && total.value > 0; ++key) {
      const Real share = weights[key] / total * kept_factor(e, n, head, query, key);
      for (int64_t j = 0; j < e.value_width; ++j) {
        Real& sum = out[{n, head, query, j}];
        sum = sum + share * a[2][{n, shared, key, j}];
      }
    }
  });
  return out;
}

Case attention_case(const Attending& e) {
  std::vector<Input> inputs{{e.q, -2, 2},
                            {{e.q[0], e.key_heads, e.keys, e.q[3]}, -2, 2},
                            {{e.q[0], e.key_heads, e.keys, e.value_width}}};
  if (!e.mask.empty()) inputs.push_back(constant(e.mask, -1, 1));
  const auto op = [e](const Vars& v) {
    AttentionOptions options{.causal = e.causal,
                             .first_query = e.first_query,
                             .dropout_p = e.p,
                             .stream = RandomStream(7),
                             .dropout = {.first_row = first_row_in_batch}};
    if (v.size() > 3) options.mask = (e.is_boolean ? v[3] > -0.5 : v[3]).value();
    return scaled_dot_product_attention(v[0], v[1], v[2], options);
  };
  return {e.causal ? "CausalAttention" : "Attention", inputs, op,
          [e](const Arrays& a) { return naive_attention(e, a); }};
}

Case rotary_case(const Shape& x) {
  const int64_t half = x[3] / 2;
  const Input table = constant({x[2], half}, -1, 1);
  return {"Rotary",
          {{x}, table, table},
          [](const Vars& v) { return rotary(v[0], v[1].value(), v[2].value()); },
          [=](const Arrays& a) {
            return ref::tabulate(x, [&](ref::Index at) {
              const Real own = a[0][at];
              const Real sign = at[3] < half ? -1 : 1;
              const ref::Index angle{at[2], at[3] % half};
              at[3] = (at[3] + half) % x[3];
              return own * a[1][angle] + sign * a[0][at] * a[2][angle];
            });
          }};
}

}  // namespace

void add_attention(Table& table) {
  for (const Attending& e : std::initializer_list<Attending>{
           {{1, 1, 1, 1}, 1, 1, 1},
           {{2, 2, 3, 4}, 2, 5, 3},
           {{2, 4, 5, 3}, 2, 5, 3, /*causal=*/true},
           {{1, 2, 1, 17}, 1, 101, 17, true, 100},
           {{1, 1, 35, 2}, 1, 70, 2, true, 33},
           {{1, 1, 67, 5}, 1, 34, 4, true},
           {{1, 1, 9, 67}, 1, 7, 70},
           {{2, 2, 7, 3}, 1, 3, 2, true, 0, {2, 1, 1, 3}, /*is_boolean=*/true},
           {{1, 2, 6, 3}, 2, 99, 2, false, 0, {6, 99}},
           {{1, 1, 9, 2}, 1, 2, 2, false, 0, {9, 1}, true},  // some see nothing
           {{2, 2, 5, 3}, 1, 98, 3, false, 0, {}, false, /*p=*/0.25},
           {{0, 2, 3, 4}, 2, 5, 3},
           {{2, 1, 0, 4}, 1, 5, 3},
           {{2, 1, 3, 4}, 1, 0, 3},
           {{1, 4, 131, 22}, 1, 131, 21, true, 0, {}, false, 0.5}}) {  // its gradient has slices
    table.push_back(attention_case(e));
  }
  for (const Shape& x : Shapes{{1, 1, 1, 2}, {2, 3, 5, 38}, {2, 2, 0, 4}, {3, 4, 33, 64}}) {
    table.push_back(rotary_case(x));
  }
}

}  // namespace reel::testing
