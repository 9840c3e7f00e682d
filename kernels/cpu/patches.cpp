// Convolution of any shape as matrix products. The patch of an output pixel is the row of inputs
// that its window covers; a thread gathers a cache-sized block of them at a time.
#include <algorithm>

#include "cpu/block_product.h"
#include "cpu/convolution_methods.h"
#include "cpu/filter_slices.h"
#include "cpu/parallel.h"
#include "cpu/taps.h"
#include "cpu/vectorized.h"

namespace reel::kernels::cpu {
namespace {

// What the three passes share. A group's filter is the matrix [patch_size, group_out].
template <class T>
class Patches : public Pass {
 protected:
  Patches(const ConvShape& shape, int threads)
      : shape(shape),
        threads(threads),
        pixels(shape.window.out_pixels()),
        group_in(shape.in_channels / shape.groups),
        group_out(shape.out_channels / shape.groups),
        patch_size(shape.window.taps() * group_in),
        block_pixels(std::clamp<std::int64_t>((1 << 16) / patch_size, 96, 256)) {
    const std::int64_t longest = std::max({patch_size, group_out, block_pixels});
    // In every pass, each task but the last has at least half a block of pixels.
    const std::int64_t workers = workers_for(threads, 2 * ceil_div(pixels, block_pixels) + 1);
    patches_ = scratch.add<T>(is_pointwise() ? 0 : block_pixels * patch_size, workers);
    product_scratch_ = scratch.add<T>(BlockProduct<T>::scratch_elements(longest, longest), workers);
  }

  // Then the images are their own patches.
  bool is_pointwise() const {
    const auto pointwise = [](const WindowAxis& axis) {
      return axis.size == 1 && axis.stride == 1 && axis.padding == 0;
    };
    return pointwise(shape.window.rows) && pointwise(shape.window.columns);
  }

  T* patches(std::byte* workspace, int worker) const { return patches_.in(workspace, worker); }

  void multiply(const BlockProduct<T>& product, std::byte* workspace, int worker) const {
    product.run(product_scratch_.in(workspace, worker));
  }

  // [count, patch_size]
  Matrix<const T> gather(const T* x, std::int64_t group, std::int64_t first, std::int64_t count,
                         T* buffer) const {
    x += group * group_in;
    if (is_pointwise()) return {x + first * shape.in_channels, shape.in_channels, 1};
    vectorized([=, window = shape.window, stride = shape.in_channels, length = group_in] {
      T* to = buffer;
      for (std::int64_t pixel = first; pixel < first + count; ++pixel) {
        for_each_tap(window, pixel, [&](std::int64_t, std::int64_t source) {
          REEL_INDEPENDENT
          for (std::int64_t c = 0; c < length; ++c) to[c] = source < 0 ? 0 : x[source * stride + c];
          to += length;
        });
      }
    });
    return {buffer, patch_size, 1};
  }

  // Adds each element of the patches to the input that gather() would take it from.
  void scatter(const T* buffer, std::int64_t group, std::int64_t first, std::int64_t count,
               T* dx) const {
    dx += group * group_in;
    vectorized([=, window = shape.window, stride = shape.in_channels, length = group_in] {
      const T* from = buffer;
      for (std::int64_t pixel = first; pixel < first + count; ++pixel) {
        for_each_tap(window, pixel, [&](std::int64_t, std::int64_t source) {
          if (source >= 0) {
            REEL_INDEPENDENT
            for (std::int64_t c = 0; c < length; ++c) dx[source * stride + c] += from[c];
          }
          from += length;
        });
      }
    });
  }

  // A group's columns of dy or of the filter.
  Matrix<const T> group_columns(const Tensor& tensor, std::int64_t group) const {
    return {tensor.data<T>() + group * group_out, shape.out_channels, 1};
  }

  ConvShape shape;
  int threads;
  std::int64_t pixels, group_in, group_out, patch_size, block_pixels;

 private:
  Scratch::Array<T> patches_, product_scratch_;
};

// y = patches x filter
template <class T>
class Forward final : public Patches<T> {
 public:
  Forward(const Conv& conv, int threads) : Patches<T>(conv.shape, threads), conv_(conv) {}

  void run(std::byte* workspace) const override {
    const std::int64_t out = this->shape.out_channels;
    const auto on_block = [&](std::int64_t block, int worker) {
      const std::int64_t first = block * this->block_pixels;
      const std::int64_t count = std::min(this->block_pixels, this->pixels - first);
      T* y = conv_.y.data<T>() + first * out;
      for (std::int64_t group = 0; group < this->shape.groups; ++group) {
        T* buffer = this->patches(workspace, worker);
        this->multiply({.c = y + group * this->group_out,
                        .c_stride = out,
                        .a = this->gather(conv_.x.data<T>(), group, first, count, buffer),
                        .b = this->group_columns(conv_.filter, group),
                        .rows = count,
                        .columns = this->group_out,
                        .depth = this->patch_size},
                       workspace, worker);
      }
      finish_rows<T>(y, out, count, out, conv_.bias.data<T>(), conv_.activation);
    };
    parallel_for(this->threads, ceil_div(this->pixels, this->block_pixels), on_block);
  }

