// One query's sums as they may leave a site, given how each of its supports was judged.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "engine/passes/products.hpp"
#include "engine/sites/limits.hpp"

namespace wmlr {

class Release {
 public:
  // There is a judgement for each support. All else must outlive the release.
  Release(const Query& query, const Dimensions& dimensions, const Census& census,
          const Disclosure& disclosure, std::span<const Support> supports,
          std::vector<Judgement> judgements);

  Judgement judgement(std::size_t support) const { return judgements_[support]; }

  // The support whose failure withholds the whole reply, if any does. One that counts people comes
  // first, since one person often makes up most of a sum over a few.
  std::optional<std::size_t> obstacle() const { return obstacle_; }

  // The weightings of overlaps that fail somewhere.
  const std::vector<const Weighting*>& failed_overlaps() const { return failed_overlaps_; }

  // The most that a person at this site adds to an overlap that is mostly theirs. Unless it is 0,
  // the sums of terms need noise.
  double doubt() const { return doubt_; }

  // Takes out of the sums what may not leave.
  void finish(std::span<double> sums) const;

 private:
  // Cells whose products of two terms are withheld.
  struct HiddenCells {
    const Division* division;
    std::vector<std::array<std::size_t, 2>> levels = {};  // Two of each variable; if empty, all.

    bool operator==(const HiddenCells&) const = default;
  };

  bool can_hide(std::size_t support) const;
  bool follows_from_levels(std::size_t support) const;
  void hide_lines(const Support& support);
  HiddenCells cells_that_hide(std::size_t support) const;
  bool reaches(std::size_t first_column, std::size_t second_column, const HiddenCells& cells) const;
  void withhold(const HiddenCells& cells, std::span<double> sums) const;
  void erase_products_of_levels(std::span<double> sums) const;

  const Query& query_;
  const Dimensions& dimensions_;
  const Census& census_;
  const Disclosure& disclosure_;
  std::span<const Support> supports_;
  std::vector<Judgement> judgements_;
  std::vector<Products> products_;

  std::optional<std::size_t> obstacle_;
  std::vector<const Weighting*> failed_overlaps_;
  double doubt_ = 0;
  std::vector<const Weighting*> erased_;
  std::vector<HiddenCells> hidden_;
  std::vector<std::size_t> hidden_lines_;
};

}  // namespace wmlr
