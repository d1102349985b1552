// What a fit asks of other organisations' sites, and what it says of their rows.
#include <gtest/gtest.h>

#include <functional>
#include <numeric>
#include <utility>

#include "engine/passes/mixture_sums.hpp"
#include "engine/passes/pass.hpp"
#include "engine/sites/local_federation.hpp"
#include "engine/sites/support.hpp"
#include "estimate/optimize/algebra.hpp"
#include "estimate/session/session.hpp"
#include "fit/agreement.hpp"
#include "fit/everyday.hpp"

namespace wmlr::trial {
namespace {

constexpr double kHandfulOfRows = 5;

// One site's answer to one query.
struct Answer {
  Query query;
  Dimensions dimensions;
  std::vector<double> sums;
  double fewest_rows;
};

// A session over consecutive parts of a frame, each of which answers for itself.
class RemoteStudy {
 public:
  RemoteStudy(const Frame& frame, const std::vector<std::size_t>& sizes,
              const Specification& specification, const FitOptions& options)
      : parts_(cut(frame, sizes)),
        tables_(read(parts_, specification)),
        session_(specification, options, describe(tables_), Sites::kRemote) {
    for (SiteTable& table : tables_) {
      sites_.emplace_back(std::move(table).into_design(session_.schema()));
    }
  }

  const FitSession& session() const { return session_; }

  std::vector<Answer> ask(const Request& request) {
    std::vector<Answer> answers;
    for (Site& site : sites_) {
      std::vector<double> reply(request.reply_size());
      site.add_reply(request, workers_, reply);
      const std::vector<double> fewest = fewest_rows(site, request);
      std::span<const double> rest = reply;
      for (std::size_t q = 0; q < fewest.size(); ++q) {
        const std::span sums = rest.first(reply_size(request.queries[q], request.dimensions));
        answers.push_back(
            {request.queries[q], request.dimensions, {sums.begin(), sums.end()}, fewest[q]});
        rest = rest.subspan(sums.size());
      }
    }
    return answers;
  }

  void play_round() {
    std::vector<double> sums(session_.request().reply_size());
    for (Site& site : sites_) {
      site.add_reply(session_.request(), workers_, sums);
    }
    session_.accept(sums);
  }

  // The answers to the set-up, and to the first round of the search, which holds its starts.
  std::vector<Answer> opening() {
    std::vector<Answer> answers;
    for (bool set_up = true; set_up; play_round()) {
      set_up = session_.progress().stage == "set-up";
      std::ranges::move(ask(session_.request()), std::back_inserter(answers));
    }
    return answers;
  }

 private:
  // For each query, the rows behind its sums: in its smallest class, if it has classes.
  std::vector<double> fewest_rows(Site& site, const Request& request) {
    Census census{std::vector<std::uint32_t>(site.rows().design().rows())};
    std::iota(census.person_of.begin(), census.person_of.end(), 0);
    std::vector<double> fewest;
    for (const Portion* portion : site.portions_for(request, 1)) {
      const Query& query = request.queries[fewest.size()];
      Disclosure disclosure = pass_of(query).disclosure(query, request.dimensions);
      disclosure.tallies.clear();
      double& rows = fewest.emplace_back(static_cast<double>(portion->design().rows()));
      for (const Support& support :
           People(*portion, census).behind(query, disclosure, request, workers_.workspaces[0])) {
        rows = support.counts_people() ? std::min(rows, support.total / support.largest) : rows;
      }
    }
    return fewest;
  }

  static std::vector<Frame> cut(const Frame& frame, const std::vector<std::size_t>& sizes) {
    std::vector<Frame> parts;
    for (std::size_t first = 0; const std::size_t size : sizes) {
      parts.push_back(slice(frame, first, first + size));
      first += size;
    }
    return parts;
  }

  static std::vector<SiteTable> read(const std::vector<Frame>& parts,
                                     const Specification& specification) {
    std::vector<Source> sources;
    std::ranges::transform(parts, std::back_inserter(sources), &Frame::table);
    return read_sites(sources, specification, {});
  }

