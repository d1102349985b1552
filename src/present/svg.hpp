// Panels of lines, points and bands, drawn as one SVG image.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "present/scale.hpp"

namespace wmlr::report {

// A point that its axes cannot place, such as NaN or 0 on a log axis, is left out.
struct Point {
  double x = 0;
  double y = 0;
};

enum class Mark : std::uint8_t {
  kLine,      // Through the points, with a gap where one is left out.
  kDashed,    // The same, thin and dashed.
  kSegments,  // From each even point to the next.
  kDots,      // Small and pale, for rows of data.
  kMarkers,   // Large, for estimates.
  kArea,      // The pale polygon with these corners.
  kTrace,     // A faint line, for one subject among many.
};

struct Layer {
  Mark mark = Mark::kLine;
  std::string colour;
  std::vector<Point> points;
  std::string label = {};  // Each distinct label in a figure gets one entry in its legend.
};

// The axes cover every layer, and later layers lie on top.
struct Panel {
  std::string title;
  Axis x;
  Axis y;
  std::vector<Layer> layers = {};
};

struct Figure {
  std::string description;  // For readers who cannot see it.
  std::vector<Panel> panels = {};
  std::size_t columns = 2;  // At most; fewer panels share the whole width.
  double panel_height = 300;
  double width = 920;
};

inline constexpr const char* kInk = "#333333";

// A different colour for each index.
std::string series_colour(std::size_t index);

// The area between two curves that run the same way, such as a lower and an upper quartile.
Layer band(std::string colour, std::vector<Point> lower, const std::vector<Point>& upper);

// Valid as a file of its own and inside an HTML page. All text is escaped and cut to fit.
std::string to_svg(const Figure& figure);

}  // namespace wmlr::report
