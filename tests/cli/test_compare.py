from pytest import approx

import thetahat as th

X = [1.5, 2.5, 2.0, 4.5]
DATA = "x\n" + "\n".join(map(str, X))


def test_models_may_be_named(answer):
    result = answer("compare", DATA, "--model", "wear=Weibull(shape=2)", "--model", "Gamma(shape=2)")
    assert set(result["models"]) == {"wear", "Gamma(shape=2)"}
    assert result["models"]["wear"]["aic"] == approx(th.fit("Weibull(shape=2)", X).aic)


def test_a_name_serves_once(run, save):
    status, _, error = run("compare", save(DATA), "--model", "a=gamma", "--model", "a=normal")
    assert status == 1
    assert "same name" in error