 private:
  Conv conv_;
};

// dx = scatter(dy x filter'). Patches overlap, so a task takes whole images.
template <class T>
class InputGradient final : public Patches<T> {
 public:
  InputGradient(const ConvInputGradient& gradient, int threads)
      : Patches<T>(gradient.shape, threads), gradient_(gradient) {}

  void run(std::byte* workspace) const override {
    const Window& window = this->shape.window;
    const std::int64_t outputs = window.rows.out * window.columns.out;
    const std::int64_t image_size = window.rows.in * window.columns.in * this->shape.in_channels;
    const std::int64_t task_images = std::max<std::int64_t>(this->block_pixels / outputs, 1);
    T* dx = gradient_.dx.data<T>();
    const auto on_images = [&](std::int64_t task, int worker) {
      const std::int64_t begin = task * task_images;
      const std::int64_t end = std::min(begin + task_images, window.batch);
      if (!gradient_.accumulate && !this->is_pointwise()) {
        std::fill(dx + begin * image_size, dx + end * image_size, T(0));
      }
      for (std::int64_t first = begin * outputs; first < end * outputs;
           first += this->block_pixels) {
        const std::int64_t count = std::min(this->block_pixels, end * outputs - first);
        for (std::int64_t group = 0; group < this->shape.groups; ++group) {
          add_block(dx, group, first, count, workspace, worker);
        }
      }
    };
    parallel_for(this->threads, ceil_div(window.batch, task_images), on_images);
  }

 private:
  void add_block(T* dx, std::int64_t group, std::int64_t first, std::int64_t count,
                 std::byte* workspace, int worker) const {
    BlockProduct<T> product{.c = this->patches(workspace, worker),
                            .c_stride = this->patch_size,
                            .a = this->group_columns(gradient_.dy, group).from(first, 0),
                            .b = this->group_columns(gradient_.filter, group).transposed(),
                            .rows = count,
                            .columns = this->patch_size,
                            .depth = this->group_out};
    if (this->is_pointwise()) {
      product.c_stride = this->shape.in_channels;
      product.c = dx + first * product.c_stride + group * this->group_in;
      product.accumulate = gradient_.accumulate;
    }
    this->multiply(product, workspace, worker);
    if (!this->is_pointwise()) this->scatter(product.c, group, first, count, dx);
  }

  ConvInputGradient gradient_;
};

// dfilter = patches' x dy
template <class T>
class FilterGradient final : public Patches<T> {
 public:
  FilterGradient(const ConvFilterGradient& gradient, int threads)
      : Patches<T>(gradient.shape, threads),
        gradient_(gradient),
        slices_(gradient, this->pixels, this->block_pixels, /*least=*/2, this->scratch) {}

  void run(std::byte* workspace) const override {
    parallel_for(this->threads, slices_.count(), [&](std::int64_t slice, int worker) {
      const auto [begin, end, sum, accumulate] = slices_.at(slice, workspace);
      for (std::int64_t first = begin; first < end; first += this->block_pixels) {
        const std::int64_t count = std::min(this->block_pixels, end - first);
        for (std::int64_t group = 0; group < this->shape.groups; ++group) {
          const Matrix<const T> patches = this->gather(gradient_.x.data<T>(), group, first, count,
                                                       this->patches(workspace, worker));
          this->multiply({.c = sum + group * this->group_out,
                          .c_stride = this->shape.out_channels,
                          .a = patches.transposed(),
                          .b = this->group_columns(gradient_.dy, group).from(first, 0),
                          .rows = this->patch_size,
                          .columns = this->group_out,
                          .depth = count,
                          .accumulate = accumulate || first > begin},
                         workspace, worker);
        }
      }
    });
    slices_.add_up(this->threads, workspace);
  }

 private:
  ConvFilterGradient gradient_;
  FilterSlices<T> slices_;
};

}  // namespace

std::unique_ptr<Pass> by_patches(const Conv& conv, int threads) {
  return make_pass<Forward>(conv.y.dtype(), conv, threads);
}

std::unique_ptr<Pass> by_patches(const ConvInputGradient& gradient, int threads) {
  return make_pass<InputGradient>(gradient.dy.dtype(), gradient, threads);
}

std::unique_ptr<Pass> by_patches(const ConvFilterGradient& gradient, int threads) {
  return make_pass<FilterGradient>(gradient.dy.dtype(), gradient, threads);
}

}  // namespace reel::kernels::cpu
