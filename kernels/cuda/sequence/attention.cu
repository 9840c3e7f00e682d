// A block owns 32 rows of its result, and goes through the other side 32 rows at a time. Each of
// its 8 x 8 threads holds 4 x 4 of a tile. A head of any width passes through shared memory in
// pieces, and sums gather in the result itself, each element by one thread. The gradient has one
// kernel for dq and one for dk and dv, so that no sum needs an atomic.
#include "reel/core/visit_dtype.h"
#include "reel/kernels/attention.h"
#include "reel/kernels/math.h"

#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {
namespace flash {

using namespace gpu;

constexpr int side = 32;
constexpr int across = 8;  // threads along a side
constexpr int each = side / across;
constexpr int threads = across * across;

template <class T>
using Fragment = T[each][each];
template <class T>
struct SharedTiles {
  T left[side][side + 1], right[side][side + 1];  // padded against bank conflicts
};

__device__ inline int row_of(int r) { return r * across + int(threadIdx.x) / across; }
__device__ inline int column_of(int c) { return c * across + int(threadIdx.x) % across; }

template <class Body>
__device__ void for_fragment(const Body& body) {
#pragma unroll
  for (int r = 0; r < each; ++r) {
#pragma unroll
    for (int c = 0; c < each; ++c) body(r, c);
  }
}

// Over the threads that share a row.
template <class T, class Combine>
__device__ T along_row(T value, const Combine& combine) {
  for (int distance = across / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(0xFFFFFFFF, value, distance));
  }
  return value;
}

template <class T>
__device__ void load(T (&to)[side][side + 1], HeadRows<T> from, std::int64_t top,
                     std::int64_t left) {
  for (int i = threadIdx.x; i < side * side; i += threads) {
    const std::int64_t row = top + i / side;
    const std::int64_t column = left + i % side;
    to[i / side][i % side] = row < from.rows && column < from.width ? from[row][column] : T(0);
  }
}

// tile = a[a_top...] b[b_top...]'
template <class T>
__device__ void multiply_rows(Fragment<T>& tile, SharedTiles<T>& shared, HeadRows<T> a,
                              std::int64_t a_top, HeadRows<T> b, std::int64_t b_top) {
  for_fragment([&](int r, int c) { tile[r][c] = 0; });
  for (std::int64_t left = 0; left < a.width; left += side) {
    load(shared.left, a, a_top, left);
    load(shared.right, b, b_top, left);
    __syncthreads();
    const int depth = a.width - left < side ? int(a.width - left) : side;
    for (int k = 0; k < depth; ++k) {
      for_fragment([&](int r, int c) {
        tile[r][c] += shared.left[row_of(r)][k] * shared.right[column_of(c)][k];
      });
    }
    __syncthreads();
  }
}

// body(element, r) for this thread's elements of the block's rows.
template <class T, class Body>
__device__ void for_own(HeadRows<T> to, std::int64_t top, const Body& body) {
#pragma unroll
  for (int r = 0; r < each; ++r) {
    if (top + row_of(r) >= to.rows) continue;
    for (std::int64_t j = column_of(0); j < to.width; j += across) body(to[top + row_of(r)][j], r);
  }
}

template <class T>
__device__ void clear(HeadRows<T> to, std::int64_t top) {
  for_own(to, top, [](T& element, int) { element = 0; });
}

// to[top...] = decay(r) to[top...] + tile b[b_top...]
template <class T, class Decay>
__device__ void add_product(HeadRows<T> to, std::int64_t top, const Decay& decay,
                            const Fragment<T>& tile, SharedTiles<T>& shared, HeadRows<T> b,
                            std::int64_t b_top) {
  for_fragment([&](int r, int c) { shared.left[row_of(r)][column_of(c)] = tile[r][c]; });
  const int depth = b.rows - b_top < side ? int(b.rows - b_top) : side;
  for (std::int64_t left = 0; left < b.width; left += side) {
    load(shared.right, b, b_top, left);
    __syncthreads();
    Fragment<T> sums = {};
    for (int k = 0; k < depth; ++k) {
      for_fragment([&](int r, int c) {
        sums[r][c] += shared.left[row_of(r)][k] * shared.right[k][column_of(c)];
      });
    }
    for_fragment([&](int r, int c) {
      if (top + row_of(r) >= to.rows || left + column_of(c) >= to.width) return;
      T& element = to[top + row_of(r)][left + column_of(c)];
      element = element * decay(r) + sums[r][c];
    });
    __syncthreads();
  }
}

