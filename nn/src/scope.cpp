#include "reel/nn/scope.h"

#include <algorithm>
#include <cmath>

#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/scope_path.h"

#include "store.h"

namespace reel::nn {

Init init::constant(double value) {
  return [=](const Shape& shape, RandomStream) {
    return full({}, value, {.dtype = DType::float64}).expand(shape);
  };
}

Init init::uniform(double low, double high) {
  return [=](const Shape& shape, RandomStream stream) {
    return reel::uniform(shape, low, high, stream);
  };
}

Init init::normal(double mean, double deviation) {
  return [=](const Shape& shape, RandomStream stream) {
    return reel::normal(shape, mean, deviation, stream);
  };
}

Init init::fan_in(std::int64_t inputs) {
  const double bound = inputs > 0 ? 1 / std::sqrt(static_cast<double>(inputs)) : 0;
  return uniform(-bound, bound);
}

Scope::Scope(std::shared_ptr<Store> store, std::string path)
    : store_(std::move(store)), path_(std::move(path)) {}

Scope Scope::operator/(std::string_view name) const {
  if (name.empty()) fail("scope '{}': a name cannot be empty", path_);
  return {store_, path_.empty() ? std::string(name) : fmt::format("{}.{}", path_, name)};
}

Scope Scope::operator/(std::int64_t number) const { return *this / std::to_string(number); }

Parameter Scope::parameter(std::string_view name, const Shape& shape, Init init,
                           const Dims& order) const {
  return store_->add_parameter((*this / name).path_, shape,
                               order.empty() ? natural_order(shape.size()) : order,
                               std::move(init));
}

Parameter Scope::find(std::string_view full_name) const {
  const auto found = std::ranges::find(store_->parameters, full_name, &NamedParameter::name);
  if (found == store_->parameters.end()) fail("the model has no parameter '{}' yet", full_name);
  return found->parameter;
}

Buffer Scope::buffer(std::string_view name, Tensor value) const {
  return Buffer(store_->add_buffer(BufferKind::saved, (*this / name).path_, std::move(value)));
}

Buffer Scope::constant(Tensor value) const {
  return Buffer(store_->add_buffer(BufferKind::constant, path_, std::move(value)));
}

Buffer Scope::training_state(std::string_view name, Tensor value) const {
  return Buffer(store_->add_buffer(BufferKind::training, (*this / name).path_, std::move(value)));
}

bool Scope::training() const {
  return store_->is_training() && std::ranges::none_of(*store_->pinned, [&](const auto& scope) {
           return scope_path::is_within(path_, scope);
         });
}

RandomStream Scope::random() const { return store_->random(path_); }

std::int64_t Scope::first_row() const { return store_->first_row; }

Decoding* Scope::decoding() const { return store_->decoding; }

}  // namespace reel::nn
