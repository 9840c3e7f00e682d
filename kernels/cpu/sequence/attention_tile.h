// The scores of a block of keys against a block of queries, with a row for each key. So a softmax
// runs down the columns, a query in each lane, and the tile is a right-hand operand as it lies.
// Keys and values are only ever left-hand operands, which are read through their strides.
#pragma once

#include <algorithm>
#include <cstdint>

#include "reel/kernels/attention.h"

#include "cpu/gemm/bf16.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels::cpu {

constexpr std::int64_t tile_queries = 64;
constexpr std::int64_t tile_keys = 96;  // whole bands and whole draws
constexpr std::int64_t tile_elements = tile_keys * tile_queries;
/// Columns go in groups of so many. Those past the last query hold anything, and reach no result.
constexpr std::int64_t tile_lanes = 16;

template <class P>
constexpr std::int64_t tile_room = is_rounded<P> ? steps_in<P>(tile_keys) * tile_queries : 0;

template <class Body>
void for_each_lane(const Body& body) {
  REEL_AS_LOOP
  for (std::int64_t lane = 0; lane < tile_lanes; ++lane) body(lane);
}

/// One head's queries from `first` on, and the products that its tiles take part in.
template <class P>
class QueryBlock {
  using T = Scalar<P>;

 public:
  /// Operands are rounded into `room`, which holds rounding_elements().
  QueryBlock(const AttentionView<T>& view, std::int64_t batch, std::int64_t head,
             std::int64_t first, P* room)
      : count(std::min(tile_queries, view.queries - first)),
        keys(view.keys_seen(first + count)),
        view_(view),
        batch_(batch),
        head_(head),
        first_(first),
        room_(room) {}

  /// The block's rows of a head's matrix, as [width, count] or as [count, width].
  PanelMatrix<P> pack_transposed(const Heads<T>& heads, P* room) const {
    return panels_.pack(own(heads).transposed(), heads.first.width, count, room);
  }
  PanelMatrix<P> pack(const Heads<T>& heads, P* room) const {
    return panels_.pack(own(heads), count, heads.first.width, room);
  }
  /// By way of `scaled`, which holds block_elements() too.
  PanelMatrix<P> pack_scaled_queries(T* scaled, P* room) const {
    const std::int64_t width = view_.q.first.width;
    vectorized([=, q = own(view_.q), rows = count, scale = view_.scale] {
      for (std::int64_t i = 0; i < rows; ++i) {
        REEL_INDEPENDENT
        for (std::int64_t j = 0; j < width; ++j)
          scaled[i * width + j] = q.from(i, 0).data[j] * scale;
      }
    });
    return panels_.pack({scaled, 1, width}, width, count, room);
  }

  /// tile = x[key...] block', for x the keys or the values.
  void multiply_rows(T* tile, const Heads<T>& x, std::int64_t key, std::int64_t rows,
                     PanelMatrix<P> block) const {
    const std::int64_t width = x.first.width;
    panels_.multiply({tile, tile_queries, left_operand(shared(x, key), rows, width, room_), block,
                      rows, count, width});
  }
  /// sums [width, tile_queries] += x[key...]' tile. The first keys overwrite.
  void add_columns(T* sums, const Heads<T>& x, std::int64_t key, std::int64_t rows,
                   const T* tile) const {
    const std::int64_t width = x.first.width;
    const auto columns =
        left_operand(shared(x, key).transposed(), width, rows, room_ + tile_room<P>);
    panels_.multiply(
        {sums, tile_queries, columns, as_panels(tile, rows), width, count, rows, key > 0});
  }
  /// to[key...] += tile block.
  void add_to_rows(HeadRows<T> to, std::int64_t key, std::int64_t rows, const T* tile,
                   PanelMatrix<P> block) const {
    panels_.multiply({to[key], to.stride,
                      left_operand(Matrix<const T>{tile, tile_queries, 1}, rows, count, room_),
                      block, rows, to.width, count,
                      /*accumulate=*/true});
  }
  /// The block's rows of `to` = sums'.
  void store_transposed(const Heads<T>& to, const T* sums, T* room) const {
    const HeadRows<T> rows = to.at(batch_, head_);
    for (std::int64_t left = 0; left < rows.width; left += panels_.width) {
      const std::int64_t columns = std::min(panels_.width, rows.width - left);
      const PanelMatrix<T> turned =
          Panels<T>::packer()({sums + left * tile_queries, 1, tile_queries}, count, columns, room);
      for (std::int64_t i = 0; i < count; ++i) {
        std::copy_n(turned.from_depth(i).data, columns, rows[first_ + i] + left);
      }
    }
  }

  /// The masked scores of `rows` keys from `key` on.
  void score(T* tile, std::int64_t key, std::int64_t rows, PanelMatrix<P> queries) const {
    multiply_rows(tile, view_.k, key, rows, queries);
    vectorized([*this, view = view_, tile, key, rows] {
      for (std::int64_t r = 0; r < rows; ++r) {
        T* row = tile + r * tile_queries;
        if (view.mask != nullptr) {
          for (std::int64_t i = 0; i < count; ++i) {
            row[i] = view.masked(row[i], batch_, head_, first_ + i, key + r);
          }
        }
        const std::int64_t early = key + r - view.diagonal - first_;
        if (early <= 0) continue;
        for (int i = 0; i < tile_queries; ++i) row[i] = i < int(early) ? T(view.hidden) : row[i];
      }
    });
  }

  /// Dropout's factors for the same tile.
  void draw_kept(T* tile, std::int64_t key, std::int64_t rows) const {
    vectorized([*this, view = view_, tile, key, rows] {
      for (std::int64_t r = 0; r < rows; r += view.keys_per_draw) {
        REEL_INDEPENDENT
        for (std::int64_t i = 0; i < tile_queries; ++i) {
          const auto words = view.draw(batch_, head_, first_ + i, key + r);
          for (int w = 0; w < AttentionView<T>::keys_per_draw; ++w) {
            tile[(r + w) * tile_queries + i] = view.kept(words[w]);
          }
        }
      }
    });
  }

  Matrix<const T> own(const Heads<T>& heads) const {
    return {heads.at(batch_, head_)[first_], heads.first.stride, 1};
  }
  T* logsumexp() const { return view_.logsumexp + view_.place(batch_, head_, first_); }

  std::int64_t count;
  std::int64_t keys;  // that it sees

 private:
  Matrix<const T> shared(const Heads<T>& heads, std::int64_t key) const {
    return {heads.at(batch_, head_ / view_.group)[key], heads.first.stride, 1};
  }

  PanelMatrix<P> as_panels(const T* tile, std::int64_t rows) const {
    if constexpr (is_rounded<P>) {
      return panels_.pack({tile, tile_queries, 1}, rows, count, room_);
    } else {
      return {tile, tile_queries, panels_.width};
    }
  }

  const AttentionView<T>& view_;
  std::int64_t batch_, head_, first_;
  P* room_;
  Panels<P> panels_ = Panels<P>::get();
};

/// Holds a block's rows of the widest operand, packed either way.
inline std::int64_t block_elements(const AttentionProblem& problem) {
  return tile_queries * round_up(std::max(problem.q.size(3), problem.v.size(3)), tile_queries);
}

template <class P>
std::int64_t rounding_elements(const AttentionProblem& problem) {
  const std::int64_t side = std::max({problem.q.size(3), problem.v.size(3), tile_keys});
  return tile_room<P> +
         std::max(left_elements<P>(tile_keys, side), left_elements<P>(side, tile_keys));
}

}  // namespace reel::kernels::cpu
