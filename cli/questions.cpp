// The commands that answer a question about a saved model, and the one that relabels its classes.
#include "wmlr/questions.hpp"

#include <algorithm>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "present/tables.hpp"
#include "wmlr/error.hpp"
#include "wmlr/report.hpp"
#include "wmlr/three_step.hpp"

namespace wmlr::cli {
namespace {

struct Question {
  std::string model_path;
  std::vector<std::string> files;
  CsvFormat csv;
  std::string format = "text";
  std::string output_path = "-";
  std::string report_path;
  bool json = false;
  bool quiet = false;

  std::string table;
  std::string hypothesis;
  std::string response;
  CurveOptions curves;
  std::vector<std::string> columns;
  bool uncorrected = false;
  OutcomeOptions outcome;
  std::size_t points = 12;

  std::vector<Source> sources() const { return sources_of(files, csv); }

  // Reads the model, and refuses bad outputs before any long work.
  Model model() const {
    Model loaded = read_model(model_path);
    if (json && (format != "text" || !table.empty())) {
      throw InputError("--json excludes --format and --table");
    }
    std::vector<std::string> inputs = files;
    inputs.push_back(model_path);
    check_outputs(
        {output_path == report_path && output_path == "-" ? "" : output_path, report_path}, inputs);
    check_output_is_no_data(output_path, files);
    check_output_is_no_data(report_path, inputs, "<!");
    return with_response_first(loaded, response);
  }

  void print(const ResultTable& result) const {
    write_file(output_path, format_table(result, format));
  }
};

// Declares the flags that all the questions have. `answer` runs on the loaded model.
Question& declare_question(Flags& flags, void (*answer)(const Question&, const Model&)) {
  const auto question = std::make_shared<Question>();
  flags.file("MODEL", "Saved by wmlr fit -o", question->model_path);
  flags.option("--format", "NAME", report::format_names() + " [text]", into(question->format));
  flags.option("-o,--output", "FILE", "Write here [standard output]", into(question->output_path));
  flags.toggle("-q,--quiet", "Show no progress and no warnings", question->quiet);
  flags.action([question, answer] { answer(*question, question->model()); });
  return *question;
}

void declare_data(Flags& flags, const std::string& help, Question& question) {
  flags.repeatable("DATA", "FILE", help,
                   [&question](const auto& paths) { question.files = paths; });
  declare_options(flags, question.csv);
}

void declare_response(Flags& flags, Question& question) {
  flags.option("--response", "NAME", "Which of several [the first]", into(question.response));
}

void answer_show(const Question& question, const Model& model) {
  std::string text = question.json ? to_json(model) : summary(model);
  if (!question.table.empty() || question.format != "text") {
    text = format_table(table_of(model, question.table.empty() ? "estimates" : question.table),
                        question.format);
  }
  if (!question.report_path.empty()) {
    write_file(question.report_path, html_report(model));
  }
  if (question.output_path != question.report_path) {
    write_file(question.output_path, text);
  }
  print_warnings(model.warnings, question.quiet);
}

void answer_test(const Question& question, const Model& model) {
  const HypothesisTest test = wald_test(model, question.hypothesis);
  write_file(question.output_path,
             question.json ? to_json(test) : format_table(table_of(test), question.format));
  print_warnings(test.warnings, question.quiet);
}

void answer_curves(const Question& question, const Model& model) {
  question.print(class_curves(model, question.curves, question.sources()));
}

void answer_trajectories(const Question& question, const Model& model) {
  const ResultTable table =
      class_trajectories(model, question.sources(), question.curves.along, question.points,
                         ProgressLine(question.quiet).observer());
  question.print(table);
}

void answer_profile(const Question& question, const Model& model) {
  const ResultTable table = class_profiles(
      model, question.sources(), question.columns, ProgressLine(question.quiet).observer(),
      question.uncorrected ? Correction::kNone : Correction::kThreeStep);
  question.print(table);
}

void answer_outcome(const Question& question, const Model& model) {
  const ClassOutcome outcome = class_outcome(model, question.sources(), question.outcome,
                                             ProgressLine(question.quiet).observer());
  write_file(question.output_path,
             question.json ? to_json(outcome) : format_table(table_of(outcome), question.format));
}

template <auto kTable>
void answer_by_columns(const Question& question, const Model& model) {
  const ResultTable table =
      kTable(model, question.sources(), question.columns, ProgressLine(question.quiet).observer());
  question.print(table);
}

void declare_columns(Flags& flags, const std::string& help, Question& question) {
  flags.repeatable("--column", "NAME", help,
                   [&question](const auto& names) { question.columns = names; });
}

void declare_classed_data(Flags& flags, Question& question) {
  declare_data(flags, "Tables with the response, each one site", question);
  flags.require("DATA");
}

void declare_relabel(Flags flags) {
  struct Labels {
    std::string model_path;
    std::string output_path;
    std::vector<std::size_t> order;
    std::vector<std::string> names;
  };
  const auto labels = std::make_shared<Labels>();
  const auto split = [](const std::string& text) {
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, ',');) {
      parts.emplace_back(trim_blanks(part));
    }
    return parts;
  };
  flags.file("MODEL", "Saved by wmlr fit -o", labels->model_path);
  flags.option("--order", "2,1,3", "The present numbers of the classes, in their new order",
               [=](const std::string& text) {
                 std::ranges::transform(split(text), std::back_inserter(labels->order),
                                        whole_number);
               });
  flags.option("--names", "A,B,C", "A name for each class, in the new order",
               [=](const std::string& text) { labels->names = split(text); });
  flags.option("-o,--output", "FILE", "Write the model here, which may be MODEL itself",
               into(labels->output_path));
  flags.require("--output");
  flags.action([labels] {
    if (labels->order.empty() && labels->names.empty()) {
      throw InputError("give --order, --names or both");
    }
    check_outputs({labels->output_path}, {});
    write_file(
        labels->output_path,
        to_json(
            relabelled({read_model(labels->model_path), {}}, labels->order, labels->names).model));
  });
}

}  // namespace

