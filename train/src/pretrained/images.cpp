#include <regex>

#include "reel/data/sample_keys.h"
#include "reel/io/text.h"
#include "reel/train/foreign_weights.h"

#include "pretrained/families.h"

namespace reel::pretrained {
namespace {

using model_format::Weights;

// How images reach a network, and what it is.
struct ImageModel {
  std::string architecture;
  Json settings;
  Shape input = {};
  Resize resize = {};
  std::int64_t classes = 0;
};

Json timm_resnet(const std::string& name) {
  static const std::regex pattern(
      R"((wide_)?res(net|next)(18|26|34|50|101|152|200)(d)?(_2|_([0-9]{2})x([0-9]{1,2})d)?)");
  std::smatch part;
  if (name.size() > 40 || !std::regex_match(name, part, pattern) ||
      part[1].matched != (part[5] == "_2") || (part[2] == "next") != part[6].matched) {
    fail(
        "reel does not implement timm's architecture {}; it has the plain, D, wide and ResNeXt "
        "kinds of ResNet",
        quote(name));
  }
  const std::map<int, Json> layers{{18, {2, 2, 2, 2}},   {26, {2, 2, 2, 2}},   {34, {3, 4, 6, 3}},
                                   {50, {3, 4, 6, 3}},   {101, {3, 4, 23, 3}}, {152, {3, 8, 36, 3}},
                                   {200, {3, 24, 36, 3}}};
  const int depth = std::stoi(part[3]);
  Json settings{{"layers", layers.at(depth)}};
  if (depth != 18 && depth != 34) settings["block"] = "bottleneck";
  if (part[1].matched) settings["base_width"] = 128;
  if (part[4].matched) settings["deep_stem"] = settings["avg_down"] = true;
  if (part[6].matched)
    settings.update({{"cardinality", std::stoi(part[6])}, {"base_width", std::stoi(part[7])}});
  return settings;
}

void expect_setting(const Json& config, const char* key, const Json& only) {
  const Json value = config.value(key, only);
  if (value == only || value.is_null()) return;
  fail("reel does not implement the setting {}: {}", quote(key), shortened(value.dump(), 61));
}

bool is_bicubic(const Json& filter) {
  if (filter == "bicubic" || filter == 3) return true;
  if (filter == "bilinear" || filter == 2) return false;
  fail("reel does not implement the resampling filter {}", shortened(filter.dump(), 61));
}

ImageModel from_timm(const Json& config) {
  ImageModel model{"resnet", timm_resnet(config.at("architecture"))};
  expect_setting(config, "global_pool", "avg");
  for (const auto& [key, value] :
       config.value("model_args", Json::object()).get<Json::object_t>()) {
    if (key == "layers" || key == "base_width" || key == "cardinality" || key == "avg_down" ||
        key == "channels") {
      model.settings[key] = value;
    } else {
      fail("reel does not implement the setting {}: {}", quote(key), shortened(value.dump(), 61));
    }
  }
  const Json& images = config.at("pretrained_cfg");
  expect_setting(images, "crop_mode", "center");
  for (const Json& size : images.at("input_size")) model.input.push_back(whole_number(size));
  model.resize = {Resize::Mode::crop, images.value("crop_pct", 0.875),
                  is_bicubic(images.value("interpolation", Json("bicubic"))),
                  /*rounds_to_even=*/true};
  model.settings.update({{"num_channels", images.at("input_size").at(0)},
                         {"mean", images.at("mean")},
                         {"std", images.at("std")}});
  model.classes = whole_number(config.at("num_classes"));
  return model;
}

Family image_family(const std::string& type) {
  if (type == "resnet") {
    return {{"ResNetForImageClassification", "ResNetModel"},
            Json::parse(R"({"num_channels": 3, "depths": [3, 4, 6, 3], "layer_type": "bottleneck",
              "hidden_sizes": [256, 512, 1024, 2048]})"),
            {{"embedding_size", 64}, {"hidden_act", "relu"}}};
  }
  Json settings = Json::parse(R"({"hidden_size": 768, "num_hidden_layers": 12, "num_channels": 3,
    "num_attention_heads": 12, "image_size": 224, "hidden_act": null, "layer_norm_eps": null,
    "qkv_bias": null, "hidden_dropout_prob": null, "attention_probs_dropout_prob": null})");
  if (type == "vit") {
    settings.update({{"patch_size", 16}, {"intermediate_size", 3072}});
    return {{"ViTForImageClassification", "ViTModel"}, settings, Json::object()};
  }
  settings.update({{"patch_size", 14},
                   {"mlp_ratio", nullptr},
                   {"use_swiglu_ffn", nullptr},
                   {"layerscale_value", nullptr}});
  return {{"Dinov2ForImageClassification", "Dinov2Model"},
          settings,
          {{"drop_path_rate", 0}, {"use_mask_token", true}}};
}

// {height, width}, from one number or an object with both.
std::pair<std::int64_t, std::int64_t> sides_in(const Json& size) {
  if (size.is_object() && size.contains("shortest_edge")) return sides_in(size["shortest_edge"]);
  if (!size.is_object()) return {whole_number(size), whole_number(size)};
  return {whole_number(size.at("height")), whole_number(size.at("width"))};
}

