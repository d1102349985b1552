// The engine's driver for MPI. Each file is a site, and rank 0 runs the session.
#include "cli/mpi/cluster_fit.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "analyse/sessions/sample.hpp"
#include "cli/mpi/world.hpp"
#include "cli/terminal.hpp"
#include "engine/sites/wire.hpp"
#include "wmlr/engine.hpp"
#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

// One rank's files. The leader's orders carry all but their names and format.
class Rank {
 public:
  Rank(const World& world, const std::vector<std::string>& files, const CsvFormat& format,
       std::size_t threads)
      : world_(world), files_(files), format_(format), threads_(world.threads(threads)) {}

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

  // The rest are for the leader.
  std::vector<engine::Description> read(const Specification& specification) {
    std::vector<engine::Description> descriptions;
    execute({Order::kRead, to_wire(specification)}, [&](const std::string& bytes) {
      descriptions.push_back(engine::Description::from_bytes(bytes));
    });
    return descriptions;
  }

  auto run(auto& session, bool quiet) {
    ProgressLine progress(quiet);
    while (!session.done()) {
      progress.observer()(session.progress());
      const engine::Request request = session.request();
      std::vector<double> total(request.answer_size());
      execute({Order::kAnswer, request.to_bytes()}, [&total](const std::string& bytes) {
        std::ranges::transform(total, unpack_numbers(bytes), total.begin(), std::plus());
      });
      session.accept(total);
    }
    return session.result();
  }

  std::vector<SampledRow> sample(const engine::Request& final_request, const Model& model) {
    std::vector<SampledRow> rows;
    execute({Order::kSample, final_request.to_bytes()},
            [&](const std::string& bytes) { unpack_sample(unpack_numbers(bytes), model, rows); });
    rows.resize(std::min(rows.size(), kMostSampledRows));
    return rows;
  }

 private:
  // The leader gives the order and takes each file's result. False once the order is to stop.
  bool execute(Broadcast broadcast = {}, const std::function<void(const std::string&)>& take = {}) {
    world_.share(broadcast);
    if (broadcast.order == Order::kStop) {
      return false;
    }
    if (broadcast.order == Order::kRead) {
      sites_.clear();
    }
    std::optional<engine::Request> request;
    const auto work = [&](std::size_t file) {
      if (broadcast.order == Order::kRead) {
        sites_.emplace_back(std::vector<Source>{File{files_[file], format_}},
                            from_wire<Specification>(broadcast.bytes),
                            engine::SiteOptions{.number = file, .threads = threads_});
        return sites_.back().description().to_bytes();
      }
      if (!request) {
        request = engine::Request::from_bytes(broadcast.bytes);
      }
      engine::Site& site = sites_[file / world_.size()];
      return pack_numbers(broadcast.order == Order::kAnswer ? site.answer(*request)
                                                            : pack_sample(site.sample(*request)));
    };
    world_.gather(files_.size(), work, take);
    return true;
  }

  const World& world_;
  const std::vector<std::string>& files_;
  const CsvFormat& format_;
  std::size_t threads_;
  std::vector<engine::Site> sites_;
};

Check lead_check(Rank& rank, const Model& model, bool quiet) {
  engine::CheckSession session(model, rank.read(model.specification));
  return rank.run(session, quiet);
}

}  // namespace

void fit_on_cluster(FitArguments& arguments) {
  const World world;
  arguments.options.threads = world.threads(arguments.options.threads);
  Rank rank(world, arguments.files, arguments.format, arguments.options.threads);
  if (rank.lead_or_serve()) {
    prepare_fit(arguments);
    engine::FitSession session(arguments.specification, arguments.options,
                               rank.read(arguments.specification));
    Fit fit = rank.run(session, arguments.quiet);
    if (!arguments.report_path.empty()) {
      fit.sample = rank.sample(session.final_request(fit.model.criteria.k), fit.model);
    }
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
