// A fit, for people to read.
#pragma once

#include <string>
#include <vector>

#include "wmlr/fit.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

/// The table that the command prints. It leaves out the warnings.
std::string summary(const Model& model, const OptionStyle& style = as_flag);

/// One page that works offline. Without a sample of rows it is drawn from sums alone.
std::string html_report(const Model& model, const std::vector<SampledRow>& sample = {});

}  // namespace wmlr
