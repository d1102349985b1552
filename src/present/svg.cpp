#include "present/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "present/markup.hpp"

namespace wmlr::report {
namespace {

constexpr double kFontSize = 12;
constexpr double kLineHeight = 20;
constexpr double kLabelGap = 10;

// The width that a byte of UTF-8 adds, in a wide sans-serif face. The reader's font is unknown.
double byte_width(char character) {
  const auto byte = static_cast<unsigned char>(character);
  if (byte >= 0x80) return byte >= 0xE0 ? 1.1 * kFontSize : byte >= 0xC0 ? 0.8 * kFontSize : 0;
  if (std::string_view("MWmw@%").find(character) != std::string_view::npos) return kFontSize;
  if (std::string_view(" .,:;-()[]ijlft").find(character) != std::string_view::npos) {
    return 0.42 * kFontSize;
  }
  return (byte >= 'a' || (byte >= '0' && byte <= '9') ? 0.64 : 0.84) * kFontSize;
}

double text_width(std::string_view text) {
  double width = 0;
  for (const char byte : text) width += byte_width(byte);
  return width;
}

// Continuation bytes have no width, so the cut never falls inside a character.
std::string cut_to_width(std::string_view text, double width) {
  if (text_width(text) <= width) return std::string(text);
  double used = text_width("…");
  std::string kept;
  for (const char byte : text) {
    used += byte_width(byte);
    if (used > width) break;
    kept += byte;
  }
  return kept + "…";
}

std::string text_at(Point at, std::string_view text, double width, std::string_view style = "") {
  if (text.empty()) return {};
  return fmt::format(R"(<text x="{:.0f}" y="{:.0f}"{}>{}</text>)", at.x, at.y, style,
                     escape(cut_to_width(text, width)));
}

double widest_label(const std::vector<Tick>& ticks) {
  double width = 0;
  for (const Tick& tick : ticks) width = std::max(width, text_width(tick.label));
  return width;
}

// The most ticks whose labels stand clear of each other. Names are cut short only if that lets
// every category keep its label.
std::vector<Tick> horizontal_ticks(const Scale& scale, const Axis& axis, double width) {
  const bool named = !axis.categories.empty();
  auto most = static_cast<std::size_t>(std::max(2.0, width / (named ? 16 : 32)));
  for (;; --most) {
    std::vector<Tick> ticks = scale.ticks(most);
    const double enough = ticks.size() == axis.categories.size() ? 44 : width / 2;
    const double needed = std::min(widest_label(ticks), enough) + kLabelGap / 2;
    if (most == 2 || needed * static_cast<double>(most) <= width) return ticks;
  }
}

std::string mark_style(Mark mark, const std::string& colour) {
  const std::string stroke =
      fmt::format(R"(fill="none" stroke="{}" stroke-width=)", escape(colour));
  switch (mark) {
    case Mark::kArea:
      return fmt::format(R"(fill="{}" fill-opacity=".25")", escape(colour));
    case Mark::kDashed:
      return stroke + R"("1.2" stroke-dasharray="4 4")";
    case Mark::kTrace:
      return stroke + R"("1" stroke-opacity=".35")";
    case Mark::kDots:
      return stroke + R"("4.5" stroke-opacity=".5")";
    case Mark::kMarkers:
      return stroke + R"("8")";
    default:
      return stroke + R"("2")";
  }
}

// One path for the whole layer, whose points are pixels. A dot is a stroke of no length.
std::string draw_layer(const Layer& layer) {
  const bool dots = layer.mark == Mark::kDots || layer.mark == Mark::kMarkers;
  std::string path;
  bool pen_down = false;
  for (std::size_t i = 0; i < layer.points.size(); ++i) {
    const Point& point = layer.points[i];
    if (layer.mark == Mark::kSegments && i % 2 == 0) pen_down = false;
    if (!std::isfinite(point.x + point.y)) {
      pen_down = pen_down && layer.mark == Mark::kArea;
      continue;
    }
    path += fmt::format("{}{:.1f} {:.1f}{}", pen_down ? 'L' : 'M', point.x, point.y,
                        pen_down ? "" : "h0");
    pen_down = !dots;
  }
  if (path.empty()) return {};
  return fmt::format("<path {} d=\"{}\"/>\n", mark_style(layer.mark, layer.colour), path);
}

Scale scale_over(const Panel& panel, const Axis& axis, double Point::*coordinate) {
  std::vector<double> values;
  for (const Layer& layer : panel.layers) {
    for (const Point& point : layer.points) values.push_back(point.*coordinate);
  }
  return {axis, values};
}

// With its top left corner at the origin.
std::string draw_panel(const Panel& panel, double width, double height) {
  const Scale x = scale_over(panel, panel.x, &Point::x);
  const Scale y = scale_over(panel, panel.y, &Point::y);
  const double top = panel.title.empty() ? kLabelGap : kLineHeight + kLabelGap;
  const double bottom = height - (panel.x.label.empty() ? 1 : 2) * kLineHeight - kLabelGap;
  const auto y_ticks = y.ticks(static_cast<std::size_t>(std::max(5.0, (bottom - top) / 28)));
  const double y_room = std::clamp(widest_label(y_ticks), 24.0, std::max(24.0, width / 3));
  const double left = y_room + kLabelGap + (panel.y.label.empty() ? 0 : kLineHeight);
  const double right = width - 2 * kLabelGap;
  const double middle = (left + right) / 2;

  std::string grid;
  std::string labels;
  for (const Tick& tick : y_ticks) {
    const double at = std::lerp(bottom, top, tick.fraction);
    grid += fmt::format("M{:.1f} {:.1f}H{:.1f}", left, at, right);
    labels += text_at({left - 6, at + 4}, tick.label, y_room, R"( text-anchor="end")");
  }
  const auto x_ticks = horizontal_ticks(x, panel.x, right - left);
  const double x_room = x_ticks.size() < 2 || panel.x.categories.empty()
                            ? right - left
                            : (x_ticks[1].fraction - x_ticks[0].fraction) * (right - left) - 4;
  for (const Tick& tick : x_ticks) {
    const double at = std::lerp(left, right, tick.fraction);
    grid += fmt::format("M{:.1f} {:.1f}V{:.1f}", at, top, bottom);
    // A label that would leave the panel is dropped: moved or cut, it would misstate the value.
    if (std::min(text_width(tick.label), x_room) / 2 > std::min(at, width - at)) continue;
    labels += text_at({at, bottom + 18}, tick.label, x_room);
  }
  labels += text_at({middle, top - 9}, panel.title, 0.85 * (right - left), R"( font-weight="600")");
  labels += text_at({middle, bottom + 18 + kLineHeight}, panel.x.label, right - left);
  labels += text_at({-(top + bottom) / 2, 13}, panel.y.label, bottom - top,
                    R"svg( transform="rotate(-90)")svg");

  std::string svg = fmt::format(
      R"(<path stroke="#e8e8e8" d="{}"/><path fill="none" stroke="#888" d="M{:.1f} {:.1f}V{:.1f}H{:.1f}"/>)",
      grid, left, top, bottom, right);
  for (Layer layer : panel.layers) {
    for (Point& point : layer.points) {
      point = {left + x.fraction(point.x) * (right - left),
               bottom - y.fraction(point.y) * (bottom - top)};
    }
    svg += draw_layer(layer);
  }
  return svg + labels;
}

// Appends the legend's rows to `svg` and returns their height.
double draw_legend(const Figure& figure, std::string& svg) {
  constexpr double kKeyWidth = 26;
  std::vector<std::string_view> seen;
  Point at{kLabelGap, kLineHeight / 2};
  for (const Panel& panel : figure.panels) {
    for (const Layer& layer : panel.layers) {
      if (layer.label.empty() || std::ranges::count(seen, layer.label) > 0) continue;
      seen.emplace_back(layer.label);
      const double room = std::min(text_width(layer.label), figure.width / 2);
      if (at.x + kKeyWidth + room > figure.width) at = {kLabelGap, at.y + kLineHeight};
      std::vector<Point> key{at, {at.x + 20, at.y}};
      if (layer.mark == Mark::kDots || layer.mark == Mark::kMarkers) key = {{at.x + 14, at.y}};
      if (layer.mark == Mark::kArea) {
        key = {{at.x, at.y - 6}, {at.x + 20, at.y - 6}, {at.x + 20, at.y + 6}, {at.x, at.y + 6}};
      }
      svg += draw_layer({layer.mark, layer.colour, key});
      svg += text_at({at.x + kKeyWidth, at.y + 4}, layer.label, room, R"( text-anchor="start")");
      at.x += kKeyWidth + room + kLabelGap;
    }
  }
  return seen.empty() ? 0 : at.y + kLineHeight * 0.75;
}

}  // namespace

std::string series_colour(std::size_t index) {
  // The first six are Okabe and Ito's, which readers with colour blindness can tell apart.
  static constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                       "#e69f00", "#56b4e9", "#5b2a86", "#8c510a",
                                       "#8fb300", "#c4004f", "#6e6e6e", "#003c43"};
  if (index < kColours.size()) return kColours[index];
  return fmt::format("hsl({},65%,{}%)", index * 137 % 360, 30 + 12 * (index % 3));
}

