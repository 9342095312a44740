#include <cmath>
#include <numbers>

#include "kernfit/formula.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

double value_of(const std::string& text) {
  return Formula(text).evaluate({{"a", 2}, {"b", 3}, {"exp", 5}, {"my col", 7}, {"τ", 11}});
}

TEST(Language, FollowsThePrecedenceOfMathematics) {
  const std::vector<std::pair<std::string, double>> cases{{"-a^2", -4},
                                                          {"a^b^a", 512},
                                                          {"a**b**a", 512},
                                                          {"a^-1", 0.5},
                                                          {"-a^-a", -0.25},
                                                          {"12/a/b", 2},
                                                          {"1 - a - b", -4},
                                                          {"a*-b", -6},
                                                          {"1 + a*b^2", 19},
                                                          {"a < b", 1},
                                                          {"a + 1 >= b", 1},
                                                          {"b > a > 2", 0},
                                                          {"a != 2 | b == 3", 1},
                                                          {"not a < b and 1", 0},
                                                          {"where(a > b, 1, 9)", 9},
                                                          {"min(b, a, 7)", 2},
                                                          {"max(a, b)", 3},
                                                          {".5e1 + 2.E-1", 5.2},
                                                          {"0^0", 1},
                                                          {"(a - a)^0", 1},
                                                          {"(-a)^3", -8},
                                                          {"a²·τ − 1", 43}};
  for (const auto& [text, value] : cases) EXPECT_EQ(value_of(text), value) << text;
}

TEST(Language, HasEachFunctionUnderEachName) {
  const std::vector<std::pair<std::string, double>> cases{{"abs", 0.5},
                                                          {"sqrt", std::sqrt(0.5)},
                                                          {"exp", std::exp(0.5)},
                                                          {"expm1", std::expm1(0.5)},
                                                          {"log", std::log(0.5)},
                                                          {"log1p", std::log1p(0.5)},
                                                          {"log10", std::log10(0.5)},
                                                          {"sin", std::sin(0.5)},
                                                          {"cos", std::cos(0.5)},
                                                          {"tan", std::tan(0.5)},
                                                          {"sinh", std::sinh(0.5)},
                                                          {"cosh", std::cosh(0.5)},
                                                          {"tanh", std::tanh(0.5)},
                                                          {"asin", std::asin(0.5)},
                                                          {"arccos", std::acos(0.5)},
                                                          {"arctan", std::atan(0.5)},
                                                          {"arcsinh", std::asinh(0.5)},
                                                          {"atanh", std::atanh(0.5)},
                                                          {"erf", std::erf(0.5)},
                                                          {"erfc", std::erfc(0.5)},
                                                          {"sech", 1 / std::cosh(0.5)}};
  for (const auto& [name, value] : cases) EXPECT_DOUBLE_EQ(value_of(name + "(1/a)"), value) << name;
  EXPECT_DOUBLE_EQ(value_of("arccosh(a)"), std::acosh(2));
  EXPECT_DOUBLE_EQ(value_of("atan2(a, -a)"), 0.75 * std::numbers::pi);
  EXPECT_TRUE(std::isnan(value_of("max(sqrt(-a), b)")));
  EXPECT_TRUE(std::isnan(value_of("min(b, sqrt(-a))")));
  EXPECT_EQ(value_of("where(a > 0, 1, sqrt(-a))"), 1);
}

TEST(Language, HasDefinitionsCommentsAndAnyName) {
  EXPECT_EQ(value_of("# twice\r\nk = a *\n 2; m = (k +\n1) # five\n\ny ~ m\n  + `my col`;\n"), 12);
  EXPECT_EQ(value_of("y ~ a\n + 1\n\nhalf = a/2"), value_of("a + 1"));
  EXPECT_EQ(value_of("exp * exp(0) + cos(pi)"), 4);
}

TEST(Language, PointsAtTheFault) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"y ~ a*exq(x)", "Did you mean \"exp\"?\n    y ~ a*exq(x)\n          ^^^"},
      {"y ~ τ + * 2", "\n    y ~ τ + * 2\n            ^"},
      {"k = 1\ny ~ (k", "never closed.\n    y ~ (k\n        ^ (line 2)"},
      {"y ~ 2a", "operator is missing"},
      {"y ~ a +", "ends where a value"},
      {"y ~ a)", "closes nothing"},
      {"y = a*x", "response ~ model"},
      {"", "empty"},
      {"y ~ atan2(a)", "takes 2 arguments, not 1"},
      {"y ~ 1..2", "not a number"},
      {"y ~ 1e999", "not a number"},
      {"y ~ 0,5*a", "with a point"},
      {"y ~ a[1]", "round brackets"},
      {"y ~ 'a'", "backticks"},
      {"k = m; m = 1; y ~ k", "before it is defined"},
      {"k = 1; k = 2; y ~ k", "defined twice"},
      {"y ~ `a", "never closed"},
      {"a\nk = 2", "nothing may follow"},
      {"y ~ a; b", "only a definition or another response"},
      {"y ~ a\ny ~ b", "has a model already"},
      {"y ~ a*exp(2j*x)",
       "must be real, and this is complex. Use re, im, abs or arg, as in u ~ re(z); v ~ im(z).\n    y ~ a*exp(2j*x)\n  "
       "      ^^^^^^^^^^^"},
      {"y + 1j*z ~ a", "must be real"},
      {"y ~ erf(1j*x)", "erf takes only real"},
      {"y ~ 1j < x", "< takes only real"},
      {"y ~ a[run] + a", "has the index \"run\" before"},
      {"y ~ a[run", "as in a[run]"},
      {"y ~ digamma(x)", "no function"},
      {"y ~ a ~ b", "once"},
      {"y ~ np.exp(a)", "Did you mean \"exp\""},
      {std::string(100000, '('), "more than 200 deep"},
      {std::string(100000, '-'), "more than 200 deep"}};
  for (const auto& entry : cases) EXPECT_TRUE(fails_with<OptionError>(entry.second, [&] { Formula{entry.first}; }));
}

TEST(Language, ReadsAFileAsEditorsSaveIt) {
  const Scratch scratch;
  EXPECT_EQ(Formula::read(scratch.write("bom", "\xEF\xBB\xBFk = 2\r\ny ~ k\r\n")).evaluate({}), 2);
  EXPECT_TRUE(fails_with("line 2 is not UTF-8", [&] { Formula::read(scratch.write("ansi", "k = 2\ny ~ \xB5")); }));
  EXPECT_EQ(Formula("\u00E9 = 2; y ~ e\u0301").evaluate({}), 2);
}

TEST(Language, GivesTheKnownReflectances) {
  const Formula reflectance(
      "reff = 0.0636*n + 0.668 + 0.710/n - 1.440/n^2; A = (1 - reff) / (2*(1 + reff)); mutr = mua + musp\n"
      "k = sqrt(3*mua*mutr + (2*pi*q)^2) / mutr; mtf ~ 3*A*(musp/mutr) / ((k + 1)*(k + 3*A))");
  for (const auto& [q, value] : {std::pair{0.0, 0.61488770}, {0.1, 0.25081426}, {0.5, 0.03103944}}) {
    EXPECT_NEAR(reflectance.evaluate({{"mua", 0.01}, {"musp", 1}, {"n", 1.4}, {"q", q}}), value, 5e-9);
  }
}

}  // namespace
}  // namespace kernfit::testing
