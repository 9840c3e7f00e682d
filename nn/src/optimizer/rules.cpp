// The built-in optimizers. Checkpoints hold the names of their settings and states, which are
// PyTorch's.
#include "reel/core/fail.h"
#include "reel/kernels/update_rules.h"
#include "reel/nn/optimizer.h"
#include "reel/nn/update_rule.h"

#include "optimizer/settings.h"

namespace reel::nn {
namespace {

UpdateRule sgd_rule(const SgdOptions& options, bool has_velocity) {
  const double decay = checked_setting("weight_decay", options.weight_decay);
  const double momentum = checked_setting("momentum", options.momentum);
  if (options.nesterov && momentum == 0) fail("optimizer: nesterov needs a momentum above 0");
  const std::map<std::string, double> settings{{"momentum", momentum}, {"weight_decay", decay}};
  UpdateRule rule =
      has_velocity
          ? UpdateRule("sgd", kernels::MomentumRule{momentum, decay, options.nesterov}, settings)
          : UpdateRule("sgd", kernels::SgdRule{decay}, settings);
  rule.switches = {{"nesterov", options.nesterov}};
  if (has_velocity) rule.states = {"momentum_buffer"};
  return rule;
}

// Without decay, AdamW is Adam.
template <class Options>
UpdateRule adam_rule(const Options& options, bool is_decoupled) {
  const double decay = checked_setting("weight_decay", options.weight_decay);
  const kernels::AdamRule adam{.momentum = checked_setting("beta1", options.betas[0], 1),
                               .beta2 = checked_setting("beta2", options.betas[1], 1),
                               .epsilon = checked_setting("eps", options.eps),
                               .weight_decay = is_decoupled ? 0 : decay,
                               .decoupled_decay = is_decoupled ? decay : 0};
  UpdateRule rule(adam.decoupled_decay > 0 ? "adamw" : "adam", adam,
                  {{"beta1", adam.momentum},
                   {"beta2", adam.beta2},
                   {"eps", adam.epsilon},
                   {"weight_decay", decay}});
  rule.states = {"exp_avg", "exp_avg_sq"};
  return rule;
}

UpdateRule rmsprop_rule(const RmspropOptions& options) {
  const kernels::RmspropRule rmsprop{
      .alpha = checked_setting("alpha", options.alpha, 1),
      .epsilon = checked_setting("eps", options.eps),
      .momentum = checked_setting("momentum", options.momentum),
      .weight_decay = checked_setting("weight_decay", options.weight_decay)};
  UpdateRule rule("rmsprop", rmsprop,
                  {{"alpha", options.alpha},
                   {"eps", options.eps},
                   {"momentum", options.momentum},
                   {"weight_decay", options.weight_decay}});
  rule.states = {"square_avg", "momentum_buffer"};
  return rule;
}

}  // namespace

Sgd::Sgd(std::vector<Parameter> parameters, SgdOptions options)
    : Optimizer(std::move(parameters), sgd_rule(options, options.momentum > 0), options.lr) {
  set_rule_with_momentum(sgd_rule(options, /*has_velocity=*/true));
}

Adam::Adam(std::vector<Parameter> parameters, AdamOptions options)
    : Optimizer(std::move(parameters), adam_rule(options, /*is_decoupled=*/false), options.lr) {}

AdamW::AdamW(std::vector<Parameter> parameters, AdamWOptions options)
    : Optimizer(std::move(parameters), adam_rule(options, /*is_decoupled=*/true), options.lr) {}

Rmsprop::Rmsprop(std::vector<Parameter> parameters, RmspropOptions options)
    : Optimizer(std::move(parameters), rmsprop_rule(options), options.lr) {}

}  // namespace reel::nn
