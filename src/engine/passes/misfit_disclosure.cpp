// What each person adds to the sums of misfit.hpp. A feature whose sums fail a limit is erased,
// with any that would give it by subtraction, and the test goes on without them.
#include <algorithm>
#include <memory>
#include <utility>

#include "engine/passes/disclosure.hpp"
#include "engine/passes/misfit.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

using Features = std::vector<std::size_t>;

// The lines of misfit_by_row, which are drawn once for each block. A site asks for the weights in
// order, so they are drawn with the one that `opens` the list.
class MisfitLines {
 public:
  void copy(std::size_t line, bool opens, const RowFacts& rows, double* weights) {
    const Block& block = rows.chunk.block();
    if (opens && rows.chunk.first_row() <= block.begin) {
      lines_ = misfit_by_row(rows.query, block);
    }
    for (std::size_t row = 0; row < rows.chunk.rows().count; ++row) {
      const std::size_t at = rows.chunk.first_row() + row;
      weights[row] = at >= block.begin && at < block.end ? lines_[line][at - block.begin] : 0;
    }
  }

 private:
  std::vector<std::vector<double>> lines_;
};

class MisfitDisclosure {
  using Layout = MisfitLayout;
  using enum Weighting::Kind;
  using enum Weighting::Reach;

 public:
  MisfitDisclosure(const Query& query, const Dimensions& dimensions)
      : layout_(query, dimensions), class_width_(dimensions.class_width()) {}

  void add_to(std::vector<Weighting>& all) {
    for (std::size_t j = 0; j < layout_.k; ++j) {
      const Features surprises = of_surprise(j);
      for (std::size_t place = 0; place < surprises.size(); ++place) {
        add_feature(surprises[place], kAlone, in_every_class(place, 1), all);
      }
      for (const std::size_t feature : of_response(j)) {
        add_feature(feature, kAlone, {feature}, all);
      }

      // Three quantities multiply each term, and so are also summed within each level: the gradient
      // of the line, without which there is no test, the width of the noise, and the surprise.
      all.push_back({kSum, kTerms, line(layout_.width() + j * layout_.gradients)});
      add_feature(layout_.of_class(j, Layout::kDispersion), kTerms, of_width(j), all);
      add_feature(surprises[0], kTerms, in_every_class(class_width_, layout_.predictors), all);

      // Where the class formula all but settles the classes, only a few people can surprise it.
      all.push_back({kMembership,
                     kAlone,
                     line(layout_.width() + surprises[0]),
                     1,
                     {},
                     eraser(in_every_class(0, surprises.size()))});
      for (std::size_t l = 0; l < j; ++l) {
        all.push_back({kMembership,
                       kAlone,
                       line(2 * layout_.width() + pair_index(j, l)),
                       1,
                       {},
                       eraser_of_overlap(of_response(j), of_response(l))});
      }
    }
  }

 private:
  using Eraser = std::function<void(std::span<double>)>;

  // Those that multiply the class's posterior less its prior. Each adds to 0 over the classes.
  Features of_surprise(std::size_t j) const {
    Features features;
    for (std::size_t column = 0; column < class_width_; ++column) {
      features.push_back((j + 1) * layout_.gradients - class_width_ + column);
    }
    for (std::size_t term = 0; term < layout_.predictors; ++term) {
      features.push_back(layout_.of_term(j, Layout::kWeights, term));
    }
    return features;
  }

  Features in_every_class(std::size_t first_surprise, std::size_t count) const {
    Features features;
    for (std::size_t j = 0; j < layout_.k; ++j) {
      const Features surprises = of_surprise(j);
      std::ranges::copy(std::span(surprises).subspan(first_surprise, count),
                        std::back_inserter(features));
    }
    return features;
  }

  // The class's other features.
  Features of_response(std::size_t j) const {
    Features features;
    for (std::size_t gradient = 0; gradient < layout_.gradients; ++gradient) {
      features.push_back(j * layout_.gradients + gradient);
    }
    for (std::size_t own = layout_.of_class(j, 0); own < layout_.of_class(j + 1, 0); ++own) {
      features.push_back(own);
    }
    for (const std::size_t surprise : of_surprise(j)) {
      std::erase(features, surprise);
    }
    return features;
  }

  Features of_width(std::size_t j) const {
    Features features{layout_.of_class(j, Layout::kFan)};
    for (std::size_t term = 0; term < layout_.predictors; ++term) {
      features.push_back(layout_.of_term(j, Layout::kNoise, term));
    }
    return features;
  }

  WeighRows line(std::size_t number) {
    return
        [lines = lines_, number, opens = std::exchange(first_, false)](
            const RowFacts& rows, double* weights) { lines->copy(number, opens, rows, weights); };
  }

  Eraser eraser(const Features& features) const {
    return [layout = layout_, features](std::span<double> sums) {
      for (const std::size_t feature : features) {
        layout.erase(feature, sums);
      }
    };
  }

  // A covariance of two classes that rests on a few people is slight.
  Eraser eraser_of_overlap(const Features& first, const Features& second) const {
    return [at = layout_.of_model(), first, second](std::span<double> sums) {
      for (const std::size_t a : first) {
        for (const std::size_t b : second) {
          sums[at + triangle(std::max(a, b)) + std::min(a, b)] = 0;
        }
      }
    };
  }

  // Its gap and its variance.
  void add_feature(std::size_t feature, Weighting::Reach reach, const Features& lost,
                   std::vector<Weighting>& all) {
    for (const std::size_t number : {feature, layout_.width() + feature}) {
      all.push_back({kSum, reach, line(number), 1, {}, eraser(lost)});
    }
  }

  Layout layout_;
  std::size_t class_width_;
  bool first_ = true;
  std::shared_ptr<MisfitLines> lines_ = std::make_shared<MisfitLines>();
};

}  // namespace

Disclosure disclosure_of_misfit(const Query& query, const Dimensions& dimensions) {
  if (!MisfitLayout(query, dimensions).guarded) {
    throw InputError("it does not answer that kind of query");
  }
  Disclosure disclosure = disclosure_of_classes(query, Moments::kFirst);
  MisfitDisclosure(query, dimensions).add_to(disclosure.weightings);
  return disclosure;
}

}  // namespace wmlr
