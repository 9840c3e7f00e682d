#include "cpu/pool/max_pooling.h"

#include <array>
#include <limits>
#include <tuple>

#include "cpu/conv/taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pool/max_pooling.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm/panel_vectors-inl.h"

#define REEL_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {
namespace {

// A vector of channels, of which only `count` exist if it is ragged. Taps are held in integers as
// wide as T.
template <class T, bool Ragged>
struct Channels {
  using D = hn::ScalableTag<T>;
  using Tap = hwy::MakeSigned<T>;
  using TapVector = hn::Vec<hn::RebindToSigned<D>>;

  template <class Element>
  HWY_INLINE auto load(const Element* pixel) const {
    if constexpr (Ragged) return load_first(pixel + first, count);
    return hn::LoadU(hn::ScalableTag<Element>(), pixel + first);
  }
  template <class Element>
  HWY_INLINE void store(hn::Vec<hn::ScalableTag<Element>> vector, Element* pixel) const {
    if constexpr (Ragged) return store_first(vector, pixel + first, count);
    hn::StoreU(vector, hn::ScalableTag<Element>(), pixel + first);
  }

  HWY_INLINE TapVector load_taps(const std::int32_t* pixel) const {
    if constexpr (sizeof(T) == sizeof(std::int32_t)) {
      return load(pixel);
    } else {
      Tap taps[lanes<T>] = {};
      std::copy_n(pixel + first, count, taps);
      return hn::LoadU(hn::RebindToSigned<D>(), taps);
    }
  }
  HWY_INLINE void store_taps(TapVector vector, std::int32_t* pixel) const {
    if constexpr (sizeof(T) == sizeof(std::int32_t)) {
      store(vector, pixel);
    } else {
      Tap taps[lanes<T>];
      hn::StoreU(vector, hn::RebindToSigned<D>(), taps);
      std::copy_n(taps, count, pixel + first);
    }
  }

  std::int64_t first, count;
};

// The taps of one window that lie inside the image.
template <class T>
struct WindowTaps {
  T* first;  // of the input
  std::int64_t first_tap, rows, columns;
  std::int64_t row_stride, column_stride, taps_across;
  std::int64_t
      ahead;  // to the window below: the taps jump about too much for the processor to predict

  // Calls `body(tap, pixel)` in row-major order.
  template <class Body>
  HWY_INLINE void for_each(const Body& body) const {
    T* row = first;
    REEL_ROLLED for (std::int64_t i = 0, tap = first_tap; i < rows;
                     ++i, row += row_stride, tap += taps_across) {
      T* pixel = row;
      REEL_ROLLED for (std::int64_t j = 0; j < columns; ++j, pixel += column_stride)
          body(tap + j, pixel);
    }
  }
};

// Calls `body(its WindowTaps, the output pixel's offset, Channels...)`, with up to four vectors at
// a time, which share the cost of the loops over the taps.
template <class T, class Body>
HWY_INLINE void for_each_vectors(const MaxPooling<T> pool, std::int64_t begin, std::int64_t end,
                                 const Body& body) {
  const WindowAxis down = pool.window.rows;
  const WindowAxis across = pool.window.columns;
  const std::int64_t line_size = across.in * pool.channels;
  WindowTaps<T> taps{.row_stride = down.dilation * line_size,
                     .column_stride = across.dilation * pool.channels,
                     .taps_across = across.size,
                     .ahead = down.stride * line_size};
  const auto whole = [](std::int64_t c, int vector) {
    return Channels<T, false>{c + vector * lanes<T>, lanes<T>};
  };
  for (std::int64_t pixel = begin; pixel < end;) {
    const std::int64_t line = pixel / across.out;
    const std::int64_t first = line * across.out;
    const Taps::Run rows(down, line % down.out);
    const std::int64_t top = line / down.out * down.in + rows.start + rows.begin * down.dilation;
    taps.rows = rows.end - rows.begin;
    for (; pixel < std::min(end, first + across.out); ++pixel) {
      const Taps::Run columns(across, pixel - first);
      taps.first = pool.x + top * line_size +
                   (columns.start + columns.begin * across.dilation) * pool.channels;
      taps.first_tap = rows.begin * across.size + columns.begin;
      taps.columns = columns.end - columns.begin;
      const std::int64_t at = pixel * pool.channels;
      std::int64_t c = 0;
      for (; c + 4 * lanes<T> <= pool.channels; c += 4 * lanes<T>) {
        body(taps, at, std::array{whole(c, 0), whole(c, 1), whole(c, 2), whole(c, 3)});
      }
      if (c + 2 * lanes<T> <= pool.channels) {
        body(taps, at, std::array{whole(c, 0), whole(c, 1)});
        c += 2 * lanes<T>;
      }
      for (; c < pool.channels; c += lanes<T>) {
        body(taps, at, std::array{Channels<T, true>{c, std::min(lanes<T>, pool.channels - c)}});
      }
    }
  }
}

template <class T>
struct Forward {
  template <class Vectors, std::size_t Count>
  HWY_INLINE void operator()(const WindowTaps<T>& taps, std::int64_t at,
                             const std::array<Vectors, Count>& channels) const {
    const hn::ScalableTag<T> d;
    const hn::RebindToSigned<decltype(d)> di;
    hn::Vec<decltype(d)> best[Count];
    hn::Vec<decltype(di)> winner[Count];
    REEL_UNROLLED for (std::size_t v = 0; v < Count; ++v) {
      best[v] = hn::Set(d, -std::numeric_limits<T>::infinity());
      winner[v] = hn::Set(di, taps.first_tap);
    }
    taps.for_each([&](std::int64_t tap, const T* pixel) REEL_INLINE_LAMBDA {
      REEL_UNROLLED for (std::size_t v = 0; v < Count; ++v) {
        __builtin_prefetch(pixel + channels[v].first + taps.ahead);
        const auto value = channels[v].load(pixel);
        const auto wins =
            hn::AndNot(value <= best[v], hn::Eq(best[v], best[v]));  // the first NaN beats all
        best[v] = hn::IfThenElse(wins, value, best[v]);
        winner[v] = hn::IfThenElse(hn::RebindMask(di, wins), hn::Set(di, tap), winner[v]);
      }
    });
    REEL_UNROLLED for (std::size_t v = 0; v < Count; ++v) {
      if (masks)
        winner[v] =
            hn::IfThenElse(hn::RebindMask(di, best[v] == hn::Zero(d)), hn::Set(di, -1), winner[v]);
      channels[v].store(best[v], y + at);
      if (winners != nullptr) channels[v].store_taps(winner[v], winners + at);
    }
  }

