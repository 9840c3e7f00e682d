#include <algorithm>

#include <fmt/ranges.h>

#include "reel/kernels/formulas.h"

#include "support.h"

namespace reel {
namespace {

using Mode = PadOptions::Mode;

// The parts must agree in all dimensions but `free_dim`, which is -1 for none.
void check_parts(std::string_view op, const std::vector<Var>& parts, int free_dim) {
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::string name = fmt::format("part {}", i);
    check_alike(op, {{"part 0", parts[0].value()}, {name, parts[i].value()}});
    Shape shape = parts[i].shape();
    if (free_dim >= 0 && free_dim < shape.size()) shape[free_dim] = parts[0].size(free_dim);
    if (shape != parts[0].shape()) {
      fail("{}: part 0 is {}, {} is {}; {}", op, to_string(parts[0].shape()), name,
           to_string(parts[i].shape()),
           free_dim < 0 ? "they must have one shape"
                        : fmt::format("only dimension {} may differ", free_dim));
    }
  }
}

Var pad_with_value(const Var& x, const Shape& before, const Shape& after, double value) {
  if (!holds(x.dtype(), value)) {
    fail("pad: the input is {}, which cannot hold {}", to_string(x.dtype()), value);
  }
  Shape shape = x.shape();
  for (int d = 0; d < x.dim(); ++d) shape[d] += before[d] + after[d];
  const auto middle = [before, sizes = x.shape()](Tensor whole) {
    for (int d = 0; d < sizes.size(); ++d) whole = whole.slice(d, before[d], before[d] + sizes[d]);
    return whole;
  };
  const Tensor y = empty_in_order(shape, memory_order(x.value()), x.value().options());
  fill(y, value);
  copy(middle(y), x.value());
  return record({"pad", {{"before", before}, {"after", after}, {"value", value}}}, y, {x},
                [middle](const Tensor& dy, Gradients inputs) { inputs[0].add(middle(dy)); });
}

Var pad_with_own_slices(const Var& x, int dim, std::int64_t before, std::int64_t after, Mode mode) {
  const std::int64_t size = x.size(dim);
  const std::int64_t amount = std::max(before, after);
  if (size == 0 || (mode == Mode::reflect && amount >= size) ||
      (mode == Mode::circular && amount > size)) {
    fail("pad: dimension {} of {} is too short to be padded by {} in this mode", dim,
         to_string(x.shape()), amount);
  }
  const Var places = Var(arange(before + size + after, x.device())) - double(before);
  const auto last = double(size - 1);
  // What stands for a place that is too low, and for one that is too high.
  const auto mend = [&](const auto& low, const auto& high) {
    return index_select(x, dim, where(places < 0, low, where(places > last, high, places)));
  };
  switch (mode) {
    case Mode::reflect: return mend(-places, 2 * last - places);
    case Mode::circular: return mend(places + double(size), places - double(size));
    default: return mend(0.0, last);
  }
}

}  // namespace

Var cat(const std::vector<Var>& parts, int dim) {
  if (parts.empty()) fail("cat: there are no parts");
  dim = checked_dim("cat", dim, parts[0].dim());
  check_parts("cat", parts, dim);

  std::vector<std::int64_t> starts{0};
  for (const Var& part : parts) starts.push_back(starts.back() + part.size(dim));
  Shape shape = parts[0].shape();
  shape[dim] = starts.back();

  // Only the largest part has a say in the memory order: sizes of 1 leave it open.
  const Var& largest =
      *std::ranges::max_element(parts, {}, [&](const Var& part) { return part.size(dim); });
  const Dims order =
      largest.size(dim) > 1 ? memory_order(largest.value()) : natural_order(shape.size());
  const Tensor y = empty_in_order(shape, order, largest.value().options());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    copy(y.slice(dim, starts[i], starts[i + 1]), parts[i].value());
  }
  return record({"cat", {{"dim", dim}}}, y, parts,
                [dim, starts](const Tensor& dy, Gradients inputs) {
                  for (std::size_t i = 0; i < inputs.size(); ++i) {
                    inputs[i].add(dy.slice(dim, starts[i], starts[i + 1]));
                  }
                });
}

