#include "reel/core/tensor.h"

#include <exception>

#include "reel/core/capture.h"
#include "reel/core/convert.h"
#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/core/thread_state.h"
#include "reel/core/visit_dtype.h"

#include "pool.h"

namespace reel {
namespace {

template <class To, class From>
void append_values(const Tensor& tensor, int dim, const From* from, std::vector<To>& values) {
  if (dim == tensor.dim()) return values.push_back(convert<To>(*from));
  for (std::int64_t i = 0; i < tensor.shape()[dim]; ++i) {
    append_values(tensor, dim + 1, from + i * tensor.strides()[dim], values);
  }
}

}  // namespace

Tensor Tensor::empty(const Shape& shape, TensorOptions options) {
  const std::atomic<bool>* cancelled = this_thread_state.cancelled;
  if (cancelled != nullptr && *cancelled && std::uncaught_exceptions() == 0) {
    fail("the computation was cancelled");
  }
  Tensor tensor;
  tensor.storage_ =
      std::make_shared<Storage>(pool_of(options.device), shape.numel() * size_of(options.dtype));
  if (Capture* capture = Capture::current()) capture->note_made(tensor.storage_, options.device);
  tensor.shape_ = shape;
  tensor.strides_ = shape;
  for (std::int64_t d = shape.size() - 1, stride = 1; d >= 0; --d) {
    tensor.strides_[d] = stride;
    stride *= std::max<std::int64_t>(shape[d], 1);
  }
  tensor.options_ = options;
  return tensor;
}

std::int64_t Tensor::size(int dim) const { return shape_[checked_dim("size", dim, this->dim())]; }

std::int64_t Tensor::stride(int dim) const {
  return strides_[checked_dim("stride", dim, this->dim())];
}

bool Tensor::is_contiguous() const {
  std::int64_t expected = 1;
  bool has_gap = false;
  for (int d = dim() - 1; d >= 0; --d) {
    has_gap |= shape_[d] != 1 && strides_[d] != expected;
    expected *= shape_[d];
  }
  return !has_gap || expected == 0;
}

Tensor Tensor::as_strided(const Shape& shape, const Strides& strides, std::int64_t offset) const {
  if (!defined()) fail("cannot view an undefined tensor");
  if (shape.size() != strides.size() || (!strides.empty() && std::ranges::min(strides) < 0)) {
    fail("as_strided: shape {} needs one stride a dimension, none negative; got {}",
         to_string(shape), to_string(strides));
  }
  Tensor view = *this;
  view.shape_ = shape;
  view.strides_ = strides;
  const std::int64_t span = span_of(shape, strides);
  const std::int64_t room = storage_->bytes() / size_of(dtype()) - offset_;
  if (span > 0 && (offset < -offset_ || offset > room || span > room - offset)) {
    fail("as_strided: shape {} with strides {} at offset {} reaches outside the storage",
         to_string(shape), to_string(strides), offset);
  }
  view.offset_ = span == 0 ? 0 : offset_ + offset;
  return view;
}

Tensor Tensor::to(Device device) const {
  if (!defined()) fail("to: the tensor is undefined");
  if (device == this->device()) return *this;
  if (this->device().is_cuda() && device.is_cuda() && !device.is_dry_run()) {
    return to(Device::cpu()).to(device);
  }
  const std::int64_t span = span_of(shape_, strides_);
  const std::int64_t bytes = span * size_of(dtype());
  const Tensor copy = empty({span}, {dtype(), device});
  if (bytes > 0 && !device.is_dry_run()) {
    if (this->device() == Device::cpu()) {
      backend_of(device).upload(copy.raw_data(), raw_data(), bytes);
    } else {
      backend_of(this->device()).download(copy.raw_data(), raw_data(), bytes);
    }
  }
  return copy.as_strided(shape_, strides_);
}

template <class T>
std::vector<T> Tensor::to_vector() const {
  const Tensor host = to(Device::cpu());
  std::vector<T> values;
  if (numel() == 0) return values;
  values.reserve(numel());
  visit_dtype(dtype(),
              [&]<class From>(From) { append_values(host, 0, host.data<From>(), values); });
  return values;
}

template std::vector<float> Tensor::to_vector() const;
template std::vector<double> Tensor::to_vector() const;
template std::vector<std::int32_t> Tensor::to_vector() const;
template std::vector<std::int64_t> Tensor::to_vector() const;
template std::vector<std::uint8_t> Tensor::to_vector() const;
template std::vector<bool> Tensor::to_vector() const;

void* Tensor::raw_data() const {
  if (!defined()) return nullptr;
  if (device().is_dry_run()) fail("a tensor on a dry-run device has a shape but no values to read");
  if (Capture* capture = Capture::current()) capture->note_used(*this, offset_, storage_);
  return storage_->data() + offset_ * size_of(dtype());
}

void Tensor::expect_one_element() const {
  if (numel() != 1) fail("item: expected one element, got shape {}", to_string(shape_));
}

void Tensor::expect_dtype(DType dtype) const {
  if (defined() && dtype != this->dtype()) {
    fail("data: asked for {}, but the tensor holds {}", to_string(dtype), to_string(this->dtype()));
  }
}

}  // namespace reel