  T* y;
  std::int32_t* winners;
  bool masks;
};

template <class T>
struct Backward {
  template <class Vectors, std::size_t Count>
  HWY_INLINE void operator()(const WindowTaps<T>& taps, std::int64_t at,
                             const std::array<Vectors, Count>& channels) const {
    const hn::ScalableTag<T> d;
    const hn::RebindToSigned<decltype(d)> di;
    hn::Vec<decltype(d)> gradient[Count];
    hn::Vec<decltype(di)> winner[Count];
    REEL_UNROLLED for (std::size_t v = 0; v < Count; ++v) {
      gradient[v] = channels[v].load(dy + at);
      winner[v] = channels[v].load_taps(winners + at);
    }
    taps.for_each([&](std::int64_t tap, T* pixel) REEL_INLINE_LAMBDA {
      REEL_UNROLLED for (std::size_t v = 0; v < Count; ++v) {
        __builtin_prefetch(pixel + channels[v].first + taps.ahead, 1);
        const auto share =
            hn::IfThenElseZero(hn::RebindMask(d, winner[v] == hn::Set(di, tap)), gradient[v]);
        channels[v].store(overwrite ? share : channels[v].load(pixel) + share, pixel);
      }
    });
  }

  const T* dy;
  const std::int32_t* winners;
  bool overwrite;
};

template <class T>
void forward(const MaxPooling<T>& pool, bool masks, std::int64_t begin, std::int64_t end) {
  for_each_vectors(pool, begin, end, Forward<T>{pool.y, pool.winners, masks});
}

template <class T>
void backward(const MaxPooling<T>& pool, bool overwrite, std::int64_t begin, std::int64_t end) {
  for_each_vectors(pool, begin, end, Backward<T>{pool.y, pool.winners, overwrite});
}

std::tuple<MaxPoolers<float>, MaxPoolers<double>> both_poolers() {
  return {{forward<float>, backward<float>}, {forward<double>, backward<double>}};
}

}  // namespace
}  // namespace reel::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reel::kernels::cpu {

HWY_EXPORT(both_poolers);

template <class T>
MaxPoolers<T> MaxPoolers<T>::get() {
  return std::get<MaxPoolers>(HWY_DYNAMIC_DISPATCH(both_poolers)());
}

template struct MaxPoolers<float>;
template struct MaxPoolers<double>;

}  // namespace reel::kernels::cpu
#endif
