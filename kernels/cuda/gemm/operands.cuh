// The operands of our own matrix product. A view is made of lines, and has
//
//     line(i), place(j)     what can be worked out from either index alone
//     read(line, place)     a pack of neighbours in that line; zeros outside the matrix
//
// Lines run along k, unless the view is Transposed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "reel/core/error.h"

#include "cuda/gemm/tile.cuh"

namespace reel::kernels::gpu {

template <int Size, class T>
__device__ __forceinline__ Pack<T, Size> load_if(bool exists, const T* from) {
  if (!exists) return {};
  return load<Size>(from);
}

/// Throws unless the stride of the tensor's rows suits Lines.
inline void check_row_stride(const Tensor& matrices) {
  if (matrices.size(-2) > 1 && matrices.stride(-2) >= std::int64_t{1} << 31) {
    throw Error(
        "on a GPU, the rows of a matrix may lie at most 2^31 elements apart; make it contiguous");
  }
}

/// A matrix as it lies in memory. Its address, length and stride are in whole packs.
template <class T, int Size>
struct Lines {
  const T* data;
  int count, length;
  unsigned stride;
  unsigned first = 0;  // the place at which a group's part of each line starts

  __device__ int line(int i) const { return i; }
  __device__ int place(int j) const { return j; }
  __device__ const T* start(int line) const {
    return data + std::uint64_t{stride} * unsigned(line);
  }
  __device__ Pack<T, Size> read(int line, int place) const {
    return load_if<Size>(line < count && place < length, start(line) + (first + place));
  }
};

/// With a 1 after each line's last element, which gives a bias's gradient beside the weight's.
template <class View>
struct WithOnes : View {
  struct Place {
    decltype(std::declval<View>().place(0)) inner;
    bool is_one;
  };

  __device__ Place place(int j) const { return {View::place(j), j == this->length}; }
  template <class Line>
  __device__ auto read(Line line, Place place) const {
    auto pack = View::read(line, place.inner);
    if (place.is_one) pack.values[0] = 1;
    return pack;
  }
};

template <class View>
struct Transposed : View {};

template <class View>
inline constexpr bool runs_along_k = true;
template <class View>
inline constexpr bool runs_along_k<Transposed<View>> = false;

/// For float64, which has no registers to spare: an element goes straight into its slab.
template <class Engine, int Side, class View>
class SlabCopier {
 public:
  __device__ SlabCopier(const View& view, int first) : view_(view), first_(first) {}

  __device__ void fetch(int k) { k_ = k; }
  __device__ void put(Engine::Element* slab) const {
    constexpr bool along_k = runs_along_k<View>;
    constexpr int size = decltype(view_.read(view_.line(0), view_.place(0)))::size;
    constexpr int length = along_k ? slab_depth : Side;
#pragma unroll 1
    for (int i = this_thread() * size; i < Side * slab_depth; i += Engine::Tile::threads * size) {
      const auto line = view_.line((along_k ? first_ : k_) + i / length);
      const auto place = view_.place((along_k ? k_ : first_) + i % length);
      Engine::template put<Side, along_k>(slab, i / length, i % length, view_.read(line, place));
    }
  }

 private:
  const View& view_;
  int first_, k_ = 0;
};

/// Brings a thread's share of each slab from memory through registers. The thread keeps one place
/// and a few lines of the slab, so whichever of those do not run along k are worked out only once.
template <class Engine, int Side, class View>
class SlabReader {
 public:
  __device__ SlabReader(const View& view, int first) : view_(view) {
    if constexpr (along_k) {
#pragma unroll
      for (int n = 0; n < count; ++n) lines_[n] = view.line(first + line(n));
    } else {
      place_ = view.place(first + place());
    }
  }

  __device__ void fetch(int k) {
    if (is_idle()) return;
    if constexpr (along_k) place_ = view_.place(k + place());
#pragma unroll
    for (int n = 0; n < count; ++n) {
      if constexpr (!along_k) lines_[n] = view_.line(k + line(n));
      held_[n] = view_.read(lines_[n], place_);
    }
  }

  __device__ void put(Engine::Element* slab) const {
    if (is_idle()) return;
#pragma unroll
    for (int n = 0; n < count; ++n)
      Engine::template put<Side, along_k>(slab, line(n), place(), held_[n]);
  }

 private:
  using Line = decltype(std::declval<View>().line(0));
  using Place = decltype(std::declval<View>().place(0));
  using Held = decltype(std::declval<View>().read(Line(), Place()));

  static constexpr bool along_k = runs_along_k<View>;
  static constexpr int slab_lines = along_k ? Side : slab_depth;
  static constexpr int across = (along_k ? slab_depth : Side) / Held::size;  // threads in a line
  static constexpr int down = Engine::Tile::threads / across;
  static constexpr int count = std::max(slab_lines / down, 1);

  __device__ static bool is_idle() { return down > slab_lines && line(0) >= slab_lines; }
  __device__ static int place() { return this_thread() % across * Held::size; }
  __device__ static int line(int n) {
    const int first = this_thread() / across;
    return n * down + (along_k && down >= 8 ? spread_line(first) : first);
  }

  const View& view_;
  Line lines_[count];
  Place place_;
  Held held_[count];
};

template <class Engine, int Side, class View>
using ReaderFor =
    std::conditional_t<std::is_same_v<typename Engine::Element, double>,
                       SlabCopier<Engine, Side, View>, SlabReader<Engine, Side, View>>;

}  // namespace reel::kernels::gpu
