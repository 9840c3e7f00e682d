// The weights are packed once for all steps. A task has the same hidden units at every step, so its
// part of them stays in its core's cache, and it finishes their cells while the products are there.
#include "reel/kernels/recurrence.h"

#include "cpu/gemm/blocked.h"
#include "cpu/runtime/parallel.h"

namespace reel::kernels {
namespace {

using namespace cpu;

constexpr std::int64_t least_shared_work = 1 << 17;  // multiply-adds of a step

std::int64_t packed_bytes(const Recurrence& kernel) {
  const Tensor& weight = kernel.weight;
  return weight.size(0) * round_up(weight.size(1), block_columns) * size_of(weight.dtype());
}

struct Part {
  std::int64_t block, first_unit, units, first_row, rows;
};

class Parts {
 public:
  Parts(const Recurrence& kernel, int threads)
      : batch_(kernel.gates.size(1)),
        width_(kernel.weight.size(1)),
        blocks_(ceil_div(width_, block_columns)),
        threads_(batch_ * kernel.weight.numel() < least_shared_work ? 1 : threads),
        rows_(even_block(batch_,
                         std::min(block_rows, ceil_div(batch_, ceil_div(threads_, blocks_))),
                         band_rows)) {}

  template <class Body>
  void for_each_block(const Body& body) const {
    parallel_for(threads_, blocks_, [&](std::int64_t block, int) { body(part(block, 0)); });
  }
  template <class Body>
  void for_each(const Body& body) const {
    const std::int64_t down = ceil_div(batch_, rows_);
    parallel_for(threads_, blocks_ * down,
                 [&](std::int64_t task, int) { body(part(task / down, task % down * rows_)); });
  }

 private:
  Part part(std::int64_t block, std::int64_t row) const {
    const std::int64_t unit = block * block_columns;
    return {block, unit, std::min(block_columns, width_ - unit), row,
            std::min(rows_, batch_ - row)};
  }

  std::int64_t batch_, width_, blocks_;
  int threads_;
  std::int64_t rows_;
};

// What Panels::pack has made there.
template <class T>
PanelMatrix<T> packed_at(const Panels<T>& panels, const T* data, std::int64_t depth,
                         std::int64_t columns) {
  const std::int64_t row = std::min(round_up(columns, panels.lanes), panels.width);
  return {data, row, depth * row};
}

// body(cells, place, row, j), vectorised along the units.
template <class Cells, class Body>
void for_each_cell(const Cells& cells, std::int64_t turn, const Part& part, const Body& body) {
  vectorized([=] {
    for (std::int64_t row = part.first_row; row < part.first_row + part.rows; ++row) {
      const auto place = cells.place(turn, row);
      const auto along_units = [&](bool is_active) {
        REEL_INDEPENDENT
        for (std::int64_t j = part.first_unit; j < part.first_unit + part.units; ++j) {
          body(cells, {place.row, place.before, place.after, is_active}, row, j);
        }
      };
      place.is_active ? along_units(true) : along_units(false);  // so neither loop has a branch
    }
  });
}

}  // namespace

std::int64_t workspace_bytes(const Cpu&, const Recurrence& kernel) { return packed_bytes(kernel); }

void run(const Cpu& cpu, const Recurrence& kernel) {
  visit_cells(kernel, kernel, [&]<class T, Cell Kind>(const Cells<T, Kind>& cells) {
    using Place = typename Cells<T, Kind>::Place;
    const Panels<T> panels = Panels<T>::get();
    const Parts parts(kernel, cpu.threads);
    const std::int64_t width = cells.width;
    const auto room = [&](const Part& part, int gate) {
      return reinterpret_cast<T*>(cpu.workspace) +
             (part.block * cells.count + gate) * width * block_columns;
    };
    parts.for_each_block([&, weight = kernel.weight.data<T>()](const Part& part) {
      for (int gate = 0; gate < cells.count; ++gate) {
        panels.pack({weight + (gate * width + part.first_unit) * width, 1, width}, width,
                    part.units, room(part, gate));
      }
    });
    for (std::int64_t turn = 0; turn < cells.steps; ++turn) {
      parts.for_each([&](const Part& part) {
        const Place first = cells.place(turn, part.first_row);
        const std::int64_t all = cells.count * width;
        Lookahead inputs = lookahead_of<const T>(
            {cells.inputs + first.row * all + part.first_unit, width, 1}, cells.count * part.rows,
            part.units, panels.steps(part.rows, part.units, all));
        for (int gate = 0; gate < cells.count; ++gate) {
          panels.multiply({.c = cells.products(first) + gate * width + part.first_unit,
                           .c_stride = 4 * width,
                           .a = {cells.hidden + first.before, width, 1},
                           .b = packed_at(panels, room(part, gate), width, part.units),
                           .rows = part.rows,
                           .columns = part.units,
                           .depth = width,
                           .lookahead = &inputs});
        }
        for_each_cell(
            cells, turn, part,
            [](const auto& all, Place at, std::int64_t, std::int64_t j) { all.forward(at, j); });
      });
    }
  });
}

std::int64_t workspace_bytes(const Cpu&, const RecurrenceGradient& kernel) {
  return packed_bytes(kernel.forward);
}

void run(const Cpu& cpu, const RecurrenceGradient& kernel) {
  const Recurrence& forward = kernel.forward;
  visit_cells(kernel, forward, [&]<class T, Cell Kind>(const Cells<T, Kind>& cells) {
    using Place = typename Cells<T, Kind>::Place;
    const Panels<T> panels = Panels<T>::get();
    const Parts parts(forward, cpu.threads);
    const std::int64_t width = cells.width;
    const std::int64_t depth = cells.count * width;
    const auto room = [&](const Part& part) {
      return reinterpret_cast<T*>(cpu.workspace) + part.block * depth * block_columns;
    };
    parts.for_each_block([&, weight = forward.weight.data<T>()](const Part& part) {
      panels.pack({weight + part.first_unit, width, 1}, depth, part.units, room(part));
    });
    // A step's product needs all of its units, so it waits for the next round.
    for (std::int64_t turn = cells.steps; turn >= 0; --turn) {
      parts.for_each([&](const Part& part) {
        if (turn < cells.steps) {
          const T* dproducts = cells.dproducts + cells.place(turn, part.first_row).row * depth;
          const Place next = cells.place(std::max<std::int64_t>(turn - 1, 0), part.first_row);
          Lookahead gates =
              lookahead_of<T>({cells.products(next) + part.first_unit, width, 1}, 4 * part.rows,
                              part.units, panels.steps(part.rows, part.units, depth));
          panels.multiply({.c = cells.dhidden + part.first_row * width + part.first_unit,
                           .c_stride = width,
                           .a = {dproducts, depth, 1},
                           .b = packed_at(panels, room(part), depth, part.units),
                           .rows = part.rows,
                           .columns = part.units,
                           .depth = depth,
                           .accumulate = true,
                           .lookahead = &gates});
        }
        if (turn == 0) return;
        for_each_cell(cells, turn - 1, part,
                      [](const auto& all, Place at, std::int64_t row, std::int64_t j) {
                        all.backward(at, j, row * all.width + j);
                      });
      });
    }
  });
}

}  // namespace reel::kernels
