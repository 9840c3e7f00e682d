// A task takes one head of k and v with all the queries that see it, so it owns all three
// gradients. If there are few such heads, their queries are dealt out to slices, whose dk and dv
// are then added in order.
#include <array>
#include <functional>

#include "reel/kernels/math.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include "cpu/sequence/attention_tile.h"

namespace reel::kernels {
namespace {

using namespace cpu;

constexpr std::int64_t enough_tasks = 16;
constexpr std::int64_t least_slice_blocks = 4;

// With p = softmax(scores) and delta = sum(dout * out): ds = p (kept dp - delta). The scores become
// kept p, and dp becomes the gradient of q k'.
template <class T>
void through_softmax(T* scores, T* dp, const T* kept, std::int64_t rows, const T* logsumexp,
                     const T* delta, T scale) {
  const auto with = [=](auto factor_at) {
    vectorized([=] {
      for (std::int64_t at = 0; at < rows * tile_queries; at += tile_queries) {
        REEL_INDEPENDENT
        for (std::int64_t i = 0; i < tile_queries; ++i) {
          const T p = math::exp(scores[at + i] - logsumexp[i]);
          const T factor = factor_at(at + i);
          dp[at + i] = p * (factor * dp[at + i] - delta[i]) * scale;
          scores[at + i] = p * factor;
        }
      }
    });
  };
  if (kept == nullptr) return with([](std::int64_t) { return T(1); });
  with([=](std::int64_t at) { return kept[at]; });
}

template <class P>
class Plan {
  using T = Scalar<P>;

 public:
  Plan(const AttentionGradient& kernel, int threads)
      : kernel_(kernel),
        key_heads_(kernel.dk.size(1)),
        owners_(kernel.dk.size(0) * key_heads_),
        head_blocks_(ceil_div(kernel.dq.size(2), tile_queries)),
        blocks_(kernel.dq.size(1) / key_heads_ * head_blocks_) {
    const std::int64_t most_slices = std::max<std::int64_t>(blocks_ / least_slice_blocks, 1);
    slices_ = std::clamp<std::int64_t>(enough_tasks / owners_, 1, most_slices);
    const std::int64_t workers = workers_for(threads, owners_ * most_slices);
    for (auto& array : packed_) {
      array = scratch_.add<P>(block_elements(kernel.forward.problem), workers);
    }
    rounded_ = scratch_.add<P>(rounding_elements<P>(kernel.forward.problem), workers);
    dq_ = scratch_.add<T>(block_elements(kernel.forward.problem), workers);
    for (auto& array : tiles_) array = scratch_.add<T>(tile_elements, workers);
    partial_ = scratch_.add<T>(kernel.dk.size(2) * (kernel.dk.size(3) + kernel.dv.size(3)),
                               std::min(enough_tasks, owners_ * (most_slices - 1)));
  }

  std::int64_t workspace_bytes() const { return scratch_.bytes(); }

  void run(const Cpu& cpu) const {
    const AttentionView<T> view(kernel_.forward);
    parallel_for(cpu.threads, owners_ * slices_, [&](std::int64_t task, int worker) {
      const std::int64_t owner = task / slices_;
      const Sums sums = sums_of(owner, task % slices_, cpu.workspace);
      for (const HeadRows<T>& sum : sums) {
        for (std::int64_t key = 0; key < sum.rows; ++key) std::fill_n(sum[key], sum.width, T(0));
      }
      for (std::int64_t block = task % slices_; block < blocks_; block += slices_) {
        const std::int64_t head = owner % key_heads_ * view.group + block / head_blocks_;
        add_block(view,
                  {view, owner / key_heads_, head, block % head_blocks_ * tile_queries,
                   rounded_.in(cpu.workspace, worker)},
                  sums, cpu.workspace, worker);
      }
    });
    if (slices_ == 1) return;
    parallel_for(cpu.threads, owners_, [&](std::int64_t owner, int) {
      for (std::int64_t slice = 1; slice < slices_; ++slice) {
        add_slice(sums_of(owner, 0, cpu.workspace), sums_of(owner, slice, cpu.workspace));
      }
    });
  }

 private:
  using Sums = std::array<HeadRows<T>, 2>;  // dk and dv

