// A block owns a tile of rows of its result, and goes through the other side a tile at a time. All
// products are multiply_tile's, and the scores between them stay in shared memory. Sums gather in
// the result itself, each element by one thread, so a head may have any width. The gradient has one
// kernel for dq and one for dk and dv, so that no sum needs an atomic.
#include "reel/kernels/attention.h"
#include "reel/kernels/math.h"

#include "cuda/gemm/multiply_tile.cuh"

namespace reel::kernels {
namespace {
namespace flash {

using namespace gpu;

/// Square, with two threads for each row.
template <class T>
using TileFor = std::conditional_t<std::is_same_v<T, float>, SquareTile, Tile<32, 32, 32, 16>>;
template <class T>
constexpr int side = TileFor<T>::rows;
template <class T>
constexpr int pitch = side<T> + quad_size;

/// On a multiprocessor, which bounds the registers.
template <Precision Rounding>
constexpr int least_blocks = Rounding == Precision::float32 ? 1 : 3;

template <class T, Precision Rounding>
struct SharedTiles {
  Slabs<EngineFor<T, Rounding, TileFor<T>>> slabs;
  alignas(32) T scores[side<T> * pitch<T>];  // [query, key]
  T decays[side<T>], weights[side<T>];
};

/// The scores as an operand.
template <class T>
struct Scores {
  const T* data;

  __device__ int line(int i) const { return i * pitch<T>; }
  __device__ int place(int j) const { return j; }
  __device__ Quad<T> read(int line, int place) const {
    return load<quad_size>(data + line + place);
  }
};

/// In backward, the sign of a probability tells that dropout took it.
template <class T>
struct KeptScores : Scores<T> {
  T scale;

  __device__ Quad<T> read(int line, int place) const {
    Quad<T> quad = Scores<T>::read(line, place);
    for (T& p : quad.values) p = p < 0 ? T(0) : p * scale;
    return quad;
  }
};

/// What a block does for one head, with its tiles of queries and keys at `query` and `key`.
template <class T, int Size, Precision Rounding>
struct Block {
  using Rows = Lines<T, Size>;

  const AttentionView<T>& view;
  SharedTiles<T, Rounding>& shared;
  std::int64_t batch, head, key_head, query, key;

  __device__ static Rows tile_of(HeadRows<T> all, std::int64_t first) {
    return {all[first], int(std::min<std::int64_t>(all.rows - first, +side<T>)), int(all.width),
            unsigned(all.stride)};
  }
  __device__ Rows queries(const Heads<T>& heads) const {
    return tile_of(heads.at(batch, head), query);
  }
  __device__ Rows keys(const Heads<T>& heads) const {
    return tile_of(heads.at(batch, key_head), key);
  }
  __device__ bool sees_keys() const { return key < view.keys_seen(query + side<T>); }
  __device__ T kept_scale() const { return view.dropout_key == nullptr ? T(1) : view.kept_scale; }
  __device__ T* scores(int row, int column) const {
    return shared.scores + row * pitch<T> + column;
  }
  /// Rows past the last query get that one's.
  __device__ std::int64_t place(int row) const {
    return view.place(batch, head, std::min(query + row, view.queries - 1));
  }

  __device__ Quad<T> masked(int row, int column, Quad<T> products) const {
    const std::int64_t seen = query + row < view.queries ? view.keys_seen(query + row + 1) : 0;
#pragma unroll
    for (int j = 0; j < quad_size; ++j) {
      T& score = products.values[j];
      score *= view.scale;
      if (key + column + j >= seen) {
        score = AttentionView<T>::hidden;
      } else if (view.mask != nullptr) {
        score = view.masked(score, batch, head, query + row, key + column + j);
      }
    }
    return products;
  }

