// One query's sums as they may leave a site, given how each of its supports was judged.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/sites/limits.hpp"

namespace wmlr {

class Release {
 public:
  // There is a judgement for each support. The disclosure and supports must outlive the release.
  Release(const Disclosure& disclosure, std::span<const Support> supports,
          std::vector<Judgement> judgements);

  Judgement judgement(std::size_t support) const { return judgements_[support]; }

  // The support whose failure withholds the whole reply, if any does. One that counts people comes
  // first, since one person often makes up most of a sum over a few.
  std::optional<std::size_t> obstacle() const;

  // The entries that need noise, because a person at this site makes up most of an overlap.
  struct Jitter {
    Entries entries;
    double doubt;
  };
  std::optional<Jitter> jitter() const;

  // Before the sums are made, and after.
  void prepare(Query& query) const;
  void finish(std::span<double> sums) const;

 private:
  std::vector<const Weighting*> failed_weightings() const;

  const Disclosure& disclosure_;
  std::span<const Support> supports_;
  std::vector<Judgement> judgements_;
};

}  // namespace wmlr
