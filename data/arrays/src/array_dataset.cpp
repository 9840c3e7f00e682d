#include "array_dataset.h"

#include "reel/core/fail.h"

namespace reel {
namespace {

constexpr std::int64_t most_colours = 4;

bool has_channels_last(const StoredArray& x, std::optional<bool> stated) {
  const Shape& shape = x.shape;
  if (shape.size() != 4) return false;
  if (stated) return *stated;
  if (shape[3] > most_colours) return false;
  if (shape[1] > most_colours) return shape[2] != shape[3] || shape[3] == 1;

  // Both ends are small, so square images decide.
  if (shape[2] == shape[3]) return false;
  if (shape[1] == shape[2]) return true;
  fail("{}: {} could be [N, C, H, W] or [N, H, W, C]; set channels_last", x.name(),
       to_string(shape));
}

// A batch of `count` such rows; a row of one number is a vector of one.
Shape batch_shape(const Rows& rows, std::int64_t count) {
  Shape shape = rows.array().shape;
  shape[0] = count;
  if (shape.size() == 1) shape.push_back(1);
  return shape;
}

}  // namespace

Shape images_in(const StoredArray& x, const ArrayOptions& options) {
  const Shape& shape = x.shape;
  if (shape.size() == 3) return {shape[0], 1, shape[1], shape[2]};
  return has_channels_last(x, options.channels_last) ? Shape{shape[0], shape[3], shape[1], shape[2]}
                                                     : shape;
}

ArrayDataset::ArrayDataset(Rows x, const ArrayOptions& options, std::vector<std::int32_t> classes,
                           std::optional<Rows> values, std::map<float, std::int32_t> mask_classes)
    : x_(std::move(x)),
      channels_last_(has_channels_last(x_.array(), options.channels_last)),
      classes_(std::move(classes)),
      values_(std::move(values)),
      mask_classes_(std::move(mask_classes)) {
  // Targets that are images too lie as the inputs do.
  if (!values_ || !channels_last_ || options.version == 1) return;
  const Shape& in = x_.array().shape;
  const Shape& out = values_->array().shape;
  values_are_channels_last_ =
      out.size() == 4 && (out[3] <= most_colours || (out[1] == in[1] && out[2] == in[2]));
}

Batch ArrayDataset::empty_batch(std::int64_t count, Device device) const {
  Shape shape = batch_shape(x_, count);
  if (shape.size() == 3) shape.insert(1, 1);
  Batch batch{Tensor::empty(shape, {.device = device})};
  if (channels_last_) batch.x = batch.x.permute({0, 3, 1, 2});
  if (!classes_.empty()) batch.y = Tensor::empty({count}, {DType::int64, device});
  if (!mask_classes_.empty()) {
    batch.y = Tensor::empty({count, batch.x.size(2), batch.x.size(3)}, {DType::int64, device});
  } else if (values_) {
    batch.y = Tensor::empty(batch_shape(*values_, count), {.device = device});
    if (values_are_channels_last_) batch.y = batch.y.permute({0, 3, 1, 2});
  }
  return batch;
}

std::optional<std::int64_t> ArrayDataset::class_of(std::int64_t row) const {
  if (classes_.empty()) return {};
  return classes_.at(row);
}

std::uint64_t ArrayDataset::fingerprint() const {
  Fingerprint hash;
  x_.add_to(hash);
  hash.add(channels_last_);
  hash.add_bytes(std::span(classes_));
  if (values_) values_->add_to(hash);
  return hash.value();
}

void ArrayDataset::fill(const Batch& batch, std::span<const std::int64_t> rows) const {
  x_.gather(rows, true, batch.x.data<float>());
  if (!mask_classes_.empty()) {
    std::vector<float> values(batch.y.numel());
    if (values_) values_->gather(rows, false, values.data());
    std::ranges::transform(values, batch.y.data<std::int64_t>(),
                           [&](float value) { return mask_classes_.at(value); });
  } else if (values_) {
    values_->gather(rows, false, batch.y.data<float>());
  }
  if (classes_.empty()) return;
  auto* labels = batch.y.data<std::int64_t>();
  for (const std::int64_t row : rows) *labels++ = classes_[row];
}

}  // namespace reel