Layer band(std::string colour, std::vector<Point> lower, const std::vector<Point>& upper) {
  lower.insert(lower.end(), upper.rbegin(), upper.rend());
  return {Mark::kArea, std::move(colour), std::move(lower)};
}

std::string to_svg(const Figure& figure) {
  std::string body;
  double height = draw_legend(figure, body);
  const std::size_t columns =
      std::max<std::size_t>(1, std::min(figure.columns, figure.panels.size()));
  const double width = figure.width / static_cast<double>(columns);
  for (std::size_t i = 0; i < figure.panels.size(); ++i) {
    if (i % columns == 0) height += figure.panel_height;
    body += fmt::format("<g transform=\"translate({:.0f} {:.0f})\">{}</g>\n",
                        width * static_cast<double>(i % columns), height - figure.panel_height,
                        draw_panel(figure.panels[i], width, figure.panel_height));
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{0}" width="{1:.0f}" )"
      R"(height="{2:.0f}" viewBox="0 0 {1:.0f} {2:.0f}" font-family="sans-serif" font-size="{3}" )"
      R"(text-anchor="middle" fill="{4}" stroke-linecap="round" stroke-linejoin="round">)"
      "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{5}</svg>\n",
      escape(figure.description), figure.width, height, kFontSize, kInk, body);
}

}  // namespace wmlr::report
