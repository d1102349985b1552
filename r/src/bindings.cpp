// The functions that the package's R code calls. A model comes and goes as the text of its file.
#include <cpp11/declarations.hpp>
#include <exception>
#include <numeric>

#include "analyse/predict/per_trial.hpp"
#include "analyse/predict/scored_rows.hpp"
#include "analyse/questions/covariances.hpp"
#include "analyse/questions/delta_method.hpp"
#include "analyse/questions/result_table.hpp"
#include "analyse/sessions/sample.hpp"
#include "base/cells.hpp"
#include "data/table/read_table.hpp"
#include "data/table/total_rows.hpp"
#include "estimate/inference/criteria.hpp"
#include "from_r.hpp"
#include "model/dimensions.hpp"
#include "model/formula/layout.hpp"
#include "model/formula/responses.hpp"
#include "present/classes.hpp"
#include "present/figures.hpp"
#include "present/page.hpp"
#include "present/tables.hpp"
#include "present/verdict.hpp"
#include "to_r.hpp"
#include "wmlr/check.hpp"
#include "wmlr/three_step.hpp"

// After cpp11, which sets the macros that R's headers read.
#include <R_ext/Rdynload.h>

namespace wmlr::r {
namespace {

// Returns work(observer). On Ctrl-C the library unwinds first, and then R does.
auto interruptible(const auto& work) {
  std::exception_ptr interrupt;
  const Observer observer = [&interrupt](const Progress& /*progress*/) {
    try {
      if (!interrupt) {
        cpp11::check_user_interrupt();
      }
    } catch (const cpp11::unwind_exception&) {
      interrupt = std::current_exception();
    }
    return !interrupt;
  };
  try {
    auto result = work(observer);
    if (!interrupt) {
      return result;
    }
  } catch (const Interrupted&) {
  }
  std::rethrow_exception(interrupt);
}

sexp fit_keywords() {
  FitSettings settings;
  return to_r(each(options_of(settings), &Option::keyword));
}

sexp quote_names(SEXP names) { return to_r(each(texts_of(names), formula_name)); }

sexp label_numbers(SEXP numbers) { return to_r(each(numbers_of(numbers), number_label)); }

// Whether a file's cell that holds each level would be read as another, or as missing.
sexp misread(SEXP levels) {
  return to_r(each(texts_of(levels), [](const std::string& level) {
    return trim_blanks(level) != level || spells_missing(level);
  }));
}

// What the formulas of a fit would read.
sexp plan(SEXP options) {
  const auto made = make_plan(configured<FitSettings>(options).specification, {});
  const auto is_factor = [](const Variable& v) { return v.kind == Variable::Kind::kFactor; };
  // A row can do without these columns of a response, if it has another.
  const auto gaps = [&made](const PlannedResponse& response) {
    std::vector<std::string> names;
    for (const std::size_t variable : response.outcomes) {
      for (const std::size_t column : made->inputs[variable]) {
        if (made->columns[column].may_lack) {
          names.push_back(made->columns[column].name);
        }
      }
    }
    return to_r(names);
  };
  return record({{"gaps", each(made->responses, gaps)},
                 {"columns", each(made->columns, &PlannedColumn::name)},
                 {"uses", each(made->columns, &PlannedColumn::use)},
                 {"mentioned", made->mentioned},
                 {"variables", each(made->variables, &Variable::name)},
                 {"factors", each(made->variables, is_factor)}});
}

// The factors of each term, such as x and the level b of f in x:f[b].
sexp parts_of(const Layout& layout) {
  std::vector<sexp> parts;
  for (const HeldColumn& held : held_columns(layout)) {
    if (held.role != HeldColumn::Role::kTerm) {
      continue;
    }
    const DesignColumn& column = held.column;
    const auto variable = [&](const Multiplicand& part) -> const Variable& {
      return layout.plan->variables[part.variable];
    };
    const auto name = [&](const Multiplicand& part) { return variable(part).name; };
    const auto written = [&](const Multiplicand& part) { return formula_text(variable(part)); };
    const auto is_split = [](const Multiplicand& part) { return part.level || part.column; };
    const auto suffix = [&](const Multiplicand& part) -> std::string {
      if (const auto factor = layout.factor_of[part.variable]) {
        return layout.factors[*factor].levels[*part.level];
      }
      if (part.level) {
        return *part.level == 0 ? "FALSE" : "TRUE";
      }
      return part.column ? std::to_string(*part.column + 1) : "";
    };
    parts.push_back(record({{"term", column.name},
                            {"variables", each(column.product, name)},
                            {"written", each(column.product, written)},
                            {"split", each(column.product, is_split)},
                            {"suffixes", each(column.product, suffix)}}));
  }
  return to_r(parts);
}

// The columns that each part of the model reads. A column may serve several.
sexp roles_of(const Plan& plan) {
  const auto columns = [&plan](const Term& variables) {
    std::vector<std::string> names;
    for (const std::size_t variable : variables) {
      std::ranges::copy(plan.variables[variable].columns, std::back_inserter(names));
    }
    return names;
  };
  const auto of_terms = [&](const TermSum& sum) {
    Term variables;
    for (const Term& term : sum.terms) {
      std::ranges::copy(term, std::back_inserter(variables));
    }
    return columns(variables);
  };
  const auto of_one = [&](std::optional<std::size_t> variable) {
    return columns(variable ? Term{*variable} : Term());
  };
  const auto named = [](std::vector<std::string> names) {
    std::erase(names, "");
    return names;
  };
  const Specification& given = plan.specification;
  Term others;  // What a prediction of the first response reads of the other responses.
  for (std::size_t index = 1; index < plan.responses.size(); ++index) {
    for (const std::size_t variable : plan.responses[index].plan->used) {
      others.push_back(plan.responses[index].variables[variable]);
    }
  }
  TermSum of_parameters;
  for (const PlannedFormula& formula : plan.formulas) {
    std::ranges::copy(formula.sum.terms, std::back_inserter(of_parameters.terms));
  }
  const bool timed = family_of(given).has_events();
  return record(
      {{"response", timed ? columns({0, plan.trials.value_or(0)}) : of_one(0)},
       {"other_responses", columns(others)},
       {"predictors", of_terms(plan.predictors)},
       {"covariates", of_terms(plan.class_terms)},
       {"parameters", of_terms(of_parameters)},
       {"effects", of_terms(plan.random.value_or(TermSum()))},
       {"offset", of_one(plan.offset)},
       {"time", of_one(plan.time)},
       {"trials", of_one(timed ? std::nullopt : plan.trials)},
       {"group", named({given.group})},
       {"weights", named({given.row_weights, given.group_weights, given.sampling_weights})}});
}

sexp describe(const Model& model) {
  const auto layout = make_layout(model.specification, model.schema);
  const std::vector<PlannedColumn>& columns = layout->plan->columns;
  const auto settled_use = [&](const PlannedColumn& column) {
    const bool levels =
        std::ranges::count(model.schema.factors, column.name, &Factor::variable) > 0;
    return column.numeric || (column.as_is && !levels) ? "numbers" : "labels";
  };
  const auto labels = [&](const PlannedColumn& column) { return layout->levels_in(column.name); };
  const Criteria& criteria = model.criteria;
  const std::vector<Specification> responses = responses_of(model.specification);
  return record({{"json", to_json(model)},
                 {"formula", each(responses, &Specification::formula)},
                 {"family", each(responses, &Specification::family)},
                 {"responses", response_names(model)},
                 {"k", criteria.k},
                 {"log_likelihood", criteria.log_likelihood},
                 {"parameters", criteria.parameters},
                 {"icl", criteria.icl},
                 {"entropy", criteria.entropy},
                 {"class_names", class_names(model)},
                 {"rows", model.rows},
                 {"observations", model.observations},
                 {"level", model.level},
                 {"covariance", to_string(model.covariance)},
                 {"converged", model.converged},
                 {"warnings", model.warnings},
                 {"estimates", table_of(model, "estimates")},
                 {"columns", each(columns, &PlannedColumn::name)},
                 {"uses", each(columns, settled_use)},
                 {"labels", each(columns, labels)},
                 {"roles", roles_of(*layout->plan)},
                 {"grouped", has_groups(model.specification)},
                 {"parts", parts_of(*layout)}});
}

// Asked for when needed, since a fit that an earlier release saved holds none of these.
sexp traits(SEXP json) {
  const Model model = model_of(json);
  return record({{"relative_entropy", relative_entropy(model, model.criteria).value_or(NAN)},
                 {"shaped", model.shape && !model.shape->added.empty()},
                 {"random_terms", model.random_terms},
                 {"link", report::link_name(model)},
                 {"surveyed", !model.specification.sampling_weights.empty()}});
}

std::vector<SampledRow> sample_of(SEXP flat, const Model& model) {
  std::vector<SampledRow> sample;
  unpack_sample(numbers_of(flat), model, sample);
  return sample;
}

sexp fit_to_r(const Fit& fit) {
  return record({{"model", describe(fit.model)},
                 {"sample", pack_sample(fit.sample)},
                 {"others", each(fit.others, fit_to_r)}});
}

sexp fit_sites(SEXP data, SEXP options) {
  const auto settings = configured<FitSettings>(options);
  const Fit result = interruptible([&](const Observer& observer) {
    return fit(sites_of(data), settings.specification, settings.options, observer);
  });
  return fit_to_r(result);
}

// For each site, from 0.
sexp total_rows(SEXP data) {
  const auto every_column = [](const std::vector<std::string>& header) {
    std::vector<RawColumn> columns(header.size());
    for (std::size_t place = 0; place < header.size(); ++place) {
      columns[place].name = header[place];
    }
    return columns;
  };
  return to_r(each(sites_of(data), [&](const Source& site) {
    const auto rows = find_total_rows(read_table(site, {{}, every_column}, {}), {});
    return to_r(std::vector<double>(rows.begin(), rows.end()));
  }));
}

sexp load(SEXP path) { return describe(load_model(text_of(path))); }

sexp put_first(SEXP json, SEXP response) {
  return describe(with_response_first(model_of(json), text_of(response)));
}

sexp save(SEXP json, SEXP path) {
  save_model(model_of(json), text_of(path));
  return R_NilValue;
}

Prediction predicted(const Model& model, const Source& site, const PredictOptions& options,
                     SEXP per_trial) {
  return interruptible([&](const Observer& observer) {
    return Rf_asLogical(per_trial) == TRUE
               ? predict_per_trial(model, std::get<Table>(site), options, observer)
               : predict(model, site, options, observer);
  });
}

// This and those below it give a list for each site. A matrix is laid out row by row.
sexp predict_sites(SEXP json, SEXP data, SEXP given, SEXP per_trial) {
  const Model model = model_of(json);
  const auto options = configured<PredictOptions>(given);
  return to_r(each(sites_of(data), [&](const Source& site) {
    const Prediction result = predicted(model, site, options, per_trial);
    return record({{"mean", result.mean},
                   {"lower", result.lower},
                   {"upper", result.upper},
                   {"components", result.component_means},
                   {"prior", result.priors},
                   {"posterior", result.probabilities},
                   {"class", result.component},
                   {"own_curve", result.own_curve},
                   {"responses", result.responses},
                   {"warnings", result.warnings}});
  }));
}

std::vector<double> links_of(const ScoredRows& rows) {
  const std::size_t k = rows.model().criteria.k;
  std::vector<double> links(k * rows.source_rows(), NAN);
  for (std::size_t row = 0; row < rows.first_row(rows.units()); ++row) {
    for (std::size_t j = 0; j < k; ++j) {
      links[rows.source_row(row) * k + j] = rows.class_at_row(row, j).law.eta;
    }
  }
  return links;
}

// Each row's response, in all and per trial, and its linear predictors, as the model reads them.
sexp read_sites(SEXP json, SEXP data) {
  const Model model = model_of(json);
  return to_r(each(sites_of(data), [&](const Source& site) {
    const ScoredRows rows(model, site, {});
    std::vector<double> responses(rows.source_rows(), NAN);
    std::vector<double> per_trial = responses;
    for (std::size_t row = 0; row < rows.first_row(rows.units()); ++row) {
      const std::size_t at = rows.source_row(row);
      responses[at] = rows.response(row);
      per_trial[at] = responses[at] / std::max(rows.class_at_row(row, 0).law.trials, 1.0);
    }
    return record({{"total", responses}, {"observed", per_trial}, {"link", links_of(rows)}});
  }));
}

// What only one caller needs, and a plain prediction therefore leaves out.
sexp moments(SEXP json, SEXP data) {
  const Model model = model_of(json);
  return to_r(each(sites_of(data), [&](const Source& site) {
    const Prediction result =
        predicted(model, site, {.variance = true, .random_effects = true}, R_NilValue);
    return record({{"variance", result.variance}, {"effects", result.random_effects}});
  }));
}

// Of "link", "components", "prior" or "mean".
sexp prediction_errors(SEXP json, SEXP data, SEXP type, SEXP per_trial) {
  const Model model = model_of(json);
  Covariances::required(model);
  const std::string kind = text_of(type);
  return to_r(each(sites_of(data), [&](const Source& site) {
    return record({{kind, delta_errors(model, [&](const Model& moved) {
                      if (kind == "link") {
                        return links_of(ScoredRows(moved, site, {}));
                      }
                      Prediction all = predicted(moved, site, {}, per_trial);
                      return std::move(kind == "mean"    ? all.mean
                                       : kind == "prior" ? all.priors
                                                         : all.component_means);
                    })}});
  }));
}

sexp design(SEXP json, SEXP data) {
  const Model model = model_of(json);
  const std::size_t intercepts = std::ranges::count(model.terms, kInterceptTerm);
  std::vector<std::size_t> terms(model.terms.size() - intercepts);
  std::iota(terms.begin(), terms.end(), intercepts);
  const auto values_at = [&](const Source& site) {
    const Design rows = read_terms(std::get<Table>(site), model.specification, model.schema, terms);
    std::vector<double> values;
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      values.insert(values.end(), intercepts, 1);
      for (std::size_t column = 0; column < terms.size(); ++column) {
        values.push_back(rows.at(row, column));
      }
    }
    return values;
  };
  return record({{"terms", model.terms}, {"values", each(sites_of(data), values_at)}});
}

// A seed for each site of each draw. Each gives a list of the responses.
sexp draw_sites(SEXP json, SEXP data, SEXP seeds) {
  const Model model = model_of(json);
  const std::vector<Source> sites = sites_of(data);
  std::size_t next = 0;
  return to_r(each(numbers_of(seeds), [&](double seed) {
    cpp11::check_user_interrupt();
    const Source& site = sites[next++ % sites.size()];
    Draws draws = draw_responses(model, site, static_cast<std::uint64_t>(seed));
    draws.other_responses.insert(draws.other_responses.begin(), std::move(draws.response));
    return to_r(each(draws.other_responses, [](const auto& values) { return to_r(values); }));
  }));
}

sexp table(SEXP json, SEXP name) { return to_r(table_of(model_of(json), text_of(name))); }

sexp intervals(SEXP json, SEXP level) {
  const std::vector<Parameter> parameters = parameters_at_level(model_of(json), Rf_asReal(level));
  const auto end = [&](double ErrorInterval::*which) {
    return each(parameters,
                [&](const Parameter& one) { return one.interval ? *one.interval.*which : NAN; });
  };
  return record({{"parameter", each(parameters, &Parameter::name)},
                 {"lower", end(&ErrorInterval::lower)},
                 {"upper", end(&ErrorInterval::upper)}});
}

sexp summarize(SEXP json) {
  const Model model = model_of(json);
  const report::Summary summary = report::summarize(model, as_r_argument);
  std::vector<ResultTable> tables = summary.tables;
  tables.push_back(report::criteria_table(model));
  const auto in_words = [](const ResultTable& one) {
    return record({{"title", one.title}, {"lines", report::lines_of(one)}, {"notes", one.notes}});
  };
  return record({{"finding", summary.finding},
                 {"shapes", format_table(summary.shapes)},
                 {"setting", summary.setting},
                 {"components", summary.components},
                 {"component_names", summary.component_names},
                 {"tables", each(tables, in_words)},
                 {"course", summary.course}});
}

sexp test(SEXP json, SEXP hypothesis) {
  const HypothesisTest result = wald_test(model_of(json), text_of(hypothesis));
  const auto numbers = [](const ErrorInterval& s) {
    return std::vector{s.std_error, s.lower, s.upper};
  };
  return record({{"statistic", result.statistic},
                 {"df", result.df},
                 {"p_value", result.p_value},
                 {"estimate", result.estimate},
                 {"is_ratio", result.is_ratio},
                 {"spread", result.interval ? numbers(*result.interval) : std::vector<double>()},
                 {"warnings", result.warnings}});
}

// R's dates come as numbers, so `dates` says that they are dates.
sexp curves(SEXP json, SEXP data, SEXP given, SEXP dates) {
  auto options = configured<CurveOptions>(given);
  options.dates |= Rf_asLogical(dates) == TRUE;
  return to_r(class_curves(model_of(json), options, sites_of(data)));
}

sexp profiles(SEXP json, SEXP data, SEXP columns, SEXP corrected) {
  return to_r(interruptible([&](const Observer& observer) {
    return class_profiles(
        model_of(json), sites_of(data), texts_of(columns), observer,
        Rf_asLogical(corrected) == TRUE ? Correction::kThreeStep : Correction::kNone);
  }));
}

template <auto kTable>
sexp by_columns(SEXP json, SEXP data, SEXP columns) {
  return to_r(interruptible([&](const Observer& observer) {
    return kTable(model_of(json), sites_of(data), texts_of(columns), observer);
  }));
}

sexp trajectories(SEXP json, SEXP data, SEXP along, SEXP points) {
  return to_r(interruptible([&](const Observer& observer) {
    return class_trajectories(model_of(json), sites_of(data), text_of(along),
                              static_cast<std::size_t>(Rf_asReal(points)), observer);
  }));
}

// The first column is the outcome, and it is adjusted for the others.
sexp outcome(SEXP json, SEXP data, SEXP columns, SEXP method) {
  const std::vector<std::string> names = texts_of(columns);
  const ClassOutcome found = interruptible([&](const Observer& observer) {
    return class_outcome(
        model_of(json), sites_of(data),
        {names.at(0), {names.begin() + 1, names.end()}, parse_three_step(text_of(method))},
        observer);
  });
  return record({{"table", table_of(found)},
                 {"statistic", found.statistic},
                 {"df", found.df},
                 {"p_value", found.p_value},
                 {"pairs", record({{"first", each(found.pairs, &PairTest::first)},
                                   {"second", each(found.pairs, &PairTest::second)},
                                   {"p_value", each(found.pairs, &PairTest::p_value)}})},
                 {"text", format_table(table_of(found))}});
}

sexp relabel(SEXP json, SEXP sample, SEXP order, SEXP names) {
  const Model model = model_of(json);
  const auto numbers =
      each(numbers_of(order), [](double x) { return static_cast<std::size_t>(x); });
  return fit_to_r(relabelled({model, sample_of(sample, model)}, numbers, texts_of(names)));
}

// Scoring has the same option for threads.
sexp check_sites(SEXP json, SEXP data, SEXP options) {
  const Check result = interruptible([&](const Observer& observer) {
    return check(model_of(json), sites_of(data), {configured<PredictOptions>(options).threads},
                 observer);
  });
  const std::vector<Finding>& findings = result.findings;
  return record({{"statistic", result.statistic},
                 {"df", result.df},
                 {"p_value", result.p_value},
                 {"distance", result.distance.value_or(NAN)},
                 {"chance_distance", result.chance_distance.value_or(NAN)},
                 {"misfit", result.misfit},
                 {"noise", result.noise.value_or(NAN)},
                 {"findings", record({{"kind", each(findings, &Finding::kind)},
                                      {"component", each(findings, &Finding::component)},
                                      {"term", each(findings, &Finding::term)},
                                      {"p_value", each(findings, &Finding::p_value)},
                                      {"text", each(findings, &Finding::text)},
                                      {"remedy", each(findings,
                                                      [](const Finding& finding) {
                                                        return to_string(finding.remedy,
                                                                         as_r_argument);
                                                      })}})},
                 {"warnings", result.warnings},
                 {"text", summary(result, as_r_argument)},
                 {"html", html_section(result, as_r_argument)}});
}

sexp page(SEXP json, SEXP sample, SEXP more_sections) {
  const Model model = model_of(json);
  return to_r(
      report::page_with(model, sample_of(sample, model), text_of(more_sections), as_r_argument));
}

sexp figure(SEXP json, SEXP sample, SEXP kind, SEXP response) {
  using namespace report;
  const Model whole = model_of(json);
  const Fit fit =
      response_fit(whole, sample_of(sample, whole), response_index(whole, text_of(response)));
  const Model& model = fit.model;
  const std::string name = text_of(kind);
  const Figure drawing = name == "data"           ? data_figure(model, fit.sample)
                         : name == "residuals"    ? residual_scatter(model, fit.sample)
                         : name == "coefficients" ? coefficient_figure(model)
                         : name == "noise"        ? residual_histograms(model)
                         : name == "certainty"    ? certainty_figure(model)
                         : name == "criteria"     ? criteria_figure(model)
                                                  : convergence_figure(model);
  return record({{"panels", drawing.panels}, {"columns", drawing.columns}});
}

// R gets list(value), or list(failure, message), which it signals once this frame is gone.
template <auto kFunction, typename... Arguments>
SEXP guarded(Arguments... arguments) {
  BEGIN_CPP11
  try {
    return record({{"value", kFunction(arguments...)}});
  } catch (const InputError& error) {
    return record({{"failure", "wmlr_input_error"}, {"message", error.message()}});
  } catch (const Error& error) {
    return record({{"failure", "wmlr_fit_error"}, {"message", error.message()}});
  }
  END_CPP11
}

template <auto kFunction>
R_CallMethodDef routine(const char* name) {
  return [name]<typename... Arguments>(sexp (* /*function*/)(Arguments...)) {
    void (*address)() = reinterpret_cast<void (*)()>(&guarded<kFunction, Arguments...>);
    return R_CallMethodDef{name, reinterpret_cast<DL_FUNC>(address), sizeof...(Arguments)};
  }(kFunction);
}

const R_CallMethodDef kRoutines[] = {
    routine<fit_keywords>("fit_keywords"),

    routine<quote_names>("quote_names"),
    routine<label_numbers>("label_numbers"),
    routine<misread>("misread"),
    routine<plan>("plan"),
    routine<fit_sites>("fit"),
    routine<total_rows>("total_rows"),
    routine<load>("load"),
    routine<put_first>("put_first"),
    routine<save>("save"),
    routine<traits>("traits"),
    routine<predict_sites>("predict"),
    routine<read_sites>("read"),
    routine<moments>("moments"),
    routine<prediction_errors>("prediction_errors"),
    routine<design>("design"),
    routine<draw_sites>("draw"),
    routine<table>("table"),
    routine<intervals>("intervals"),
    routine<summarize>("summarize"),
    routine<test>("test"),
    routine<curves>("curves"),
    routine<profiles>("profiles"),
    routine<trajectories>("trajectories"),
    routine<outcome>("outcome"),
    routine<by_columns<class_covariates>>("covariates"),
    routine<by_columns<marginal_effects>>("effects"),
    routine<relabel>("relabel"),
    routine<check_sites>("check"),
    routine<page>("page"),
    routine<figure>("figure"),
    {},
};

}  // namespace
}  // namespace wmlr::r

extern "C" void R_init_wmlr(DllInfo* library) {
  R_registerRoutines(library, nullptr, wmlr::r::kRoutines, nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}