  Sums sums_of(std::int64_t owner, std::int64_t slice, std::byte* workspace) const {
    const HeadRows<T> dk = Heads<T>(kernel_.dk).at(owner / key_heads_, owner % key_heads_);
    const HeadRows<T> dv = Heads<T>(kernel_.dv).at(owner / key_heads_, owner % key_heads_);
    if (slice == 0) return {dk, dv};
    T* room = partial_.in(workspace, owner * (slices_ - 1) + slice - 1);
    return {{{room, dk.rows, dk.width, dk.width},
             {room + dk.rows * dk.width, dv.rows, dv.width, dv.width}}};
  }

  static void add_slice(const Sums& total, const Sums& part) {
    for (int which = 0; which < 2; ++which) {
      vectorized([to = total[which], from = part[which]] {
        for (std::int64_t key = 0; key < to.rows; ++key) {
          REEL_INDEPENDENT
          for (std::int64_t j = 0; j < to.width; ++j) to[key][j] += from[key][j];
        }
      });
    }
  }

  void add_block(const AttentionView<T>& view, const QueryBlock<P>& block, const Sums& sums,
                 std::byte* workspace, int worker) const {
    const auto room = [&](int number) { return packed_[number].in(workspace, worker); };
    const Heads<T> dout(kernel_.dout);
    T* dq = dq_.in(workspace, worker);
    const PanelMatrix<P> scaled_q = block.pack_scaled_queries(dq, room(0));
    const PanelMatrix<P> q = block.pack(view.q, room(1));
    const PanelMatrix<P> dout_columns = block.pack_transposed(dout, room(2));
    const PanelMatrix<P> dout_rows = block.pack(dout, room(3));
    T* scores = tiles_[0].in(workspace, worker);
    T* dp = tiles_[1].in(workspace, worker);
    T* kept = view.dropout_key ? tiles_[2].in(workspace, worker) : nullptr;

    T logsumexp[tile_queries] = {};
    T delta[tile_queries] = {};
    std::copy_n(block.logsumexp(), block.count, logsumexp);
    vectorized([&delta, a = block.own(dout), b = block.own(view.out), count = block.count,
                width = dout.first.width] {
      for (std::int64_t i = 0; i < count; ++i) {
        const T* left = a.from(i, 0).data;
        const T* right = b.from(i, 0).data;
        delta[i] =
            fold(width, T(0), [=](std::int64_t j) { return left[j] * right[j]; }, std::plus());
      }
    });

    for (std::int64_t key = 0; key < block.keys; key += tile_keys) {
      const std::int64_t rows = std::min(tile_keys, block.keys - key);
      block.score(scores, key, rows, scaled_q);
      block.multiply_rows(dp, view.v, key, rows, dout_columns);
      if (kept) block.draw_kept(kept, key, rows);
      through_softmax(scores, dp, kept, rows, logsumexp, delta, view.scale);
      block.add_to_rows(sums[1], key, rows, scores, dout_rows);
      block.add_to_rows(sums[0], key, rows, dp, q);
      block.add_columns(dq, view.k, key, rows, dp);
    }
    block.store_transposed(Heads<T>(kernel_.dq), dq, scores);
  }

  const AttentionGradient& kernel_;
  std::int64_t key_heads_, owners_;
  std::int64_t head_blocks_, blocks_;  // of queries: in a head, and in an owner's heads
  std::int64_t slices_;
  Scratch scratch_;
  Scratch::Array<P> packed_[4], rounded_;
  Scratch::Array<T> dq_, tiles_[3], partial_;
};

}  // namespace

std::int64_t workspace_bytes(const Cpu& cpu, const AttentionGradient& kernel) {
  return most_bytes(kernel.dq.dtype(), rounds(cpu, kernel.forward),
                    [&]<class P>(P) { return Plan<P>(kernel, cpu.threads).workspace_bytes(); });
}

void run(const Cpu& cpu, const AttentionGradient& kernel) {
  visit_operand(kernel.dq.dtype(), rounds(cpu, kernel.forward),
                [&]<class P>(P) { Plan<P>(kernel, cpu.threads).run(cpu); });
}

}  // namespace reel::kernels
