#include "reel/core/fault.h"

#include <cmath>

#include "reel/core/fail.h"

namespace reel {

void throw_fault(const Fault& fault) {
  if (fault.kind == Fault::class_index) {
    fail("cross_entropy: class index {:.0f} is outside the {} classes of the logits", fault.value,
         fault.context);
  }
  if (fault.kind == Fault::index) {
    fail("gather, index_select or embedding: index {:.0f} is outside a dimension of size {}",
         fault.value, fault.context);
  }
  fail("training diverged: the loss is {} at step {}; try a lower learning rate",
       std::isnan(fault.value) ? "nan" : fmt::format("{}", fault.value), fault.context);
}

}  // namespace reel
