#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "reference.h"

namespace reel::testing {

/// An operand, whose values are drawn uniformly from `low` to `high`.
struct Input {
  enum class Kind : std::uint8_t { variable, constant, indices };

  Shape shape;
  double low = -1;
  double high = 1;
  Kind kind = Kind::variable;  ///< only a variable gets a gradient; indices are int64
  bool whole = false;          ///< rounded down, which makes ties
};

using Vars = std::vector<Var>;
using Arrays = std::vector<reference::Array>;

struct Case {
  std::string name;
  std::vector<Input> inputs;
  std::function<Var(const Vars&)> op;
  std::function<reference::Array(const Arrays&)> reference;
};

std::vector<Case> op_cases();

// One for each file in cases/.
void add_after_relu(std::vector<Case>& table);
void add_attention(std::vector<Case>& table);
void add_batch_norm(std::vector<Case>& table);
void add_convolutions(std::vector<Case>& table);
void add_elementwise(std::vector<Case>& table);
void add_functions(std::vector<Case>& table);
void add_indexing(std::vector<Case>& table);
void add_layers(std::vector<Case>& table);
void add_linalg(std::vector<Case>& table);
void add_order(std::vector<Case>& table);
void add_pooling(std::vector<Case>& table);
void add_products(std::vector<Case>& table);
void add_random_shapes(std::vector<Case>& table);
void add_recurrent(std::vector<Case>& table);
void add_reductions(std::vector<Case>& table);
void add_resampling(std::vector<Case>& table);
void add_softmax_and_losses(std::vector<Case>& table);
void add_views(std::vector<Case>& table);

}  // namespace reel::testing
