// The report's pictures. One that the model holds nothing for has no panels.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "present/svg.hpp"
#include "wmlr/fit.hpp"
#include "wmlr/model.hpp"

namespace wmlr::report {

// A figure's description is also its caption.
Figure data_figure(const Model& model, const std::vector<SampledRow>& sample);
Figure density_figure(const Model& model, const std::vector<SampledRow>& sample);  // No predictors.
Figure residual_scatter(const Model& model, const std::vector<SampledRow>& sample);
Figure coefficient_figure(const Model& model);
Figure residual_histograms(const Model& model);
Figure certainty_figure(const Model& model);
Figure criteria_figure(const Model& model);
Figure convergence_figure(const Model& model);

// Bars whose area is `area`.
Layer histogram_bars(const Histogram& histogram, double area, std::string colour);

// `area` times the normal density, from mean − 4 sigma to mean + 4 sigma.
std::vector<Point> normal_curve(double mean, double sigma, double area);

// `count` values at even steps, with both ends.
std::vector<double> evenly_spaced(double first, double last, std::size_t count);

// All of the indices below `size`, or `most` of them at even steps, with both ends.
std::vector<std::size_t> thinned_indices(std::size_t size, std::size_t most);

}  // namespace wmlr::report