  /// Multiplies what dropout takes by `dropped`.
  __device__ Quad<T> drop(int row, int column, Quad<T> quad, T dropped) const {
    static_assert(AttentionView<T>::keys_per_draw == quad_size);
    if (view.dropout_key == nullptr) return quad;
    const auto words = view.draw(batch, head, query + row, key + column);
#pragma unroll
    for (int j = 0; j < quad_size; ++j)
      quad.values[j] *= words[j] < view.threshold ? dropped : T(1);
    return quad;
  }

  /// scores = change(row, column, a b')
  template <class Change>
  __device__ void score(const Rows& a, const Rows& b, const Change& change) const {
    multiply_tile(shared.slabs, a, b, {0, 0, side<T>, side<T>, 0, a.length},
                  [&](int row, int column, const Quad<T>& sums) {
                    store(scores(row, column), change(row, column, sums));
                  });
  }

  /// to = blend(row, to, a b), where `to` counts as zero the first time.
  template <class A, class Blend>
  __device__ void gather(const Rows& to, const A& a, const Rows& b, bool is_first,
                         const Blend& blend) const {
    const auto write = [&](int row, int column, const Quad<T>& sums) {
#pragma unroll
      for (int first = 0; first < quad_size; first += Size) {
        if (row >= to.count || column + first >= to.length) return;
        T* at = const_cast<T*>(to.start(row)) + column + first;
        Pack<T, Size> pack{};
        if (!is_first) pack = load<Size>(at);
        for (int j = 0; j < Size; ++j)
          pack.values[j] = blend(row, pack.values[j], sums.values[first + j]);
        store(at, pack);
      }
    };
    for (int left = 0; left < to.length; left += side<T>) {
      multiply_tile(shared.slabs, a, Transposed<Rows>{b},
                    {0, left, to.count, to.length, 0, b.count}, write);
    }
  }
  template <class A>
  __device__ void gather(const Rows& to, const A& a, const Rows& b, bool is_first) const {
    gather(to, a, b, is_first, [](int, T old, T sum) { return old + sum; });
  }

  /// scores = the probabilities, with dropout's signs.
  __device__ void recall_probabilities() const {
    score(queries(view.q), keys(view.k), [&](int row, int column, const Quad<T>& products) {
      Quad<T> quad = masked(row, column, products);
      const T logsumexp = view.logsumexp[place(row)];
      for (T& value : quad.values) value = math::exp(value - logsumexp);
      return drop(row, column, quad, -1);
    });
  }

  /// Turns those into the gradients of q k'.
  __device__ void through_softmax(const Heads<T>& dout, const T* deltas) const {
    score(queries(dout), keys(view.v), [&](int row, int column, const Quad<T>& dp) {
      Quad<T> quad = load<quad_size>(scores(row, column));
      const T delta = deltas[place(row)];
#pragma unroll
      for (int j = 0; j < quad_size; ++j) {
        const T p = quad.values[j];
        quad.values[j] = view.scale * p * (p < 0 ? delta : kept_scale() * dp.values[j] - delta);
      }
      return quad;
    });
  }
};

/// The softmax of one row over the keys so far. Two lanes share the row.
template <class T>
struct RunningSoftmax {
  static constexpr int half_warp = warp_threads / 2;
  int row = this_warp() * half_warp + this_lane() % half_warp;
  T top = AttentionView<T>::hidden;
  T total = 0;

