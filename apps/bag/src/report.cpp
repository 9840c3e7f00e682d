#include "report.h"

#include <cstring>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"

namespace reel::bagging {
namespace {

class Writer {
 public:
  void number(std::int64_t value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void text(std::string_view value) {
    number(std::ssize(value));
    bytes += value;
  }
  void tensor(const Tensor& value) {
    const Tensor downloaded = value.to(Device::cpu());
    const Context unlimited({.threads = 1});  // no dry run counts this copy
    const Tensor host = contiguous(downloaded);
    number(static_cast<std::int64_t>(host.dtype()));
    number(host.dim());
    for (const std::int64_t size : host.shape()) number(size);
    bytes.append(static_cast<const char*>(host.raw_data()), host.numel() * size_of(host.dtype()));
  }

  std::string bytes;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  std::int64_t number() {
    std::int64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string text() { return std::string(take(number())); }
  Tensor tensor() {
    const auto dtype = static_cast<DType>(number());
    Shape shape;
    for (std::int64_t dims = number(); dims > 0; --dims) shape.push_back(number());
    const std::string_view values = take(shape.numel() * size_of(dtype));
    Tensor result = Tensor::empty(shape, {dtype});
    values.copy(static_cast<char*>(result.raw_data()), values.size());
    return result;
  }

 private:
  std::string_view take(std::size_t count) {
    if (count > rest_.size()) fail("a member's report is cut short; do all ranks run one build?");
    const std::string_view part = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return part;
  }

  std::string_view rest_;
};

}  // namespace

std::string Report::encode() const {
  Writer out;
  out.number(static_cast<std::int64_t>(kind));
  out.number(member);
  out.number(rank);
  out.text(history);
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.defined()) continue;
    out.text(name);
    out.tensor(tensor);
  }
  return std::move(out.bytes);
}

Report Report::decode(std::string_view bytes) {
  Reader in(bytes);
  Report report{.kind = static_cast<Kind>(in.number()),
                .member = in.number(),
                .rank = static_cast<int>(in.number()),
                .history = in.text()};
  while (!in.at_end()) {
    const std::string name = in.text();
    report.tensors[name] = in.tensor();
  }
  return report;
}

}  // namespace reel::bagging
