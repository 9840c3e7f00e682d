#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "reel/autograd/packed_filters.h"
#include "reel/nn/inspection.h"
#include "reel/nn/model.h"

namespace reel::nn {

enum class BufferKind : std::uint8_t { saved, training, constant };

struct PreparedFilter {
  Var weight, bias;
  PackedFilters packed;
};

/// All of one model's state. Layers hold handles into it.
class Store : public std::enable_shared_from_this<Store> {
 public:
  struct NamedBuffer {
    BufferKind kind;
    std::string name;  // a constant has its scope's
    std::shared_ptr<Tensor> value;
  };

  /// A store that is `planning` holds only shapes, on a dry-run device, until materialize().
  Store(ModelOptions options, bool planning) : options(options), planning_(planning) {}

  Parameter add_parameter(const std::string& name, const Shape& shape, const Dims& order,
                          Init init);
  std::shared_ptr<Tensor> add_buffer(BufferKind kind, const std::string& name, Tensor value);
  void materialize();

  /// Where the tensors are at present.
  TensorOptions tensor_options() const;
  RandomStream random(std::string_view name) const;
  bool is_training();
  bool has_state_in(std::string_view scope) const;
  std::int64_t parameter_count() const { return parameter_count_; }

  ModelOptions options;
  bool training = true;
  /// Replaced at each change, since a captured step holds only while the set that it saw lives.
  std::shared_ptr<std::set<std::string>> pinned = std::make_shared<std::set<std::string>>();
  bool replayable = true;
  std::int64_t first_row = 0;
  Decoding* decoding = nullptr;
  bool has_backbone = false, stops_at_features = false;
  /// The Inference objects that live, and what they keep, by a convolution's and a norm's weights.
  int inferences = 0;
  std::map<std::pair<const void*, const void*>, PreparedFilter> filters;
  std::vector<NamedParameter> parameters;
  std::vector<NamedBuffer> buffers;

 private:
  void claim(const std::string& name);
  /// Runs `give_value` now, or at materialize() if planning.
  void when_real(std::function<void()> give_value);

  bool planning_;
  std::int64_t parameter_count_ = 0;
  std::set<std::string> names_;
  std::vector<std::function<void()>> pending_;
};

}  // namespace reel::nn
