#include "reel/chess/encoding.h"

#include <algorithm>

#include "reel/core/fail.h"
#include "reel/kernels/packed.h"

#include "data/mover_planes.h"
#include "rules/bitboard.h"

namespace reel::chess {
namespace {

// Where each group of planes begins.
constexpr int side_plane = 0;
constexpr int signed_planes = 1;
constexpr int mover_planes = 7;
constexpr int opponent_planes = 13;
constexpr int castling_plane = 19;
constexpr int en_passant_plane = 20;
static_assert(plane_count(Planes::classic) == mover_planes);
static_assert(plane_count(Planes::full) == en_passant_plane + 1);

float sign_of(Color color) { return color == Color::white ? 1.0f : -1.0f; }

// Calls mark(plane, squares, value) for all that is not zero.
template <class Mark>
void mark_planes(const Position& position, Planes planes, const Mark& mark) {
  if (planes == Planes::mover) fail("this network chooses moves, and does not tell the legal ones");
  const bool full = planes == Planes::full;

  mark(side_plane, all_squares, sign_of(position.side_to_move()));
  for (const Color color : {Color::white, Color::black}) {
    const int own_planes = color == position.side_to_move() ? mover_planes : opponent_planes;
    for (int piece = 0; piece < 6; ++piece) {
      const Bitboard squares = position.pieces(color, static_cast<Piece>(piece));
      mark(signed_planes + piece, squares, sign_of(color));
      if (full) mark(own_planes + piece, squares, 1);
    }
  }
  if (full) {
    mark(castling_plane, position.castling_rooks(), 1);
    mark(en_passant_plane, position.en_passant(), 1);
  }
}

// board: [64 squares][planes]
void write_planes(const Position& position, Planes planes, float* board) {
  const int depth = plane_count(planes);
  std::fill_n(board, 64 * depth, 0.0f);
  mark_planes(position, planes, [&](int plane, Bitboard squares, float value) {
    for (const Square square : Squares(squares)) board[square * depth + plane] = value;
  });
}

void write_legal_moves(const Position& position, float* targets) {
  std::fill_n(targets, move_indices, 0.0f);
  for (const Move move : position.legal_moves()) targets[move.index()] = 1;
}

// x is [planes, 2]: the squares that hold 1, and those that hold -1. y is [64]: for each square,
// where its piece may go.
class PackedRows final : public Dataset {
 public:
  explicit PackedRows(const LegalMoveDataset& data) : data_(data) {}

  std::int64_t size() const override { return data_.size(); }
  Batch empty_batch(std::int64_t count, Device device) const override {
    return {.x = Tensor::empty({count, plane_count(data_.planes()), 2}, {DType::int64, device}),
            .y = Tensor::empty({count, 64}, {DType::int64, device})};
  }
  bool in_memory() const override { return true; }

 private:
  static Bitboard* cleared_row(const Tensor& tensor, std::int64_t row) {
    Bitboard* words = static_cast<Bitboard*>(tensor.raw_data()) + row * tensor.stride(0);
    std::fill_n(words, tensor.stride(0), 0);
    return words;
  }

  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      const Position position = data_.games().position(rows[i]);
      Bitboard* planes = cleared_row(batch.x, i);
      mark_planes(position, data_.planes(), [&](int plane, Bitboard squares, float value) {
        planes[2 * plane + int{value < 0}] |= squares;
      });
      Bitboard* moves = cleared_row(batch.y, i);
      for (const Move move : position.legal_moves()) {
        moves[move.index() / 64] |= Bitboard{1} << move.index() % 64;
      }
    }
  }

  const LegalMoveDataset& data_;
};

}  // namespace

Tensor empty_inputs(std::int64_t count, Planes planes, Device device) {
  return Tensor::empty({count, 8, 8, plane_count(planes)}, {.device = device})
      .permute({0, 3, 1, 2});
}

Tensor encode(std::span<const Position> positions, Planes planes) {
  Tensor inputs = empty_inputs(std::ssize(positions), planes, Device::cpu());
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    write_planes(positions[i], planes, inputs.data<float>() + i * inputs.stride(0));
  }
  return inputs;
}

Batch LegalMoveDataset::empty_batch(std::int64_t count, Device device) const {
  return {.x = empty_inputs(count, planes_, device),
          .y = Tensor::empty({count, move_indices}, {.device = device})};
}

std::unique_ptr<Dataset> LegalMoveDataset::packed() const {
  return std::make_unique<PackedRows>(*this);
}

void LegalMoveDataset::expand(const Batch& batch, const Batch& packed) const {
  unpack_signed_planes(batch.x.permute({0, 2, 3, 1}), packed.x);
  unpack_bits(batch.y, packed.y);
}

void LegalMoveDataset::fill(const Batch& batch, std::span<const std::int64_t> rows) const {
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    const Position position = games_.position(rows[i]);
    write_planes(position, planes_, batch.x.data<float>() + i * batch.x.stride(0));
    write_legal_moves(position, batch.y.data<float>() + i * move_indices);
  }
}

}  // namespace reel::chess
