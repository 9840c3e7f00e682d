#include <algorithm>
#include <cstring>
#include <utility>

#include "reel/kernels/detail/map_cpu.h"
#include "reel/kernels/detail/walk.h"

#include "cpu/runtime/streaming.h"

namespace reel::kernels::detail {
namespace {

constexpr std::int64_t buffered = 1024;  // elements of one operand

constexpr std::int64_t streamed = 128;  // so few at a time that reading and writing overlap

// A piece of a walk's two fastest dimensions. Short rows go several at a time.
struct Tile {
  std::int64_t rows, columns;
  bool operator==(const Tile&) const = default;
};

// Steps are in elements: to the next column, and to the next row.
struct Place {
  std::byte* first;
  const std::int64_t* steps;
};

template <class Word>
void copy_words(Place to, Place from, Tile tile) {
  constexpr std::int64_t size = sizeof(Word);
  cpu::vectorized([=, to_step = to.steps[0], from_step = from.steps[0]] {
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      std::byte* out = to.first + row * to.steps[1] * size;
      const std::byte* in = from.first + row * from.steps[1] * size;
      if (to_step == 1 && from_step == 1) {
        std::memcpy(out, in, tile.columns * size);
      } else if (to_step == 1 && from_step == 0) {
        Word word;
        std::memcpy(&word, in, size);
        for (std::int64_t i = 0; i < tile.columns; ++i) std::memcpy(out + i * size, &word, size);
      } else {
        for (std::int64_t i = 0; i < tile.columns; ++i) {
          std::memcpy(out + i * to_step * size, in + i * from_step * size, size);
        }
      }
    }
  });
}

void copy_tile(std::int64_t element_size, Place to, Place from, Tile tile) {
  if (element_size == 8) return copy_words<std::uint64_t>(to, from, tile);
  if (element_size == 4) return copy_words<std::uint32_t>(to, from, tile);
  copy_words<std::uint8_t>(to, from, tile);
}

// An operand's tile, as one run.
struct Buffer {
  alignas(64) std::byte bytes[buffered * sizeof(double)];
  const std::byte* source = nullptr;
  Tile tile{};

  // A broadcast operand is often the same from tile to tile.
  void load(std::int64_t element_size, Place from, Tile wanted) {
    if (source == from.first && tile == wanted) return;
    const std::int64_t packed[] = {1, wanted.columns};
    copy_tile(element_size, {bytes, packed}, from, wanted);
    source = from.first;
    tile = wanted;
  }
};

// What comes next, from element `index` and before `end`.
Tile next_tile(const Walk& walk, std::int64_t index, std::int64_t end, std::int64_t longest) {
  const std::int64_t width = walk.sizes[0];
  const std::int64_t columns = std::min({longest, end - index, width - index % width});
  if (walk.rank == 1 || columns < width || width > buffered / 16) return {1, columns};
  return {std::min(std::min(buffered, end - index) / width,
                   walk.sizes[1] - index / width % walk.sizes[1]),
          width};
}

// Makes the run in runs[0] by way of a buffer. It moves the others on.
void stream_run(cpu::FunctionRef<void(void* const*, std::int64_t)> body, std::span<void*> runs,
                const std::int64_t* sizes, std::int64_t count) {
  alignas(64) std::byte buffer[streamed * sizeof(double)];
  auto* to = static_cast<std::byte*>(std::exchange(runs[0], buffer));
  for (std::int64_t done = 0; done < count; done += streamed) {
    const std::int64_t part = std::min(streamed, count - done);
    body(runs.data(), part);
    cpu::stream(to + done * sizes[0], buffer, part * sizes[0]);
    for (std::size_t i = 1; i < runs.size(); ++i)
      runs[i] = static_cast<std::byte*>(runs[i]) + part * sizes[i];
  }
}

}  // namespace

void for_each_run(int threads, const Tensor& out, std::span<const Tensor> in, bool is_light,
                  cpu::FunctionRef<void(void* const*, std::int64_t)> body) {
  constexpr int most = Walk::max_operands;
  const int operands = 1 + static_cast<int>(in.size());
  const Walk walk = plan_walk(out, in);
  std::byte* data[most] = {};
  std::int64_t sizes[most] = {};
  std::int64_t longest = cpu::task_elements;
  for (int i = 0; i < operands; ++i) {
    const Tensor& tensor = i == 0 ? out : in[i - 1];
    data[i] = static_cast<std::byte*>(tensor.raw_data());
    sizes[i] = size_of(tensor.dtype());
    if (walk.strides[i][0] != 1) longest = buffered;
  }

  // In place, the lines have just been read.
  const bool streams =
      is_light && walk.strides[0][0] == 1 && cpu::is_worth_streaming(walk.count * sizes[0]) &&
      std::ranges::none_of(in, [&](const Tensor& x) { return x.is_alias_of(out); });

  const auto on_tile = [&](std::int64_t index, Tile tile, Buffer* buffers) {
    const std::int64_t packed[] = {1, tile.columns};
    std::int64_t offsets[most];
    walk.locate(index, offsets);
    const auto place = [&](int i) {
      return Place{data[i] + offsets[i] * sizes[i], walk.strides[i]};
    };

    void* runs[most] = {};
    for (int i = 0; i < operands; ++i) {
      const bool is_run =
          walk.strides[i][0] == 1 && (tile.rows == 1 || walk.strides[i][1] == tile.columns);
      runs[i] = is_run ? place(i).first : buffers[i].bytes;
      if (!is_run && i > 0) buffers[i].load(sizes[i], place(i), tile);
    }
    const std::int64_t count = tile.rows * tile.columns;
    if (streams && runs[0] != buffers[0].bytes)
      return stream_run(body, {runs, runs + operands}, sizes, count);
    body(runs, count);
    if (runs[0] == buffers[0].bytes)
      copy_tile(sizes[0], place(0), {buffers[0].bytes, packed}, tile);
  };
  cpu::parallel_ranges(threads, walk.count, 1, [&](std::int64_t index, std::int64_t end) {
    Buffer buffers[most];
    while (index < end) {
      const Tile tile = next_tile(walk, index, end, longest);
      on_tile(index, tile, buffers);
      index += tile.rows * tile.columns;
    }
    if (streams) cpu::finish_streaming();
  });
}

}  // namespace reel::kernels::detail
