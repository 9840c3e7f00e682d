#include "reel/data/batch.h"

namespace reel {
namespace {

std::vector<Tensor> listed(const Tensor& first, std::vector<Tensor> more) {
  if (first.defined() || !more.empty()) more.insert(more.begin(), first);
  return more;
}

}  // namespace

std::vector<Tensor> Batch::inputs() const { return listed(x, more_x); }

std::vector<Tensor> Batch::targets() const { return listed(y, more_y); }

std::vector<Tensor> Batch::tensors() const {
  std::vector<Tensor> all = inputs();
  if (y.defined()) all.push_back(y);
  all.insert(all.end(), more_y.begin(), more_y.end());
  return all;
}

Batch Batch::map(const std::function<Tensor(const Tensor&)>& change) const {
  const auto changed = [&](const Tensor& tensor) {
    return tensor.defined() ? change(tensor) : tensor;
  };
  Batch result{changed(x), changed(y)};
  for (const Tensor& tensor : more_x) result.more_x.push_back(changed(tensor));
  for (const Tensor& tensor : more_y) result.more_y.push_back(changed(tensor));
  return result;
}

Batch Batch::to(Device device) const {
  return map([&](const Tensor& tensor) { return tensor.to(device); });
}

Batch Batch::slice(std::int64_t begin, std::int64_t end) const {
  if (begin == 0 && end == x.size(0)) return *this;
  return map([&](const Tensor& tensor) { return tensor.slice(0, begin, end); });
}

}  // namespace reel
