// What the docs' fragments take for granted. They are only compiled, so nothing here is defined.
#pragma once

#include <iostream>

#include <reel/extend.h>
#include <reel/reel.h>

using namespace reel;

extern Device device;
extern nn::Description description;
extern nn::Model model;
extern nn::Optimizer optimizer;
extern Loss loss;
extern FitOptions options;
extern const Dataset &data, &train_data, &validation_data, &test_data;
extern Loader loader;
extern Batch batch;
extern Tensor logits, classes, class_weights;
extern std::vector<double> x, y, grid, fitted;
extern std::int64_t seed, step;

nn::Layer make_network(const nn::Scope& scope);
void read_samples(const std::string& file, float* samples);
Tensor running_sum(const Tensor& in, bool backwards);
