#include "reel/data/registered.h"

#include "reel/core/fail.h"
#include "reel/core/registry.h"

#include "open_stored.h"

namespace reel {
namespace {

Registry<DataSource>& data_sources() {
  static Registry<DataSource> registry("data set", {});
  return registry;
}

std::string source_name(const std::string& text) { return text.substr(0, text.find(':')); }

void expect_usable(const std::string& name, const Dataset& rows, bool has_classes) {
  if (rows.size() == 0) fail("the data set {} has no rows", name);
  const Batch row = rows.empty_batch(1, Device::cpu().dry_run());
  if (row.x.dtype() != DType::float32) fail("the data set {} must give float32 inputs", name);
  if (!row.y.defined()) return;
  if (has_classes ? row.y.dtype() != DType::int64 || row.y.dim() != 1
                  : row.y.dtype() != DType::float32) {
    fail("the data set {} must give int64 [N] targets with class_names, or float32 without", name);
  }
}

}  // namespace

void register_data(const std::string& name, DataSource open) {
  if (name == "fake" || name.find_first_of("/:") != std::string::npos) {
    fail("'{}' cannot name a data set: it is fake, or has a slash or a colon", name);
  }
  data_sources().add(name, std::move(open));
}

bool is_registered_data(const std::filesystem::path& path) {
  return data_sources().find(source_name(path)).has_value();
}

StoredData open_registered(const std::string& text) {
  const std::string name = source_name(text);
  StoredData data = data_sources().at(name)(text.substr(std::min(name.size() + 1, text.size())));
  if (!data.train) fail("the data set {} has no rows", name);
  for (const auto& rows : {data.train, data.test}) {
    if (rows) expect_usable(name, *rows, !data.class_names.empty());
  }
  data.train_bytes = data.test_bytes = false;
  return data;
}

}  // namespace reel
