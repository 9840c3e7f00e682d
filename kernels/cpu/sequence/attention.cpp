#include "reel/kernels/math.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include "cpu/sequence/attention_tile.h"

namespace reel::kernels {
namespace {

using namespace cpu;

// The softmax of each column, over the tiles so far.
template <class T>
struct RunningSoftmax {
  RunningSoftmax() { std::fill_n(top, tile_queries, AttentionView<T>::hidden); }

  // Turns scores into exponentials, and leaves in `decay` what the earlier ones have shrunk by.
  void add(T* tile, std::int64_t rows, std::int64_t columns) {
    for (std::int64_t first = 0; first < columns; first += tile_lanes) {
      T high[tile_lanes];
      T shift[tile_lanes];
      T sum[tile_lanes] = {};
      for_each_lane([&](std::int64_t i) { high[i] = top[first + i]; });
      for (std::int64_t r = 0; r < rows; ++r) {
        const T* row = tile + r * tile_queries + first;
        for_each_lane([&](std::int64_t i) { high[i] = high[i] > row[i] ? high[i] : row[i]; });
      }
      for_each_lane([&](std::int64_t i) { shift[i] = AttentionView<T>::shift_for(high[i]); });
      for (std::int64_t r = 0; r < rows; ++r) {
        T* row = tile + r * tile_queries + first;
        for_each_lane([&](std::int64_t i) { sum[i] += row[i] = math::exp(row[i] - shift[i]); });
      }
      for_each_lane([&](std::int64_t i) {
        decay[first + i] = math::exp(top[first + i] - shift[i]);
        total[first + i] = total[first + i] * decay[first + i] + sum[i];
        top[first + i] = high[i];
      });
    }
  }

  T top[tile_queries], total[tile_queries] = {}, decay[tile_queries] = {};
};

// The factors' rows lie `stride` apart, which may be 0.
template <class T>
void scale_tile(T* tile, std::int64_t rows, const T* factors, std::int64_t stride) {
  vectorized([=] {
    for (std::int64_t r = 0; r < rows; ++r) {
      REEL_INDEPENDENT
      for (std::int64_t i = 0; i < tile_queries; ++i) {
        tile[r * tile_queries + i] *= factors[r * stride + i];
      }
    }
  });
}

template <class P>
class Plan {
  using T = Scalar<P>;

 public:
  Plan(const Attention& kernel, int threads)
      : blocks_(ceil_div(kernel.out.size(2), tile_queries)),
        tasks_(kernel.out.size(0) * kernel.out.size(1) * blocks_) {
    const std::int64_t workers = workers_for(threads, tasks_);
    packed_ = scratch_.add<P>(block_elements(kernel.problem), workers);
    rounded_ = scratch_.add<P>(rounding_elements<P>(kernel.problem), workers);
    sums_ = scratch_.add<T>(block_elements(kernel.problem), workers);
    for (auto* array : {&tile_, &kept_}) *array = scratch_.add<T>(tile_elements, workers);
  }

  std::int64_t workspace_bytes() const { return scratch_.bytes(); }

  void run(const Cpu& cpu, const AttentionView<T>& view) const {
    parallel_for(cpu.threads, tasks_, [&](std::int64_t task, int worker) {
      const std::int64_t head = task / blocks_;
      attend(view,
             {view, head / view.heads, head % view.heads, task % blocks_ * tile_queries,
              rounded_.in(cpu.workspace, worker)},
             cpu.workspace, worker);
    });
  }

 private:
  void attend(const AttentionView<T>& view, const QueryBlock<P>& block, std::byte* workspace,
              int worker) const {
    T* tile = tile_.in(workspace, worker);
    T* sums = sums_.in(workspace, worker);
    const std::int64_t width = view.v.first.width;
    const PanelMatrix<P> queries = block.pack_scaled_queries(sums, packed_.in(workspace, worker));
    RunningSoftmax<T> softmax;
    for (std::int64_t key = 0; key < block.keys; key += tile_keys) {
      const std::int64_t rows = std::min(tile_keys, block.keys - key);
      block.score(tile, key, rows, queries);
      vectorized([&softmax, tile, rows, count = block.count] { softmax.add(tile, rows, count); });
      if (view.dropout_key != nullptr) {
        T* kept = kept_.in(workspace, worker);
        block.draw_kept(kept, key, rows);
        scale_tile(tile, rows, kept, tile_queries);
      }
      if (key > 0) scale_tile(sums, width, softmax.decay, 0);
      block.add_columns(sums, view.v, key, rows, tile);
    }
    T inverse[tile_queries] = {};
    vectorized([&, logsumexp = block.logsumexp(), count = block.count] {
      for (std::int64_t i = 0; i < count; ++i) {
        const T total = softmax.total[i];
        const T logarithm = softmax.top[i] + math::log(total);
        inverse[i] = total == 0 ? T(0) : 1 / total;
        logsumexp[i] = total == 0 ? -AttentionView<T>::hidden : logarithm;
      }
    });
    scale_tile(sums, width, inverse, 0);
    block.store_transposed(view.out, sums, tile);
  }

  std::int64_t blocks_, tasks_;
  Scratch scratch_;
  Scratch::Array<P> packed_, rounded_;
  Scratch::Array<T> sums_, tile_, kept_;
};

}  // namespace

bool rounds(const Cpu& cpu, const Attention& kernel) {
  const AttentionProblem& problem = kernel.problem;
  return cpu.may_round && kernel.out.dtype() == DType::float32 &&
         repays_rounding(problem.q.size(2), problem.k.size(2),
                         std::min(problem.q.size(3), problem.v.size(3)));
}

std::int64_t workspace_bytes(const Cpu& cpu, const Attention& kernel) {
  return most_bytes(kernel.out.dtype(), rounds(cpu, kernel),
                    [&]<class P>(P) { return Plan<P>(kernel, cpu.threads).workspace_bytes(); });
}

void run(const Cpu& cpu, const Attention& kernel) {
  visit_operand(kernel.out.dtype(), rounds(cpu, kernel), [&]<class P>(P) {
    Plan<P>(kernel, cpu.threads).run(cpu, AttentionView<Scalar<P>>(kernel));
  });
}

}  // namespace reel::kernels
