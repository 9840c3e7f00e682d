// make_samples FOLDER: writes a sample of each format, as today's reel writes it.
//
// The files in samples/ came from here. They stand for what users have stored, so they are never
// made again: a new version of a format gets a sample beside the old one.
#include <iostream>

#include "reel/chess/network.h"
#include "reel/chess/pgn.h"

#include "formats/jobs.h"

namespace {

using namespace reel;
namespace fs = std::filesystem;

void make_samples(const fs::path& folder) {
  fs::create_directories(folder);
  chess::read_pgn(samples::path_of("games.pgn")).games.save(folder / "games-v2.bin");
  chess::save_network(folder / "chess-model-v1.safetensors",
                      chess::make_network("conv(1, kernel=1) movehead", chess::Planes::classic));

  const TrainingData data = samples::flowers();
  const TrainingData old = open_data(samples::path_of("flowers.csv"), {.version = 1});
  const nn::Model model = samples::train_flowers(old, {}).model;
  save_model(folder / "model-v1.safetensors", model, model_info(samples::recipe(old), old));
  save_model(folder / "model-v2.safetensors", model, model_info(samples::recipe(data), data));
  samples::train_flowers(old, folder / "checkpoint-v1.safetensors", 4.5);
  save_ensemble(folder / "ensemble-v1.safetensors",
                samples::bag_flowers(folder / "scratch/members", 2).ensemble);
  fs::rename(folder / "scratch/members/000.safetensors", folder / "member-v1.safetensors");

  std::vector<double> calls;
  samples::sweep_parabola(folder / "scratch/sweep", {0, 0.5}, calls);
  fs::rename(folder / "scratch/sweep/journal", folder / "journal-v2");
  fs::remove_all(folder / "scratch");
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2 || fs::exists(arguments[1])) throw Error("usage: make_samples NEW_FOLDER");
  make_samples(arguments[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