void read_processor(ImageModel& model, const Json& processor) {
  expect_setting(processor, "do_resize", true);
  expect_setting(processor, "do_rescale", true);
  expect_setting(processor, "do_pad", false);
  if (std::abs(255 * processor.value("rescale_factor", 1.0 / 255) - 1) > 1e-6) {
    expect_setting(processor, "rescale_factor", 1.0 / 255);
  }
  const Json size = processor.value("size", Json(224));
  auto [height, width] = sides_in(size);
  const bool is_vit = model.architecture == "vit";
  model.resize.bicubic = is_bicubic(processor.value("resample", Json(is_vit ? 2 : 3)));
  const bool by_shorter_side = size.contains("shortest_edge") || (size.is_number() && !is_vit);
  if (processor.value("do_center_crop", Json()) == true) {
    if (!by_shorter_side) fail("reel does not implement a centre crop of a stretched image");
    const auto shorter = double(height);
    std::tie(height, width) = sides_in(processor.at("crop_size"));
    model.resize.crop_share = double(std::min(height, width)) / shorter;
    model.resize.mode = Resize::Mode::crop;
  } else if (processor.contains("crop_pct") && height < 384) {  // ConvNeXt's, which ResNets use
    model.resize.crop_share = processor["crop_pct"];
    model.resize.mode = Resize::Mode::crop;
  }
  model.input = {whole_number(model.settings.at("num_channels")), height, width};
  if (!processor.value("do_normalize", true)) return;
  model.settings.update({{"mean", processor.at("image_mean")}, {"std", processor.at("image_std")}});
}

ImageModel from_transformers(const Json& config, const Json& processor) {
  ImageModel model{config.at("model_type")};
  model.settings = settings_from(config, image_family(model.architecture));
  if (model.architecture == "resnet") {
    const Json given = model.settings;
    Json channels = Json::array();
    for (const Json& size : given["hidden_sizes"]) {
      channels.push_back(whole_number(size) / (given["layer_type"] == "basic" ? 1 : 4));
    }
    model.settings = {{"layers", given["depths"]},
                      {"block", given["layer_type"]},
                      {"channels", channels},
                      {"num_channels", given["num_channels"]}};
  }
  read_processor(model, processor.is_null() ? Json{{"do_normalize", false}} : processor);
  for (const std::string name : config.value("architectures", Json())) {
    if (!name.ends_with("ForImageClassification")) continue;
    model.classes = config.contains("id2label") ? std::ssize(config["id2label"])
                                                : config.value("num_labels", 2);
  }
  return model;
}

// ImageNet has two classes called "crane", so a repeated name gets its number.
std::vector<std::string> class_names_in(const Json& config, std::int64_t classes) {
  if (classes < 0 || classes > 1'000'000) fail("it has {} classes", classes);
  const Json by_id = config.value("id2label", Json::object());
  const Json in_order = config.value("label_names", Json());
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (std::int64_t i = 0; i < classes; ++i) {
    const std::string number = std::to_string(i);
    std::string name =
        in_order.is_array() ? in_order.at(i).get<std::string>() : by_id.value(number, number);
    if (!taken.insert(name).second) name += fmt::format(" ({})", number);
    names.push_back(name);
  }
  return names;
}

// A name in transformers' ResNet, as timm has it.
std::string as_timm_names_it(const std::string& name) {
  static const std::regex block(
      R"((?:resnet\.)?encoder\.stages\.(\d)\.layers\.(\d+)\.(?:layer\.(\d)|shortcut)\.(\w+)(\.\w+))");
  static const std::regex stem(R"((?:resnet\.)?embedder\.embedder\.(\w+)(\.\w+))");
  std::smatch part;
  if (name.size() > 200) return name;
  if (name.starts_with("classifier.1.")) return "fc." + name.substr(13);
  if (std::regex_match(name, part, stem))
    return (part[1] == "convolution" ? "conv1" : "bn1") + part[2].str();
  if (!std::regex_match(name, part, block)) return name;
  const bool is_conv = part[4] == "convolution";
  const std::string layer =
      part[3].matched ? fmt::format("{}{}", is_conv ? "conv" : "bn", std::stoi(part[3]) + 1)
                      : fmt::format("downsample.{}", is_conv ? 0 : 1);
  return fmt::format("layer{}.{}.{}{}", std::stoi(part[1]) + 1, part[2].str(), layer,
                     part[5].str());
}

}  // namespace

bool is_for_images(const Json& config) {
  const Json type = config.value("model_type", Json());
  return config.contains("pretrained_cfg") || type == "vit" || type == "dinov2" || type == "resnet";
}

ModelInfo image_model_info(const Json& config, const Json& processor) {
  const ImageModel model =
      config.contains("pretrained_cfg") ? from_timm(config) : from_transformers(config, processor);
  ModelInfo info{
      {fmt::format("{} {}", model.architecture, model.settings.dump()), model.input, model.classes},
      {{pretrained_key, model.architecture}, {levels_key, "[0,65535]"}},
      class_names_in(config, model.classes)};
  store_shape(info.preprocessing, model.input);
  store_resize(info.preprocessing, model.resize);
  return info;
}

// Files may lack the base model's scope, and may hold a pooler, which no classifier uses.
Weights image_model_weights(const Weights& given, const nn::Model& model) {
  const std::string first = model.named_parameters().front().name;
  const bool is_resnet = first.starts_with("conv1.");
  const std::string base = first.substr(0, first.find('.') + 1);
  Weights weights;
  for (const auto& [name, tensor] : given) {
    if (name.starts_with("pooler.") || name.starts_with(base + "pooler.")) continue;
    const bool is_whole = name.starts_with(base) || name.starts_with("classifier.");
    const std::string whole = is_whole ? name : base + name;
    weights[is_resnet ? as_timm_names_it(name) : whole] = tensor;
  }
  return unwrapped(weights, model.state_dict());
}

}  // namespace reel::pretrained
