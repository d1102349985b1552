#include "base/kernels/line_count.hpp"

#include <cstdint>

#include "base/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/kernels/line_count.cpp"
#include <hwy/foreach_target.h>
// Highway's headers must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

LineCount count_lines(std::string_view text) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<std::uint8_t> tag;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  const auto feed = hn::Set(tag, '\n');
  auto quotes = hn::FirstN(tag, 0);
  LineCount count;
  std::size_t at = 0;
  for (; at + hn::Lanes(tag) < text.size(); at += hn::Lanes(tag)) {
    const auto here = hn::LoadU(tag, bytes + at);
    const auto lone_returns =
        hn::AndNot(hn::Eq(hn::LoadU(tag, bytes + at + 1), feed), hn::Eq(here, hn::Set(tag, '\r')));
    count.breaks += hn::CountTrue(tag, hn::Or(hn::Eq(here, feed), lone_returns));
    quotes = hn::Or(quotes, hn::Eq(here, hn::Set(tag, '"')));
  }
  count.has_quotes = !hn::AllFalse(tag, quotes);
  for (; at < text.size(); ++at) {
    const bool before_feed = at + 1 < text.size() && text[at + 1] == '\n';
    count.breaks += text[at] == '\n' || (text[at] == '\r' && !before_feed) ? 1 : 0;
    count.has_quotes = count.has_quotes || text[at] == '"';
  }
  return count;
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(count_lines);

LineCount count_lines(std::string_view text) { return HWY_DYNAMIC_DISPATCH(count_lines)(text); }

}  // namespace wmlr
#endif
