#include "reel/core/fail.h"
#include "reel/io/json.h"

#include "encoding.h"

namespace reel::table {
namespace {

using nlohmann::json;
using Strings = std::vector<std::string>;

json column_to_json(const ColumnEncoding& column) {
  json object{{"name", column.name}};
  if (column.kind == Kind::categories) object["categories"] = column.categories;
  if (column.kind == Kind::numbers) {
    object["mean"] = column.mean;
    object["scale"] = column.scale;
    object["marks_missing"] = column.marks_missing;
  }
  return object;
}

ColumnEncoding column_from_json(const json& object) {
  ColumnEncoding column{.name = object.at("name").get<std::string>()};
  if (object.contains("categories")) {
    column.kind = Kind::categories;
    column.categories = object.at("categories").get<Strings>();
  } else if (object.contains("mean")) {
    column.kind = Kind::numbers;
    column.mean = object.at("mean").get<double>();
    column.scale = object.at("scale").get<double>();
    column.marks_missing = object.at("marks_missing").get<bool>();
    if (column.scale <= 0) fail("a column has the scale {}", column.scale);
  }
  return column;
}

}  // namespace

std::string to_json(const Encoding& encoding) {
  json columns = json::array();
  for (const ColumnEncoding& column : encoding.columns) columns.push_back(column_to_json(column));
  const json object{
      {"columns", columns}, {"target", encoding.target}, {"missing", encoding.missing}};
  return object.dump(-1, ' ', false, json::error_handler_t::replace);
}

Encoding encoding_from_json(std::string_view text) {
  return read_json(text, "damaged preprocessing", [](const json& object) {
    Encoding encoding{.target = whole_number(object.at("target")),
                      .missing = object.at("missing").get<Strings>()};
    const auto& columns = object.at("columns").get_ref<const json::array_t&>();
    if (std::ssize(columns) > max_columns) fail("it has over {} columns", max_columns);
    for (const json& each : columns) encoding.columns.push_back(column_from_json(each));
    if (encoding.target < 0 || encoding.target >= std::ssize(encoding.columns) ||
        encoding.columns[encoding.target].kind == Kind::unused) {
      fail("column {} cannot be the target", encoding.target);
    }
    return encoding;
  });
}

}  // namespace reel::table
