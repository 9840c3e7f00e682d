#include "fit/early_stopping.h"

#include "reel/kernels/tensors.h"

namespace reel {

EarlyStopping::EarlyStopping(const nn::Model& model, std::int64_t patience)
    : patience_(patience), weights_(model.state_dict()) {
  for (auto& [name, weight] : weights_) weight = clone(weight);
}

void EarlyStopping::judge(const nn::Model& model, std::int64_t step, const Scores& scores,
                          double cost) {
  if (cost >= cost_) {
    ++evaluations_since_;
    return;
  }
  copy_all(weights_, model.state_dict());
  evaluations_since_ = 0;
  step_ = step;
  scores_ = scores;
  cost_ = cost;
}

void EarlyStopping::save(Checkpoint& checkpoint) const {
  checkpoint.put("best.model", weights_);
  checkpoint.put("best.evaluations_since", evaluations_since_);
  checkpoint.put("best.step", step_);
  checkpoint.put("best.scores", scores_);
  checkpoint.put("best.cost", cost_);
}

void EarlyStopping::load(const Checkpoint& checkpoint) {
  copy_all(weights_, checkpoint.tensors("best.model"));
  evaluations_since_ = checkpoint.count("best.evaluations_since");
  step_ = checkpoint.count("best.step");
  scores_ = checkpoint.scores("best.scores");
  cost_ = checkpoint.number("best.cost");
}

}  // namespace reel
