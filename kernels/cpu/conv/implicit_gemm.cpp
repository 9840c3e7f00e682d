// Convolution of any shape as matrix products of patches. A group's filter is the matrix
// [patch_size, group_out].
#include <algorithm>

#include "cpu/conv/filter_slices.h"
#include "cpu/conv/methods.h"
#include "cpu/conv/taps.h"
#include "cpu/gemm/blocked.h"
#include "cpu/runtime/boxes.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels::cpu {
namespace {

constexpr std::int64_t box_pixels = 256;

// Tiles read patches where they lie, unless they have been rounded.
template <class P>
auto multiplier() {
  if constexpr (is_rounded<P>) {
    return Panels<P>::get().multiply;
  } else {
    return Panels<P>::offset_multiplier();
  }
}

// What the three passes share.
template <class P>
class Patches : public Pass {
 protected:
  using T = Scalar<P>;

  Patches(const ConvShape& shape, int threads)
      : shape(shape),
        threads(threads),
        group_in(shape.in_channels / shape.groups),
        group_out(shape.out_channels / shape.groups),
        patch_size(shape.window.taps() * group_in) {}

  // A group's columns of dy or of the filter.
  Matrix<const T> group_columns(const Tensor& tensor, std::int64_t group) const {
    return {tensor.data<T>() + group * group_out, shape.out_channels, 1};
  }

  OffsetMatrix<T> group_patches(OffsetMatrix<T> patches, std::int64_t group) const {
    patches.data += group * group_in;
    return patches;
  }

  ConvShape shape;
  int threads;
  std::int64_t group_in, group_out, patch_size;
  Panels<P> panels = Panels<P>::get();
};

// y = patches x filter
template <class P>
class Forward final : public Patches<P> {
  using T = Scalar<P>;

 public:
  Forward(const Conv& conv, int threads)
      : Patches<P>(conv.shape, threads),
        conv_(conv),
        panel_count_(ceil_div(this->group_out, this->panels.width)),
        boxes_(conv.shape, box_pixels, threads, this->scratch, panel_count_),
        step_(even_block(this->patch_size, block_steps, step_terms<P>)),
        filter_(this->packing.template add<P>(
            this->panels.elements(this->patch_size, this->group_out), conv.shape.groups)),
        rounded_(
            this->scratch.template add<P>(left_elements<P>(box_pixels, step_),
                                          workers_for(threads, boxes_.count() * panel_count_))) {
    this->packed = conv.packed;
  }

  void pack(std::byte* filter) const override {
    for (std::int64_t group = 0; group < this->shape.groups; ++group) {
      this->panels.pack(this->group_columns(conv_.filter, group), this->patch_size, this->group_out,
                        filter_.in(filter, group));
    }
  }

  void run(std::byte* workspace) const override {
    boxes_.prepare(workspace);
    std::byte* filter = this->packed_filter(workspace);
    // Where boxes are too few to keep the threads busy, each is shared out by its channels.
    const bool are_few = boxes_.count() < 4 * this->threads && boxes_.count() % this->threads != 0;
    const std::int64_t parts = are_few ? std::min<std::int64_t>(this->threads, panel_count_) : 1;
    parallel_for(this->threads, boxes_.count() * parts, [&](std::int64_t task, int worker) {
      const auto box = boxes_.open(task / parts, conv_.x.data<T>(), workspace, worker);
      const std::int64_t part = task % parts;
      for (std::int64_t group = 0; group < this->shape.groups; ++group) {
        multiply(box, group, part * panel_count_ / parts, (part + 1) * panel_count_ / parts,
                 filter_.in(filter, group), rounded_.in(workspace, worker));
      }
    });
  }

 private:
  // The panels from `begin` to `end`, a block of each at a time, which stays in the cache for all
  // the pixels.
  void multiply(const Boxes<T>::Box& box, std::int64_t group, std::int64_t begin, std::int64_t end,
                const P* filter, P* room) const {
    const std::int64_t out = this->shape.out_channels;
    const std::int64_t width = this->panels.width;
    const std::int64_t first_channel = group * this->group_out;
    const PanelMatrix<P> panels = this->panels.packed(filter, this->patch_size, this->group_out);
    T* y = conv_.y.data<T>() + box.first * out + first_channel;
    for (std::int64_t k = 0; k < this->patch_size; k += step_) {
      const std::int64_t depth = std::min(step_, this->patch_size - k);
      const bool is_last = k + depth == this->patch_size;
      const auto patches =
          by_rows(this->group_patches(box.patches, group).from(0, k), box.pixels, depth, room);
      for (std::int64_t panel = begin; panel < end; ++panel) {
        const std::int64_t first = panel * width;
        const std::int64_t columns = std::min(width, this->group_out - first);
        multiplier<P>()(
            {.c = y + first,
             .c_stride = out,
             .a = patches,
             .b = {panels.from_depth(k).data + panel * panels.panel_stride, panels.row_stride, 0},
             .rows = box.pixels,
             .columns = columns,
             .depth = depth,
             .accumulate = k > 0,
             .bias = is_last ? advanced(conv_.bias.data<T>(), first_channel + first) : nullptr});
        if (is_last) finish_rows<T>(y + first, out, box.pixels, columns, nullptr, conv_.activation);
      }
    }
  }

