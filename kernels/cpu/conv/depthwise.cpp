// Convolution in which each channel is a group of its own. There is no product over channels to
// make, so the vectors run along them: every pass is to += a * b for each pair of pixel and tap.
#include <algorithm>

#include "cpu/conv/filter_slices.h"
#include "cpu/conv/methods.h"
#include "cpu/conv/taps.h"
#include "cpu/gemm/blocked.h"

namespace reel::kernels::cpu {
namespace {

// Calls `body(output, tap, input)` with offsets into the three tensors, for each channel too.
template <class Body>
void for_each_product(const ConvShape& shape, std::int64_t begin, std::int64_t end,
                      const Body& body) {
  vectorized([=, channels = shape.in_channels] {
    for_each_window(shape.window, begin, end, [&](std::int64_t pixel, const Taps& taps) {
      taps.for_each([&](std::int64_t tap, std::int64_t source) {
        REEL_INDEPENDENT
        for (std::int64_t c = 0; c < channels; ++c) {
          body(pixel * channels + c, tap * channels + c, source * channels + c);
        }
      });
    });
  });
}

template <class T>
class Forward final : public Pass {
 public:
  Forward(Conv conv, int threads) : conv_(std::move(conv)), threads_(threads) {}

  void run(std::byte*) const override {
    const std::int64_t channels = conv_.shape.in_channels;
    const T* x = conv_.x.data<T>();
    const T* filter = conv_.filter.data<T>();
    T* y = conv_.y.data<T>();
    const auto on_pixels = [&](std::int64_t begin, std::int64_t end) {
      std::fill(y + begin * channels, y + end * channels, T(0));
      for_each_product(conv_.shape, begin, end, [=](auto output, auto tap, auto input) {
        y[output] += filter[tap] * x[input];
      });
      finish_rows<T>(y + begin * channels, channels, end - begin, channels, conv_.bias.data<T>(),
                     conv_.activation);
    };
    parallel_ranges(threads_, conv_.shape.window.out_pixels(), 4 * channels, on_pixels);
  }

 private:
  Conv conv_;
  int threads_;
};

// Windows overlap, so a task takes whole images.
template <class T>
class InputGradient final : public Pass {
 public:
  InputGradient(ConvInputGradient gradient, int threads)
      : gradient_(std::move(gradient)), threads_(threads) {}

  void run(std::byte*) const override {
    const Window& window = gradient_.shape.window;
    const std::int64_t size = window.rows.in * window.columns.in * gradient_.shape.in_channels;
    const std::int64_t outputs = window.rows.out * window.columns.out;
    const T* dy = gradient_.dy.data<T>();
    const T* filter = gradient_.filter.data<T>();
    T* dx = gradient_.dx.data<T>();
    parallel_ranges(threads_, window.batch, size, [&](std::int64_t begin, std::int64_t end) {
      if (!gradient_.accumulate) std::fill(dx + begin * size, dx + end * size, T(0));
      for_each_product(
          gradient_.shape, begin * outputs, end * outputs,
          [=](auto output, auto tap, auto input) { dx[input] += filter[tap] * dy[output]; });
      apply_mask<T>(dx, gradient_.mask.data<T>(), begin * size, end * size);
    });
  }

 private:
  ConvInputGradient gradient_;
  int threads_;
};

template <class T>
class FilterGradient final : public Pass {
 public:
  FilterGradient(const ConvFilterGradient& gradient, int threads)
      : gradient_(gradient),
        threads_(threads),
        slices_(gradient, gradient.shape.window.out_pixels(), run_pixels, /*least=*/2, scratch),
        runs_(scratch.add<T>(gradient.dfilter.numel(), workers_for(threads, slices_.count()))) {}

  void run(std::byte* workspace) const override {
    const std::int64_t size = gradient_.dfilter.numel();
    const T* dy = gradient_.dy.data<T>();
    const T* x = gradient_.x.data<T>();
    parallel_for(threads_, slices_.count(), [&](std::int64_t index, int worker) {
      const auto slice = slices_.at(index, workspace);
      if (!slice.accumulate) std::fill_n(slice.sum, size, T(0));
      T* sum = runs_.in(workspace, worker);
      for (std::int64_t first = slice.begin; first < slice.end; first += run_pixels) {
        std::fill_n(sum, size, T(0));
        for_each_product(
            gradient_.shape, first, std::min(first + run_pixels, slice.end),
            [=](auto output, auto tap, auto input) { sum[tap] += dy[output] * x[input]; });
        finish_rows<T>(slice.sum, size, 1, size, sum, Activation::none);
      }
    });
    slices_.add_up(threads_, workspace);
  }

 private:
  static constexpr std::int64_t run_pixels = 256;  // summed apart, which keeps the rounding small

  ConvFilterGradient gradient_;
  int threads_;
  FilterSlices<T> slices_;
  Scratch::Array<T> runs_;
};

}  // namespace

std::unique_ptr<Pass> by_channel(const Conv& conv, int threads) {
  return make_pass<Forward>(conv.y.dtype(), threads, conv);
}

std::unique_ptr<Pass> by_channel(const ConvInputGradient& gradient, int threads) {
  return make_pass<InputGradient>(gradient.dy.dtype(), threads, gradient);
}

std::unique_ptr<Pass> by_channel(const ConvFilterGradient& gradient, int threads) {
  return make_pass<FilterGradient>(gradient.dy.dtype(), threads, gradient);
}

}  // namespace reel::kernels::cpu
