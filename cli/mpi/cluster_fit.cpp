#include "cli/mpi/cluster_fit.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "analyse/fit_check/session.hpp"
#include "analyse/local_fit/sample.hpp"
#include "cli/mpi/world.hpp"
#include "cli/terminal.hpp"
#include "data/table/site_table.hpp"
#include "engine/sites/site.hpp"
#include "engine/sites/wire.hpp"
#include "estimate/session/session.hpp"
#include "model/formula/layout.hpp"
#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

// One rank's files. The leader's orders carry all but the names and the format.
class Rank final : public Reducer {
 public:
  Rank(const World& world, const std::vector<std::string>& files, const CsvFormat& format,
       std::size_t threads)
      : world_(world), files_(files), format_(format), workers_(world.threads(threads)) {}

  using Take = std::function<void(const std::string&)>;

  // The leader gives the order and takes the results. False once the order is to stop.
  bool execute(Broadcast broadcast = {}, const Take& take = {}) {
    world_.share(broadcast);
    if (broadcast.order == Order::kStop) {
      return false;
    }
    const std::size_t files = files_.size();
    request_.reset();
    if (broadcast.order == Order::kDescribe) {
      tables_.clear();
      sites_.clear();
    }
    world_.gather(
        broadcast.order == Order::kSample ? std::min(files, world_.size()) : files,
        [&](std::size_t item) { return work(broadcast, item); }, take);
    return true;
  }

  // True on the leader. The others return only once it has stopped them.
  bool lead_or_serve() {
    if (!world_.leads()) {
      while (execute()) {
      }
      return false;
    }
    if (std::ranges::count(files_, "-") > 0) {
      throw InputError("--mpi: ranks cannot share standard input; name a file");
    }
    return true;
  }

  // The rest are for the leading rank.
  std::vector<Description> describe(const Specification& specification) {
    std::vector<Description> descriptions;
    execute({Order::kDescribe, to_wire(specification)}, [&](const std::string& bytes) {
      descriptions.push_back(from_wire<Description>(bytes));
    });
    return descriptions;
  }

  void build(const Schema& schema) {
    execute({Order::kBuild, to_wire(schema)}, [](const std::string& /*nothing*/) {});
  }

  std::vector<double> sum(const Request& request) override {
    std::vector<double> sums(request.reply_size());
    execute({Order::kSum, pack_numbers(encode(request))}, [&sums](const std::string& bytes) {
      std::ranges::transform(sums, unpack_numbers(bytes), sums.begin(), std::plus());
    });
    return sums;
  }

 private:
  std::string work(const Broadcast& broadcast, std::size_t item) {
    const std::size_t own = item / world_.size();
    switch (broadcast.order) {
      case Order::kDescribe:
        specification_ = from_wire<Specification>(broadcast.bytes);
        tables_.emplace_back(File{files_[item], format_}, specification_,
                             ReadOptions{workers_.threads});
        return to_wire(tables_.back().description());
      case Order::kBuild:
        schema_ = from_wire<Schema>(broadcast.bytes);
        sites_.erase(sites_.begin() + static_cast<std::ptrdiff_t>(own), sites_.end());
        sites_.emplace_back(make_layout(specification_, schema_)->still_learning()
                                ? tables_[own].arguments(schema_)
                                : std::move(tables_[own]).into_design(schema_));
        return {};
      case Order::kSum: {
        std::vector<double> sums(request(broadcast).reply_size());
        sites_[own].add_reply(request(broadcast), workers_, sums);
        return pack_numbers(sums);
      }
      default:
        return pack_sample(request(broadcast));
    }
  }

  const Request& request(const Broadcast& broadcast) {
    if (!request_) {
      request_ = decode_request(unpack_numbers(broadcast.bytes));
    }
    return *request_;
  }

  // The number of this rank's rows, then each sampled row: terms, response, offset, trials, group
  // and probabilities.
  std::string pack_sample(const Request& final_request) const {
    std::vector<double> numbers{0};
    for (const Site& site : sites_) {
      numbers[0] += static_cast<double>(site.rows().design().rows());
    }
    for (const SampledRow& row :
         sample_rows(sites_, final_request, expand_terms(specification_, schema_))) {
      numbers.insert(numbers.end(), row.terms.begin(), row.terms.end());
      numbers.insert(numbers.end(), {row.response, row.offset, row.trials,
                                     row.group ? static_cast<double>(*row.group) : -1});
      numbers.insert(numbers.end(), row.probabilities.begin(), row.probabilities.end());
    }
    return pack_numbers(numbers);
  }

  const World& world_;
  const std::vector<std::string>& files_;
  const CsvFormat& format_;
  Workers workers_;
  Specification specification_;
  Schema schema_;
  std::vector<SiteTable> tables_;
  std::vector<Site> sites_;
  std::optional<Request> request_;
};

// Keeps of a rank's sample a part in proportion to its rows.
void add_sample(const std::vector<double>& numbers, Fit& fit) {
  const Model& model = fit.model;
  const std::size_t terms = model.terms.size();
  const std::size_t width = terms + 4 + model.components.size();
  const std::size_t offered = (numbers.size() - 1) / width;
  const std::size_t kept =
      std::min(offered, static_cast<std::size_t>(numbers[0]) * kMostSampledRows / model.rows);
  const std::size_t first_group = fit.sample.size() * kMostSampledRows;
  for (std::size_t index = 0; index < kept; ++index) {
    const double* cells = &numbers[1 + index * offered / kept * width];
    fit.sample.push_back({.terms = std::vector(cells, cells + terms),
                          .response = cells[terms],
                          .probabilities = std::vector(cells + terms + 4, cells + width),
                          .offset = cells[terms + 1],
                          .trials = cells[terms + 2]});
    if (cells[terms + 3] >= 0) {
      fit.sample.back().group = first_group + static_cast<std::size_t>(cells[terms + 3]);
    }
  }
}

Fit lead(Rank& rank, const FitArguments& arguments) {
  FitSession session(arguments.specification, arguments.options,
                     rank.describe(arguments.specification));
  ProgressLine progress(arguments.quiet);
  while (!session.done()) {  // Twice, if the terms first learn from the rows.
    rank.build(session.schema());
    run_session(session, rank, progress.observer());
  }

  Fit fit = session.result();
  if (!arguments.report_path.empty()) {
    const Request request = session.final_request();
    rank.execute({Order::kSample, pack_numbers(encode(request))},
                 [&](const std::string& bytes) { add_sample(unpack_numbers(bytes), fit); });
  }
  return fit;
}

Check lead_check(Rank& rank, const Model& model, bool quiet) {
  CheckSession session(model, rank.describe(model.specification));
  rank.build(model.schema);
  run_session(session, rank, ProgressLine(quiet).observer());
  return session.result();
}

}  // namespace

void fit_on_cluster(FitArguments& arguments) {
  const World world;
  arguments.options.threads = world.threads(arguments.options.threads);
  Rank rank(world, arguments.files, arguments.format, arguments.options.threads);
  if (rank.lead_or_serve()) {
    refuse_bootstrap(arguments.options, "under `--mpi`, since it draws from all the rows at once");
    prepare_fit(arguments);
    const Fit fit = lead(rank, arguments);
    deliver_fit(fit, arguments, [&] { return lead_check(rank, fit.model, arguments.quiet); });
  }
}

void check_on_cluster(const CheckArguments& arguments) {
  const World world;
  Rank rank(world, arguments.files, arguments.format, arguments.options.threads);
  if (rank.lead_or_serve()) {
    deliver_check(lead_check(rank, prepare_check(arguments), arguments.quiet), arguments);
  }
}

}  // namespace wmlr::cli