template <class T>
struct Head {
  const AttentionView<T>& view;
  std::int64_t batch, head;

  __device__ HeadRows<T> own(const Heads<T>& heads) const { return heads.at(batch, head); }
  __device__ HeadRows<T> shared(const Heads<T>& heads) const {
    return heads.at(batch, head / view.group);
  }
  __device__ T score(T product, std::int64_t query, std::int64_t key) const {
    if (query >= view.queries || key >= view.keys_seen(query + 1)) return AttentionView<T>::hidden;
    const T scaled = product * view.scale;
    return view.mask ? view.masked(scaled, batch, head, query, key) : scaled;
  }
  __device__ T kept(std::int64_t query, std::int64_t key) const {
    if (view.dropout_key == nullptr) return 1;
    const auto words = view.draw(batch, head, query, key);
    const bool is_odd = key % 2 != 0;  // an index would put the words in local memory
    const auto low = is_odd ? words[1] : words[0];
    const auto high = is_odd ? words[3] : words[2];
    return view.kept(key % 4 < 2 ? low : high);
  }
  // `product` becomes the kept probability, and `dp` the gradient of the product.
  __device__ void through_softmax(T& product, T& dp, const T* delta, std::int64_t query,
                                  std::int64_t key) const {
    const std::int64_t at = view.place(batch, head, query < view.queries ? query : 0);
    const T p = math::exp(score(product, query, key) - view.logsumexp[at]);
    const T factor = kept(query, key);
    dp = p * (factor * dp - delta[at]) * view.scale;
    product = p * factor;
  }
};

template <class T>
__global__ void attend(AttentionView<T> view) {
  __shared__ SharedTiles<T> shared;
  const std::int64_t tiles = ceil_div(view.queries, side);
  for (const std::int64_t job : block_jobs(view.batches * view.heads * tiles)) {
    const Head<T> head{view, job / tiles / view.heads, job / tiles % view.heads};
    const std::int64_t first = job % tiles * side;
    const HeadRows<T> out = head.own(view.out);
    clear(out, first);
    T top[each];
    T total[each] = {};
    T decay[each];
    for (T& value : top) value = AttentionView<T>::hidden;
    for (std::int64_t key = 0; key < view.keys_seen(first + side); key += side) {
      Fragment<T> p;
      multiply_rows(p, shared, head.own(view.q), first, head.shared(view.k), key);
#pragma unroll
      for (int r = 0; r < each; ++r) {
        const std::int64_t query = first + row_of(r);
        T high = top[r];
        T sum = 0;
#pragma unroll
        for (int c = 0; c < each; ++c) {
          p[r][c] = head.score(p[r][c], query, key + column_of(c));
          high = std::fmax(high, p[r][c]);
        }
        high = along_row(high, [](T a, T b) { return std::fmax(a, b); });
        const T shift = view.shift_for(high);
#pragma unroll
        for (int c = 0; c < each; ++c) {
          const T exponential = math::exp(p[r][c] - shift);
          sum += exponential;
          p[r][c] = exponential * head.kept(query, key + column_of(c));
        }
        decay[r] = math::exp(top[r] - shift);
        total[r] = total[r] * decay[r] + along_row(sum, [](T a, T b) { return a + b; });
        top[r] = high;
      }
      add_product(out, first, [&](int r) { return decay[r]; }, p, shared, head.shared(view.v), key);
    }
    for_own(out, first, [&](T& element, int r) { element *= total[r] == 0 ? 0 : 1 / total[r]; });
#pragma unroll
    for (int r = 0; r < each; ++r) {
      if (column_of(0) != 0 || first + row_of(r) >= view.queries) continue;
      view.logsumexp[view.place(head.batch, head.head, first + row_of(r))] =
          total[r] == 0 ? -AttentionView<T>::hidden : top[r] + math::log(total[r]);
    }
  }
}

// delta = sum(dout * out), a thread for each query.
template <class T>
__global__ void sum_deltas(T* delta, AttentionView<T> view, Heads<T> dout) {
  for (const std::int64_t at : grid_indices(view.batches * view.heads * view.queries)) {
    const Head<T> head{view, at / view.queries / view.heads, at / view.queries % view.heads};
    const T* a = head.own(dout)[at % view.queries];
    const T* b = head.own(view.out)[at % view.queries];
    T sum = 0;
    for (std::int64_t j = 0; j < dout.first.width; ++j) sum += a[j] * b[j];
    delta[at] = sum;
  }
}