Var stack(const std::vector<Var>& parts, int dim) {
  if (parts.empty()) fail("stack: there are no parts");
  dim = checked_dim("stack", dim, parts[0].dim() + 1);
  check_parts("stack", parts, -1);
  std::vector<Var> slices;
  slices.reserve(parts.size());
  for (const Var& part : parts) slices.push_back(unsqueeze(part, dim));
  return cat(slices, dim);
}

Vars split(const Var& x, const std::vector<std::int64_t>& sizes, int dim) {
  check_alike("split", {{"the input", x.value()}});
  dim = checked_dim("split", dim, x.dim());
  std::vector<std::int64_t> starts{0};
  std::vector<Tensor> parts;
  for (const std::int64_t size : sizes) {
    if (size < 0 || size > x.size(dim) - starts.back()) break;
    parts.push_back(x.value().slice(dim, starts.back(), starts.back() + size));
    starts.push_back(starts.back() + size);
  }
  if (parts.empty() || parts.size() < sizes.size() || starts.back() != x.size(dim)) {
    fail("split: the sizes {} do not make up dimension {} of {}", sizes, dim, to_string(x.shape()));
  }
  const auto backward = [dim, starts, order = memory_order(x.value())](std::span<OutputGradient> dy,
                                                                       Gradients inputs) {
    inputs[0].write(order, [&](const Gradient::Target& to) {
      for (std::size_t i = 0; i < dy.size(); ++i) {
        const Tensor part = to.tensor.slice(dim, starts[i], starts[i + 1]);
        const Tensor& given = dy[i].value;
        if (!to.accumulate) {
          given.defined() ? copy(part, given) : fill(part, 0);
        } else if (given.defined()) {
          kernels::map_into(part, kernels::Add{}, part, given);
        }
      }
    });
  };
  return record_outputs({"split", {{"dim", dim}}}, parts, {x}, backward);
}

Vars split(const Var& x, std::int64_t size, int dim) {
  if (size < 1) fail("split: the size must be at least 1, got {}", size);
  const std::int64_t length = x.size(checked_dim("split", dim, x.dim()));
  std::vector<std::int64_t> sizes(length / size, size);
  if (length % size != 0 || length == 0) sizes.push_back(length % size);
  return split(x, sizes, dim);
}

Vars unbind(const Var& x, int dim) {
  if (x.size(checked_dim("unbind", dim, x.dim())) == 0) return {};
  Vars parts = split(x, 1, dim);
  for (Var& part : parts) part = squeeze(part, dim);
  return parts;
}

Var pad(const Var& x, const std::vector<std::int64_t>& amounts, PadOptions options) {
  check_alike("pad", {{"the input", x.value()}});
  if (amounts.size() % 2 != 0 || std::ssize(amounts) > 2 * x.dim()) {
    fail("pad: expected at most a pair of amounts for each dimension of {}, got {} amounts",
         to_string(x.shape()), amounts.size());
  }
  Var y = x;
  Shape before = x.shape();
  std::ranges::fill(before, 0);
  Shape after = before;
  for (int pair = 0; 2 * pair < std::ssize(amounts); ++pair) {
    constexpr std::int64_t most = std::int64_t{1} << 40;
    const int dim = x.dim() - 1 - pair;
    const std::int64_t low = amounts[2 * pair];
    const std::int64_t high = amounts[2 * pair + 1];
    const auto crop = [](std::int64_t amount) {
      return std::clamp(amount, -most, std::int64_t{0});
    };
    if (std::max(low, high) > most || x.size(dim) + crop(low) + crop(high) < 0) {
      fail("pad: dimension {} of {} cannot be padded by {} and {}", dim, to_string(x.shape()), low,
           high);
    }
    // As in PyTorch, these two modes may show what is cropped, while a circle closes without it.
    if (options.mode == Mode::reflect || options.mode == Mode::replicate) {
      if (low != 0 || high != 0) y = pad_with_own_slices(y, dim, low, high, options.mode);
      continue;
    }
    if (low < 0 || high < 0) y = slice(y, dim, -crop(low), x.size(dim) + crop(high));
    before[dim] = low - crop(low);
    after[dim] = high - crop(high);
    if (options.mode == Mode::circular && (low > 0 || high > 0)) {
      y = pad_with_own_slices(y, dim, before[dim], after[dim], options.mode);
    }
  }
  return options.mode == Mode::constant ? pad_with_value(y, before, after, options.value) : y;
}

}  // namespace reel
