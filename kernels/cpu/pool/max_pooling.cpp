#include "cpu/pool/max_pooling.h"

#include <limits>
#include <tuple>

#include "cpu/conv/taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pool/max_pooling.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm/panel_vectors-inl.h"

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

// The taps jump about too much for the processor to predict, so each fetches the one below it.
template <class T>
std::int64_t next_line_of(const MaxPooling<T>& pool) {
  return pool.window.rows.stride * pool.window.columns.in * pool.channels;
}

// Calls `body(its Taps, the output pixel's offset, Channels)`.
template <class T, class Body>
HWY_INLINE void for_each_vector(const MaxPooling<T>& pool, std::int64_t begin, std::int64_t end,
                                const Body& body) {
  const std::int64_t whole = pool.channels / lanes<T> * lanes<T>;
  for_each_window(pool.window, begin, end, [&](std::int64_t pixel, const Taps& taps) HWY_ATTR {
    const std::int64_t at = pixel * pool.channels;
    for (std::int64_t c = 0; c < whole; c += lanes<T>)
      body(taps, at, Channels<T, false>{c, lanes<T>});
    if (whole < pool.channels) body(taps, at, Channels<T, true>{whole, pool.channels - whole});
  });
}

template <class T>
HWY_FLATTEN void forward(const MaxPooling<T>& given, bool masks, std::int64_t begin,
                         std::int64_t end) {
  const MaxPooling<T> pool = given;  // a copy, which no store can change
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> di;
  const std::int64_t ahead = next_line_of(pool);
  for_each_vector(pool, begin, end, [&](const Taps& taps, std::int64_t at, auto channels) HWY_ATTR {
    auto best = hn::Set(d, -std::numeric_limits<T>::infinity());
    auto winner = hn::Set(di, taps.first_tap());
    taps.for_each([&](std::int64_t tap, std::int64_t source) HWY_ATTR {
      const T* pixel = pool.x + source * pool.channels;
      __builtin_prefetch(pixel + channels.first + ahead);
      const auto value = channels.load(pixel);
      const auto wins = hn::AndNot(value <= best, hn::Eq(best, best));  // the first NaN beats all
      best = hn::IfThenElse(wins, value, best);
      winner = hn::IfThenElse(hn::RebindMask(di, wins), hn::Set(di, tap), winner);
    });
    if (masks)
      winner = hn::IfThenElse(hn::RebindMask(di, best == hn::Zero(d)), hn::Set(di, -1), winner);
    channels.store(best, pool.y + at);
    channels.store_taps(winner, pool.winners + at);
  });
}

template <class T>
HWY_FLATTEN void backward(const MaxPooling<T>& given, bool overwrite, std::int64_t begin,
                          std::int64_t end) {
  const MaxPooling<T> pool = given;
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> di;
  const std::int64_t ahead = next_line_of(pool);
  for_each_vector(pool, begin, end, [&](const Taps& taps, std::int64_t at, auto channels) HWY_ATTR {
    const auto gradient = channels.load(pool.y + at);
    const auto winner = channels.load_taps(pool.winners + at);
    taps.for_each([&](std::int64_t tap, std::int64_t source) HWY_ATTR {
      T* pixel = pool.x + source * pool.channels;
      __builtin_prefetch(pixel + channels.first + ahead, 1);
      const auto share =
          hn::IfThenElseZero(hn::RebindMask(d, winner == hn::Set(di, tap)), gradient);
      channels.store(overwrite ? share : channels.load(pixel) + share, pixel);
    });
  });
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