template <class T>
__global__ void query_gradient(Heads<T> dq, AttentionView<T> view, Heads<T> dout, const T* delta) {
  __shared__ SharedTiles<T> shared;
  const std::int64_t tiles = ceil_div(view.queries, side);
  for (const std::int64_t job : block_jobs(view.batches * view.heads * tiles)) {
    const Head<T> head{view, job / tiles / view.heads, job / tiles % view.heads};
    const std::int64_t first = job % tiles * side;
    clear(head.own(dq), first);
    for (std::int64_t key = 0; key < view.keys_seen(first + side); key += side) {
      Fragment<T> p;
      Fragment<T> ds;
      multiply_rows(p, shared, head.own(view.q), first, head.shared(view.k), key);
      multiply_rows(ds, shared, head.own(dout), first, head.shared(view.v), key);
      for_fragment([&](int r, int c) {
        head.through_softmax(p[r][c], ds[r][c], delta, first + row_of(r), key + column_of(c));
      });
      add_product(
          head.own(dq), first, [](int) { return T(1); }, ds, shared, head.shared(view.k), key);
    }
  }
}

// Here a tile has a row for each key.
template <class T>
__global__ void key_gradients(Heads<T> dk, Heads<T> dv, AttentionView<T> view, Heads<T> dout,
                              const T* delta) {
  __shared__ SharedTiles<T> shared;
  const std::int64_t tiles = ceil_div(view.keys, side);
  const std::int64_t owners = view.heads / view.group;
  const auto no_decay = [](int) { return T(1); };
  for (const std::int64_t job : block_jobs(view.batches * owners * tiles)) {
    const std::int64_t batch = job / tiles / owners;
    const std::int64_t owner = job / tiles % owners;
    const std::int64_t key = job % tiles * side;
    clear(dk.at(batch, owner), key);
    clear(dv.at(batch, owner), key);
    for (std::int64_t member = 0; member < view.group; ++member) {
      const Head<T> head{view, batch, owner * view.group + member};
      for (std::int64_t first = key > view.diagonal ? key - view.diagonal : 0; first < view.queries;
           first += side) {
        Fragment<T> p;
        Fragment<T> ds;
        multiply_rows(p, shared, head.shared(view.k), key, head.own(view.q), first);
        multiply_rows(ds, shared, head.shared(view.v), key, head.own(dout), first);
        for_fragment([&](int r, int c) {
          head.through_softmax(p[r][c], ds[r][c], delta, first + column_of(c), key + row_of(r));
        });
        add_product(head.shared(dv), key, no_decay, p, shared, head.own(dout), first);
        add_product(head.shared(dk), key, no_decay, ds, shared, head.own(view.q), first);
      }
    }
  }
}

inline Grid block_for_each_tile(const Tensor& heads) {
  return block_for_each(heads.size(0) * heads.size(1) * ceil_div(heads.size(2), side), threads);
}

}  // namespace flash
}  // namespace

void run(const Cuda& cuda, const Attention& kernel) {
  visit_floating(kernel.out.dtype(), [&]<class T>(T) {
    gpu::start(cuda, flash::attend<T>, flash::block_for_each_tile(kernel.out),
               AttentionView<T>(kernel));
  });
}

std::int64_t workspace_bytes(const Cuda&, const AttentionGradient& kernel) {
  return kernel.forward.logsumexp.numel() * size_of(kernel.dq.dtype());
}

void run(const Cuda& cuda, const AttentionGradient& kernel) {
  visit_floating(kernel.dq.dtype(), [&]<class T>(T) {
    const AttentionView<T> view(kernel.forward);
    const Heads<T> dout(kernel.dout);
    auto* delta = reinterpret_cast<T*>(cuda.workspace);
    gpu::start(cuda, flash::sum_deltas<T>, gpu::thread_for_each(kernel.forward.logsumexp.numel()),
               delta, view, dout);
    gpu::start(cuda, flash::query_gradient<T>, flash::block_for_each_tile(kernel.dq),
               Heads<T>(kernel.dq), view, dout, delta);
    gpu::start(cuda, flash::key_gradients<T>, flash::block_for_each_tile(kernel.dk),
               Heads<T>(kernel.dk), Heads<T>(kernel.dv), view, dout, delta);
  });
}

}  // namespace reel::kernels