  std::vector<Frame> parts_;
  std::vector<SiteTable> tables_;
  FitSession session_;
  std::vector<Site> sites_;
  Workers workers_{1};
};

// The least eigenvalue over the largest, among an answer's Gram matrices. It is 0, but for
// rounding, if one of them is a sum over fewer rows than its width.
double least_conditioning(const Answer& answer) {
  double least = 1;
  const auto take = [&](std::size_t start, std::size_t width) {
    const Vector values = eigen_decomposition(symmetric_from(&answer.sums[start], width)).first;
    least = std::min(least, values[0] / values.maxCoeff());
  };
  if (answer.query.kind == QueryKind::kGram) {
    take(0, answer.dimensions.width());
  } else if (answer.query.kind == QueryKind::kStatistics) {
    const std::size_t width = answer.dimensions.term_width();
    for (std::size_t j = 0; j < answer.query.k; ++j) {
      take(MixtureLayout(answer.query, answer.dimensions).grams + j * triangle(width), width);
    }
  }
  return least;
}

constexpr double kFullRank = 1e-6;
const Specification kFiveTerms{"y ~ x1 + x2 + x3 + x4 + x5"};

Frame five_terms(std::size_t rows, std::uint64_t seed = 1) {
  return Frame(simulate({.n = rows, .d = 5, .intercept = true, .seed = seed}));
}

void expect_many_rows_behind(const std::vector<Answer>& answers) {
  double fewest = HUGE_VAL;
  double conditioning = 1;
  for (const Answer& answer : answers) {
    fewest = std::min(fewest, answer.fewest_rows);
    conditioning = std::min(conditioning, least_conditioning(answer));
  }
  EXPECT_GT(fewest, kHandfulOfRows);
  EXPECT_GT(conditioning, kFullRank);
  EXPECT_TRUE(std::ranges::any_of(
      answers, [](const Answer& answer) { return answer.query.kind == QueryKind::kStatistics; }));
}

TEST(RemoteSites, AreAskedForNoSumOverAHandfulOfRowsInSetUpOrStarts) {
  for (const std::size_t k : {2U, 3U, 4U}) {
    SCOPED_TRACE(k);
    RemoteStudy study(five_terms(710, k), {400, 250, 60}, kFiveTerms, with_k(k));
    expect_many_rows_behind(study.opening());
  }
}

TEST(RemoteSites, KeepManyRowsInASubsampleOfTheSmallest) {
  const Frame frame = five_terms(50000);
  for (const std::size_t smallest : {60U, 1000U}) {
    SCOPED_TRACE(smallest);
    RemoteStudy study(frame, {frame.rows() - smallest, smallest}, kFiveTerms, with_k(2));
    const std::vector<Answer> answers = study.opening();
    expect_many_rows_behind(answers);
    EXPECT_EQ(answers.back().query.fraction < 1, smallest == 1000);
  }
}

TEST(RemoteSites, WouldShowASumOverAHandfulOfRowsToBothChecks) {
  RemoteStudy study(five_terms(60), {60}, kFiveTerms, with_k(2));
  study.play_round();
  Request request = study.session().request();
  request.queries.resize(1);
  request.queries[0].fraction = 0.05;
  const Answer answer = study.ask(request).front();
  EXPECT_LE(answer.fewest_rows, kHandfulOfRows);
  EXPECT_LT(least_conditioning(answer), kFullRank);
}

TEST(RemoteSites, HaveTheirUnusualRowsCountedButNotNamed) {
  Frame frame = on_lines(200, {{1, 2, 0.5}});
  frame["y"][10] = 23;
  frame["y"][150] = -21;
  RemoteStudy study(frame, {120, 80}, {"y ~ x"}, with_k(1));
  while (!study.session().done()) {
    study.play_round();
  }
  const Model& model = study.session().model();
  EXPECT_EQ(warning_of(model, "outliers").values.at("count"), 2);
  EXPECT_EQ(warning_of(model, "outliers").place, "");
  EXPECT_EQ(warning_of(frame.fit({"y ~ x"}, with_k(1)), "outliers").place,
            "frame, rows 11 and 151");
}

}  // namespace
}  // namespace wmlr::trial