  /// Turns the scores into exponentials, and tells how to blend their product into the result.
  template <class Block>
  __device__ void take(const Block& block) {
    const int first = this_lane() / half_warp * side<T> / 2;
    T high = top;
    for (int column = first; column < first + side<T> / 2; column += quad_size) {
      const Quad<T> quad = load<quad_size>(block.scores(row, column));
      for (const T score : quad.values) high = std::fmax(high, score);
    }
    high = std::fmax(high, __shfl_xor_sync(~0U, high, half_warp));
    const T shift = AttentionView<T>::shift_for(high);
    T sum = 0;
#pragma unroll 2
    for (int column = first; column < first + side<T> / 2; column += quad_size) {
      Quad<T> quad = load<quad_size>(block.scores(row, column));
      for (T& value : quad.values) sum += value = math::exp(value - shift);
      store(block.scores(row, column), block.drop(row, column, quad, 0));
    }
    const T earlier = total * math::exp(top - shift);
    total = earlier + (sum + __shfl_xor_sync(~0U, sum, half_warp));
    top = high;
    if (first > 0) return;
    const T inverse = total == 0 ? T(0) : 1 / total;
    block.shared.decays[row] = earlier * inverse;
    block.shared.weights[row] = block.kept_scale() * inverse;
  }
};

/// The block for a job, which is a tile of one head's queries. The last tiles see the most keys, so
/// they go first.
template <int Size, class T, Precision Rounding>
__device__ Block<T, Size, Rounding> block_of_queries(const AttentionView<T>& view,
                                                     SharedTiles<T, Rounding>& shared,
                                                     std::int64_t job) {
  const std::int64_t all_heads = view.batches * view.heads;
  const std::int64_t head = job % view.heads;
  const std::int64_t tile = (view.queries - 1) / side<T> - job / all_heads;
  return {view, shared, job % all_heads / view.heads, head, head / view.group, tile * side<T>, 0};
}

template <class T, int Size, Precision Rounding>
__global__ void __launch_bounds__(TileFor<T>::threads, least_blocks<Rounding>)
    attend(AttentionView<T> view) {
  __shared__ SharedTiles<T, Rounding> shared;
  auto block = block_of_queries<Size>(view, shared, blockIdx.x);
  RunningSoftmax<T> softmax;
  for (; block.key == 0 || block.sees_keys(); block.key += side<T>) {
    block.score(
        block.queries(view.q), block.keys(view.k),
        [&](int row, int column, const Quad<T>& sums) { return block.masked(row, column, sums); });
    __syncthreads();
    softmax.take(block);
    block.gather(block.queries(view.out), Scores<T>{shared.scores}, block.keys(view.v),
                 block.key == 0, [&](int row, T old, T sum) {
                   return old * shared.decays[row] + sum * shared.weights[row];
                 });
  }
  if (this_lane() >= warp_threads / 2 || block.query + softmax.row >= view.queries) return;
  view.logsumexp[block.place(softmax.row)] =
      softmax.total == 0 ? -AttentionView<T>::hidden : softmax.top + math::log(softmax.total);
}

/// Also leaves delta = sum(dout * out) of each query, for key_gradients.
template <class T, int Size, Precision Rounding>
__global__ void __launch_bounds__(TileFor<T>::threads, least_blocks<Rounding>)
    query_gradient(Heads<T> dq, T* deltas, AttentionView<T> view, Heads<T> dout) {
  __shared__ SharedTiles<T, Rounding> shared;
  auto block = block_of_queries<Size>(view, shared, blockIdx.x);
  const auto out = block.queries(view.out);
  for (int row = this_warp(); row < out.count; row += TileFor<T>::threads / warp_threads) {
    const T* slopes = block.queries(dout).start(row);
    T sum = 0;
    for (int j = this_lane(); j < out.length; j += warp_threads)
      sum += slopes[j] * out.start(row)[j];
    for (int lanes = warp_threads / 2; lanes > 0; lanes /= 2)
      sum += __shfl_xor_sync(~0U, sum, lanes);
    if (this_lane() == 0) deltas[block.place(row)] = sum;
  }
  for (; block.key == 0 || block.sees_keys(); block.key += side<T>) {
    block.recall_probabilities();
    block.through_softmax(dout, deltas);
    block.gather(block.queries(dq), Scores<T>{shared.scores}, block.keys(view.k), block.key == 0);
  }
}

template <class T, int Size, Precision Rounding>
__global__ void __launch_bounds__(TileFor<T>::threads, least_blocks<Rounding>)
    key_gradients(Heads<T> dk, Heads<T> dv, AttentionView<T> view, Heads<T> dout, const T* deltas) {
  __shared__ SharedTiles<T, Rounding> shared;
  const std::int64_t owners = view.heads / view.group;
  const std::int64_t job = blockIdx.x;
  const std::int64_t owner = job % owners;
  const std::int64_t key = job / owners / view.batches * side<T>;
  const std::int64_t first = std::clamp<std::int64_t>(key - view.diagonal, 0, view.queries - 1);
  Block<T, Size, Rounding> block{view, shared, job / owners % view.batches, 0, owner, 0, key};
  bool is_first = true;
  for (block.head = owner * view.group; block.head < (owner + 1) * view.group; ++block.head) {
    for (block.query = first; block.query < view.queries; block.query += side<T>) {
      block.recall_probabilities();
      const Transposed<KeptScores<T>> kept{{{shared.scores}, block.kept_scale()}};
      block.gather(block.keys(dv), kept, block.queries(dout), is_first);
      block.through_softmax(dout, deltas);
      block.gather(block.keys(dk), Transposed<Scores<T>>{{shared.scores}}, block.queries(view.q),
                   is_first);
      is_first = false;
    }
  }
}

template <class T>
Grid block_for_each_tile(const Tensor& heads) {
  return {heads.size(0) * heads.size(1) * ceil_div(heads.size(2), side<T>), TileFor<T>::threads};
}

/// Calls body(Pack<T, Size>, precision). Heads that are not in whole quads are not rounded.
template <class Body>
void visit_heads(std::initializer_list<Tensor> tensors, const Body& body) {
  for (const Tensor& heads : tensors) check_row_stride(heads);
  const bool in_quads = std::all_of(tensors.begin(), tensors.end(), [](const Tensor& heads) {
    return is_pack_aligned(heads.raw_data()) &&
           (heads.stride(0) | heads.stride(1) | heads.stride(2) | heads.size(3)) % quad_size == 0;
  });
  visit_operands(tensors.begin()->dtype(), in_quads, [&]<class T, int Size>(Pack<T, Size> pack) {
    if constexpr (Size == 1) {
      body(pack, std::integral_constant<Precision, Precision::float32>());
    } else {
      visit_precision<T>([&](auto precision) { body(pack, precision); });
    }
  });
}

}  // namespace flash
}  // namespace

void run(const Cuda& cuda, const Attention& kernel) {
  const AttentionProblem& p = kernel.problem;
  flash::visit_heads({kernel.out, p.q, p.k, p.v}, [&]<class T, int Size, Precision Rounding>(
                                                      gpu::Pack<T, Size>,
                                                      std::integral_constant<Precision, Rounding>) {
    gpu::start(cuda, flash::attend<T, Size, Rounding>, flash::block_for_each_tile<T>(kernel.out),
               AttentionView<T>(kernel));
  });
}

std::int64_t workspace_bytes(const Cuda&, const AttentionGradient& kernel) {
  return kernel.forward.logsumexp.numel() * size_of(kernel.dq.dtype());
}

void run(const Cuda& cuda, const AttentionGradient& kernel) {
  const AttentionProblem& p = kernel.forward.problem;
  flash::visit_heads({kernel.dq, kernel.dk, kernel.dv, kernel.dout, p.q, p.k, p.v},
                     [&]<class T, int Size, Precision Rounding>(
                         gpu::Pack<T, Size>, std::integral_constant<Precision, Rounding>) {
                       const AttentionView<T> view(kernel.forward);
                       const Heads<T> dout(kernel.dout);
                       auto* deltas = reinterpret_cast<T*>(cuda.workspace);
                       gpu::start(cuda, flash::query_gradient<T, Size, Rounding>,
                                  flash::block_for_each_tile<T>(kernel.dq), Heads<T>(kernel.dq),
                                  deltas, view, dout);
                       gpu::start(cuda, flash::key_gradients<T, Size, Rounding>,
                                  flash::block_for_each_tile<T>(kernel.dk), Heads<T>(kernel.dk),
                                  Heads<T>(kernel.dv), view, dout, deltas);
                     });
}

}  // namespace reel::kernels
