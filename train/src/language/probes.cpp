#include "language/probes.h"

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/decoding.h"
#include "reel/nn/mode_guard.h"

namespace reel {
namespace {

bool are_close(const Var& a, const Var& b) {
  return max(abs(a - b)).item<double>() <= 1e-4 * max(abs(a)).item<double>();
}

// It counts against no memory limit, and leaves the model as it was.
struct Probing {
  Probing(const nn::Model& model, std::int64_t vocabulary, std::int64_t length)
      : evaluation(model, false),
        tokens(randint({1, length}, 0, vocabulary, RandomStream(0), model.device())) {}

  Context scratch{{.threads = Context::current().threads()}};
  ModeGuard evaluation;
  NoGrad no_grad;
  Var tokens;
};

}  // namespace

bool sees_later_tokens(const nn::Model& model, std::int64_t vocabulary, std::int64_t context) {
  if (context < 2 || model.device().is_dry_run()) return false;
  Context::current().wait(model.device());
  const Probing probing(model, vocabulary, context);
  const Var& tokens = probing.tokens;
  const std::int64_t half = context / 2;
  const Var is_late = Var(arange(context, model.device())) >= double(half);
  const Var changed =
      where(is_late, where(tokens == 0, double(vocabulary - 1), tokens - 1), tokens);
  const auto early_logits = [&](const Var& x) { return slice(model.logits(x), 1, 0, context / 2); };
  return !are_close(early_logits(tokens), early_logits(changed));
}

bool can_decode(const nn::Model& model, std::int64_t vocabulary, std::int64_t context) {
  const std::int64_t length = std::min<std::int64_t>(context, 4);
  Context::current().wait(model.device());
  const Probing probing(model, vocabulary, length);
  nn::Decoding decoding(model);
  Var last;
  for (const Var& token : split(probing.tokens, 1, 1)) last = decoding.next(token);
  return are_close(select(model.logits(probing.tokens), 1, -1), last);
}

}  // namespace reel
