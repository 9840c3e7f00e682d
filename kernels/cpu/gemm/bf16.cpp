#include "cpu/gemm/bf16.h"

#include "cpu/gemm/bf16_instructions.h"

namespace reel::kernels::cpu {
namespace {

constexpr std::int64_t widest_panel = 64;

// Rows go a few at a time through all the panels, so that their misses overlap.
void pack_rows(Matrix<const float> b, std::int64_t depth, std::int64_t columns,
               PanelMatrix<Pair> panels, Pair* room) {
  constexpr std::int64_t together = 16;
  const auto round_across = Bf16Instructions::get().round_across;
  const std::int64_t width = panels.row_stride;
  for (std::int64_t top = 0; top < depth; top += together) {
    Pair* to = room + top / 2 * width;
    for (std::int64_t first = 0; first < columns; first += width, to += panels.panel_stride) {
      round_across({b.from(top, first).data, std::min(together, depth - top),
                    std::min(width, columns - first), b.row_stride},
                   to, width);
    }
  }
}

// Columns are rounded as they lie, and their Pairs then transposed like floats.
void pack_columns(Matrix<const float> b, std::int64_t depth, std::int64_t columns,
                  PanelMatrix<Pair> panels, Pair* room) {
  constexpr std::int64_t steps = 48;
  const auto round_along = Bf16Instructions::get().round_along;
  const auto transpose = Panels<float>::packer();
  const std::int64_t width = panels.row_stride;
  alignas(64) Pair buffer[widest_panel * steps];
  for (std::int64_t first = 0; first < columns; first += width, room += panels.panel_stride) {
    const std::int64_t count = std::min(width, columns - first);
    std::fill(buffer + count * steps, buffer + width * steps, Pair{});
    for (std::int64_t top = 0; top < depth; top += 2 * steps) {
      const std::int64_t length = std::min(2 * steps, depth - top);
      round_along({b.from(top, first).data, count, length, b.column_stride}, buffer, steps, 0);
      transpose({reinterpret_cast<const float*>(buffer), 1, steps}, steps_in<Pair>(length), width,
                reinterpret_cast<float*>(room + top / 2 * width));
    }
  }
}

PanelMatrix<Pair> pack(Matrix<const float> b, std::int64_t depth, std::int64_t columns,
                       Pair* room) {
  const PanelMatrix<Pair> panels = Panels<Pair>::get().packed(room, depth, columns);
  (b.column_stride == 1 ? pack_rows : pack_columns)(b, depth, columns, panels, room);
  return panels;
}

// Calls `body(first, length)` for each stretch of offsets that follow each other.
template <class Body>
void for_each_run(const std::int64_t* offsets, std::int64_t count, const Body& body) {
  for (std::int64_t first = 0, end = 1; first < count; first = end++) {
    while (end < count && offsets[end] == offsets[end - 1] + 1) ++end;
    body(first, end - first);
  }
}

}  // namespace

template <>
Panels<Pair> Panels<Pair>::get() {
  const Panels<float> floats = Panels<float>::get();
  return {floats.lanes, floats.width, cpu::pack, Bf16Instructions::get().multiply};
}

Matrix<const Pair> left_operand(Matrix<const float> a, std::int64_t rows, std::int64_t depth,
                                Pair* room) {
  const Bf16Instructions instructions = Bf16Instructions::get();
  if (a.column_stride == 1) {
    const std::int64_t stride = spread_stride<Pair>(steps_in<Pair>(depth));
    instructions.round_along({a.data, rows, depth, a.row_stride}, room, stride, 0);
    return {room, stride, 1};
  }
  const std::int64_t stride = spread_stride<Pair>(rows);
  instructions.round_across({a.data, depth, rows, a.column_stride}, room, stride);
  return {room, 1, stride};
}

Matrix<const Pair> by_rows(OffsetMatrix<float> a, std::int64_t rows, std::int64_t depth,
                           Pair* room) {
  const auto round_along = Bf16Instructions::get().round_along;
  const std::int64_t stride = spread_stride<Pair>(steps_in<Pair>(depth));
  for_each_run(a.columns, depth, [&](std::int64_t first, std::int64_t length) {
    round_along({a.data + a.columns[first], rows, length, 0, a.rows}, room, stride, first);
  });
  return {room, stride, 1};
}

Matrix<const Pair> by_columns(OffsetMatrix<float> a, std::int64_t rows, std::int64_t depth,
                              Pair* room) {
  const auto round_across = Bf16Instructions::get().round_across;
  const std::int64_t stride = spread_stride<Pair>(rows);
  for_each_run(a.rows, rows, [&](std::int64_t first, std::int64_t length) {
    round_across({a.data + a.rows[first], depth, length, 0, a.columns}, room + first, stride);
  });
  return {room, 1, stride};
}

}  // namespace reel::kernels::cpu
