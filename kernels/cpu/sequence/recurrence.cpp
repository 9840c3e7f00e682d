// The weights are packed once for all steps. A task has the same hidden units at every step, so its
// part of them stays in its core's cache, and it finishes their cells while the products are there.
#include "reel/kernels/recurrence.h"

#include "cpu/gemm/bf16.h"
#include "cpu/gemm/blocked.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"

namespace reel::kernels {
namespace {

using namespace cpu;

constexpr std::int64_t least_shared_work = 1 << 17;  // multiply-adds of a step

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
    parallel_for(threads_, blocks_ * down, [&](std::int64_t task, int worker) {
      body(part(task / down, task % down * rows_), worker);
    });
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

// Both passes. `depth` is that of a step's products, of which a block of units has `products`.
template <class P>
class Plan {
  using T = Scalar<P>;

 public:
  Plan(const Recurrence& kernel, bool is_forward, int threads)
      : parts_(kernel, threads),
        weight_(kernel.weight),
        width_(weight_.size(1)),
        depth_(is_forward ? width_ : weight_.size(0)),
        products_(is_forward ? gate_count(kernel.cell) : 1) {
    packed_ = scratch_.add<P>(steps_in<P>(depth_) * block_columns,
                              ceil_div(width_, block_columns) * products_);
    rounded_ = scratch_.add<P>(left_elements<P>(std::min(kernel.gates.size(1), block_rows), depth_),
                               threads);
  }

  std::int64_t workspace_bytes() const { return scratch_.bytes(); }

  template <Cell Kind>
  void forward(const Cells<T, Kind>& cells, std::byte* workspace) const {
    using Place = Cells<T, Kind>::Place;
    parts_.for_each_block([&, weight = weight_.data<T>()](const Part& part) {
      for (int gate = 0; gate < cells.count; ++gate) {
        panels_.pack({weight + (gate * width_ + part.first_unit) * width_, 1, width_}, width_,
                     part.units, room(part, gate, workspace));
      }
    });
    for (std::int64_t turn = 0; turn < cells.steps; ++turn) {
      parts_.for_each([&](const Part& part, int worker) {
        const Place first = cells.place(turn, part.first_row);
        const std::int64_t all = cells.count * width_;
        Lookahead inputs = lookahead_of<const T>(
            {cells.inputs + first.row * all + part.first_unit, width_, 1}, cells.count * part.rows,
            part.units, panels_.steps(part.rows, part.units, all));
        const Matrix<const P> hidden = left(cells.hidden + first.before, part, workspace, worker);
        for (int gate = 0; gate < cells.count; ++gate) {
          panels_.multiply({.c = cells.products(first) + gate * width_ + part.first_unit,
                            .c_stride = 4 * width_,
                            .a = hidden,
                            .b = panels_.packed(room(part, gate, workspace), depth_, part.units),
                            .rows = part.rows,
                            .columns = part.units,
                            .depth = depth_,
                            .lookahead = &inputs});
        }
        for_each_cell(
            cells, turn, part,
            [](const auto& all, Place at, std::int64_t, std::int64_t j) { all.forward(at, j); });
      });
    }
  }

  template <Cell Kind>
  void backward(const Cells<T, Kind>& cells, std::byte* workspace) const {
    using Place = Cells<T, Kind>::Place;
    parts_.for_each_block([&, weight = weight_.data<T>()](const Part& part) {
      panels_.pack({weight + part.first_unit, width_, 1}, depth_, part.units,
                   room(part, 0, workspace));
    });
    // A step's product needs all of its units, so it waits for the next round.
    for (std::int64_t turn = cells.steps; turn >= 0; --turn) {
      parts_.for_each([&](const Part& part, int worker) {
        if (turn < cells.steps) {
          const T* dproducts = cells.dproducts + cells.place(turn, part.first_row).row * depth_;
          const Place next = cells.place(std::max<std::int64_t>(turn - 1, 0), part.first_row);
          Lookahead gates =
              lookahead_of<T>({cells.products(next) + part.first_unit, width_, 1}, 4 * part.rows,
                              part.units, panels_.steps(part.rows, part.units, depth_));
          panels_.multiply({.c = cells.dhidden + part.first_row * width_ + part.first_unit,
                            .c_stride = width_,
                            .a = left(dproducts, part, workspace, worker),
                            .b = panels_.packed(room(part, 0, workspace), depth_, part.units),
                            .rows = part.rows,
                            .columns = part.units,
                            .depth = depth_,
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
  }

 private:
  P* room(const Part& part, int product, std::byte* workspace) const {
    return packed_.in(workspace, part.block * products_ + product);
  }
  Matrix<const P> left(const T* rows, const Part& part, std::byte* workspace, int worker) const {
    return left_operand(Matrix<const T>{rows, depth_, 1}, part.rows, depth_,
                        rounded_.in(workspace, worker));
  }

  Parts parts_;
  const Tensor& weight_;
  std::int64_t width_, depth_, products_;
  Panels<P> panels_ = Panels<P>::get();
  Scratch scratch_;
  Scratch::Array<P> packed_, rounded_;
};

std::int64_t bytes_for(const Cpu& cpu, const Recurrence& kernel, bool is_forward) {
  return most_bytes(kernel.weight.dtype(), rounds(cpu, kernel), [&]<class P>(P) {
    return Plan<P>(kernel, is_forward, cpu.threads).workspace_bytes();
  });
}

// Calls `body(plan, cells)`.
template <class Kernel, class Body>
void visit_plan(const Cpu& cpu, const Kernel& kernel, const Recurrence& forward, const Body& body) {
  constexpr bool is_forward = std::is_same_v<Kernel, Recurrence>;
  visit_cells(kernel, forward, [&]<class T, Cell Kind>(const Cells<T, Kind>& cells) {
    if constexpr (std::is_same_v<T, float>) {
      if (rounds(cpu, forward)) return body(Plan<Pair>(forward, is_forward, cpu.threads), cells);
    }
    body(Plan<T>(forward, is_forward, cpu.threads), cells);
  });
}

}  // namespace

// The weights are rounded only once, so any batch gains.
bool rounds(const Cpu& cpu, const Recurrence& kernel) {
  const std::int64_t width = kernel.weight.size(1);
  return cpu.may_round && kernel.weight.dtype() == DType::float32 &&
         repays_rounding(kernel.gates.size(0) * kernel.gates.size(1), width, width);
}

std::int64_t workspace_bytes(const Cpu& cpu, const Recurrence& kernel) {
  return bytes_for(cpu, kernel, /*is_forward=*/true);
}

std::int64_t workspace_bytes(const Cpu& cpu, const RecurrenceGradient& kernel) {
  return bytes_for(cpu, kernel.forward, /*is_forward=*/false);
}

void run(const Cpu& cpu, const Recurrence& kernel) {
  visit_plan(cpu, kernel, kernel,
             [&](const auto& plan, const auto& cells) { plan.forward(cells, cpu.workspace); });
}

void run(const Cpu& cpu, const RecurrenceGradient& kernel) {
  visit_plan(cpu, kernel, kernel.forward,
             [&](const auto& plan, const auto& cells) { plan.backward(cells, cpu.workspace); });
}

}  // namespace reel::kernels
