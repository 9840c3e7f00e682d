#include "cases.h"

namespace reel::testing {

std::vector<Case> op_cases() {
  std::vector<Case> table;
  add_after_relu(table);
  add_attention(table);
  add_batch_norm(table);
  add_convolutions(table);
  add_elementwise(table);
  add_functions(table);
  add_indexing(table);
  add_layers(table);
  add_linalg(table);
  add_order(table);
  add_pooling(table);
  add_products(table);
  add_random_shapes(table);
  add_recurrent(table);
  add_reductions(table);
  add_resampling(table);
  add_softmax_and_losses(table);
  add_views(table);
  return table;
}

}  // namespace reel::testing
