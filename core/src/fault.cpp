#include "reel/core/fault.h"

#include <cmath>

#include "reel/core/fail.h"

namespace reel {

void throw_fault(const Fault& fault) {
  if (fault.kind == Fault::class_index) {
    fail("cross_entropy or nll_loss: class index {:.0f} is outside the {} classes of the input",
         fault.value, fault.context);
  }
  if (fault.kind == Fault::index) {
    fail("gather, index_select or embedding: index {:.0f} is outside a dimension of size {}",
         fault.value, fault.context);
  }
  if (fault.kind == Fault::not_index) {
    fail("embedding: an index must be a whole number, got {:g}", fault.value);
  }
  if (fault.kind == Fault::not_probability) {
    fail(
        "binary_cross_entropy: input and target must be from 0 to 1, got {:.8g}; logits go to "
        "binary_cross_entropy_with_logits",
        fault.value);
  }
  if (fault.kind == Fault::probability) {
    fail("bernoulli: expected probabilities from 0 to 1, but element {} is {}", fault.context,
         fault.value);
  }
  if (fault.kind == Fault::weight) {
    fail("categorical: expected finite weights from 0 up, but row {} has {}", fault.context,
         fault.value);
  }
  if (fault.kind == Fault::total_weight) {
    fail("categorical: the weights of row {} sum to {}", fault.context, fault.value);
  }
  fail("training diverged: the loss is {} at step {}; try a lower learning rate",
       std::isnan(fault.value) ? "nan" : fmt::format("{}", fault.value), fault.context);
}

}  // namespace reel
