#include "report.h"

#include "reel/core/context.h"
#include "reel/io/message.h"
#include "reel/kernels/tensors.h"

namespace reel::bagging {

// The tensors' elements follow the message as they are, since CBOR is read a byte at a time.
std::string Report::encode() const {
  nlohmann::json layouts = nlohmann::json::object();
  std::string elements;
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.defined()) continue;
    const Tensor downloaded = tensor.to(Device::cpu());
    const Context unlimited({.threads = 1});  // no dry run counts this copy
    const Tensor host = contiguous(downloaded);
    layouts[name] = layout_of(host);
    elements.append(static_cast<const char*>(host.raw_data()),
                    host.numel() * size_of(host.dtype()));
  }
  return to_message({kind, member, rank, history, layouts, elements.size()}) + elements;
}

Report Report::decode(std::string_view bytes) {
  const nlohmann::json fields = from_message(bytes);
  Report report{fields[0], fields[1], fields[2], fields[3]};
  bytes.remove_prefix(bytes.size() - fields[5].get<std::size_t>());
  for (const auto& [name, layout] : fields[4].items()) {
    const Tensor& tensor = report.tensors[name] = empty_with(layout);
    bytes.remove_prefix(bytes.copy(static_cast<char*>(tensor.raw_data()),
                                   tensor.numel() * size_of(tensor.dtype())));
  }
  return report;
}

}  // namespace reel::bagging