void declare_questions(Flags& program) {
  Flags flags =
      program.subcommand("show", "Print a saved model or one of its tables, or write its report");
  Question& show = declare_question(flags, answer_show);
  flags.option("--table", "NAME", report::table_names(), into(show.table));
  flags.toggle("--json", "Print the model in place of its summary", show.json);
  flags.option("--report", "FILE.html", "Write its page of plots, without rows",
               into(show.report_path));

  flags = program.subcommand("test", "Test or estimate a function of a saved model's parameters");
  Question& test = declare_question(flags, answer_test);
  flags.option("HYPOTHESIS", "TEXT",
               "Such as 'x@1 = x@2', for x in components 1 and 2, or 'a@1 / b@1'",
               into(test.hypothesis));
  flags.require("HYPOTHESIS");
  flags.toggle("--json", "Print the result as JSON", test.json);

  flags = program.subcommand("curves", "Each class's curve, with a confidence band");
  Question& curves = declare_question(flags, answer_curves);
  declare_options(flags, curves.curves);
  flags.require("--along");
  declare_data(flags, "Tables that give the range and the means of numeric columns", curves);

  flags = program.subcommand("trajectories", "Each class's observed and fitted means over time");
  Question& trajectories = declare_question(flags, answer_trajectories);
  flags.option("--along", "COLUMN", "The column of times", into(trajectories.curves.along));
  flags.require("--along");
  flags.option("--points", "N", "More distinct times are gathered into N runs [12]",
               into(trajectories.points));
  declare_response(flags, trajectories);
  declare_classed_data(flags, trajectories);

  flags = program.subcommand("effects", "Average marginal effects, overall and in each class");
  Question& effects = declare_question(flags, answer_by_columns<marginal_effects>);
  declare_columns(flags, "Only this column; repeat for more [all that the terms use]", effects);
  declare_response(flags, effects);
  declare_data(flags, "Tables with the predictors, over which to average", effects);
  flags.require("DATA");

  const std::string any_columns = "Or 'factor(NAME)' for numbers as levels; repeat for more";
  flags = program.subcommand("profile", "Describe each class by any columns of the data");
  Question& profile = declare_question(flags, answer_profile);
  declare_columns(flags, any_columns, profile);
  flags.require("--column");
  flags.toggle("--uncorrected", "Make no correction for errors of classification",
               profile.uncorrected);
  declare_classed_data(flags, profile);

  flags = program.subcommand("outcome", "Compare the classes on a column outside the model");
  Question& outcome = declare_question(flags, answer_outcome);
  flags.option("--column", "NAME", "Or 'factor(NAME)' for numbers as levels",
               into(outcome.outcome.column));
  flags.require("--column");
  flags.repeatable("--adjust", "NAME", "Adjust for this column; repeat for more",
                   [&outcome](const auto& names) { outcome.outcome.adjust = names; });
  flags.option("--method", "NAME", "auto, bch or ml [auto]", [&outcome](const std::string& name) {
    outcome.outcome.method = parse_three_step(name);
  });
  flags.toggle("--json", "Print the result as JSON", outcome.json);
  declare_classed_data(flags, outcome);

  flags = program.subcommand("covariates", "How columns outside the model predict the class");
  Question& covariates = declare_question(flags, answer_by_columns<class_covariates>);
  declare_columns(flags, any_columns, covariates);
  flags.require("--column");
  declare_classed_data(flags, covariates);

  declare_relabel(
      program.subcommand("relabel", "Name a saved model's classes, or change their order"));
}

}  // namespace wmlr::cli