  Conv conv_;
  std::int64_t panel_count_;  // of a group
  Boxes<T> boxes_;
  std::int64_t step_;  // of depth
  Scratch::Array<P> filter_, rounded_;
};

// dfilter = patches' x dy
template <class P>
class FilterGradient final : public Patches<P> {
  using T = Scalar<P>;

 public:
  FilterGradient(const ConvFilterGradient& gradient, int threads)
      : Patches<P>(gradient.shape, threads),
        gradient_(gradient),
        boxes_(gradient.shape, box_pixels, threads, this->scratch),
        slices_(gradient, boxes_.count(), 1, /*least=*/2, this->scratch),
        dy_(this->scratch.template add<P>(this->panels.elements(box_pixels, this->panels.width),
                                          workers_for(threads, slices_.count()))),
        rounded_(this->scratch.template add<P>(left_elements<P>(most_rows(), box_pixels),
                                               workers_for(threads, slices_.count()))) {}

  void run(std::byte* workspace) const override {
    boxes_.prepare(workspace);
    parallel_for(this->threads, slices_.count(), [&](std::int64_t slice, int worker) {
      const auto [begin, end, sum, accumulate] = slices_.at(slice, workspace);
      for (std::int64_t index = begin; index < end; ++index) {
        add_box(boxes_.open(index, gradient_.x.data<T>(), workspace, worker), sum,
                accumulate || index > begin, dy_.in(workspace, worker),
                rounded_.in(workspace, worker));
      }
    });
    slices_.add_up(this->threads, workspace);
  }

 private:
  // Of the filter, that are multiplied together.
  std::int64_t most_rows() const {
    return is_rounded<P> ? even_block(this->patch_size, 2 * block_rows, 48) : this->patch_size;
  }

  void add_box(const Boxes<T>::Box& box, T* sum, bool accumulate, P* panel, P* room) const {
    const std::int64_t out = this->shape.out_channels;
    for (std::int64_t group = 0; group < this->shape.groups; ++group) {
      const OffsetMatrix<T> all = this->group_patches(box.patches, group).transposed();
      const Matrix<const T> dy = this->group_columns(gradient_.dy, group).from(box.first, 0);
      for (std::int64_t row = 0; row < this->patch_size; row += most_rows()) {
        const std::int64_t rows = std::min(most_rows(), this->patch_size - row);
        const auto patches = by_columns(all.from(row, 0), rows, box.pixels, room);
        for (std::int64_t j = 0; j < this->group_out; j += this->panels.width) {
          const std::int64_t columns = std::min(this->panels.width, this->group_out - j);
          multiplier<P>()({.c = sum + row * out + group * this->group_out + j,
                           .c_stride = out,
                           .a = patches,
                           .b = panel_of(dy.from(0, j), box.pixels, columns, panel),
                           .rows = rows,
                           .columns = columns,
                           .depth = box.pixels,
                           .accumulate = accumulate});
        }
      }
    }
  }

  PanelMatrix<P> panel_of(Matrix<const T> dy, std::int64_t pixels, std::int64_t columns,
                          P* room) const {
    if constexpr (!is_rounded<P>) {
      if (dy.row_stride == columns && columns == this->panels.padded(columns))
        return {dy.data, columns, 0};
    }
    return this->panels.pack(dy, pixels, columns, room);
  }

  ConvFilterGradient gradient_;
  Boxes<T> boxes_;
  FilterSlices<T> slices_;
  Scratch::Array<P> dy_, rounded_;
};

// dx = scatter(dy x filter'), a cache-sized block of patches at a time. Patches overlap, so a task
// takes whole images.
template <class P>
class InputGradient final : public Patches<P> {
  using T = Scalar<P>;

