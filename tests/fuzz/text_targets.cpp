// FEN, PGN, UCI, tables and model descriptions.
#include <cmath>
#include <sstream>

#include <fmt/format.h>

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/chess/network.h"
#include "reel/chess/pgn.h"
#include "reel/chess/uci.h"
#include "reel/core/context.h"
#include "reel/kernels/tensors.h"

#include "formats/jobs.h"
#include "fuzz/target.h"

namespace reel::fuzz {
namespace {

using chess::Position;

// The input is a FEN, and on a second line a move.
void run_fen(std::string_view input, const TempFolder&) {
  const auto stale = take_choice(input) % 2 ? chess::StaleRights::drop : chess::StaleRights::refuse;
  const Position position = Position::from_fen(take_until(input, '\n'), stale);
  const chess::MoveList moves = position.legal_moves();
  try {
    expect(Position::from_fen(position.fen()) == position, "a FEN reads back");
    for (const chess::Move move : moves) {
      const Position next = position.after(move);
      expect(Position::unpack(next.pack()) == next, "a legal move leaves a playable position");
    }
    if (!moves.empty()) {
      const chess::Move move = moves[static_cast<int>(input.size()) % moves.size()];
      expect(position.parse_san(position.san(move)) == move, "a move reads back");
    }
  } catch (const Error& error) {
    expect(false, error.what());
  }
  chess::encode({&position, 1}, chess::Planes::full);
  expect(moves.contains(position.parse_san(input)), "a move that is read is legal");
}

Inputs fen_seeds(const TempFolder&) {
  return {"0" + Position::start().fen() + "\nNg1-f3",
          "0r3k2r/1P4p1/8/3pP3/8/2N3N1/8/R3K2R w KQkq d6 0 30\nbxa8=Q+",
          "14k3/8/8/8/3pP3/8/8/4K2R b HAha e3\ndxe3"};
}

void run_pgn(std::string_view input, const TempFolder& scratch) {
  const chess::Games games = chess::read_pgn(scratch.write("games.pgn", input)).games;
  games.save(scratch / "games");
  try {
    expect(chess::Games::load(scratch / "games") == games, "games that are read can be stored");
  } catch (const Error& error) {
    expect(false, error.what());
  }
}

Inputs pgn_seeds(const TempFolder&) {
  const std::string plain = contents_of(samples::path_of("games.pgn"));
  return {plain, gzip(plain), zstd(plain),

          "\ufeff% a line\r\n[Round 1][Variant \"Standard\"][White \"a \\\"b\\\"\"]\r\n"
          "1.e4 {so\r\nit is} e5!? (1... c5 $1 (1... e6)) 2. ♘f3 ; why\r\n2... -- ½–½\r\n"
          "prose\ne2e4 {[%eval -0.5,9]} e7e5 {[%eval #2]} 1. d4 Ke3 0-1"};
}

// Each line is followed by "stop", so that no search lasts.
void run_uci(std::string_view input, const TempFolder&) {
  std::stringstream commands;
  while (!input.empty()) commands << take_until(input, '\n') << "\nstop\n";
  commands << "isready\n";
  std::ostringstream output;
  chess::serve_uci(chess::make_network("playhead(1)", chess::Planes::mover), commands, output);
  expect(output.str().find("readyok") != std::string::npos ||
             commands.str().find("quit") != std::string::npos,
         "only quit ends the engine");
}

Inputs uci_seeds(const TempFolder&) {
  return {
      "uci\nsetoption name a value 1\nucinewgame\nposition startpos moves e2e4 e7e5\n"
      "go wtime 9 btime 9 winc 1 movestogo 2 searchmoves g1f3",
      "position fen 7k/P7/8/8/8/8/8/K7 w - - 3 60 moves a7a8n\ngo ponder depth 2 nodes 3\ngo "
      "infinite mate 1 movetime 1"};
}

DataOptions table_options(unsigned choice) {
  DataOptions options;
  if (choice & 1) options.columns.target = "1";
  if (choice & 2) options.columns.categorical = {"2"};
  if (choice & 4) options.task = choice & 8 ? Task::regression : Task::classification;
  if (choice & 16) options.read.table.header = (choice & 32) != 0;
  if (choice & 64) options.read.table.decimal = ',';
  if (choice & 128) options.read.table.missing = {"-1"};
  return options;
}

// The input is a table to train on, and after a form feed one to predict for.
void run_table(std::string_view input, const TempFolder& scratch) {
  const DataOptions options = table_options(take_choice(input));
  const std::size_t feed = input.starts_with("\x1f\x8b") ? input.size() : input.find('\f');
  const std::filesystem::path file = scratch.write("table.csv", input.substr(0, feed));
  const TrainingData data = open_data(file, options);
  for (const float value : read_rows(*data.train).x.to_vector()) {
    expect(std::isfinite(value), "inputs are finite");
  }
  if (feed < input.size()) scratch.write("table.csv", input.substr(feed + 1));
  read_rows(
      *open_new_data(file, data.input, data.preprocessing, data.class_names, options.read).rows);
}

Inputs table_seeds(const TempFolder&) {
  const std::string flowers = contents_of(samples::path_of("flowers.csv"));
  std::string wide = "A title\nid\tday\tweight\tname\tprice\n";
  for (int row = 1; row <= 12; ++row) {
    wide += fmt::format("{0}\t2024-01-{0:02}\t{1}.5\tn{0}\t${0},000.50\n", row, row * row);
  }
  const std::string plain(1, '\0');
  return {plain + flowers + "\fsoil,Width,length\npeat,1,\n",
          plain + gzip(flowers),
          plain + wide + "Total\t\t\t\t78\n",
          plain + "\ufeffsep=;\r\na;b;c\r\nmm;kg;\r\n1,5;(2);\"x\r\ny\"\r\n1.234,5;5%;z\r\n",
          "\x01# a b c\n0 1.5 2\n1  2e3 NA\n0 -3 4\n",
          plain + "2001|2002|2003|2004\n0.5|1|7|0\n0.25|3|2|1\n"};
}

void take_step(const nn::Description& description, Device device) {
  const nn::Model model = nn::build_model(description, {.device = device}, chess::words());
  Shape shape = description.input;
  shape.insert(0, 2);
  Tape tape;
  const Var loss = sum(model(ones(shape, {.device = device})));
  if (loss.requires_grad()) tape.backward(loss);
}

// The input is a sample's shape, and from the second line on a description.
void run_description(std::string_view input, const TempFolder&) {
  const Shape shape = shape_from(take_until(input, '\n'));
  const nn::Description description{std::string(input), shape, 3};
  const Device twin = Device::cpu().dry_run();
  take_step(description, twin);
  if (Context::current().memory(twin).peak < 1 << 20) take_step(description, Device::cpu());
}

Inputs description_seeds(const TempFolder&) {
  return {
      "5\nlinear(4, bias=false) batchnorm relu dropout(0.25) layernorm(eps=1e-3) softmax",
      "2 6 6\nconv(4, padding=1) 2*[residual[conv(4, 5, 1, 2, groups=2) sigmoid]] maxpool(2)",
      "2 9 9\nconv(2, stride=2, dilation=2, groups=2) avgpool(2, 1, 1) adaptiveavgpool(3)",
      "6\nembedding(4, 3) transpose conv(2) leakyrelu(0.1) globalmaxpool linear(classes)",
      "3 4\nhardtanh(min=-2) softplus(2) gelu silu tanh logsoftmax flatten",
      "4\nembedding(4, 4, padding_idx=0) positions checkpoint[transformer(2, true, rotary=true)]",
      "4\nembedding(4, 4) gru(2, 2, true) swiglu(3) rmsnorm linear(4, tie=0) last",
      "7 8 8\nturned[sight(2, jumps=true) boardmax movehead(gain=2)]",
      "1 8 8\nplayhead(2)"};
}

}  // namespace

std::vector<Target> text_targets() {
  return {{"fen", run_fen, fen_seeds},
          {"pgn", run_pgn, pgn_seeds},
          {"uci", run_uci, uci_seeds},
          {"table", run_table, table_seeds},
          {"description", run_description, description_seeds}};
}

}  // namespace reel::fuzz
