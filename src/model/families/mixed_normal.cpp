// The normal family with random effects. In units of σ, a group's residuals are z ~ N(0, V) with
// V = I + Z Λ Λᵀ Zᵀ. A class's own parameters are log σ and the lower triangle of Λ, row by row.
//
// All follows from the group's sums A = ZᵀZ and c = Zᵀz (Woodbury's identity). With
// S = I + Λᵀ A Λ and M = Λ S⁻¹ Λᵀ, the effects' posterior mean is M c, and
//   log |V| = log |S|,   V⁻¹z = z − Z M c,   u = ZᵀV⁻¹z = c − A M c,   B = ZᵀV⁻¹Z = A − A M A.
// What belongs to the whole group is put in its first row.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "model/families/effects.hpp"

namespace wmlr {
namespace {

template <int Q>
class MixedNormalKernel final : public FamilyKernel {
  using Square = Eigen::Matrix<double, Q, Q>;
  using Column = Eigen::Matrix<double, Q, 1>;

  static constexpr std::size_t kEntries = triangle(Q);

  struct Group : EffectPosterior<Square> {
    const ClassRows& rows;
    std::size_t begin;
    std::size_t end;
    Column moment = Column::Zero();
    Column effects;

    Group(const ClassRows& all, std::size_t number)
        : rows(all), begin(all.effects.starts[number]), end(all.effects.starts[number + 1]) {
      Square sum = Square::Zero();
      for (std::size_t row = begin; row < end; ++row) {
        const Column weighted = rows.effects.weights[row] * terms(row);
        sum += weighted * terms(row).transpose();
        moment += weighted * rows.index[row];
      }
      EffectPosterior<Square>::operator=({lambda_from<Square>(rows.parameters + 1, Q), sum});
      effects = this->shrink * moment;
    }

    Column terms(std::size_t row) const { return row_of<Column>(rows.effects.terms, row); }
    double residual(std::size_t row) const { return rows.index[row] - terms(row).dot(effects); }
    double per_first_row() const { return 1 / rows.effects.weights[begin]; }
    Column u() const { return moment - this->gram * effects; }

    // ∂(Λ Λᵀ)/∂Λ_ab
    Square slope(int a, int b) const {
      const Square half = Column::Unit(a) * this->lambda.col(b).transpose();
      return half + half.transpose();
    }
  };

  template <typename Visit>
  static void for_each_group(const ClassRows& rows, const Visit& visit) {
    for (std::size_t number = 0; number < rows.effects.groups(); ++number) {
      visit(Group(rows, number));
    }
  }

 public:
  void add_log_density(const ClassRows& rows, const double* base, double* out) const override {
    normal_family().kernel().add_log_density(rows, base, out);
    for_each_group(rows, [out](const Group& group) {
      out[group.begin] += (group.moment.dot(group.effects) - std::log(group.inner.determinant())) /
                          2 * group.per_first_row();
    });
  }

  void weigh_gradients(const ClassRows& rows, const double* weights, const double* posterior,
                       double* loading, double* information, double* sums) const override {
    double* own_information = sums + GradientSums::kInformation + 1;
    double* own_gradients = sums + GradientSums::gradients(1 + kEntries);
    std::fill_n(loading, rows.count, 0.0);
    std::fill_n(information, rows.count, 0.0);
    for_each_group(rows, [&](const Group& group) {
      double mass = 0;
      for (std::size_t row = group.begin; row < group.end; ++row) {
        mass += information[row] = weights[row] * posterior[row];
        loading[row] = information[row] * group.residual(row);
        own_gradients[0] += loading[row] * rows.index[row] - information[row];
      }
      sums[GradientSums::kMass] += mass;
      sums[GradientSums::kInformation] += mass;
      own_information[0] += 2 * mass;

      const double share = information[group.begin] * group.per_first_row();
      const Square gradients = (group.u() * group.u().transpose() - group.b()) * group.lambda;
      for_each_entry(Q, [&](std::size_t entry, int row, int column) {
        own_gradients[1 + entry] += share * gradients(row, column);
      });
      group.add_step_information(Q, share, own_information + 1);
    });
  }

  void differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const override {
    gradients.clear(rows.count);
    curvature.clear(rows.count);
    for_each_group(rows, [&](const Group& group) {
      for (std::size_t row = group.begin; row < group.end; ++row) {
        const double residual = group.residual(row);
        gradients[0][row] = residual;
        gradients[1][row] = residual * rows.index[row] - 1;
        curvature[0][row] = 1;
        curvature[1][row] = 2 * residual;
        curvature[2][row] = 2 * residual * rows.index[row];
      }
      const Column u = group.u();
      const Square b = group.b();
      const Square surprise = u * u.transpose() - b;
      for_each_entry(Q, [&](std::size_t entry, int a, int c) {
        const Square slope = group.slope(a, c);
        const Column moved = slope * u;
        const Sheet line = curvature.part(triangle(2 + entry), 3 + entry);
        const Column through = moved - group.shrink * (group.gram * moved);
        for (std::size_t row = group.begin; row < group.end; ++row) {
          line[0][row] = group.terms(row).dot(through);
        }
        gradients[2 + entry][group.begin] =
            surprise.row(a).dot(group.lambda.col(c)) * group.per_first_row();
        line[1][group.begin] = u.dot(moved) * group.per_first_row();
        for_each_entry(Q, [&](std::size_t earlier, int a2, int c2) {
          if (earlier <= entry) {
            const Square other = b * group.slope(a2, c2);
            line[2 + earlier][group.begin] =
                (moved.dot(other * u) - (b * slope * other).trace() / 2 -
                 (c == c2 ? surprise(a, a2) : 0)) *
                group.per_first_row();
          }
        });
      });
    });
  }

  // C = Z M Zᵀ
  void couple(const ClassRows& rows, Curvature /*which*/, Sheet vectors) const override {
    for_each_group(rows, [&](const Group& group) {
      for (std::size_t line = 0; line < vectors.lines; ++line) {
        Column sum = Column::Zero();
        for (std::size_t row = group.begin; row < group.end; ++row) {
          sum += rows.effects.weights[row] * vectors[line][row] * group.terms(row);
        }
        sum = group.shrink * sum;
        for (std::size_t row = group.begin; row < group.end; ++row) {
          vectors[line][row] = group.terms(row).dot(sum);
        }
      }
    });
  }

  void index_given_group(const ClassRows& rows, double* index) const override {
    std::fill_n(index, rows.count, 0.0);
    for_each_group(rows, [index](const Group& group) {
      for (std::size_t row = group.begin; row < group.end; ++row) {
        index[row] = group.residual(row);
      }
    });
  }

  static const FamilyKernel& instance() {
    static const MixedNormalKernel kernel;
    return kernel;
  }
};

}  // namespace

const FamilyKernel& mixed_normal_kernel(std::size_t effects) {
  static constexpr std::array kBySize = {
      MixedNormalKernel<1>::instance, MixedNormalKernel<2>::instance,
      MixedNormalKernel<3>::instance, MixedNormalKernel<4>::instance};
  static_assert(kBySize.size() == GroupEffects::kMost);
  return kBySize.at(effects - 1)();
}

}  // namespace wmlr