 public:
  InputGradient(const ConvInputGradient& gradient, int threads)
      : Patches<P>(gradient.shape, threads),
        gradient_(gradient),
        outputs_(gradient.shape.window.rows.out * gradient.shape.window.columns.out),
        block_pixels_(std::clamp<std::int64_t>((1 << 16) / this->patch_size, 96, box_pixels)),
        task_images_(std::max<std::int64_t>(block_pixels_ / outputs_, 1)) {
    const std::int64_t workers = workers_for(threads, tasks());
    patches_ = this->scratch.template add<T>(is_pointwise() ? 0 : block_pixels_ * this->patch_size,
                                             workers);
    product_scratch_ = this->scratch.template add<P>(
        BlockedGemm<P>::scratch_elements(block_pixels_, this->patch_size, this->group_out),
        workers);
  }

  void run(std::byte* workspace) const override {
    const Window& window = this->shape.window;
    const std::int64_t image_size = window.rows.in * window.columns.in * this->shape.in_channels;
    T* dx = gradient_.dx.data<T>();
    parallel_for(this->threads, tasks(), [&](std::int64_t task, int worker) {
      const std::int64_t begin = task * task_images_;
      const std::int64_t end = std::min(begin + task_images_, window.batch);
      if (!gradient_.accumulate && !is_pointwise()) {
        std::fill(dx + begin * image_size, dx + end * image_size, T(0));
      }
      for (std::int64_t first = begin * outputs_; first < end * outputs_; first += block_pixels_) {
        const std::int64_t count = std::min(block_pixels_, end * outputs_ - first);
        for (std::int64_t group = 0; group < this->shape.groups; ++group) {
          add_block(dx + group * this->group_in, group, first, count, workspace, worker);
        }
      }
      apply_mask<T>(dx, gradient_.mask.data<T>(), begin * image_size, end * image_size);
    });
  }

 private:
  std::int64_t tasks() const { return ceil_div(this->shape.window.batch, task_images_); }

  // Then the images are their own patches.
  bool is_pointwise() const {
    const auto pointwise = [](const WindowAxis& axis) {
      return axis.size == 1 && axis.stride == 1 && axis.padding == 0;
    };
    return pointwise(this->shape.window.rows) && pointwise(this->shape.window.columns);
  }

  void add_block(T* dx, std::int64_t group, std::int64_t first, std::int64_t count,
                 std::byte* workspace, int worker) const {
    BlockedGemm<P> product{.c = patches_.in(workspace, worker),
                           .c_stride = this->patch_size,
                           .a = this->group_columns(gradient_.dy, group).from(first, 0),
                           .b = this->group_columns(gradient_.filter, group).transposed(),
                           .rows = count,
                           .columns = this->patch_size,
                           .depth = this->group_out};
    if (is_pointwise()) {
      product.c_stride = this->shape.in_channels;
      product.c = dx + first * product.c_stride;
      product.accumulate = gradient_.accumulate;
    }
    product.run(product_scratch_.in(workspace, worker));
    if (!is_pointwise()) scatter(product.c, first, count, dx);
  }

  // Adds each element of the patches to the input that it stands for.
  void scatter(const T* patches, std::int64_t first, std::int64_t count, T* dx) const {
    vectorized([=, window = this->shape.window, stride = this->shape.in_channels,
                length = this->group_in] {
      for_each_window(window, first, first + count, [&](std::int64_t pixel, const Taps& taps) {
        const auto add = [&](std::int64_t tap, std::int64_t source, std::int64_t pixels = 1) {
          const T* from = patches + ((pixel - first) * window.taps() + tap) * length;
          REEL_INDEPENDENT
          for (std::int64_t c = 0; c < pixels * length; ++c) dx[source * stride + c] += from[c];
        };
        length == stride&& window.columns.dilation == 1 ? taps.for_each_row(add)
                                                        : taps.for_each(add);
      });
    });
  }

  ConvInputGradient gradient_;
  std::int64_t outputs_, block_pixels_, task_images_;
  Scratch::Array<T> patches_;
  Scratch::Array<P> product_scratch_;
};

}  // namespace

std::unique_ptr<Pass> by_patches(const Conv& conv, Setting setting) {
  return make_pass<Forward>(conv.y.dtype(), setting, conv);
}

std::unique_ptr<Pass> by_patches(const ConvInputGradient& gradient, Setting setting) {
  return make_pass<InputGradient>(gradient.dy.dtype(), setting, gradient);
}

std::unique_ptr<Pass> by_patches(const ConvFilterGradient& gradient, Setting setting) {
  return make_pass<FilterGradient>(gradient.dy.dtype(), setting, gradient);
}

}  // namespace reel::kernels::cpu
