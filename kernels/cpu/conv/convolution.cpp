#include "cpu/conv/methods.h"
#include "cpu/conv/winograd_tiles.h"

namespace reel::kernels {
namespace {

// Winograd saves up to three quarters of the multiplications. Its transforms eat that gain when
// channels are few, or tiles are mostly outside the image.
bool suits_winograd(const ConvShape& shape) {
  const Window& window = shape.window;
  const auto plain = [side = window.rows.size](const WindowAxis& axis) {
    return axis.size == side && (side == 3 || side == 5) && axis.stride == 1 &&
           axis.dilation == 1 && axis.padding < side;
  };
  return plain(window.rows) && plain(window.columns) && shape.groups == 1 &&
         std::min(shape.in_channels, shape.out_channels) >= (window.rows.size == 3 ? 4 : 8) &&
         2 * window.out_pixels() * window.taps() >
             3 * cpu::winograd_points * cpu::WinogradTiles(window).count();
}

bool is_depthwise(const ConvShape& shape) {
  return shape.groups > 1 && shape.groups == shape.in_channels &&
         shape.groups == shape.out_channels;
}

// By the channels and the window alone, so a batch of any size gets the same answer. Patches are
// rounded in runs, which must not be too short.
bool rounds(const Cpu& cpu, const ConvShape& shape, DType dtype) {
  if (!cpu.may_round || dtype != DType::float32) return false;
  const std::int64_t in = shape.in_channels / shape.groups;
  const std::int64_t out = shape.out_channels / shape.groups;
  if (suits_winograd(shape)) return std::min(in, out) >= 32;
  const WindowAxis& across = shape.window.columns;
  const std::int64_t run = shape.groups == 1 && across.dilation == 1 ? in * across.size : in;
  return run >= 16 && out >= 32 && in * shape.window.taps() >= 48;
}

DType dtype_of(const Conv& conv) { return conv.y.dtype(); }
DType dtype_of(const auto& gradient) { return gradient.dy.dtype(); }

template <class Kernel>
std::unique_ptr<cpu::Pass> plan(const Cpu& cpu, const Kernel& kernel) {
  const cpu::Setting setting{cpu.threads, rounds(cpu, kernel.shape, dtype_of(kernel))};
  if (suits_winograd(kernel.shape)) return cpu::by_winograd(kernel, setting);
  if (is_depthwise(kernel.shape)) return cpu::by_channel(kernel, cpu.threads);
  return cpu::by_patches(kernel, setting);
}

}  // namespace

bool rounds(const Cpu& cpu, const Conv& conv) { return rounds(cpu, conv.shape, dtype_of(conv)); }

std::int64_t workspace_bytes(const Cpu& cpu, const Conv& conv) {
  return plan(cpu, conv)->workspace_bytes();
}
std::int64_t workspace_bytes(const Cpu& cpu, const ConvInputGradient& gradient) {
  return plan(cpu, gradient)->workspace_bytes();
}
std::int64_t workspace_bytes(const Cpu& cpu, const ConvFilterGradient& gradient) {
  return plan(cpu, gradient)->workspace_bytes();
}

std::int64_t packed_filter_bytes(const Conv& conv) {
  return conv.y.device().is_cpu() ? plan(detail::Launch::cpu(), conv)->packed_bytes() : 0;
}
void run(const Cpu& cpu, const PackFilter& pack) {
  plan(cpu, pack.conv)->pack(static_cast<std::byte*>(pack.conv.packed.raw_data()));
}

void run(const Cpu& cpu, const Conv& conv) { plan(cpu, conv)->run(cpu.workspace); }
void run(const Cpu& cpu, const ConvInputGradient& gradient) {
  plan(cpu, gradient)->run(cpu.workspace);
}
void run(const Cpu& cpu, const ConvFilterGradient& gradient) {
  plan(cpu, gradient)->run(cpu.workspace);
}

}  // namespace reel::kernels
