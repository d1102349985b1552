// What each person adds to the sums of links.hpp. As in misfit_disclosure.cpp, an entry of v whose
// sums fail a limit is erased, with any that would give it by subtraction.
#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "engine/passes/joint_information.hpp"
#include "engine/passes/links.hpp"

namespace wmlr {
namespace {

class LinksDisclosure {
  using Places = std::vector<std::size_t>;  // In v.
  using enum Weighting::Kind;
  using enum Weighting::Reach;

 public:
  explicit LinksDisclosure(const Query& query)
      : query_(query), layout_(query), classes_(start_in_gradient(query, 0)) {}

  void add_to(std::vector<Weighting>& all) {
    const std::size_t width = layout_.width;
    for (std::size_t place = 0; place < width; ++place) {
      const bool of_classes = place < layout_.gradients && place % each() >= classes_;
      const Places lost = of_classes ? in_every_class(place % each(), 1) : Places{place};
      all.push_back({.weigh = line(place), .erase = eraser(lost)});
      all.push_back({.weigh = line(width + place), .erase = eraser(lost)});
    }
    for (std::size_t j = 0; j < query_.k; ++j) {
      // These multiply each term, and so are also summed within each level.
      for (std::size_t part = 0; part < query_.parts.size(); ++part) {
        const std::size_t start = start_in_gradient(query_, part);
        const Dimensions& own = query_.parts[part].columns.dimensions;
        const Places lost = part == 0 ? in_every_class(start, own.class_width())
                                      : run(j * each() + start, own.term_width());
        all.push_back({.reach = kProducts,
                       .weigh = line(width + j * each() + start),
                       .erase = eraser(lost),
                       .part = query_.parts[part].columns.first});
        if (part == 0) {  // A class formula may leave only a few people who can surprise it.
          all.push_back({.kind = kMembership, .erase = eraser(lost)});
        }
      }
      for (std::size_t l = 0; l < j; ++l) {
        all.push_back({.kind = kMembership,
                       .weigh = line(2 * width + pair_index(j, l)),
                       .erase = eraser_of_overlap(j, l)});
        all.push_back({.reach = kTerms, .erase = eraser_of_overlap(j, l)});
      }
    }
  }

 private:
  using Eraser = std::function<void(std::span<double>)>;

  std::size_t each() const { return layout_.gradients / query_.k; }

  static Places run(std::size_t first, std::size_t count) {
    Places places(count);
    std::iota(places.begin(), places.end(), first);
    return places;
  }

  // The gradients of the class formula add to 0 over the classes.
  Places in_every_class(std::size_t first, std::size_t count) const {
    Places places;
    for (std::size_t j = 0; j < query_.k; ++j) {
      std::ranges::copy(run(j * each() + first, count), std::back_inserter(places));
    }
    return places;
  }

  // A site asks for the weights in order, so all are found with the first. A unit's part is shared
  // evenly among its rows.
  WeighRows line(std::size_t number) {
    return [lines = lines_, number, opens = std::exchange(first_, false)](const RowFacts& rows,
                                                                          double* weights) {
      const Block block = rows_in(rows.chunk);
      if (opens) {
        *lines = links_by_unit(rows.query, block);
      }
      std::fill_n(weights, rows.chunk.rows().count, 0.0);
      const std::size_t skipped = rows.chunk.grouped() ? 0 : block.begin - rows.chunk.first_row();
      for (std::size_t unit = skipped; const double part : (*lines)[number]) {
        const auto [begin, end] = rows.chunk.rows_of(unit++);
        std::fill(weights + begin, weights + end, part / static_cast<double>(end - begin));
      }
    };
  }

  static void erase_covariances(const Places& first, const Places& second,
                                std::span<double> of_model) {
    for (const std::size_t a : first) {
      for (const std::size_t b : second) {
        of_model[triangle(std::max(a, b)) + std::min(a, b)] = 0;
      }
    }
  }

  Eraser eraser(const Places& lost) const {
    return [layout = layout_, lost](std::span<double> sums) {
      for (const std::size_t place : lost) {
        sums[place] = 0;
      }
      erase_covariances(lost, run(0, layout.width), sums.subspan(layout.of_model()));
    };
  }

  // A covariance of two classes that rests on a few people is slight.
  Eraser eraser_of_overlap(std::size_t j, std::size_t l) const {
    return [at = layout_.of_model(), first = run(j * each(), classes_),
            second = run(l * each(), classes_)](std::span<double> sums) {
      erase_covariances(first, second, sums.subspan(at));
    };
  }

  const Query& query_;
  LinksLayout layout_;
  std::size_t classes_;  // Where the class formula begins in one class's gradient.
  bool first_ = true;
  std::shared_ptr<std::vector<std::vector<double>>> lines_ =
      std::make_shared<std::vector<std::vector<double>>>();
};

}  // namespace

// The sums of the gradients are those of a fit, and meet its limits too.
Disclosure disclosure_of_links(const Query& query, const Dimensions& /*dimensions*/) {
  Disclosure disclosure = disclosure_of_parts(joint_query(query.parts));
  LinksDisclosure(query).add_to(disclosure.weightings);
  return disclosure;
}

}  // namespace wmlr
