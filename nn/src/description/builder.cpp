// Builds a description in two phases. Planning makes every layer with shape-only parameters and
// runs it on a dry-run device, which tells the next layer's input and finds each error before any
// memory is taken. Then the parameters get their values.
#include <span>

#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/nn/description.h"
#include "reel/nn/layers.h"

#include "arguments.h"
#include "parser.h"
#include "store.h"
#include "wrappers.h"

namespace reel::nn {
namespace {

constexpr std::int64_t most_parameters = std::int64_t{1} << 32;
// Leaves the kernels room to multiply by a batch, a window and an element's size.
constexpr std::int64_t most_in_sample = std::int64_t{1} << 30;

bool is_bare(const ParsedWord& word, std::string_view name) {
  return !word.is_whole_model && word.name == name && word.arguments.empty() && !word.body;
}

Output take_output(std::vector<ParsedWord>& words) {
  Output output = Output::logits;
  if (is_bare(words.back(), "sigmoid")) output = Output::sigmoid;
  if (is_bare(words.back(), "softmax")) output = Output::softmax;
  if (output != Output::logits) words.pop_back();
  return output;
}

Layer named(Scope scope, std::span<const ParsedWord> words, Layer layer) {
  std::string kind;
  for (const ParsedWord& word : words) kind += (kind.empty() ? "" : " ") + word.name;
  return Named{std::move(scope), kind, std::move(layer)};
}

}  // namespace

class ModelBuilder {
 public:
  ModelBuilder(const Vocabulary& vocabulary, std::int64_t classes, ModelOptions options)
      : vocabulary_(vocabulary),
        classes_(classes),
        store_(std::make_shared<Store>(options, /*planning=*/true)) {}

  Model build(std::vector<ParsedWord> words, const Shape& input) {
    const Output output = take_output(words);
    Layer layer;
    {
      const Context planning({.threads = 1});
      const NoGrad no_grad;
      layer = sequence(words, Scope(store_, ""), input);
    }
    store_->materialize();
    return {store_, std::move(layer), output};
  }

 private:
  class Use;

  Layer sequence(std::span<const ParsedWord> words, const Scope& scope, Shape shape);

  const LayerType& look_up(const ParsedWord& word) const {
    if (const auto found = vocabulary_.find(word.name); found != vocabulary_.end()) {
      return found->second;
    }
    std::string known;
    for (const auto& [name, make] : vocabulary_) known += (known.empty() ? "" : ", ") + name;
    throw DescriptionError(
        word.column,
        fmt::format("unknown layer type '{}'; use one of {}, or pass the --plugin that has it",
                    word.name, known));
  }

  Shape output_shape(const Layer& layer, Shape sample) const {
    sample.insert(0, 2);  // the least that batch norm trains on
    Shape output = layer(Tensor::empty(sample, store_->tensor_options())).shape();
    if (output.empty() || output[0] != 2) fail("the layer does not keep the batch dimension");
    output.erase(0);
    if (output.numel() > most_in_sample) {
      fail("it makes samples of {}, past the limit of {} numbers", to_string(output),
           most_in_sample);
    }
    return output;
  }

  const Vocabulary& vocabulary_;
  std::int64_t classes_;
  std::shared_ptr<Store> store_;
};

class ModelBuilder::Use final : public Arguments {
 public:
  // `words` starts with this one.
  Use(ModelBuilder& builder, std::span<const ParsedWord> words, Scope scope, const Shape& input)
      : Arguments(words[0].arguments, builder.classes_),
        builder_(builder),
        words_(words),
        scope_(std::move(scope)),
        input_(input) {}

  Scope scope() const override { return scope_; }
  const Shape& input() const override { return input_; }

  Shape output_of(const Layer& layer) const override {
    return builder_.output_shape(layer, input_);
  }

  Layer body(const Shape& input) override {
    const auto& body = words_[0].body;
    if (!body) fail("expected layers in brackets, as in {}[...]", words_[0].name);
    took_body_ = true;
    return builder_.sequence(*body, scope_, input);
  }

  Activation fold_activation(bool any) override {
    Activation next = Activation::none;
    for (const Activation each :
         {Activation::relu, Activation::sigmoid, Activation::silu, Activation::gelu}) {
      if (words_.size() > 1 && is_bare(words_[1], to_string(each)) && (any || !keeps_slope(each)))
        next = each;
    }
    folded_ = next != Activation::none;
    return next;
  }

  /// The number of words that the layer stands for.
  std::size_t finish() const {
    check_all_taken();
    if (words_[0].body && !took_body_) fail("it takes no layers in brackets");
    return folded_ ? 2 : 1;
  }

 private:
  ModelBuilder& builder_;
  std::span<const ParsedWord> words_;
  Scope scope_;
  Shape input_;
  bool took_body_ = false;
  bool folded_ = false;
};

Layer ModelBuilder::sequence(std::span<const ParsedWord> words, const Scope& scope, Shape shape) {
  Sequential chain;
  for (std::size_t i = 0; i < words.size();) {
    const ParsedWord& word = words[i];
    try {
      Use use(*this, words.subspan(i),
              word.is_whole_model ? scope : scope / static_cast<std::int64_t>(i), shape);
      Layer layer = look_up(word)(use);
      const std::size_t count = use.finish();
      store_->replayable &= is_replayable(layer);
      chain.layers.push_back(named(use.scope(), words.subspan(i, count), std::move(layer)));
      i += count;
      shape = output_shape(chain.layers.back(), shape);
      if (store_->parameter_count() > most_parameters) {
        fail("the model has more than {} parameters", most_parameters);
      }
    } catch (const DescriptionError&) {
      throw;
    } catch (const Error& error) {
      throw DescriptionError(word.column, fmt::format("{} on samples of {}: {}", word.name,
                                                      to_string(shape), error.what()));
    }
  }
  return chain;
}

Model build_model(const Description& description, ModelOptions options, const Vocabulary& words) {
  if (description.input.empty() || description.input.numel() == 0) {
    fail("model description: the input shape {} holds nothing", to_string(description.input));
  }
  if (description.input.numel() > most_in_sample) {
    fail("model description: the input shape {} is past the limit of {} numbers",
         to_string(description.input), most_in_sample);
  }
  return ModelBuilder(words, description.classes, options)
      .build(parse_description(description.text), description.input);
}

}  // namespace reel::nn
